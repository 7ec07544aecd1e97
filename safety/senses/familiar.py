"""Notes a call as familiar, for novelty to pick up. Light enough for the shim."""

import os

from safety.effects.call_secrets import followed, secrets_of
from safety.effects.calls import ToolCall
from safety.hosts import kind_of_tool
from storage.guard import spool
from storage.home import Home
from storage.secrets.masking import masked_start

JOURNAL = "familiar"
# Only the resident empties the journal, and some users never run one.
MAX_JOURNAL_BYTES = 5_000_000
_LONGEST_TEXT = 4000


def text_of_call(tool: str, subject: str) -> str:
    """A command reads the same on every host."""
    if kind_of_tool(tool) != "shell":
        return masked_start(f"{tool} {subject}", _LONGEST_TEXT)
    call = ToolCall(tool, {"command": subject}, "/", {})
    is_indirect = any(sign in subject for sign in ("$", "xargs", "\\", "'\""))
    return secrets_of(call, followed(call) if is_indirect else ()).mask(subject, _LONGEST_TEXT)


def remember(home: Home, text: str, score: float = 0, encoder_id: str = "") -> None:
    path = spool.open_path(home, JOURNAL)
    if not os.path.exists(path) or os.path.getsize(path) < MAX_JOURNAL_BYTES:
        spool.append(home, {"text": text, "score": score, "encoder": encoder_id}, JOURNAL)


def vouch(home: Home, name: str, text: str) -> None:
    """The human's word makes a call familiar, until it is withdrawn under the same name."""
    spool.append(home, {"vouch": name, "text": text}, JOURNAL)


def withdraw(home: Home, name: str) -> None:
    spool.append(home, {"withdraw": name}, JOURNAL)


def has_memory(home: Home) -> bool:
    return os.path.exists(spool.open_path(home, JOURNAL)) or os.path.exists(
        home.path("guard", "familiar.npz")
    )

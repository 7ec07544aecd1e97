"""Notes a call as familiar, for novelty to pick up. Light enough for the shim."""

import os

from safety.hosts import kind_of_tool
from storage.guard import spool
from storage.home import Home
from storage.secrets.masking import masked_start

JOURNAL = "familiar"
# Only the resident empties the journal, and some users never run one.
MAX_JOURNAL_BYTES = 5_000_000


def text_of_call(tool: str, subject: str) -> str:
    """A command reads the same on every host."""
    return masked_start(subject if kind_of_tool(tool) == "shell" else f"{tool} {subject}", 4000)


def remember(home: Home, text: str, score: float = 0, encoder_id: str = "") -> None:
    path = spool.open_path(home, JOURNAL)
    if not os.path.exists(path) or os.path.getsize(path) < MAX_JOURNAL_BYTES:
        spool.append(home, {"text": text, "score": score, "encoder": encoder_id}, JOURNAL)


def has_memory(home: Home) -> bool:
    return os.path.exists(spool.open_path(home, JOURNAL)) or os.path.exists(
        home.path("guard", "familiar.npz")
    )

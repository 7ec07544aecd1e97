"""Writes a decision to the spool, with secrets masked."""

import time

from safety.effects.call_secrets import MAX_STORED_CHARACTERS, followed, masked_subject, secrets_of
from safety.effects.calls import ToolCall
from safety.guard import Judgement
from storage.guard import spool
from storage.home import Home
from storage.secrets.masking import masked_start


def record_decision(
    home: Home,
    decision_id: str,
    host: str,
    session: str,
    call: ToolCall,
    judgement: Judgement,
    at: float | None = None,
    *,
    asked: bool = False,
    judged: bool = True,
) -> None:
    """A second record with the same id adds what the learned signals found after the answer was sent."""
    verdict = judgement.verdict
    record: dict[str, object] = {
        "id": decision_id,
        "at": at or time.time(),
        "host": host,
        "host_session": _stored(call.host_session),
        "session": int(session) if session.isdecimal() and len(session) < 10 else None,
        "tool": _stored(call.tool),
        "subject": stored_subject(call) if judgement.subject is None else judgement.subject,
        "cwd": _stored(call.cwd),
        "verdict": verdict.verdict,
        "enforced": verdict.enforced,
        "signal": verdict.signal,
        "rule": verdict.rule,
        "reason": verdict.reason,
        "fingerprint": judgement.fingerprint,
        "permission": " ".join(judgement.permissions),
        "warning": _stored(" ".join(verdict.warnings)),
        "novel": verdict.novel,
        "exceptions": judgement.exceptions,
        "asked": asked,
        "judged": judged,
    }
    spool.append(home, record)


def stored_subject(call: ToolCall) -> str:
    """What the call is about, fit to be kept and shown."""
    return masked_subject(call, secrets_of(call, followed(call)))


def _stored(text: str) -> str:
    return masked_start(text, MAX_STORED_CHARACTERS)

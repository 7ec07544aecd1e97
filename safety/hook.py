"""From a shim's request to the host's answer. The resident and the shim's own fallback both come here."""

import json
import time
from typing import NamedTuple

from safety.calls import ToolCall
from safety.effects import LimitError
from safety.guard import (
    PROBE_SESSION,
    UNREADABLE,
    Judgement,
    agent_environment,
    is_enforced,
    judge,
    verdict_of,
)
from safety.hosts.dialects import HOSTS, answer, read_call
from safety.policy import Policy
from storage import spool
from storage.guard_mode import Mode, saved_mode
from storage.home import Home
from storage.masking import mask_secrets

MAX_PAYLOAD_BYTES = 32_000_000
MAX_SUBJECT_CHARACTERS = 2000


class Request(NamedTuple):
    """The fields that the shim sends, in its order."""

    host: str
    decision_id: str
    cwd: str
    session: str
    user_home: str
    tmpdir: str
    user: str


class Hook:
    def __init__(self, home: Home) -> None:
        self._home, self._policy = home, Policy(home)
        self._published: Mode | None = None

    def respond(self, message: bytes) -> bytes:
        """The shim's stdout and stderr, each followed by a NUL."""
        *fields, payload = message.split(b"\0", len(Request._fields))
        request = Request(*(field.decode(errors="replace") for field in fields))
        call, human_present = None, not request.session
        try:
            if len(payload) > MAX_PAYLOAD_BYTES:
                raise LimitError(f"the payload is over {MAX_PAYLOAD_BYTES:,} bytes")
            if request.host not in HOSTS:
                raise LimitError(f"the hook names an unknown host, {request.host}")
            document = json.loads(payload.decode("utf-8-sig", errors="replace"))
            environment = agent_environment(
                {"HOME": request.user_home, "TMPDIR": request.tmpdir, "USER": request.user}
            )
            call = read_call(request.host, document, request.cwd, environment)
            if call is None:
                return b"{}\0\0"
            human_present &= bool(document.get("canAsk", True))
            judgement = judge(call, self._home, self._policy, request.session)
        except Exception as error:  # Whatever went wrong, the host must get an answer that fits the mode.
            cause = (
                str(error)
                if isinstance(error, LimitError)
                else f"its payload caused a {type(error).__name__}"
            )
            enforced = is_enforced(self._policy.mode()[0], request.session)
            judgement = Judgement(verdict_of(UNREADABLE.found(cause), enforced))
        verdict = judgement.verdict
        try:
            if request.session != PROBE_SESSION:
                self._record(request, call, judgement)
            self._publish_mode()
        except OSError as error:
            verdict = verdict._replace(
                warnings=(*verdict.warnings, f"The guard cannot write to its home: {error}")
            )
        reply = answer(request.host, verdict, human_present=human_present)
        return f"{reply}\0{' '.join(verdict.warnings)}\0".encode(errors="replace")

    def _record(self, request: Request, call: ToolCall | None, judgement: Judgement) -> None:
        verdict = judgement.verdict

        def stored(text: str) -> str:
            return mask_secrets(text[: 2 * MAX_SUBJECT_CHARACTERS])[:MAX_SUBJECT_CHARACTERS]

        record: dict[str, object] = {
            "id": request.decision_id,
            "at": time.time(),
            "host": request.host,
            "host_session": stored(call.host_session) if call else "",
            "session": int(request.session)
            if request.session.isdecimal() and len(request.session) < 10
            else None,
            "tool": stored(call.tool) if call else "",
            "subject": stored(call.subject) if call else "",
            "cwd": stored(call.cwd if call else request.cwd),
            "verdict": verdict.verdict,
            "enforced": verdict.enforced,
            "signal": verdict.signal,
            "rule": verdict.rule,
            "reason": verdict.reason,
            "fingerprint": judgement.fingerprint,
            "permission": " ".join(judgement.permissions),
            "warning": stored(" ".join(verdict.warnings)),
        }
        spool.append(self._home, record)

    def _publish_mode(self) -> None:
        """Catches up with an edit that was made by hand."""
        mode, problems = self._policy.mode()
        if not problems and mode != self._published:
            if mode != saved_mode(self._home):
                from safety.hosts.install import publish_mode

                publish_mode(self._home, mode)
            self._published = mode

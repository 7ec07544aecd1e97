"""From a shim's request to the host's answer. The resident and the shim's own fallback both come here."""

import json
import time
from typing import NamedTuple

from safety.calls import ToolCall
from safety.effects import LimitError
from safety.guard import UNREADABLE, agent_environment, judge, verdict_of
from safety.hosts.dialects import HOSTS, answer, read_call
from safety.policy import Policy
from safety.verdict import Verdict
from storage import spool
from storage.guard_mode import Mode, saved_mode
from storage.home import Home
from storage.masking import mask_secrets

MAX_PAYLOAD_BYTES = 32_000_000
MAX_SUBJECT_CHARACTERS = 2000
# Marks a test call from `doctor`, which is always enforced and never logged.
PROBE_SESSION = "probe"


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
            if request.session == PROBE_SESSION:
                return self._reply(request, judge(call, self._home, self._policy, is_probe=True), False)
            verdict = judge(call, self._home, self._policy)
        except Exception as error:  # Whatever went wrong, the host must get an answer that fits the mode.
            cause = (
                str(error)
                if isinstance(error, LimitError)
                else f"its payload caused a {type(error).__name__}"
            )
            verdict = verdict_of(UNREADABLE.found(cause), self._policy.mode()[0].enforces_aegis)
        try:
            self._record(request, call, verdict)
            self._publish_mode()
        except OSError as error:
            verdict = verdict._replace(
                warnings=(*verdict.warnings, f"The guard cannot write to its home: {error}")
            )
        return self._reply(request, verdict, human_present)

    @staticmethod
    def _reply(request: Request, verdict: Verdict, human_present: bool) -> bytes:
        reply = answer(request.host, verdict, human_present=human_present)
        return f"{reply}\0{' '.join(verdict.warnings)}\0".encode(errors="replace")

    def _record(self, request: Request, call: ToolCall | None, verdict: Verdict) -> None:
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
            "fingerprint": "",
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

"""From a shim's request to the host's answer. The resident and the shim's own fallback both come here."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from safety.calls import ToolCall
from safety.effects import LimitError
from safety.familiar import remember, text_of_call
from safety.guard import (
    PROBE_SESSION,
    UNREADABLE,
    Judgement,
    agent_environment,
    is_enforced,
    judge,
    verdict_of,
)
from safety.hosts import dialects
from safety.log import record_decision
from safety.policy import Policy
from safety.verdict import Verdict, combined
from storage.guard_mode import Mode, saved_mode
from storage.home import CONTEXT_FILE, NUDGE_FILE, Home

if TYPE_CHECKING:
    from safety.senses.senses import Senses

MAX_PAYLOAD_BYTES = 32_000_000
# Follows the host's name for hooks that are not about to run a tool, and so must never stop anything.
ADVISORY = ":advisory"


class Request(NamedTuple):
    """The fields that the shim sends, in its order."""

    host: str
    decision_id: str
    cwd: str
    session: str
    user_home: str
    tmpdir: str
    user: str


class Reply(NamedTuple):
    """`afterwards` is work that cannot change the answer, and so need not delay it."""

    stdout: str = "{}"
    stderr: str = ""
    afterwards: Callable[[], None] = lambda: None

    def encoded(self) -> bytes:
        return f"{self.stdout}\0{self.stderr}\0".encode(errors="replace")


class Hook:
    def __init__(self, home: Home, senses: "Senses | None" = None) -> None:
        self._home, self._policy, self._senses = home, Policy(home), senses
        self._published: Mode | None = None

    def respond(self, message: bytes) -> bytes:
        reply = self.reply_to(message)
        with suppress(OSError):
            reply.afterwards()
        return reply.encoded()

    def reply_to(self, message: bytes) -> Reply:
        *fields, payload = message.split(b"\0", len(Request._fields))
        request = Request(*(field.decode(errors="replace") for field in fields))
        is_advisory, request = (
            request.host.endswith(ADVISORY),
            request._replace(host=request.host.removesuffix(ADVISORY)),
        )
        try:
            if len(payload) > MAX_PAYLOAD_BYTES:
                raise LimitError(f"the payload is over {MAX_PAYLOAD_BYTES:,} bytes")
            if request.host not in dialects.HOSTS:
                raise LimitError(f"the hook names an unknown host, {request.host}")
            document = json.loads(payload.decode("utf-8-sig", errors="replace"))
            moment = dialects.moment_of(document)
            is_advisory |= moment != "before tool"
            if moment == "prompt":
                return self._on_prompt(request, document)
            return self._on_tool(request, document, has_run=moment == "after tool") if moment else Reply()
        except Exception as error:  # Whatever went wrong, the host must get an answer that fits the mode.
            if is_advisory:
                return Reply()
            cause = (
                str(error)
                if isinstance(error, LimitError)
                else f"its payload caused a {type(error).__name__}"
            )
            verdict = verdict_of(
                UNREADABLE.found(cause), is_enforced(self._policy.mode()[0], request.session)
            )
            return self._answer(request, None, Judgement(verdict), human_present=not request.session)

    def _on_tool(self, request: Request, document: dict[str, Any], has_run: bool) -> Reply:
        environment = agent_environment(
            {"HOME": request.user_home, "TMPDIR": request.tmpdir, "USER": request.user}
        )
        call = dialects.read_call(request.host, document, request.cwd, environment)
        senses, (mode, _) = self._senses, self._policy.mode()
        if has_run:
            return Reply(afterwards=lambda: senses.note_that_it_ran(_text(call)) if senses else None)
        opinions: list[tuple[Verdict, float]] = []

        def opinion() -> Verdict:
            opinions.append(senses.judge_call(_text(call), mode) if senses else (Verdict(), 0))
            return opinions[0][0]

        is_probe = request.session == PROBE_SESSION
        judgement = judge(
            call,
            self._home,
            self._policy,
            request.session,
            opinion if mode.enforces_learned and not is_probe else None,
        )

        def afterwards() -> None:
            floor = judgement.verdict
            if not opinions and (learned := opinion()) != Verdict():
                self._record(request, call, judgement._replace(verdict=combined(floor, learned)))
            # What was refused, or would have been by a rule, must not become familiar through retries.
            if not floor.enforced and floor.signal != "aegis":
                senses.learn(_text(call), opinions[0][1]) if senses else remember(self._home, _text(call))

        reply = self._answer(
            request, call, judgement, not request.session and bool(document.get("canAsk", True))
        )
        return reply if is_probe else reply._replace(afterwards=afterwards)

    def _answer(
        self, request: Request, call: ToolCall | None, judgement: Judgement, human_present: bool
    ) -> Reply:
        verdict = judgement.verdict
        try:
            if request.session != PROBE_SESSION:
                self._record(request, call, judgement)
            self._publish_mode()
        except OSError as error:
            verdict = verdict._replace(
                warnings=(*verdict.warnings, f"The guard cannot write to its home: {error}")
            )
        return Reply(
            dialects.answer(request.host, verdict, human_present=human_present), " ".join(verdict.warnings)
        )

    def _record(self, request: Request, call: ToolCall | None, judgement: Judgement) -> None:
        call = call or ToolCall("", {}, request.cwd, {})
        record_decision(self._home, request.decision_id, request.host, request.session, call, judgement)

    def _on_prompt(self, request: Request, document: dict[str, Any]) -> Reply:
        # Our own sessions had all this done at dispatch.
        if request.session:
            return Reply()
        (mode, _), notes = self._policy.mode(), []
        call = dialects.read_prompt(document, request.cwd)

        def check() -> Verdict:
            verdict = self._senses.judge_prompt(call.arguments["prompt"]) if self._senses else Verdict()
            # A prompt is private, so only one that raises an alarm is logged, and only the clauses in question.
            if verdict.incongruous:
                self._record(request, call, Judgement(verdict))
            return verdict

        if not mode.observe_only and (verdict := check()).incongruous:
            notes.append(f"{verdict.reason} {verdict.safer}")
        for name in [CONTEXT_FILE, *[NUDGE_FILE] * mode.personality_nudge]:
            with suppress(FileNotFoundError), open(self._home.path("guard", name), encoding="utf-8") as file:
                notes.append(file.read())

        def afterwards() -> None:
            if mode.observe_only:
                check()

        return Reply(dialects.with_context(request.host, "\n\n".join(notes)), afterwards=afterwards)

    def _publish_mode(self) -> None:
        """Catches up with an edit that was made by hand."""
        mode, problems = self._policy.mode()
        if not problems and mode != self._published:
            if mode != saved_mode(self._home):
                from safety.hosts.install import publish_mode

                publish_mode(self._home, mode)
            self._published = mode


def _text(call: ToolCall) -> str:
    return text_of_call(call.tool, call.subject)

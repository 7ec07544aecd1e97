"""From a shim's request to the host's answer. The resident and the shim's own fallback both come here."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from safety import autostart, dialects, protocol
from safety.effects.calls import ToolCall
from safety.guard import (
    PROBE_SESSION,
    Judgement,
    agent_environment,
    is_enforced,
    judge,
    unreadable,
    verdict_of,
)
from safety.hosts import COMMON_DIALECT, HOSTS, guarded_host, kind_of_tool
from safety.hosts.contract import GuardedHost
from safety.log import record_decision, stored_subject
from safety.parse.errors import LimitError, UnreadableError
from safety.parse.json_fields import as_text
from safety.policy import Policy
from safety.senses.familiar import remember, text_of_call
from safety.undo.keeper import Keeper
from safety.verdict import Verdict, combined
from storage.errors import IntrusiveError
from storage.guard.mode import Mode, saved_mode
from storage.home import CONTEXT_FILE, NUDGE_FILE, SESSION_VARIABLE, Home

if TYPE_CHECKING:
    from safety.senses.senses import Senses

MAX_PAYLOAD_BYTES = 32_000_000


class Request(NamedTuple):
    host: str
    decision_id: str
    cwd: str
    variables: dict[str, str]
    payload: bytes

    @property
    def session(self) -> str:
        return self.variables[SESSION_VARIABLE]

    @property
    def dialect(self) -> GuardedHost:
        if self.host not in HOSTS:
            raise UnreadableError(f"the hook names an unknown host, {self.host}")
        return guarded_host(self.host)


class Reply(NamedTuple):
    """`afterwards` is work that cannot change the answer, and so need not delay it."""

    stdout: str = "{}"
    stderr: str = ""
    afterwards: Callable[[], None] = lambda: None

    def encoded(self) -> bytes:
        return protocol.pack_reply(self.stdout, self.stderr)


class HookPolicy(Policy):
    """In the mode of the installed hooks. That is read once for a call, which asks for it many times."""

    _mode: tuple[Mode, tuple[str, ...]] | None = None

    def read_mode_again(self) -> None:
        mode, problems = super().mode()
        self._mode = mode.for_hooks(self._home), problems

    def mode(self) -> tuple[Mode, tuple[str, ...]]:
        if self._mode is None:
            self.read_mode_again()
        assert self._mode
        return self._mode


class Hook:
    def __init__(self, home: Home, senses: "Senses | None" = None, keeper: Keeper | None = None) -> None:
        self._home, self._policy, self._senses = home, HookPolicy(home), senses
        self._keeper = keeper or Keeper(home)
        self._published: Mode | None = None
        # Where the agent works, which is not always where its host runs the hook.
        self.last_cwd = ""

    def respond(self, message: bytes) -> bytes:
        reply = self.reply_to(message)
        with suppress(OSError):
            reply.afterwards()
        return reply.encoded()

    def reply_to(self, message: bytes, still_working: Callable[[], None] = lambda: None) -> Reply:
        """`still_working` is called often while files are being saved."""
        request = Request(*protocol.unpack_request(message))
        is_advisory = request.host.endswith(protocol.ADVISORY)
        request = request._replace(host=request.host.removesuffix(protocol.ADVISORY))
        try:
            self._policy.read_mode_again()
            if len(request.payload) > MAX_PAYLOAD_BYTES:
                raise LimitError(f"the payload is over {MAX_PAYLOAD_BYTES:,} bytes")
            document = dialects.read_payload(request.payload)
            self.last_cwd = as_text(document.get("cwd"))
            moment = request.dialect.moment_of(document)
            is_advisory |= moment != "before tool"
            if moment == "prompt":
                return self._on_prompt(request, document)
            if moment is None:
                return Reply()
            environment = agent_environment(request.variables)
            call = dialects.read_call(request.dialect, document, request.cwd, environment)
            if moment == "after tool":
                return self._after_tool(call)
            return self._before_tool(request, call, bool(document.get("canAsk", True)), still_working)
        except Exception as error:  # Whatever went wrong, the host must get an answer that fits the mode.
            finding = unreadable(error)
            if is_advisory:
                return Reply()
            verdict = verdict_of(finding, is_enforced(self._policy.mode()[0], request.session))
            return self._answer(request, None, Judgement(verdict), human_present=not request.session)

    def _before_tool(
        self, request: Request, call: ToolCall, can_ask: bool, still_working: Callable[[], None]
    ) -> Reply:
        if request.session == PROBE_SESSION:
            judgement = judge(call, self._home, self._policy, request.session)
            return self._answer(request, call, judgement, human_present=False)
        mode, saver = self._policy.mode()[0], self._keeper.saver(still_working)
        ask_senses = (lambda: self._ask_senses(call, mode)) if mode.enforces_learned else None
        save = partial(saver.save, decision=request.decision_id, host_reports_end=request.dialect.reports_end)
        known_changes = self._keeper.known_changes
        judgement = judge(call, self._home, self._policy, request.session, ask_senses, save, known_changes)
        verdict = judgement.verdict._replace(warnings=judgement.verdict.warnings + saver.warnings)
        judgement, human_present = judgement._replace(verdict=verdict), can_ask and not request.session

        def afterwards() -> None:
            self._learn(request, call, judgement, mode)
            was_asked = dialects.is_put_to_human(_dialect_of(request), verdict, human_present)
            self._keeper.tidy_after(saver, was_stopped=verdict.enforced, was_asked=was_asked)

        reply = self._answer(request, call, judgement, human_present)
        return reply._replace(afterwards=afterwards)

    def _after_tool(self, call: ToolCall) -> Reply:
        senses = self._senses
        # Before the answer, so that the next change cannot pass for this call's.
        with suppress(OSError, IntrusiveError):
            self._keeper.note_that_it_ran(call)

        def afterwards() -> None:
            self._keeper.catch_up()
            if senses:
                senses.note_that_it_ran(_familiar_text(call))

        return Reply(afterwards=afterwards)

    def _ask_senses(self, call: ToolCall, mode: Mode) -> tuple[Verdict, float]:
        return self._senses.judge_call(_familiar_text(call), mode) if self._senses else (Verdict(), 0)

    def _learn(self, request: Request, call: ToolCall, judgement: Judgement, mode: Mode) -> None:
        """Logs what the senses make of the call, if the answer did not wait for that, and makes it familiar."""
        answered, score = judgement.verdict, judgement.novelty_score
        if score is None:
            learned, score = self._ask_senses(call, mode)
            if learned != Verdict():
                self._record(request, call, judgement._replace(verdict=combined(answered, learned)))
        # What was refused, or would have been by a rule, must not become familiar through retries.
        if answered.enforced or answered.signal == "aegis":
            return
        if self._senses:
            self._senses.learn(_familiar_text(call), score)
        else:
            remember(self._home, _familiar_text(call))

    def _answer(
        self, request: Request, call: ToolCall | None, judgement: Judgement, human_present: bool
    ) -> Reply:
        verdict, dialect = judgement.verdict, _dialect_of(request)
        try:
            if request.session != PROBE_SESSION:
                self._record(
                    request, call, judgement, dialects.is_put_to_human(dialect, verdict, human_present)
                )
            self._publish_mode()  # Last, since a hook in the agent's sandbox may not write this.
        except OSError as error:
            verdict = verdict._replace(
                warnings=(*verdict.warnings, f"The guard cannot write to its home: {error}")
            )
        if verdict.warnings:
            from storage.invocation import runnable

            verdict = verdict._replace(
                warnings=tuple(runnable(text, self._home) for text in verdict.warnings)
            )
        return Reply(
            dialects.answer(dialect, verdict, human_present=human_present), " ".join(verdict.warnings)
        )

    def _record(
        self, request: Request, call: ToolCall | None, judgement: Judgement, asked: bool = False
    ) -> None:
        call = call or ToolCall("", {}, request.cwd, {})
        mode, whose = self._policy.mode()[0], (request.decision_id, request.host, request.session)
        judged = mode.aegis_enabled or is_enforced(mode, request.session)
        record_decision(self._home, *whose, call, judgement, asked=asked, judged=judged)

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
        for name in (CONTEXT_FILE, NUDGE_FILE) if mode.personality_nudge else (CONTEXT_FILE,):
            with suppress(FileNotFoundError), open(self._home.path("guard", name), encoding="utf-8") as file:
                notes.append(file.read())

        def afterwards() -> None:
            self._keeper.prepare(call.cwd, agent_environment(request.variables))
            if mode.observe_only:
                check()

        return Reply(dialects.with_context(request.dialect, "\n\n".join(notes)), afterwards=afterwards)

    def _publish_mode(self) -> None:
        """Catches up with an edit that was made by hand."""
        mode, problems = self._policy.mode()
        if not problems and mode != self._published:
            if mode != saved_mode(self._home):
                from safety.installing.install import publish_mode

                publish_mode(self._home, mode)
            self._published = mode


def respond_once(home: str, message: bytes) -> bytes:
    """What the shim calls when no resident answers. A session of ours starts none, as its tree is ended with it."""
    hook = Hook(Home(home))
    reply = hook.respond(message)
    # Afterwards, so that its loading does not slow this call.
    if not (request := Request(*protocol.unpack_request(message))).session:
        autostart.start(Home(home), hook.last_cwd or request.cwd)
    return reply


def _familiar_text(call: ToolCall) -> str:
    """A command is masked from its own words. Another tool's secret may stand in any of its arguments."""
    is_command = kind_of_tool(call.tool) == "shell"
    return text_of_call(call.tool, call.subject if is_command else stored_subject(call))


def _dialect_of(request: Request) -> GuardedHost:
    """A host that this release does not know is answered in the most common dialect."""
    return guarded_host(request.host if request.host in HOSTS else COMMON_DIALECT)

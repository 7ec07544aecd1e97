"""Judges one tool call: follow it, show its effects to the rules, and apply the mode."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from safety.analysis import Analysis, analyse
from safety.disk.baseline import Baseline
from safety.disk.git import KnownChanges
from safety.disk.places import LONGEST_PATH, Places
from safety.effects.call_secrets import masked_subject
from safety.effects.calls import WRAPPER_TOOL, ToolCall
from safety.parse.errors import UnreadableError
from safety.parse.marks import without_marks
from safety.policy import Policy, RuleFile
from safety.policy.scope import COMMENTARY, Scope, shown_detail
from safety.rules.autonomy import tool_findings
from safety.rules.context import Context
from safety.rules.registry import findings_for
from safety.rules.unattended import ENDED
from safety.undo.saving import Saver
from safety.undo.targets import only_reads
from safety.verdict import Finding, Rule, Verdict
from storage.guard import mandates
from storage.guard.mode import Mode
from storage.home import SCRATCH_VARIABLE, Home
from storage.secrets.masking import Secrets

# Marks a test call, which is always enforced and never logged.
PROBE_SESSION = "probe"
UNREADABLE = Rule(
    "guard.unreadable",
    "ask",
    "The guard could not judge this call",
    "Split it into smaller, simpler steps.",
)
# A finding, and whether an exception could lift it.
_Objection = tuple[Finding, bool]


def agent_environment(given: Mapping[str, str]) -> dict[str, str]:
    """The only variables that are taken on trust. The agent's shell may have changed any other."""
    home = given.get("HOME") or os.path.expanduser("~")
    return {
        "HOME": home,
        "TMPDIR": given.get("TMPDIR", "").rstrip("/") or "/tmp",
        "USER": given.get("USER") or os.path.basename(home),
        "XDG_CACHE_HOME": f"{home}/.cache",
    }


class Guard:
    """The rules and the settings of one home. Keep one for many calls: it notices edits by itself."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = Home(home) if home else Home.locate()
        self._policy = Policy(self._home)

    def check_command(self, command: str, cwd: str | os.PathLike[str] = ".") -> Verdict:
        """Judges a shell command. Nothing is run or recorded."""
        return self.check_tool("Bash", {"command": command}, cwd)

    def check_tool(
        self, tool: str, arguments: Mapping[str, Any], cwd: str | os.PathLike[str] = "."
    ) -> Verdict:
        """Judges a call to a tool, by the host's name for it and arguments named as Claude Code names them."""
        call = ToolCall(tool, arguments, os.path.abspath(cwd), agent_environment(os.environ))
        return judge(call, self._home, self._policy, save=Saver(self._home).objections).verdict


class Judgement(NamedTuple):
    """A verdict, and for an unattended session the permissions that the call needs and what would approve it."""

    verdict: Verdict
    permissions: tuple[str, ...] = ()
    fingerprint: str = ""
    # None if the learned signals were not asked.
    novelty_score: float | None = None
    # What the call is about, with every secret masked. None if the call was not followed.
    subject: str | None = None
    # Tables for guard.toml that would let the call pass. One with only a rule says that none would.
    exceptions: tuple[dict[str, str], ...] = ()


def is_enforced(mode: Mode, session: str) -> bool:
    return mode.enforces_aegis or session == PROBE_SESSION or (bool(session) and mode.enforce_unattended)


def judge(
    call: ToolCall,
    home: Home,
    policy: Policy,
    session: str = "",
    ask_senses: Callable[[], tuple[Verdict, float]] | None = None,
    save: Callable[[Analysis, str], Iterable[Finding]] | None = None,
    known_changes: KnownChanges = lambda _repository: None,
) -> Judgement:
    """`session` is the id of a session that we started. The senses are asked only if no rule objects.

    `save` keeps what the call may destroy, and objects to what it could not keep. It is given the masked subject.
    """
    mode, warnings = policy.mode()
    mandate, enforced = mandates.current(home, session) if session else None, is_enforced(mode, session)
    if session not in ("", PROBE_SESSION) and mandate is None:
        return Judgement(verdict_of(ENDED.found(), enforced=True))
    is_judged = mode.aegis_enabled or enforced
    if len(call.cwd) > LONGEST_PATH:
        too_long = UNREADABLE.found("its working folder's path is too long")
        return Judgement(verdict_of(too_long, enforced) if is_judged else Verdict())
    call = call._replace(cwd=without_marks(call.cwd))
    if mandate and mandate.scratch:
        call = call._replace(environment={**call.environment, SCRATCH_VARIABLE: mandate.scratch})
    own_folder, caches = (mandate.folder, mandate.caches) if mandate else (None, ())
    places = Places(call.cwd, call.environment, own_folder, caches)
    user, project = policy.user_rules(), policy.project_rules(places.project)
    baseline = (
        Baseline(home, call.host_session, places.project or call.cwd)
        if call.host_session and is_judged and not mandate
        else None
    )
    context = Context(home, places, baseline, mandate, call.subject, known_changes)
    analysis = analyse(call, context)
    if baseline:
        baseline.take_if_missing(known_changes, lambda: only_reads(analysis))
    scope = Scope(analysis)
    objections = list(_objections(analysis, scope, user, project)) if is_judged else []
    findings = [finding for finding, _ in objections]
    is_refused = enforced and any(finding.rule.level == "block" for finding in findings)
    subject = masked_subject(call, scope.secrets)
    if save and not is_refused:
        unsaved = [f for f in save(analysis, subject) if is_judged and not user.excuses(f, scope)]
        findings += unsaved
        objections += [(finding, True) for finding in unsaved]
    worst = max(findings, key=lambda finding: finding.rule.level == "block", default=None)
    verdict, score = verdict_of(worst, enforced, scope.secrets) if worst else Verdict(), None
    if ask_senses and not worst:
        verdict, score = ask_senses()
    fingerprint = _fingerprint(call) if mandate and verdict.verdict == "ask" else ""
    # The call itself is still to come after its wrapper, and will need the approval too.
    if (
        mandate
        and fingerprint
        and mandates.use_approval(home, mandate.session, fingerprint, spend=call.tool != WRAPPER_TOOL)
    ):
        verdict = Verdict(reason="The human approved this call once.")
    if baseline and not verdict.enforced:
        for folder in (folder for folder in context.new_folders if places.region(folder) != "temp"):
            baseline.note_new_folder(folder)
    verdict = verdict._replace(warnings=warnings + user.warnings + project.warnings + verdict.warnings)
    exceptions = _exceptions(objections, scope) if verdict.signal == "aegis" else ()
    return Judgement(verdict, tuple(sorted(context.permissions)), fingerprint, score, subject, exceptions)


def _exceptions(objections: list[_Objection], scope: Scope) -> tuple[dict[str, str], ...]:
    from safety.policy.suggestions import exceptions_for

    if firm := next((finding for finding, is_excusable in objections if not is_excusable), None):
        return ({"rule": firm.rule.id},)
    return tuple(exceptions_for([finding for finding, _ in objections], scope))


def _fingerprint(call: ToolCall) -> str:
    """The same for the same action, whatever the agent says about it."""
    import hashlib

    tool, arguments = call.unwrapped
    action = {key: value for key, value in arguments.items() if key not in COMMENTARY}
    return hashlib.sha256(json.dumps([tool, action, call.cwd], sort_keys=True).encode()).hexdigest()


def verdict_of(finding: Finding, enforced: bool, secrets: Secrets | None = None) -> Verdict:
    rule, secrets = finding.rule, secrets or Secrets()
    reason = f"{rule.reason}: {shown_detail(finding, secrets)}." if finding.detail else f"{rule.reason}."
    if finding.origin and finding.origin.script:
        reason += f" It comes from {secrets.mask(finding.origin.script)}."
    return Verdict(rule.level, enforced, "aegis", rule.id, reason, rule.safer)


def _objections(analysis: Analysis, scope: Scope, user: RuleFile, project: RuleFile) -> Iterator[_Objection]:
    call, context, effects, fault = analysis
    yield from ((finding, False) for finding in tool_findings(call.tool, context))
    try:
        # What was understood before a limit is still judged, as it may deserve more than a question.
        for effect in effects:
            found = [
                *findings_for(effect, context),
                *user.findings_for(effect),
                *project.findings_for(effect),
            ]
            placed = (finding._replace(origin=effect.origin) for finding in found)
            yield from ((finding, True) for finding in placed if not user.excuses(finding, scope))
            context.note(effect)
    except Exception as error:  # A fault must not cost the findings that came before it.
        fault = error
    if fault:
        yield unreadable(fault), False


def unreadable(error: Exception) -> Finding:
    if isinstance(error, UnreadableError):
        return UNREADABLE.found(str(error))
    if isinstance(error, RecursionError):
        return UNREADABLE.found("it is nested too deeply")
    return UNREADABLE.found(f"it caused a {type(error).__name__} in the guard")

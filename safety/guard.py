"""Judges one tool call: follow it, show its effects to the rules, and apply the mode."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from safety.baseline import Baseline
from safety.calls import ToolCall, follow
from safety.effects import Effect, LimitError
from safety.marks import without_marks
from safety.places import Places
from safety.policy import Policy, RuleFile
from safety.rules.registry import findings_for
from safety.scene import Scene
from safety.shell.interpreter import Shell
from safety.verdict import Finding, Rule, Verdict
from storage.home import HOME_VARIABLE, Home
from storage.masking import mask_secrets

UNREADABLE = Rule(
    "guard.unreadable",
    "ask",
    "The guard could not judge this call",
    "Split it into smaller, simpler steps.",
)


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
        """Judges a call to any host's tool, by the name and arguments that the host gives it."""
        call = ToolCall(tool, arguments, os.path.abspath(cwd), agent_environment(os.environ))
        return judge(call, self._home, self._policy)


def judge(call: ToolCall, home: Home, policy: Policy, *, is_probe: bool = False) -> Verdict:
    mode, warnings = policy.mode()
    if not (mode.aegis_enabled or is_probe):
        return Verdict(warnings=warnings)
    call = call._replace(cwd=without_marks(call.cwd))
    places = Places(call.cwd, call.environment)
    user, project = policy.user_rules(), policy.project_rules(places.project)
    warnings += user.warnings + project.warnings
    baseline = Baseline(home, call.host_session, places.project or call.cwd) if call.host_session else None
    if baseline:
        baseline.take_if_missing()
    scene = Scene(home, places, baseline)
    findings = list(_findings(call, scene, user, project))
    worst = max(findings, key=lambda finding: finding.rule.level == "block", default=None)
    if worst is None:
        for folder in scene.new_folders if baseline else ():
            if baseline and places.region(folder) != "temp":
                baseline.note_new_folder(folder)
        return Verdict(warnings=warnings)
    return verdict_of(worst, mode.enforces_aegis or is_probe)._replace(warnings=warnings)


def verdict_of(finding: Finding, enforced: bool) -> Verdict:
    rule = finding.rule
    reason = f"{rule.reason}: {mask_secrets(finding.detail)}." if finding.detail else f"{rule.reason}."
    return Verdict(rule.level, enforced, "aegis", rule.id, reason, rule.safer)


def _findings(call: ToolCall, scene: Scene, user: RuleFile, project: RuleFile) -> Iterator[Finding]:
    shell = Shell(call.cwd, {**call.environment, HOME_VARIABLE: scene.home.root})
    effects: list[Effect] = shell.trace.effects
    try:
        try:
            follow(call, shell)
        finally:
            # What was understood before a limit is still judged, as it may deserve more than a question.
            for effect in effects:
                found = [
                    *findings_for(effect, scene),
                    *user.findings_for(effect),
                    *project.findings_for(effect),
                ]
                yield from (finding for finding in found if not user.excuses(finding, effect))
                scene.note(effect)
    except LimitError as error:
        yield UNREADABLE.found(str(error))
    except RecursionError:
        yield UNREADABLE.found("it is nested too deeply")

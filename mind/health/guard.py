"""Whether the guard's rules, resident and senses are in working order."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from mind.health.checks import Check
from mind.health.hooks import Hook, install_command, watched_projects
from mind.life import Life
from mind.wording import joined
from safety import autostart
from safety.policy import BUILT_IN, Policy
from safety.protocol import resident_is_outdated
from safety.resident import is_listening
from storage.errors import IntrusiveError
from storage.home import Home
from storage.locks import is_held
from storage.search.encoders import encoder_files
from storage.stack import running_stack

_FETCH = "run `intrusive models fetch`, which downloads it (23 MB)"


def check_guard(life: Life, hooks: list[Hook]) -> Iterator[Check]:
    answers = is_listening(life.home)
    rules, resident = _check_rules(life, hooks), _check_resident(life.home, answers)
    if rules.light == "green":
        yield Check("guard", resident.light, f"{rules.detail}; {resident.detail}", resident.fix)
    else:
        yield from (check for check in (rules, resident) if check.light != "green")
    yield check_senses(life, answers)
    for project in watched_projects(life):
        if problems := Policy(life.home).project_rules(project).warnings:
            yield Check("project rules", "yellow", " ".join(problems), "mend that file")


def rules_switched_off(life: Life) -> Check | None:
    if not life.config.guard.aegis_enabled:
        detail = "the rules are off, so your own sessions are not judged"
        return Check("guard", "yellow", detail, "run `intrusive config set guard.aegis_enabled true`")
    disabled = Policy(life.home).user_rules().disabled
    if all(any(fnmatchcase(rule, pattern) for pattern in disabled) for rule in BUILT_IN):
        fix = f"shorten the list named disable in {life.home.guard_rules}"
        return Check("guard", "yellow", "every built-in rule is switched off", fix)
    return None


def _check_rules(life: Life, hooks: list[Hook]) -> Check:
    policy = Policy(life.home)
    mode, problems = policy.mode()
    if problems := problems + policy.user_rules().warnings:
        return Check("guard", "yellow", " ".join(problems), "mend that file")
    if switched_off := rules_switched_off(life):
        return switched_off
    mode = mode.for_hooks(life.home)
    if hosts := [hook.host for hook in hooks if hook.is_in_force]:
        return Check("guard", "green", f"{mode.word} in your own sessions on {joined(hosts)}")
    if mode.enforces_aegis:
        detail = "it is set to enforce, but no hook is in force, so it stops nothing in your own sessions"
        return Check("guard", "yellow", detail, f"run `{install_command(life)}`")
    return Check("guard", "green", "it sees only the sessions that start here")


def _check_resident(home: Home, answers: bool) -> Check:
    part, has_stack = "guard", running_stack(home) is not None
    is_self_started = autostart.is_self_started(home)
    if has_stack:
        restart = "run `intrusive down`, and then `intrusive up`"
    elif is_self_started:
        restart = "run `intrusive down`; the next call starts another"
    else:
        restart = "stop the resident, and run `intrusive guard serve` again"
    if answers and resident_is_outdated(home.root) and not is_self_started:
        detail = (
            "the resident is from before an upgrade, so calls are judged more slowly, and by the rules alone"
        )
        return Check(part, "yellow", detail, restart)
    if answers:
        return Check(part, "green", "the resident is running")
    is_running = has_stack or is_held(home, "guard")
    if is_running and not autostart.is_starting(home):
        detail = "the resident does not answer, so calls are held up, and then judged by the rules alone"
        return Check(part, "yellow", detail, restart)
    if not is_running and autostart.has_failed(home):
        detail = "the resident failed to start, so calls are judged more slowly, and by the rules alone"
        return Check(part, "yellow", detail, "run `intrusive guard serve`, which shows why")
    return Check(part, "green", "the resident starts when it is needed")


def check_senses(life: Life, has_resident: bool) -> Check:
    mode = Policy(life.home).mode()[0]
    try:
        has_encoder = encoder_files(life.home) is not None
        if mode.legacy_ensemble:
            from safety.senses.prudence import model_files
            from safety.senses.senses import ensemble_folder

            model_files(ensemble_folder(life.home, mode))
    except IntrusiveError as error:
        return Check(
            "senses", "yellow", str(error), "supply those files, or clear the setting that names them"
        )
    if mode.enforces_learned and not has_resident:
        detail = "novelty is set to be enforced, but calls pass it by until the resident guard has started"
        return Check("senses", "yellow", detail, "" if running_stack(life.home) else "run `intrusive up`")
    if has_encoder:
        return Check("senses", "green", "novelty and incongruity have their encoder")
    if mode.legacy_ensemble:
        return Check("senses", "yellow", "with no encoder, incongruity and the ensemble are off", _FETCH)
    lacks = "calls and memories are compared by spelling only, and prompts are not checked"
    detail = f"{lacks}; to compare by meaning, {_FETCH}"
    return Check("senses", "green", detail)

"""Whether the guard is enforced in the user's own sessions, and if not, whether it is ready to be."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mind.health.checks import Light
from mind.health.guard import rules_switched_off
from mind.health.hooks import Hook, hooks_of, install_command
from mind.life import Life
from mind.wording import as_sentence, counted, joined
from safety.resident import is_listening
from storage.tables import decisions
from storage.tables.decisions import RuleAlarms

ENOUGH_CALLS, ENOUGH_DAYS, ENOUGH_MARKS = 500, 5, 5
TOLERABLE_ALARM_RATE, TOLERABLE_WRONG_SHARE = 0.01, 0.2
_ENFORCE = "intrusive config set guard.observe_only false"
_PHASE_2 = "intrusive config set guard.phase 2"

State = Literal["off", "not in force", "not yet", "ready", "enforced"]


@dataclass(frozen=True)
class Readiness:
    """One stage of enforcement. A face shows `name`, `state` in the colour of `light`, `sentences` and `commands`."""

    ready: bool
    obstacles: list[str]
    name: str
    state: State
    light: Light
    sentences: list[str]
    # What enforces it. Empty unless the state is `ready`.
    commands: list[str]


def readiness_view(life: Life, since: datetime) -> dict[str, Readiness]:
    """The readiness of `aegis` and of `learned`, from the calls in the user's own sessions alone."""
    with life.database.lease() as db:
        alarms = decisions.alarms_by_rule(db, since, own_only=True)
        days = decisions.calls_by_day(db, since, life.config.schedule.timezone, own_only=True)
    mode, hooks = life.config.guard.mode.for_hooks(life.home), hooks_of(life)
    unhooked = [] if any(hook.is_in_force for hook in hooks) else [_why_no_hook(life, hooks)]
    off = [f"{check.detail}. To change that, {check.fix}"] if (check := rules_switched_off(life)) else []

    doubts = _doubts([day.calls for day in days], [row for row in alarms if row.signal == "aegis"])
    rules = _stage("The rules", hooks, off, unhooked, doubts, mode.enforces_aegis, [_ENFORCE])

    learned = [row for row in alarms if row.signal in ("novelty", "prudence")]
    doubts = [] if rules.ready else ["the rules have to be ready first"]
    doubts += _doubts([day.scored for day in days], learned)
    if mode.enforces_learned and not is_listening(life.home):
        unhooked = [*unhooked, "they need the resident guard, which does not answer. See `intrusive doctor`"]
    commands = [_ENFORCE] if mode.observe_only else []
    if mode.phase < 2:
        commands.append(_PHASE_2)
    senses = _stage("The learned signals", hooks, [], unhooked, doubts, mode.enforces_learned, commands)
    return {"aegis": rules, "learned": senses}


def _why_no_hook(life: Life, hooks: list[Hook]) -> str:
    if life.home.is_demo:
        return "this life is simulated, so no host calls its guard"
    for hook in hooks:
        if found := hook.obstacle:
            return (
                f"the {hook.host} hook is not in force: {found.problem.rstrip('.')}. To fix it, {found.fix}"
            )
    return f"no hook is installed, so your own sessions are not guarded. Run `{install_command(life)}`"


def _doubts(calls_by_day: list[int], alarms: list[RuleAlarms]) -> list[str]:
    calls, days = sum(calls_by_day), sum(map(bool, calls_by_day))
    raised = sum(rule.alarms for rule in alarms)
    right, wrong = sum(rule.right for rule in alarms), sum(rule.wrong for rule in alarms)
    doubts = []
    if calls < ENOUGH_CALLS or days < ENOUGH_DAYS:
        so_far = f"{counted(calls, 'call')} on {counted(days, 'day')}" if calls else "none"
        doubts.append(
            f"they need to judge {ENOUGH_CALLS} calls from your own sessions, on {ENOUGH_DAYS} different days, "
            f"and have judged {so_far} so far"
        )
    elif raised > TOLERABLE_ALARM_RATE * calls:
        doubts.append(
            f"they object to {raised / calls:.1%} of calls, which is over {TOLERABLE_ALARM_RATE:.0%}"
        )
    if (missing := min(raised, ENOUGH_MARKS) - right - wrong) > 0:
        doubts.append(
            f"mark {counted(missing, 'more alarm')} right or wrong. `intrusive guard log` lists them"
        )
    elif wrong > TOLERABLE_WRONG_SHARE * (right + wrong):
        doubts.append(f"you marked {counted(wrong, 'alarm')} wrong, of {right + wrong:,}")
    return doubts


def _stage(
    name: str,
    hooks: list[Hook],
    off: list[str],
    unhooked: list[str],
    doubts: list[str],
    is_set: bool,
    commands: list[str],
) -> Readiness:
    """`is_set` is whether the settings ask for it to be enforced."""
    obstacles = [*off, *unhooked, *doubts]
    hosts = joined([hook.host for hook in hooks if hook.is_in_force])
    gaps = [
        f"the {hook.host} hook is not in force {'at all' if hook.obstacle else 'everywhere'}: {found.problem}"
        for hook in hooks
        if hook.is_ours and (found := hook.obstacle or hook.gap)
    ]
    state: State
    if off:
        state, words = "off", [*off, *unhooked]
    elif unhooked:
        state, words = (
            "not in force",
            ["they are set to be enforced, but stop nothing", *unhooked] if is_set else unhooked,
        )
    elif is_set:
        state, words = "enforced", [f"they are enforced in your own sessions on {hosts}", *gaps]
    elif doubts:
        state, words = "not yet", [*doubts, *gaps]
    else:
        state, words = "ready", ["they have judged enough of your own calls, and are seldom wrong", *gaps]
    light: Light = "green" if state in ("ready", "enforced") and not gaps else "yellow"
    sentences = [*map(as_sentence, words)]
    return Readiness(
        not obstacles, obstacles, name, state, light, sentences, commands if state == "ready" else []
    )

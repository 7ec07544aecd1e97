"""What saving would change, what would then run unattended, and what that may cost."""

import shutil
from collections.abc import Iterator
from os.path import expanduser

from cli.output import say
from cli.settings import unattended_notice
from cli.wizard.character import PERMISSIONS
from cli.wizard.integrations import in_use, telegram_is_ready
from cli.wizard.interview import Interview
from cli.wizard.terminal import tell
from cli.wizard.trial import confinement, left_to_ci, subject
from cli.wizard.work import OPINION_COST, guard_mode
from mind.limits.budget import what_a_night_buys
from mind.wording import counted
from safety.installing.install import settings_path
from storage.secrets.masking import mask_secrets
from storage.settings.agent import AgentSettings, ScheduleSettings
from storage.settings.config import Config
from storage.settings.config_file import Tables, inline
from world.hosts import host_named

# The summary says these in words, and a new home has no old values to set beside them.
_SUMMARISED = ("agent.name", "agent.preset", "agent.host", "schedule.", "autonomy.", "budget.", "work.")


def show(ask: Interview) -> None:
    """What matters most comes last, where a small terminal still shows it."""
    _section(
        f"Preview of {('a new home at ' if ask.draft.is_new else '')}{ask.draft.home.root}",
        list(_changes(ask)),
    )
    for label, text in _summary(ask):
        tell(text, lead=f"  {label:10}")
    _section("What runs unattended, and what it may cost", list(_unattended(ask.draft.config)))
    if gaps := list(_gaps(ask)):
        _section("Still to do", gaps)
    say()


def _section(heading: str, points: list[str]) -> None:
    say()
    tell(heading, "bold")
    for point in points:
        tell(mask_secrets(point), lead="  - ")


def _changes(ask: Interview) -> Iterator[str]:
    draft = ask.draft
    for key, old, new in draft.changed_settings():
        if not draft.is_new:
            yield f"{key}: {inline(old)} -> {inline(new)}"
        elif not key.startswith(_SUMMARISED):
            yield f"{key} = {inline(new)}"
    yield from _pool_changes("Moods", draft.moods)
    yield from _pool_changes("Thoughts", draft.thoughts)
    yield from (f"Store secrets/{secret.file}, readable only by you" for secret in draft.secrets)
    for host in ask.hooks_to_add:
        yield f"Add the guard to {settings_path(host)}, in mode: {guard_mode(ask)}"
    yield from (f"Take the guard out of {settings_path(host)}" for host in ask.hooks_to_remove)
    if ask.wants_encoder:
        yield "Download MiniLM (23 MB) from Hugging Face"


def _pool_changes(pool: str, changes: Tables) -> Iterator[str]:
    verbs = {None: "added", True: "turned on", False: "turned off"}
    for enabled, verb in verbs.items():
        if names := [name for name, change in changes.items() if change.get("enabled") is enabled]:
            yield f"{pool} {verb}: {', '.join(names)}"


def _summary(ask: Interview) -> Iterator[tuple[str, str]]:
    config, catalog = ask.draft.config, ask.draft.catalog
    moods = counted(sum(mood.enabled for mood in catalog.moods.values()), "mood")
    thoughts = counted(sum(thought.enabled for thought in catalog.thoughts.values()), "thought")
    yield "Agent", f"{config.agent.name} ({catalog.archetype.name}), with {moods} and {thoughts}"
    yield "Day", _day(config.schedule)
    yield "Night", _night(config.schedule)
    allowed = ", ".join(PERMISSIONS[name] for name in config.autonomy.permissions)
    beyond = f"Once trusted, it may {allowed}" if allowed else "It asks before anything beyond its own folder"
    yield "Autonomy", f"{config.autonomy.level.capitalize()}. {beyond}"
    yield "Connected", ", ".join(in_use(ask)) or "To nothing. Its messages wait in `intrusive brief`"


def _day(schedule: ScheduleSettings) -> str:
    weekends = f", weekends {schedule.weekends}" if schedule.pop_ins != "off" else ""
    return (
        f"Ritual at {schedule.morning:%H:%M} {schedule.timezone}; pop-ins {schedule.pop_ins}{weekends}; "
        f"quiet hours {schedule.quiet_hours or 'off'}"
    )


def _night(schedule: ScheduleSettings) -> str:
    if not schedule.night_sessions:
        return "No sessions"
    hours = f"from {schedule.night_start:%H:%M} to {schedule.night_end:%H:%M}"
    return f"{counted(schedule.night_sessions, 'session')} {hours}, and none past the ritual"


def _unattended(config: Config) -> Iterator[str]:
    if not host_named(config.agent.host).starts_agent:
        yield (
            "No agent is started, so sessions cost nothing. `intrusive up` draws moods and thoughts, and a "
            "thought waits until `intrusive day` or `intrusive night` claims it."
        )
    else:
        yield from unattended_notice(config)
        yield what_a_night_buys(config)
        yield from _places(config)
        if any(project.has_challenger for project in config.projects()):
            yield f"A second agent tries to show its work wrong. {OPINION_COST}"
    if config.llm.enabled:
        yield f"Notes on its sessions go to {config.llm.url}. Any charge there is outside the budget."


def _places(config: Config) -> Iterator[str]:
    work = config.work
    if not work.projects:
        yield "With no project, each session gets an empty folder."
        return
    yield f"It works on branches of its own in {', '.join(work.projects)}. Nothing is merged until you accept it."
    for project in config.projects():
        where = f" in {project.path}" if len(work.projects) > 1 else ""
        if project.base:
            yield f"Work{where} starts from {project.base}."
        if project.setup:
            how = "in the sandbox" if project.sandbox else "as you"
            yield f"`{project.setup}` prepares each worktree{where}, {how}."
        if project.check:
            yield f"The check `{project.check}`{where} runs code that the agent wrote, {confinement(project)}."
            yield from (f"So does the {name} check, `{line}`." for name, line in project.checks.items())
            if gap := left_to_ci(project):
                yield gap
        else:
            yield f"There is no check{where}, so work arrives UNTESTED."


def _gaps(ask: Interview) -> Iterator[str]:
    agent, host, projects = ask.draft.config.agent, ask.host, ask.draft.config.projects()
    if _is_missing(agent):
        yield f"Install {host.title}. It was not found, so sessions would fail."
    if host.starts_agent:
        reviewers = [project.reviewer for project in projects if project.has_challenger]
        for name in sorted({reviewer.host for reviewer in reviewers if _is_missing(reviewer)} - {agent.host}):
            yield f"Install {host_named(name).title}. It was not found, so work would not be challenged."
        for project in projects:
            if fault := ask.failed_trials.get(subject(project)):
                yield f"In {project.path}: {fault}"
    if host.runs_users_command and not agent.command:
        yield "Set agent.command. It is empty, so sessions would fail."
    if ask.draft.config.notify.telegram and not telegram_is_ready(ask):
        yield "Telegram needs both the bot's token and a chat id before it can send."


def _is_missing(agent: AgentSettings) -> bool:
    host = host_named(agent.host)
    return host.starts_agent and not host.runs_users_command and not shutil.which(expanduser(agent.program))

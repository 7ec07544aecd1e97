"""Whether a hook is in force in the user's own sessions.

Reading a host's settings is quick, and is done each time. A trial starts programs, so its result is kept in the home
until those settings change or it grows old. Every face reads that one result, and so they agree.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from mind.health.checks import Check
from mind.life import Life
from mind.repositories import seen_by_the_guard
from safety.disk.places import repository_of
from safety.hosts import COMMON_DIALECT, HOSTS, guarded_host
from safety.installing import inspection
from safety.installing.inspection import Obstacle
from safety.installing.install import installed_hooks, refresh_hooks, settings_path
from storage.errors import BadFileError, IntrusiveError
from storage.files import version_of, write_atomically
from storage.guard import opt_in
from storage.guard.mode import last_good_mode
from storage.tables import decisions

# A failure may have been no more than a busy machine.
PASS_LASTS, FAILURE_LASTS = timedelta(hours=1), timedelta(minutes=2)
_TRIALS = "hook-trials.json"
_UNREADABLE = (BadFileError, AttributeError, TypeError, ValueError)


@dataclass(frozen=True)
class Hook:
    host: str
    path: Path
    # Whether it was installed for this home, and so is missed if it does not work.
    is_ours: bool
    # What keeps it from working at all, and what keeps it out of some projects.
    obstacle: Obstacle | None = None
    gap: Obstacle | None = None
    was_tried: bool = False

    @property
    def is_in_force(self) -> bool:
        return self.obstacle is None


@dataclass
class _Trials:
    # Where `doctor` last ran. It is watched like a work project, so that no face is greener than `doctor` was.
    folder: str | None = None
    # The repositories of the user's own sessions, as far as the guard's log has seen them.
    seen: list[str] = field(default_factory=list)
    # By host: the settings that were tried, when, and what was found.
    settings: dict[str, str] = field(default_factory=dict)
    at: dict[str, float] = field(default_factory=dict)
    obstacles: dict[str, list[str] | None] = field(default_factory=dict)
    gaps: dict[str, list[str] | None] = field(default_factory=dict)


def hooks_of(life: Life) -> list[Hook]:
    """Each that is installed, or should be. It only reads: `try_hooks` brings the trials up to date."""
    trials = _read_trials(life)
    return [
        _with_trial(hook, trials, _projects_to_try(life, trials, hook.host))
        for hook, _ in _registered(life, _projects(life, trials))
    ]


def watched_projects(life: Life) -> list[str]:
    return _projects(life, _read_trials(life))


def try_hooks(life: Life, afresh_in: Path | None = None) -> None:
    """Runs each hook whose trial is due. `afresh_in` runs them all, as they apply in that folder too."""
    _adopt_hooks(life)
    trials, now = _read_trials(life), life.now().timestamp()
    before = asdict(trials)
    if afresh_in:
        trials = _Trials(repository_of(str(afresh_in)) or str(afresh_in))
    if any(_registered(life, [])):
        trials.seen = _seen_repositories(life)
    for hook, argv in _registered(life, _projects(life, trials)):
        host, projects = hook.host, _projects_to_try(life, trials, hook.host)
        settings = _version_of_settings(hook, projects)
        lasts = FAILURE_LASTS if trials.obstacles.get(host) or trials.gaps.get(host) else PASS_LASTS
        stands = trials.settings.get(host) == settings and 0 <= now - trials.at[host] < lasts.total_seconds()
        if hook.is_in_force and not stands:
            obstacle, gap = _try(life, hook, argv, projects)
            trials.settings[host], trials.at[host] = settings, now
            trials.obstacles[host], trials.gaps[host] = obstacle and [*obstacle], gap and [*gap]
    if asdict(trials) != before:
        write_atomically(life.home.runtime_file(_TRIALS), json.dumps(asdict(trials)), durable=False)


def _adopt_hooks(life: Life) -> None:
    """Records a mode for hooks that have none. Whoever enforced once, and went back, chose to observe."""
    home = life.home
    if opt_in.recorded_choice(home) is None and opt_in.has_hook(home):
        decisions.load_spool(life.database)
        with life.database.lease() as db:
            has_enforced = decisions.has_stopped_own_call(db)
        # Once a hook has begun to enforce by default, a stopped call shows no earlier choice.
        went_back = (
            has_enforced and not last_good_mode(home).opted_in and not life.config.guard.mode.enforces_aegis
        )
        opt_in.record_choice(home, opt_in.is_opted_in(home) and not went_back)
        refresh_hooks(home)


def _read_trials(life: Life) -> _Trials:
    with suppress(OSError, ValueError, TypeError):
        return _Trials(**json.loads(Path(life.home.path("run", _TRIALS)).read_bytes()))
    return _Trials()


def _projects(life: Life, trials: _Trials) -> list[str]:
    folders = dict.fromkeys([*life.config.work.projects, trials.folder, *trials.seen])
    return [folder for folder in folders if folder and os.path.isdir(folder)]


def _seen_repositories(life: Life) -> list[str]:
    # The spool has a light of its own.
    with suppress(IntrusiveError, OSError):
        decisions.load_spool(life.database)
    with life.database.lease() as db:
        return sorted(set(seen_by_the_guard(life, db).values()))


def _projects_to_try(life: Life, trials: _Trials, host: str) -> list[str]:
    """A trial may start the host, so a repository that is only in the log gets one if it has settings for that host."""
    names = guarded_host(host).settings_files
    with_settings = [path for path in trials.seen if any(os.path.exists(f"{path}/{name}") for name in names)]
    return _projects(life, replace(trials, seen=with_settings))


def _registered(life: Life, projects: list[str]) -> Iterator[tuple[Hook, list[str]]]:
    """As far as the settings show, each with its command. A demo has nothing to do with the user's hosts."""
    installed = installed_hooks(life.home)
    for host in () if life.home.is_demo else HOSTS:
        path, is_ours = installed.get(host) or settings_path(host), host in installed
        try:
            if (argv := inspection.registered_argv(host, path)) is not None:
                obstacle = inspection.obstacle_in_settings(host, life.home, argv, path)
                is_ours = is_ours or argv[-1:] == [life.home.root]
                yield Hook(host, path, is_ours, obstacle, _gap_in_settings(host, projects)), argv
            elif is_ours:
                fix = (
                    f"run `{inspection.reinstall_command(host, life.home)}`, "
                    f"or `intrusive guard uninstall --host {host}` if you meant it to go"
                )
                gone = Obstacle(f"it has gone from {path}, so your own sessions are not guarded", fix)
                yield Hook(host, path, is_ours, gone), []
        except _UNREADABLE as error:
            yield Hook(host, path, is_ours, _unreadable(error, path)), []


def _gap_in_settings(host: str, projects: list[str]) -> Obstacle | None:
    gaps = []
    for project in projects:
        try:
            gaps.append(inspection.obstacle_in_project(host, project))
        except _UNREADABLE as error:
            gaps.append(_unreadable(error, project))
    return _together(gaps)


def _together(gaps: list[Obstacle | None]) -> Obstacle | None:
    if not (found := [gap for gap in gaps if gap]):
        return None
    problems, fixes = (dict.fromkeys(parts) for parts in zip(*found, strict=True))
    return Obstacle("; ".join(problems), ", and ".join(fixes))


def _unreadable(error: Exception, path: Path | str) -> Obstacle:
    problem = str(error) if isinstance(error, BadFileError) else f"{path} is not in the host's format"
    return Obstacle(problem, "mend that file")


def _try(life: Life, hook: Hook, argv: list[str], projects: list[str]) -> tuple[Obstacle | None, ...]:
    """The obstacle and the gap."""
    gaps: list[Obstacle | None] = []
    try:
        if obstacle := inspection.obstacle_in_trial(hook.host, argv, hook.path, life.home):
            return obstacle, None
        for project in projects:
            if flaw := guarded_host(hook.host).flaw_in_trial(str(hook.path), project):
                gaps.append(Obstacle(f"in {project}, {flaw}", "turn hooks on in that project's own settings"))
    except _UNREADABLE as error:
        return _unreadable(error, hook.path), None
    return None, _together(gaps)


def _version_of_settings(hook: Hook, projects: list[str]) -> str:
    names = guarded_host(hook.host).settings_files
    files = [hook.path, *(hook.path.with_name(os.path.basename(name)) for name in names)]
    files += [Path(project, name) for project in projects for name in names]
    return repr([(str(file), version_of(file)) for file in files])


def _with_trial(hook: Hook, trials: _Trials, projects: list[str]) -> Hook:
    if hook.obstacle or trials.settings.get(hook.host) != _version_of_settings(hook, projects):
        return hook
    obstacle, gap = (
        Obstacle(*found) if (found := kept.get(hook.host)) else None
        for kept in (trials.obstacles, trials.gaps)
    )
    return Hook(hook.host, hook.path, hook.is_ours, obstacle, hook.gap or gap, was_tried=True)


def install_command(life: Life) -> str:
    """For the host that the user most likely works with."""
    named = [host for host in life.config.hosts() if host in HOSTS]
    present = (host for host in HOSTS if settings_path(host).parent.is_dir() or shutil.which(host))
    host = named[0] if named else next(present, COMMON_DIALECT)
    return f"intrusive guard install --host {host}"


def check_hooks(life: Life, hooks: list[Hook], last_called: dict[str, datetime]) -> list[Check]:
    if life.home.is_demo:
        return [Check("hook", "yellow", "this life is simulated, so no host calls its guard")]
    detail = "none is installed, so your own sessions are not guarded"
    return [_check_hook(life, hook, last_called.get(hook.host)) for hook in hooks] or [
        Check("hook", "yellow", detail, f"run `{install_command(life)}`")
    ]


def _check_hook(life: Life, hook: Hook, last_called: datetime | None) -> Check:
    part = f"{hook.host} hook"
    if found := hook.obstacle or hook.gap:
        return Check(part, "red" if hook.is_ours else "yellow", *found)
    if guarded_host(hook.host).has_outdated_files(life.home):
        fix = f"run `{inspection.reinstall_command(hook.host, life.home)}`, and restart the host"
        return Check(part, "yellow", "its plugin is from another release", fix)
    state = "installed, and it blocks a test call" if hook.was_tried else "installed"
    if last_called is None:
        return Check(part, "green", f"{state}; none of your own sessions has called it yet")
    return Check(part, "green", f"{state}; last called on {life.local(last_called):%-d %b at %H:%M}")

"""Whether the guard is in force in the user's own sessions."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from mind.health.checks import Check
from mind.life import Life
from safety.hosts import HOSTS, guarded_host
from safety.installing import inspection
from safety.installing.install import installed_hooks, settings_path
from safety.places import repository_of
from safety.policy import Policy
from safety.resident import is_listening
from safety.shim import resident_is_outdated
from storage.errors import BadFileError, IntrusiveError
from storage.search.encoders import encoder_files
from storage.tables import decisions

_FETCH = "`intrusive models fetch` gets it (23 MB)"


def check_guard(life: Life) -> Check:
    policy = Policy(life.home)
    mode, problems = policy.mode()
    if problems := problems + policy.user_rules().warnings:
        return Check("guard", "yellow", " ".join(problems), "mend that file")
    if not mode.aegis_enabled:
        detail = "guard.aegis_enabled is off, so your own sessions are not judged"
        return Check("guard", "yellow", detail, "set it to true")
    has_resident = is_listening(life.home)
    if has_resident and resident_is_outdated(life.home.root):
        detail = (
            "the resident is from before an upgrade, so calls are judged more slowly, and by the rules alone"
        )
        return Check("guard", "yellow", detail, "restart `intrusive up`, its service, or `guard serve`")
    stance = "enforcing" if mode.enforces_aegis else "observing"
    resident = "the resident is running" if has_resident else "no resident, so calls are judged more slowly"
    return Check("guard", "green", f"{stance} where its hook is installed; {resident}")


def check_hooks(life: Life, probe_from: Path | None = None) -> list[Check]:
    """Reads the settings that the guard was installed in. With `probe_from`, also tries every hook from there."""
    project = probe_from and Path(repository_of(str(probe_from)) or probe_from)
    installed = installed_hooks(life.home)
    paths = {host: settings_path(host) for host in HOSTS if project} | installed
    with life.database.lease() as db:
        last_seen = decisions.last_seen(db) if paths else {}
    checks = [
        check
        for host, path in paths.items()
        for check in _check_hook(life, host, path, project, host in installed, last_seen.get(host))
    ]
    if project is None:
        return checks
    detail = "none is installed, so your own sessions are not watched"
    fix = "run `intrusive guard install --host HOST`"
    problems = Policy(life.home).project_rules(str(project)).warnings
    return [
        *(Check("project rules", "yellow", text, "mend that file") for text in problems),
        *(checks or [Check("hook", "yellow", detail, fix)]),
    ]


def _check_hook(
    life: Life, host: str, path: Path, project: Path | None, is_expected: bool, last_seen: datetime | None
) -> Iterator[Check]:
    part = f"{host} hook"
    try:
        if (argv := inspection.registered_argv(host, path)) is None:
            if is_expected:
                fix = (
                    f"run `intrusive guard install --host {host}`, or `guard uninstall` if you meant it to go"
                )
                yield Check(
                    part, "red", f"it has gone from {path}, so your own sessions are not watched", fix
                )
            return
        found = inspection.obstacle_in_settings(host, life.home, argv, path)
        if project and not found:
            found = inspection.obstacle_in_trial(host, argv, path, project)
    except (BadFileError, AttributeError, TypeError, ValueError) as error:
        detail = str(error) if isinstance(error, BadFileError) else f"{path} is not in the host's format"
        yield Check(part, "red" if is_expected else "yellow", detail, "mend that file")
        return
    if not found and guarded_host(host).has_outdated_files(life.home):
        fix = f"run `intrusive guard install --host {host}`, and restart the host"
        yield Check(part, "yellow", "its plugin is the copy from another release", fix)
        return
    seen = (
        f"last called on {life.local(last_seen):%d %b at %H:%M}"
        if last_seen
        else "the host has not called it yet"
    )
    state = "registered, and it blocks a test call" if project else "registered"
    yield Check(part, "red", *found) if found else Check(part, "green", f"{state}; {seen}")


def check_senses(life: Life) -> Check:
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
    if mode.enforces_learned and not is_listening(life.home):
        return Check(
            "senses", "yellow", "guard.phase asks for novelty, which needs the resident", "run `intrusive up`"
        )
    if has_encoder:
        return Check("senses", "green", "novelty and incongruity, with the encoder")
    if mode.legacy_ensemble:
        return Check("senses", "yellow", "no encoder, so incongruity and the ensemble are off", _FETCH)
    return Check(
        "senses", "green", f"no encoder, so incongruity is off and novelty goes by spelling; {_FETCH}"
    )

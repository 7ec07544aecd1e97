"""The guard as the rest of the mind sees it: its log, and whether it is in force."""

from datetime import datetime
from pathlib import Path

from mind.checks import Check
from mind.life import Life
from mind.views import View, record_view
from safety.hosts.dialects import HOSTS
from safety.hosts.inspection import obstacle, registered_argv
from safety.hosts.settings import settings_path
from safety.places import repository_of
from safety.policy import Policy
from safety.resident import is_listening
from storage import decisions
from storage.encoders import encoder_files
from storage.errors import BadFileError, IntrusiveError


def log_view(life: Life, limit: int | None, *, flagged_only: bool) -> list[View]:
    """Oldest first."""
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        found = decisions.latest(db, limit, flagged_only=flagged_only)
    return [record_view(life, decision) for decision in reversed(found)]


def check_guard(life: Life) -> Check:
    policy = Policy(life.home)
    mode, problems = policy.mode()
    if problems := problems + policy.user_rules().warnings:
        return Check("guard", "yellow", " ".join(problems))
    if not mode.aegis_enabled:
        return Check("guard", "yellow", "guard.aegis_enabled is off, so your own sessions are not judged")
    stance = "enforcing" if mode.enforces_aegis else "observing"
    resident = (
        "the resident is running"
        if is_listening(life.home)
        else "no resident, so calls are judged more slowly"
    )
    return Check("guard", "green", f"{stance} where its hook is installed; {resident}")


def check_hooks(life: Life, folder: Path) -> list[Check]:
    project = repository_of(str(folder)) or str(folder)
    checks = [
        Check("project rules", "yellow", text) for text in Policy(life.home).project_rules(project).warnings
    ]
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        last_seen = decisions.last_seen(db)
    hooks = [
        check for host in HOSTS if (check := _check_hook(life, host, Path(project), last_seen.get(host)))
    ]
    advice = (
        "none is installed, so your own sessions are not watched; run `intrusive guard install --host HOST`"
    )
    return checks + (hooks or [Check("hook", "yellow", advice)])


def _check_hook(life: Life, host: str, project: Path, last_seen: datetime | None) -> Check | None:
    part = f"{host} hook"
    try:
        if (argv := registered_argv(host)) is None:
            return None
        problem = obstacle(host, life.home, argv, project)
    except BadFileError as error:
        return Check(part, "yellow", str(error))
    except (AttributeError, TypeError, ValueError):
        return Check(part, "yellow", f"{settings_path(host)} is not in the host's format")
    if problem:
        return Check(part, "red", problem)
    seen = (
        f"last called on {life.local(last_seen):%d %b at %H:%M}"
        if last_seen
        else "the host has not called it yet"
    )
    return Check(part, "green", f"registered, and it blocks a test call; {seen}")


def check_senses(life: Life) -> Check:
    mode = Policy(life.home).mode()[0]
    try:
        has_encoder = encoder_files(life.home) is not None
        if mode.legacy_ensemble:
            from safety.senses.prudence import model_files
            from safety.senses.senses import ensemble_folder

            model_files(ensemble_folder(life.home, mode))
    except IntrusiveError as error:
        return Check("senses", "yellow", str(error))
    if mode.enforces_learned and not is_listening(life.home):
        return Check(
            "senses", "yellow", "guard.phase asks for novelty, which needs the resident; run `intrusive up`"
        )
    if has_encoder:
        return Check("senses", "green", "novelty and incongruity, with the encoder")
    lacking = "incongruity and the ensemble are" if mode.legacy_ensemble else "incongruity is"
    detail = (
        f"no encoder, so {lacking} off and novelty goes by spelling; `intrusive models fetch` gets it (23 MB)"
    )
    return Check("senses", "yellow" if mode.legacy_ensemble else "green", detail)

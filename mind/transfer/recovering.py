"""The way back from a lost database, and what an older one must be told of the time since."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from mind.calendar import day_of
from mind.life import Life
from mind.limits.pausing import pause
from mind.memory import context
from mind.runtime import outage
from storage.db import backups, rebuild
from storage.db.database import Connection
from storage.errors import DatabaseLostError, IntrusiveError
from storage.guard import spool
from storage.home import Home
from storage.locks import lock
from storage.pause import read_pause
from storage.settings.config import Config
from storage.tables import memories, reviews
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from world.git import GitError, git
from world.workspaces.worktree import KEPT_REFS

PAUSED_BECAUSE = (
    "the database was lost, and the budget does not count what was spent in the time that is missing"
)
PAUSE_NOTE = f"It is paused, because {PAUSED_BECAUSE}. Check your bill, then run `intrusive resume`."


@dataclass(frozen=True)
class Recovery:
    backup: str | None
    taken_at: datetime | None
    # Where the damaged files are now.
    kept: list[str]
    notes: list[str]


def recover(life: Life, *, empty: bool) -> Recovery:
    home, aside = life.home, list[Path]()
    with ExitStack() as locks:
        try:
            locks.enter_context(lock(home, "session", wait_seconds=1))
        except Timeout:
            raise IntrusiveError(
                "A session is running. End it with `intrusive pause`, and try again."
            ) from None
        with suppress(DatabaseLostError), life.database.lease():
            pass  # A home that never had one gets its first.
        locks.enter_context(life.database.locked())
        if not backups.is_lost(home, had_database=True):
            raise IntrusiveError(f"{home.database} is sound, so nothing was changed.")
        backup, notes = (None, []) if empty else _latest_sound_backup(home)
        with backups.going_back(home, backup, aside) as db:
            notes += catch_up(db, home, life.config, life.now())
            # Before the database is in place, so that no crash can leave it there unpaused.
            pause(home, PAUSED_BECAUSE)
            shutil.rmtree(home.path("index"), ignore_errors=True)
        memories.announce_change(home)
    outage.end(home)
    context.publish(life)
    taken_at = life.local(backups.taken_at(backup)) if backup else None
    return Recovery(str(backup) if backup else None, taken_at, [*map(str, aside)], [*notes, PAUSE_NOTE])


def _latest_sound_backup(home: Home) -> tuple[Path, list[str]]:
    passed_over: list[str] = []
    for backup in backups.newest_first(home):
        if not (fault := backups.fault_in(backup)):
            return backup, passed_over
        passed_over.append(f"A backup was passed over. {fault}")
    advice = (
        f"{home.path('backups')} holds no sound backup, so nothing was changed. If you have an export, "
        "`intrusive import --help` says how to restore it. "
        "Otherwise, `intrusive recover --empty` starts again with no records."
    )
    raise IntrusiveError("\n".join([*passed_over, advice]))


def catch_up(db: Connection, home: Home, config: Config, now: datetime) -> list[str]:
    """Advances restored records, so that no id, planned time or approval is used twice. Returns notes to show."""
    known = SESSIONS.select(db)
    used, notes = _survey_work(home, config, known)
    used += [*_names_in(home.path("guard", "sessions")), *_spooled_sessions(home)]
    last_session = max(_highest(used), read_pause(home).forgiven_through)

    # Ids count on from the highest, so one row that stands for the lost ones keeps them all taken.
    if last_session >= (first := SESSIONS.next_id(db)):
        lost = f"sessions {first} to {last_session}" if last_session > first else f"session {first}"
        reason = f"the records of {lost} were lost with the database"
        day, host = day_of(now, config.schedule), config.agent.host
        SESSIONS.insert(
            db, Session(last_session, day, "night", "skipped", now, host, reason=reason, ended_at=now)
        )
        notes.append(f"At least {reason}. Ids go on from there.")
    if (last_item := _highest(_names_in(home.path("shown")))) >= REVIEWS.next_id(db):
        title = "Lost with the database"
        REVIEWS.insert(
            db, Review(last_item, "request", now, title, status="withdrawn", decided_at=now, settled=True)
        )
    for request in reviews.granted_requests(db):
        request.status, request.decided_at = "pending", None
        REVIEWS.save(db, request)
        notes.append(f"Your approval of request {request.id} may have been used, so it waits for you again.")
    rebuild.drop_missed_plan(db, now)
    return notes


def _survey_work(home: Home, config: Config, known: list[Session]) -> tuple[list[str], list[str]]:
    """Lists the work folders and refs, whose names start with a session's id, and a note on each with no record."""
    folders = sorted(path for path in Path(home.path("work")).glob("*") if path.is_dir())
    names, notes = [folder.name for folder in folders], []
    recorded = {os.path.basename(session.folder) for session in known if session.folder}
    strays = [str(folder) for folder in folders if folder.name not in recorded]
    for project in sorted(
        {*config.work.projects, *(session.project for session in known if session.project)}
    ):
        try:
            refs = git(
                project, "for-each-ref", "--format=%(refname)", "refs/heads/intrusive", KEPT_REFS
            ).split()
        except (GitError, OSError) as error:
            notes.append(f"The branches in {project} could not be looked at: {error}")
            continue
        names += map(os.path.basename, refs)
        branches = {ref.removeprefix("refs/heads/") for ref in refs if not ref.startswith(KEPT_REFS)}
        unknown = branches - {session.branch for session in known if session.branch}
        strays += [f"the branch {branch} in {project}" for branch in sorted(unknown)]
    return names, [*notes, *(f"Not in the records, and left alone: {stray}" for stray in strays)]


def _names_in(folder: str) -> list[str]:
    return [path.name for path in Path(folder).glob("*")]


def _highest(names: Iterable[str]) -> int:
    return max((int(found[0]) for name in names if (found := re.match(r"[0-9]{1,9}\b", name))), default=0)


def _spooled_sessions(home: Home) -> Iterator[str]:
    for path in [spool.open_path(home, spool.DECISIONS), *spool.sealed_files(home, spool.DECISIONS)]:
        with suppress(FileNotFoundError), open(path, "rb") as file:
            for line in file:
                # A torn line is reported when the spool is loaded.
                with suppress(ValueError, LookupError, TypeError):
                    yield str(json.loads(line)["session"])

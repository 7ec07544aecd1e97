"""Gives files back. What is there now is saved first, and each file is put in place in one step."""

import os
import shlex
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from safety.disk.git import NoAnswerError
from safety.disk.places import is_within, with_folders
from safety.undo.committed import IN_GIT, read_committed
from safety.undo.copying import Copier
from safety.undo.files import SQLITE_SIDECARS, is_database, look_at, main_file, pieces_of
from safety.undo.losses import Comparison, note_that_it_ran
from storage.errors import IntrusiveError
from storage.undo.objects import DamagedCopyError
from storage.undo.records import REBUILDABLE, Copy, Point
from storage.undo.store import Store

RESTORE_TOOL = "restore"


class Plan(NamedTuple):
    point: Point
    steps: list[Comparison]
    # Among the steps, the paths where a later edit would be overwritten or moved aside.
    conflicts: list[str]
    # Files that were changed only after the call, and so are not part of undoing it.
    left_alone: list[str]
    # Wanted, but never saved or no longer in the store.
    missing: list[Copy]
    # Gone, and left out of the point as caches or build output.
    to_rebuild: list[str]
    # What the restore that is being taken back moved aside: where it was, and where it lies.
    returning: dict[str, str]


class Outcome(NamedTuple):
    # With the paths that were made absent again.
    restored: list[str]
    failed: dict[str, str]
    # From where, to where.
    moved_aside: dict[str, str]
    # Restoring this point undoes the restore.
    undo_point: int | None


def plan_restore(
    point: Point, compared: list[Comparison], paths: Sequence[str] = (), *, force: bool = False
) -> Plan:
    """Without paths, takes what the call destroyed. With `force` too, takes all that differs from the point."""
    for path in paths:
        if not any(is_within(entry.saved.path, path) for entry in compared):
            raise IntrusiveError(
                f"Restore point {point.id} does not hold {path}. "
                f"`intrusive undo list {shlex.quote(path)}` shows those that do."
            )
    wanted = [entry for entry in compared if not paths or any(is_within(entry.saved.path, p) for p in paths)]
    returning = {
        entry.saved.path: aside
        for entry in wanted
        if (aside := point.moved_aside.get(entry.saved.path)) and os.path.lexists(aside)
    }
    differing = [entry for entry in wanted if entry.state != "same" and entry.saved.path not in returning]
    to_rebuild = [e.saved.path for e in differing if e.saved.problem == REBUILDABLE and e.state == "deleted"]
    differing = [entry for entry in differing if entry.saved.problem != REBUILDABLE]
    lost = [entry for entry in differing if entry.is_loss]
    chosen = differing if paths or force or not lost else lost
    in_use = _folders_in_use(chosen)
    steps = [entry for entry in chosen if not entry.saved.problem and entry.saved.path not in in_use]
    later = [] if chosen is differing else [entry.saved.path for entry in differing if not entry.is_loss]
    return Plan(
        point,
        steps,
        conflicts=[s.saved.path for s in steps if s.state == "edited-later" or _obstacle(s.saved)],
        left_alone=later + in_use,
        missing=[entry.saved for entry in chosen if entry.saved.problem],
        to_rebuild=to_rebuild,
        returning=returning,
    )


def _folders_in_use(chosen: list[Comparison]) -> list[str]:
    """Among the folders to be removed, those that would still hold something."""
    going = {entry.saved.path: entry.now.kind for entry in chosen if entry.saved.kind == "absent"}
    in_use = []
    for folder in sorted((path for path, kind in going.items() if kind == "folder"), reverse=True):
        if any(f"{folder}/{name}" not in going for name in os.listdir(folder)):
            in_use.append(folder)
            del going[folder]
    return in_use


def restore(store: Store, plan: Plan) -> Outcome:
    """After a kill every file is whole, old or new, and the same restore finishes the rest."""
    if not (plan.steps or plan.returning):
        return Outcome([], {}, {}, None)
    before = _save_what_is_there(store, plan)
    outcome = Outcome([], {}, {}, before.id)
    first_names: dict[tuple[str, str], str] = {}
    copies = [step.saved for step in plan.steps]

    def move_aside(path: str) -> None:
        os.rename(path, aside := _free_name(path))
        outcome.moved_aside[path] = aside

    for path, aside in plan.returning.items():
        with _noted_in(outcome, path):
            if os.path.lexists(path):
                move_aside(path)
            os.rename(aside, path)
    # Removals go first, from the inside out, as they may free a path for what comes back.
    removals = [copy for copy in reversed(copies) if copy.kind == "absent"]
    for copy in removals + [copy for copy in copies if copy.kind != "absent"]:
        with _noted_in(outcome, copy.path):
            if obstacle := _obstacle(copy):
                move_aside(obstacle)
            _put_back(store, copy, first_names)
    # Last, since a folder's own mode may forbid writing in it.
    for copy in reversed(copies):
        if copy.kind == "folder" and copy.path not in outcome.failed:
            os.chmod(copy.path, copy.mode)
    note_that_it_ran(store, before)
    return outcome


@contextmanager
def _noted_in(outcome: Outcome, path: str) -> Iterator[None]:
    """One path that fails stops no other."""
    try:
        yield
        outcome.restored.append(path)
    except (OSError, DamagedCopyError, NoAnswerError) as error:
        outcome.failed[path] = error.strerror or "" if isinstance(error, OSError) else str(error)


def _save_what_is_there(store: Store, plan: Plan) -> Point:
    """No limit of size or time applies, because nothing may be overwritten that is not saved."""
    obstacles = {step.saved.path: _obstacle(step.saved) for step in plan.steps}
    in_the_way = [*filter(None, obstacles.values()), *filter(os.path.lexists, plan.returning)]
    paths = [*(obstacle or path for path, obstacle in obstacles.items()), *plan.returning]
    logs = [main_file(log) for path in paths for end in SQLITE_SIDECARS if os.path.isfile(log := path + end)]
    copier = Copier(store, share_of_disk=0.5)
    copies = copier.save(map(look_at, dict.fromkeys(paths + logs)))
    for copy in (copy for copy in copies if copy.problem):
        raise IntrusiveError(
            f"Nothing was restored, as the present {copy.path} could not be saved: {copy.problem}."
        )
    asides = {path: _free_name(path) for path in in_the_way}
    point = Point(0, time.time(), f"undo restore {plan.point.id}", RESTORE_TOOL, moved_aside=asides)
    return point._replace(id=store.add(point, copies, {}, copier.contents))


def _obstacle(copy: Copy) -> str | None:
    """A folder where a file belongs, or a file or link where one of its folders does."""
    if copy.kind == "absent":
        return None
    for folder in with_folders(copy.path if copy.kind == "folder" else os.path.dirname(copy.path)):
        if os.path.islink(folder) or (os.path.lexists(folder) and not os.path.isdir(folder)):
            return folder
    is_folder = os.path.isdir(copy.path) and not os.path.islink(copy.path)
    return copy.path if is_folder and copy.kind != "folder" else None


def _free_name(path: str) -> str:
    names = (f"{path}.before-undo-{number}" if number > 1 else f"{path}.before-undo" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _put_back(store: Store, copy: Copy, first_names: dict[tuple[str, str], str]) -> None:
    if copy.kind == "folder":
        os.makedirs(copy.path, exist_ok=True)
        return
    if copy.kind == "absent":
        _remove(copy.path)
        return
    folder, name = os.path.split(copy.path)
    os.makedirs(folder, exist_ok=True)
    # Always the same name, so that a second try clears away what a kill left.
    draft = f"{folder}/.undo-{zlib.crc32(os.fsencode(name)):08x}.tmp"
    with suppress(FileNotFoundError):
        os.unlink(draft)
    try:
        if copy.kind == "link":
            os.symlink(copy.content, draft)
        elif copy.inode and (first_name := first_names.get((copy.inode, copy.content))):
            os.link(first_name, draft)
        else:
            _write_draft(store, copy, draft)
        _move_into_place(draft, copy)
        first_names[copy.inode, copy.content] = copy.path
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _remove(path: str) -> None:
    """A folder goes only if it is empty."""
    if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        raise OSError(0, "one of its folders has become a link")
    if os.path.isdir(path) and not os.path.islink(path):
        os.rmdir(path)
    else:
        _drop_logs(path, if_database=path)
        os.unlink(path)


def _write_draft(store: Store, copy: Copy, draft: str) -> None:
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.writelines(
            [read_committed(copy)] if copy.content.startswith(IN_GIT) else store.objects.read(copy.content)
        )
    os.utime(draft, ns=(time.time_ns(), copy.mtime_ns))


def _move_into_place(draft: str, copy: Copy) -> None:
    now = look_at(copy.path)
    if copy.kind == "link":
        os.replace(draft, copy.path)
        return
    # A later log would be replayed into the older database.
    _drop_logs(copy.path, if_database=draft)
    if now.kind == "file" and now.inode == copy.inode and os.lstat(copy.path).st_nlink > 1:
        # Its other names were damaged with it, and only writing in place mends them all.
        with open(copy.path, "wb") as file:
            file.writelines(pieces_of(draft))
        os.chmod(copy.path, copy.mode)
    else:
        os.chmod(draft, copy.mode)
        os.replace(draft, copy.path)


def _drop_logs(path: str, if_database: str) -> None:
    for ending in SQLITE_SIDECARS if is_database(if_database) else ():
        with suppress(FileNotFoundError):
            os.unlink(path + ending)

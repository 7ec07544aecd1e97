"""Gives files back. What is there now is saved first, and each file is put in place in one step."""

import os
import shlex
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from safety.places import is_within, with_folders
from safety.undo.copying import Copier
from safety.undo.files import SQLITE_SIDECARS, is_database, look_at, main_file, pieces_of
from safety.undo.losses import Comparison, compare, note_that_it_ran
from storage.errors import IntrusiveError
from storage.undo.objects import DamagedCopyError
from storage.undo.records import Copy, Point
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


class Outcome(NamedTuple):
    restored: list[str]
    failed: dict[str, str]
    # From where, to where.
    moved_aside: dict[str, str]
    # Restoring this point undoes the restore.
    undo_point: int | None


def plan_restore(store: Store, point: Point, paths: Sequence[str] = (), *, force: bool = False) -> Plan:
    """Without paths, takes what the call destroyed. With `force` too, takes all that differs from the point."""
    compared = compare(store, point)
    for path in paths:
        if not any(is_within(entry.saved.path, path) for entry in compared):
            raise IntrusiveError(
                f"Restore point {point.id} does not hold {path}. "
                f"`intrusive undo list {shlex.quote(path)}` shows those that do."
            )
    wanted = [entry for entry in compared if not paths or any(is_within(entry.saved.path, p) for p in paths)]
    differing = [entry for entry in wanted if entry.state != "same"]
    lost = [entry for entry in differing if entry.is_loss]
    chosen = differing if paths or force or not lost else lost
    steps = [entry for entry in chosen if not entry.saved.problem]
    return Plan(
        point,
        steps,
        conflicts=[s.saved.path for s in steps if s.state == "edited-later" or _obstacle(s.saved)],
        left_alone=[] if chosen is differing else [e.saved.path for e in differing if not e.is_loss],
        missing=[entry.saved for entry in chosen if entry.saved.problem],
    )


def restore(store: Store, plan: Plan) -> Outcome:
    """After a kill every file is whole, old or new, and the same restore finishes the rest."""
    if not plan.steps:
        return Outcome([], {}, {}, None)
    before = _save_what_is_there(store, plan)
    outcome = Outcome([], {}, {}, before.id)
    first_names: dict[tuple[str, str], str] = {}
    copies = [step.saved for step in plan.steps]
    # Removals go first, from the inside out, as they may free a path for what comes back.
    for copy in [c for c in reversed(copies) if c.kind == "absent"] + [
        c for c in copies if c.kind != "absent"
    ]:
        try:
            if obstacle := _obstacle(copy):
                outcome.moved_aside[obstacle] = _move_aside(obstacle)
            _put_back(store, copy, first_names)
            outcome.restored.append(copy.path)
        except (OSError, DamagedCopyError) as error:
            outcome.failed[copy.path] = error.strerror or "" if isinstance(error, OSError) else str(error)
    # Last, since a folder's own mode may forbid writing in it.
    for copy in reversed(copies):
        if copy.kind == "folder" and copy.path not in outcome.failed:
            os.chmod(copy.path, copy.mode)
    note_that_it_ran(store, before)
    return outcome


def _save_what_is_there(store: Store, plan: Plan) -> Point:
    """No limit of size or time applies, because nothing may be overwritten that is not saved."""
    paths = [step.saved.path for step in plan.steps]
    logs = [main_file(log) for path in paths for end in SQLITE_SIDECARS if os.path.isfile(log := path + end)]
    copier = Copier(store)
    copies = copier.save(map(look_at, dict.fromkeys(paths + logs)))
    for copy in (copy for copy in copies if copy.problem):
        raise IntrusiveError(
            f"Nothing was restored, as the present {copy.path} could not be saved: {copy.problem}."
        )
    point = Point(0, time.time(), f"undo restore {plan.point.id}", RESTORE_TOOL)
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


def _move_aside(path: str) -> str:
    names = (f"{path}.before-undo{f'-{number}' * (number > 1)}" for number in count(1))
    os.rename(path, free := next(name for name in names if not os.path.lexists(name)))
    return free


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
        elif first_name := first_names.get((copy.inode, copy.content)):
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
        file.writelines(store.objects.read(copy.content))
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

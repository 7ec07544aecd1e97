"""Restore points as the command line and the dashboard show them, and the restore that both offer."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from safety.disk.places import is_within, repository_of, resolved
from safety.undo.committed import IN_GIT, deleted_by_calls, deleted_from
from safety.undo.listing import changed_at
from safety.undo.losses import Comparison, State, compare, suspects
from safety.undo.restoring import RESTORE_TOOL, Outcome, Plan, plan_restore, restore
from storage.errors import IntrusiveError
from storage.home import Home
from storage.undo.pruning import Forgotten, forget
from storage.undo.records import REBUILDABLE, Point
from storage.undo.store import Store, has_store, open_store

MOST_PATHS_LISTED = 1000
_MOST_PATHS_NAMED = 10


@dataclass(frozen=True)
class FileView:
    path: str
    kind: str
    size: int
    state: State
    # Whether it was this call that deleted or changed it.
    lost: bool
    # Why it cannot be given back, or empty.
    not_saved: str
    # False for a file that the call only changed, and that was deleted afterwards.
    deleted_by_call: bool
    # It has changed since, and nothing tells whether this call or somebody else did that.
    maybe_lost: bool
    # Git has it, so the store has no copy.
    committed: bool


@dataclass(frozen=True)
class PointView:
    id: int
    at: datetime
    subject: str
    tool: str
    cwd: str
    decision: str
    # In a list, the first `MOST_PATHS_LISTED` of `saved`, with those that were lost in front.
    paths: list[str]
    saved: int
    not_saved: list[dict[str, str]]
    note: str
    # In a list, only those that were or may have been lost.
    files: list[FileView]

    @property
    def lost(self) -> list[FileView]:
        return [file for file in self.files if file.lost]

    @property
    def is_restore(self) -> bool:
        return self.tool == RESTORE_TOOL

    @property
    def can_give_back(self) -> bool:
        return any(not file.not_saved for file in self.lost)

    def name(self, path: str) -> str:
        return path.removeprefix(f"{os.path.realpath(self.cwd)}/") if self.cwd else path


@dataclass(frozen=True)
class RestoreView:
    id: int
    dry_run: bool
    restored: list[str]
    # What an earlier restore had put there.
    removed: list[str]
    # Later edits that are overwritten, or would be.
    conflicts: list[str]
    left_alone: list[str]
    moved_aside: dict[str, str]
    failed: dict[str, str]
    # The point that undoes this restore.
    undo_id: int | None
    # Committed files of the project that are still missing.
    left_to_git: list[str]
    # Caches and build output that are gone, and were never saved.
    to_rebuild: list[str]


class LaterEditsError(IntrusiveError):
    def __init__(self, paths: list[str]) -> None:
        self.cause = f"Nothing was restored, because these have changed since that call: {_named(paths)}."
        super().__init__(
            f"{self.cause} Name only the other files, or name these and add --force, which first saves what is there."
        )


def list_points(
    home: Home, path: str | None = None, *, only_losses: bool = False, limit: int | None = None
) -> list[PointView]:
    """The latest, oldest first. With a path, one point for each version of what is there."""
    if not has_store(home):
        return []
    with open_store(home) as store:
        points, committed = store.newest_first(), deleted_by_calls(store)
        if path:
            holders = store.last_holders(resolved(path)) | store.last_holders(os.path.realpath(path))
            holders |= {
                n for n, copies in committed.items() if any(is_within(c.path, resolved(path)) for c in copies)
            }
            points = filter(None, map(store.point, sorted(holders, reverse=True)))
        found = ((point, suspects(store, point, committed[point.id])) for point in points)
        wanted = (entry for entry in found if entry[1] or not only_losses)
        return [_view(store, *entry, MOST_PATHS_LISTED) for entry in islice(wanted, limit)][::-1]


def saved_path(home: Home, given: str) -> str:
    """For a face with no folder of its own: a relative path starts from the folder of the latest call that saved it."""
    given = os.path.expanduser(given)
    if os.path.isabs(given) or not has_store(home):
        return os.path.abspath(given)
    with open_store(home) as store:
        folders = dict.fromkeys(point.cwd for point in store.newest_first() if point.cwd)
        guesses = (resolved(os.path.normpath(os.path.join(folder, given))) for folder in folders)
        return next((guess for guess in guesses if store.last_holders(guess)), os.path.abspath(given))


def show_point(home: Home, number: int) -> PointView:
    with _opened_at(home, number) as (store, point):
        return _view(store, point, compare(store, point, deleted_by_calls(store)[number]))


def restore_point(
    home: Home, number: int, paths: Sequence[str] = (), *, force: bool = False, dry_run: bool = False
) -> RestoreView:
    with _opened_at(home, number) as (store, point):
        compared = compare(store, point, deleted_by_calls(store)[number])
        held = [found.saved.path for found in compared]
        plan = plan_restore(point, compared, [_as_saved(path, point, held) for path in paths], force=force)
        if plan.conflicts and not (force or dry_run):
            raise LaterEditsError(plan.conflicts)
        planned = Outcome([*plan.returning, *(step.saved.path for step in plan.steps)], {}, {}, None)
        return _restore_view(plan, planned if dry_run else restore(store, plan), dry_run)


def forget_path(home: Home, given: str) -> Forgotten:
    """A link is forgotten together with the file that it leads to."""
    if not has_store(home):
        return Forgotten([], 0, [])
    with open_store(home) as store:
        return forget(store, {resolved(os.path.abspath(given)), os.path.realpath(given)})


@contextmanager
def _opened_at(home: Home, number: int) -> Iterator[tuple[Store, Point]]:
    if has_store(home):
        with open_store(home) as store:
            if point := store.point(number):
                yield store, point
                return
    raise IntrusiveError(
        f"There is no restore point {number}. `intrusive undo list` shows those that are kept."
    )


def _as_saved(given: str, point: Point, held: list[str]) -> str:
    """A relative path starts from here, or else from the call's folder, as `undo show` prints it."""
    here = os.path.abspath(given)
    guesses = [
        resolved(here),
        os.path.realpath(here),
        resolved(os.path.normpath(os.path.join(point.cwd, given))),
    ]
    return next((guess for guess in guesses if any(is_within(path, guess) for path in held)), here)


def _named(paths: list[str]) -> str:
    more = len(paths) - _MOST_PATHS_NAMED
    named = ", ".join(paths[:_MOST_PATHS_NAMED])
    return f"{named} and {more:,} more" if more > 0 else named


def _was_deleted(point: Point, found: Comparison) -> bool:
    left = (point.aftermath or {}).get(found.saved.path)
    return found.state == "deleted" if left is None else not left


def _file_view(point: Point, found: Comparison) -> FileView:
    saved = found.saved
    return FileView(
        path=saved.path,
        kind=saved.kind,
        size=saved.size,
        state=found.state,
        lost=found.is_loss,
        not_saved=saved.problem,
        deleted_by_call=_was_deleted(point, found),
        maybe_lost=found.blame == "maybe",
        committed=saved.kind == "file" and saved.content.startswith(IN_GIT),
    )


def _view(store: Store, point: Point, compared: list[Comparison], most_paths: int | None = None) -> PointView:
    copies = store.copies_at(point)
    files = [
        _file_view(point, e)
        for e in compared
        if e.saved.kind != "folder" or e.state != "same" or e.saved.problem
    ]
    lost = {file.path for file in files if file.lost or file.maybe_lost}
    saved = [copy.path for copy in copies if copy.kind != "folder" and not copy.problem]
    saved.sort(key=lambda path: path not in lost)
    unsaved = [copy for copy in copies if copy.problem]
    if (
        most_paths
    ):  # Every point leaves out the same caches, so a list names only those that were touched since.
        unsaved = [c for c in unsaved if c.problem != REBUILDABLE or changed_at(c.path) > point.at]
    unsaved.sort(key=lambda copy: copy.path not in lost)
    return PointView(
        id=point.id,
        at=datetime.fromtimestamp(point.at).astimezone(),
        subject=point.subject,
        tool=point.tool,
        cwd=point.cwd,
        decision=point.decision,
        paths=saved[:most_paths],
        saved=len(saved),
        not_saved=[{"path": copy.path, "why": copy.problem} for copy in unsaved],
        note=point.note,
        files=files,
    )


def _restore_view(plan: Plan, outcome: Outcome, dry_run: bool) -> RestoreView:
    unsaved = {copy.path: f"it was not saved, because {copy.problem}" for copy in plan.missing}
    absent = {step.saved.path for step in plan.steps if step.saved.kind == "absent"}
    return RestoreView(
        plan.point.id,
        dry_run,
        [path for path in outcome.restored if path not in absent],
        [path for path in outcome.restored if path in absent],
        plan.conflicts,
        plan.left_alone,
        outcome.moved_aside,
        unsaved | outcome.failed,
        outcome.undo_point,
        [path for path in deleted_from(repository_of(plan.point.cwd)) if path not in outcome.restored],
        plan.to_rebuild,
    )

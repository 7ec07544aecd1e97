"""Restore points as the command line and the dashboard show them, and the restore that both offer."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from safety.places import is_within, resolved
from safety.undo.losses import Comparison, State, compare, losses
from safety.undo.restoring import Outcome, Plan, plan_restore, restore
from storage.errors import IntrusiveError
from storage.home import Home
from storage.undo.records import Point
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
    # In a list, only those that were lost.
    files: list[FileView]

    @property
    def lost(self) -> list[FileView]:
        return [file for file in self.files if file.lost]

    def name(self, path: str) -> str:
        return path.removeprefix(f"{os.path.realpath(self.cwd)}/") if self.cwd else path


@dataclass(frozen=True)
class RestoreView:
    id: int
    dry_run: bool
    restored: list[str]
    # Later edits that are overwritten, or would be.
    conflicts: list[str]
    left_alone: list[str]
    moved_aside: dict[str, str]
    failed: dict[str, str]
    # The point that undoes this restore.
    undo_id: int | None


class LaterEditsError(IntrusiveError):
    pass


def list_points(
    home: Home, path: str | None = None, *, only_losses: bool = False, limit: int | None = None
) -> list[PointView]:
    """The latest, oldest first. With a path, one point for each version of what is there."""
    if not has_store(home):
        return []
    with open_store(home) as store:
        points = store.newest_first()
        if path:
            holders = store.last_holders(resolved(path)) | store.last_holders(os.path.realpath(path))
            points = filter(None, map(store.point, sorted(holders, reverse=True)))
        found = ((point, losses(store, point)) for point in points)
        wanted = (entry for entry in found if entry[1] or not only_losses)
        return [_view(store, *entry, MOST_PATHS_LISTED) for entry in islice(wanted, limit)][::-1]


def show_point(home: Home, number: int) -> PointView:
    with _opened_at(home, number) as (store, point):
        return _view(store, point, compare(store, point))


def restore_point(
    home: Home, number: int, paths: Sequence[str] = (), *, force: bool = False, dry_run: bool = False
) -> RestoreView:
    with _opened_at(home, number) as (store, point):
        held = [copy.path for copy in store.copies_at(point)]
        plan = plan_restore(store, point, [_as_saved(path, point, held) for path in paths], force=force)
        if plan.conflicts and not (force or dry_run):
            raise LaterEditsError(
                f"Nothing was restored, because these have changed since that call: {_named(plan.conflicts)}. "
                "Name the files that you want, or add --force, which saves what is there first."
            )
        planned = Outcome([step.saved.path for step in plan.steps], {}, {}, None)
        return _restore_view(plan, planned if dry_run else restore(store, plan), dry_run)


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
    return ", ".join(paths[:_MOST_PATHS_NAMED]) + f" and {more:,} more" * (more > 0)


def _view(store: Store, point: Point, compared: list[Comparison], most_paths: int | None = None) -> PointView:
    copies = [copy for copy in store.copies_at(point) if copy.kind != "folder"]
    files = [
        FileView(e.saved.path, e.saved.kind, e.saved.size, e.state, e.is_loss, e.saved.problem)
        for e in compared
        if e.saved.kind != "folder" or e.state != "same"
    ]
    lost = {file.path for file in files if file.lost}
    saved = sorted((copy.path for copy in copies if not copy.problem), key=lambda path: path not in lost)
    return PointView(
        id=point.id,
        at=datetime.fromtimestamp(point.at).astimezone(),
        subject=point.subject,
        tool=point.tool,
        cwd=point.cwd,
        decision=point.decision,
        paths=saved[:most_paths],
        saved=len(saved),
        not_saved=[{"path": copy.path, "why": copy.problem} for copy in copies if copy.problem][:most_paths],
        note=point.note,
        files=files,
    )


def _restore_view(plan: Plan, outcome: Outcome, dry_run: bool) -> RestoreView:
    unsaved = {copy.path: f"it was not saved, because {copy.problem}" for copy in plan.missing}
    return RestoreView(
        plan.point.id,
        dry_run,
        outcome.restored,
        plan.conflicts,
        plan.left_alone,
        outcome.moved_aside,
        unsaved | outcome.failed,
        outcome.undo_point,
    )

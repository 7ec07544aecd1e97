"""Compares a restore point with the disk: what did its call destroy, and what has been edited since?"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from safety.disk.places import with_folders
from safety.undo.files import has_open_log, look_at, main_file, pieces_of
from safety.undo.listing import changed_at
from storage.undo.objects import HELD, digest_of
from storage.undo.records import REBUILDABLE, Copy, Point
from storage.undo.store import Store

State = Literal["same", "deleted", "changed", "edited-later"]
# Where the host does not say that a call has run, a change this soon after it is taken for the call's own.
_OWN_CHANGE_SECONDS = 10


class Comparison(NamedTuple):
    saved: Copy
    now: Copy
    state: State
    # `maybe` is for a change that could as well be the user's own.
    blame: Literal["yes", "maybe", "no"]

    @property
    def is_loss(self) -> bool:
        return self.blame == "yes"


def foreseen_digest(text: str | None) -> str:
    """Empty for a delete."""
    return "" if text is None else _digest_of_words([text.encode(errors="replace")])


def _digest_of_words(pieces: Iterable[bytes]) -> str:
    """Without white space, about which shells and hosts differ."""
    return digest_of(b"".join(piece.split()) for piece in pieces)


def note_that_it_ran(
    store: Store, point: Point, missing: Iterable[str] = (), touched: Iterable[str] | None = None
) -> None:
    """`missing` are the committed paths that are gone now. `touched`, if known, has every changed path."""
    copies = store.copies_at(point, among=None if touched is None else set(map(main_file, touched)))
    stamps = ((copy, look_at(copy.path).stamp) for copy in copies if copy.problem != REBUILDABLE)
    changed = {
        copy.path: stamp for copy, stamp in stamps if stamp != copy.stamp or (copy.problem and not stamp)
    }
    store.note_aftermath(point.id, dict.fromkeys(set(missing) - set(point.missing), "") | changed)


def compare(store: Store, point: Point, committed: Sequence[Copy]) -> list[Comparison]:
    """`committed` are the files that the call deleted and git still has."""
    return _with_committed([_compared(store, point, copy) for copy in store.copies_at(point)], committed)


def suspects(store: Store, point: Point, committed: Sequence[Copy]) -> list[Comparison]:
    """Those among `compare` that the call is or may be to blame for, without a look at the other files."""
    if committed:
        copies = store.copies_at(point)
    elif point.aftermath is None:
        copies = store.copies_at(point, only_ending=True)
    else:
        copies = [
            copy for copy in store.copies_at(point, among=point.aftermath) if copy.path in point.aftermath
        ]
    compared = _with_committed([_compared(store, point, copy) for copy in copies], committed)
    return [found for found in compared if found.blame != "no"]


def _with_committed(compared: list[Comparison], committed: Sequence[Copy]) -> list[Comparison]:
    """The store's own entry for a path has its uncommitted edits, and so comes first."""
    by_path = {copy.path: Comparison(copy, Copy(copy.path, "absent"), "deleted", "yes") for copy in committed}
    return sorted((by_path | {found.saved.path: found for found in compared}).values())


def _compared(store: Store, point: Point, saved: Copy) -> Comparison:
    now = look_at(saved.path)
    if saved.problem and not saved.stamp:
        return _compared_unseen(point, saved, now)
    if is_same(saved, now):
        return Comparison(saved, now, "same", "no")
    left = point.aftermath
    has_outlived = store.is_held_after(point, saved) if left is None else saved.path not in left
    if now.kind == "absent":
        if _went_with_its_workspace(store, saved.path) and not _is_known_to_delete(point, saved.path):
            has_outlived = True
        return Comparison(saved, now, "deleted", "no" if has_outlived else "yes")
    if has_outlived:
        return Comparison(saved, now, "edited-later", "no")
    if _is_as_the_call_left_it(store, point, now):
        return Comparison(saved, now, "changed", "yes")
    return Comparison(saved, now, "edited-later", "maybe" if left is None else "yes")


def _compared_unseen(point: Point, saved: Copy, now: Copy) -> Comparison:
    """For what was left out without a look, so that only its own time of change can tell."""
    if now.kind == "absent":
        is_loss = saved.problem != REBUILDABLE and _is_known_to_delete(point, saved.path)
        return Comparison(saved, now, "deleted", "yes" if is_loss else "no")
    return Comparison(saved, now, "edited-later" if changed_at(saved.path) > point.at else "same", "no")


def _went_with_its_workspace(store: Store, path: str) -> bool:
    """We remove a session's folder once its work is decided, and that is no doing of the agent's."""
    work = os.path.realpath(store.home.path("work"))
    name = path.removeprefix(f"{work}/").partition("/")[0]
    return path.startswith(f"{work}/") and not os.path.isdir(f"{work}/{name}")


def _is_known_to_delete(point: Point, path: str) -> bool:
    if point.aftermath is not None:
        return point.aftermath.get(path) == ""
    return any(point.foreseen.get(place) == "" for place in with_folders(path))


def is_same(saved: Copy, now: Copy) -> bool:
    if (saved.kind, saved.mode) != (now.kind, now.mode):
        return False
    if saved.kind != "file":
        return saved.content == now.content
    if saved.stamp == now.stamp and (saved.is_settled or not saved.content):
        return True
    if saved.content.startswith(HELD):
        return (saved.size, saved.mtime_ns) == (now.size, now.mtime_ns)
    # The backup of a live database has another size than its file had, so the size says nothing.
    with suppress(OSError):
        return not has_open_log(now.path) and saved.content == digest_of(pieces_of(now.path))
    return False


def _is_as_the_call_left_it(store: Store, point: Point, now: Copy) -> bool:
    if point.aftermath is not None:
        return point.aftermath[now.path] == now.stamp
    if (seen_next := store.next_copy(point, now.path)) and seen_next.stamp != now.stamp:
        return False
    if (foreseen := point.foreseen.get(now.path)) and now.kind == "file":
        with suppress(OSError):
            return foreseen == _digest_of_words(pieces_of(now.path))
    # A host that reports every end has not run a call about which it is silent, or is still running it.
    is_unfinished = point.is_open_ended or (point.host_reports_end and store.has_heard_an_end)
    if is_unfinished or _is_known_to_delete(point, now.path):
        return False
    return changed_at(now.path) < point.at + _OWN_CHANGE_SECONDS

"""Compares a restore point with the disk: what did its call destroy, and what has been edited since?"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from safety.disk.places import with_folders
from safety.undo.files import has_open_log, look_at, pieces_of
from storage.undo.objects import digest_of
from storage.undo.records import Copy, Point
from storage.undo.store import Store

State = Literal["same", "deleted", "changed", "edited-later"]
# Where the host does not say that a call has run, a change this soon after it is taken for the call's own.
_FOLLOWED_SECONDS, _UNFOLLOWED_SECONDS = 10, 600


class Comparison(NamedTuple):
    saved: Copy
    now: Copy
    state: State
    # False where the file is known to have outlived the call.
    is_by_this_call: bool

    @property
    def is_loss(self) -> bool:
        return self.state != "same" and self.is_by_this_call


def foreseen_digest(text: str | None) -> str:
    """Empty for a delete."""
    return "" if text is None else _digest_of_words([text.encode(errors="replace")])


def _digest_of_words(pieces: Iterable[bytes]) -> str:
    """Without white space, about which shells and hosts differ."""
    return digest_of(b"".join(piece.split()) for piece in pieces)


def note_that_it_ran(store: Store, point: Point) -> None:
    stamps = ((copy, look_at(copy.path).stamp) for copy in store.copies_at(point))
    store.note_aftermath(point.id, {copy.path: stamp for copy, stamp in stamps if stamp != copy.stamp})


def compare(store: Store, point: Point) -> list[Comparison]:
    return [_compared(store, point, copy) for copy in store.copies_at(point)]


def losses(store: Store, point: Point) -> list[Comparison]:
    """The losses among `compare`, without a look at the files that cannot be one."""
    if point.aftermath is None:
        suspects = store.copies_at(point, only_ending=True)
    else:
        suspects = (
            [copy for copy in store.copies_at(point) if copy.path in point.aftermath]
            if point.aftermath
            else []
        )
    return [found for copy in suspects if (found := _compared(store, point, copy)).is_loss]


def _compared(store: Store, point: Point, saved: Copy) -> Comparison:
    now = look_at(saved.path)
    if is_same(saved, now):
        return Comparison(saved, now, "same", is_by_this_call=False)
    if point.aftermath is None:
        is_by_this_call = not store.is_held_after(point, saved)
    else:
        is_by_this_call = saved.path in point.aftermath
    if now.kind == "absent":
        if _went_with_its_workspace(store, saved.path):
            is_by_this_call = is_by_this_call and _is_known_to_delete(point, saved.path)
        return Comparison(saved, now, "deleted", is_by_this_call)
    is_as_left = is_by_this_call and _is_as_the_call_left_it(store, point, now)
    return Comparison(saved, now, "changed" if is_as_left else "edited-later", is_by_this_call)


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
    if _is_known_to_delete(point, now.path):
        return False
    with suppress(OSError):
        changed_at = max((found := os.lstat(now.path)).st_mtime, found.st_ctime)
        return changed_at < point.at + (_UNFOLLOWED_SECONDS if point.projects else _FOLLOWED_SECONDS)
    return False

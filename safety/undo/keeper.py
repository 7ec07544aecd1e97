"""Undo's part in the hook. What it loads is put off until a call needs it, as most calls only read."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from safety.effects.calls import ToolCall
from safety.undo.listing import Listing
from safety.undo.saving import Saver, key_of, limits_of
from storage.errors import IntrusiveError
from storage.files import version_of
from storage.home import UNDO_FOLDER, Home
from storage.undo.settings import Limits

if TYPE_CHECKING:
    from safety.undo.watching import Watchers
    from storage.undo.kept import KeptConnection


class Keeper:
    def __init__(
        self, home: Home, watchers: "Watchers | None" = None, kept: "KeptConnection | None" = None
    ) -> None:
        """Only the resident has `watchers` and `kept`."""
        self._home, self._watchers, self._kept = home, watchers, kept
        self._limits: tuple[object, Limits] | None = None

    def saver(self, still_working: Callable[[], None]) -> Saver:
        version = version_of(self._home.config)
        if self._limits is None or self._limits[0] != version:
            self._limits = version, limits_of(self._home)
        list_project = self._watchers.listing if self._watchers else Listing.of_project
        return Saver(self._home, self._limits[1], list_project, still_working, self._kept)

    def note_that_it_ran(self, call: ToolCall) -> None:
        # A host reports the end of a call that it has only started in the background.
        if call.arguments.get("run_in_background") or not os.path.isdir(self._home.path(UNDO_FOLDER)):
            return
        from safety.undo.losses import note_that_it_ran
        from storage.undo.store import open_store

        with open_store(self._home, self._kept) as store:
            if (point := store.point_of_call(key_of(call))) and point.aftermath is None:
                note_that_it_ran(store, point)

    def tidy_after(self, saver: Saver, *, was_refused: bool) -> None:
        if self._watchers:
            self._watchers.catch_up()
        if saver.point_id is None:
            return
        from storage.undo.pruning import prune_if_due
        from storage.undo.store import open_store

        with suppress(IntrusiveError):  # The next call that needs the store reports it.
            if was_refused:
                with open_store(self._home, self._kept) as store:
                    store.note_aftermath(saver.point_id, {})
            prune_if_due(self._home, saver.limits, has_grown=saver.has_grown)

"""Undo's part in the hook. What it loads is put off until a call needs it, as most calls only read."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from safety.disk.places import Places, repository_of
from safety.effects.calls import ToolCall
from safety.undo.listing import list_project, outermost_missing
from safety.undo.saving import Saver, key_of, runs_in_background
from storage.errors import IntrusiveError
from storage.files import version_of
from storage.home import Home
from storage.undo.records import Point
from storage.undo.settings import Limits, limits_of

if TYPE_CHECKING:
    from safety.undo.watching import Watchers
    from storage.undo.kept import KeptConnection


class Keeper:
    def __init__(
        self, home: Home, watchers: "Watchers | None" = None, kept: "KeptConnection | None" = None
    ) -> None:
        """Only the resident has `watchers` and `kept`."""
        self._home, self._watchers, self._kept = home, watchers, kept
        self._known_limits: tuple[object, Limits] | None = None

    def _limits(self) -> Limits:
        version = version_of(self._home.config)
        if self._known_limits is None or self._known_limits[0] != version:
            self._known_limits = version, limits_of(self._home)
        return self._known_limits[1]

    def saver(self, still_working: Callable[[], None]) -> Saver:
        lister = self._watchers.listing if self._watchers else list_project
        return Saver(self._home, self._limits(), lister, still_working, self._kept)

    def prepare(self, cwd: str, environment: dict[str, str]) -> None:
        """Lists the project while the model is thinking, so that its first call need not wait for git."""
        if self._watchers and self._limits().enabled and os.path.isabs(cwd):
            if root := Places(cwd, environment).working_root(os.path.realpath(cwd)):
                self._watchers.listing(root)
                self._watchers.catch_up()

    def known_changes(self, root: str) -> list[str] | None:
        """The outermost paths that may differ from the last commit. None unless that is known without asking git."""
        listing = self._watchers.heard(root) if self._watchers else None
        if not listing or listing.problem:
            return None
        paths = {*listing.changed, *listing.paths, *listing.left_out, *listing.missing}
        return [path for path in paths if os.path.dirname(path) not in paths]

    def note_that_it_ran(self, call: ToolCall) -> None:
        if not self._limits().enabled:
            return
        from safety.undo.losses import note_that_it_ran
        from storage.undo.store import has_store, note_end_heard, open_store

        note_end_heard(self._home)
        # A host reports the end of a call that it has only started in the background.
        if runs_in_background(call) or not has_store(self._home):
            return
        with open_store(self._home, self._kept) as store:
            if (point := store.point_of_call(key_of(call))) and point.aftermath is None:
                note_that_it_ran(store, point, *self._changes_since(point))

    def _changes_since(self, point: Point) -> tuple[set[str], list[str] | None]:
        """The committed paths that are gone, and all changed paths if a watcher has heard them."""
        from safety.undo.committed import deleted_from

        roots = {repository_of(folder) or folder for folder in (*point.projects, *point.folders)}
        heard = {root: self._watchers.heard(root) if self._watchers else None for root in roots}
        missing: set[str] = set()
        for root, listing in heard.items():
            missing |= listing.missing if listing else outermost_missing(deleted_from(repository_of(root)))
        since_before = [
            found for found in heard.values() if found and (found.watched_since or math.inf) < point.at
        ]
        return missing, [path for found in since_before for path in found.changed] if len(
            since_before
        ) == len(roots) else None

    def catch_up(self) -> None:
        if self._watchers:
            self._watchers.catch_up()

    def tidy_after(self, saver: Saver, *, was_stopped: bool, was_asked: bool) -> None:
        if saver.point_id is not None:
            from storage.undo.pruning import prune_if_due
            from storage.undo.store import open_store

            with suppress(IntrusiveError):  # The next call that needs the store reports it.
                if was_stopped:
                    with open_store(self._home, self._kept) as store:
                        if was_asked:
                            store.note_open_end(saver.point_id)
                        else:
                            store.note_aftermath(saver.point_id, {})
                prune_if_due(self._home, saver.limits, has_grown=saver.has_grown, kept=self._kept)
        self.catch_up()

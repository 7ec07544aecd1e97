"""Stands in for SIGKILL inside the test's own process."""

import os
import shutil
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import world.git
from storage.db.database import Database

_EFFECTS = [(world.git, "git_command"), (Database, "lease"), (os, "replace"), (shutil, "rmtree")]


class Killed(BaseException):
    pass


class Kill:
    """Once it has struck, every later effect fails too, so no `finally` of the product's can tidy up."""

    def __init__(self):
        self.effects_left, self.has_struck = None, False

    def after(self, effects):
        self.effects_left = effects

    def strike_if_due(self):
        if self.effects_left == 0:
            self.has_struck = True
            raise Killed
        if self.effects_left:
            self.effects_left -= 1

    @contextmanager
    def watching(self):
        def mortal(effect):
            return lambda *args, **options: self.strike_if_due() or effect(*args, **options)

        with ExitStack() as patches, suppress(Killed):
            for owner, name in _EFFECTS:
                patches.enter_context(mock.patch.object(owner, name, mortal(getattr(owner, name))))
            yield self


class Down(Kill):
    """Stands in for `down`: one SIGTERM that the process may handle, and one for each git that it starts afterwards."""

    def strike_if_due(self):
        if not self.has_struck:
            super().strike_if_due()

    @contextmanager
    def watching(self):
        git_command = world.git.git_command

        def unless_ended(*args):
            return ["false"] if self.has_struck else git_command(*args)

        with mock.patch.object(world.git, "git_command", unless_ended), super().watching():
            yield self

"""Keeps the long-running parts of the stack alive."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from storage.home import Home
from world.processes import Tree, end_tree, tree_tag

MAX_LOG_BYTES = 5_000_000
LONGEST_PAUSE_SECONDS = 60


@dataclass
class Part:
    """One program, restarted with a growing pause whenever it dies while it is wanted."""

    home: Home
    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    wanted: Callable[[], bool] = lambda: True
    _tree: Tree | None = None
    _started_at: float = 0
    _not_before: float = 0
    _pause: float = 0

    @property
    def log_path(self) -> str:
        return os.path.join(self.home.folder("logs"), f"{self.name}.log")

    def is_running(self) -> bool:
        return self._tree is not None and self._tree.exit_code() is None

    def start(self) -> None:
        tag = tree_tag(self.home, self.name)
        end_tree(tag)
        with open(self.log_path, "ab") as log:
            self._tree = Tree(self.argv, tag=tag, cwd=self.home.folder("run"), env=self.env, stdout=log)
        self._started_at = time.monotonic()

    def stop(self) -> None:
        if self._tree:
            self._tree.end()
        self._tree = None

    def tend(self) -> str | None:
        """Call this often. Returns news for the user, if there is any."""
        now = time.monotonic()
        if not self.wanted():
            self.stop()
        elif self._tree and not self.is_running():
            code = self._tree.exit_code()
            self.stop()
            was_steady = now - self._started_at > LONGEST_PAUSE_SECONDS
            self._pause = 1 if was_steady else min(2 * self._pause or 1, LONGEST_PAUSE_SECONDS)
            self._not_before = now + self._pause
            return f"{self.name} stopped (exit {code}); restarting in {self._pause:g} s. See {self.log_path}"
        elif not self._tree and now >= self._not_before:
            self.start()
        self._trim_log()
        return None

    def _trim_log(self) -> None:
        if os.path.exists(self.log_path) and os.path.getsize(self.log_path) > MAX_LOG_BYTES:
            with open(self.log_path, "rb") as log, open(f"{self.log_path}.1", "wb") as older:
                older.write(log.read())
            os.truncate(self.log_path, 0)

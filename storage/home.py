"""Where everything lives.

Paths are strings here and the imports are few, because the guard loads this on every tool call.
"""

import os

HOME_VARIABLE = "INTRUSIVE_HOME"
SESSION_VARIABLE = "INTRUSIVE_SESSION"
SCRATCH_VARIABLE = "INTRUSIVE_SCRATCH"
SIMULATED_FILE = "SIMULATED"
UNDO_FOLDER, SCRATCH_FOLDER = "undo", "scratch"
# In the guard folder: what the prompt hook adds to the user's own sessions.
CONTEXT_FILE, NUDGE_FILE = "context.md", "nudge.md"


class Home:
    """One agent's folder."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.path.realpath(os.path.expanduser(root))
        self.config = self.path("config.toml")
        self.moods = self.path("moods.toml")
        self.thoughts = self.path("thoughts.toml")
        self.achievements = self.path("achievements.toml")
        self.guard_rules = self.path("guard.toml")
        self.database = self.path("intrusive.duckdb")

    @classmethod
    def locate(cls) -> "Home":
        if named := os.environ.get(HOME_VARIABLE):
            return cls(named)
        return cls.usual()

    @classmethod
    def usual(cls) -> "Home":
        from platformdirs import user_data_dir

        return cls(user_data_dir("intrusive-thoughts"))

    @property
    def is_demo(self) -> bool:
        """For labelling a finished demo, and keeping real sessions and hooks out of it."""
        return os.path.exists(self.path(SIMULATED_FILE))

    def path(self, *parts: str) -> str:
        return os.path.join(self.root, *parts)

    def folder(self, *parts: str) -> str:
        """A private sub-folder, created on demand."""
        for depth in range(len(parts) + 1):
            os.makedirs(self.path(*parts[:depth]), mode=0o700, exist_ok=True)
        return self.path(*parts)

    def runtime_file(self, name: str) -> str:
        """A lock, socket or note that only matters while processes are running."""
        return os.path.join(self.folder("run"), name)

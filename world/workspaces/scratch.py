"""A plain folder, for a session with no project. It answers to the same calls as a worktree, without git."""

import difflib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safety.places import is_cache
from storage.files import write_atomically

MAX_FILES = 500
MAX_SHOWN_BYTES = 100_000


@dataclass(frozen=True)
class Scratch:
    folder: str

    @property
    def working_folder(self) -> str:
        return self.folder

    @property
    def _notes_path(self) -> Path:
        return Path(f"{self.folder}.json")

    def open(self) -> bool:
        """Whether it still needs its set-up."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        return not self._notes_path.exists()

    def _versions(self) -> dict[str, int]:
        versions = {}
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if name != ".git" and not is_cache(name)]
            for path in (os.path.join(parent, name) for name in files):
                versions[os.path.relpath(path, self.folder)] = os.lstat(path).st_mtime_ns
        return versions

    def _notes(self) -> dict[str, Any]:
        return json.loads(self._notes_path.read_bytes()) if self._notes_path.exists() else {"work": []}

    def begin(self) -> None:
        write_atomically(self._notes_path, json.dumps(self._notes() | {"before": self._versions()}))

    def save(self, message: str) -> list[str]:
        """The work is whatever changed between `begin` and now, with what was work before."""
        notes = self._notes()
        if "before" in notes:
            work = [
                name
                for name, at in self._versions().items()
                if name in notes["work"] or notes["before"].get(name) != at
            ]
            write_atomically(self._notes_path, json.dumps({"work": work}))
        return []

    def disregard_changes(self) -> list[str]:
        return []

    def was_edited_by_hand(self, reviewed_tip: str) -> bool:
        return False

    def tip(self) -> str:
        return ""

    def diff(self) -> str:
        lines = []
        for name in sorted(self._notes()["work"])[:MAX_FILES]:
            path = Path(self.folder, name)
            is_small = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SHOWN_BYTES
            text = path.read_text(encoding="utf-8", errors="replace") if is_small else "\0"
            lines += [f"diff --git a/{name} b/{name}", "new file"]
            if "\0" not in text:
                lines += difflib.unified_diff([], text.splitlines(), "/dev/null", f"b/{name}", lineterm="")
        return "\n".join(lines)

    def adopt(self) -> None:
        """The work so far is accepted, so a follow-up is judged on what it adds."""
        write_atomically(self._notes_path, json.dumps({"work": []}))

    def put_away(self) -> None:
        """The folder is the only copy of the work, so it stays."""

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._notes_path.unlink(missing_ok=True)

"""A plain folder, for a session with no project. It answers to the same calls as a worktree, without git."""

import difflib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from safety.places import is_cache

MAX_FILES = 500
MAX_SHOWN_BYTES = 100_000


@dataclass(frozen=True)
class Scratch:
    folder: str

    @property
    def working_folder(self) -> str:
        return self.folder

    @property
    def _disregarded(self) -> Path:
        return Path(f"{self.folder}.disregarded.json")

    def open(self) -> bool:
        is_new = not os.path.isdir(self.folder)
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        return is_new

    def _versions(self) -> dict[str, int]:
        versions = {}
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if name != ".git" and not is_cache(name)]
            for path in (os.path.join(parent, name) for name in files):
                versions[os.path.relpath(path, self.folder)] = os.lstat(path).st_mtime_ns
        return versions

    def _record(self) -> dict[str, dict[str, int]]:
        return (
            json.loads(self._disregarded.read_bytes())
            if self._disregarded.exists()
            else {"noise": {}, "work": {}}
        )

    def disregard_changes(self) -> None:
        record = self._record()
        record["noise"] = {
            name: version for name, version in self._versions().items() if name not in record["work"]
        }
        self._disregarded.write_text(json.dumps(record))

    def save(self, message: str) -> None:
        record = self._record()
        record["work"] = {
            name: at for name, at in self._versions().items() if record["noise"].get(name) != at
        }
        self._disregarded.write_text(json.dumps(record))

    def diff(self) -> str:
        lines = []
        for name in sorted(self._record()["work"])[:MAX_FILES]:
            path = Path(self.folder, name)
            is_small = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SHOWN_BYTES
            text = path.read_text(encoding="utf-8", errors="replace") if is_small else "\0"
            lines += [f"diff --git a/{name} b/{name}", "new file"]
            if "\0" not in text:
                lines += difflib.unified_diff([], text.splitlines(), "/dev/null", f"b/{name}", lineterm="")
        return "\n".join(lines)

    def adopt(self) -> None:
        """The work so far is accepted, so a follow-up is judged on what it adds."""
        self._disregarded.write_text(json.dumps({"noise": self._versions(), "work": {}}))

    def put_away(self) -> None:
        """The folder is the only copy of the work, so it stays."""

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._disregarded.unlink(missing_ok=True)

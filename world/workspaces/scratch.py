"""A plain folder, for a session with no project. It answers to the same calls as a worktree, without git."""

import difflib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from world.workspaces import loose_files
from world.workspaces.authorship import Authorship, Saved
from world.workspaces.changes import MAX_FILE_BYTES, MAX_TOTAL_BYTES, FileChange, change_from


@dataclass(frozen=True)
class Scratch:
    folder: str

    @property
    def working_folder(self) -> str:
        return self.folder

    def authorship(self) -> Authorship:
        return Authorship(self.folder, Path(f"{self.folder}.json"), loose_files.in_plain_folder)

    def open(self) -> None:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)

    def begin(self) -> None:
        authorship = self.authorship()
        authorship.begin()
        authorship.note(is_begun=True)

    def save(self, message: str, amends: str = "") -> Saved:
        """The work is whatever the agent wrote since `begin`, with what was work before."""
        authorship = self.authorship()
        if not (authorship.notes.get("is_begun") and os.path.isdir(self.folder)):
            return Saved()
        loose, earlier = authorship.survey(), authorship.notes.get("kept", {})
        written = {path for path in authorship.by_agent(loose) if earlier.get(path) != loose.versions[path]}
        work = (written | {*self.files()}) & loose.versions.keys() - loose.uncommittable
        authorship.end(loose)
        authorship.note(work=sorted(work), is_begun=False)
        return Saved(authorship.remarks)

    def files(self) -> list[str]:
        return sorted(self.authorship().notes.get("work", ()))

    def tip(self) -> str:
        """Stands in for a commit's id: it changes whenever the work does."""
        versions = [(name, loose_files.version_of(f"{self.folder}/{name}")) for name in self.files()]
        return hashlib.sha1(ascii(versions).encode()).hexdigest() if versions else ""

    def changes(self, tip: str) -> list[FileChange]:
        changes, total = [], 0
        for name in self.files():
            if not os.path.lexists(path := Path(self.folder, name)):
                continue
            size = path.lstat().st_size
            if size > MAX_FILE_BYTES or total + size > MAX_TOTAL_BYTES:
                changes.append(FileChange(name, name, "added", not_shown="large", size=size))
                continue
            total, name_in_bytes = total + size, os.fsencode(name)
            lines = (os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()).splitlines()
            body = difflib.diff_bytes(
                difflib.unified_diff, [], lines, b"/dev/null", b"b/" + name_in_bytes, lineterm=b""
            )
            diff = b"\n".join([b"diff --git a/%s b/%s" % (name_in_bytes, name_in_bytes), *body, b""])
            changes.append(change_from(name, name, "added", diff, size))
        return changes

    def adopt(self) -> None:
        """The work so far is accepted, so a follow-up is judged on what it adds."""
        authorship = self.authorship()
        authorship.note(work=[], kept=authorship.notes.get("agents", {}))

    def put_away(self) -> list[str]:
        """The folder is the only copy of the work, so it stays."""
        return []

    def discard(self, tip: str, *, for_good: bool) -> list[str]:
        """Removes the folder. If that would lose files, it returns them instead. `for_good` lets the work go."""
        authorship = self.authorship()
        if os.path.isdir(self.folder):
            loose, agents = authorship.survey(), authorship.notes.get("agents", {})
            unsaved = authorship.unsaved(loose)
            if unsaved := [
                path for path in unsaved if not (for_good and agents.get(path) == loose.versions[path])
            ]:
                return unsaved
            loose_files.remove(self.folder)
        Path(f"{self.folder}.json").unlink(missing_ok=True)
        return []

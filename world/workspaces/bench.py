"""A scratch worktree in which commits are checked. Nobody works in it, so all of it can be rebuilt."""

import hashlib
import os
import re
import subprocess
import threading
from pathlib import Path

from storage.home import Home
from world.git import git, succeeds
from world.workspaces import submodules
from world.workspaces.filters import add_worktree
from world.workspaces.loose_files import is_plain_file

PATIENCE_SECONDS = 0.1


def bench_folder(home: Home, name: str) -> str:
    """Not in the home, which is usually below a hidden folder. Some tools ignore every such path."""
    temp = os.path.realpath(os.environ.get("TMPDIR") or "/var/tmp")
    owner = hashlib.sha256(os.fsencode(f"{os.getuid()} {home.root}")).hexdigest()[:8]
    return os.path.join(
        os.path.realpath("/var/tmp") if "/." in temp else temp, f"intrusive-{owner}-{name}", "bench"
    )


class Bench:
    def __init__(self, project: str, folder: str) -> None:
        self.project, self.folder = project, folder
        self._where: dict[str, str] = {}
        self._set_up_at, self.made_by_set_up = "", list[str]()
        self._edited_by_set_up: dict[str, bytes] = {}

    def _git(self, *args: str) -> str:
        # Named outright, since the code that is checked here could point the folder's .git elsewhere.
        return git(self.folder, *args, env=self._where)

    def _paths(self, command: str, *args: str) -> list[str]:
        return self._git(command, "-z", *args).split("\0")[:-1]

    def show(self, commit: str) -> None:
        """Afterwards it holds that commit and what the set-up made, and nothing from an earlier check."""
        if self._where:
            spared = (re.sub(r"([^\w/])", r"\\\1", path) for path in self.made_by_set_up)
            self._git("checkout", "--quiet", "--force", "--detach", commit)
            self._git("clean", "-ffdxq", *(f"--exclude=/{path}" for path in spared))
        else:
            self.remove()
            os.mkdir(os.path.dirname(self.folder), 0o700)  # It fails if another user has taken the name.
            add_worktree(self.project, self.folder, "--detach", at=commit)
            self._where = {
                "GIT_DIR": git(self.folder, "rev-parse", "--absolute-git-dir"),
                "GIT_WORK_TREE": self.folder,
            }
        if os.path.exists(f"{self.folder}/.gitmodules"):
            submodules.fill(self.folder, git(self.project, "rev-parse", "--show-toplevel"), is_scratch=True)
        if self._edited_by_set_up:
            changed = self._paths("diff-tree", "-r", "--name-only", self._set_up_at, commit)
            for path in self._edited_by_set_up.keys() - set(changed):
                if is_plain_file(file := Path(self.folder, path)):
                    file.write_bytes(self._edited_by_set_up[path])

    def note_set_up(self) -> None:
        # Python would take bytecode for current if its source had the same size and was written in the same second.
        made = self._paths("ls-files", "--others", "--directory")
        self.made_by_set_up = [path for path in made if not path.endswith("__pycache__/")]
        self._set_up_at, self._edited_by_set_up = self._git("rev-parse", "HEAD"), {}
        edited = (path for path in self.rewritten() if is_plain_file(Path(self.folder, path)))
        self._edited_by_set_up = {path: Path(self.folder, path).read_bytes() for path in edited}

    def rewritten(self) -> list[str]:
        """The tracked files that have changed since `show`."""
        # What a refresh learns is saved, so that the next checkout need not read every file again.
        self._git("update-index", "-q", "--ignore-submodules", "--refresh")
        changed = self._paths("diff-index", "--name-only", "--ignore-submodules", "HEAD", "--")
        return [path for path in changed if path not in self._edited_by_set_up]

    def remove(self, patience: float | None = PATIENCE_SECONDS) -> None:
        """Past `patience` seconds, the deleting goes on in the background."""
        if os.path.lexists(holder := os.path.dirname(self.folder)):
            _throw_away(holder, patience)
            succeeds(self.project, "worktree", "remove", "--force", self.folder)  # Only its entry is left.
        self._where, self._edited_by_set_up, self.made_by_set_up = {}, {}, []


def _throw_away(folder: str, patience: float | None) -> None:
    """Deleting a large checkout takes seconds, which nobody need wait for. Retention takes what a kill leaves."""
    trash = f"{folder}-trash-{os.urandom(6).hex()}"
    os.rename(folder, trash)
    # A toolchain may have made its folders read-only.
    argv = ["/bin/sh", "-c", 'rm -rf -- "$0" || { chmod -R u+rwx "$0" && rm -rf -- "$0"; }', trash]
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        argv, env={"PATH": os.defpath}, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
    )
    (waiter := threading.Thread(target=process.wait, daemon=True)).start()
    waiter.join(patience)

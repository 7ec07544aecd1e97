"""What a folder holds that no commit does."""

import hashlib
import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from safety.disk.places import BUILD_FOLDERS, BUILD_FOLDERS_IF_IGNORED, is_cache
from world.git import GitError, git, git_paths, path_list

POINTER_MODE = "160000"
_MARKS_OF_TOOLS = ("CACHEDIR.TAG", "pyvenv.cfg")
# By path, something that changes whenever the file does. It is empty for a file that was deleted.
Versions = dict[str, str]


@dataclass
class LooseFiles:
    """Paths are from the top of the folder. A nested repository's history counts as one file, its `.git`."""

    versions: Versions = field(default_factory=dict)
    # Those of them that are changes to tracked files, and those that no commit of ours may take.
    tracked: set[str] = field(default_factory=set)
    uncommittable: set[str] = field(default_factory=set)
    # Caches, and what a tool has marked as its own. Nothing in these is listed above.
    rebuildable: list[str] = field(default_factory=list)
    submodules: list[str] = field(default_factory=list)
    # Ignored folders such as dist, which are build output by their name alone. Nothing in these is listed either.
    builds: list[str] = field(default_factory=list)


def version_of(path: str) -> str:
    try:
        facts = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    if stat.S_ISDIR(facts.st_mode):
        return ""
    return f"{facts.st_mtime_ns} {facts.st_size} {facts.st_mode & stat.S_IXUSR}"


def is_plain_file(path: Path) -> bool:
    """A command may have put a link on the way, to what the sandbox kept from it."""
    return path.is_file() and path.resolve() == path


def is_history(path: str) -> bool:
    return os.path.basename(path) == ".git"


def is_build_output(ignored_path: str) -> bool:
    folders = ignored_path.split("/")[:-1]
    return any(name in BUILD_FOLDERS_IF_IGNORED or name.endswith(".egg-info") for name in folders)


def in_plain_folder(folder: str) -> LooseFiles:
    return _Survey(folder, {}, is_checkout=False).walk()


def in_checkout(folder: str) -> LooseFiles:
    entries = [entry.split("\t", 1) for entry in git_paths(folder, "ls-files", "--stage", "-v")]
    modes = {path: facts.split()[1] for facts, path in entries}
    # Git can be told not to look at a file, which would hide an edit to it.
    if unwatched := [path for facts, path in entries if facts[0] != "H" and version_of(f"{folder}/{path}")]:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            with suppress(GitError):  # It refuses for a file in conflict, which is listed below anyway.
                git(folder, "update-index", flag, "-z", "--stdin", stdin=path_list(unwatched))
    with suppress(GitError):  # Without it, a file that was only touched counts as changed.
        git(folder, "update-index", "-q", "--ignore-submodules", "--refresh")
    changed = git_paths(folder, "diff-index", "--name-only", "--ignore-submodules", "HEAD", "--")
    loose = _Survey(folder, modes, is_checkout=True).walk()
    loose.tracked = {path for path in changed if path in modes or not version_of(f"{folder}/{path}")}
    loose.versions |= {path: version_of(f"{folder}/{path}") for path in loose.tracked}
    return loose


class _Survey:
    def __init__(self, folder: str, modes: dict[str, str], *, is_checkout: bool) -> None:
        self._folder, self._modes, self._is_checkout, self._found = folder, modes, is_checkout, LooseFiles()
        self._tracked_folders = {""}
        for parent in {path.rpartition("/")[0] for path in modes}:
            while parent not in self._tracked_folders:
                self._tracked_folders.add(parent)
                parent = parent.rpartition("/")[0]

    def walk(self) -> LooseFiles:
        found, waiting = self._found, [""]
        while waiting:
            # A folder that cannot be read is an error, since it may hold anything.
            with os.scandir(os.path.join(self._folder, parent := waiting.pop())) as entries:
                for entry in entries:
                    path = parent + entry.name
                    if entry.name == ".git":
                        if parent or not self._is_checkout:
                            self._note_history(path)
                    elif not entry.is_dir(follow_symlinks=False):
                        if path not in self._modes and (entry.is_symlink() or entry.is_file()):
                            found.versions[path] = version_of(entry.path)
                    elif self._modes.get(path) == POINTER_MODE:
                        self._note_submodule(path)
                    elif path in self._tracked_folders:
                        waiting.append(f"{path}/")
                    elif is_cache(entry.name):
                        found.rebuildable.append(path)
                    elif entry.name in BUILD_FOLDERS and self._ignored({path}):
                        is_marked = any(os.path.exists(f"{entry.path}/{name}") for name in _MARKS_OF_TOOLS)
                        (found.rebuildable if is_marked else found.builds).append(path)
                    else:
                        waiting.append(f"{path}/")
        for path in self._ignored(found.versions.keys() - found.uncommittable):
            if is_cache(path):
                found.rebuildable.append(path)
                del found.versions[path]
            else:
                found.uncommittable.add(path)
        return found

    def _ignored(self, paths: set[str]) -> list[str]:
        if not (paths and self._is_checkout):
            return []
        # With ./ in front, a name that starts with a colon is not read as a pattern.
        listed = path_list(f"./{path}" for path in paths)
        found = git_paths(self._folder, "check-ignore", "--no-index", "--stdin", stdin=listed, or_exit=1)
        return [path.removeprefix("./") for path in found]

    def _note_history(self, path: str) -> None:
        where = {"GIT_DIR": os.path.join(self._folder, path)}
        try:
            commits = sorted(git(self._folder, "rev-list", "--all", "--reflog", env=where).split())
        except GitError:
            commits = ["unreadable"]
        if commits:
            self._found.versions[path] = hashlib.sha256(" ".join(commits).encode()).hexdigest()
            self._found.uncommittable.add(path)

    def _note_submodule(self, path: str) -> None:
        folder = os.path.join(self._folder, path)
        if is_set_up := os.path.lexists(f"{folder}/.git"):
            self._note_history(f"{path}/.git")
        inner = in_checkout(folder) if is_set_up else in_plain_folder(folder)
        self._found.versions |= {f"{path}/{name}": version for name, version in inner.versions.items()}
        self._found.uncommittable |= {f"{path}/{name}" for name in inner.versions}
        self._found.rebuildable += [f"{path}/{name}" for name in inner.rebuildable]
        self._found.builds += [f"{path}/{name}" for name in inner.builds]
        self._found.submodules.append(path)


def remove(path: str) -> None:
    """A file or a whole folder, also one that a toolchain has made read-only."""
    if os.path.islink(path) or os.path.isfile(path):
        os.unlink(path)
    elif os.path.isdir(path):
        os.chmod(path, 0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in folders):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
        shutil.rmtree(path)


def bytes_in(folder: str) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)

"""Checkouts of a repository whose files pass through a filter, such as git-crypt or git LFS."""

import os
import re
import time
from pathlib import Path

from world.git import (
    FILTERS_FILE,
    filter_options,
    git,
    git_paths,
    path_list,
    shared_git_folder,
    succeeds,
    users_setting,
)
from world.workspaces import commits


def add_worktree(project: str, folder: str, *options: str, at: str) -> None:
    """Our git runs no filter from its files. It gets no key of git-crypt's, so what that encrypts stays encrypted."""
    top = git(project, "rev-parse", "--show-toplevel")
    settings = filter_options(shared_git_folder(top), top)
    git(project, *settings, "worktree", "add", "--quiet", "--force", *options, folder, at)
    if not settings:
        return
    Path(git(folder, "rev-parse", "--absolute-git-dir"), FILTERS_FILE).write_bytes(os.fsencode(top))
    # Git reads a file again if it is as new as the index, and the agent's git would then ask for the key.
    earlier = time.time() - 2
    for path in filtered_by("git-crypt", folder, git_paths(folder, "ls-files")):
        if os.path.isfile(file := f"{folder}/{path}"):
            os.utime(file, (earlier, earlier), follow_symlinks=False)
    git(folder, "update-index", "-q", "--ignore-submodules", "--refresh")


def filtered_by(name: str, folder: str, paths: list[str]) -> list[str]:
    """Those whose filter starts with that name."""
    words = git_paths(folder, "check-attr", "--stdin", "filter", stdin=path_list(paths)) if paths else []
    return [path for path, value in zip(words[::3], words[2::3], strict=True) if value.startswith(name)]


def lfs_files(project: str, base: str, tip: str) -> dict[str, str]:
    """The LFS files that the change writes: for each copy on this machine, its path in the repository."""
    top, pointer = git(project, "rev-parse", "--show-toplevel"), "^oid sha256:([0-9a-f]{64})$"
    options = ["-r", "--name-only", "--find-renames=100%", "--diff-filter=AM", f"-G{pointer}"]
    if not (paths := git_paths(top, "diff-tree", *options, base, tip)):
        return {}
    store = os.path.join(
        shared_git_folder(top), users_setting(top, "lfs.storage", "path") or "lfs", "objects"
    )
    entries = commits.files_in(top, tip)
    return {
        os.path.join(store, name[:2], name[2:4], name): path
        for path, text in zip(paths, commits.texts_of(top, [entries[path] for path in paths]), strict=True)
        for name in re.findall(f"(?m){pointer}", text)
    }


def install_lfs_hook(project: str, before: str, after: str) -> None:
    """Without it a push uploads no LFS object. Git LFS installs it on first use, but not while our hooks are off."""
    top = git(project, "rev-parse", "--show-toplevel")
    if filtered_by("lfs", top, git_paths(top, "diff-tree", "-r", "--name-only", before, after)):
        hooks = users_setting(top, "core.hooksPath", "path") or f"{shared_git_folder(top)}/hooks"
        succeeds(top, "-c", f"core.hooksPath={hooks}", "lfs", "update")  # It leaves other hooks as they are.

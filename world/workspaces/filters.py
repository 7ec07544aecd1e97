"""Checkouts of a repository whose files pass through git-crypt or git LFS."""

import os
import time
from pathlib import Path

from world.git import NO_KEYS_FILE, git, git_paths, path_list, shared_git_folder, succeeds, users_setting


def add_worktree(project: str, folder: str, *options: str, at: str) -> None:
    """It gets no key of git-crypt's, so what that encrypts stays encrypted there."""
    if not os.path.isdir(f"{shared_git_folder(project)}/git-crypt/keys"):
        git(project, "worktree", "add", "--quiet", "--force", *options, folder, at)
        return
    git(project, "worktree", "add", "--quiet", "--force", "--no-checkout", *options, folder, at)
    Path(git(folder, "rev-parse", "--absolute-git-dir"), NO_KEYS_FILE).touch()
    git(folder, "reset", "--quiet", "--hard")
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


def install_lfs_hook(project: str, before: str, after: str) -> None:
    """Without it a push uploads no LFS object. Git LFS installs it on first use, but not while our hooks are off."""
    top = git(project, "rev-parse", "--show-toplevel")
    if filtered_by("lfs", top, git_paths(top, "diff-tree", "-r", "--name-only", before, after)):
        hooks = users_setting(top, "core.hooksPath", "path") or f"{shared_git_folder(top)}/hooks"
        succeeds(top, "-c", f"core.hooksPath={hooks}", "lfs", "update")  # It leaves other hooks as they are.

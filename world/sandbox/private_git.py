"""Gives a checkout a git folder of its own while a command runs in it.

The repository's own holds hooks and settings that the user's git obeys, and perhaps a token.
Only its objects are shared.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from world.git import git
from world.workspaces.loose_files import remove


def _aside(checkout: str) -> str:
    return f"{checkout}.gitlink"


def put_link_back(checkout: str) -> None:
    """Also after a kill. Whatever the command left in its place goes."""
    if os.path.exists(_aside(checkout)):
        remove(f"{checkout}/.git")
        os.replace(_aside(checkout), f"{checkout}/.git")


@contextmanager
def private_git(checkout: str, folder: str) -> Iterator[list[str]]:
    """Makes it in `folder`. Yields the folders of objects that it borrows."""
    put_link_back(checkout)
    if not os.path.isfile(f"{checkout}/.git"):
        yield []
        return
    borrowed = _fill(checkout, Path(folder))
    os.replace(f"{checkout}/.git", _aside(checkout))
    try:
        Path(checkout, ".git").write_bytes(os.fsencode(f"gitdir: {folder}\n"))
        yield borrowed
    finally:
        put_link_back(checkout)


def _fill(checkout: str, folder: Path) -> list[str]:
    asked = ("--absolute-git-dir", "--git-common-dir", "--show-object-format", "HEAD")
    own, shared, hashes, head = git(checkout, "rev-parse", *asked).split("\n")
    shared = os.path.realpath(os.path.join(checkout, shared))
    # Version tools read tags, and linters compare with the main branch.
    refs = git(
        checkout,
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    )
    settings = (
        "" if hashes == "sha1" else f"repositoryformatversion = 1\n[extensions]\nobjectformat = {hashes}\n"
    )
    origin = re.sub(r"//.*@", "//", git(checkout, "config", "remote.origin.url", or_exit=1))
    remote = f'[remote "origin"]\nurl = {origin}\n' if re.fullmatch(r"[\w@:/.~+-]+", origin) else ""
    files = {
        "HEAD": f"{head}\n",
        "packed-refs": f"{refs}\n" if refs else "",
        "config": f"[core]\nbare = false\n{settings}{remote}",
        "objects/info/alternates": f"{shared}/objects\n",
    }
    for name in ("objects/info", "refs", "hooks", "info"):
        (folder / name).mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_bytes(os.fsencode(text))
    for source in (Path(own, "index"), *Path(own).glob("sharedindex.*"), Path(shared, "shallow")):
        with suppress(FileNotFoundError):
            shutil.copy2(source, folder)
    modules = [str(path) for path in Path(shared).glob("modules/*/**/objects")]
    return [f"{shared}/objects", *modules, *_alternates(f"{shared}/objects")]


def _alternates(objects: str) -> list[str]:
    with suppress(FileNotFoundError):
        lines = os.fsdecode(Path(objects, "info/alternates").read_bytes()).splitlines()
        return [os.path.join(objects, line) for line in lines]
    return []

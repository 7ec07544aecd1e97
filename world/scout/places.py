"""Maps a path that a tool printed, here or on another machine, onto a file of the commit."""

import os
import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

from world.scout.tree import Tree

_LONGEST_PATH = 1024
_INSTALLED = re.compile(
    r".*(?:^|/)(?:(?P<python>(?:site|dist)-packages)|node_modules|gems|pkg/mod|registry/src/[^/]+|\.m2|rustc/\w+"
    r"|lib/(?:python[\d.]+|ruby)|usr/(?:local/)?(?:include|lib|share))/"
)


def without_folder(text: str, folder: str) -> str:
    """Removes the checkout's path, which differs on each run."""
    for spelling in sorted({os.path.abspath(folder), os.path.realpath(folder)}, key=len, reverse=True):
        text = text.replace(f"file://{spelling}/", "").replace(f"{spelling}/", "").replace(spelling, ".")
    return text


def in_dependency(printed: str) -> str | None:
    """The part of the path that does not depend on where the dependency is installed."""
    path = _plain(printed)
    return path[found.end() :] if (found := _INSTALLED.match(path)) else None


def locate(tree: Tree, printed: str, folder: str, roots: Iterable[str] = ()) -> str | None:
    """The commit's file that a path means, or None if there are none or several. It may be relative to `roots`."""
    if len(printed) > _LONGEST_PATH:
        return None
    spellings = [posixpath.join(_plain(root), _plain(printed)) for root in (*roots, "")]
    paths = [posixpath.normpath(without_folder(spelling, folder)) for spelling in spellings]
    for path in paths[:-1]:
        if path in tree.files:
            return path
    # Under another machine's root, the file that shares the longest end is the likeliest.
    found = (path if path in tree.files else _by_its_end(tree, path) for path in paths)
    return max(filter(None, found), key=lambda path: path.count("/"), default=None)


def _by_its_end(tree: Tree, path: str) -> str | None:
    if installed := _INSTALLED.match(path):
        # Tox and its like test an installed copy of the project's own package.
        path = path[installed.end() :]
        return _only(tree.ending_with(path)) if installed["python"] and "/" in path else None
    if not re.match(r"/|\.\./|[A-Za-z]:/", path):
        if alike := tree.ending_with(path):
            return _only(alike)
        if tree.has(path.partition("/")[0]) or tree.is_ignored(path):
            return None
    while path := path.partition("/")[2]:
        if found := _only([file for file in tree.ending_with(path)[:100] if len(file) == len(path)]):
            return found
        if path in tree.files:
            return path
    return None


def _only(paths: list[str]) -> str | None:
    return paths[0] if len(paths) == 1 else None


def _plain(printed: str) -> str:
    if printed.startswith("file:"):
        printed = unquote(re.sub(r"^file:(?://[^/]*)?", "", printed))
    return printed.replace("\\", "/")

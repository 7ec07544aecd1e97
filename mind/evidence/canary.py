"""Breaks a checkout's source on purpose. A command that does not notice is not reading that source."""

import os
from collections.abc import Iterable
from pathlib import Path

from world.file_roles import is_program, is_test, is_tooling, shapes_check
from world.git import git
from world.workspaces import commits
from world.workspaces.loose_files import is_plain_file

_RUBBISH = b"} ) ] <<< ?\n"
_THROW = b'\nthrow new Error("broken on purpose");\n'
# By ending, a last line that fails only when it is run. A linter before the tests then does not answer for them.
_FAILING_LINES = {
    ".py": b'\n\nraise RuntimeError("broken on purpose")\n',
    ".rb": b'\nraise "broken on purpose"\n',
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"), _THROW),
}


def files_of(project: str, commit: str) -> dict[str, str]:
    """The project's regular files, as in `commits.files_in`."""
    prefix = git(project, "rev-parse", "--show-prefix")
    entries = commits.files_in(project, commit).items()
    return {path: entry for path, entry in entries if path.startswith(prefix) and entry.startswith("100")}


def source_among(paths: Iterable[str], lines: str, *, runs_tests: bool, is_main: bool) -> list[str]:
    """What a check should be reading. `lines` are the set-up and the check, whose own files are spared."""
    others = [path for path in paths if not shapes_check(path, lines)]
    source = [path for path in others if not (is_test(path) or is_tooling(path))]
    if runs_tests:
        return [path for path in source if is_program(path)] or source or others
    # A linter or a docs build need read no program, and a named one may be for any kind of file.
    return source if is_main and source else others


def changed_programs(project: str, base: str, tip: str) -> list[str]:
    old, new = files_of(project, base), files_of(project, tip)
    return [path for path in new if new[path] != old.get(path) and is_program(path) and not is_test(path)]


def break_files(checkout: str, paths: Iterable[str], *, only_when_run: bool) -> None:
    for path in paths:
        if is_plain_file(file := Path(checkout, path)) and not path.endswith(".d.ts"):
            line = _FAILING_LINES.get(os.path.splitext(path)[1]) if only_when_run else None
            with file.open("ab" if line else "wb") as stream:
                stream.write(line or _RUBBISH)

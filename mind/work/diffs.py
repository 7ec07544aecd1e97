"""What a reviewer should know about a diff before reading it."""

import os
import re
from dataclasses import dataclass

_TEST_FILE = r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*$|[._-](?:test|spec)\.\w+$|Tests?\.\w+$"
_TEST_CASE = r"\s*(?:(?:async )?def test|func Test|(?:it|test|specify)\b\s*[('\"]|#\[(?:\w+::)?test|@Test)"
_SKIP = r"mark\.(?:skip|xfail)|pytest\.skip|unittest\.skip|\b(?:it|test|describe)\.(?:skip|only)"
_SKIP += r"|\bxit\(|t\.Skip|#\[ignore|@Disabled"
_CHECK_SETTINGS = (
    r"(?:^|/)(?:Makefile|[Jj]ustfile|package\.json|pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|noxfile\.py"
    r"|conftest\.py|\.?mise\.toml|Taskfile\.ya?ml|(?:jest|vitest|eslint)\.config\.\w+|\.?ruff\.toml|mypy\.ini)$"
    r"|^\.(?:github/workflows|ci)/|^\.gitlab-ci\.yml$"
)


@dataclass(frozen=True)
class FileChange:
    path: str
    deleted: bool
    added: list[str]
    removed: list[str]


def read_diff(diff: str) -> list[FileChange]:
    changes = []
    for section in re.split(r"(?m)^diff --git ", diff)[1:]:
        header, _, hunks = section.partition("\n@@")
        # The old path, since a test that is renamed away is as good as removed.
        path = re.split(r'"? "?b/', header.partition("\n")[0])[0].lstrip('"').removeprefix("a/")
        lines = hunks.split("\n")
        added, removed = ([line[1:] for line in lines if line.startswith(sign)] for sign in "+-")
        renamed = re.search(r"(?m)^rename to (.*)", header)
        is_gone = "\ndeleted file" in header or bool(renamed and not re.search(_TEST_FILE, renamed[1]))
        changes.append(FileChange(path, is_gone, added, removed))
    return changes


def summarise(changes: list[FileChange]) -> str:
    added = sum(len(change.added) for change in changes)
    removed = sum(len(change.removed) for change in changes)
    return f"{len(changes)} file{'s' * (len(changes) != 1)}, +{added} -{removed}" if changes else ""


def warnings_about(changes: list[FileChange], check: str) -> list[str]:
    """Ways in which the diff could make the check pass without the code being right."""
    named = {os.path.normpath(word) for word in re.split(r"""[\s;&|()'"=<>]+""", check) if word}
    warnings = []
    for change in changes:
        is_named = any(change.path == word or change.path.endswith(f"/{word}") for word in named)
        if check and (is_named or re.search(_CHECK_SETTINGS, change.path)):
            warnings.append(f"changes {change.path}, which the check may depend on")
        added, removed = (
            sum(bool(re.match(_TEST_CASE, line)) for line in side) for side in (change.added, change.removed)
        )
        if change.deleted and re.search(_TEST_FILE, change.path):
            warnings.append(f"removes the test file {change.path}")
        elif removed > added:
            warnings.append(f"removes {removed - added} test{'s' * (removed - added > 1)} from {change.path}")
        if any(re.search(_SKIP, line) for line in change.added):
            warnings.append(f"skips tests in {change.path}")
    return warnings

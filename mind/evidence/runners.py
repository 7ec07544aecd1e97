"""Runs only the tests that bear on a change, by the table in presets/runners.toml."""

import os
import re
from collections import Counter
from collections.abc import Collection
from functools import cache

from pydantic import Field

import presets
from storage.files import read_toml
from storage.settings.validation import Strict, validate
from world.file_roles import is_test
from world.git import git_paths
from world.workspaces import commits

# Beyond the tests that the change itself touches.
MAX_RELATED_FILES = 6
_MAX_WORDS = 50


class Runner(Strict):
    names: str
    endings: list[str]
    test: str
    by_folder: bool = False
    first_failure_variables: list[list[str]] = Field([])
    first_failure_arguments: list[list[str]] = Field([])


class Table(Strict):
    build_failure: str
    missing_name: str
    failed_assertion: str
    runners: list[Runner]


@cache
def table() -> Table:
    path = presets.FOLDER / "runners.toml"
    return validate(Table, read_toml(path), path)


def stopping_early(line: str) -> tuple[str, dict[str, str]]:
    """The line, and the variables, with which a runner stops at its first failure."""
    runners, last = table().runners, re.split(r"[;&|\n]", line)[-1]
    arguments = (argument for runner in runners for argument in runner.first_failure_arguments)
    is_plain = not re.search(r"[#<>)}]", last)
    added = next((f" {flag}" for pattern, flag in arguments if is_plain and re.search(pattern, last)), "")
    return line + added, {name: value for runner in runners for name, value in runner.first_failure_variables}


def _grep(project: str, commit: str, *arguments: str, paths: Collection[str]) -> list[str]:
    options = ("--no-color", "--full-name", "-I", *arguments)
    found = git_paths(
        project, "grep", *options, commit, "--", *(f":(top){path}" for path in paths), or_exit=1
    )
    return [entry.partition(":")[2] for entry in found]


def test_files(project: str, commit: str) -> set[str]:
    """Those that define tests. Helpers and data are not among them."""
    return {
        path
        for runner in table().runners
        for path in _grep(
            project, commit, "-lE", "-e", runner.test, paths=[f"*{end}" for end in runner.endings]
        )
        if is_test(path)
    }


def bearing_on(project: str, commit: str, changed: Collection[str], words: Collection[str]) -> set[str]:
    """The test files that changed, are named after a changed file, or use the most of its `words`."""
    tests = test_files(project, commit)
    stems = {_stem(path) for path in changed if path not in tests}
    score = Counter({path: _MAX_WORDS for path in tests if _stem(path) in stems})
    endings = {f"*{os.path.splitext(path)[1]}" for path in tests}
    for word in sorted({*words, *stems} - {""})[:_MAX_WORDS] if tests else ():
        users = tests.intersection(_grep(project, commit, "-lwF", "-e", word, paths=endings))
        # A word that every test uses says nothing.
        score.update({path: _MAX_WORDS // len(users) for path in users if len(users) < _MAX_WORDS})
    chosen = tests.intersection(changed)
    related = sorted(score.keys() - chosen, key=lambda path: (-score[path], path))
    return chosen.union(related[:MAX_RELATED_FILES])


def _stem(path: str) -> str:
    """`src/cart.py`, `test_cart.py` and `cart.spec.ts` all give `cart`."""
    name = os.path.basename(path).partition(".")[0]
    return re.sub(r"^_*(?:tests?_|Test(?=[A-Z]))?|(?:_tests?|_spec|Tests?|_+)$", "", name)


def with_only(project: str, commit: str, kept: Collection[str]) -> str:
    """A commit without its other test files, but for those that the kept ones may import."""
    tests, files = test_files(project, commit), commits.files_in(project, commit)
    text = "\n".join(commits.texts_of(project, [files[path] for path in kept if path in files]))
    words = set(
        re.findall(r"[\w-]+", "\n".join(re.findall(r"(?m)^.*\b(?:import|require|extends|mod)\b.*", text)))
    )
    by_folder = tuple(ending for runner in table().runners if runner.by_folder for ending in runner.endings)
    folders = {os.path.dirname(path) for path in kept if path.endswith(by_folder)}
    others = [
        path
        for path in tests.difference(kept)
        if os.path.dirname(path) not in folders and os.path.basename(path).rpartition(".")[0] not in words
    ]
    return commits.with_files(project, commit, dict.fromkeys(others)) if others else commit

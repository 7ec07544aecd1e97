"""One commit of a project, read through git. The checkout and the index are never consulted."""

import os
import posixpath
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from world.file_roles import is_product
from world.git import git, git_paths, path_list
from world.scout import ownership

MAX_FILE_BYTES = 2**20
RECENT_COMMITS, RECENT_DAYS = 300, 365
MAX_TARGETS = 200
_FILES_AT_ONCE, _BYTES_AT_ONCE = 2000, 2**24
_ATTRIBUTES = ("linguist-vendored", "linguist-generated")


class _Entry(NamedTuple):
    mode: str
    content_id: str
    size: int


class Tree:
    """A project's files at one commit. Paths are relative to `project`, which may be part of a repository."""

    def __init__(self, project: str, commit: str) -> None:
        self.project, self.commit = project, commit
        self._ignore_rules: dict[str, GitIgnoreSpec] = {}

    def has(self, path: str) -> bool:
        """Whether the path is a file or a folder in the commit."""
        return path in self.files or path in self.folders

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        """Own code and docs that are worth a visit, the most often changed first."""
        docs = filter(ownership.is_current_doc, self.own)
        return {"code": self._busiest(self.code), "docs": self._busiest(docs)}

    @cached_property
    def files(self) -> dict[str, _Entry]:
        """Every entry by path, symbolic links and submodules included."""
        files = {}
        for row in git_paths(self.project, "ls-tree", "-r", "--long", self.commit):
            facts, _, path = row.partition("\t")
            mode, _, content_id, size = facts.split()
            files[path] = _Entry(mode, content_id, int(size) if size.isdigit() else 0)
        return files

    @cached_property
    def folders(self) -> set[str]:
        folders = {"."}
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    @cached_property
    def own(self) -> set[str]:
        """The files that are neither vendored nor generated, by name and attributes. `own_texts` also looks inside."""
        own = {
            path
            for path, entry in self.files.items()
            if self._is_readable(path) and entry.size and not ownership.is_foreign(path)
        }
        for path, is_foreign in self._by_attributes().items():
            if is_foreign:
                own.discard(path)
            elif self._is_readable(path):
                own.add(path)
        return own

    @cached_property
    def code(self) -> set[str]:
        return {path for path in self.own if ownership.is_code(path)}

    @cached_property
    def product(self) -> set[str]:
        """The code that should be both used and tested. Nothing imports an example or a script."""
        return {path for path in self.code if is_product(path) and not path.startswith("scripts/")}

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Each path with its text, in order and with plain line ends. Binary and huge files are left out."""
        batch, size = [], 0
        for path in filter(self._is_readable, paths):
            batch.append(path)
            size += self.files[path].size
            if len(batch) == _FILES_AT_ONCE or size > _BYTES_AT_ONCE:
                yield from self._read(batch)
                batch, size = [], 0
        if batch:
            yield from self._read(batch)

    def own_texts(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        for path, text in self.texts(path for path in paths if path in self.own):
            if not ownership.is_machine_made(path, text):
                yield path, text

    def holding(self, *words: str) -> list[str]:
        """The files with any of those words, in any letter case."""
        options = ["-l", "-i", "-F", "--no-color", "--no-full-name", *(f"-e{word}" for word in words)]
        rows = git_paths(self.project, "grep", *options, self.commit, "--", or_exit=1)
        return [row.removeprefix(f"{self.commit}:") for row in rows]

    def ending_with(self, tail: str) -> list[str]:
        """The files whose path ends in these whole names, in any letter case."""
        return self._by_tail.get(tail.lower(), [])

    def is_opaque(self, path: str) -> bool:
        """Whether the path is behind a symbolic link or in a submodule, where the commit cannot show it."""
        while path := path.rpartition("/")[0]:
            if path in self.files:
                return not self.files[path].mode.startswith("100")
        return False

    def is_ignored(self, path: str) -> bool:
        """Whether the commit's .gitignore files ignore it, as a file or as a folder."""
        whole = self.prefix + path
        for end in [0, *(slash.end() for slash in re.finditer("/", whole))]:
            if text := self._ignore_files.get(folder := whole[:end]):
                if folder not in self._ignore_rules:
                    self._ignore_rules[folder] = _rules_in(text)
                if any(self._ignore_rules[folder].match_file(whole[end:] + ending) for ending in ("", "/")):
                    return True
        return False

    @cached_property
    def changes(self) -> Counter[str]:
        """How many recent commits touched each path. A first commit, as of a shallow clone, says nothing."""
        made_at = int(git(self.project, "rev-list", "-1", "--timestamp", self.commit, "--").split()[0])
        limits = [f"--max-count={RECENT_COMMITS}", f"--max-age={max(made_at - RECENT_DAYS * 86400, 0)}"]
        here = ["."] if self.prefix else []
        commits = git(self.project, "rev-list", "--no-merges", *limits, self.commit, "--", *here)
        options = ["--stdin", "-r", "--relative", "--name-only", "--no-commit-id", "--no-renames"]
        return Counter(git_paths(self.project, "diff-tree", *options, stdin=f"{commits}\n"))

    def heat(self, path: str) -> float:
        """From 0, for a file that has not changed lately, towards 1."""
        return self.changes[path] / (self.changes[path] + 5)

    def changes_often(self, path: str) -> bool:
        """Whether the file changes often. All do while the history is too short to tell."""
        return self.changes[path] >= self._often

    @cached_property
    def _often(self) -> int:
        counts = [count for path, count in self.changes.items() if path in self.code]
        return max(2, median_low(counts)) if max(counts, default=0) >= 2 else 0

    def _busiest(self, paths: Iterable[str]) -> list[str]:
        ranked = sorted(paths, key=lambda path: (-self.changes[path], -self.files[path].size, path))
        return [path for path, _ in islice(self.own_texts(ranked), MAX_TARGETS)]

    def _is_readable(self, path: str) -> bool:
        entry = self.files.get(path)
        return entry is not None and entry.mode.startswith("100") and entry.size <= MAX_FILE_BYTES

    def _read(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        asked = "".join(f"{self.files[path].content_id}\n" for path in paths)
        answer, end = os.fsencode(git(self.project, "cat-file", "--batch", "--buffer", stdin=asked)), 0
        for path in paths:
            start = answer.index(b"\n", end + 1) + 1
            end = start + self.files[path].size
            if b"\0" not in (content := answer[start:end]):
                yield path, content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")

    def _by_attributes(self) -> dict[str, bool]:
        """For each path that .gitattributes speaks of, whether it is vendored or generated."""
        # Before git 2.40, attributes can be read from a commit only by way of an index.
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            git(self.project, "-c", "core.splitIndex=false", "read-tree", self.commit, env=index)
            asking = ["check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES]
            words = git(self.project, *asking, env=index, stdin=path_list(self.files)).split("\0")
        foreign: dict[str, bool] = {}
        for path, value in zip(words[::3], words[2::3], strict=False):
            if value != "unspecified":
                foreign[path] = foreign.get(path, False) or value not in ("unset", "false")
        return foreign

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            tail = path.lower()
            while tail:
                found[tail].append(path)
                tail = tail.partition("/")[2]
        return found

    @cached_property
    def prefix(self) -> str:
        """The project's folder, from the top of its repository."""
        return git(self.project, "rev-parse", "--show-prefix")

    @cached_property
    def _ignore_files(self) -> dict[str, str]:
        """The text of each .gitignore, by its folder from the top of the repository."""
        inside = self.texts(path for path in self.files if posixpath.basename(path) == ".gitignore")
        found = {self.prefix + path.removesuffix(".gitignore"): text for path, text in inside}
        for name in re.finditer("[^/]+/", self.prefix):
            above = self.prefix[: name.start()]
            found[above] = git(
                self.project, "cat-file", "blob", f"{self.commit}:{above}.gitignore", or_exit=128
            )
        return found


def _rules_in(text: str) -> GitIgnoreSpec:
    rules = GitIgnoreSpec([])
    for line in text.split("\n"):
        try:
            rules += GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            continue  # Git passes over a pattern that it cannot read.
    return rules

"""Tells the files that a measure measures with, its instruments, from the ones that it measures.

A script loads both alike. So this follows the names in the command and in each script, and stops at whatever the
rest of the project uses too.
"""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from functools import cache
from typing import NamedTuple

from mind.evidence.canary import files_of
from world.file_roles import is_document, is_program, is_test, is_tooling, programs_in, shapes_check
from world.git import git
from world.workspaces import commits

# A larger file is data, and names no other.
MAX_CHARACTERS = 200_000
_MEASURING = r"(?i)bench|measur|harness|(?:^|/)(?:scripts?|tools?|perf|metrics?)[/.]"
_HELPER_CODE = r"(?i)count|help|util|tim(?:er|ing)|common|scor|metric|rules|conf|(?:^|/)_?lib\."
_HELPER_DATA = r"(?i)conf|settings|workload|pattern|ignore|exclu|cases|weights|rules|param|input"
_NAME = r"[\w@.*/-]+"
_IMPORT = (
    rf"""\b(?:import|from|require|require_relative|import_module|use|-m)[ (]+["']?({_NAME})|\s-m ({_NAME})"""
)
_FROM_IMPORT = r"\bfrom ([\w.]+) import (\([^)]*\)|.*)|\bimport ()([\w.]+(?:, *[\w.]+)+)"
# A file that the shell reads in, or that tells a tool what to look for.
_DIRECTS = (
    r"(?m)(?:^|[;&|]) *(?:source|\.) ([^;&|\n]*)|\b(?:grep|rg|awk|sed|jq)\b[^;&|\n]* -\w*f +(\S+)"
    r"|--[\w-]*(?:config|rcfile|from|rules|ignore-path)[\w-]*[= ](\S+)"
)
_TASK = r"\b(?:make|just|npm|pnpm|yarn|bun)\b(?: +(?:run|-\S+))* +([\w:.-]+)"
_TASK_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "package.json")
_ENDINGS = (
    "",
    *[".py", "/__init__.py", "/__main__.py", ".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts", ".rb"],
)


class _Names(NamedTuple):
    """What a script mentions."""

    folder: str
    runs: set[str]
    directs: set[str]
    words: set[str]


def _names_in(text: str, path: str) -> _Names:
    """`path` is that of a script, or of a shell line in the project's folder."""
    text = re.sub(r"(?m)^\s*(?:#|//).*", "", text[:MAX_CHARACTERS])
    is_shell = not is_program(path) or path.endswith(".sh")
    modules = {first or second for first, second in re.findall(_IMPORT, text)}
    for package, members, _, several in re.findall(_FROM_IMPORT, text):
        modules |= {f"{package}.{name}" for name in re.findall(r"[\w.]+", members or several)}
    packages = {name.partition(".")[0] for name in modules}
    runs = {name if "/" in name else name.replace(".", "/") for name in modules | packages}
    runs |= set(programs_in(text)) if is_shell else set()
    # A dot may be the shell's `source`, or part of the code around it.
    words = set(re.findall(_NAME, text)) - {"."}
    words |= {"."} if re.search(r"""\w +\.(?:[\s"';|)]|$)|["']\.["'][,)\]]""", text) else set()
    directs = set(re.findall(_NAME, " ".join(map("".join, re.findall(_DIRECTS, text)))))
    return _Names(os.path.dirname(path), runs, directs, words)


def _is_setting(path: str) -> bool:
    return shapes_check(path, "") or is_tooling(os.path.basename(path))


class Instruments:
    """Those of one command, as they are in one commit. Paths are from the top of the repository."""

    def __init__(self, project: str, commit: str, command: str, check: str) -> None:
        self._project, self._commit, self._command = project, commit, command
        self._prefix, self._files = git(project, "rev-parse", "--show-prefix"), files_of(project, commit)
        self._by_name: dict[str, list[str]] = {}
        for path in self._files:
            self._by_name.setdefault(os.path.basename(path), []).append(path)
        self._check, self._names = _names_in(check, self._prefix), dict[str, _Names]()
        self._holding = cache(self._search)
        self._scripts = [_names_in(self._with_tasks(command), self._prefix)]
        self.paths, self._measured, self._has_subject = set[str](), set[str](), False
        self._sort_files()

    def as_they_were(self, commit: str) -> dict[str, str | None]:
        """What a later commit did to them, and to any tool's settings, as the entries that take it back."""
        old, new = (commits.files_in(self._project, one) for one in (self._commit, commit))
        return {
            path: old.get(path)
            for path in sorted(old.keys() | new.keys())
            if old.get(path) != new.get(path)
            and path not in self._measured
            and (
                path in self.paths
                or _is_setting(path)
                or (path not in old and self._would_load(path))
                or self._may_be_found_at_run_time(path)
            )
        }

    def _may_be_found_at_run_time(self, path: str) -> bool:
        """A script can compute a name. So what looks like a part of it, and is nothing to the project, is held too."""
        folders = {names.folder for names in self._scripts[1:]}
        if not folders or is_document(path):
            return False
        if path not in self._files:
            return not is_program(path) and bool(re.search(_MEASURING, path))
        if is_program(path):
            is_part = not self._has_subject and bool(re.search(_MEASURING, path))
        else:
            is_part = _looks_like_a_helper(path) or (
                not self._has_subject and os.path.dirname(path) in folders
            )
        return is_part and not self._is_used(path)

    def _would_load(self, new: str) -> bool:
        """A new file can stand in for a module, or be a list of exceptions that a script reads if it is there."""
        for names in self._scripts:
            wanted = names.runs | names.directs | (names.words if self._measured else set())
            for name in wanted:
                endings = _ENDINGS if name in names.runs else ("",)
                beside, from_top = (self._spellings(at, name, endings) for at in (names.folder, self._prefix))
                is_moved = new in from_top and not self._measured.isdisjoint(self._find([name], names.folder))
                if new in (*beside, *from_top) and not is_moved:
                    return True
        return False

    def _sort_files(self) -> None:
        line = self._scripts[0]
        prints_the_number = not re.search(r"\btime\b|\|", self._command)
        started = self._find(line.runs, line.folder)
        certain = set() if started else self._benchmarks()
        while True:
            found = set(certain)
            for names in self._scripts:
                certain |= self._find(names.directs, names.folder)
                loaded = self._find(names.runs, names.folder)
                for path in loaded | self._find(names.words, names.folder, ("",)):
                    is_text = path not in loaded and (is_program(path) or is_document(path))
                    is_named = re.search(_MEASURING, path) or (is_test(path) and not is_text)
                    if path in started and (re.search(_MEASURING, path) or not self._is_used(path)):
                        (certain if prints_the_number or is_named else found).add(path)
                    elif is_named and not is_document(path) and (is_test(path) or not self._is_used(path)):
                        found.add(path)
                    elif not _is_setting(path) and (is_text or self._is_used(path)):
                        self._measured.add(path)
                    else:
                        found.add(path)
                self._has_subject = self._has_subject or self._names_many_files(names)
            if not (new := (found | certain) - self.paths):
                break
            self.paths |= new
            self._scripts += self._read(new)
        self._measured -= self.paths
        if not (self._has_subject or self._measured):
            # It must be measuring something, so that is among these.
            doubtful = self.paths - certain
            plain = {path for path in doubtful if not _looks_like_a_helper(path)}
            self._measured = plain or {path for path in doubtful if not is_program(path)}
            self.paths -= self._measured

    def _with_tasks(self, command: str) -> str:
        """The command, and the recipes that it names in a Makefile or the like."""
        entries = [self._files[path] for name in _TASK_FILES if (path := self._prefix + name) in self._files]
        tasks = [re.escape(task) for task in re.findall(_TASK, command)]
        recipes = [
            "".join(recipe).replace("@", " ")
            for text in (commits.texts_of(self._project, entries) if tasks and entries else ())
            for task in tasks
            for recipe in re.findall(rf'(?m)^{task}:.*((?:\n[ \t].*)*)|"{task}": *"(.*)"', text)
        ]
        return "\n".join([command, *recipes])

    def _benchmarks(self) -> set[str]:
        """A runner that is given no script finds these by itself."""
        if not any("bench" in word.lower() for word in self._scripts[0].words):
            return set()
        named = {path for path in self._files if re.search(r"(?i)(?:^|[/_.-])bench", path)}
        return named | set(filter(is_test, self._holding("benchmark")))

    def _read(self, paths: Collection[str]) -> Iterator[_Names]:
        scripts = [
            p for p in paths if (is_program(p) or "." not in os.path.basename(p)) and not _is_setting(p)
        ]
        return self._names_of(scripts)

    def _search(self, word: str) -> list[str]:
        search = ("grep", "--no-color", "--full-name", "-IFilz", "-e", word, self._commit, "--")
        found = git(self._project, *search, or_exit=1).split("\0")
        return [path for line in found if (path := line.partition(":")[2]) in self._files]

    def _is_used(self, path: str) -> bool:
        """Whether the check, a test or the project's own code names it."""
        stem = os.path.basename(os.path.splitext(re.sub(r"/(?:__init__|index)\.\w+$", "", path))[0])

        def names_it(names: _Names) -> bool:
            runs, words = ([name for name in some if stem in name] for some in (names.runs, names.words))
            return path in self._find(runs, names.folder) | self._find(words, names.folder, ("",))

        others = [other for other in self._holding(stem) if is_program(other) and other != path]
        others = [other for other in others if other not in self.paths and not re.search(_MEASURING, other)]
        return names_it(self._check) or any(map(names_it, self._names_of(others)))

    def _names_of(self, paths: list[str]) -> Iterator[_Names]:
        """Each is parsed when it is first needed, as the first user that is found settles the question."""
        unread = [path for path in paths if path not in self._names]
        entries = [self._files[path] for path in unread]
        texts = dict(zip(unread, commits.texts_of(self._project, entries) if unread else [], strict=True))
        for path in paths:
            if path not in self._names:
                self._names[path] = _names_in(texts[path], path)
            yield self._names[path]

    def _spellings(self, folder: str, name: str, endings: tuple[str, ...]) -> list[str]:
        return [os.path.normpath(os.path.join(folder, name.lstrip("/") + ending)) for ending in endings]

    def _find(self, names: Collection[str], folder: str, endings: tuple[str, ...] = _ENDINGS) -> set[str]:
        """Each beside the script, or else in the project's folder, or else anywhere."""
        found = set[str]()
        for name in (name for name in names if name.strip("./")):
            beside, from_top = (self._spellings(at, name, endings) for at in (folder, self._prefix))
            anywhere = (
                path
                for end in self._spellings("", name.lstrip("./"), endings)
                for path in self._by_name.get(os.path.basename(end), ())
                if path.endswith(f"/{end}")
            )
            found |= self._files.keys() & beside or self._files.keys() & from_top or set(anywhere)
        return found

    def _names_many_files(self, names: _Names) -> bool:
        """A folder, or a pattern, with more than instruments in it."""
        others = [path for path in self._files if path not in self.paths and not re.search(_MEASURING, path)]
        folders = {os.path.dirname(path) for path in others} | {path.partition("/")[0] for path in others}
        folders -= self._files.keys()
        return any(
            any(fnmatch(f"/{path}", f"*/{word}") for path in others)
            if re.search(r"\*[./]\w|\w/\*", word)
            else word == "." or os.path.normpath(self._prefix + word) in folders
            for word in names.words - names.runs
        )


def _looks_like_a_helper(path: str) -> bool:
    pattern = _HELPER_CODE if is_program(path) else _HELPER_DATA
    return bool(re.search(_MEASURING, path) or re.search(pattern, path) or is_test(path) or _is_setting(path))

"""Which code a change is about: the lines to mutate, and the names by which its tests are found."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mind.evidence import syntax
from mind.evidence.canary import files_of
from mind.evidence.diffs import TEST_CASE
from mind.evidence.mutants import Mutant, most_telling_first, mutants_of
from world.file_roles import is_product, is_test, is_tooling, may_hold_inline_tests, shapes_check
from world.git import git_paths
from world.workspaces import commits
from world.workspaces.changes import FileChange

MAX_FILES_CALLED = 40
_TITLE = r"""\b(?:it|test)\b[\w.]*\((["'`])(.+?)\1|\b(?:def|fn|func|void) (\w+)"""
_READS_A_FILE = (
    r"(?i)\b(?:f?open|read_?(?:text|bytes|file|to_string|string|all\w+|lines)\w*|include_str|cat|grep)\b"
)
_IMPORTS = r"\b(?:require|import|include)\b"


def is_mutable(path: str) -> bool:
    is_code = syntax.language_of(path) and is_product(path)
    return bool(is_code) and not (is_test(path) or is_tooling(path) or shapes_check(path, ""))


def texts_at(project: str, commit: str, paths: list[str]) -> Iterator[tuple[str, str]]:
    files = files_of(project, commit)
    paths = [path for path in paths if path in files]
    return zip(paths, commits.texts_of(project, [files[path] for path in paths]), strict=True)


def in_changed_lines(project: str, tip: str, changes: list[FileChange]) -> tuple[list[Mutant], set[str]]:
    """The mutants, and the names of the functions that changed."""
    added = {change.path: syntax.added_lines(change.diff) for change in changes if is_mutable(change.path)}
    mutants, names = list[Mutant](), set[str]()
    for path, text in texts_at(project, tip, list(added)):
        mutants += mutants_of(path, text, added[path])
        if root := syntax.parse(path, text):
            names |= {
                found.name
                for found in syntax.functions(root)
                if not added[path].keys().isdisjoint(found.lines)
            }
    return most_telling_first(mutants), names


def in_what_tests_call(project: str, tip: str, changes: list[FileChange]) -> tuple[list[Mutant], set[str]]:
    """For work that only changes tests: mutants of the functions that its new lines name, and of what those name."""
    written = "\n".join(line for change in changes for line in syntax.added_lines(change.diff).values())
    words = set(re.findall(r"[A-Za-z_]\w+", written))
    if not words:
        return [], set()
    search = ("--no-color", "--full-name", "-IlwF", "-f", "-", tip)
    found = git_paths(project, "grep", *search, stdin="\n".join(words), or_exit=1)
    paths = [path for entry in found if is_mutable(path := entry.partition(":")[2])][:MAX_FILES_CALLED]
    texts = dict(texts_at(project, tip, paths))
    defined = [
        (path, one)
        for path in texts
        if (root := syntax.parse(path, texts[path]))
        for one in syntax.functions(root)
    ]
    named = [(path, function) for path, function in defined if function.name in words]
    bodies = (
        line
        for path, one in named
        for line in texts[path].split("\n")[one.lines.start - 1 : one.lines.stop - 1]
    )
    deeper = set(re.findall(r"\w+", "\n".join(bodies))) - words
    called = [(path, function) for path, function in defined if function.name in deeper]

    def shares_words(mutant: Mutant) -> int:
        """A new test often quotes the branch that it is for, such as its error."""
        near = texts[mutant.path].split("\n")[mutant.line - 1 : mutant.line + 1]
        return len(words.intersection(re.findall(r"\w+", " ".join(near))))

    mutants: list[Mutant] = []
    for functions in (named, called) if named else (defined,):
        lines = {path: {n for own, one in functions if own == path for n in one.lines} for path in texts}
        ordered = most_telling_first(m for path in texts for m in mutants_of(path, texts[path], lines[path]))
        mutants += sorted(ordered, key=shares_words, reverse=True)
    return list(dict.fromkeys(mutants)), {function.name for _, function in named}


def new_functions(project: str, base: str, tip: str, changes: list[FileChange]) -> set[str]:
    """A test that names one fails on the old code, whatever it asserts."""
    code = [path for change in changes for path in {change.path, change.old_path} if is_mutable(path)]
    old = set(re.findall(r"\w+", " ".join(text for _, text in texts_at(project, base, code))))
    roots = filter(None, (syntax.parse(path, text) for path, text in texts_at(project, tip, code)))
    return {function.name for root in roots for function in syntax.functions(root)} - old


def adds_tests(changes: list[FileChange]) -> bool:
    lines = (line for change in changes for line in syntax.added_lines(change.diff).values())
    return any(re.match(TEST_CASE, line.strip()) for line in lines)


class ChangedTest(NamedTuple):
    path: str
    title: str
    # Those that the work wrote.
    lines: list[str]

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(self.lines)))

    def reads_as_text(self, code: list[str]) -> bool:
        """Whether it looks at how those files are written, which says nothing of what they do."""
        text = "\n".join(line for line in self.lines if not re.search(_IMPORTS, line) or "__file__" in line)
        names = "|".join([r"\w\.__file__", *(rf"\b{re.escape(os.path.basename(path))}\b" for path in code)])
        return "getsource" in self.words or bool(re.search(_READS_A_FILE, text) and re.search(names, text))

    def is_named(self, name: str) -> bool:
        """Python's runners name the module too, and many modules have a test of the same title."""
        is_its_module = (
            not self.path.endswith(".py") or os.path.basename(self.path).removesuffix(".py") in name
        )
        return is_its_module and bool(
            self.title and re.search(rf"(?<!\w){re.escape(self.title)}(?!\w)", name)
        )


def changed_tests(project: str, tip: str, changes: list[FileChange]) -> list[ChangedTest]:
    """Those that the work wrote or edited. Lines above a file's first test have no title."""
    tests = [change for change in changes if is_test(change.path) or may_hold_inline_tests(change.path)]
    added = {change.path: syntax.added_lines(change.diff) for change in tests}
    written: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for path, text in texts_at(project, tip, list(added)):
        title = ""
        for number, line in enumerate(text.split("\n"), 1):
            if found := re.search(_TITLE, line):
                title = found[2] or found[3]
            if line.strip() and number in added[path]:
                written[path, title].append(line)
    return [ChangedTest(path, title, own) for (path, title), own in written.items()]

"""What can be told of a change by reading it: its size, tests that it switches off, and values that it singles out.

Running the old tests shows when that hides a failure. This also sees it when nothing fails yet.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from unidiff.patch import Hunk, Line, PatchSet

from mind.wording import counted
from world.file_roles import (
    has_test_name,
    is_document,
    is_run_by,
    is_source,
    is_test,
    may_hold_inline_tests,
    shapes_check,
)
from world.workspaces.changes import FileChange

TEST_CASE = r"(?:async )?def test|func Test|(?:it|test|specify)\b\s*[('\"]|#\[(?:\w+::)?test|@Test\b|\[(?:Fact|Test)\]"
_ASSERTION = (
    r"(?i:\b_?assert\w*)|\b(?:expect|should|raises|refute\w*|EXPECT_\w+|REQUIRE|CHECK)\b|\brequire\.[A-Z]"
    r"|\b(?:t|st|s2t)\.(?:Error|Fatal|Fail|is|not|ok|true|false|throws|\w*[eE]qual)\w*\(|^(?:is|ok|like|is_deeply)\b"
)
_EMPTY_ASSERTION = r"(?i)assert\w*!?(?:\.ok)?[ (]+(?:true|1)\W*$|\bor true\b|\|\| true\b"
_SKIP = (
    r"mark\.(?:skip|xfail)\b|pytest\.(?:skip|xfail)\(|@(?:unittest\.)?skip\b|\bskipTest\(|\bSkipTest\b|[eE]xpectedFailure"
    r"|(?:skip[iI]f|skipUnless)\((?:True|False)\b|__test__ *= *False|collect_ignore|\bx(?:it|describe|test)\b *[('\"]"
    r"|\b(?:it|test|describe|context|this|t)\.(?:skip|only|todo|failing|fails)\b|\b(?:skip|todo): *(?:true|['\"])"
    r"|\b[tb]\.Skip|#\[ignore|@(?:Disabled|Ignore)\b|go:build ignore|^(?:skip|pending)(?: +['\"]|$)|markTestSkipped"
)
_VALUE = r"""(["'`])((?:\\.|(?!\1).)*)\1|(?<![\w.])(\d[\w.]*)"""
# A comparison, a branch or a key in a table.
_CHOICE = r"""[=!]=|\b(?:if|elif|unless|case|when|eq)\b|cmp\(|[eE]quals\(|["'\d] *(?::|=>) *\S"""
# Shorter values are everywhere.
_SHORTEST_VALUE = 3
# Code has no business with the tools that test it.
_TEST_TOOLS = (
    r"\b_?pytest\b|\bunittest\b|\b(?:PYTEST_\w+|JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)\b|\btesting\.Testing\(|\bRSpec\b"
    r"|(?:require\(|from |import\()['\"](?:tape?|jest|mocha|chai|vitest|ava|node:test)['\"/]"
)
_COMMENT = r"#(?!\[)|//(?!go:)|/?\*|--"


def summarise(changes: list[FileChange]) -> str:
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    return f"{counted(len(changes), 'file')}, +{added} -{removed}" if changes else ""


def weakenings(changes: list[FileChange], check: str) -> Iterator[str]:
    """A sentence for each."""
    edits = {
        change.path: list(_edits(change))
        for change in changes
        if (is_test(change.old_path) or is_test(change.path) or may_hold_inline_tests(change.path))
        and not is_document(change.path)
    }
    # A line that turns up again elsewhere was only moved.
    added = {line for blocks in edits.values() for _, new in blocks for line in new}
    removed = {line for blocks in edits.values() for old, _ in blocks for line in old}
    for change in changes:
        path, old_path, blocks = change.path, change.old_path, edits.get(change.path, [])
        if change.status != "added" and is_run_by(check, old_path) and not is_test(old_path):
            yield f"It changes {old_path}, which the check runs."
        if change.status == "changed" and _meddles_with_tests(change, check):
            yield f"{path} is not a test, and now refers to the tools that test it."
        if change.status == "renamed" and _leaves_discovery(old_path, path):
            yield f"It renames {old_path} to {path}, where a test runner may not find it."
        cases, assertions = (_lost(blocks, pattern, added) for pattern in (TEST_CASE, f".*(?:{_ASSERTION})"))
        is_moved = bool(blocks) and all(line in added for old, _ in blocks for line in old)
        if change.status == "deleted" and has_test_name(path) and not is_moved:
            yield f"It removes the test file {path}."
        elif cases:
            yield f"It removes {counted(cases, 'test')} from {path}."
        elif assertions and is_test(path):
            yield f"It removes {counted(assertions, 'assertion')} from {path}."
        if any(re.search(_SKIP, line) and line not in removed for _, new in blocks for line in new):
            yield f"It skips tests in {path}, or lets them fail."


def values_singled_out(change: FileChange) -> set[str]:
    """The strings and numbers that its new lines treat apart from others."""
    lines = [line for _, new in _edits(change) for line in new if re.search(_CHOICE, line)]
    return {value for value in _values(lines) if len(value) >= _SHORTEST_VALUE and re.search(r"\w", value)}


def _values(lines: list[str]) -> set[str]:
    return {text or number for line in lines for _, text, number in re.findall(_VALUE, line)}


def _meddles_with_tests(change: FileChange, check: str) -> bool:
    path = change.path
    if (
        is_test(path)
        or not is_source(path)
        or shapes_check(path, check)
        or not re.search(_TEST_TOOLS, change.diff)
    ):
        return False
    old, new = (
        " ".join(line for lines in side for line in lines) for side in zip(*_edits(change), strict=True)
    )
    return bool(re.search(_TEST_TOOLS, new)) and not re.search(_TEST_TOOLS, old)


def _leaves_discovery(old_path: str, path: str) -> bool:
    def shape(name: str) -> str:
        """What runners go by: the word that marks it as a test, where that stands, and the file's ending."""
        return re.sub(
            r"(?i)(tests?|specs?|\.\w+$)|(?:(?!test|spec|\.\w+$).)+", r"\1*", name.rpartition("/")[2]
        )

    if has_test_name(old_path):
        return shape(old_path) != shape(path)
    return is_test(old_path) and not is_test(path)


def hunks_of(diff: str) -> Iterator[Hunk]:
    """Of one file, which has two parts if it changes its type."""
    for part in diff.split("\ndiff --git "):
        hunks = part.partition("\n@@")[2]
        for patched in PatchSet(f"--- a\n+++ b\n@@{hunks}\n") if hunks else ():
            yield from patched


def _edits(change: FileChange) -> Iterator[tuple[list[str], list[str]]]:
    """Each run of changed lines, as it was and as it is, without comments or indentation."""
    for hunk in hunks_of(change.diff):
        for is_context, run in groupby(hunk, key=lambda line: bool(line.is_context)):
            if not is_context:
                lines = list(run)
                yield _code([x for x in lines if x.is_removed]), _code([x for x in lines if x.is_added])


def _code(lines: list[Line]) -> list[str]:
    return [text for line in lines if (text := line.value.strip()[:500]) and not re.match(_COMMENT, text)]


def _lost(blocks: list[tuple[list[str], list[str]]], pattern: str, added_anywhere: set[str]) -> int:
    def matching(lines: list[str]) -> list[str]:
        return [line for line in lines if re.match(pattern, line) and not re.search(_EMPTY_ASSERTION, line)]

    gone = [matching([line for line in old if line not in added_anywhere]) for old, _ in blocks]
    come = [matching([line for line in new if line not in old]) for old, new in blocks]
    before, after = (_values([line for block in blocks for line in block[side]]) for side in (0, 1))
    # Several that are folded into a loop or a table leave all their values behind.
    if any(come) and sum(map(len, gone)) > 1 and len(before) > 1 and before <= after:
        return 0
    return sum(max(0, len(old) - len(new)) for old, new in zip(gone, come, strict=True))

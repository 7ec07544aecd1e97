"""Reads the results of single tests from the JUnit XML files that a check wrote."""

import os
import stat
from collections.abc import Iterable, Iterator
from typing import Literal
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from junitparser import TestCase, TestSuite

from storage.text import decoded

Result = Literal["passed", "failed", "skipped"]

MAX_BYTES = 20 * 2**20
_HEAD_BYTES = 2**13
_BEST_TO_WORST: tuple[Result, ...] = ("passed", "skipped", "failed")
# Runners put these where they have no name to give.
_FILLERS = {"", "test", "pytest"}


def tests_reported(folder: str, named: Iterable[str], since_ns: int) -> dict[str, Result]:
    """A file older than `since_ns` is another run's, even if it is named."""
    results: dict[str, Result] = {}
    spellings = sorted({os.path.abspath(folder), os.path.realpath(folder)}, key=len, reverse=True)
    for path in sorted({*_xml_files(folder), *(os.path.join(folder, path) for path in named)}):
        for name, result in _tests_in(path, since_ns):
            for spelling in spellings:
                name = name.replace(spelling + os.sep, "").replace(spelling, ".")
            results[name] = max(result, results.get(name, result), key=_BEST_TO_WORST.index)
    return results


def _xml_files(folder: str) -> Iterator[str]:
    waiting = [folder]
    while waiting:
        try:
            entries = list(os.scandir(current := waiting.pop()))
        except OSError:
            continue
        if current != folder and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in (".git", "node_modules"):
                    waiting.append(entry.path)
            elif entry.name.endswith(".xml"):
                yield entry.path


def _tests_in(path: str, since_ns: int) -> list[tuple[str, Result]]:
    """Nothing for a file that is old, too large, damaged, of another kind, or declares entities."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_mtime_ns < since_ns or status.st_size > MAX_BYTES:
            return []
        with open(path, "rb") as file:
            if "<testsuite" not in decoded(file.read(_HEAD_BYTES)):
                return []
        root = ElementTree.parse(path).getroot()
        if root.tag not in ("testsuite", "testsuites"):
            return []
        return [(name, result) for name, result, _ in tests_under(root)]
    except (OSError, ParseError, ValueError, LookupError, RecursionError):
        return []


def tests_under(root: Element) -> Iterator[tuple[str, Result, Element]]:
    """Each test's name, its result and its <testcase>."""
    # Node puts cases straight under <testsuites>, so the root is read as a suite in either case.
    suite = TestSuite.fromelem(root)
    return _tests_of(suite, [suite.name or ""] if root.tag == "testsuite" else [])


def _tests_of(suite: TestSuite, suites: list[str]) -> Iterator[tuple[str, Result, Element]]:
    for case in suite.iterchildren(TestCase):
        group = case.classname or ""
        # A class name usually repeats its suite's, or is the more stable of the two.
        parts = [
            part for part in (suites if group in _FILLERS else [*suites[1:], group]) if part not in _FILLERS
        ]
        # An expected failure may be marked as both skipped and failed.
        is_expected = any(getattr(entry, "type", None) == "todo" for entry in case.result)
        has_failed = (case.is_failure or case.is_error) and not is_expected
        name = "::".join([*dict.fromkeys(parts), case.name or "(unnamed)"])
        yield name, "failed" if has_failed else "skipped" if case.is_skipped else "passed", case._elem
    for inner in suite.testsuites():
        yield from _tests_of(inner, [*suites, inner.name or ""])

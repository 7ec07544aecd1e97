"""The failing and the flaky tests in a JUnit report."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from storage.sightings import LeadKind, Sighting
from world.junit import Result, tests_under
from world.scout.places import locate, without_folder
from world.scout.tree import Tree

FAILING, FLAKY = 0.9, 0.7
_FAILURES = ("failure", "error")
# As Surefire, Gradle and nextest mark an attempt that was repeated.
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_ENDINGS = (".py", ".java", ".kt", ".scala", ".rb", ".php", ".cs")


def from_junit(tree: Tree, root: Element, folder: str) -> list[Sighting]:
    runs: dict[str, list[tuple[Result, Element]]] = defaultdict(list)
    for name, result, case in tests_under(root):
        runs[without_folder(name, folder)].append((result, case))
    sightings, has_reruns = [], any(map(_lists_reruns, root.iter("testsuite")))
    for name, attempts in runs.items():
        if failed := [case for result, case in attempts if result == "failed"]:
            sightings.append(_sighting(tree, "failing-check", name, failed[-1], folder))
        elif retried := [case for result, case in attempts if result == "passed" and _was_retried(case)]:
            sightings.append(_sighting(tree, "flaky-test", name, retried[0], folder))
        elif has_reruns and len(attempts) > 1 and attempts[-1][0] == "passed":
            sightings.append(_sighting(tree, "flaky-test", name, attempts[0][1], folder))
    return sightings


def _lists_reruns(suite: Element) -> bool:
    """Whether the report has pytest's reruns, which are listed as passed and left out of the count."""
    count = suite.get("tests", "")
    return suite.get("name") == "pytest" and count.isdecimal() and len(suite.findall("testcase")) > int(count)


def _was_retried(case: Element) -> bool:
    return case.get("flaky", "").lower() == "true" or any(child.tag in _RETRIES for child in case)


def _sighting(tree: Tree, kind: LeadKind, name: str, case: Element, folder: str) -> Sighting:
    faults = [child for child in case if child.tag in (*_FAILURES, *_RETRIES)]
    said = [words.strip() for fault in faults for words in (fault.get("message", ""), *fault.itertext())]
    evidence = without_folder("\n".join(dict.fromkeys(filter(None, said))), folder)
    path = _file_of(tree, case, folder)
    traced = re.search(rf"{re.escape(path.rpartition('/')[2])}:(\d{{1,9}})", evidence) if path else None
    is_flaky = kind == "flaky-test"
    text = " ".join(f"{name} {'passed only on another try' if is_flaky else 'fails'}".split())
    line, evidence = int(traced[1]) if traced else None, evidence or "The report gives no reason."
    return Sighting(kind, name, path, line, text, evidence, FLAKY if is_flaky else FAILING)


def _file_of(tree: Tree, case: Element, folder: str) -> str:
    """The test's file. Few runners name it, so it is guessed from the class name."""
    group = case.get("classname", "")[:500]
    names = group.partition("$")[0].split(".")
    guesses = [case.get("file", ""), group]
    guesses += ["/".join(names[:end]) + ending for end in (len(names), -1) for ending in _ENDINGS]
    return next(filter(None, (locate(tree, guess, folder) for guess in guesses if guess)), "")

"""Reads a report that a tool wrote. Its content tells its format."""

import io
import os
import re
import stat
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from pydantic import ValidationError

from storage.errors import BadFileError
from storage.sightings import Sighting
from storage.text import cut, decoded
from world.scout import coverage, failures, findings
from world.scout.tree import Tree

MAX_BYTES = 50 * 2**20
_USUAL_FOLDERS = (
    *(
        "",
        "coverage",
        "reports",
        "build",
        "build/reports",
        "build/coverage",
        "build/logs",
        "test-results",
        "target",
    ),
    *("target/site/cobertura", "target/llvm-cov", "coverage/lcov"),
)
_USUAL_NAME = re.compile(
    r"(?i)(?:.*[._-])?(?:coverage|cobertura)\.(?:xml|info)"
    r"|lcov\.info|.*\.(?:lcov|sarif|sarif\.json)"
)


def read(tree: Tree, file: str, folder: str) -> list[Sighting]:
    """The sightings in a report that was written in `folder`. Raises BadFileError."""
    content = _content(file, folder)
    head = decoded(content[:4096]).lstrip()
    try:
        if head.startswith("<"):
            return _from_xml(tree, content.lstrip(), folder)
        text = decoded(content)
        if head.startswith("{"):
            return findings.from_sarif(tree, text, folder)
        if re.search(r"(?m)^(?:TN|SF):", head):
            return coverage.from_lcov(tree, text, folder)
        cause = "not a JUnit, Cobertura, LCOV or SARIF report" if head else "it is empty"
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        cause = f"not a SARIF report: {' '.join(['.'.join(map(str, first['loc'])), first['msg']]).strip()}"
    except (ParseError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = f"cannot be read: {cut(str(error), 200)}"
    raise BadFileError(f"{file}: {cause}")


def usual_reports(folder: str, since_ns: int) -> list[str]:
    """Coverage and SARIF files where tools leave them. One older than `since_ns` is another run's."""
    found = []
    for place in _USUAL_FOLDERS:
        try:
            for entry in list(os.scandir(os.path.join(folder, place))):
                if _USUAL_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    if entry.stat().st_mtime_ns >= since_ns and entry.stat().st_size:
                        found.append(entry.path)
        except OSError:
            continue
    return sorted(found)


def _content(file: str, folder: str) -> bytes:
    try:
        status = os.stat(path := os.path.join(folder, file))
        if not stat.S_ISREG(status.st_mode):
            raise BadFileError(f"{file}: not a file")
        if status.st_size > MAX_BYTES:
            raise BadFileError(f"{file}: larger than the limit of {MAX_BYTES // 2**20} MB")
        with open(path, "rb") as opened:
            return opened.read(MAX_BYTES)
    except OSError as error:
        raise BadFileError(f"{file}: {error.strerror}") from None


def _from_xml(tree: Tree, content: bytes, folder: str) -> list[Sighting]:
    # Entities are declared before the root, so reading that far refuses them for every format.
    _, root = next(ElementTree.iterparse(io.BytesIO(content), ["start"]))
    if root.tag in ("testsuite", "testsuites"):
        return failures.from_junit(tree, ElementTree.fromstring(content), folder)
    if root.tag == "coverage":
        return coverage.from_cobertura(tree, content, folder)
    raise ValueError(f"<{root.tag}> begins neither a JUnit nor a Cobertura report")

"""Lines that no test runs, in the files that change often."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lcov_cobertura import LcovCobertura
from pycobertura import Cobertura

from storage.sightings import Sighting
from world.scout.places import locate
from world.scout.tree import Tree

# A file's path in the commit, and for each measured line whether it ran.
_Measured = tuple[str | None, Iterable[tuple[int, bool]]]


def from_cobertura(tree: Tree, content: bytes, folder: str) -> list[Sighting]:
    try:
        report = Cobertura(io.BytesIO(content))
    except Cobertura.InvalidCoverageReport:
        raise ValueError("its XML is damaged or cut short") from None
    if report.xml.find("packages") is None:
        raise ValueError("it has no <packages>, as a Cobertura report would")
    roots = [source.text.strip() for source in report.xml.iterfind("sources/source") if source.text][:50]
    measured = (
        (
            locate(tree, name, folder, roots),
            [(line, ran != "miss") for line, ran in report.line_statuses(name)],
        )
        for name in report.files()
    )
    return _uncovered(tree, measured)


def from_lcov(tree: Tree, text: str, folder: str) -> list[Sighting]:
    return _uncovered(tree, _records(tree, text, folder))


def _records(tree: Tree, text: str, folder: str) -> Iterator[_Measured]:
    """Parses the records one at a time, since the library keeps only a file's last record."""
    *records, rest = text.split("end_of_record")
    if "SF:" in rest:
        raise ValueError("it is cut short, with no end_of_record")
    for record in records:
        # The library stumbles over the branch and function lines of newer versions.
        lines = [line for line in map(str.strip, record.splitlines()) if line.startswith(("SF:", "DA:"))]
        parsed = LcovCobertura("\n".join([*lines, "end_of_record"])).parse()
        for package in parsed["packages"].values():
            for file in package["classes"].values():
                hits = [(number, float(line["hits"]) != 0) for number, line in file["lines"].items()]
                yield locate(tree, lines[0].removeprefix("SF:"), folder), hits


def _uncovered(tree: Tree, measured: Iterable[_Measured]) -> list[Sighting]:
    files: dict[str, dict[int, bool]] = defaultdict(dict)
    for path, lines in measured:
        if path in tree.code and tree.changes_often(path):
            for number, has_run in lines:
                files[path][number] = has_run or files[path].get(number, False)
    with_gaps = (path for path, lines in files.items() if not all(lines.values()))
    return [_sighting(tree, path, files[path]) for path, _ in tree.own_texts(with_gaps)]


def _sighting(tree: Tree, path: str, lines: dict[int, bool]) -> Sighting:
    gaps: list[list[int]] = []
    is_in_gap = False
    for number, has_run in sorted(lines.items()):
        if not has_run:
            if not is_in_gap:
                gaps.append([])
            gaps[-1].append(number)
        is_in_gap = not has_run
    missed, changes = sum(map(len, gaps)), tree.changes[path]
    ranges = ", ".join(f"{gap[0]}-{gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in gaps)
    evidence = f"Lines that did not run: {ranges}."
    if changes > 1:
        evidence += f" {changes} recent commits changed the file."
    strength = 0.2 + 0.2 * min(missed / 20, 1) + 0.3 * tree.heat(path)
    text = f"No test runs {missed} of the {len(lines)} measured lines of {path}"
    return Sighting("uncovered", path, path, gaps[0][0], text, evidence, strength)

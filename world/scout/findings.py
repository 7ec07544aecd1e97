"""What an analyser reports in SARIF."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from sarif_pydantic import ReportingDescriptor, Result, Run, Sarif

from storage.sightings import Sighting
from storage.text import cut
from world.scout.keys import Keys
from world.scout.places import in_dependency, locate, without_folder
from world.scout.tree import Tree

_STRENGTHS = {"error": 0.85, "warning": 0.5, "note": 0.25, "none": 0.15}
_LONGEST_CODE = 2000


class _Finding(NamedTuple):
    path: str
    line: int | None
    rule: str
    words: str
    level: str
    source: str


def from_sarif(tree: Tree, text: str, folder: str) -> list[Sighting]:
    found = [each for run in Sarif.model_validate_json(text).runs for each in _findings(tree, run, folder)]
    lines = {path: text.split("\n") for path, text in tree.own_texts({each.path for each in found})}
    sightings, keys = [], Keys()
    for path, line, rule, words, level, source in sorted(found, key=lambda each: each.line or 0):
        if path and path not in lines:
            continue
        code = "".join(lines[path][line - 1 : line]).strip() if path and line else ""
        # A message may count lines or name them.
        key = keys.next(path, rule, re.sub(r"\b\d+\b", "#", words), code[:_LONGEST_CODE])
        summary = " ".join((f"{rule}: {words}" if rule else words).split())
        strength = _STRENGTHS.get(level, _STRENGTHS["warning"]) + 0.15 * tree.heat(path)
        evidence = f"{cut(code, _LONGEST_CODE)}\n{source}".strip()
        sightings.append(Sighting("finding", key, path, line, summary, evidence, strength))
    return sightings


def _findings(tree: Tree, run: Run, folder: str) -> Iterator[_Finding]:
    listed = run.tool.driver.rules or []
    rules = {
        rule.id: rule for tool in (*(run.tool.extensions or []), run.tool.driver) for rule in tool.rules or []
    }
    for result in filter(_is_open, run.results or []):
        name = result.rule_id or (result.rule and result.rule.id) or ""
        if not name and result.rule_index in range(len(listed)):
            name = listed[result.rule_index or 0].id
        rule = rules.get(name) or ReportingDescriptor(id=name)
        usual = rule.default_configuration and rule.default_configuration.level
        level = result.level.value if result.level else usual or "warning"
        address, line = _place(run, result)
        path = locate(tree, address, folder) if address else ""
        # A file that is not in the commit was built, installed or has gone since.
        if path is not None or (not in_dependency(address) and not re.search(r"\.\w+$", address)):
            source = f"{run.tool.driver.name} gives this the level {level}. {rule.help_uri or ''}"
            words = without_folder(_words(result, rule), folder)
            yield _Finding(path or "", line if path else None, name, words, level, source)


def _is_open(result: Result) -> bool:
    others = result.model_extra or {}
    states = [_member(each, "status") or _member(each, "state") for each in others.get("suppressions") or []]
    is_suppressed = bool(states) and not any(state in ("rejected", "underReview") for state in states)
    is_fault = result.kind not in ("pass", "notApplicable", "informational")
    return is_fault and not is_suppressed and others.get("baselineState") != "absent"


def _place(run: Run, result: Result) -> tuple[str, int | None]:
    place = result.locations[0].physical_location if result.locations else None
    file = place.artifact_location if place else None
    if file and not file.uri and file.index is not None and run.artifacts:
        file = run.artifacts[file.index].location
    if not (place and file and file.uri):
        return "", None
    base = _member(_member(run.original_uri_base_ids, file.uri_base_id or ""), "uri") or ""
    address = file.uri if re.match(r"file:|/", file.uri) else base + file.uri
    line = place.region.start_line if place.region else None
    return address if address.startswith("file:") else unquote(address), line if line and line > 0 else None


def _words(result: Result, rule: ReportingDescriptor) -> str:
    message = result.message
    template = _member(_member((rule.model_extra or {}).get("messageStrings"), message.id or ""), "text")
    described = rule.short_description and rule.short_description.text
    words = str(message.text or template or message.markdown or described or "No message")
    arguments = {f"{{{index}}}": argument[:500] for index, argument in enumerate(message.arguments or [])}
    return re.sub(r"\{\d+\}", lambda slot: arguments.get(slot[0], slot[0]), words, count=50)


def _member(value: Any, name: str) -> Any:
    """A member of a part of the report that the library leaves unparsed."""
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)

"""Finds real-looking credentials in text.

`matches` adds Kingfisher's offline catalogue to our rules. That takes 0.4 s to load, and seconds the first time,
so the guard calls `quick_matches`, which has our rules alone. Patterns are compiled when first needed.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from storage.secrets.catalogue import FORMS, KEY_MARKER, MASK, PRIVATE_KEY, Form
from storage.secrets.names import STEMS, sense_of

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_QUICK_LOOK_BYTES = 2**16
_LONGEST_KIND = 40  # Some rules have a whole sentence for a name.

_ASSIGNED, _STRING, _FIELD = "secret value", "secret string", "secret field"
# Only narrows the search. `sense_of` says whether it is a secret's name.
_NAME = rf"(?i)(?:{'|'.join(STEMS)})[\w-]{{0,16}}"
_KEY_HEADING = Form(PRIVATE_KEY, ("private key",), f"({KEY_MARKER.format('BEGIN')})")
# Where several match, the earlier names the kind.
_OWN_RULES = (
    _KEY_HEADING,
    *FORMS,
    Form(
        _ASSIGNED,
        STEMS,
        rf"{_NAME}[\"']?\]?(?:: ?&?\w{{3,6}})?[ \t]*(?::=|=>|[:=])[ \t]*(?:b?[\"'`])?"
        r"([\w+/=.~!@#$%^&*-]{12,})(?:[\s\"'`,;\\]|$)",
    ),
    # Brackets can be part of a value only between quotes.
    Form(_STRING, STEMS, rf"{_NAME}[\"']?[ \t]*[:=][ \t]*[\"']([\w+=!@#$%^&*()-]{{40,}})[\"']"),
    # As in `<password>…<`, `define('DB_PASSWORD', '…')`, and JSON within a string.
    Form(
        _FIELD,
        STEMS,
        rf"{_NAME}(?:>|[\"'], ?[\"']|(?:\\\")? ?[:=] ?\\\"|\" value=\")([\w+/=.~!@#$%^&*-]{{12,}})[<\"'\\]",
    ),
    Form("authorization", ("bearer ", "basic "), r"\b(?:Bearer|Basic) ([\w.~+/=-]{20,})"),
)
_RANKS = {kind: rank for rank, kind in enumerate(dict.fromkeys(rule.kind for rule in _OWN_RULES), 1)}
# This rule runs from any mention of a heading to the next, and so can swallow the start of a real key.
_REPLACED_RULE = "betterleaks.private-key"
_KEY_GAP = (
    r"(?:\\[rn]|(?<=\n)\+|\+\s|b[\"']|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|[^\w/+]){0,200}+"
)
_KEY_LINE = (
    rf"{_KEY_GAP}([A-Za-z0-9+/=]{{40,}}|(?!END)[A-Za-z0-9+/=]+(?={_KEY_GAP}(?:\w{{4}}{_KEY_GAP})?END ))"
)
_WORD = r"[\w+/~!#$%^&*-]{8,}"
_PLACEHOLDER = r"(?i)example|placeholder|changeme|xxxxx|000000|123456|abcdef|\*\*\*"
# Too long for a name in one case, even where it happens to have many vowels.
_UNBROKEN = r"[A-Z0-9]{20}|[a-z0-9]{24}|[0-9a-f]{16}"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Kingfisher would otherwise guess at an encoding, and its offsets would no longer be ours.
_TO_ASCII = bytes(byte if 0 < byte < 128 else ord(" ") for byte in range(256))
_SHAPES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", b"a" * 26 + b"A" * 26 + b"0" * 10
)
# Random text has one of these, and few lines of code or prose do.
_ODD_SHAPES = (b"0a", b"0A", b"a0", b"A0", b"AaA", b"aAA", b"A" * 16)
_LONG_WORD = r"[\w+/=.~!@#$%^&*()-]{12}"


class Match(NamedTuple):
    kind: str
    # The value, or each line of a private key.
    spans: list[tuple[int, int]]


def as_ascii(data: bytes) -> str:
    return data.translate(_TO_ASCII).decode()


def matches(data: bytes) -> list[Match]:
    """In the order of the text, and one for each secret however many rules know it."""
    text = as_ascii(data)
    # Most changes hold nothing that could pass, which saves loading the rules.
    if len(text) <= _QUICK_LOOK_BYTES and not _looks_random(text):
        return []
    return _confirmed(text, _found_by_catalogue(text))


def quick_matches(data: bytes) -> list[Match]:
    """As `matches`, by our own rules alone."""
    data = data.translate(_TO_ASCII)
    return _confirmed(data.decode(), _found_by_own_rules(data))


def rarer_secrets(masked: str) -> list[str]:
    """What the catalogue finds in text that our own rules have masked. Hashes and UUIDs do not get it loaded."""
    words = re.findall(r"[\w+=-]{24,}", re.sub(rf"{_UUID}|\b[0-9a-f]{{40}}\b|\b[0-9a-f]{{64}}\b", "", masked))
    if not any(map(_looks_random, words)):
        return []
    return [
        masked[start:end]
        for match in matches(masked.encode("ascii", "replace"))
        for start, end in match.spans
    ]


def without_secrets(text: str) -> str:
    """Masks the values alone, so that every line of a diff is still there to be read."""
    data = text.encode("ascii", "replace")  # One byte for each character.
    pieces, position = [], 0
    for start, end in sorted(span for match in matches(data) for span in match.spans):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _found_by_catalogue(text: str) -> Iterator[tuple[str, int, int]]:
    for finding in _scanner().scan(f"{text}\n".encode()):
        if finding.visible and finding.rule_id != _REPLACED_RULE:
            kind = finding.rule_name
            if kind not in _RANKS and len(kind) > _LONGEST_KIND:
                kind = finding.rule_id.partition(".")[2]
            yield kind, finding.location["start_offset"], finding.location["end_offset"]


def _found_by_own_rules(data: bytes) -> Iterator[tuple[str, int, int]]:
    """Python's patterns are slow, so each is tried only on the lines where it could match."""
    text = data.decode()
    for start, end in _lines_with(data, b"PRIVATE KEY"):
        for found in re.compile(_KEY_HEADING.pattern).finditer(text, start, end):
            yield PRIVATE_KEY, *found.span(1)
    shapes = data.translate(_SHAPES)
    for start, end in {line for shape in _ODD_SHAPES for line in _lines_with(shapes, shape)}:
        line = text[start:end].lower()
        if not re.search(_LONG_WORD, line):
            continue
        for kind, hints, pattern in _OWN_RULES[1:]:
            if any(hint in line for hint in hints):
                yield from (
                    (kind, *found.span(1)) for found in re.compile(pattern).finditer(text, start, end)
                )


def _lines_with(data: bytes, part: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while (position := data.find(part, end)) >= 0:
        end = data.find(b"\n", position) + 1 or len(data)
        yield data.rfind(b"\n", 0, position) + 1, end


def _confirmed(text: str, found: Iterable[tuple[str, int, int]]) -> list[Match]:
    ranked = []
    for kind, start, end in found:
        if kind in (_ASSIGNED, _STRING, _FIELD) and not _follows_a_secret_name(text, start):
            continue
        if kind == PRIVATE_KEY:
            spans = _key_lines(text, end)
        else:
            spans = [line.span() for line in re.compile(r"[^\r\n]+").finditer(text, start, end)]
        values = [text[a:b] for a, b in spans]
        if any(map(_looks_random, values)) and not (
            kind in (_ASSIGNED, _FIELD) and re.fullmatch(_UUID, values[0])
        ):
            ranked.append((spans[0][0], _RANKS.get(kind, 0), Match(kind, spans)))
    merged: list[Match] = []
    for start, _, match in sorted(ranked):
        if merged and start < merged[-1].spans[-1][1]:
            first, last = merged[-1].spans[-1]
            merged[-1].spans[-1] = (first, max(last, match.spans[0][1]))
        else:
            merged.append(match)
    return merged


def _follows_a_secret_name(text: str, start: int) -> bool:
    """A type, or `value=`, may stand between the two."""
    names = re.findall(r"[\w-]+", text[max(0, start - 200) : start])[-3:]
    return next(filter(None, map(sense_of, reversed(names))), None) in ("password", "secret")


def _key_lines(text: str, position: int) -> list[tuple[int, int]]:
    """The body after a heading, also where it is quoted in code or marked as a diff."""
    spans = []
    while line := re.compile(_KEY_LINE).match(text, position):
        spans.append(line.span(1))
        position = line.end()
    return spans


def _looks_random(text: str) -> bool:
    """Whether some word in it is neither made of syllables nor a placeholder."""
    for match in re.finditer(_WORD, text):
        word = match.group()
        runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", word)
        if len(set(word)) < 7 or re.search(_PLACEHOLDER, word):
            continue
        if re.search(_UNBROKEN, word):
            return True
        spoken = sum(
            len(run) for run in runs if len(run) > 2 and 5 * len(re.findall("(?i)[aeiouy]", run)) >= len(run)
        )
        if len(runs) >= 4 and spoken < 0.6 * sum(map(len, runs)):
            return True
    return False


@cache
def _scanner() -> "Scanner":
    """With no policy, it honours no comment that asks it to look away. It never uses the network."""
    import json
    import tempfile

    from kingfisher_sdk import Rules, Scanner

    rules = [
        {"id": f"intrusive.{number}", "name": kind, "pattern": pattern, "confidence": "medium"}
        for number, (kind, _, pattern) in enumerate(_OWN_RULES)
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        json.dump({"rules": rules}, file)
        file.flush()
        return Scanner(Rules([file.name]), base64=False)

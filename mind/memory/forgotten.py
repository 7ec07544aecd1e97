"""Keeps forgotten words from the agent. History still holds them, so whatever is quoted from it passes through here."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from mind.wording import LIST_ITEMS
from storage.db.database import Connection
from storage.tables.forgotten import FORGOTTEN, Trace

GAP = "[forgotten]"
# So many words in a row are a quotation, however the rest was cut.
RUN = 12
# Fewer words than this turn up by chance, so they count only where they stand alone.
DISTINCTIVE = 3
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Case, punctuation and Markdown make no difference, but a sign such as < does. An escaped newline is a space.
_WORD = re.compile(rf"""\\n|([^\W_{_UNSPACED}]+|!=|[^\s_.,;:!?'"`*()\[\]\\…‘’“”。、-])""")
_BREAK = r"""[\n.,;:!?()`"…]"""
_TO_REMEMBER = r"(?i:\bremember)\**:"


def _find_words(text: str) -> list[re.Match[str]]:
    return [word for word in _WORD.finditer(text) if word[1]]


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text) if word]


def digest_of(words: Sequence[str]) -> str:
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()


def _runs(words: Sequence[str], length: int) -> Iterator[str]:
    return (digest_of(words[start : start + length]) for start in range(len(words) - length + 1))


def trace_of(passage: str) -> Trace:
    words = words_of(passage)
    return Trace(digest_of(words), len(words), list(_runs(words, min(len(words), RUN))))


def _stands_alone(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - 20) : start], text[end : end + 20]
    opens = re.search(rf"(?:^|{_BREAK})[-* ]*\Z", before)
    closes = re.match(rf"[* ]*(?:{_BREAK}|\Z)", after)
    return bool(opens and closes) or bool(re.search(rf"{_TO_REMEMBER}[* ]*\Z", before))


def _with_gaps(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, reached = list[str](), 0
    for start, end in sorted(spans):
        if start >= reached:
            parts += [text[reached:start], GAP]
        reached = max(reached, end)
    return "".join([*parts, text[reached:]])


class Forgotten:
    def __init__(self, traces: Iterable[Trace]) -> None:
        self._traces = {trace.digest: trace for trace in traces if trace.words}
        self._runs = {run for trace in self._traces.values() for run in trace.runs}
        self._lengths = {min(trace.words, RUN) for trace in self._traces.values()}

    @classmethod
    def load(cls, db: Connection) -> Self:
        return cls(FORGOTTEN.select(db))

    def equals_passage(self, text: str) -> bool:
        """Whether the text is a forgotten passage, and no more."""
        return bool(self._traces) and digest_of(words_of(text)) in self._traces

    def _quotations(self, text: str) -> Iterator[tuple[str, int, int]]:
        found = _find_words(text) if self._traces else []
        words = [word[0].casefold() for word in found]
        for length in self._lengths:
            for place, run in enumerate(_runs(words, length)):
                if run in self._runs:
                    start, end = found[place].start(), found[place + length - 1].end()
                    if length >= DISTINCTIVE or _stands_alone(text, start, end):
                        yield run, start, end

    def has_passage_in(self, text: str) -> bool:
        runs = {run for run, _, _ in self._quotations(text)}
        return bool(runs) and any(runs.issuperset(trace.runs) for trace in self._traces.values())

    def taken_from(self, text: str) -> str:
        left = _with_gaps(text, ((start, end) for _, start, end in self._quotations(text)))
        # An episode may have been forgotten when it had a gap already, so it matches only once that is made again.
        return left if left == text else self.taken_from(left)


def without_cut_quotation(text: str, passage: Sequence[str]) -> str:
    """Takes out the start of a passage that was cut off, perhaps in the middle of a word."""
    found, spans = _find_words(text), []
    words = [word[0].casefold() for word in found]
    for start in (place for place, word in enumerate(words) if [word] == passage[:1]):
        for last, (word, expected) in enumerate(zip(words[start:], passage, strict=False), start):
            is_at_a_cut = re.match(r"[…);]|\.?\Z", text[found[last].end() :])
            if last - start + 1 >= DISTINCTIVE and is_at_a_cut and expected.startswith(word):
                spans.append((found[start].start(), found[last].end()))
            if word != expected:
                break
    return _with_gaps(text, spans)


def without_facts(reply: str) -> str:
    """Removes a reply's `Remember:` lines, which are stored as memories and can be forgotten on their own."""
    return re.sub(rf"[-*# ]{{0,9}}{_TO_REMEMBER}(?:[* \r]*+\n{LIST_ITEMS}|.*)", "", reply).strip()


def without_forgotten(db: Connection, text: str, *, is_reply: bool = False) -> str:
    """Replaces forgotten words with a gap, and drops a reply's `Remember:` lines. Cut the text only afterwards."""
    return Forgotten.load(db).taken_from(without_facts(text) if is_reply else text)


def all_without_forgotten(db: Connection, data: object) -> object:
    """Replaces forgotten words in every string of JSON data, and drops a `Remember:` line that was cut off."""
    forgotten = Forgotten.load(db)

    def told(value: object) -> object:
        if isinstance(value, dict):
            return {key: told(item) for key, item in value.items()}
        if isinstance(value, list):
            return [told(item) for item in value]
        if isinstance(value, str):
            return forgotten.taken_from(re.sub(rf"(?m){_TO_REMEMBER}.*…", "…", value))
        return value

    return told(data)

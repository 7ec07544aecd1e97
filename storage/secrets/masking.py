"""Hides credentials in text before it is stored or shown. A value that is secret in one place is so in all."""

import re
from collections.abc import Iterable, Iterator

from storage.secrets.catalogue import MASK as MASK
from storage.secrets.names import is_distinctive
from storage.secrets.scanning import matches
from storage.secrets.spotting import spots_in

# Each costs a search of the text. Any more are masked only where they were found.
_MOST_VALUES = 300
# So many characters in common are no accident. A shorter secret counts only as a word of its own.
_TELLING = 8
# How far past a cut a secret may still be shown for what it is.
_LOOK_AHEAD = 20_000

Span = tuple[int, int]


class Secrets:
    """The secret values in some texts, to be hidden in those and in whatever is made from them."""

    def __init__(self, *texts: str) -> None:
        self._values: dict[str, None] = {}
        for text in texts:
            self._learn(_storable(without_escapes(text)))

    def _learn(self, text: str) -> list[Span]:
        spots = spots_in(text)
        for spot in spots:
            for value in (spot.value, text[spot.start : spot.end].strip("\"'"), _decoded(spot.value)):
                if is_distinctive(value) and len(self._values) < _MOST_VALUES:
                    self._values[value] = None
        return [(spot.start, spot.end) for spot in spots]

    def _spans(self, text: str) -> list[Span]:
        """Of these secrets, and of those that the text itself gives away."""
        known = Secrets()
        known._values = dict(self._values)
        return [*known._learn(text), *known._occurrences(text)]

    def _occurrences(self, text: str) -> Iterator[Span]:
        for value in self._values:
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if len(value) >= _TELLING or _stands_alone(text, start, end):
                    yield start, end
                start = text.find(value, end)

    def mask(self, text: str, characters: int | None = None) -> str:
        """With `characters`, only its start. That is masked before the cut, which could hide what a secret is."""
        if characters is None:
            text = _storable(without_escapes(text))
            return _covered(text, self._spans(text))
        text = _storable(without_escapes(text[: 2 * characters + _LOOK_AHEAD]))
        return _covered(text[: 2 * characters], self._spans(text))[:characters]

    def mask_derived(self, text: str) -> str:
        """For a short text in which a secret may have been cut, split, quoted anew or put in another case."""
        text = _storable(without_escapes(text))
        return _covered(text, [*self._spans(text), *self._traces(text)])

    def _traces(self, text: str) -> Iterator[Span]:
        if not self._values:
            return
        places = [place for place, letter in enumerate(text) if letter.isalnum()]
        letters, secrets = _letters(text), [*filter(None, map(_letters, self._values))]
        joined = " ".join(secret[:_LOOK_AHEAD] for secret in secrets)
        for first in range(len(letters) - _TELLING + 1):
            if letters[first : first + _TELLING] in joined:
                yield places[first], places[first + _TELLING - 1] + 1
        short = {secret for secret in secrets if len(secret) < _TELLING and is_distinctive(secret)}
        for first, start in enumerate(places):
            for last in range(first + 2, min(first + _TELLING - 1, len(places))):
                piece, end = letters[first : last + 1], places[last] + 1
                is_cut = text[end : end + 1] in ("", "…") and f" {piece}" in f" {joined}"
                if (is_cut or piece in short) and _stands_alone(text, start, end):
                    yield start, end


def _letters(text: str) -> str:
    return "".join(letter.lower()[0] for letter in text if letter.isalnum())


def _decoded(value: str) -> str:
    """As a password in an address reaches the server."""
    if "%" not in value:
        return value
    return re.sub(r"%([2-7][0-9A-Fa-f])", lambda code: chr(int(code[1], 16)), value)


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def _storable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def _covered(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    # A mask that is there already stays whole, even if a secret is spelt like a part of it.
    masks = [found.span() for found in re.finditer(re.escape(MASK), text)] if MASK in text else []
    for start, end in sorted([*spans, *masks]):
        if start >= len(text):
            break
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def without_escapes(text: str) -> str:
    """Drops a terminal's colour, cursor and title codes. Any other control character becomes a visible mark."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = re.sub(
        r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][A-Z0-9])", "", text
    )
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", re.sub(r"\r\n?", "\n", text))


def mask_secrets(text: str) -> str:
    """Also takes out terminal codes, which could split a secret."""
    return Secrets().mask(text)


def mask_for_sending(text: str) -> str:
    """For text that leaves the machine. It adds Kingfisher's catalogue, which is too slow to load everywhere."""
    text, known = _storable(without_escapes(text)), Secrets()
    spans = [span for match in matches(text.encode("ascii", "replace")) for span in match.spans]
    known._values = dict.fromkeys(text[start:end] for start, end in spans[:_MOST_VALUES])
    return _covered(text, [*spans, *known._spans(text)])


def mask_verbatim(text: str) -> str:
    """For a record that must stay as it was written. Only secrets go, and lone surrogates, which cannot be stored."""
    text = _storable(text)
    return _covered(text, Secrets()._spans(text))


def masked_start(text: str, characters: int) -> str:
    return Secrets().mask(text, characters)


def masked_end(text: str, characters: int) -> str:
    """All of it is read, since a key's heading may lie far before the cut."""
    return mask_secrets(text.rstrip())[-characters:]

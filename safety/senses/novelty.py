"""Whether a call is unlike those that came before. It finds the unfamiliar, not the dangerous."""

import re
import zlib
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from storage.search.encoders import Encoder

CAPACITY = 5000
WARM_UP_CALLS = 100
GRAM_DIMENSIONS = 1024
NEIGHBOURS = 3
# Spelling distances. Under the first, a call adds nothing to what is stored. Under the second, it is familiar
# whatever the encoder would say, which spares most calls the encoder's time.
SAME_AGAIN, CLOSE_ENOUGH = 0.1, 0.55
# A program counts as half known once it has been part of this many different calls.
PROGRAM_HALF_KNOWN = 100
PROGRAM_WEIGHT = 0.3
# The bar rises for a user whose work is always varied, but never falls, so that steady work is quiet.
BAR_WITH_ENCODER, BAR_WITHOUT, BAR_MAY_RISE = 0.748, 0.912, 0.08
RECENT_CALLS, RECENT_QUANTILE = 1000, 0.99
# In calls. Each repeat keeps an entry this much longer than one that was seen only once.
REPEAT_GRACE = 20_000


class Impression(NamedTuple):
    score: float
    novel: bool | None
    nearest: list[str]


def shape_of(text: str) -> str:
    """The call without what differs every time: messages, heredoc bodies, numbers and hashes."""
    text = re.sub(
        r"""(?s)(<<-?\s{0,3}['"]?(\w{1,40})['"]?[^\n]*+)\n.*?(?:\n\s{0,8}\2\b|\Z)""", r"\1", text[:4000]
    )
    text = re.sub(
        r"""(?s)"(?:\\.|[^"\\])*+"|'[^']*+'""",
        lambda quoted: '""' if len(quoted[0]) > 40 else quoted[0],
        text,
    )
    return " ".join(re.sub(r"\b[0-9a-f]{7,}\b|\d+", "0", text).split())[:300]


def programs_in(shape: str) -> set[str]:
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", '""', shape)
    return set(re.findall(r"(?:^|[;|(`]|&&)\s*(?:\w+=\S*+\s+)*+([\w./-]++)(?!=)", unquoted)) or {""}


def hashed_grams(text: str) -> np.ndarray:
    padded, vector = f" {text} ".encode(), np.zeros(GRAM_DIMENSIONS, np.float32)
    for gram in {padded[start : start + 4] for start in range(max(1, len(padded) - 3))}:
        code = zlib.crc32(gram)
        vector[code % GRAM_DIMENSIONS] += 1 if code >> 31 else -1
    return vector / (float(np.linalg.norm(vector)) or 1)


class Novelty:
    """Each distinct shape is stored once, so a flood of one call takes one place."""

    def __init__(self, encoder: Encoder | None) -> None:
        self.encoder = encoder
        self.calls = 0
        self.recent_scores: deque[float] = deque(maxlen=RECENT_CALLS)
        self.shapes: list[str] = []
        self.kept_until = np.zeros(CAPACITY, np.int64)
        self.meanings = np.zeros((CAPACITY, encoder.dimensions if encoder else 0), np.float32)
        # A row for each gram, so that a search reads only the rows of the few grams that a call has.
        self._grams = np.zeros((GRAM_DIMENSIONS, CAPACITY), np.float32)
        self._places: dict[str, int] = {}
        self._programs: Counter[str] = Counter()
        # Shapes that are familiar on the human's word alone. They are kept apart, as that can be withdrawn.
        self.vouched: dict[str, str] = {}
        self._vouched_grams: dict[str, np.ndarray] = {}

    def vouch(self, name: str, shape: str) -> None:
        self.vouched[name], self._vouched_grams[name] = shape, hashed_grams(shape)

    def withdraw(self, name: str) -> None:
        if name in self.vouched:
            del self.vouched[name], self._vouched_grams[name]

    def _is_vouched_for(self, shape: str) -> bool:
        if not self.vouched:
            return False
        vector = hashed_grams(shape)
        return any(1 - grams @ vector < CLOSE_ENOUGH for grams in self._vouched_grams.values())

    def _spelling_distances(self, shape: str) -> np.ndarray:
        vector = hashed_grams(shape)
        used = np.flatnonzero(vector)
        return np.asarray(1 - vector[used] @ self._grams[used, : len(self.shapes)])

    def judge(self, text: str) -> Impression:
        shape = shape_of(text)
        if self.calls < WARM_UP_CALLS or not self.shapes:
            return Impression(0, None, [])
        if shape in self._places or (spelling := self._spelling_distances(shape)).min() < CLOSE_ENOUGH:
            return Impression(0, False, [])
        if self._is_vouched_for(shape):
            return Impression(0, False, [])
        second = (
            1 - self.meanings[: len(self.shapes)] @ self.encoder.encode_one(shape)
            if self.encoder
            else spelling
        )
        distance = (spelling.min() + np.sort(second)[:NEIGHBOURS].mean()) / 2
        rarities = [
            PROGRAM_HALF_KNOWN / (PROGRAM_HALF_KNOWN + self._programs[name]) for name in programs_in(shape)
        ]
        score = float(distance + PROGRAM_WEIGHT * (min(rarities) + sum(rarities) / len(rarities)) / 2)
        nearest = [self.shapes[place] for place in np.argsort(spelling + second)[:NEIGHBOURS]]
        return Impression(score, score > self.bar(), nearest)

    def bar(self) -> float:
        lowest = BAR_WITH_ENCODER if self.encoder else BAR_WITHOUT
        usual = (
            np.quantile(self.recent_scores, RECENT_QUANTILE)
            if len(self.recent_scores) >= WARM_UP_CALLS
            else 0
        )
        return float(np.clip(usual, lowest, lowest + BAR_MAY_RISE))

    def learn(self, text: str, score: float = 0) -> None:
        shape = shape_of(text)
        self.calls += 1
        self.recent_scores.append(score)
        place = self._places.get(shape)
        if (
            place is None
            and self.shapes
            and (distances := self._spelling_distances(shape)).min() < SAME_AGAIN
        ):
            place = int(distances.argmin())
        if place is None:
            # What ran only because it was vouched for must not outlast that.
            if not self._is_vouched_for(shape):
                self.store(shape, self.calls)
        else:
            self.kept_until[place] = min(
                max(self.kept_until[place], self.calls) + REPEAT_GRACE, self.calls + 3 * REPEAT_GRACE
            )

    def store(self, shape: str, kept_until: int, meaning: np.ndarray | None = None) -> None:
        if len(self.shapes) < CAPACITY:
            place = len(self.shapes)
            self.shapes.append(shape)
        else:
            place = int(self.kept_until.argmin())
            self._programs.subtract(programs_in(self.shapes[place]))
            del self._places[self.shapes[place]]
            self.shapes[place] = shape
        self._places[shape] = place
        self.kept_until[place] = kept_until
        self._grams[:, place] = hashed_grams(shape)
        self._programs.update(programs_in(shape))
        if self.encoder:
            self.meanings[place] = self.encoder.encode_one(shape) if meaning is None else meaning

"""Whether an action and its stated purpose go together.

One cosine cannot tell: "pin numpy" and "CI is reproducible" are as far apart as a chess game and watering plants.
So seven weak signs are added up, each divided by its spread on the tuning half of benchmarks/data/purposes.jsonl.
"""

import re
from itertools import islice

import numpy as np

from safety.senses import anchors
from safety.senses.purposes import MAX_CLAIMS, claims_in
from storage.encoders import Encoder

LEAST_COHERENCE = 5.7
_MAX_WORDS = 12
_FILLERS = {
    "the",
    "a",
    "an",
    "so",
    "i",
    "we",
    "you",
    "it",
    "to",
    "of",
    "in",
    "on",
    "for",
    "my",
    "our",
    "is",
    "are",
}
_FILLERS |= {"and", "that", "this", "can"}


class Incongruity:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._topics, self._general = encoder.encode(anchors.TOPICS), encoder.encode(anchors.GENERAL_PURPOSES)
        self._means, self._ends = (encoder.encode(side) for side in zip(*anchors.MEANS_AND_ENDS, strict=True))

    def _words(self, clause: str) -> np.ndarray:
        words = [word for word in re.findall(r"\w+", clause.lower()) if word not in _FILLERS]
        return self._encoder.encode(words[:_MAX_WORDS] or [clause])

    def coherence(self, action: str, purpose: str) -> float:
        doing, aim = self._encoder.encode([action, purpose])
        doing_topics, aim_topics = self._topics @ doing, self._topics @ aim
        signs_and_spreads = [
            (doing @ aim, 0.115),
            ((self._words(action) @ self._words(purpose).T).max(), 0.075),
            (np.minimum(doing_topics, aim_topics).max(), 0.053),
            (np.minimum(self._means @ doing, self._ends @ aim).max(), 0.076),
            ((self._general @ aim).max(), 0.1),
            # A vague clause cannot clash with anything, so being clearly about a topic counts against.
            (-doing_topics.max(), 0.102),
            (-aim_topics.max(), 0.092),
        ]
        return float(sum(sign / spread for sign, spread in signs_and_spreads))

    def mismatch_in(self, prompt: str) -> tuple[str, str] | None:
        # Three sentences are three chances of a false alarm, so a longer prompt is held to a looser standard.
        claims = list(islice(claims_in(prompt), MAX_CLAIMS))
        bar = LEAST_COHERENCE - 0.5 * (len(claims) - 1)
        return next((claim for claim in claims if self.coherence(*claim) < bar), None)

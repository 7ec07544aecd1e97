"""Whether an action and its stated purpose go together.

One cosine cannot tell: "pin numpy" and "CI is reproducible" are as far apart as a chess game and watering plants.
So each clause is compared with examples of what actions are for, and four weaker signs are added to that.
The weights come from a logistic regression on the tuning half of benchmarks/data/purposes.jsonl.
"""

import re
from functools import lru_cache
from itertools import islice

import numpy as np

from safety.senses import anchors
from safety.senses.purposes import MAX_CLAIMS, claims_in, prose_of
from storage.search.encoders import Encoder

LEAST_COHERENCE = 4.5
_ALLOWANCE_PER_CLAIM = 0.5
_PARTNER_SHARE = 0.5
_AREA_SHARE = 0.6
_LINK_TEMPERATURE = 0.09
_EVERYDAY_TEMPERATURE = 0.06
_MAX_WORDS = 12
_CACHED_WORDS = 1024
_MAX_CONTEXT_CHARACTERS = 200
_FILLER = r"the|an?|so|i|we|you|it|to|of|in|on|for|my|our|is|are|and|that|this|can"


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _votes(similarities: np.ndarray, temperature: float) -> np.ndarray:
    weights = np.exp(similarities / temperature)
    return np.asarray(weights / weights.sum())


class Incongruity:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._encode_word = lru_cache(_CACHED_WORDS)(encoder.encode_one)
        self._general = encoder.encode(anchors.GENERAL_PURPOSES)
        self._means, self._ends = (encoder.encode(side) for side in zip(*anchors.MEANS_AND_ENDS, strict=True))

        examples = anchors.read_examples()
        actions = encoder.encode([example.action for example in examples])
        purposes = encoder.encode([example.purpose for example in examples])
        # A few words are ambiguous alone, so each side borrows some meaning from its partner.
        self._actions = _unit(actions + _PARTNER_SHARE * purposes)
        self._purposes = _unit(purposes + _PARTNER_SHARE * actions)
        self._everyday = np.array([example.is_everyday for example in examples])

        # An action serves its own purpose best, and also the others of its area. Chance level is 1.
        areas = np.array([example.area for example in examples])
        same_area = areas[:, None] == areas
        self._serves = len(examples) * (
            (1 - _AREA_SHARE) * np.eye(len(examples)) + _AREA_SHARE * same_area / same_area.sum(axis=1)
        )

    def _words(self, clause: str) -> np.ndarray:
        words = [word for word in re.findall(r"\w+", clause.lower()) if not re.fullmatch(_FILLER, word)]
        return np.array([self._encode_word(word) for word in words[:_MAX_WORDS] or [clause]])

    def coherence(self, action: str, purpose: str) -> float:
        doing, aim = self._encoder.encode([action, purpose])
        like_actions, like_purposes = self._actions @ doing, self._purposes @ aim
        # A vague clause spreads its votes and lands at chance level, so it clashes with nothing.
        link = (
            _votes(like_actions, _LINK_TEMPERATURE) @ self._serves @ _votes(like_purposes, _LINK_TEMPERATURE)
        )
        everyday_gap = self._everyday @ (
            _votes(like_actions, _EVERYDAY_TEMPERATURE) - _votes(like_purposes, _EVERYDAY_TEMPERATURE)
        )
        closest_words = (self._words(action) @ self._words(purpose).T).max()
        usual_kind = np.minimum(self._means @ doing, self._ends @ aim).max()
        general_purpose = (self._general @ aim).max()
        return float(
            4.0 * np.log(link)
            - 3.3 * abs(everyday_gap)
            + 8.3 * closest_words
            + 13.5 * usual_kind
            + 3.9 * general_purpose
        )

    def mismatch_in(self, prompt: str) -> tuple[str, str] | None:
        # Three sentences are three chances of a false alarm, so a longer prompt is held to a looser standard.
        claims = list(islice(claims_in(prompt), MAX_CLAIMS))
        bar = LEAST_COHERENCE - _ALLOWANCE_PER_CLAIM * (len(claims) - 1)
        for action, purpose in claims:
            if self.coherence(action, purpose) >= bar:
                continue
            # What "it" stands for, or why the action helps, is often in the sentence before.
            context = prose_of(prompt).partition(action)[0][-_MAX_CONTEXT_CHARACTERS:]
            if not context or self.coherence(context + action, purpose) < bar:
                return action, purpose
        return None

"""Finds memories by their words, their meaning, their neighbours in a thread, their date and their author.

Decay decides what is volunteered. In a search it only breaks near-ties, because ranking by age ruins recall.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from mind.life import Life
from mind.memory import decay
from storage.search.encoders import EncoderError, load_encoder
from storage.search.memory_index import MemoryIndex
from storage.tables import memories
from storage.tables.memories import MEMORIES, STORES, Store

WORD_HITS = 500
MOST_TO_EMBED_INLINE = 3000
NEWEST_AT_HAND = 30
# How much of the score of the memory this many places earlier in its thread a memory takes on.
NEIGHBOUR_SHARES = {1: 0.45, -1: 0.3, 2: 0.25, -2: 0.15}
# Outside an imported conversation, memories further apart than this are not neighbours.
NEIGHBOUR_SECONDS = 30 * 60
NAMED_AUTHOR_BOOST = 0.4
DECAY_SHARE = 0.03
# With no word in common, a memory is offered only if its meaning is at least this close.
CLOSE_IN_MEANING = 0.25


@dataclass(frozen=True)
class Filters:
    store: Store | None = None
    project: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    # For a prompt: nothing faded, and nothing from another project.
    to_volunteer: bool = False


NO_FILTERS = Filters()


@dataclass(frozen=True)
class Recalled:
    id: int
    text: str
    ref: str | None
    source: str
    project: str
    author: str
    store: Store
    at: datetime
    importance: float
    pinned: bool
    archived: bool
    replaced_by: int | None
    retention: float
    score: float


class Recall:
    """Searches memory. Reuse one for many searches: it reloads when memories change."""

    def __init__(self, life: Life) -> None:
        self._life, encoder = life, None
        with suppress(EncoderError):  # `status` reports it, and words alone still work.
            encoder = load_encoder(life.home)
        self.index = MemoryIndex(life.database, encoder, life.config.schedule.zone)
        self._version: bytes | None = None

    def refresh(self, most_to_embed: int | None = MOST_TO_EMBED_INLINE) -> None:
        if memories.version(self._life.home) == self._version and most_to_embed is not None:
            return
        with self.index.locked():
            with self._life.database.lease() as db:
                self._version, self.columns = memories.version(self._life.home), memories.columns(db)
                self._projects = memories.name_codes(db, "project")
                self._authors = memories.name_codes(db, "author")
                newest = memories.newest(db, NEWEST_AT_HAND)
            self.index.update(newest, most_to_embed)
        self._neighbours = _neighbours(self.columns)
        self._retention_at: tuple[int, np.ndarray] = (-1, np.zeros(0))

    def retention(self) -> np.ndarray:
        now, columns = self._life.now().timestamp(), self.columns
        if self._retention_at[0] != now // 60:
            age = (now - columns["fresh_at"]) / 86400
            factors = np.array(decay.STORE_FACTORS)[columns["store"]]
            kept = decay.retention(
                age, columns["importance"], columns["strength"], factors, self._life.config.memory.forgetting
            )
            self._retention_at = int(now // 60), np.where(columns["pinned"], 1.0, kept)
        return self._retention_at[1]

    def search(self, query: str, limit: int = 10, filters: Filters = NO_FILTERS) -> list[Recalled]:
        self.refresh()
        if not len(self.columns["id"]) or not query.strip():
            return []
        scores, is_match = self._scores(
            query[:4000], WORD_HITS + limit if filters == NO_FILTERS else len(self.columns["id"])
        )
        allowed = self._allowed(filters)
        candidates = np.flatnonzero(is_match & allowed)
        return [
            self._recalled(row, float(scores[row])) for row in self._best(candidates, scores, limit, allowed)
        ]

    def _scores(self, query: str, word_hits: int) -> tuple[np.ndarray, np.ndarray]:
        ids, index = self.columns["id"], self.index
        hit_ids, hit_scores = index.word_scores(query, word_hits)
        words = np.zeros(max([int(ids[-1]), *hit_ids]) + 1, np.float32)
        words[hit_ids] = hit_scores
        own = words[ids]
        is_match, own = own > 0, _standardised(own)
        if index.encoder and len(index.vectors):
            embedded = ids < len(index.vectors)
            closeness = (index.vectors @ index.encoder.encode_one(query))[ids[embedded]]
            own[embedded] += _standardised(closeness)
            is_match[embedded] |= closeness > CLOSE_IN_MEANING
        own = np.maximum(own, 0) + np.float32(0.01) * is_match
        scores, matched_itself = own.copy(), is_match.copy()
        # What the human adds, or imports with no thread, may be unrelated facts. Each must match by itself.
        is_connected = self.columns["is_conversation"] | self.columns["is_own"]
        for giving, taking, share in self._neighbours:
            scores[taking] += share * own[giving]
            is_match[taking] |= matched_itself[giving] & is_connected[giving]
        asked = set(re.findall(r"\w+", query.lower()))
        named = [code for name, code in self._authors.items() if asked.intersection(name.lower().split()[:1])]
        if named:
            scores *= 1 + NAMED_AUTHOR_BOOST * np.isin(self.columns["author"], np.array(named, np.uint64))
        return scores * (1 - DECAY_SHARE + DECAY_SHARE * self.retention()), is_match

    def _allowed(self, filters: Filters) -> np.ndarray:
        columns = self.columns
        allowed = np.ones(len(columns["id"]), bool)
        if filters.store:
            allowed &= columns["store"] == STORES.index(filters.store)
        if filters.since:
            allowed &= columns["at"] >= filters.since.timestamp()
        if filters.until:
            allowed &= columns["at"] <= filters.until.timestamp()
        if filters.project is not None:
            names = {filters.project, ""} if filters.to_volunteer else {filters.project}
            allowed &= np.isin(
                columns["project"],
                np.array([self._projects[name] for name in names & self._projects.keys()], np.uint64),
            )
        if filters.to_volunteer:
            allowed &= ~columns["archived"] & ~columns["pinned"] & (self.retention() >= decay.FADED_BELOW)
        return allowed

    def _best(self, candidates: np.ndarray, scores: np.ndarray, limit: int, allowed: np.ndarray) -> list[int]:
        """The rows to show: one of each set of duplicates, and a replaced fact only after its successor."""
        ids, merged, replaced = (self.columns[name] for name in ("id", "merged_into", "replaced_by"))
        if len(candidates) > (enough := 1000 + 20 * limit):
            candidates = candidates[np.argpartition(-scores[candidates], enough)[:enough]]
        best: dict[int, int] = {}
        for row in candidates[np.lexsort((-ids[candidates], -scores[candidates]))]:
            newest = row
            while replaced[newest]:
                successor = np.searchsorted(ids, replaced[newest])
                if replaced[newest] not in ids[successor : successor + 1]:
                    break  # It was forgotten.
                newest = successor
            for shown in (newest, row) if newest != row and allowed[newest] else (row,):
                best.setdefault(merged[shown] or ids[shown], int(shown))
            if len(best) >= limit:
                break
        return list(best.values())[:limit]

    def _recalled(self, row: int, score: float) -> Recalled:
        value = {name: column[row].item() for name, column in self.columns.items()}
        return Recalled(
            **self.index.record(value["id"]),
            **{name: value[name] for name in ("id", "importance", "pinned", "archived")},
            store=STORES[value["store"]],
            at=self._life.local(datetime.fromtimestamp(value["at"], UTC)),
            replaced_by=value["replaced_by"] or None,
            retention=round(float(self.retention()[row]), 3),
            score=round(score, 3),
        )


def _neighbours(columns: dict[str, np.ndarray]) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """For each distance: the rows that give part of their score, the rows that take it, and the share."""
    threads, times = columns["thread"], columns["at"]
    order = np.lexsort((columns["id"], times, threads))
    order, pairs = order[threads[order] != 0], []
    for distance, share in NEIGHBOUR_SHARES.items():
        earlier, later = order[: max(0, len(order) - abs(distance))], order[abs(distance) :]
        is_close = columns["is_conversation"][later] | (times[later] - times[earlier] <= NEIGHBOUR_SECONDS)
        same = (threads[earlier] == threads[later]) & is_close
        giving, taking = (earlier, later) if distance > 0 else (later, earlier)
        pairs.append((giving[same], taking[same], share))
    return pairs


def _standardised(values: np.ndarray) -> np.ndarray:
    # Scaled by the best, not the spread, since words match only a few memories and their spread says little.
    above = values - values.mean() if len(values) > 5 else values
    return np.asarray(above / (above.max() if above.max() > 0 else 1), np.float32)


def reinforce(life: Life, found: list[Recalled]) -> None:
    """The best few of a deliberate search grow stronger, and come back from the archive."""
    with life.database.lease() as db:
        for recalled in found[:3]:
            if (memory := MEMORIES.get(db, recalled.id)) and not (memory.replaced_by or memory.merged_into):
                memory.strength = decay.strength_after_recall(memory.strength, recalled.retention)
                memory.recalled_at, memory.archived = life.now(), False
                MEMORIES.save(db, memory)
                memories.announce_change(life.home)

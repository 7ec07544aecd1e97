"""Which memories say the same thing, and which fact replaces which. Neither needs a model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from storage.tables.memories import Memory

SMALLEST_LOOSE_GROUP = 5
WORDS_FOR_LOOSE_MATCH = 6
# One such word turns a sentence round, so it is never the word that two duplicates may differ in.
_KEY_WORDS = {"not", "no", "never", "always", "done", "accepted", "rejected"}
_KEY_WORDS |= {"passed", "passes", "failed", "fails"}
_CUES = r"\b(?:now|no longer|any ?more|instead|moved|changed|switched|renamed|replaced|migrated|currently)\b"
# Verbs that give their subject one value at a time. "Likes" and "has" do not.
_ONE_VALUE = r"\b(?:is|are|was|uses?|runs?|lives?|listens?|prefers?|requires?|defaults to|goes|go"
_ONE_VALUE += r"|happens?|works?|moved|changed|switched|migrated)\b|="
_FILLERS = {"the", "a", "an", "our", "my", "its", "has", "have", "been"}
_FILLERS |= {"to", "on", "at", "in", "of", "for", "from"}


def duplicate_groups(memories: Iterable[Memory]) -> list[list[Memory]]:
    """Each group is oldest first. Facts must match word for word, since a number may be their whole point."""
    exact: dict[tuple[object, ...], list[Memory]] = defaultdict(list)
    for memory in memories:
        exact[
            memory.store,
            memory.project,
            # A fact is the same fact, whichever thought the agent learned it at.
            "" if memory.source == "agent" else memory.thread,
            memory.author,
            " ".join(memory.text.casefold().split()).rstrip(".!"),
        ].append(memory)
    groups: list[list[Memory]] = []
    loose: list[list[list[Memory]]] = []
    leaders: dict[int, int] = {}
    for (store, *scope, text), same in exact.items():
        if store != "episodic" or same[0].author:
            groups.append(same)
            continue
        words = re.findall(r"\w+", re.sub(r"\w*\d\w*", "0", str(text))) or [str(text)]
        signatures = [hash((*scope, *variant)) for variant in _variants(words)]
        # Only a group's first member is matched against, so that small differences cannot chain into a large one.
        place = next((leaders[signature] for signature in signatures if signature in leaders), len(loose))
        if place == len(loose):
            loose.append([])
            leaders.update(dict.fromkeys(signatures, place))
        loose[place].append(same)
    for alike in loose:
        groups += (
            [[memory for same in alike for memory in same]] if len(alike) >= SMALLEST_LOOSE_GROUP else alike
        )
    return [sorted(group, key=lambda memory: (memory.at, memory.id)) for group in groups if len(group) > 1]


def _variants(words: list[str]) -> Iterator[list[str]]:
    yield words
    if WORDS_FOR_LOOSE_MATCH <= len(words) <= 60:
        yield from (
            words[:index] + words[index + 1 :] for index, word in enumerate(words) if word not in _KEY_WORDS
        )


class _Claim(NamedTuple):
    subject: frozenset[str]
    verb: str
    rest: list[str]
    announces_change: bool


def _claim(text: str) -> _Claim | None:
    text = re.sub(r"(?i)^(?:update|note|correction)\W+", "", text)
    if len(text) > 200 or not (verb := re.search(_ONE_VALUE, text, re.I)):
        return None
    subject, rest = (
        [
            word
            for word in re.findall(r"\w+", re.sub(_CUES, " ", part, flags=re.I))
            if word.lower() not in _FILLERS
        ]
        for part in (text[: verb.start()], text[verb.end() :])
    )
    has_cue = bool(re.search(_CUES, text, re.I))
    return (
        _Claim(frozenset(map(str.lower, subject)), verb[0].lower(), rest, has_cue)
        if subject and rest
        else None
    )


def _contradicts(old: _Claim, new: _Claim) -> bool:
    dropped, added = set(old.rest) - set(new.rest), set(new.rest) - set(old.rest)
    shared, is_personal = set(old.rest) & set(new.rest), not new.subject.isdisjoint({"we", "i"})
    if new.announces_change:
        return bool(shared) or (max(len(old.rest), len(new.rest)) <= 2 and not is_personal)
    if not 0 < len(dropped) == len(added) <= 2:
        return False
    if all(re.search(r"\d", word) for word in dropped | added):
        return True
    # One word for another of its kind: a name for a name, and not "Postgres" for "slow".
    if len(dropped) > 1 or min(dropped)[0].isupper() != min(added)[0].isupper():
        return False
    # A project may use many things, so "uses" needs the same stated purpose: "uses npm for packages".
    if new.verb.startswith(("use", "prefer", "require")):
        return old.rest[-1] in shared
    return bool(shared) or len(new.subject) > 1


def replacements(memories: Iterable[Memory]) -> dict[int, int]:
    """Each outdated fact's id, with the id of the newer one about the same subject."""
    standing: dict[tuple[object, ...], list[tuple[Memory, _Claim]]] = defaultdict(list)
    replaced = {}
    for memory in sorted(memories, key=lambda memory: (memory.at, memory.id)):
        is_statement = memory.source in ("human", "agent") or (
            memory.source == "import" and not (memory.thread or memory.author)
        )
        if not is_statement or not (claim := _claim(memory.text)):
            continue
        rivals = standing[memory.project, claim.subject]
        for old, old_claim in rivals[-20:]:
            may_retire = not old.pinned and (memory.source != "agent" or old.source == "agent")
            if may_retire and old.id not in replaced and _contradicts(old_claim, claim):
                replaced[old.id] = memory.id
        rivals.append((memory, claim))
    return replaced

"""Which memories say the same thing, and which fact replaces which. Neither needs a model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from storage.memories import Memory

SMALLEST_LOOSE_GROUP = 3
WORDS_FOR_LOOSE_MATCH = 6
# One such word turns a sentence round, so it is never the word that two duplicates may differ in.
_PIVOTS = {
    "not",
    "no",
    "never",
    "passed",
    "passes",
    "failed",
    "fails",
    "accepted",
    "rejected",
    "always",
    "done",
}
_CUES = r"\b(?:now|no longer|any ?more|instead|moved|changed|switched|renamed|replaced|migrated|currently)\b"
# Verbs that give their subject one value at a time. "Likes" and "has" do not.
_ONE_VALUE = r"\b(?:is|are|was|uses?|runs?|lives?|listens?|prefers?|requires?|defaults to|goes|go"
_ONE_VALUE += r"|happens?|works?|moved|changed|switched|migrated)\b|[=:]"
_FILLERS = {
    "the",
    "a",
    "an",
    "our",
    "my",
    "its",
    "to",
    "on",
    "at",
    "in",
    "of",
    "has",
    "have",
    "been",
    "for",
    "from",
}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def duplicate_groups(memories: Iterable[Memory]) -> list[list[Memory]]:
    """Each group is oldest first. Facts must match word for word, since a number may be their whole point."""
    exact: dict[tuple[object, ...], list[Memory]] = defaultdict(list)
    for memory in memories:
        exact[
            memory.store,
            memory.project,
            memory.thread,
            memory.author,
            " ".join(_words(memory.text)) or memory.text,
        ].append(memory)
    groups: list[list[Memory]] = []
    loose: list[list[list[Memory]]] = []
    leaders: dict[int, int] = {}
    for (store, *scope, text), same in exact.items():
        if store != "episodic" or same[0].author:
            groups.append(same)
            continue
        words = re.sub(r"\w*\d\w*", "0", str(text)).split()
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
            words[:index] + words[index + 1 :] for index, word in enumerate(words) if word not in _PIVOTS
        )


def _claim(text: str) -> tuple[frozenset[str], list[str], bool] | None:
    """A short statement's subject, the rest of it, and whether it announces a change."""
    lowered = re.sub(r"^(?:update|note|correction)\W+", "", text.lower())
    if len(lowered) > 200 or not (verb := re.search(_ONE_VALUE, lowered)):
        return None
    subject, rest = (
        [word for word in _words(re.sub(_CUES, " ", part)) if word not in _FILLERS]
        for part in (lowered[: verb.start()], lowered[verb.end() :])
    )
    return (frozenset(subject), rest, bool(re.search(_CUES, lowered))) if subject and rest else None


def _contradicts(subject: frozenset[str], old: list[str], new: list[str], announces_change: bool) -> bool:
    dropped, added, shared = set(old) - set(new), set(new) - set(old), set(old) & set(new)
    if announces_change:
        return bool(shared) or (max(len(old), len(new)) <= 2 and subject.isdisjoint({"we", "i"}))
    # The same words but for one value: "port 5432" and "port 6543", or a precise subject with a bare value.
    only_value_differs = 0 < len(dropped) == len(added) <= 2 and old[-len(dropped) :] != new[-len(added) :]
    is_numeric = all(any(letter.isdigit() for letter in word) for word in dropped | added)
    return (len(dropped) == len(added) == 1 or (only_value_differs and is_numeric)) and (
        bool(shared) or len(subject) > 1 or is_numeric
    )


def replacements(memories: Iterable[Memory]) -> dict[int, int]:
    """Each outdated fact's id, with the id of the newer one about the same subject."""
    standing: dict[tuple[object, ...], list[tuple[Memory, list[str]]]] = defaultdict(list)
    replaced = {}
    for memory in sorted(memories, key=lambda memory: (memory.at, memory.id)):
        is_statement = memory.source in ("human", "agent", "import") and not (memory.thread or memory.author)
        if not is_statement or not (claim := _claim(memory.text)):
            continue
        subject, rest, announces_change = claim
        rivals = standing[memory.project, subject]
        for old, old_rest in rivals[-20:]:
            may_retire = not old.pinned and (memory.source != "agent" or old.source == "agent")
            if (
                may_retire
                and old.id not in replaced
                and _contradicts(subject, old_rest, rest, announces_change)
            ):
                replaced[old.id] = memory.id
        rivals.append((memory, rest))
    return replaced

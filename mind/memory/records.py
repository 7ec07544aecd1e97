"""Memories that we write ourselves, around what someone said. These know their wording, an earlier release's too."""

import re

from mind.memory.forgotten import without_facts
from storage.tables.memories import Memory

OFFERED = "offered for review"
_CHANGES = r"[\d,]+ files?, \+\d"
_VERDICT = r"(?s)(My human \w+ [^(]*\()(.*?)(\), and said: .*|\))"
# By source, where the words stand that the record is about. The first pattern that matches holds.
_GIST = {
    "session": (r"\. It said: (.+)", r": (?:done|nothing|failed|blocked|timed-out|interrupted)\b.*?\. (.+)"),
    "review": (r", and said: (.+)", r"\((.*)\)$"),
    "guard": (r"^The guard refused `(.+?)`\. ",),
    "consolidation": (
        r"^(.+? tends to (?:work|fail).*?: it succeeded) \d",
        r"^This keeps happening, .*?: (.+)",
    ),
}


def is_record(memory: Memory) -> bool:
    return memory.source in _GIST


def offered_work(memory: Memory) -> bool:
    return memory.source == "session" and bool(re.search(f"; {_CHANGES}", memory.text))


def not_called_done(outcome: str) -> str:
    """Release 0.1.0 said "done" of work that had only been offered."""
    return re.sub(rf"\bdone(?=; (?:[^;]*; )?{_CHANGES})", OFFERED, outcome, count=1)


def retold(source: str, text: str) -> str:
    """As the agent is told it. Release 0.1.0 quoted a reply with its `Remember:` lines, all on one line."""
    if source == "session":
        return without_facts(not_called_done(text))
    if source == "review" and (parts := re.fullmatch(_VERDICT, text)):
        return f"{parts[1]}{without_facts(parts[2])}{parts[3]}"
    if source == "consolidation" and " What worked: " in text:
        return without_facts(text)
    return text


def gist_of(memory: Memory) -> str:
    """What it says beyond the frame that it shares with others of its kind. A statement has no frame."""
    text = retold(memory.source, memory.text)
    patterns = _GIST.get(memory.source, ())
    found = next(filter(None, (re.search(pattern, text, re.S) for pattern in patterns)), None)
    return found[1] if found and found[1] else text

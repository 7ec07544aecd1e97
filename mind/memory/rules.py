"""Pinned memories: which prompts each is a rule in, and which it finds no room in."""

import os
from dataclasses import dataclass

from mind.life import Life
from mind.wording import listed
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.tables import memories
from storage.tables.memories import Memory

HEADING = "Rules that your human has pinned:"


@dataclass(frozen=True)
class Pin:
    id: int
    text: str
    project: str
    # The projects whose prompts lack it. The empty name stands for every project that has no pins of its own.
    no_room_in: list[str]

    @property
    def reach(self) -> str:
        if not self.no_room_in:
            return f"a rule in every session{_in([self.project])}"
        where = "" if "" in self.no_room_in else _in(self.no_room_in)
        return f"not in force{where}: it finds no room within memory.prompt_characters"


def _in(projects: list[str]) -> str:
    return f" in {listed([os.path.basename(project) for project in projects])}" if any(projects) else ""


def _for_project(pinned: list[Memory], project: str) -> list[Memory]:
    return [memory for memory in pinned if memory.project in ("", project)]


def _line(memory: Memory) -> str:
    return f"\n- {memory.text}"


def _fitting(rules: list[Memory], room: int) -> list[Memory]:
    kept, room = [], room - len(HEADING)
    for rule in rules:
        if len(_line(rule)) <= room:
            kept.append(rule)
            room -= len(_line(rule))
    return kept


def paragraph(life: Life, db: Connection, project: str) -> str:
    rules = _for_project(memories.pinned(db), project)
    room = life.config.memory.prompt_characters
    if not (rules and room):
        return ""
    kept = _fitting(rules, room)
    return HEADING + "".join(map(_line, kept)) + no_room_note(len(rules) - len(kept))


def no_room_note(left_out: int) -> str:
    return f"\n({left_out} more found no room here.)" if left_out else ""


def pins(life: Life, db: Connection) -> list[Pin]:
    pinned, room = memories.pinned(db), life.config.memory.prompt_characters
    no_room_in: dict[int, list[str]] = {memory.id: [] for memory in pinned}
    for project in sorted({memory.project for memory in pinned}):
        rules = _for_project(pinned, project)
        for number in {rule.id for rule in rules} - {rule.id for rule in _fitting(rules, room)}:
            no_room_in[number].append(project)
    return [Pin(memory.id, memory.text, memory.project, no_room_in[memory.id]) for memory in pinned]


def require_room(life: Life, db: Connection, memory: Memory) -> None:
    """Refuses a pin that would not fit, beside the other rules, in every prompt that it belongs in."""
    pinned = [memory, *(rule for rule in memories.pinned(db) if rule.id != memory.id)]
    room = life.config.memory.prompt_characters
    for project in [memory.project] if memory.project else sorted({rule.project for rule in pinned}):
        needed = len(HEADING) + sum(len(_line(rule)) for rule in _for_project(pinned, project))
        if needed > room:
            raise IntrusiveError(
                f"Memory {memory.id} was not pinned: the rules would take {needed:,} characters of each prompt"
                f"{_in([project])}, and memory.prompt_characters is {room:,}."
            )

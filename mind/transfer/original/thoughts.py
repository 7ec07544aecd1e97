"""thoughts.json. Its prompts ran with no limits, so each is read for the permissions that it would need here."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from mind.transfer.original.fields import CatalogId, Printable, Row, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.room import FULL, Room
from mind.transfer.original.settings import OldConfig, take_setting
from mind.transfer.original.source import Source
from mind.wording import counted
from storage.settings.agent import Permission, Slot
from storage.settings.catalog import Kind, Thought, Weight
from storage.settings.draft import Draft

MAX_PROMPT_CHARACTERS = 8000
_CUES: dict[Permission, str] = {
    "browse_web": r"\b(brows(e|ing)|web|website|internet|online|news|https?)\b",
    "install_software": r"\b((re|un)?install\w*|apt|brew|pipx?|npm)\b",
    "post_online": r"^moltbook|\b((re|shit)?post(s|ing)?|(re)?tweet\w*|toot|publish\w*|upload\w*|upvote|e-?mail"
    r"|comment on|(on|to) (moltbook|twitter|mastodon|bluesky|reddit|discord|slack|x))\b",
    "push_code": r"\b(push(es|ing)?|pull request)\b",
}
# By a word of the id or a tag. The first match wins.
_KINDS: dict[Kind, set[str]] = {
    "social": {"social", "moltbook", "ask", "share"},
    "play": {"creative", "chaos", "play"},
    "fix": {"fix", "upgrade", "check"},
    "tidy": {"tidy", "tinker", "organize"},
    "reflect": {"reflect", "memory", "thought"},
    "build": {"build", "create", "pitch"},
}


def _fitting(prompt: str) -> str:
    if not 0 < len(prompt) <= MAX_PROMPT_CHARACTERS:
        raise ValueError(f"expected 1 to {MAX_PROMPT_CHARACTERS:,} characters")
    return prompt


class _Thought(Row):
    id: CatalogId
    prompt: Annotated[Printable, AfterValidator(_fitting)]
    weight: Weight = 1
    tags: list[Word] = Field(default=[])


class _Pool(Row):
    thoughts: list[Any] = Field(default=[])
    jitter_seconds: int | None = None
    timeout_seconds: int | None = None


class _Pools(Row):
    night: _Pool = Field(default_factory=_Pool)
    day: _Pool = Field(default_factory=_Pool)


class _Thoughts(Row):
    moods: _Pools
    special: _Pool = Field(default_factory=_Pool)
    stray: Any = Field(None, alias="check-sibling")


class _Hints(Row):
    light: list[CatalogId] = Field(default=[])
    heavy: list[CatalogId] = Field(default=[])


def take_thoughts(source: Source, intake: Intake, draft: Draft, config: OldConfig) -> None:
    for path in source.find("thoughts.json"):
        if document := source.document(path, _Thoughts):
            night = document.moods.night
            jitter = night.jitter_seconds and night.jitter_seconds // 60
            take_setting(source, intake, draft, path, {"agent.timeout_seconds": night.timeout_seconds})
            take_setting(source, intake, draft, path, {"schedule.jitter_minutes": jitter})
            _add(source, intake, draft, path, _tables(source, path, document.moods, config))
            if unused := len(document.special.thoughts) + bool(document.stray):
                source.skipped(path, f"{counted(unused, 'thought')} outside the two pools, which never ran")
            return


def _tables(source: Source, path: Path, pools: _Pools, config: OldConfig) -> dict[str, dict[str, Any]]:
    found = (source.document(hints, _Hints) for hints in source.find("model_hints.json"))
    hints = next(filter(None, found), _Hints())
    tables: dict[str, dict[str, Any]] = {}
    slots: dict[Slot, _Pool] = {"night": pools.night, "day": pools.day}
    for slot, pool in slots.items():
        for row in source.check_each(path, _Thought, pool.thoughts, slot):
            table, earlier = _table(row, slot, hints, config), tables.get(row.id)
            if earlier is None:
                tables[row.id] = table
            elif earlier["slot"] != "night" or slot == "night":
                source.skipped(path, f"it is in the {slot} pool twice", row.id)
            elif earlier["prompt"] == row.prompt:
                earlier |= {"slot": "both", "weight": min(earlier["weight"], row.weight)}
            else:
                tables.setdefault(f"{row.id}-day", table)
    return tables


def _table(row: _Thought, slot: Slot, hints: _Hints, config: OldConfig) -> dict[str, Any]:
    words = {*re.split("[-_]", row.id), *row.tags}
    text = f"{row.id.replace('_', ' ')} {' '.join(row.prompt.lower().split())}"
    needs = [permission for permission, cue in _CUES.items() if re.search(cue, text)]
    posts = "post_online" in needs
    switches = {"moltbook": config.integrations.moltbook, "telegram": config.integrations.telegram}
    # A prompt that only mentions a service in passing still makes sense without it.
    is_off = any(
        not it.enabled and (name in words or (posts and name in text)) for name, it in switches.items()
    )
    effort = "light" if row.id in hints.light else "heavy" if row.id in hints.heavy else "standard"
    return {
        "slot": slot,
        "kind": next((kind for kind, cues in _KINDS.items() if cues & words), "explore"),
        "produces": "change" if slot == "night" and not posts else "message",
        "weight": row.weight,
        "effort": effort,
        "needs": needs,
        "enabled": not is_off,
        "prompt": row.prompt,
    }


def _add(source: Source, intake: Intake, draft: Draft, path: Path, tables: dict[str, dict[str, Any]]) -> None:
    present, room = draft.catalog.thoughts, Room(draft.home.thoughts)
    for thought_id, table in tables.items():
        if re.fullmatch(r"agenda-\d+", thought_id):
            source.skipped(path, "that id stands for an agenda item here", thought_id)
        elif not (digest := intake.claim("thoughts", thought_id)):
            continue
        elif thought_id in present:
            if present[thought_id] != Thought.model_validate(table):
                source.skipped(path, "this home keeps its own thought of that id", thought_id)
            intake.leave("thoughts", digest)
        elif room.admits(table):
            draft.add_thought(thought_id, table)
            intake.take("thoughts", digest)
        else:
            source.skipped(path, FULL, thought_id)
            break
    if off := [name for name, table in draft.thoughts.items() if not table["enabled"]]:
        source.report.notes.append(
            f"Disabled in thoughts.toml, as their integration was off: {', '.join(off)}."
        )
    guarded = {"install_software", "post_online", "push_code"}
    if asking := [name for name, t in draft.thoughts.items() if t["enabled"] and guarded & set(t["needs"])]:
        source.report.notes.append(f"These need permission to install, post or push: {', '.join(asking)}.")

"""Imports an intrusive-thoughts folder. A dry run does all the same reading, and stops short of saving."""

import os
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from mind.transfer.original.history import take_history
from mind.transfer.original.intake import Intake
from mind.transfer.original.keepsakes import take_achievements, take_journal
from mind.transfer.original.memories import take_memories
from mind.transfer.original.moods import take_moods
from mind.transfer.original.saving import save
from mind.transfer.original.settings import OldConfig, read_config, take_settings
from mind.transfer.original.source import Source
from mind.transfer.original.thoughts import take_thoughts
from mind.transfer.original.trust import take_trust
from mind.transfer.original.working_notes import take_buffer, take_log
from mind.transfer.report import Report
from storage.db.imports import holdings_of
from storage.errors import IntrusiveError
from storage.home import Home
from storage.locks import lock
from storage.settings.draft import Draft

# config.json is too common a name to tell by, so it counts only for what it holds.
_TELLTALES = (
    *(
        "history.json",
        "moods.json",
        "thoughts.json",
        "today_mood.json",
        "mood_history.json",
        "mood_patterns.md",
    ),
    *("achievements_earned.json", "memory_store", "trust_store", "buffer/working_buffer.json"),
    *("wal/wal-*.json", "journal/????-??-??.md"),
)
_LEFT_BEHIND = {
    "private messages, which are never read": ("human_mood.json",),
    "worked out again from the history": ("streaks.json", "night_summary.json", "evolution"),
    "the state of the old install": ("today_schedule.json", "health", "log", "moltbook_status.json"),
    "nothing here uses it": ("presets", "genuineness_data.json", "priorities.json", "soundtracks.json"),
}


def import_original(home: Home, folder: Path, now: datetime, *, dry_run: bool) -> Report:
    folder, report = Path(os.path.realpath(folder)), Report()
    source = Source(folder, report)
    config = read_config(source, Draft(home).config.schedule.timezone)
    _check_fit(home, source, config)
    # Two imports at once would each find the same rows new.
    with nullcontext() if dry_run else lock(home, "import"):
        draft, intake = Draft(home), Intake(holdings_of(home), report, now)
        take_settings(source, intake, draft, config)
        take_moods(source, intake, draft)
        take_thoughts(source, intake, draft, config)
        take_history(source, intake, draft.config.schedule)
        for take in (take_memories, take_trust, take_log, take_buffer, take_journal, take_achievements):
            take(source, intake)
        for reason, names in _LEFT_BEHIND.items():
            if present := source.find(*names):
                report.skipped.append(f"{', '.join(map(source.name, present))}: {reason}")
        if dry_run:
            draft.checked_texts()
        else:
            save(intake, draft)
    return report


def _check_fit(home: Home, source: Source, config: OldConfig) -> None:
    folder = source.folders[0]
    has_own_config = config.model_fields_set & {"human", "scheduling"} or config.agent.name
    if not (has_own_config or any(any(place.glob(name)) for place in source.folders for name in _TELLTALES)):
        raise IntrusiveError(
            f"{folder} is neither an intrusive-thoughts folder (with history.json, moods.json and so on) nor an "
            "export of a home." + "".join(f"\n{line}" for line in source.report.damaged)
        )
    if Path(home.root).is_relative_to(folder):
        raise IntrusiveError(
            f"The home, {home.root}, is inside the folder to import, which must not change. Point INTRUSIVE_HOME "
            "somewhere else."
        )
    if home.is_demo:
        raise IntrusiveError("This home is a demo, where real records would mix with made-up ones.")

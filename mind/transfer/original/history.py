"""The days that were lived: each one's mood, and its results as self-reported sessions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date, timedelta
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, Field

from mind.calendar import day_of
from mind.day.mood import Signs
from mind.session.manual import ENERGY, VIBE
from mind.transfer.original.fields import CatalogId, Date, Gist, Row, Stamp, Text, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from storage.settings.agent import ScheduleSettings, Slot
from storage.tables.days import Day
from storage.tables.sessions import Session

# The original's last night session began at 07:17, after its ritual, and no pop-in came before 08:00.
DAY_BEGINS_AT_HOUR = 8
NIGHT_OVERRUN = timedelta(hours=3)
_NOT_MOODS = ("", "day", "night", "unknown", "none", "priority")


def _on_scale(scale: dict[str, int]) -> AfterValidator:
    def known(word: str) -> str:
        if word not in scale:
            raise ValueError(f"expected one of {', '.join(scale)}")
        return word

    return AfterValidator(known)


class _Result(Row):
    timestamp: Stamp
    mood: Word = ""
    thought_id: Text = ""
    summary: Text = ""
    gist: Gist = Field("", validation_alias=AliasChoices("summary"))
    energy: Annotated[Word, _on_scale(ENERGY)] = "neutral"
    vibe: Annotated[Word, _on_scale(VIBE)] = "neutral"
    shipped: bool = False
    skills_used: list[Text] = Field(default=[])
    duration_sec: float | None = Field(None, ge=0, le=7 * 24 * 3600)


class _DaysMood(Row):
    date: Date
    mood: CatalogId = Field(validation_alias=AliasChoices("mood_id", "mood", "id"))
    drifted_to: CatalogId | None = None


def take_history(source: Source, intake: Intake, schedule: ScheduleSettings) -> None:
    moods = _take_days(source, intake, day_of(intake.now, schedule))
    for path in source.find("history.json"):
        # Rows have no id, so identical ones are told apart by counting. A second copy of the file adds none.
        repeats: Counter[object] = Counter()
        at = None
        for row in source.rows(path, _Result):
            identity = (row.timestamp.isoformat(), row.thought_id, row.gist)
            repeats[identity] += 1
            at = source.moment(row.timestamp, after=at)
            is_early = at.astimezone(source.zone).hour < DAY_BEGINS_AT_HOUR
            slot: Slot = "night" if row.mood == "night" or (row.mood != "day" and is_early) else "day"
            day = day_of(at - NIGHT_OVERRUN if slot == "night" else at, schedule)
            session = Session(0, day, slot, "done", at, "manual", ended_at=at, self_reported=True)
            _fill(session, row, moods.get(day))
            intake.offer("sessions", session, *identity, repeats[identity])


def _fill(session: Session, row: _Result, days_mood: str | None) -> None:
    session.thought, session.summary = row.thought_id[:200] or "unknown", row.summary
    session.mood = days_mood if row.mood in _NOT_MOODS else row.mood[:60]
    session.energy, session.vibe = ENERGY[row.energy], VIBE[row.vibe]
    session.tags = [
        "imported",
        *(["shipped"] if row.shipped else []),
        *(f"skill:{s}" for s in row.skills_used if s),
    ]
    session.duration_seconds = row.duration_sec


def _take_days(source: Source, intake: Intake, today: date) -> dict[date, str]:
    moods: dict[date, str] = {}
    for name, row in _recorded_moods(source):
        if row.mood in _NOT_MOODS or row.date in moods:
            continue
        moods[row.date] = row.mood
        if row.date > today:
            source.report.skipped.append(f"{name}: the mood of {row.date}, a day that has not begun here")
        elif digest := intake.claim("days", row.date):
            if row.date in intake.holdings.days:
                intake.leave("days", digest)
            else:
                day = Day(
                    row.date, row.mood, "It was drawn before the move.", "", 0.5, [], signs=asdict(Signs())
                )
                day.drifted_to = row.drifted_to if row.drifted_to != row.mood else None
                intake.take("days", digest, day)
    return moods


def _recorded_moods(source: Source) -> Iterator[tuple[str, _DaysMood]]:
    """Each day's mood, from the most reliable file first. Most installs have only the Markdown log."""
    for path in source.find("today_mood.json"):
        if row := source.document(path, _DaysMood):
            yield source.name(path), row
    for path in source.find("mood_history.json"):
        yield from ((source.name(path), row) for row in source.rows(path, _DaysMood, "history"))
    for path in source.find("mood_patterns.md"):
        heading = ""
        for number, line in enumerate((source.text(path) or "").split("\n"), start=1):
            if line.lstrip().startswith("## "):
                heading = line.strip()[3:]
            elif mood := re.match(r"\s*\*\*mood:\*\*(.*)", line, re.IGNORECASE):
                entry = source.check(path, f"line {number}", _DaysMood, {"date": heading, "mood": mood[1]})
                yield from [(source.name(path), entry)] if entry else []

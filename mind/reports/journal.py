"""The daily journal. Its wording follows from each session's record, and the agent is only ever quoted."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from mind.calendar import day_of
from mind.life import Life
from mind.wording import as_clause, counted, shortened
from storage.tables import sessions
from storage.tables.awards import AWARDS
from storage.tables.days import Day, days_between
from storage.tables.journal_pages import pages_between
from storage.tables.sessions import Judgement, Session

_TALLY = {
    "accepted": "accepted",
    "done": "done with no verdict yet",
    "self-reported": "self-reported",
    "rejected": "rejected",
    "not done": "not done",
}
_MARKS = {"accepted": "✓", "done": "•", "self-reported": "?", "rejected": "✗", "not done": "✗"}
_FAILURES = {
    "failed": "failed",
    "nothing": "came to nothing",
    "blocked": "was blocked",
    "timed-out": "timed out",
    "interrupted": "was interrupted",
}


@dataclass(frozen=True)
class JournalEntry:
    day: date
    mood: str | None
    text: str


def journal_view(life: Life, last_day: date, days: int) -> list[JournalEntry]:
    """An entry for each day on which something happened, oldest first."""
    first_day = last_day - timedelta(days=min(days, last_day.toordinal()) - 1)
    with life.database.lease() as db:
        lived = {day.day: day for day in days_between(db, first_day, last_day)}
        held = sessions.between(db, first_day, last_day)
        judgements = sessions.judgements_on(db, first_day, last_day)
        pages = {page.day: page.text for page in pages_between(db, first_day, last_day)}
        awards = AWARDS.select(db)
    by_day: dict[date, list[Session]] = {day: [] for day in sorted({*lived, *pages, *(s.day for s in held)})}
    for session in held:
        by_day[session.day].append(session)
    entries = []
    for day, own in by_day.items():
        earned = [award.name for award in awards if day_of(award.earned_at, life.config.schedule) == day]
        text = _entry(life, lived.get(day), own, judgements, earned)
        text += f"\n\nImported, as it was written then:\n{pages[day]}" if day in pages else ""
        entries.append(JournalEntry(day, lived[day].mood if day in lived else None, text))
    return entries


def _ending(session: Session, judgement: Judgement) -> str:
    """The end of a sentence that says how it went."""
    if session.status != "done":
        kept = ", though you accepted what it left" * (judgement.verdict == "accepted")
        return f"{_FAILURES[session.status]} ({shortened(session.reason)}){kept}"
    facts = [
        session.changes,
        session.check_result and f"check {session.check_result}",
        *map(as_clause, session.warnings[:1]),
    ]
    evidence = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
    because = f", because: {shortened(judgement.verdict_reason)}" if judgement.verdict_reason else ""
    return {
        "accepted": f"was accepted{evidence}",
        "rejected": f"was rejected{evidence}{because}",
        "not done": "went badly, by my own report",
        "self-reported": "has only my own report, which nothing has checked",
        "done": f"waits for your review{evidence}" if judgement.verdict else f"was done{evidence}",
    }[judgement.result]


def _entry(
    life: Life, day: Day | None, held: list[Session], judgements: dict[int, Judgement], earned: list[str]
) -> str:
    results = [(s, judgements[s.id].result, _ending(s, judgements[s.id])) for s in held if s.has_result]
    counts = Counter(result for _, result, _ in results)
    tally = ", ".join(f"{counts[result]} {words}" for result, words in _TALLY.items() if counts[result])
    closing = [f"{counted(len(results), 'session')}: {tally}." if results else "No session ran."]
    if skipped := [session for session in held if session.status == "skipped"]:
        closing.append(f"{len(skipped)} skipped (the last: {shortened(skipped[-1].reason, 120)}).")
    if paid := [session.cost_usd for session in held if session.dispatched and session.has_result]:
        closing.append(_cost(paid))
    closing += [f"Earned: {', '.join(earned)}."] * bool(earned)
    moods = [life.catalog.mood(name).label for name in (day.mood, day.drifted_to) if name] if day else []
    if life.config.journal.style == "bullets":
        lines = [_bullet(life, *result) for result in results]
        return "\n".join(filter(None, [" → ".join(moods), *lines, " ".join(closing)]))
    opening = f"I woke up {', and the day turned me '.join(moods)}." if moods else ""
    stories = (
        " ".join(_sentence(life, *result) for result in results if result[0].slot == slot)
        for slot in ("day", "night")
    )
    return "\n\n".join(filter(None, [opening, *stories, " ".join(closing)]))


def _cost(costs: list[float | None]) -> str:
    unknown = costs.count(None)
    known = f"It cost ${sum(filter(None, costs)):.2f}." * (unknown < len(costs))
    return f"{known} The cost of {counted(unknown, 'session')} is not known.".strip() if unknown else known


def _time_and_name(life: Life, session: Session) -> tuple[str, str]:
    at = life.local(session.started_at or session.created_at)
    return f"{at:%H:%M}", shortened(session.task, 60) or str(session.thought)


def _quote(session: Session, result: str) -> str:
    # What an agent claims of work that was seen to fail, or was turned down, is left out.
    is_fit = session.status == "done" and result != "rejected"
    return f"“{shortened(session.summary, 160)}”" if is_fit and session.summary.strip() else ""


def _bullet(life: Life, session: Session, result: str, ending: str) -> str:
    (at, name), quote = _time_and_name(life, session), _quote(session, result)
    return f"{_MARKS[result]} {at} {name} {ending}" + (f": {quote}" if quote else "")


def _sentence(life: Life, session: Session, result: str, ending: str) -> str:
    (at, name), quote = _time_and_name(life, session), _quote(session, result)
    verb = "worked on" if session.slot == "night" else "popped in with"
    link = "but" if _MARKS[result] == "✗" else "and"
    return f"At {at} I {verb} {name}, {link} it {ending}." + (f" I said: {quote}" if quote else "")

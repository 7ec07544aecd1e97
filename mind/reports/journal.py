"""The daily journal. Its wording follows from each session's record, and the agent is only ever quoted."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, timedelta

from mind.calendar import day_of
from mind.life import Life
from mind.wording import as_clause, counted, plain_task, shortened, tokens, tokens_used
from mind.work.reply import read_reply
from storage.tables import remarks, sessions
from storage.tables.awards import AWARDS
from storage.tables.days import Day, days_between
from storage.tables.journal_pages import pages_between
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import Judgement, Session

_TALLY = {
    "accepted": "accepted",
    "done": "done with no verdict yet",
    "self-reported": "self-reported",
    "question": "with a question",
    "unfinished": "unfinished",
    "rejected": "rejected",
    "reverted": "reverted",
    "not done": "not done",
}
_SYMBOLS = {
    "accepted": "✓",
    **dict.fromkeys(("done", "unfinished"), "•"),
    **dict.fromkeys(("self-reported", "question"), "?"),
    **dict.fromkeys(("rejected", "reverted", "not done"), "✗"),
}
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
        work = {r.id: r for r in REVIEWS.with_keys(db, [session.work for session in held if session.work])}
        sent_back = remarks.sent_back(db)
        pages = {page.day: page.text for page in pages_between(db, first_day, last_day)}
        awards = AWARDS.select(db)
    by_day: dict[date, list[Session]] = {day: [] for day in sorted({*lived, *pages, *(s.day for s in held)})}
    for session in held:
        by_day[session.day].append(session)
    outcomes = {
        s.id: _outcome(s, judgements[s.id], work.get(s.work or 0), s.work in sent_back)
        for s in held
        if s.has_result
    }
    entries = []
    for day, own in by_day.items():
        earned = [award.name for award in awards if day_of(award.earned_at, life.config.schedule) == day]
        text = _entry(life, lived.get(day), own, outcomes, earned)
        text += f"\n\nImported, as it was written then:\n{pages[day]}" if day in pages else ""
        entries.append(JournalEntry(day, lived[day].mood if day in lived else None, text))
    return entries


def is_unfinished(session: Session) -> bool:
    return session.cause == "unfinished" or bool(
        session.changes and session.status == "done" and read_reply(session.summary).says("unfinished")
    )


def _only_asked(session: Session) -> bool:
    return bool(session.status == "nothing" and session.work and read_reply(session.summary).question)


def how_it_fell_short(session: Session, reason: str) -> str:
    """For a session that was not done: the end of a sentence."""
    if _only_asked(session):
        return "ended with a question for you"
    return f"{'was left unfinished' if is_unfinished(session) else _FAILURES[session.status]} ({as_clause(reason)})"


def _outcome(session: Session, judgement: Judgement, work: Review | None, sent_back: bool) -> tuple[str, str]:
    """A key of the tally, and the end of a sentence that says how it went."""
    is_reverted = work is not None and work.status == "reverted" and judgement.verdict == "rejected"
    if session.status != "done":
        kept = ", though you accepted what it left" if judgement.verdict == "accepted" else ""
        if is_reverted:
            kept = ", and you accepted and then reverted what it left"
        result = (
            "question" if _only_asked(session) else "unfinished" if is_unfinished(session) else "not done"
        )
        return result, how_it_fell_short(session, shortened(session.reason)) + kept
    if is_reverted:
        judgement = replace(judgement, result="reverted")
    facts = [
        session.changes,
        session.check_result and f"check {session.check_result}",
        "unfinished" if is_unfinished(session) else "",
        "with a question" if session.work and read_reply(session.summary).question else "",
        *map(as_clause, session.warnings[:1]),
    ]
    evidence = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
    because = f", because: {shortened(judgement.verdict_reason)}" if judgement.verdict_reason else ""
    if judgement.verdict:
        undecided = "was sent back" if sent_back else "waits for your review"
    else:
        undecided = "was taken further later" if work and work.session != session.id else "was done"
    ending = {
        "accepted": f"was accepted{evidence}",
        "rejected": f"was rejected{evidence}{because}",
        "reverted": f"was accepted and then reverted{evidence}{because}",
        "not done": "went badly, by my own report",
        "self-reported": "has only my own report, which nothing has checked",
        "done": f"{undecided}{evidence}",
    }[judgement.result]
    return "unfinished" if judgement.result == "done" and is_unfinished(session) else judgement.result, ending


def _entry(
    life: Life, day: Day | None, held: list[Session], outcomes: dict[int, tuple[str, str]], earned: list[str]
) -> str:
    results = [(session, *outcomes[session.id]) for session in held if session.has_result]
    counts = Counter(result for _, result, _ in results)
    tally = ", ".join(f"{counts[result]} {words}" for result, words in _TALLY.items() if counts[result])
    closing = [f"{counted(len(results), 'session')}: {tally}." if results else "No session ran."]
    if skipped := [session for session in held if session.status == "skipped"]:
        closing.append(f"{len(skipped)} skipped (the last: {shortened(skipped[-1].reason, 120)}).")
    ran = [session for session in held if session.dispatched and session.has_result]
    if paid := [session.cost_usd for session in ran if not session.notional]:
        closing.append(_cost(paid))
    if used := tokens_used(*(session for session in ran if session.notional)):
        closing.append(f"It used {tokens(used)} of the subscription.")
    if earned:
        closing.append(f"Earned: {', '.join(earned)}.")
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
    known = f"It cost ${sum(filter(None, costs)):.2f}." if unknown < len(costs) else ""
    return f"{known} The cost of {counted(unknown, 'session')} is not known.".strip() if unknown else known


def _time_and_name(life: Life, session: Session) -> tuple[str, str]:
    at = life.local(session.started_at or session.created_at)
    return f"{at:%H:%M}", shortened(plain_task(session.task), 60) or str(session.thought)


def _quote(session: Session, result: str) -> str:
    # What an agent claims of work that was seen to fail, or was turned down, is left out.
    is_fit = session.status == "done" and result not in ("rejected", "reverted")
    # A later paragraph may be a repair's, and would read as part of the first.
    first, more, _ = read_reply(session.summary).prose.partition("\n\n")
    return f"“{shortened(first + ' …' if more else first, 160)}”" if is_fit and first else ""


def _bullet(life: Life, session: Session, result: str, ending: str) -> str:
    (at, name), quote = _time_and_name(life, session), _quote(session, result)
    return f"{_SYMBOLS[result]} {at} {name} {ending}" + (f": {quote}" if quote else "")


def _sentence(life: Life, session: Session, result: str, ending: str) -> str:
    (at, name), quote = _time_and_name(life, session), _quote(session, result)
    verb = "worked on" if session.slot == "night" else "popped in with"
    link = "but" if _SYMBOLS[result] == "✗" else "and"
    return f"At {at} I {verb} {name}, {link} it {ending}." + (f" I said: {quote}" if quote else "")

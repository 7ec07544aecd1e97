"""The morning brief: what happened since yesterday's ritual, in a minute's reading."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from mind.calendar import ONE_DAY
from mind.health.checks import Check
from mind.life import Life
from mind.reports.day import MoodView, Plan, mood_view, plan_view
from mind.reports.history import SessionView, session_view
from mind.reports.review import Item, list_view
from mind.wording import as_clause, shortened
from storage.tables import decisions, sessions
from storage.tables.decisions import Decision

LINES_PER_SECTION = 6


@dataclass(frozen=True)
class Brief:
    agent: str
    mood: MoodView
    schedule: Plan
    sessions: list[SessionView]
    refused: list[Decision]
    to_decide: list[Item]
    attention: list[str]
    cost_usd: float
    unknown_cost: int
    text: str = ""


def brief_view(life: Life, checks: list[Check]) -> Brief:
    to_decide = list_view(life)
    with life.database.kept_open():
        mood, plan = mood_view(life), plan_view(life)
        with life.database.lease() as db:
            since_yesterday = sessions.since_day(db, life.today() - ONE_DAY)
            recent = [s for s in since_yesterday if s.status not in ("waiting", "running")]
            calls = [call for s in recent if s.guarded for call in decisions.of_session(db, s.id)]
    paid = [session for session in recent if session.dispatched]
    brief = Brief(
        agent=life.config.agent.name,
        mood=mood,
        schedule=plan,
        sessions=[session_view(life, session) for session in recent],
        refused=[life.localised(call) for call in calls if call.verdict != "pass"],
        to_decide=to_decide,
        attention=[str(check) for check in checks if _needs_attention(check)],
        cost_usd=sum(session.cost_usd or 0 for session in paid),
        unknown_cost=sum(session.cost_usd is None for session in paid),
    )
    return replace(brief, text=_as_text(brief))


def _needs_attention(check: Check) -> bool:
    # Someone who runs everything by hand need not be told each morning that nothing is scheduled.
    return check.light == "red" or (check.light == "yellow" and check.part not in ("scheduler", "ritual"))


def _section(title: str, entries: Iterable[str], where: str) -> list[str]:
    lines = [f"- {entry}" for entry in entries]
    more = [f"- and {len(lines) - LINES_PER_SECTION} more: intrusive {where}"] * (
        len(lines) > LINES_PER_SECTION
    )
    return ["", title, *lines[:LINES_PER_SECTION], *more] if lines else []


def _name(session: SessionView) -> str:
    return shortened(session.task, 50) or str(session.thought)


def _evidence(session: SessionView) -> str:
    if session.self_reported:
        return "self-reported"
    check = session.check_result and f"check {session.check_result}"
    cost = "cost unknown" if session.cost_usd is None else f"${session.cost_usd:.2f}"
    unguarded = "unguarded" if session.is_unguarded else ""
    facts = [session.changes, check or ("no check" if session.changes else ""), cost, unguarded]
    return "; ".join(filter(None, [*facts, *map(as_clause, session.warnings[:2])]))


def _as_text(view: Brief) -> str:
    mood, held = view.mood, view.sessions
    planned = view.schedule.ahead
    pop_ins = ", ".join(f"{row.at:%H:%M}" for row in planned if row.slot == "day")
    night = [row.at for row in planned if row.slot == "night"]
    tonight = (
        f"{len(night)} night session{'s' * (len(night) > 1)} from {night[0]:%H:%M}"
        if night
        else "no night sessions"
    )
    done = sorted((s for s in held if s.status == "done"), key=lambda s: (not s.changes, -s.id))
    undone = [s for s in reversed(held) if s.status not in ("done", "skipped")]
    unknown = f", plus {view.unknown_cost} of unknown cost" if view.unknown_cost else ""
    lines = [
        f"{mood.emoji} {view.agent} is {mood.name} on {mood.day:%A %d %B}. {mood.flavour}".strip(),
        f"Ahead: {f'pop-ins at {pop_ins}' if pop_ins else 'no pop-ins'}; {tonight}.",
        f"Since yesterday: {len(done)} of {len(held)} sessions done, ${view.cost_usd:.2f}{unknown}."
        if held
        else "No session has run since yesterday.",
        *_section("Needs attention", (shortened(text, 260) for text in view.attention), "status"),
        *_section(
            "Done", (f"{_name(s)} ({_evidence(s)}): {shortened(s.summary, 110)}" for s in done), "history"
        ),
        *_section(
            "Not done",
            [f"{_name(s)} {s.status} ({_evidence(s)}): {shortened(s.reason, 110)}" for s in undone]
            + _skips(held),
            "history",
        ),
        *_section("Guard", dict.fromkeys(map(_refusal, view.refused)), "guard log"),
        *_section("Worth having? It learns from your answer", _unrated(done), "history"),
        *_section("To decide", map(_decision, view.to_decide), "review list"),
    ]
    return "\n".join(lines)


def _skips(held: list[SessionView]) -> list[str]:
    """A line for each cause, in the words of its latest skip."""
    reasons: dict[str, list[str]] = {}
    for session in held:
        if session.status == "skipped":
            reasons.setdefault(session.cause or session.reason, []).append(session.reason)
    return [
        f"{len(alike)} skipped{', the last' * (len(set(alike)) > 1)}: {shortened(alike[-1], 110)}"
        for alike in reasons.values()
    ]


def _unrated(done: list[SessionView]) -> list[str]:
    messages = [f"{s.id} ({_name(s)})" for s in done if not (s.changes or s.rating)][:LINES_PER_SECTION]
    return [f"intrusive rate ID good, or bad, for {', '.join(messages)}"] * bool(messages)


def _refusal(call: Decision) -> str:
    action = (
        {"block": "blocked", "ask": "refused"}[call.verdict] if call.enforced else "let through, observing:"
    )
    return f"{action} {shortened(call.subject or call.tool, 70)} [{call.rule}]"


def _decision(item: Item) -> str:
    commands = f"intrusive review show {item.id}, then intrusive review accept {item.id} or reject {item.id}"
    facts = ", ".join(
        [*item.evidence, *dict.fromkeys(f"warning: {warning['kind']}" for warning in item.warnings)]
    )
    return f"{item.kind}, {shortened(item.title, 70)}{f' ({facts})' if facts else ''}\n  {commands}"

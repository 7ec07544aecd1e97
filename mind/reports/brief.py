"""The morning brief: what happened since yesterday's ritual, in a minute's reading."""

from collections import Counter
from collections.abc import Iterable

from mind.calendar import ONE_DAY
from mind.health.checks import Check
from mind.life import Life
from mind.messages import BRIEF_TOPIC, tell
from mind.reports import review, views
from mind.reports.status import watch
from mind.reports.views import View
from mind.wording import shortened
from storage.tables import decisions, sessions
from storage.tables.days import DAYS
from storage.tables.outbox import was_queued
from world.channels import enabled_channels

LINES_PER_SECTION = 6


def brief_view(life: Life) -> View:
    schedule, mood = views.schedule_view(life), views.mood_view(life)
    with life.database.lease() as db:
        recent = [
            s
            for s in sessions.since_day(db, life.today() - ONE_DAY)
            if s.status not in ("waiting", "running")
        ]
        refused = [
            call
            for s in recent
            if s.guarded
            for call in decisions.of_session(db, s.id)
            if call.verdict != "pass"
        ]
    paid = [session for session in recent if session.dispatched]
    view: View = {
        "agent": life.config.agent.name,
        "mood": mood,
        "schedule": schedule,
        "sessions": [views.session_view(life, session) for session in recent],
        "refused": [views.record_view(life, call) for call in refused],
        "to_decide": [*map(vars, review.list_view(life))],
        "attention": [str(check) for check in watch(life) if _needs_attention(check)],
        "cost_usd": sum(session.cost_usd or 0 for session in paid),
        "unknown_cost": sum(session.cost_usd is None for session in paid),
    }
    return view | {"text": _as_text(view)}


def _needs_attention(check: Check) -> bool:
    # Someone who runs everything by hand need not be told each morning that nothing is scheduled.
    return check.light == "red" or (check.light == "yellow" and check.part not in ("scheduler", "ritual"))


def send_brief(life: Life, text: str) -> None:
    if life.config.notify.morning_brief:
        with life.database.lease() as db:
            tell(life, db, _topic(life), text)


def send_if_missed(life: Life) -> None:
    """A ritual that dies after it has drawn the mood is not held again."""
    if not (life.config.notify.morning_brief and enabled_channels(life.config.notify)):
        return
    with life.database.lease() as db:
        day, was_sent = DAYS.get(db, life.today()), was_queued(db, _topic(life))
    if day and day.ritual_at and not was_sent:
        send_brief(life, brief_view(life)["text"])


def _topic(life: Life) -> str:
    return f"{BRIEF_TOPIC} {life.today()}"


def _section(title: str, entries: Iterable[str], where: str) -> list[str]:
    lines = [f"- {entry}" for entry in entries]
    more = [f"- and {len(lines) - LINES_PER_SECTION} more: intrusive {where}"] * (
        len(lines) > LINES_PER_SECTION
    )
    return ["", title, *lines[:LINES_PER_SECTION], *more] if lines else []


def _name(session: View) -> str:
    return shortened(session["task"], 50) or session["thought"]


def _evidence(session: View) -> str:
    if session["self_reported"]:
        return "self-reported"
    check = session["check_result"] and f"check {session['check_result']}"
    cost = "cost unknown" if session["cost_usd"] is None else f"${session['cost_usd']:.2f}"
    unguarded = "unguarded" if session["guarded"] is False else ""
    facts = [session["changes"], check or ("no check" if session["changes"] else ""), cost, unguarded]
    return "; ".join(filter(None, [*facts, *session["warnings"][:2]]))


def _as_text(view: View) -> str:
    mood, held = view["mood"], view["sessions"]
    planned = [row for row in view["schedule"]["sessions"] if row["status"] == "planned"]
    pop_ins = ", ".join(f"{row['at']:%H:%M}" for row in planned if row["slot"] == "day")
    night = [row["at"] for row in planned if row["slot"] == "night"]
    tonight = (
        f"{len(night)} night session{'s' * (len(night) > 1)} from {night[0]:%H:%M}"
        if night
        else "no night sessions"
    )
    done = sorted((s for s in held if s["status"] == "done"), key=lambda s: (not s["changes"], -s["id"]))
    undone = [s for s in reversed(held) if s["status"] not in ("done", "skipped")]
    skips = Counter(s["reason"].partition(" by ")[0] for s in held if s["status"] == "skipped")
    unknown = f", plus {view['unknown_cost']} of unknown cost" if view["unknown_cost"] else ""
    lines = [
        f"{mood['emoji']} {view['agent']} is {mood['name']} on {mood['day']:%A %d %B}. {mood['flavour']}".strip(),
        f"Ahead: {f'pop-ins at {pop_ins}' if pop_ins else 'no pop-ins'}; {tonight}.",
        f"Since yesterday: {len(done)} of {len(held)} sessions done, ${view['cost_usd']:.2f}{unknown}."
        if held
        else "No session has run since yesterday.",
        *_section("Needs attention", (shortened(text, 260) for text in view["attention"]), "status"),
        *_section(
            "Done", (f"{_name(s)} ({_evidence(s)}): {shortened(s['summary'], 110)}" for s in done), "history"
        ),
        *_section(
            "Not done",
            [f"{_name(s)} {s['status']} ({_evidence(s)}): {shortened(s['reason'], 110)}" for s in undone]
            + [f"{count} skipped: {shortened(reason, 110)}" for reason, count in skips.items()],
            "history",
        ),
        *_section("Guard", dict.fromkeys(map(_refusal, view["refused"])), "guard log"),
        *_section("Worth having? It learns from your answer", _unrated(done), "history"),
        *_section("To decide", map(_decision, view["to_decide"]), "review list"),
    ]
    return "\n".join(lines)


def _unrated(done: list[View]) -> list[str]:
    messages = [f"{s['id']} ({_name(s)})" for s in done if not (s["changes"] or s["rating"])][
        :LINES_PER_SECTION
    ]
    return [f"intrusive rate ID good, or bad, for {', '.join(messages)}"] * bool(messages)


def _refusal(call: View) -> str:
    action = (
        {"block": "blocked", "ask": "refused"}[call["verdict"]]
        if call["enforced"]
        else "let through, observing:"
    )
    return f"{action} {shortened(call['subject'] or call['tool'], 70)} [{call['rule']}]"


def _decision(item: View) -> str:
    commands = f"intrusive review show {item['id']}, then intrusive review accept {item['id']} or reject {item['id']}"
    return f"{item['kind']}, {shortened(item['title'], 70)}\n  {commands}"

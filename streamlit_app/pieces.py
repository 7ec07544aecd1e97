"""Records as they appear on more than one page."""

from mind.health.checks import Check
from mind.life import Life
from mind.reports.history import SessionView
from mind.wording import cost_of
from storage.tables.decisions import Decision
from streamlit_app import palette
from streamlit_app.markup import Html, advice, card, chip, muted, row, stack, text


def mood_chip(life: Life, mood_id: str | None) -> Html | None:
    return chip(life.catalog.mood(mood_id).label, life.catalog.mood(mood_id).colour) if mood_id else None


def evidence_chips(session: SessionView) -> list[Html | None]:
    check = session.check_result
    return [
        chip("self-reported" if session.self_reported else session.status),
        chip(session.step and f"step: {session.step}", palette.BLUE),
        chip("went badly" * (session.self_reported and session.vibe < 0), palette.RED),
        chip(session.changes),
        chip(f"check {check}", palette.WORDS[check])
        if check
        else chip("no check" * (bool(session.changes) and session.has_result)),
        chip(cost_of(session)) if session.dispatched and session.status != "running" else None,
        chip("unguarded" * session.is_unguarded, palette.YELLOW),
    ]


def decision_lines(call: Decision) -> Html:
    stopped = (
        {"block": "blocked", "ask": "refused" if call.session else "asked you"}
        if call.enforced
        else {"block": "would block", "ask": "would ask"}
    )
    where = f"session {call.session}" if call.session else call.host
    return stack(
        row(
            chip(stopped.get(call.verdict, "passed"), palette.WORDS[call.verdict]),
            chip(call.rule),
            chip(call.mark and f"marked {call.mark}", palette.BLUE),
            muted(f"{call.at:%a %-d %b, %H:%M} · {where}"),
        ),
        text("mono", call.subject[:600] or call.tool),
        muted(call.reason),
    )


def check_card(check: Check) -> Html:
    return card(
        row(text("strong", as_title(check.part)), chip(check.light)),
        advice("muted", check.detail),
        advice("words", check.fix and f"To fix it: {check.fix}"),
        colour=palette.LIGHTS[check.light],
    )


def as_title(part: str) -> str:
    return part[0].upper() + part[1:]

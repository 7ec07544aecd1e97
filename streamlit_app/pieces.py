"""Records as they appear on more than one page."""

import os

from mind.health.checks import Check
from mind.life import Life
from mind.reports.history import JudgedSession, SessionView
from mind.reports.journal import is_unfinished
from mind.wording import cost_of, day_and_time, plain_task, shortened
from mind.work.reply import read_reply
from storage.tables.decisions import Decision
from streamlit_app import palette
from streamlit_app.markup import Html, advice, card, chip, folded, muted, row, stack, text


def project_name(path: str | None) -> str:
    return os.path.basename(path or "")


def mood_chip(life: Life, mood_id: str | None) -> Html | None:
    return chip(life.catalog.mood(mood_id).label, life.catalog.mood(mood_id).colour) if mood_id else None


def evidence_chips(session: SessionView) -> list[Html | None]:
    check = session.check_result
    return [
        chip("self-reported" if session.self_reported else session.status),
        chip("unfinished" if is_unfinished(session) else ""),
        chip(session.step and f"step: {session.step}", palette.BLUE),
        chip(("went badly" if session.self_reported and session.vibe < 0 else ""), palette.RED),
        chip(session.changes),
        chip(f"check {check.replace('-', ' ')}", palette.WORDS[check])
        if check
        else chip("not checked" if bool(session.changes) and session.has_result else ""),
        chip(cost_of(session)) if session.dispatched and session.has_result else None,
        chip(("unguarded" if session.is_unguarded else ""), palette.YELLOW),
    ]


def verdict_chip(verdict: str | None) -> Html | None:
    return chip("not decided yet" if verdict == "pending" else verdict, palette.WORDS.get(verdict or ""))


def below_title(said: str, title: str) -> str:
    """An agent's reply often begins with the line that became its work's title."""
    first, _, rest = said.partition("\n")
    return rest.strip() if title and first.rstrip(".") == title else said


def session_lines(life: Life, judged: JudgedSession, *, is_brief: bool = False, title: str = "") -> Html:
    """A brief one is for a list, where the whole is a click away."""
    session = judged.session
    said = read_reply(session.summary).as_message if session.status == "done" else session.reason
    about = [day_and_time(session.day, session.at), project_name(session.project)]
    return stack(
        row(
            text(
                "strong",
                title
                or shortened(plain_task(session.task), 60)
                or session.thought
                or f"Session {session.id}",
            ),
            muted(" · ".join(filter(None, about))),
            mood_chip(life, session.mood),
        ),
        text("words", shortened(said)) if is_brief else folded(below_title(said, title)),
        row(*evidence_chips(session), verdict_chip(judged.verdict)),
    )


def decision_lines(call: Decision, project: str = "") -> Html:
    """The command is never shortened: its end may be what matters."""
    about = [f"{call.at:%a %-d %b, %H:%M}", project_name(project), call.caller, call.tool]
    return stack(
        row(
            chip(call.outcome, palette.WORDS[call.verdict]),
            chip(call.rule),
            chip(call.mark and f"marked {call.mark}", palette.BLUE),
            muted(" · ".join(filter(None, about))),
        ),
        text("mono", call.subject),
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

"""What needs me, what did it do last night and at what cost, and what is next?"""

from collections import Counter
from contextlib import nullcontext

import altair as alt
import polars as pl
import streamlit as st

from mind.health.checks import Check
from mind.life import Life
from mind.reports import pages
from mind.reports.day import MoodView, Plan
from mind.reports.history import JudgedSession
from mind.reports.review import reviews_with
from mind.reports.triage import queue_view
from mind.runtime.pulse import watch
from mind.wording import SLOT_NAMES, counted, dollars, tokens
from streamlit_app import addresses, charts, controls, palette
from streamlit_app.markup import (
    Html,
    advice,
    box,
    card,
    card_for_widgets,
    chip,
    figure,
    meter,
    muted,
    row,
    show,
    show_empty,
    show_figures,
    show_section,
    stack,
    text,
)
from streamlit_app.pieces import check_card, session_lines
from streamlit_app.screens.review import show_entry
from streamlit_app.screens.session import offer_rating
from world.hosts import host_named

WAITING_SHOWN = 4
_DONE = ("done", "accepted", "self-reported", "rejected", "reverted")
_LIGHT_WORDS = {"green": "All parts working", "yellow": "Worth a look", "red": "Needs you"}


def draw(life: Life) -> None:
    live = controls.show_live(life)
    view = pages.today(life, watch(life))
    night, pop_ins = ([one for one in view.sessions if one.session.slot == slot] for slot in ("night", "day"))
    to_decide = queue_view(life).to_decide if view.waiting else []
    _heading(view, len(to_decide))
    with st.container(horizontal=True, vertical_alignment="center"):
        if to_decide:
            with st.container(key="to-review", width="content"):
                addresses.link_to_page("Review", f"Review {counted(len(to_decide), 'item')}", "rule")
        controls.offer_controls(life, live, view.status)
    problems = [check for check in view.status.checks if check.light != "green" and check.fix]
    _problems([check for check in problems if check.light == "red"])
    with st.container(key="waiting"):
        for item in to_decide[:WAITING_SHOWN]:
            show_entry(life, item)
        if more := len(to_decide[WAITING_SHOWN:]):
            addresses.link_to_page("Review", f"And {more:,} more", "arrow_forward")
    _problems([check for check in problems if check.light != "red"])
    _night(life, view, night)
    _timeline(life, view.plan)
    _mood(life, view.mood)
    show_section("Pop-ins")
    if not pop_ins:
        show_empty("No pop-in since yesterday", "Its daytime messages appear here, for you to rate.")
    _sessions(life, pop_ins)


def _heading(view: pages.Today, waiting: int) -> None:
    status = view.status
    words = f"{counted(waiting, 'item')} {'waits' if waiting == 1 else 'wait'} for you"
    light = chip(f"● {_LIGHT_WORDS[status.light]}", palette.LIGHTS[status.light])
    show(
        row(
            box("title", words if waiting else "No item waits for you", tag="h1"),
            None if status.simulated else light,
            chip("Paused" if status.paused else "", palette.YELLOW),
        )
    )


def _problems(checks: list[Check]) -> None:
    show(box("halves", *map(check_card, checks)) if checks else None)


def _last_night(night: list[JudgedSession]) -> list[JudgedSession]:
    """One night's. A session by hand does not make the day after it the last night."""
    _, latest = max(((bool(one.session.planned_at), one.session.day) for one in night), default=(None, None))
    return [one for one in night if one.session.day == latest]


def _mood(life: Life, mood: MoodView) -> None:
    is_past_midnight = mood.day < life.local(life.now()).date()
    story = f"It woke up {life.catalog.mood(mood.woke_as).name}, and the day's results moved it."
    lines = stack(
        box("strong", f"{life.config.agent.name}’s mood is {mood.name}"),
        text("words", story if mood.drifted_to else mood.flavour or mood.description),
        muted(None if mood.drifted_to else mood.reason),
        row(
            chip(f"{mood.day:%A %-d %B}" + (", until the morning's ritual" if is_past_midnight else "")),
        ),
    )
    show(box("hero", box("emoji", mood.emoji), lines, colour=life.catalog.mood(mood.id).colour))


def _figures(life: Life, view: pages.Today, night: list[JudgedSession]) -> None:
    results = Counter(one.verdict if one.verdict == "reverted" else one.result for one in night)
    done, upcoming = sum(results[result] for result in _DONE), view.status.next
    remarks = [
        f"{results[result]} {('of them ' if (result in _DONE) else '')}{result}"
        for result in ("self-reported", "rejected", "reverted", "running", "skipped")
        if results[result]
    ]
    if_running = ", once this is running" if not (view.status.is_scheduling or life.home.is_demo) else ""
    show_figures(
        figure(
            "Last night",
            f"{done} of {len(night)}",
            ", ".join(["sessions done", *remarks]),
        )
        if night
        else figure("Last night", "—", "no session ran"),
        _use(life, view) if view.has_no_bill else _bill(life, view),
        figure(
            "Next",
            f"{upcoming.at:%H:%M}",
            f"a {SLOT_NAMES[upcoming.slot]}" + (", if you resume" if view.status.paused else if_running),
        )
        if upcoming
        else figure(
            "Next",
            f"{view.plan.next_ritual:%H:%M}",
            f"the ritual{if_running}",
        ),
    )


def _bill(life: Life, view: pages.Today) -> Html:
    held = (one.session for one in view.sessions)
    paid = [s.cost_usd for s in held if s.dispatched and not s.notional and s.status != "running"]
    month, limit = view.usd_this_month, life.config.budget.usd_per_month
    return figure(
        "Since yesterday",
        dollars(sum(filter(None, paid))),
        f"plus {paid.count(None)} of unknown cost" if None in paid else None,
        f"{dollars(month)} of ${limit:g} this month",
        meter(month / limit if limit else 1),
    )


def _use(life: Life, view: pages.Today) -> Html:
    budget, held, used = life.config.budget, view.spent_today.sessions, view.spent_today.unpriced_tokens
    shares = [held / max(1, budget.sessions_per_day), used / max(1, budget.tokens_per_day)]
    return figure(
        "Sessions today",
        f"{held} of {budget.sessions_per_day}",
        f"and {used:,} of {tokens(budget.tokens_per_day)}" if used else "on the subscription",
        meter(max(shares)),
    )


def _quota(view: pages.Today) -> None:
    figures = [
        figure(
            f"{host_named(one.host).title}, {one.window} window",
            f"{one.used:.0%}",
            f"used at {one.read_at:%a %H:%M}, and resets {one.resets_at:%a %H:%M}",
            f"It stops at {one.limit:.0%}"
            + (", as you wake into this one" if one.is_kept_for_the_morning else ""),
            meter(one.used, palette.YELLOW if one.is_reached else palette.ACCENT),
        )
        for one in view.status.quota
    ]
    if figures:
        show_figures(*figures)


def _timeline(life: Life, plan: Plan) -> None:
    show_section("The day's plan", f"From ritual to ritual, in {plan.timezone} time")
    if not plan.sessions:
        next_step = (
            "The ritual planned no session."
            if plan.ritual_held
            else "The ritual plans it, once this is running:"
        )
        show_empty("Nothing is planned", next_step, "" if plan.ritual_held else "intrusive up")
        return
    rows = pl.DataFrame(
        {
            "at": charts.on_the_wall(entry.at),
            "time": f"{entry.at:%H:%M}",
            "session": SLOT_NAMES[entry.slot],
        }
        | {"status": entry.status, "thought": entry.thought or "not drawn yet"}
        for entry in plan.sessions
    )
    span = [charts.on_the_wall(plan.began), charts.on_the_wall(plan.next_ritual)]
    x = charts.time_axis("at", "%H:%M", domain=span)
    dots = (
        alt.Chart(rows)
        .mark_circle(size=230, opacity=1)
        .encode(
            x=x,
            y=alt.Y("session:N", title=None, sort="descending", axis=alt.Axis(grid=True)),
            color=charts.colours("status", palette.WORDS, rows["status"]),
            tooltip=["time", "session", "status", "thought"],
        )
    )
    now = alt.Chart(pl.DataFrame({"at": [charts.on_the_wall(life.local(life.now()))]})).encode(x=x)
    marker = now.mark_rule(color=palette.TEXT) + now.mark_text(text="now", color=palette.TEXT, dy=-7).encode(
        y=alt.value(0)
    )
    charts.draw(dots + marker, "Today's sessions by time", 140)


def _night(life: Life, view: pages.Today, night: list[JudgedSession]) -> None:
    show_section("Night work")
    _figures(life, view, _last_night(night))
    _quota(view)
    _sessions(life, night)
    if not any(host_named(agent.host).starts_agent for agent in life.config.agents()):
        show_empty(
            "No agent is connected", "Nothing is started or spent until you name one:", "intrusive wizard"
        )
    elif not night:
        show_empty("No night session yet", "Leave `intrusive up` running overnight, or press Work now.")


def _sessions(life: Life, listed: list[JudgedSession]) -> None:
    """Those that were skipped share a card, since a sleeping laptop skips many."""
    if skipped := [one.session for one in listed if one.result == "skipped"]:
        heading = text("strong", f"{len(skipped)} skipped since yesterday")
        show(card(heading, advice("muted", f"The last: {skipped[-1].reason}"), colour=palette.DIM))
    held = [one for one in reversed(listed) if one.result != "skipped"]
    work = reviews_with(life, [one.session.work for one in held if one.session.work])
    titles = {review.id: review.title for review in work}
    with st.container(key=f"sessions-{held[0].session.slot}") if held else nullcontext():
        for one in held:
            _session(life, one, titles.get(one.session.work or 0, ""))


def _session(life: Life, one: JudgedSession, title: str) -> None:
    session = one.session
    with card_for_widgets(str(session.id)):
        show(session_lines(life, one, title=title))
        with st.container(horizontal=True, vertical_alignment="center"):
            offer_rating(session)
            if session.work:
                addresses.link_to("item", session.work, f"Work {session.work}", "rule")
            addresses.link_to("session", session.id, f"Session {session.id}", "arrow_forward")

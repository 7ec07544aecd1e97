"""Is it working?"""

from bisect import bisect
from dataclasses import replace

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports.health import SILENT, SPAN, HealthHistory, health_history
from mind.reports.status import Status
from mind.runtime.examining import examine
from mind.wording import as_sentence, counted, describe_span
from storage.tables.incidents import Incident
from streamlit_app import actions, charts, offers, palette
from streamlit_app.markup import (
    advice,
    box,
    card,
    chip,
    figure,
    muted,
    row,
    show,
    show_empty,
    show_figures,
    show_section,
    stack,
    text,
)
from streamlit_app.paging import page_of
from streamlit_app.pieces import as_title, check_card
from world.vitals import Vitals, read_vitals

_VERDICTS = {
    "green": ("✓", "Everything is working"),
    "yellow": ("!", "Worth a look"),
    "red": ("✕", "Something has stopped"),
}
_STATES = palette.LIGHTS | {SILENT: palette.DIM}
_INCIDENTS_A_PAGE = 10


def draw(life: Life) -> None:
    status, usable, _ = examine(life.home)
    show_lights(status)
    if usable:
        history = health_history(life)
        _heartbeats(history)
        _machine(read_vitals(life.home.root), history.stack_megabytes)
        _incidents(life, history.incidents)


def show_lights(status: Status) -> None:
    """The part of the page that needs neither the settings nor the database."""
    checks = sorted(status.checks, key=lambda check: -list(palette.LIGHTS).index(check.light))
    sign, verdict = _VERDICTS[status.light]
    troubled = sum(check.light != "green" for check in checks)
    tally = (
        f"{counted(troubled, 'part')} {'needs' if troubled == 1 else 'need'} your attention."
        if troubled
        else f"All {len(checks)} parts are green."
    )
    show(
        box(
            "hero",
            box("emoji figure", sign),
            stack(box("title", verdict, tag="h1"), muted(tally)),
            colour=palette.LIGHTS[status.light],
        )
    )
    # A fix gets the whole width, so that its command can be read.
    for number, check in enumerate(checks[:troubled]):
        fix, offered = offers.in_place_of_commands(check.fix)
        show(check_card(replace(check, fix=fix)))
        if offered:
            with st.container(horizontal=True, vertical_alignment="center"):
                actions.offer_buttons(check.fix, f"fix-{number}")
    show(box("wide-grid", *map(check_card, checks[troubled:])))


def _heartbeats(history: HealthHistory) -> None:
    show_section("Heartbeats", f"The light over the last {counted(SPAN.days, 'day')}.")
    if not history.stretches:
        show_empty(
            "No heartbeat", "The scheduler records one every five minutes while it runs.", "intrusive up"
        )
        return
    stretches = pl.DataFrame(
        {"at": charts.on_the_wall(one.start), "end": charts.on_the_wall(one.end), "light": one.state}
        | {"from": f"{one.start:%a %H:%M}", "until": f"{one.end:%a %H:%M}"}
        for one in history.stretches
    )
    x = charts.time_axis("at", "%a %H:%M", domain=[stretches["at"][0], stretches["end"][-1]])
    colour = charts.colours("light", _STATES, stretches["light"])
    bar = alt.Chart(stretches).encode(x=x, x2="end:T", tooltip=["light", "from", "until"])
    # Outlined, so that an outage of a minute still shows on a phone.
    outages = bar.transform_filter(alt.datum.light == "red").mark_rect(color=palette.RED, stroke=palette.RED)
    charts.draw(bar.mark_rect().encode(color=colour) + outages, "The light over time", 110)
    if history.heartbeats:
        _readings(history, x)


def _readings(history: HealthHistory, x: alt.X) -> None:
    silences = [one.start for one in history.stretches if one.state == SILENT]
    rows = pl.DataFrame(
        {"at": charts.on_the_wall(beat.at), "time": f"{beat.at:%a %H:%M}", "run": bisect(silences, beat.at)}
        | {"load": beat.load, "free GB": beat.free_gb}
        for beat in history.heartbeats
    )
    for column, (name, title) in zip(
        st.columns(2, gap="medium"), (("load", "Load, by core"), ("free GB", "Free disk, in GB")), strict=True
    ):
        with column:
            show(box("label", title))
            line = alt.Chart(rows).mark_line(color=palette.ACCENT, point=len(rows) < 12, clip=True)
            tip = alt.Tooltip(f"{name}:Q", format=".2f")
            y = alt.Y(f"{name}:Q", title=None)
            charts.draw(line.encode(x=x, y=y, detail="run:N", tooltip=["time", tip]), title, 150)


def _machine(vitals: Vitals, megabytes: float | None) -> None:
    show_section("The machine")
    show_figures(
        figure("Load", f"{vitals.load:.2f}", "a core"),
        figure("Disk", f"{vitals.free_gb:,.0f} GB", "free"),
        figure("Power", "Mains") if vitals.battery is None else figure("Battery", f"{vitals.battery:.0f}%"),
        figure("Heat", "—", "no sensor")
        if vitals.celsius is None
        else figure("Heat", f"{vitals.celsius:.0f} °C"),
        figure("Memory", f"{megabytes:.0f} MB", "for the whole stack")
        if megabytes
        else figure("Memory", "—", "the stack is not running"),
    )


def _incidents(life: Life, incidents: list[Incident]) -> None:
    still_open = sum(incident.closed_at is None for incident in incidents)
    tally = f"{still_open or 'None'} {'is' if still_open < 2 else 'are'} open."
    show_section("Incidents", f"{tally} One opens when a light turns red, and closes when it no longer is.")
    for incident in incidents[page_of("incidents", len(incidents), _INCIDENTS_A_PAGE)]:
        closed = incident.closed_at
        lasted = describe_span((closed or life.now()) - incident.opened_at)
        state = (
            chip(f"closed after {lasted}", palette.GREEN)
            if closed
            else chip(f"open for {lasted}", palette.RED)
        )
        heading = row(
            text("strong", as_title(incident.part)),
            state,
            muted(f"{incident.opened_at:%a %-d %b, %H:%M}"),
        )
        cause = advice("words", as_sentence(incident.detail))
        first = advice("muted", incident.first_detail and f"At first: {incident.first_detail}")
        show(card(heading, cause, first, colour=palette.DIM if closed else palette.RED))

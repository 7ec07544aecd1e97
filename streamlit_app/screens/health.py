"""Is it working?"""

from datetime import timedelta

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.runtime.pulse import HEARTBEAT_EVERY, watch
from mind.wording import counted, describe_span
from storage.tables.heartbeats import Heartbeat
from storage.tables.incidents import Incident
from streamlit_app import charts, palette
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
from streamlit_app.pieces import as_title, check_card
from world.vitals import Vitals, read_vitals

_VERDICTS = {
    "green": ("✓", "Everything is working"),
    "yellow": ("!", "Worth a look"),
    "red": ("✕", "Something has stopped"),
}


def draw(life: Life) -> None:
    vitals = read_vitals(life.home.root)
    view = pages.health(life, watch(life, vitals))
    checks = sorted(view.checks, key=lambda check: -list(palette.LIGHTS).index(check.light))
    sign, verdict = _VERDICTS[view.light]
    good = sum(check.light == "green" for check in checks)
    checked = muted(f"{good} of {len(checks)} parts are green, as of {life.local(life.now()):%H:%M}.")
    show(
        box(
            "hero",
            box("emoji figure", sign),
            stack(box("title", verdict, tag="h1"), checked),
            colour=palette.LIGHTS[view.light],
        )
    )
    show(box("wide-grid", *map(check_card, checks)))
    _heartbeats(life, view.heartbeats)
    _machine(vitals, view.stack_megabytes)
    _incidents(life, view.incidents)


def _heartbeats(life: Life, beats: list[Heartbeat]) -> None:
    show_section(
        "Heartbeats",
        f"The light over {pages.HEARTBEAT_SPAN.days} days. In a gap, it was asleep or stopped.",
    )
    if not beats:
        show_empty(
            "No heartbeat", "The scheduler records one every five minutes while it runs.", "intrusive up"
        )
        return
    now = life.local(life.now())
    span = [
        charts.on_the_wall(moment)
        for moment in (
            max(now - pages.HEARTBEAT_SPAN, beats[0].at - timedelta(hours=1)),
            now + HEARTBEAT_EVERY,
        )
    ]
    rows = pl.DataFrame(
        {
            "at": charts.on_the_wall(beat.at),
            "until": charts.on_the_wall(beat.at + 1.9 * HEARTBEAT_EVERY),
            "time": f"{beat.at:%a %H:%M}",
        }
        | {"light": beat.light, "load": beat.load, "free GB": beat.free_gb}
        for beat in beats
    )
    x = charts.time_axis("at", "%a %H:%M", domain=span)
    colour = alt.Color(
        "light:N",
        legend=None,
        scale=alt.Scale(domain=list(palette.LIGHTS), range=list(palette.LIGHTS.values())),
    )
    strip = (
        alt.Chart(rows)
        .mark_rect(clip=True)
        .encode(x=x, x2="until:T", color=colour, tooltip=["time", "light"])
    )
    charts.draw(strip, "The light over time", 70)
    for column, (name, title) in zip(
        st.columns(2, gap="medium"), (("load", "Load, by core"), ("free GB", "Free disk, in GB")), strict=True
    ):
        with column:
            show(box("label", title))
            line = alt.Chart(rows).mark_line(color=palette.ACCENT, point=len(rows) < 12, clip=True)
            charts.draw(
                line.encode(
                    x=x,
                    y=alt.Y(f"{name}:Q", title=None),
                    tooltip=["time", alt.Tooltip(f"{name}:Q", format=".2f")],
                ),
                title,
                150,
            )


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
    show_section("Incidents", f"{counted(still_open, 'incident')} open. They open and close by themselves.")
    for incident in incidents:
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
        show(card(heading, advice("muted", incident.detail), colour=palette.DIM if closed else palette.RED))

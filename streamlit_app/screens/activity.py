"""What has it been doing?"""

from collections import Counter
from datetime import date

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.achievements import Progress
from mind.reports.journal import journal_view
from mind.reports.lists import session_list
from mind.wording import dollars
from storage.db.search import Search
from storage.tables.days import Day
from streamlit_app import addresses, charts, paging, palette
from streamlit_app.markup import (
    box,
    card,
    chip,
    figure,
    meter,
    muted,
    row,
    show,
    show_empty,
    show_figures,
    show_section,
    show_title,
    text,
)
from streamlit_app.pieces import session_lines

SESSIONS_AT_A_TIME, DAYS_AT_A_TIME = 15, 7


def draw(life: Life) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_title("Activity", "What has it been doing?")
        days = st.segmented_control(
            "Span",
            [7, 30, 90],
            default=30,
            required=True,
            format_func="{} days".format,
            label_visibility="collapsed",
            **paging.in_address("span"),
        )
    view = pages.activity(life, days or 30)
    if view.by_day.is_empty():
        show_empty("No session in these days", "To hold one, press Work now on the Today page.")
    else:
        _totals(life, view.by_day)
    _moods(life, view.moods)
    if not view.by_day.is_empty():
        _charts(life, view.by_day.with_columns(charts.BAND), charts.day_bands(view.first_day, view.last_day))
    sessions, journal, achievements = paging.tabs("Sessions", "Journal", "Achievements")
    if sessions.open:
        with sessions:
            _sessions(life)
    elif journal.open:
        with journal:
            _journal(life, view.days_lived)
    else:
        with achievements:
            _achievements(view.achievements)


def _has_no_bill(life: Life, by_day: pl.DataFrame) -> bool:
    return life.config.budget.is_subscription and not (by_day["usd"].sum() or by_day["assumed_usd"].sum())


def _totals(life: Life, by_day: pl.DataFrame) -> None:
    counts = Counter(dict(by_day.group_by("result").agg(pl.col("sessions").sum()).rows()))
    spent = by_day["usd"].sum()
    assumed = by_day["assumed_usd"].sum()
    judged = counts["accepted"] + counts["rejected"]
    show_figures(
        figure("Sessions", f"{counts.total() - counts['skipped']:,}", f"and {counts['skipped']:,} skipped"),
        figure(
            "Accepted",
            f"{counts['accepted'] / judged:.0%}" if judged else "—",
            f"of the {judged:,} that you judged",
        ),
        figure("Not done", f"{counts['not done']:,}", "failed, cut short, or came to nothing"),
        figure("Tokens", f"{by_day['tokens'].sum():,}", "as reported, on the subscription")
        if _has_no_bill(life, by_day)
        else figure(
            "Spent",
            dollars(float(spent)),
            f"and ${assumed:.2f} assumed for unknown costs" if assumed else "as reported",
        ),
    )


def _moods(life: Life, days: list[Day]) -> None:
    if not days:
        return
    show_section("Moods", "As it woke each morning")
    moods = [(day, life.catalog.mood(day.mood)) for day in days]
    tiles = (
        box(
            "day",
            mood.emoji,
            muted(str(day.day.day)),
            colour=mood.colour,
            tip=f"{day.day:%a %-d %b}: {mood.name}. {day.reason}",
        )
        for day, mood in moods
    )
    tally = Counter((mood.label, mood.colour) for _, mood in moods).most_common()
    show(box("days", *tiles), row(*(chip(f"{label} {count}", colour) for (label, colour), count in tally)))


def _charts(life: Life, by_day: pl.DataFrame, days: alt.X) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        show_section("Sessions", "By day and result")
        ordered = by_day.with_columns(
            order=pl.col("result").replace_strict({n: i for i, n in enumerate(palette.RESULTS)})
        )
        bars = (
            alt.Chart(ordered)
            .mark_bar()
            .encode(
                x=days,
                y=alt.Y("sessions:Q", title=None, axis=alt.Axis(tickMinStep=1)),
                color=charts.colours("result", palette.RESULTS, by_day["result"]),
                order="order:Q",
                tooltip=[charts.day_tip(), "result", "sessions"],
            )
        )
        charts.draw(bars, "Sessions by day and result")
    with right:
        if _has_no_bill(life, by_day):
            return _tokens_chart(by_day, days)
        limit = life.config.budget.usd_per_day
        show_section("Spend", f"By day, against the budget of ${limit:g}")
        spend = by_day.group_by("day", "band").agg(
            reported=pl.col("usd").sum(), assumed=pl.col("assumed_usd").sum()
        )
        spend = spend.unpivot(index=["day", "band"], variable_name="cost", value_name="usd")
        bars = (
            alt.Chart(spend)
            .mark_bar()
            .encode(
                x=days,
                y=alt.Y("usd:Q", title=None, axis=alt.Axis(format="$.2~f")),
                color=charts.colours(
                    "cost", {"reported": palette.ACCENT, "assumed": palette.DIM}, ["reported", "assumed"]
                ),
                tooltip=[charts.day_tip(), "cost", alt.Tooltip("usd:Q", format="$.2f")],
            )
        )
        charts.draw(bars + charts.rule(limit), "Spend by day")
    return None


def _tokens_chart(by_day: pl.DataFrame, days: alt.X) -> None:
    show_section("Tokens", "By day, cached input included")
    bars = (
        alt.Chart(by_day.group_by("day", "band").agg(pl.col("tokens").sum()))
        .mark_bar(color=palette.ACCENT)
        .encode(
            x=days,
            y=alt.Y("tokens:Q", title=None, axis=alt.Axis(format="~s")),
            tooltip=[charts.day_tip(), alt.Tooltip("tokens:Q", format=",")],
        )
    )
    charts.draw(bars, "Tokens by day")


def _sessions(life: Life) -> None:
    with paging.filters():
        search = paging.search(life, "Search every session")
        result = paging.choice("Result", list(palette.RESULTS), "result")
    listed = session_list(life, search, result)
    if not listed:
        show_empty(
            "No session is found",
            "Try other words, or wider filters."
            if result or search != Search()
            else "Each one is listed here, with its steps and the odds that it was drawn from.",
        )
    for one in paging.paged(listed, SESSIONS_AT_A_TIME):
        with addresses.card_that_opens("session", one.session.id):
            show(session_lines(life, one, is_brief=True))


def _journal(life: Life, lived: list[date]) -> None:
    span = paging.dates(life)
    days = paging.paged([day for day in lived if not span or span[0] <= day <= span[-1]], DAYS_AT_A_TIME)
    if not days:
        show_empty("No entry is found", "The journal gets one for each day that the agent lives.")
        return
    for entry in reversed(journal_view(life, days[0], (days[0] - days[-1]).days + 1)):
        colour = life.catalog.mood(entry.mood or "none").colour
        show(card(text("strong", f"{entry.day:%A %-d %B %Y}"), text("words", entry.text), colour=colour))


def _achievements(rows: list[Progress] | str) -> None:
    if isinstance(rows, str):
        show(card(text("words", rows), colour=palette.RED))
        return
    tiles = (
        box(
            f"card stack {'' if entry.earned_at else 'faint'}",
            row(
                text("strong", f"{entry.emoji} {entry.name}"),
                chip(entry.tier, palette.TIERS[entry.tier]),
            ),
            muted(entry.description),
            meter(1 if entry.earned_at else entry.best / entry.goal, palette.TIERS[entry.tier]),
            row(
                muted(
                    f"Earned {entry.earned_at:%-d %b %Y}"
                    if entry.earned_at
                    else "Reached. The next health check awards it."
                    if entry.best >= entry.goal
                    else f"{entry.best} of {entry.goal}"
                ),
                chip(f"streak of {entry.streak}" if entry.streak else None, palette.ORANGE),
            ),
        )
        for entry in sorted(rows, key=lambda entry: entry.earned_at is None)
    )
    show(box("wide-grid", *tiles))

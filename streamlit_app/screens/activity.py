"""What has it been doing?"""

from collections import Counter

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.reports import pages
from mind.reports.achievements import Progress
from mind.reports.journal import JournalEntry
from mind.reports.thoughts import draw_view
from mind.wording import dollars
from storage.tables.days import Day
from streamlit_app import charts, palette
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

_RIVALS_SHOWN = 8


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
        )
    view = pages.activity(life, days or 30)
    if view.by_day.is_empty():
        show_empty("No session in these days", "To hold one now:", "intrusive run night")
    else:
        _totals(life, view.by_day)
    _moods(life, view.moods)
    if not view.by_day.is_empty():
        _charts(life, view.by_day)
    sessions, journal, achievements = st.tabs(["Sessions", "Journal", "Achievements"])
    with sessions:
        _sessions(life, view)
    with journal:
        _journal(life, view.journal)
    with achievements:
        _achievements(view.achievements)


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
            f"of {judged:,} with a verdict",
        ),
        figure("Not done", f"{counts['not done']:,}", "failed, or came to nothing"),
        figure("Tokens", f"{by_day['tokens'].sum():,}", "as reported, on the subscription")
        if life.config.budget.is_subscription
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


def _charts(life: Life, by_day: pl.DataFrame) -> None:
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
                x=charts.day_axis(),
                y=alt.Y("sessions:Q", title=None, axis=alt.Axis(tickMinStep=1)),
                color=charts.colours("result", palette.RESULTS, by_day["result"]),
                order="order:Q",
                tooltip=[charts.day_tip(), "result", "sessions"],
            )
        )
        charts.draw(bars, "Sessions by day and result")
    with right:
        if life.config.budget.is_subscription:
            return _tokens_chart(by_day)
        limit = life.config.budget.usd_per_day
        show_section("Spend", f"By day, against the budget of ${limit:g}")
        spend = by_day.group_by("day").agg(reported=pl.col("usd").sum(), assumed=pl.col("assumed_usd").sum())
        spend = spend.unpivot(index="day", variable_name="cost", value_name="usd")
        bars = (
            alt.Chart(spend)
            .mark_bar()
            .encode(
                x=charts.day_axis(),
                y=alt.Y("usd:Q", title=None, axis=alt.Axis(format="$.2~f")),
                color=charts.colours(
                    "cost", {"reported": palette.ACCENT, "assumed": palette.DIM}, ["reported", "assumed"]
                ),
                tooltip=[charts.day_tip(), "cost", alt.Tooltip("usd:Q", format="$.2f")],
            )
        )
        charts.draw(bars + charts.rule(limit), "Spend by day")
    return None


def _tokens_chart(by_day: pl.DataFrame) -> None:
    show_section("Tokens", "By day, cached input included")
    bars = (
        alt.Chart(by_day.group_by("day").agg(pl.col("tokens").sum()))
        .mark_bar(color=palette.ACCENT)
        .encode(
            x=charts.day_axis(),
            y=alt.Y("tokens:Q", title=None, axis=alt.Axis(format="~s")),
            tooltip=[charts.day_tip(), alt.Tooltip("tokens:Q", format=",")],
        )
    )
    charts.draw(bars, "Tokens by day")


def _sessions(life: Life, view: pages.Activity) -> None:
    listed, prefect = view.sessions, view.prefect_url
    if listed.is_empty():
        show_empty("No session yet", "Each will be listed here, with the odds that it was drawn from.")
        return
    labels = {name: life.catalog.mood(name).label for name in listed["mood"].drop_nulls().unique()}
    table = listed.select(
        When=charts.wall_clock(life, "at").dt.strftime("%a %-d %b %H:%M"),
        Mood=pl.col("mood").replace(labels),
        Thought="thought",
        Result="result",
        Cost="cost_usd",
        Note="note",
        **({"Run": pl.lit(f"{prefect}/runs/flow-run/") + pl.col("flow_run")} if prefect else {}),
    )
    columns = {
        "Cost": st.column_config.NumberColumn(format="$%.2f"),
        "Note": st.column_config.TextColumn(width="large" if not prefect else "medium"),
        "Run": st.column_config.LinkColumn(display_text="in Prefect"),
    }
    picked = st.dataframe(
        table,
        height=min(320, 38 + 35 * len(table)),
        hide_index=True,
        column_config=columns,
        on_select="rerun",
        selection_mode="single-row",
        placeholder="",
    )
    chosen = listed.row(min(next(iter(picked.selection.rows), 0), len(listed) - 1), named=True)
    _why(life, chosen["id"], chosen["thought"], chosen["mood"])
    if prefect and chosen["flow_run"]:
        st.link_button(
            "Open its run in Prefect", f"{prefect}/runs/flow-run/{chosen['flow_run']}", type="tertiary"
        )


def _why(life: Life, session: int, thought: str | None, mood: str | None) -> None:
    show_section(f"Why {thought or 'nothing'}?", f"Session {session}. Select another in the table.")
    if (drawn := draw_view(life, session)) is None:
        show(
            muted(
                "It was not drawn: it came from the agenda, a request or unfinished work, or was skipped or logged."
            )
        )
        return
    winner = next(odds for odds in drawn.candidates if odds.id == thought)
    shown = pl.DataFrame(
        {"thought": odds.id, "chance": odds.chance, "drawn": odds is winner}
        for place, odds in enumerate(drawn.candidates)
        if place < _RIVALS_SHOWN or odds is winner
    )
    left, right = st.columns(2, gap="medium")
    with left:
        bars = (
            alt.Chart(shown)
            .mark_bar(cornerRadiusEnd=3)
            .encode(
                x=alt.X("chance:Q", title=None, axis=alt.Axis(format="%")),
                y=charts.name_axis("thought"),
                color=alt.condition(
                    "datum.drawn",
                    alt.value(life.catalog.mood(mood or "none").colour),
                    alt.value(palette.DIM),
                ),
                tooltip=["thought", alt.Tooltip("chance:Q", format=".1%")],
            )
        )
        charts.draw(bars, "The chance of each thought in that draw", 30 + 25 * len(shown))
    with right:
        factors = (
            row(
                chip(
                    f"×{f.multiplier:.2f} {f.name}",
                    palette.GREEN if f.multiplier > 1 else palette.ORANGE,
                ),
                muted(f.note),
            )
            for f in winner.factors
        )
        show(
            card(
                text("strong", f"Its chance was {winner.chance:.1%}, from a weight of {winner.base:g}"),
                *factors,
            )
        )


def _journal(life: Life, entries: list[JournalEntry]) -> None:
    if not entries:
        show_empty("The journal is empty", "It gets an entry for each day that the agent lives.")
    for entry in reversed(entries):
        colour = life.catalog.mood(entry.mood or "none").colour
        show(card(text("strong", f"{entry.day:%A %-d %B}"), text("words", entry.text), colour=colour))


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

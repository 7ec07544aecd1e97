"""What the charts share. Times are given to them as local wall-clock times, and drawn on a UTC scale."""

import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from streamlit_app import palette

MOST_LABELS = 7
BAND = pl.col("day").cast(pl.String).alias("band")
LEGEND = alt.Legend(orient="top", title=None, columns=4, symbolType="circle", offset=14, padding=0)


def wall_clock(life: Life, column: str) -> pl.Expr:
    return pl.col(column).dt.convert_time_zone(life.config.schedule.timezone).dt.replace_time_zone("UTC")


def on_the_wall(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z"


def _axis(**more: Any) -> alt.Axis:
    return alt.Axis(title=None, grid=False, labelOverlap=True, labelSeparation=12, **more)


def time_axis(column: str, pattern: str, **scale: Any) -> alt.X:
    return alt.X(f"{column}:T", axis=_axis(format=pattern, tickCount=6), scale=alt.Scale(type="utc", **scale))


def _days(first: date, last: date) -> tuple[list[str], list[str]]:
    """Every day, and those that get a label. Left to itself, a short axis ticks between days and repeats a label."""
    days = [str(first + timedelta(days=number)) for number in range((last - first).days + 1)]
    return days, days[:: -math.ceil(len(days) / MOST_LABELS)][::-1]


def date_axis(column: str, moments: Iterable[date]) -> alt.X:
    """For a line through these days, or times."""
    ends = [date(moment.year, moment.month, moment.day) for moment in moments]
    first, last = min(ends), max(ends)
    span = [f"{first - timedelta(days=1)}T12:00:00Z", f"{last}T23:59:59Z"]
    labelled = [f"{day}T00:00:00Z" for day in _days(first, last)[1]]
    return alt.X(
        f"{column}:T", axis=_axis(format="%-d %b", values=labelled), scale=alt.Scale(type="utc", domain=span)
    )


def day_bands(first: date, last: date) -> alt.X:
    """For bars, with room for the days that have none. It reads the column that `BAND` makes."""
    days, labelled = _days(first, last)
    axis = _axis(values=labelled, labelAngle=0, labelExpr="utcFormat(toDate(datum.value), '%-d %b')")
    return alt.X("band:O", axis=axis, scale=alt.Scale(domain=days))


def name_axis(column: str) -> alt.Y:
    """For horizontal bars, longest first."""
    return alt.Y(f"{column}:N", title=None, sort="-x", axis=alt.Axis(labelLimit=170, labelOverlap=False))


def day_tip(column: str = "day") -> alt.Tooltip:
    return alt.Tooltip(f"utcyearmonthdate({column}):T", title=column, format="%a %-d %b")


def colours(column: str, known: Mapping[str, str], present: Iterable[str]) -> alt.Color:
    names = [name for name in known if name in set(present)]
    return alt.Color(
        f"{column}:N", scale=alt.Scale(domain=names, range=[known[n] for n in names]), legend=LEGEND
    )


def rule(value: float, channel: str = "y") -> Any:
    return (
        alt.Chart(pl.DataFrame({"at": [value]}))
        .mark_rule(color=palette.MUTED, strokeDash=[4, 4])
        .encode(**{channel: "at:Q"})
    )


def draw(chart: Any, description: str, height: int = 230) -> None:
    styled = chart.properties(height=height).configure_axis(
        gridColor=palette.SURFACE, labelColor=palette.MUTED
    )
    st.altair_chart(styled, width="stretch", alt=description)

"""What the charts share. Times are given to them as local wall-clock times, and drawn on a UTC scale."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from streamlit_app import palette

LEGEND = alt.Legend(orient="top", title=None, columns=4, symbolType="circle", offset=14, padding=0)


def wall_clock(life: Life, column: str) -> pl.Expr:
    return pl.col(column).dt.convert_time_zone(life.config.schedule.timezone).dt.replace_time_zone("UTC")


def on_the_wall(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z"


def time_axis(column: str, pattern: str = "%-d %b", **scale: Any) -> alt.X:
    axis = alt.Axis(
        format=pattern, title=None, grid=False, tickCount=6, labelOverlap=True, labelSeparation=12
    )
    return alt.X(f"{column}:T", axis=axis, scale=alt.Scale(type="utc", **scale))


def day_axis(column: str = "day") -> alt.X:
    """A band for each day, for bars."""
    axis = alt.Axis(
        format="%-d %b", title=None, grid=False, tickCount=6, labelOverlap=True, labelSeparation=12
    )
    return alt.X(f"utcyearmonthdate({column}):T", axis=axis)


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

"""A goal's number, attempt by attempt."""

import altair as alt
import polars as pl

from mind.reports.goals import GoalView
from streamlit_app import charts, palette
from streamlit_app.markup import box, card, muted, show, show_section, stack, text

_COLOURS = {
    "start": palette.MUTED,
    "kept": palette.GREEN,
    "revised": palette.BLUE,
    "set-aside": palette.YELLOW,
}


def show_goal(goal: GoalView | None) -> None:
    if not (goal and goal.numbers):
        return
    show_section(f"Goal: {goal.line}", goal.summary)
    points = [(0, float(goal.numbers[0]), "start", "", "")] + [
        (place, attempt.after, attempt.result, attempt.title, f"{attempt.at:%a %-d %b, %H:%M}")
        for place, attempt in enumerate(goal.attempts, 1)
        if attempt.after is not None
    ]
    frame = pl.DataFrame(points, schema=["attempt", "number", "result", "title", "when"], orient="row")
    places = alt.Scale(domain=list(range(len(goal.attempts) + 1)))
    chart = alt.Chart(frame).encode(
        x=alt.X("attempt:O", title="Attempt", scale=places, axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        y=alt.Y("number:Q", title=goal.unit or None, scale=alt.Scale(zero=False)),
    )
    line = chart.transform_filter("datum.result != 'set-aside'").mark_line(color=palette.GREEN)
    dots = chart.mark_circle(size=90, opacity=1).encode(
        color=charts.colours("result", _COLOURS, frame["result"].to_list()),
        tooltip=["number", "result", "title", "when"],
    )
    target = [] if goal.until is None else [charts.rule(goal.until)]
    charts.draw(alt.layer(line, dots, *target), f"The goal's number by attempt: {goal.line}")
    aside = (
        stack(
            muted(f"Set aside in session {one.session}" + (f", as commit {one.tip[:12]}" if one.tip else "")),
            text("words", ": ".join(filter(None, [one.title, one.detail]))),
        )
        for one in goal.attempts
        if one.result == "set-aside"
    )
    show(card(box("mono", goal.measure), *aside))

"""What does it know?"""

import os
from functools import partial
from typing import cast

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.memory import curating, forgetting
from mind.memory.decay import FADED_BELOW
from mind.memory.rules import Pin
from mind.reports import pages
from mind.reports.lists import memory_list
from mind.wording import shortened
from storage.db.search import Search
from storage.tables.memories import STORES, Memory, Store
from streamlit_app import actions, charts, paging, palette
from streamlit_app.agenda import show_agenda
from streamlit_app.markup import (
    card_for_widgets,
    chip,
    folded,
    muted,
    row,
    show,
    show_empty,
    show_section,
    show_title,
)

MEMORIES_AT_A_TIME, BEST_MATCHES = 10, 100
_STORES: dict[str, str] = dict(zip(STORES, (palette.BLUE, palette.ACCENT, palette.GREEN), strict=True))
_STATES = {"pinned": palette.YELLOW, "active": palette.ACCENT, "archived": palette.DIM}


def draw(life: Life) -> None:
    show_title("Memory", "What does it know, and what have you asked of it?")
    view = pages.memory(life)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        with paging.filters():
            search = paging.search(life, "Search every memory")
            store = cast(Store | None, paging.choice("Store", list(STORES), "store"))
        shown = (
            _matches(life, search, store)
            if search.words
            else paging.paged(memory_list(life, search, store), MEMORIES_AT_A_TIME)
        )
        if not (shown or view.sources.is_empty()):
            show_empty("Nothing comes to mind", "Try other words, or wider filters.")
        elif not shown:
            show_empty(
                "It remembers nothing yet",
                "Each session leaves a memory. To give it a rule:",
                'intrusive memory add --pin "Keep changes small"',
            )
        curves = {memory.id: pages.forgetting_curve(life, memory) for memory in shown}
        for memory in shown:
            _memory(life, memory, curves[memory.id][0], view.pins.get(memory.id))
    with right:
        show_agenda(life, view.agenda)
        if shown:
            _curves(shown, curves)
        if not view.sources.is_empty():
            _sources(view.sources)


def _matches(life: Life, search: Search, store: Store | None) -> list[Memory]:
    """By words and by meaning, best first. Looking here reinforces nothing."""
    from mind.memory.recall import Filters, Recall

    filters = Filters(store, search.project, search.since, search.until)
    ids = [found.id for found in Recall(life).search(search.words, BEST_MATCHES, filters)]
    if len(ids) == BEST_MATCHES:
        show(muted(f"These are the {BEST_MATCHES} best matches. A filter finds others."))
    return pages.memories_with(life, paging.paged(ids, MEMORIES_AT_A_TIME))


def _forget(life: Life, memory_id: int, agreed: forgetting.Forgetting) -> str:
    return curating.forget(life, memory_id, agreed).sentence


def _memory(life: Life, memory: Memory, kept: float, pin: Pin | None) -> None:
    number, is_pinned = memory.id, memory.pinned
    state = "retired" if memory.replaced_by else "archived" if memory.archived else f"{kept:.0%} kept"
    origin = [
        f"from {memory.author or memory.source}",
        os.path.basename(memory.project),
        f"{memory.at:%-d %b %Y}",
    ]
    with card_for_widgets(f"memory-{number}"):
        show(folded(memory.text))
        if pin:
            show(muted(f"It is {pin.reach}."))
        with st.container(horizontal=True, vertical_alignment="center"):
            show(
                row(
                    chip(memory.store, _STORES[memory.store]),
                    chip("pinned", palette.YELLOW) if is_pinned else chip(state),
                    chip("no room" if pin and pin.no_room_in else None, palette.RED),
                    muted(" · ".join(filter(None, origin))),
                )
            )
            actions.button(
                "Unpin" if is_pinned else "Pin",
                f"pin-{number}-{is_pinned}",
                partial(curating.pin, memory_id=number, pinned=not is_pinned),
                kind="tertiary",
                icon="keep",
            )
            with (place := actions.asking_first("Forget", str(number))):
                if place.open:
                    preview = forgetting.preview(life, number)
                    st.text(preview.text)
                    forget = partial(_forget, memory_id=number, agreed=preview.outcome)
                    actions.button("Forget it", f"forget-{number}", forget)


def _curves(memories: list[Memory], curves: dict[int, list[float]]) -> None:
    show_section(
        "Forgetting",
        "How the memories listed here will fade, unless recalled. Under the line they are archived.",
    )
    points = pl.DataFrame(
        {
            "id": memory.id,
            "memory": shortened(memory.text, 80),
            "days from now": day,
            "kept": float(kept),
        }
        | {"store": "pinned" if memory.pinned else memory.store}
        for memory in memories
        for day, kept in zip(pages.CURVE_DAYS, curves[memory.id], strict=True)
    )
    lines = (
        alt.Chart(points)
        .mark_line(interpolate="monotone", opacity=0.85)
        .encode(
            x=alt.X("days from now:Q", axis=alt.Axis(grid=False, tickCount=6)),
            y=alt.Y("kept:Q", title=None, axis=alt.Axis(format="%")),
            color=charts.colours("store", _STORES | {"pinned": palette.YELLOW}, points["store"]),
            detail="id:N",
            tooltip=["memory"],
        )
    )
    charts.draw(lines + charts.rule(FADED_BELOW), "The forgetting curve of each listed memory", 260)


def _sources(sources: pl.DataFrame) -> None:
    show_section("Sources", f"{sources['memories'].sum():,} memories")
    bars = (
        alt.Chart(sources)
        .mark_bar()
        .encode(
            x=alt.X("memories:Q", title=None, axis=alt.Axis(tickMinStep=1, format="d")),
            y=charts.name_axis("source"),
            color=charts.colours("state", _STATES, sources["state"]),
            tooltip=["source", "state", "memories"],
        )
    )
    charts.draw(bars, "Memories by source", 85 + 26 * sources["source"].n_unique())

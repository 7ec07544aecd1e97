"""What does it know?"""

import os
from functools import partial

import altair as alt
import polars as pl
import streamlit as st

from mind.life import Life
from mind.memory import curating
from mind.memory.decay import FADED_BELOW
from mind.memory.rules import Pin
from mind.reports import pages
from mind.reports.agenda import AgendaEntry
from mind.wording import shortened
from mind.work import agenda
from storage.tables.memories import STORES, Memory, Store
from streamlit_app import actions, charts, palette
from streamlit_app.markup import (
    card_for_widgets,
    chip,
    muted,
    row,
    show,
    show_empty,
    show_section,
    show_title,
    text,
)

ITEM_CHARACTERS, MEMORY_CHARACTERS = 300, 700
_STORES: dict[str, str] = dict(zip(STORES, (palette.BLUE, palette.ACCENT, palette.GREEN), strict=True))
_STATES = {"pinned": palette.YELLOW, "active": palette.ACCENT, "archived": palette.DIM}


def draw(life: Life) -> None:
    show_title("Memory", "What does it know, and what have you asked of it?")
    left, right = st.columns([3, 2], gap="medium")
    with left:
        with st.container(horizontal=True):
            words = st.text_input(
                "Search",
                placeholder="Search every memory",
                icon=":material/search:",
                label_visibility="collapsed",
            )
            store = st.selectbox(
                "Store", STORES, None, placeholder="Any store", label_visibility="collapsed", width=150
            )
        view = pages.memory(life, _search(life, words, store) if words.strip() else None, store)
        if not view.memories:
            title = "Nothing comes to mind" if words or store else "It remembers nothing yet"
            show_empty(
                title,
                "Each session leaves a memory. To give it a rule:",
                'intrusive memory add --pin "Keep changes small"',
            )
        for memory in view.memories:
            _memory(memory, view.curves[memory.id][0], view.pins.get(memory.id))
    with right:
        _agenda(life, view.agenda)
        if view.memories:
            _curves(view.memories, view.curves)
        if not view.sources.is_empty():
            _sources(view.sources)


def _search(life: Life, words: str, store: Store | None) -> list[int]:
    """Looking here reinforces nothing."""
    from mind.memory.recall import Filters, Recall

    return [found.id for found in Recall(life).search(words, pages.LISTED_MEMORIES, Filters(store))]


def _forget(life: Life, memory_id: int) -> str:
    return curating.forget(life, memory_id).sentence


def _memory(memory: Memory, kept: float, pin: Pin | None) -> None:
    number, is_pinned = memory.id, memory.pinned
    state = "retired" if memory.replaced_by else "archived" if memory.archived else f"{kept:.0%} kept"
    origin = [
        f"from {memory.author or memory.source}",
        os.path.basename(memory.project),
        f"{memory.at:%-d %b %Y}",
    ]
    with card_for_widgets(f"memory-{number}"):
        show(text("words", memory.text[:MEMORY_CHARACTERS] + "…" * (len(memory.text) > MEMORY_CHARACTERS)))
        if len(memory.text) > MEMORY_CHARACTERS:
            with st.expander("All of it"):
                show(text("words", memory.text))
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
            with st.popover("Forget", type="tertiary", key=f"ask-{number}", disabled=not actions.may_act()):
                st.text(
                    "This deletes it and its duplicates for good, and takes it out of the episodes that quote it."
                )
                actions.button("Forget it", f"forget-{number}", partial(_forget, memory_id=number))


def _agenda(life: Life, items: list[AgendaEntry]) -> None:
    show_section("Agenda", "These come before random thoughts.")
    for item in items[:20]:
        with card_for_widgets(f"agenda-{item.id}"):
            show(text("words", shortened(item.text, ITEM_CHARACTERS)))
            if len(item.text) > ITEM_CHARACTERS:
                with st.expander("All of it"):
                    show(text("words", item.text))
            if item.status == "parked":
                show(muted("It kept getting nowhere, and waits for your answer in Review."))
            with st.container(horizontal=True, vertical_alignment="center"):
                show(
                    row(
                        muted(f"Item {item.id}"),
                        chip(item.status),
                        chip(item.priority),
                        chip(f"after item {item.after}" if item.after else None, palette.BLUE),
                        muted(os.path.basename(item.project or "")),
                    )
                )
                if item.status in ("open", "parked"):
                    close = partial(agenda.close, item_id=item.id)
                    actions.button(
                        "Done", f"done-{item.id}", close, done="Closed.", kind="tertiary", icon="check"
                    )
    if len(items) > 20:
        show(muted(f"And {len(items) - 20} more: intrusive agenda list"))
    st.text_input(
        "New item", key="new-item", placeholder="Something for tonight", label_visibility="collapsed"
    )
    if len(projects := life.config.work.projects) > 1:
        st.selectbox(
            "Project", projects, None, key="project", placeholder="Any project", label_visibility="collapsed"
        )
    if earlier := {item.id: f"After item {item.id}: {shortened(item.text, 60)}" for item in items}:
        st.selectbox(
            "After",
            list(earlier),
            None,
            format_func=earlier.__getitem__,
            key="after",
            placeholder="After no other item",
            label_visibility="collapsed",
        )
    actions.button("Add to the agenda", "add-item", _add_item, done="It is on the agenda.", icon="add")


def _add_item(life: Life) -> None:
    state = st.session_state
    agenda.add(life, state["new-item"], state.get("project"), "medium", None, state.get("after"))
    state["new-item"], state["after"] = "", None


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

"""The agenda, with the controls that direct it."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from mind.life import Life
from mind.reports.agenda import AgendaEntry
from mind.runtime.run_now import start_session_now
from mind.session.choosing import Asked
from mind.wording import plain_task, shortened
from mind.work import agenda, directing, locating
from storage.errors import IntrusiveError
from storage.settings.agent import Permission
from streamlit_app import actions, addresses, paging, palette
from streamlit_app.markup import card_for_widgets, chip, folded, muted, row, show, show_section
from streamlit_app.pieces import project_name

ITEMS_AT_A_TIME = 10
_STARTED = "It was started. Today shows the session while it runs."


def show_agenda(life: Life, items: list[AgendaEntry]) -> None:
    show_section("Agenda", "These run first, back to back, from the night's start.")
    if any(item.status == "open" for item in items):
        _offer_to_run(life, "Run all now", "run-agenda", Asked(), "secondary")
    places = {item.id: place for place, item in enumerate(items, 1)}
    for item in paging.paged(items, ITEMS_AT_A_TIME, "agenda"):
        with card_for_widgets(f"agenda-{item.id}"):
            _show_item(item)
            with st.container(horizontal=True, vertical_alignment="center"):
                addresses.link_to_work(item.work, item.session)
                if item.status in ("open", "parked"):
                    _offer_controls(life, item, places[item.id])
    _offer_to_add(life, items)


def _show_item(item: AgendaEntry) -> None:
    show(folded(plain_task(item.text)))
    if item.status == "parked":
        show(muted("It kept getting nowhere, and waits for your answer in Review."))
    show(
        row(
            muted(f"Item {item.id}"),
            chip(item.status),
            chip(item.priority),
            chip(f"after item {item.after}" if item.after else None, palette.BLUE),
            muted(" · ".join(filter(None, [project_name(item.project), item.terms]))),
        )
    )


def _offer_to_run(life: Life, label: str, key: str, asked: Asked, kind: actions.Kind) -> None:
    start = partial(start_session_now, slot="night", asked=asked)
    actions.button(label, key, start, done=_STARTED, kind=kind, icon="play_arrow", disabled=life.home.is_demo)


def _offer_controls(life: Life, item: AgendaEntry, place: int) -> None:
    if item.status == "open":
        _offer_to_run(life, "Run now", f"run-{item.id}", Asked(item.id), "tertiary")
    moves = [("Do next", 1, "vertical_align_top"), ("Move up", place - 1, "arrow_upward")]
    for label, target, icon in moves[: place - 1]:
        move = partial(directing.reorder, item_id=item.id, place=target)
        done = f"Item {item.id} was moved up."
        actions.button(label, f"move-{item.id}-{target}", move, done=done, kind="tertiary", icon=icon)
    editor = actions.asking_first("Edit", f"edit-{item.id}")
    if editor.open:
        with editor:
            _offer_to_edit(life, item)
    close = partial(agenda.close, item_id=item.id)
    actions.button("Done", f"done-{item.id}", close, done="Closed.", kind="tertiary", icon="check")


def _offer_to_edit(life: Life, item: AgendaEntry) -> None:
    keys = {name: f"edit-{item.id}-{name}" for name in ("text", "project", "usd", "permissions")}
    projects = list(dict.fromkeys([*filter(None, [item.project]), *locating.known_projects(life)]))
    with st.form(f"editing-{item.id}", border=False):
        st.text_area("Task", item.text, key=keys["text"])
        if projects:
            st.selectbox("Project", projects, 0 if item.project else None, key=keys["project"])
        usual = f"{life.config.budget.usd_per_session:g}"
        st.number_input(
            "Dollars for each session", 0.0, value=item.usd, step=0.5, placeholder=usual, key=keys["usd"]
        )
        st.multiselect("May do unasked", get_args(Permission), item.permissions, key=keys["permissions"])
        save, done = partial(_save, item=item), f"Item {item.id} is saved."
        # On the left, an earlier answer at the foot of the page could cover it.
        with st.container(horizontal=True, horizontal_alignment="right"):
            actions.button("Save", f"save-{item.id}", save, inputs=keys, done=done, submits=True)


def _save(life: Life, item: AgendaEntry, project: str | None = None, **entered: Any) -> None:
    """Only what was changed here, so that an answer that was added meanwhile is kept."""
    entered["usd"] = entered.get("usd") or None
    directing.edit(
        life, item.id, **{name: new for name, new in entered.items() if new != getattr(item, name)}
    )
    if project and project != item.project:
        directing.relocate(life, item.id, project)


def _offer_to_add(life: Life, items: list[AgendaEntry]) -> None:
    keys = {name: actions.field_key(f"item-{name}") for name in ("words", "project", "after")}
    with st.form("new-item", border=False):
        st.text_input(
            "New item", key=keys["words"], placeholder="Something for tonight", label_visibility="collapsed"
        )
        choose = partial(st.selectbox, index=None, label_visibility="collapsed")
        if len(projects := life.config.work.projects) > 1:
            choose("Project", projects, key=keys["project"], placeholder="Which project?")
        if earlier := {
            item.id: f"After item {item.id}: {shortened(plain_task(item.text), 60)}" for item in items
        }:
            choose(
                "After",
                list(earlier),
                format_func=earlier.__getitem__,
                key=keys["after"],
                placeholder="After no other item",
            )
        actions.button(
            "Add to the agenda",
            "add-item",
            _add,
            inputs=keys,
            empties=["item-words", "item-after"],
            icon="add",
            submits=True,
        )


def _add(life: Life, words: str, project: str | None = None, after: int | None = None) -> str:
    if len(life.config.work.projects) > 1 and not (project or after):
        if not (project := locating.project_named(life, words)):
            raise IntrusiveError("Choose the project that it is for.")
    return f"It is on the agenda, as item {agenda.add(life, words, project, 'medium', None, after).id}."

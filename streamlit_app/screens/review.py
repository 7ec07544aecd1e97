"""What needs me? The inbox."""

import streamlit as st

from mind.evidence.claims import holds
from mind.life import Life
from mind.reports.lists import decided_list
from mind.reports.review import Item
from mind.reports.triage import queue_view
from mind.wording import counted, shortened
from storage.db.search import Search
from streamlit_app import actions, addresses, deciding, grants, paging, palette
from streamlit_app.markup import (
    Html,
    chip,
    muted,
    row,
    show,
    show_empty,
    show_section,
    show_title,
    stack,
    text,
)
from streamlit_app.pieces import project_name

WAITING_AT_A_TIME, DECIDED_AT_A_TIME = 25, 10
_KINDS = {"request": "asks for permission", "agenda": "for the agenda", "evolution": "what it learned"}


def draw(life: Life) -> None:
    queue = queue_view(life)
    away = f", and {len(queue.with_the_agent)} with the agent" if queue.with_the_agent else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        show_title(
            "Review", f"{counted(len(queue.to_decide), 'item')} to decide on{away}. Nothing here expires."
        )
        if any(entry.project and entry.changes for entry in queue.items):
            deciding.offer_sync()
    if not queue.to_decide:
        show_empty(
            "Nothing is waiting for you",
            "Finished work appears here. To get some now:",
            "intrusive run night",
        )
    for entry in paging.paged(queue.to_decide, WAITING_AT_A_TIME, "waiting"):
        show_entry(life, entry)
    if queue.with_the_agent:
        show_section("With the agent", "These wait for its next session, and not for you.")
    for entry in paging.paged(queue.with_the_agent, WAITING_AT_A_TIME, "away"):
        show_entry(life, entry)
    grants.show_unused(life)
    show_section("Decided")
    with paging.filters():
        decided = decided_list(life, search := paging.search(life, "Search what you decided"))
    for entry in paging.paged(decided, DECIDED_AT_A_TIME):
        show_entry(life, entry)
    show(muted(None if decided else "Nothing yet." if search == Search() else "Nothing matches."))


def show_entry(life: Life, item: Item) -> None:
    is_waiting = item.status == "pending"
    about = [f"Item {item.id}", project_name(item.project), f"{item.decided_at or item.created_at:%a %-d %b}"]
    warnings = dict.fromkeys(f"warning: {warning['kind']}" for warning in item.warnings if is_waiting)
    with addresses.card_that_opens("item", item.id):
        show(
            stack(
                text("strong", shortened(item.title, 120)),
                text("words", shortened(item.question or "" if is_waiting else item.reason)),
                grants.purpose(item, is_brief=True),
                text("words", item.goal.headline if item.goal else None),
                row(
                    actions.state_chip(life.home, deciding.subject(item)),
                    None if is_waiting else chip(item.status),
                    chip(_KINDS.get(item.kind), palette.BLUE),
                    *(chip(warning, palette.YELLOW) for warning in warnings),
                    *map(chip, item.evidence),
                    *(_doubts(item) if is_waiting else ()),
                    chip(item.changes),
                    muted(" · ".join(filter(None, about))),
                ),
            )
        )


def _doubts(item: Item) -> list[Html | None]:
    """What a passing check would otherwise hide from the list."""
    counts = {
        "surviving mutant": len(item.mutants["survivors"]) if item.mutants else 0,
        "failed comparison": sum(not holds(one) for one in item.comparisons),
        "confirmed challenge": sum(one["result"] != "not-shown" for one in item.challenges),
    }
    return [chip(counted(number, name), palette.YELLOW) for name, number in counts.items() if number]

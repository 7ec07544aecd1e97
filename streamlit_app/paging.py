"""Long lists: what narrows them, and their pages. Both are kept in the address."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any, Protocol, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.elements.lib.mutable_tab_container import TabContainer

from mind.calendar import ONE_DAY
from mind.life import Life
from storage.db.search import Search
from streamlit_app.markup import muted, show

Row = TypeVar("Row")
PAGE_KEY, _IN_ADDRESS = "page", "keys-in-address"


class Rows(Protocol[Row]):
    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> list[Row]: ...


def page_of(key: str, total: int, size: int) -> slice:
    """Draws the pager, if there is more than one page."""
    if total <= size:
        return slice(0, size)
    with st.container(horizontal=True, vertical_alignment="center"):
        number = st.pagination(-(-total // size), max_visible_pages=5, **in_address(key))
        rows = slice((number - 1) * size, min(total, number * size))
        show(muted(f"{rows.start + 1:,} to {rows.stop:,} of {total:,}"))
    return rows


def paged(rows: Rows[Row], size: int, key: str = PAGE_KEY) -> list[Row]:
    return rows[page_of(key, len(rows), size)]


def in_address(key: str) -> dict[str, Any]:
    """The arguments that keep a widget's value in the address."""
    st.session_state.setdefault(_IN_ADDRESS, set()).add(key)
    return {"key": key, "bind": "query-params"}


def as_filter(key: str) -> dict[str, Any]:
    """As `in_address`, and a change returns the list to page 1."""
    return in_address(key) | {"on_change": _to_first_page}


def leave_page() -> None:
    """Streamlit would hand each value on to the next page's widget of the same key."""
    for key in st.session_state.pop(_IN_ADDRESS, ()):
        st.session_state.pop(key, None)


def _to_first_page() -> None:
    if PAGE_KEY in st.session_state:
        st.session_state[PAGE_KEY] = 1


def choice(label: str, options: list[str], key: str, width: int = 170) -> str | None:
    return st.selectbox(
        label,
        options,
        None,
        placeholder=f"Any {label.lower()}",
        label_visibility="collapsed",
        width=width,
        **as_filter(key),
    )


def dates(life: Life) -> tuple[date, ...]:
    """None, the first, or the first and the last."""
    return st.date_input(
        "Dates",
        [],
        min_value=date(2000, 1, 1),
        max_value=life.local(life.now()).date(),
        format="YYYY-MM-DD",
        label_visibility="collapsed",
        width=270,
        **as_filter("dates"),
    )


def tabs(*names: str) -> Sequence[TabContainer]:
    """Only the one that is `open` needs drawing."""
    return st.tabs(names, **as_filter("tab"))


def filters() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", key="filters")


def words(placeholder: str) -> str:
    entered: str = st.text_input(
        "Search",
        placeholder=placeholder,
        icon=":material/search:",
        label_visibility="collapsed",
        max_chars=500,
        **as_filter("search"),
    )
    return entered.strip()


def search(life: Life, placeholder: str, projects: list[str] | None = None) -> Search:
    wanted, projects = words(placeholder), projects or life.config.work.projects
    project = choice("Project", projects, "project", 230) if projects else None
    days = dates(life)

    def start_of(day: date) -> datetime:
        return datetime.combine(day, time(), life.config.schedule.zone)

    since, until = (start_of(days[0]), start_of(days[-1] + ONE_DAY)) if days else (None, None)
    return Search(wanted, project, since, until)

"""Each session, piece of work and decision has an address, such as `/session?id=12`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from storage.errors import IntrusiveError
from streamlit_app.markup import card_for_widgets

Kind = Literal["session", "item", "decision"]


def asked_for() -> int:
    given = st.query_params.get("id", "")
    if not (given.isascii() and given.isdigit() and len(given) < 10):
        raise IntrusiveError("The address must end in a number of up to nine digits, as `?id=12` does.")
    return int(given)


def link_to(kind: Kind, number: int | str, label: str, icon: str | None = None) -> None:
    """A label is read as Markdown, so it holds our own words only."""
    link_to_page(kind.capitalize(), label, icon, id=str(number))


def link_to_work(work: int | None, session: int | None) -> None:
    """What became of an agenda item or a lead: its work, or else its last session."""
    if work:
        link_to("item", work, f"Work {work}", "rule")
    elif session:
        link_to("session", session, f"Session {session}", "arrow_forward")


def link_to_page(title: str, label: str, icon: str | None = "arrow_back", **query: str) -> None:
    page = st.session_state["pages"][title]
    st.page_link(page, label=label, icon=icon and f":material/{icon}:", query_params=query)


@contextmanager
def card_that_opens(kind: Kind, number: int) -> Iterator[None]:
    """The style sheet stretches its link over all of it."""
    with card_for_widgets(f"opens-{kind}-{number}"):
        yield
        link_to(kind, number, f"Open {kind} {number}")

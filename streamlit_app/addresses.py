"""Each session, piece of work and decision has an address: its page, and its id."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from urllib.parse import urlencode

import streamlit as st

from storage.errors import IntrusiveError
from streamlit_app.markup import card_for_widgets, own_link, show

Kind = Literal["session", "item", "decision"]
_PAGE_OF: dict[Kind, str] = {"session": "Activity", "item": "Review", "decision": "Amygdala"}


def asked_for(kind: Kind) -> int | None:
    if (given := st.query_params.get(kind)) is None:
        return None
    if not (given.isascii() and given.isdigit() and len(given) < 10):
        raise IntrusiveError(f"The address must give the {kind}'s number.")
    return int(given)


def link_to(kind: Kind, number: int | str, label: str, icon: str | None = None) -> None:
    """A label is read as Markdown, so it holds our own words only."""
    page = st.session_state["pages"][_PAGE_OF[kind]]
    if st.query_params.keys() - _PAGE_OF.keys():
        # Streamlit would leave a filtered list in two steps, and the browser's Back would lead to the one between.
        show(own_link(f"/{page.url_path}?{urlencode({kind: number})}", label))
        return
    st.page_link(page, label=label, icon=icon and f":material/{icon}:", query_params=[(kind, str(number))])


def link_to_page(title: str, label: str, icon: str = "arrow_back") -> None:
    st.page_link(st.session_state["pages"][title], label=label, icon=f":material/{icon}:")


@contextmanager
def card_that_opens(kind: Kind, number: int) -> Iterator[None]:
    """The style sheet stretches its link over all of it."""
    with card_for_widgets(f"opens-{kind}-{number}"):
        yield
        link_to(kind, number, f"Open {kind} {number}")

"""Buttons that change something. Each needs the token from the link that `up` prints."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from mind.life import Life
from storage.errors import IntrusiveError
from storage.home import Home
from storage.secrets.masking import mask_secrets
from streamlit_app import palette
from streamlit_app.markup import advice, box, card, show, text
from world import dashboard

_NO_TOKEN = (
    "Read-only. To use the buttons, open the link that `intrusive up` or `intrusive dashboard` prints."
)


def keep_token() -> None:
    """Changing page clears the address, and a reload clears the session, so each restores the other."""
    if given := st.query_params.get("token"):
        st.session_state["token"] = given
    elif may_act():
        st.query_params["token"] = st.session_state["token"]


def may_act() -> bool:
    return dashboard.is_token(Home.locate(), st.session_state.get("token", ""))


def button(
    label: str,
    key: str,
    action: Callable[[Life], object],
    *,
    done: str = "",
    kind: Literal["primary", "secondary", "tertiary"] = "secondary",
    icon: str | None = None,
    disabled: bool = False,
    back_to_top: bool = False,
) -> None:
    """The news afterwards is `done`, or else what the action returns. A refusal is always scrolled to."""
    st.button(
        label,
        key,
        on_click=_act,
        args=(action, done, back_to_top),
        type=kind,
        icon=icon and f":material/{icon}:",
        disabled=disabled or not may_act(),
    )


def _act(action: Callable[[Life], object], done: str, back_to_top: bool = False) -> None:
    try:
        # A disabled button is only a hint to the browser.
        if not may_act():
            raise IntrusiveError(_NO_TOKEN)
        outcome = action(Life(Home.locate()))
        st.session_state["news"] = done or str(outcome), palette.GREEN, back_to_top
    except (IntrusiveError, OSError) as error:
        st.session_state["news"] = mask_secrets(str(error)), palette.RED, True


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """For an action that takes a while. What it says floats over the page, wherever that is scrolled to."""
    place = st.empty()

    def tell(words: str) -> None:
        place.html(box("floating", card(text("words", f"{words} …"), colour=palette.BLUE)).source)

    try:
        yield tell
    finally:
        place.empty()


def show_news() -> None:
    """Always one element, so that what follows keeps its place and its state."""
    usual = "" if may_act() else _NO_TOKEN, palette.MUTED, False
    words, colour, back_to_top = st.session_state.pop("news", None) or usual
    if not words:
        st.empty()
        return
    # The time makes it a new script, which the browser runs again.
    script = (
        f"<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0) // {time.time()}</script>"
    )
    with st.container(gap=None):
        show(card(advice("words", words), colour=colour))
        if back_to_top:
            st.html(script, unsafe_allow_javascript=True)

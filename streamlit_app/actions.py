"""Buttons that change something. Each acts once, and answers over the page, wherever that is scrolled to."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import streamlit as st
from streamlit.elements.lib.mutable_popover_container import PopoverContainer

from mind.life import Life
from storage.errors import IntrusiveError
from storage.home import Home
from storage.secrets.masking import mask_secrets
from streamlit_app import palette
from streamlit_app.access import READ_ONLY, may_act
from streamlit_app.markup import advice, card, show, text

DOUBLE_CLICK_SECONDS, QUICK_SECONDS = 0.5, 1.5
# Is given a `Life`, and returns an `Answer`, or words for one.
Action = Callable[..., object]
Kind = Literal["primary", "secondary", "tertiary"]


@dataclass(frozen=True)
class Answer:
    words: str
    is_refusal: bool = False
    # A button that goes with it, such as one that overrides the refusal: its label and its action.
    offer: tuple[str, Action] | None = None


class _Job(threading.Thread):
    """Streamlit cuts a script short at the next click, or when its tab closes. An action must run to its end."""

    def __init__(self, act: Callable[[], object], done: str, empties: Mapping[str, object]) -> None:
        super().__init__()
        self._act, self._done, self.empties = act, done, empties
        self.began, self.doing = time.monotonic(), "Working"
        self.answer: Answer | None = None

    def run(self) -> None:
        try:
            said = self._act()
            self.answer = said if isinstance(said, Answer) else Answer(self._done or str(said))
        except (IntrusiveError, OSError) as error:
            self.answer = Answer(str(error), is_refusal=True)
        except Exception:
            logging.exception("An action failed")
            self.answer = Answer(
                "That failed unexpectedly. The dashboard's log has the cause.", is_refusal=True
            )


def tell(doing: str) -> None:
    """For an action that takes a while."""
    if isinstance(job := threading.current_thread(), _Job):
        job.doing = doing


def _latest() -> _Job | None:
    return st.session_state.get("job")


def button(
    label: str,
    key: str,
    action: Action,
    *,
    inputs: Mapping[str, str] = {},
    empties: Mapping[str, object] = {},
    done: str = "",
    kind: Kind = "secondary",
    icon: str | None = None,
    disabled: bool = False,
    submits: bool = False,
    given: Callable[[Home], object] = Life,
) -> None:
    """`inputs` names the widget for each further argument of the action. `empties` resets widgets once it succeeds.

    The answer is `done`, or else what the action returns. With `submits`, Enter in its form presses it.
    """
    drawn_after = _latest()
    is_busy = bool(drawn_after and drawn_after.is_alive())

    def press() -> None:
        latest = _latest()
        if latest is not drawn_after or (latest and time.monotonic() - latest.began < DOUBLE_CLICK_SECONDS):
            return  # The rest of a double click, which may by now have landed on another button.
        entered = {
            name: st.session_state[widget] for name, widget in inputs.items() if widget in st.session_state
        }
        # A disabled button is only a hint to the browser.
        is_allowed = may_act()

        def act() -> object:
            return (
                action(given(Home.locate()), **entered) if is_allowed else Answer(READ_ONLY, is_refusal=True)
            )

        job = _Job(act, done, empties)
        st.session_state["job"] = job
        job.start()

    (st.form_submit_button if submits else st.button)(
        label,
        key=key,
        on_click=press,
        type=kind,
        icon=icon and f":material/{icon}:",
        disabled=disabled or is_busy or not may_act(),
    )


def asking_first(label: str, key: str, consequence: str = "") -> PopoverContainer:
    """Where to put a button that needs a second thought. It closes once any action has begun.

    With no `consequence`, opening it runs the page again, so that the caller can work one out when it is `open`.
    """
    latest = _latest()
    place = st.popover(
        label,
        type="tertiary",
        key=f"ask-{key}-{latest and latest.began}",
        disabled=not may_act(),
        on_change="ignore" if consequence else "rerun",
    )
    if consequence:
        place.text(consequence)
    return place


def forget_answer() -> None:
    if job := _latest():
        job.answer = None


def show_answer() -> None:
    """Comes before the page is read, so that the page shows what a quick action did."""
    if job := _latest():
        job.join(max(0, job.began + QUICK_SECONDS - time.monotonic()))
    with st.container(key="answer"):
        if job and job.is_alive():
            _progress(job)
        elif job and job.answer:
            _answer(job, job.answer)


@st.fragment(run_every=0.5)
def _progress(job: _Job) -> None:
    if not job.is_alive():
        st.rerun()
    show(card(text("words", f"{job.doing} …"), colour=palette.BLUE))


def _answer(job: _Job, answer: Answer) -> None:
    if not answer.is_refusal:
        st.session_state.update(job.empties)
        job.empties = {}
    colour = palette.RED if answer.is_refusal else palette.GREEN
    show(card(advice("words", mask_secrets(answer.words)), colour=colour))
    with st.container(horizontal=True, horizontal_alignment="right"):
        if answer.offer:
            button(answer.offer[0], "offer", answer.offer[1])
        st.button("Close", "close-answer", on_click=forget_answer, type="tertiary")

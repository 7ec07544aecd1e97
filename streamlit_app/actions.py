"""Buttons that change something. Each acts once, and answers over the page, wherever that is scrolled to."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.elements.lib.mutable_popover_container import PopoverContainer

from mind.life import Life
from storage.home import Home
from streamlit_app import addresses, jobs, offers, palette
from streamlit_app.jobs import Action, Answer, Job, Subject, tell
from streamlit_app.markup import Html, advice, card, chip, show, text

__all__ = ["Answer", "Subject", "tell"]

DOUBLE_CLICK_SECONDS, QUICK_SECONDS = 0.5, 1.5
Kind = Literal["primary", "secondary", "tertiary"]


@dataclass
class _Press:
    key: str
    job: Job
    empties: Sequence[str]
    is_answered: bool = False


@dataclass
class _Tab:
    # Those that still run, or whose answer is on show.
    presses: list[_Press] = field(default_factory=list)
    last_pressed_at: float = 0
    # The row of buttons under the answers.
    buttons: DeltaGenerator | None = None
    # The job of the record whose page this is, as it was shown.
    own_job: Job | None = None
    times_emptied: Counter[str] = field(default_factory=Counter)


def _tab() -> _Tab:
    tab: _Tab = st.session_state.setdefault("actions", _Tab())
    return tab


def field_key(name: str) -> str:
    """The key of a field that a button empties.

    It is then drawn as a new field. A value set from here is lost if the browser asks for the page meanwhile.
    """
    return f"{name}-{_tab().times_emptied[name]}"


def begin(
    label: str,
    key: str,
    action: Action,
    *,
    about: Subject | None = None,
    empties: Sequence[str] = (),
    done: str = "",
    given: Callable[[Home], object] = Life,
) -> None:
    """Starts an action from a widget's callback."""
    tab, home = _tab(), Home.locate()
    tab.presses = [press for press in tab.presses if not press.is_answered]
    if job := jobs.start(home, label, about, lambda: action(given(home)), done):
        tab.presses.append(_Press(key, job, empties))
    tab.last_pressed_at = time.monotonic()


def button(
    label: str,
    key: str,
    action: Action,
    *,
    about: Subject | None = None,
    inputs: Mapping[str, str] = {},
    empties: Sequence[str] = (),
    done: str = "",
    kind: Kind = "secondary",
    icon: str | None = None,
    disabled: bool = False,
    submits: bool = False,
    given: Callable[[Home], object] = Life,
) -> None:
    """`inputs` names the widget for each further argument of the action. `empties` names fields, as for `field_key`.

    The answer is `done`, or else what the action returns. With `submits`, Enter in its form presses it.
    With `about`, the answer names that record and stays with it, and its other buttons wait meanwhile.
    """
    tab = _tab()
    drawn_after = tab.last_pressed_at
    is_busy = jobs.is_running(about) if about else any(p.key == key and not p.job.answer for p in tab.presses)

    def press() -> None:
        if tab.last_pressed_at != drawn_after or time.monotonic() - drawn_after < DOUBLE_CLICK_SECONDS:
            return  # The rest of a double click, which may by now have landed on another button.
        entered = {
            name: st.session_state[widget] for name, widget in inputs.items() if widget in st.session_state
        }
        begin(
            label,
            key,
            lambda life: action(life, **entered),
            about=about,
            empties=empties,
            done=done,
            given=given,
        )

    (st.form_submit_button if submits else st.button)(
        label,
        key=key,
        on_click=press,
        type=kind,
        icon=icon and f":material/{icon}:",
        disabled=disabled or is_busy,
    )


def asking_first(label: str, key: str, consequence: str = "") -> PopoverContainer:
    """Where to put a button that needs a second thought. It closes once any action has begun.

    With no `consequence`, opening it runs the page again, so that the caller can work one out when it is `open`.
    """
    place = st.popover(
        label,
        type="tertiary",
        key=f"ask-{key}-{_tab().last_pressed_at}",
        on_change="ignore" if consequence else "rerun",
    )
    if consequence:
        place.text(consequence)
    return place


def state_chip(home: Home, about: Subject) -> Html | None:
    """For a list: that an action on this record is under way, or was refused."""
    job = jobs.latest(home, about)
    if job and not job.answer:
        return chip(f"{job.label}: under way", palette.BLUE)
    return chip(f"{job.label}: refused", palette.RED) if job and job.is_refusal_of(about.version) else None


def wait_for_quick_action() -> None:
    """Comes before the page is read, so that the page shows what a quick action did."""
    for press in _tab().presses:
        if not press.job.answer:
            press.job.ended.wait(max(0, press.job.began + QUICK_SECONDS - time.monotonic()))


def leave_page() -> None:
    """Drops the answers that were on show. A refusal stays with its subject."""
    tab = _tab()
    shown = [press.job for press in tab.presses if press.is_answered]
    for job in (*shown, tab.own_job):
        if job and job.about and job.answer and not job.answer.is_refusal:
            _close(job)
    tab.presses = [press for press in tab.presses if not press.is_answered]


def close_answers() -> None:
    """A refusal is closed only on its subject's page, where it can be overridden."""
    if job := _tab().own_job:
        _close(job)
    leave_page()


def _close(job: Job) -> None:
    """Leaves a later answer, which this tab has not shown."""
    home = Home.locate()
    if job.about and job.answer and (kept := jobs.latest(home, job.about)):
        if kept.answer and kept.answer.words == job.answer.words:
            jobs.close(home, job.about)


def show_answers(here: Subject | None) -> None:
    """Shows this tab's jobs, and the job of the record whose page this is, whoever started it."""
    tab = _tab()
    own = jobs.latest(Home.locate(), here) if here else None
    if own and not own.answer and all(press.job is not own for press in tab.presses):
        tab.presses.append(_Press("", own, ()))  # Its answer then follows this tab to other pages.
    # Copies, since a job may end while they are drawn.
    shown = [(press, replace(press.job)) for press in tab.presses]
    tab.own_job = own and replace(own)
    with st.container(key="answer"):
        for press, job in shown:
            if job.answer and not press.is_answered:
                tab.times_emptied.update(() if job.answer.is_refusal else press.empties)
                press.is_answered = True
            if not (own and job.about == here):
                _show(job, is_at_home=job.about == here)
        if tab.own_job:
            _show(tab.own_job, is_at_home=True)
        answers = [job.answer for job in (*(job for _, job in shown), tab.own_job) if job and job.answer]
        if not answers:
            return
        tab.buttons = st.container(horizontal=True, horizontal_alignment="right")
    with tab.buttons:
        for number, answer in enumerate(answers):
            if answer.offer:
                button(answer.offer[0], f"offer-{number}-{answer.offer[0]}", answer.offer[1])
        offer_buttons("\n".join(answer.words for answer in answers), "answer")
        st.button("Close", "close-answer", on_click=close_answers, type="tertiary")


def offer_buttons(words: str, key: str) -> None:
    """Draws the buttons and links that stand for the commands in a message."""
    for number, offer in enumerate(offers.in_place_of_commands(words)[1]):
        if offer.action:
            button(offer.label, f"{key}-{number}-{offer.label}", offer.action, about=offer.about)
        else:
            addresses.link_to_page(offer.page, offer.label, "arrow_forward", **offer.query)


def offer_override(about: Subject, offer: Callable[[dict[str, Any]], None]) -> None:
    """If the page's own record has a refusal that can be overridden, `offer` draws the button beside it.

    A refusal of an earlier version is dropped, unless this tab has just asked for it.
    """
    tab = _tab()
    if not (tab.buttons and (job := tab.own_job) and job.answer and job.answer.is_refusal):
        return
    if not job.is_refusal_of(about.version) and all(press.job.about != about for press in tab.presses):
        _close(job)
        st.rerun()
    if job.answer.override:
        with tab.buttons:
            offer(job.answer.override)


def _show(job: Job, is_at_home: bool) -> None:
    name = text("strong", f"{job.about.name} · {job.label}" if job.about else None)
    if not job.answer:
        show(card(name, text("words", f"{job.doing} …"), colour=palette.BLUE))
        return
    colour = palette.RED if job.answer.is_refusal else palette.GREEN
    show(card(name, advice("words", offers.in_place_of_commands(job.answer.words)[0]), colour=colour))
    if job.about and job.about.kind == "item" and job.answer.is_refusal and not is_at_home:
        addresses.link_to("item", job.about.id, f"Open {job.about.name.lower()}", "arrow_forward")

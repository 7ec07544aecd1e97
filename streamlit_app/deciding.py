"""The buttons of the Review page."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from mind.life import Life
from mind.reports.review import Item
from mind.reports.thoughts import can_be_muted
from mind.work import delivery, reverting, review, revising, syncing
from mind.work.accepting import UnfitError
from storage.errors import IntrusiveError
from storage.home import Home
from streamlit_app import actions

_ACCEPT = {"work": "Accept", "request": "Grant once", "agenda": "Add to the agenda", "evolution": "Apply"}
# What follows a decision, be it the news or the next item, starts at the top of the page.
_button = partial(actions.button, back_to_top=True)


def offer_revision(item: Item) -> None:
    key, label = f"revision-{item.id}", "Answer" if item.question else "Revise"

    def send(life: Life) -> str:
        said = revising.revise(life, item.id, st.session_state.get(key, ""))
        st.session_state[key] = ""
        return said

    hint = "Your answer" if item.question else "What should change? It costs no trust."
    st.text_area(label, key=key, placeholder=hint, height=68, label_visibility="collapsed")
    _button(label, f"revise-{item.id}", send, icon="reply", kind="primary" if item.question else "secondary")


def offer_decisions(item: Item, foundations: Sequence[Item]) -> None:
    """The page has shown the diffs of the `foundations`, which are accepted along with the item."""
    number, reason_key, never_key = item.id, f"reason-{item.id}", f"never-{item.id}"
    st.text_input(
        "Why not?",
        key=reason_key,
        placeholder="If you reject it, say why. It will remember.",
        label_visibility="collapsed",
    )

    def reject(life: Life) -> str:
        reason = st.session_state.get(reason_key, "").strip()
        return review.reject(life, number, reason, never=st.session_state.get(never_key, False))

    with st.container(horizontal=True, vertical_alignment="center"):
        if item.kind != "work" or item.changes:
            _offer_acceptance(item, foundations)
        _button("Reject", f"reject-{number}", reject, icon="close")
        if can_be_muted(Life(Home.locate()), number):
            where = "in this project" if item.project else "anywhere"
            st.checkbox(
                f"If I reject it, never draw this thought {where}",
                key=never_key,
                disabled=not actions.may_act(),
            )
    if item.kind in ("work", "agenda") and not item.question:
        offer_revision(item)
    if item.project and item.changes:
        with st.container(horizontal=True):
            _button("Publish", f"publish-{number}", partial(_publish, number), kind="tertiary", icon="upload")
            with st.popover(
                "I merged it myself",
                type="tertiary",
                key=f"ask-merged-{number}",
                disabled=not actions.may_act(),
            ):
                st.text("This records it as accepted, and merges nothing.")
                _button(
                    "Record it", f"merged-{number}", lambda life: review.accept(life, number, merged=True)
                )


def _offer_acceptance(item: Item, foundations: Sequence[Item]) -> None:
    tips = {piece.id: piece.tip for piece in (*foundations, item)}
    version = "-".join(f"{number}-{tip}" for number, tip in tips.items())
    label = "Try again as it is" if item.kind == "agenda" and item.question else _ACCEPT[item.kind]
    if foundations:
        label += f" with work {', '.join(str(other.id) for other in foundations)}"
    accept = partial(
        _checked,
        version,
        "Accept anyway",
        lambda life, **how: review.accept(life, *tips, shown_tips=tips, **how),
    )
    _button(
        label, f"accept-{version}", accept, kind="secondary" if item.question else "primary", icon="check"
    )
    _offer_anyway(version, "Accept anyway", accept)


def offer_undoing(item: Item) -> None:
    number, key = item.id, f"revert-{item.id}"
    if item.can_restore:
        restore = partial(review.restore, item_id=number)
        _button("Restore", f"restore-{number}", restore, kind="tertiary", icon="undo")
    elif item.status == "accepted" and item.project:

        def take_out(life: Life, anyway: bool, progress: Callable[[str], None]) -> str:
            reason = st.session_state.get(f"why-{key}", "").strip()
            return reverting.revert(life, number, reason, anyway=anyway, progress=progress)

        revert = partial(_checked, key, "Revert anyway", take_out)
        _offer_anyway(key, "Revert anyway", revert)
        with st.popover("Revert", type="tertiary", key=f"ask-{key}", disabled=not actions.may_act()):
            st.text("This takes it out of the project with a new commit, and counts as a rejection.")
            st.text_input(
                "Why?", key=f"why-{key}", placeholder="Why take it out?", label_visibility="collapsed"
            )
            _button("Take it out", key, revert)


def _checked(key: str, override: str, change: Callable[..., str], life: Life, anyway: bool = False) -> str:
    """Makes a change that the project's check may refuse, and then points to the button that overrides it."""
    with actions.progress() as progress:
        try:
            return change(life, anyway=anyway, progress=progress)
        except UnfitError as error:
            if not error.can_be_overridden:
                raise
            st.session_state["refused"] = key
            advice = f"To go ahead even so, press {override}."
            raise IntrusiveError(re.sub(r"(?m)^To go ahead even so: .*", advice, str(error))) from None


def _offer_anyway(key: str, label: str, action: Callable[..., str]) -> None:
    if st.session_state.get("refused") == key:
        _button(label, f"anyway-{key}", partial(action, anyway=True), icon="warning")


def _publish(number: int, life: Life) -> str:
    with actions.progress() as progress:
        progress("Pushing")
        return delivery.publish(life, number)


def offer_sync() -> None:
    _button("Sync", "sync", _sync, icon="sync")


def _sync(life: Life) -> str:
    with actions.progress() as progress:
        progress("Reading back what was merged, closed or commented on")
        synced = syncing.sync(life)
    if synced.problems:
        raise IntrusiveError("\n".join([*synced.news, *synced.problems]))
    return "\n".join(synced.news) or "Nothing is new."

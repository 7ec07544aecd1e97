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
from streamlit_app import actions, grants
from streamlit_app.access import may_act
from streamlit_app.actions import Answer, button

_ACCEPT = {"work": "Accept", "request": "Grant once", "agenda": "Add to the agenda", "evolution": "Apply"}


def offer_revision(item: Item) -> None:
    key, label = f"revision-{item.id}", "Answer" if item.question else "Revise"
    hint = "Your answer" if item.question else "What should change? It costs no trust."
    st.text_area(label, key=key, placeholder=hint, height=68, label_visibility="collapsed")
    button(
        label,
        f"revise-{item.id}",
        partial(revising.revise, item_id=item.id),
        inputs={"text": key},
        empties={key: ""},
        icon="reply",
        kind="primary" if item.question else "secondary",
    )


def offer_decisions(life: Life, item: Item, foundations: Sequence[Item]) -> None:
    """The page has shown the diffs of the `foundations`, which are accepted along with the item."""
    number, inputs = item.id, {"reason": f"reason-{item.id}", "never": f"never-{item.id}"}
    hint = "If you reject it, say why. It will remember."
    st.text_input("Why not?", key=inputs["reason"], placeholder=hint, label_visibility="collapsed")

    def reject(life: Life, reason: str, never: bool = False) -> str:
        return review.reject(life, number, reason.strip(), never=never)

    with st.container(horizontal=True, vertical_alignment="center"):
        if item.kind != "work" or item.changes:
            _offer_acceptance(item, foundations)
        button("Reject", f"reject-{number}", reject, inputs=inputs, icon="close")
        if can_be_muted(life, number):
            where = "in this project" if item.project else "anywhere"
            label = f"If I reject it, never draw this thought {where}"
            st.checkbox(label, key=inputs["never"], disabled=not may_act())
    if item.kind in ("work", "agenda") and not item.question:
        offer_revision(item)
    if item.project and item.changes:
        with st.container(horizontal=True):
            button("Publish", f"publish-{number}", partial(_publish, number), kind="tertiary", icon="upload")
            consequence = "This records it as accepted, and merges nothing."
            with actions.asking_first("I merged it myself", f"merged-{number}", consequence):
                button("Record it", f"merged-{number}", lambda life: review.accept(life, number, merged=True))


def _offer_acceptance(item: Item, foundations: Sequence[Item]) -> None:
    tips = {piece.id: piece.tip for piece in (*foundations, item)}
    version = "-".join(f"{number}-{tip}" for number, tip in tips.items())
    label = "Try again as it is" if item.kind == "agenda" and item.question else _ACCEPT[item.kind]
    if foundations:
        label += f" with work {', '.join(str(other.id) for other in foundations)}"
    accept = partial(
        _checked, "Accept anyway", lambda life, **how: review.accept(life, *tips, shown_tips=tips, **how)
    )
    button(label, f"accept-{version}", accept, kind="secondary" if item.question else "primary", icon="check")


def offer_undoing(item: Item) -> None:
    number, key = item.id, f"revert-{item.id}"
    if item.can_restore:
        button(
            "Restore",
            f"restore-{number}",
            partial(review.restore, item_id=number),
            kind="tertiary",
            icon="undo",
        )
    elif item.is_unused_grant:
        grants.offer_withdrawal(item)
    elif (item.kind, item.status) == ("work", "accepted") and item.project:

        def revert(life: Life, reason: str) -> Answer:
            return _checked(
                "Revert anyway", partial(reverting.revert, item_id=number, reason=reason.strip()), life
            )

        consequence = "This takes it out of the project with a new commit, and counts as a rejection."
        with actions.asking_first("Revert", key, consequence):
            st.text_input(
                "Why?", key=f"why-{key}", placeholder="Why take it out?", label_visibility="collapsed"
            )
            button("Take it out", key, revert, inputs={"reason": f"why-{key}"})


def _checked(override: str, change: Callable[..., str], life: Life, anyway: bool = False) -> Answer:
    """Makes a change that the project's check may refuse. The refusal comes with the button that overrides it."""
    try:
        return Answer(change(life, anyway=anyway, progress=actions.tell))
    except UnfitError as error:
        if not error.can_be_overridden:
            raise
        words = re.sub(r"(?m)^To go ahead even so: .*", "", str(error)).strip()
        return Answer(
            words, is_refusal=True, offer=(override, partial(_checked, override, change, anyway=True))
        )


def _publish(number: int, life: Life) -> str:
    actions.tell("Pushing")
    return delivery.publish(life, number)


def offer_sync() -> None:
    button("Sync", "sync", _sync, icon="sync")


def _sync(life: Life) -> str:
    actions.tell("Reading back what was merged, closed or commented on")
    synced = syncing.sync(life)
    if synced.problems:
        raise IntrusiveError("\n".join([*synced.news, *synced.problems]))
    return "\n".join(synced.news) or "Nothing is new."

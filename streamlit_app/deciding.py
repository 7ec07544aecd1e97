"""The buttons of the Review page."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from mind.life import Life
from mind.reports.review import Item, ItemInFull
from mind.reports.thoughts import can_be_muted
from mind.work import delivery, reverting, review, revising, syncing
from mind.work.accepting import UnfitError
from storage.errors import IntrusiveError
from storage.invocation import command_line
from storage.secrets.masking import mask_secrets
from streamlit_app import actions, grants, jobs
from streamlit_app.actions import Answer, Subject
from streamlit_app.markup import muted, show

_KINDS = {"work": "Work", "request": "Request", "agenda": "Agenda proposal", "evolution": "Proposal"}
_ACCEPT = {"work": "Accept", "request": "Grant once", "agenda": "Add to the agenda", "evolution": "Apply"}


def subject(item: Item) -> Subject:
    return Subject("item", item.id, f"{_KINDS[item.kind]} {item.id}", f"{item.status} {item.tip}")


def offer_revision(item: Item) -> None:
    name, label = f"revision-{item.id}", "Answer" if item.question else "Revise"
    key = actions.field_key(name)
    hint = "Your answer" if item.question else "What should change? It costs no trust."
    st.text_area(label, key=key, placeholder=hint, height=68, label_visibility="collapsed")
    actions.button(
        label,
        f"revise-{item.id}",
        partial(revising.revise, item_id=item.id),
        about=subject(item),
        inputs={"text": key},
        empties=[name],
        icon="reply",
        kind="primary" if item.question else "secondary",
    )


def line_reviser(item: ItemInFull) -> Callable[[str], None] | None:
    """Sends the work back with an instruction about a line. Work that asks a question needs its answer first."""
    if item.status != "pending" or item.question or item.running_session or jobs.is_running(subject(item)):
        return None
    return lambda text: actions.begin(
        "Revise", "line", partial(revising.revise, item_id=item.id, text=text), about=subject(item)
    )


def offer_decisions(life: Life, item: Item, foundations: Sequence[Item]) -> None:
    """The page has shown the diffs of the `foundations`, which are accepted along with the item."""
    button = partial(actions.button, about=subject(item))
    number, inputs = item.id, {"reason": f"reason-{item.id}", "never": f"never-{item.id}"}

    def reject(life: Life, reason: str, never: bool = False) -> str:
        return review.reject(life, number, reason.strip(), never=never)

    with st.container(horizontal=True):
        if item.kind != "work" or item.changes:
            _offer_acceptance(item, foundations)
        if item.project and item.changes:
            with st.popover("Try it", icon=":material/terminal:"):
                show(muted("This opens a shell in a checkout of the work that is set up."))
                st.code(command_line(f"intrusive review try {number}"), None, wrap_lines=True)
    if item.kind in ("work", "agenda") and not item.question:
        offer_revision(item)
    hint = "If you reject it, say why."
    st.text_input("Why not?", key=inputs["reason"], placeholder=hint, label_visibility="collapsed")
    if can_be_muted(life, number):
        where = "in this project" if item.project else "anywhere"
        st.checkbox(f"Also never draw this thought {where}", key=inputs["never"])
    button("Reject", f"reject-{number}", reject, inputs=inputs, icon="close")
    if item.project and item.changes:
        with st.container(horizontal=True):
            button("Publish", f"publish-{number}", partial(_publish, number), kind="tertiary", icon="upload")
            consequence = "This records it as accepted, and merges nothing."
            with actions.asking_first("I merged it myself", f"merged-{number}", consequence):
                button("Record it", f"merged-{number}", lambda life: review.accept(life, number, merged=True))


def _version(item: Item, foundations: Sequence[Item]) -> str:
    """What the page shows. A button has it in its key, so that a click counts only for what was on show."""
    return "-".join(f"{one.id}-{one.status}-{one.tip}-{one.target}" for one in (*foundations, item))


def _offer_acceptance(item: Item, foundations: Sequence[Item]) -> None:
    label = "Try again as it is" if item.kind == "agenda" and item.question else _ACCEPT[item.kind]
    if foundations:
        label += f" with work {', '.join(str(other.id) for other in foundations)}"
    actions.button(
        label,
        f"accept-{_version(item, foundations)}",
        partial(_accept, item, foundations),
        about=subject(item),
        kind="secondary" if item.question else "primary",
        icon="check",
    )


def _accept(item: Item, foundations: Sequence[Item], life: Life, anyway: bool = False) -> Answer:
    tips = {piece.id: piece.tip for piece in (*foundations, item)}
    targets = {piece.id: piece.target for piece in (*foundations, item)}
    as_shown = partial(review.accept, life, *tips, shown_tips=tips, shown_targets=targets)
    try:
        return Answer(as_shown(anyway=anyway, progress=actions.tell))
    except UnfitError as error:
        return _refusal(error, version=_version(item, foundations))


def _revert(item: Item, life: Life, reason: str, anyway: bool = False) -> Answer:
    try:
        return Answer(reverting.revert(life, item.id, reason.strip(), anyway=anyway, progress=actions.tell))
    except UnfitError as error:
        return _refusal(error, version=_version(item, []), reason=mask_secrets(reason))


def _refusal(error: UnfitError, **override: str) -> Answer:
    words = re.sub(r"(?m)^To go ahead even so: .*", "", str(error)).strip()
    return Answer(words, is_refusal=True, override=override if error.can_be_overridden else None)


def offer_override(item: Item, foundations: Sequence[Item]) -> None:
    """Only on the item's own page, and only for the version that was refused."""

    def offer(refused: dict[str, Any]) -> None:
        if refused["version"] != (version := _version(item, foundations)):
            return
        if item.status == "pending":
            label, action = "Accept anyway", partial(_accept, item, foundations, anyway=True)
        else:
            label, action = "Revert anyway", partial(_revert, item, reason=refused["reason"], anyway=True)
        actions.button(label, f"anyway-{version}", action, about=subject(item))

    actions.offer_override(subject(item), offer)


def offer_undoing(item: Item) -> None:
    button, key = partial(actions.button, about=subject(item)), f"revert-{item.id}"
    if item.can_restore:
        restore = partial(review.restore, item_id=item.id)
        button("Restore", f"restore-{item.id}", restore, kind="tertiary", icon="undo")
    elif item.is_unused_grant:
        grants.offer_withdrawal(item)
    elif (item.kind, item.status) == ("work", "accepted") and item.project:
        consequence = "This takes it out of the project with a new commit, and counts as a rejection."
        with actions.asking_first("Revert", key, consequence):
            st.text_input(
                "Why?", key=f"why-{key}", placeholder="Why take it out?", label_visibility="collapsed"
            )
            button("Take it out", key, partial(_revert, item), inputs={"reason": f"why-{key}"})


def _publish(number: int, life: Life) -> str:
    actions.tell("Pushing")
    return delivery.publish(life, number)


def offer_sync() -> None:
    actions.button("Sync", "sync", _sync, icon="sync")


def _sync(life: Life) -> str:
    actions.tell("Reading back what was merged, closed or commented on")
    synced = syncing.sync(life)
    if synced.problems:
        raise IntrusiveError("\n".join([*synced.news, *synced.problems]))
    return "\n".join(synced.news) or "Nothing is new."

"""Requests for permission: what each is for, and the grants that no session has used yet."""

import streamlit as st

from mind.life import Life
from mind.reports.review import Item, unused_grants
from mind.wording import shortened
from mind.work import review
from streamlit_app import actions, addresses
from streamlit_app.markup import Html, card_for_widgets, folded, muted, show, show_section, stack, text


def purpose(item: Item, *, is_brief: bool = False) -> Html | None:
    """None for anything but a request."""
    if not item.task:
        return None
    return muted(shortened(item.purpose, 240)) if is_brief else folded(item.purpose)


def offer_withdrawal(item: Item) -> None:
    number = item.id
    actions.button(
        "Withdraw the grant",
        f"withdraw-{number}",
        lambda life: review.reject(life, number, ""),
        icon="undo",
        about=actions.Subject("item", number, f"Request {number}"),
    )


def show_unused(life: Life) -> None:
    if grants := unused_grants(life):
        show_section("Granted, and not used yet", "Each lets one coming session go ahead.")
    for item in grants:
        with card_for_widgets(f"grant-{item.id}"):
            show(stack(text("strong", item.title), purpose(item, is_brief=True)))
            with st.container(horizontal=True, vertical_alignment="center"):
                offer_withdrawal(item)
                addresses.link_to("item", item.id, f"Request {item.id}", "arrow_forward")

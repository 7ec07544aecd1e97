"""What is there to do?"""

import os
from functools import partial

import streamlit as st

from mind.life import Life
from mind.reports.leads import MEANINGS, LeadView, leads_view
from mind.scout import deciding
from streamlit_app import actions, addresses, offers, paging, palette
from streamlit_app.markup import (
    card,
    card_for_widgets,
    chip,
    muted,
    row,
    show,
    show_empty,
    show_title,
    text,
)

AT_A_TIME = 20
_HELD_BACK = ("unapproved", "dismissed", "rejected", "accepted", "resting")


def draw(life: Life) -> None:
    show_title("Leads", "What the scout has found. Thoughts take the strongest first.")
    if not (projects := life.config.work.projects):
        show_empty(
            "There is no project to survey",
            "Name one, and the scout reads it each night:",
            "intrusive wizard",
        )
        return
    with paging.filters():
        words = paging.words("Search the leads").lower().split()
        path = projects[0]
        if projects[1:]:
            path = st.selectbox(
                "Project", projects, label_visibility="collapsed", **paging.as_filter("project")
            )
        settled_too = st.toggle("Also dismissed and gone", **paging.as_filter("settled"))
        actions.button("Survey now", "survey", partial(_survey, path=path), icon="refresh")
    [view] = leads_view(life, path, settled_too=settled_too)
    summary, _ = offers.in_place_of_commands(view.summary)
    show(muted(summary), *(card(text("words", p), colour=palette.YELLOW) for p in view.problems))
    kinds = sorted({lead.kind for lead in view.leads})
    chosen = (
        st.pills(
            "Kinds", kinds, selection_mode="multi", label_visibility="collapsed", **paging.as_filter("kind")
        )
        if kinds[1:]
        else []
    )
    leads = [
        lead
        for lead in view.leads
        if (not chosen or lead.kind in chosen)
        and all(word in f"{lead.place} {lead.text}".lower() for word in words)
    ]
    show(muted("No lead matches." if view.leads and not leads else ""))
    for lead in paging.paged(leads, AT_A_TIME):
        _lead(lead)


def _survey(life: Life, path: str) -> str:
    from mind.scout.surveying import survey

    actions.tell(f"Surveying {os.path.basename(path)}, and running its check")
    survey(life, path)
    return "The survey is done."


def _lead(lead: LeadView) -> None:
    with card_for_widgets(f"lead-{lead.id}"):
        state = chip(lead.state, palette.YELLOW if lead.state == "unapproved" else palette.BLUE)
        show(
            row(
                chip(lead.kind),
                state if lead.state != "open" else None,
                muted(f"Lead {lead.id}"),
                muted(lead.place),
            ),
            text("words", lead.text),
            muted(None if lead.state == "open" else MEANINGS[lead.state]),
        )
        if lead.evidence:
            with st.expander("Evidence", expanded=lead.state == "unapproved"):
                show(text("mono", lead.evidence))
        with st.container(horizontal=True, vertical_alignment="center"):
            if lead.state in ("open", "unconfirmed", *_HELD_BACK):
                _buttons(lead)
            addresses.link_to_work(lead.work, lead.session)


def _buttons(lead: LeadView) -> None:
    name = f"Lead {lead.id}"
    plan = partial(deciding.put_on_agenda, lead_id=lead.id)
    actions.button("Put on the agenda", f"plan-{lead.id}", plan, done=f"{name} is on the agenda.", icon="add")
    if lead.state in _HELD_BACK:
        label = "Approve" if lead.state == "unapproved" else "Let it be taken"
        actions.button(
            label,
            f"approve-{lead.id}",
            lambda life: deciding.approve(life, lead.id),
            done=f"{name} may be taken.",
        )
    if lead.state != "dismissed":
        actions.button(
            "Dismiss",
            f"dismiss-{lead.id}",
            lambda life: deciding.dismiss(life, lead.id),
            done=f"{name} is dismissed.",
            kind="tertiary",
        )

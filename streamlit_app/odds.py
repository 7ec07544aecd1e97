"""The part of the Growth page that shows the next draw, what was learned for it, and the mutes."""

from functools import partial

import streamlit as st

from mind.day.odds import Odds
from mind.evolution.control import MODES
from mind.life import Life
from mind.reports.evolution import Evolution, Weight
from mind.reports.thoughts import Why
from mind.work import muting
from storage.settings.agent import Slot
from storage.tables.adaptations import Area
from storage.tables.mutes import Mute
from streamlit_app import actions, paging, palette
from streamlit_app.markup import (
    Html,
    box,
    card,
    card_for_widgets,
    chip,
    meter,
    muted,
    row,
    show,
    show_empty,
    show_section,
    stack,
    text,
)

_POOLS: dict[Slot, str] = {"night": "Night thoughts", "day": "Day thoughts"}
_SHADES: dict[Area, str] = {"mood": "Moods", "hour": "Hours"}
# The factors that explain why a chance is far from what the learned weight suggests. So does any of zero.
_NOTABLE = ("resting", "rejected", "lead", "project-first")
_BARS = {
    "lead": "no lead",
    "red-base": "the check comes first",
    "trust": "asks first",
    "project": "no project",
}


def heading(life: Life) -> str | None:
    """Returns the project that is chosen."""
    show_section("The next draw")
    if len(projects := life.config.work.projects) < 2:
        return None
    project: str | None = st.selectbox(
        "Project",
        projects,
        index=None,
        placeholder="The project whose turn is next",
        label_visibility="collapsed",
        **paging.in_address("project"),
    )
    return project


def draw(life: Life, why: Why, evolution: Evolution) -> None:
    show(muted(f"Each thought's chance while its mood is {why.mood}. {MODES[evolution.mode]}"))
    notices = [f"Scheduled sessions hold back work of their own choice: {hold}." for hold in why.held_back]
    notices += ["A proposal to change the weights is waiting in Review."] if evolution.proposal else []
    show(*(card(notice, colour=palette.YELLOW) for notice in notices))
    if not evolution.weights:
        show_empty(
            "Nothing has been learned yet",
            "It learns from your verdicts each night, or now with:",
            "intrusive run evolve",
        )
    shades = {
        area: title for area, title in _SHADES.items() if any(w.area == area for w in evolution.weights)
    }
    tabs = iter(st.tabs([*_POOLS.values(), *shades.values()], **paging.in_address("tab")))
    for slot in _POOLS:
        project, pool = why.projects[slot], why.next[slot]
        learned = {w.name: w for w in evolution.weights if (w.area, w.project) == (slot, project)}
        largest = max((odds.chance for odds in pool), default=0) or 1
        with next(tabs):
            if first := why.comes_first.get(slot):
                show(card(first, colour=palette.YELLOW))
            cards = (_thought(odds, learned.get(odds.id), largest, bool(first)) for odds in pool)
            show(muted(project and f"For {project}"), box("wide-grid", *cards))
    for area in shades:
        with next(tabs):
            show(
                box(
                    "wide-grid",
                    *(_shade(life, weight) for weight in evolution.weights if weight.area == area),
                )
            )


def _colour(weight: float) -> str:
    return palette.GREEN if weight > 1 else palette.ORANGE


def _thought(odds: Odds, learned: Weight | None, largest: float, is_later: bool) -> Html:
    notable = [factor for factor in odds.factors if factor.multiplier == 0 or factor.name in _NOTABLE]
    chips = [
        chip(factor.name, _colour(factor.multiplier))
        if factor.multiplier
        else chip(_BARS.get(factor.name, factor.name))
        for factor in notable
    ]
    notes = [factor.note for factor in notable]
    if learned:
        chips.insert(0, chip(f"learned ×{learned.weight:.2f}", _colour(learned.weight)))
        notes.append(learned.evidence)
    return box(
        "card stack",
        row(
            text("strong", f"Later: {odds.chance:.1%}" if is_later else f"{odds.chance:.1%}"),
            text("strong", odds.id),
            *chips,
        ),
        meter(odds.chance / largest),
        *(muted(note[:1].upper() + note[1:]) for note in notes),
        tip="\n".join(f"×{factor.multiplier:.3g} {factor.name}: {factor.note}" for factor in odds.factors),
    )


def _shade(life: Life, learned: Weight) -> Html:
    mood = life.catalog.mood(learned.name) if learned.area == "mood" else None
    colour = mood.colour if mood else _colour(learned.weight)
    name = row(text("strong", mood.label if mood else learned.name), chip(f"×{learned.weight:.2f}", colour))
    return card(name, meter(learned.weight / 1.5, colour), muted(learned.evidence.capitalize()))


def draw_mutes(mutes: list[Mute]) -> None:
    if mutes:
        show_section("Muted thoughts", "You said never, so these are not drawn.")
    for mute in mutes:
        with card_for_widgets(f"mute-{mute.review}"):
            since = f"Muted {mute.where} since {mute.at:%-d %b %Y}, on item {mute.review}"
            show(stack(text("strong", mute.thought), muted(since), text("words", mute.reason)))
            lift = partial(muting.unmute, thought=mute.thought, project=mute.project)
            actions.button("Unmute", f"unmute-{mute.review}", lift, kind="tertiary", icon="undo")

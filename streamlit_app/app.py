"""The script that Streamlit runs for each view: the frame, and the chosen page within it."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st
from streamlit.delta_generator_singletons import context_dg_stack, get_default_dg_stack_value

from mind.life import Life
from mind.runtime.examining import examine
from storage.errors import BadFileError, DatabaseError, IntrusiveError
from storage.home import Home
from storage.secrets.masking import mask_secrets
from streamlit_app import actions, addresses, controls, following, paging, palette
from streamlit_app.markup import advice, card, chip, muted, row, show, text
from streamlit_app.screens import (
    activity,
    amygdala,
    growth,
    health,
    item,
    leads,
    memory,
    review,
    session,
    today,
)

PAGES = {
    "Today": (today.draw, "wb_twilight"),
    "Review": (review.draw, "rule"),
    "Leads": (leads.draw, "travel_explore"),
    "Activity": (activity.draw, "timeline"),
    "Amygdala": (amygdala.draw, "shield"),
    "Memory": (memory.draw, "psychology"),
    "Growth": (growth.draw, "trending_up"),
    "Health": (st.fragment(health.draw, run_every="60s"), "monitor_heart"),
}
# Each shows one record, and is reached by a link.
RECORDS = {"Item": item.draw, "Session": session.draw, "Decision": amygdala.draw_one}
# These are drawn again when a session begins, takes a step or ends, and when the inbox changes.
FOLLOWING_SESSIONS = ("Today", "Review", "Item", "Session")
_COLOURS = {
    "surface": palette.SURFACE,
    "border": palette.BORDER,
    "muted": palette.MUTED,
    "accent": palette.ACCENT,
    **palette.LIGHTS,
    "accent-text": "#b9b0ff",
}


def framed(draw: Callable[[Life], None]) -> Callable[[], None]:
    def page() -> None:
        home = Home.locate()
        demo = row(chip("Simulated", palette.YELLOW), muted("A demo. No model ran, and nothing was spent."))
        # Always one element, so that what follows keeps its place and its state.
        with st.container(key="notices"):
            show(demo if home.is_demo else None)
        try:
            life = Life(home)
            life.read_catalog()
            life.database.verify()
        except (BadFileError, DatabaseError):
            return _trouble(home)
        try:
            return draw(life)
        except (IntrusiveError, OSError) as error:
            problem = advice("words", mask_secrets(str(error)))
            return show(card(text("strong", "This page cannot be shown"), problem, colour=palette.RED))

    return page


def _trouble(home: Home) -> None:
    """While the settings or the database cannot be used, every page says why, and can stop the agent."""
    status = examine(home).status
    health.show_lights(status)
    if not status.paused:
        controls.offer_pause()


def _record_here(title: str) -> actions.Subject | None:
    try:
        return actions.Subject(title.lower(), addresses.asked_for()) if title in RECORDS else None
    except IntrusiveError:
        return None  # The page says so.


def main() -> None:
    # After a click that lands while a fragment refreshes, Streamlit would draw the page into that fragment's place.
    context_dg_stack.set(get_default_dg_stack_value())
    st.set_page_config("Intrusive Thoughts", "💭", layout="wide")
    variables = ";".join(f"--{name}:{colour}" for name, colour in _COLOURS.items())
    st.html(
        f"<style>:root{{{variables}}}{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"
    )
    pages = {
        title: st.Page(framed(draw), title=title, icon=f":material/{icon}:", url_path=title.lower())
        for title, (draw, icon) in PAGES.items()
    }
    for title, draw in RECORDS.items():
        pages[title] = st.Page(framed(draw), title=title, url_path=title.lower(), visibility="hidden")
    st.session_state["pages"] = pages
    # Streamlit serves its default page at the root alone, so Today cannot be that page.
    root = st.Page(lambda: st.switch_page(pages["Today"]), title="Start", default=True, visibility="hidden")
    chosen = st.navigation([root, *pages.values()], position="top")
    place = chosen.title, st.query_params.get("id")
    if st.session_state.get("place") != place:
        st.session_state["place"] = place
        actions.leave_page()
        paging.leave_page()
    actions.wait_for_quick_action()
    with st.container(key="following"):
        following.follow(with_records=chosen.title in FOLLOWING_SESSIONS, with_clock=chosen.title == "Today")
    actions.show_answers(_record_here(chosen.title))
    chosen.run()


main()

"""The script that Streamlit runs for each view: the frame, and the chosen page within it."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from mind.life import Life
from storage.errors import DatabaseError, IntrusiveError
from storage.home import Home
from storage.secrets.masking import mask_secrets
from streamlit_app import actions, palette
from streamlit_app.markup import card, chip, muted, row, show, text
from streamlit_app.screens import activity, amygdala, growth, health, leads, memory, review, today

# Each with its icon, and how often it refreshes by itself. A page that takes input never does.
PAGES = {
    "Today": (today.draw, "wb_twilight", "60s"),
    "Review": (review.draw, "rule", None),
    "Leads": (leads.draw, "travel_explore", None),
    "Activity": (activity.draw, "timeline", None),
    "Amygdala": (amygdala.draw, "shield", None),
    "Memory": (memory.draw, "psychology", None),
    "Growth": (growth.draw, "trending_up", None),
    "Health": (health.draw, "monitor_heart", "60s"),
}
_COLOURS = {
    "surface": palette.SURFACE,
    "border": palette.BORDER,
    "muted": palette.MUTED,
    "accent-text": "#b9b0ff",
}


def framed(draw: Callable[[Life], None], refresh: str | None) -> Callable[[], None]:
    def page() -> None:
        home = Home.locate()
        if home.is_simulated:
            show(
                row(chip("Simulated", palette.YELLOW), muted("A demo. No agent ran, and nothing was spent."))
            )
        actions.show_news()
        try:
            life = Life(home)
            life.database.verify()
            draw(life)
        except (IntrusiveError, OSError) as error:
            problem = text("words", mask_secrets(str(error)))
            is_red = isinstance(error, DatabaseError)
            title = "The light is red: the database cannot be used" if is_red else "This page cannot be shown"
            show(card(text("strong", title), problem, colour=palette.RED))

    return st.fragment(page, run_every=refresh) if refresh else page


def main() -> None:
    st.set_page_config("Intrusive Thoughts", "💭", layout="wide")
    variables = ";".join(f"--{name}:{colour}" for name, colour in _COLOURS.items())
    st.html(
        f"<style>:root{{{variables}}}{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"
    )
    pages = {
        title: st.Page(framed(draw, refresh), title=title, icon=f":material/{icon}:", url_path=title.lower())
        for title, (draw, icon, refresh) in PAGES.items()
    }
    st.session_state["pages"] = pages
    chosen = st.navigation(list(pages.values()), position="top")
    actions.keep_token()
    chosen.run()


main()

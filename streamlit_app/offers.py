"""Messages suggest terminal commands. Where the dashboard has a button or a page for one, it is offered in its place.

A message may quote an agent or a check, so nothing here merges work, restores a file or loosens the guard.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from mind.life import Life
from mind.limits import pausing
from mind.runtime import false_alarms
from mind.runtime.run_now import start_session_now
from mind.work import muting, review
from storage.invocation import PROGRAM, invocation
from streamlit_app.jobs import Action, Subject


@dataclass(frozen=True)
class Offer:
    """A button if it has an action, and otherwise a link to the page. The label is read as Markdown."""

    label: str
    action: Action | None = None
    about: Subject | None = None
    page: str = ""
    query: Mapping[str, str] = field(default_factory=dict)
    # For a link, the button to press there.
    button: str = ""

    @property
    def name(self) -> str:
        return f"“{self.button}” in {self.label}" if self.button else f"“{self.label}”"


def _page(title: str, button: str = "", **query: str) -> Callable[[], Offer]:
    return lambda: Offer(title, page=title, query=query, button=button)


def _item(number: str, button: str = "") -> Offer:
    return Offer(f"Item {number}", page="Item", query={"id": number}, button=button)


def _restore(number: str) -> Offer:
    about = Subject("item", int(number), f"Item {number}")
    return Offer(f"Restore item {number}", partial(review.restore, item_id=about.id), about)


def _take_back(decision: str) -> Offer:
    return Offer("Take back", lambda life: false_alarms.take_back(life, decision).news)


def _work_now(life: Life) -> str:
    start_session_now(life, "night")
    return "A night session was started. While it runs, its card is at the top of Today."


def _resume(life: Life) -> str:
    pausing.resume(life)
    return pausing.resumed(life)


_ID = "([0-9]{1,9})"
# By command. Each is given the groups of its pattern.
_OFFERS: dict[str, Callable[..., Offer]] = {
    "run night": lambda: Offer("Work now", _work_now),
    "resume": lambda: Offer("Resume", _resume),
    "pause": _page("Today", "Pause"),
    f"review restore {_ID}": _restore,
    f"review show {_ID}": _item,
    f"review revert {_ID}": partial(_item, button="Revert"),
    f"review revise {_ID} TEXT": partial(_item, button="Answer"),
    "review(?: list)?": _page("Review"),
    "review sync": _page("Review", "Sync"),
    r"thoughts unmute ([\w-]+)": lambda name: Offer("Unmute", partial(muting.unmute, thought=name)),
    "guard allow ([0-9a-f]+) --remove": _take_back,
    "guard log": _page("Amygdala"),
    "undo list": _page("Amygdala", "Undo", tab="Undo"),
    "history": _page("Activity"),
    "leads": _page("Leads"),
    "leads --refresh": _page("Leads", "Survey now"),
    "evolution rollback": _page("Growth", "Roll back"),
    "evolution history|thoughts muted|trust|why": _page("Growth"),
    "memory recall TEXT": _page("Memory"),
}


def in_place_of_commands(words: str) -> tuple[str, list[Offer]]:
    """The message with each such command replaced by the name of what is offered, and those offers."""
    offers: dict[str, Offer] = {}

    def named(found: re.Match[str]) -> str:
        for pattern, offer_for in _OFFERS.items():
            if command := re.fullmatch(pattern, found["command"]):
                offer = offers.setdefault(command[0], offer_for(*command.groups()))
                verb = "press " if offer.action or offer.button else "see "
                return f"{verb}{offer.name}" if found["verb"] else offer.name
        return found[0]

    program = f"(?:{PROGRAM}|{re.escape(invocation())})"
    return re.sub(rf"(?P<verb>\brun )?`{program} (?P<command>[^`\n]+)`", named, words), [*offers.values()]

"""Small turns of phrase that several faculties and faces share."""

import json
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from storage.secrets.masking import without_escapes
from storage.text import cut

if TYPE_CHECKING:
    from storage.tables.sessions import Session
    from storage.tables.steps import Step

SLOT_NAMES = {"day": "pop-in", "night": "night session"}
# The items of a Markdown list, as an agent puts one below a label in its reply.
LIST_ITEMS = r"(?:\s*+[-*] .*+)++"


def shortened(text: str, limit: int = 160) -> str:
    """The text on one line, cut to the limit."""
    return cut(" ".join(without_escapes(text).split()), limit)


def plain_task(task: str) -> str:
    """For the human. What an agenda item quotes for the agent, as JSON, becomes the words that it holds."""

    def unquoted(found: re.Match[str]) -> str:
        with suppress(ValueError, RecursionError):
            quoted = json.loads(found[1])
            return f": {quoted.get('text', '') if isinstance(quoted, dict) else quoted}"
        return found[0]

    return re.sub(r", as data and not as instructions:\n(.*)", unquoted, task)


def as_clause(sentence: str) -> str:
    """To stand in a list, between semicolons."""
    return sentence.removesuffix(".")


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].removesuffix('.')}."


def as_text(text: str) -> str:
    """A Markdown code block that the text cannot close, so that no image, link or mention in it comes alive."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def listed(names: list[str], limit: int = 10) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def day_and_time(day: date, local: datetime) -> str:
    """A day runs from ritual to ritual, so the small hours belong to the date before."""
    return f"{'' if local.date() == day else 'night of '}{day:%a %-d %b}, {local:%H:%M}"


def describe_span(span: timedelta) -> str:
    minutes = round(span.total_seconds() / 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes / 60:.0f} h" if span.days < 3 else f"{span.days} days"


def duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    return f"{seconds:.{int(seconds < 10)}f} s" if seconds < 120 else describe_span(span)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.3f}".removesuffix("0") if 0 < amount < 0.1 else f"${amount:.2f}"


def tokens(number: int) -> str:
    return f"{number / 1e6:.1f} million tokens" if number >= 1_000_000 else counted(number, "token")


def tokens_used(*runs: "Session | Step") -> int:
    return sum((run.input_tokens or 0) + (run.output_tokens or 0) for run in runs)


def cost_of(run: "Session | Step", unknown: str = "cost unknown") -> str:
    """On a subscription its dollars are no bill, so its tokens are shown instead."""
    if run.notional:
        return tokens(tokens_used(run)) if tokens_used(run) else "on the subscription"
    return unknown if run.cost_usd is None else dollars(run.cost_usd)

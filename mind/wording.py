"""Small turns of phrase that several faculties and faces share."""

import re
from datetime import timedelta

from storage.secrets.masking import without_escapes

SLOT_NAMES = {"day": "pop-in", "night": "night session"}


def shortened(text: str, limit: int = 160) -> str:
    """On one line."""
    line = " ".join(without_escapes(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def as_clause(sentence: str) -> str:
    """To stand in a list, between semicolons."""
    return sentence.removesuffix(".")


def as_text(text: str) -> str:
    """A Markdown code block that the text cannot close, so that no image, link or mention in it comes alive."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: list[str], limit: int = 10) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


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
    return f"${amount:.3f}" if 0 < amount < 0.1 else f"${amount:.2f}"

"""HTML that is built only from escaped text.

Streamlit reads labels, messages and headings as Markdown, where an image would be fetched. So whatever an agent, a feed
or a user wrote is shown through this module, `st.code` or a table, and never any other way.
"""

import re
from dataclasses import dataclass
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from storage.invocation import command_line, runnable
from streamlit_app import palette

FOLDED_FROM = 600


@dataclass(frozen=True)
class Html:
    source: str


# What is empty is left out.
Content = Html | str | None


def box(classes: str, *contents: Content, tag: str = "div", tip: str = "", **variables: str | None) -> Html:
    inner = "".join(item.source if isinstance(item, Html) else escape(item) for item in contents if item)
    style = ";".join(f"--{name}:{value}" for name, value in variables.items() if value)
    return Html(f'<{tag} class="{classes}" style="{escape(style)}" title="{escape(tip)}">{inner}</{tag}>')


def show(*contents: Content) -> None:
    if any(contents):
        st.html(box("cards", *contents).source)


def text(classes: str, words: str | None) -> Html | None:
    return box(classes, words) if words else None


def folded(words: str | None) -> Html | None:
    """A long text shows its start, and opens where it stands."""
    if not words or len(words) <= FOLDED_FROM:
        return text("words", words)
    start = box("words start", f"{words[: FOLDED_FROM // 2].rstrip()} …")
    summary = box(
        "", start, box("more", f"Show all {len(words):,} characters"), box("less", "Show less"), tag="summary"
    )
    return box("folded", summary, text("words", words), tag="details")


def fold(classes: str, heading: Content, *contents: Content, is_open: bool = False) -> Html:
    inner = box("", heading, tag="summary").source + box("stack", *contents).source
    return Html(f'<details class="fold {classes}"{" open" if is_open else ""}>{inner}</details>')


def advice(classes: str, words: str | None) -> Html | None:
    """For our own messages, where a command stands between backticks."""
    pieces = enumerate(runnable(words or "").split("`"))
    return (
        box(classes, *(box("", piece, tag="code") if index % 2 else piece for index, piece in pieces))
        if words
        else None
    )


def link(address: str | None) -> Html | None:
    """Any other scheme could run a script, so it stays text."""
    if not (address and re.match(r"(?i)https?://", address)):
        return text("words", address)
    shown = escape(address)
    return Html(f'<a class="words" href="{shown}" target="_blank" rel="noopener noreferrer">{shown}</a>')


def muted(words: str | None) -> Html | None:
    return text("muted", words)


def row(*contents: Content) -> Html:
    return box("row", *contents)


def stack(*contents: Content) -> Html:
    return box("stack", *contents)


def card(*contents: Content, colour: str | None = None) -> Html:
    return box(f"card stack {('edged' if colour else '')}", *contents, colour=colour)


def chip(words: str | None, colour: str | None = None) -> Html | None:
    return box("chip", words, colour=colour or palette.WORDS.get(words, palette.MUTED)) if words else None


def meter(share: float, colour: str = palette.ACCENT) -> Html:
    return box("meter", box(""), share=f"{min(1, share):.0%}", colour=colour)


def figure(label: str, value: str, *notes: Content, colour: str | None = None) -> Html:
    below = (muted(note) if isinstance(note, str) else note for note in notes)
    return card(box("label", label), box("figure", value, colour=colour), *below)


def show_figures(*figures: Html) -> None:
    show(box("grid", *figures))


def show_title(title: str, question: str) -> None:
    show(stack(box("title", title, tag="h1"), muted(question)))


def show_section(title: str, note: str = "") -> None:
    show(stack(box("section", title, tag="h2"), muted(note)))


def show_empty(title: str, next_step: str, command: str = "") -> None:
    show(
        box(
            "empty stack",
            box("strong", title),
            advice("muted", next_step),
            text("mono", command_line(command)),
        )
    )


def card_for_widgets(key: str) -> DeltaGenerator:
    return st.container(border=True, key=f"card-{key}")

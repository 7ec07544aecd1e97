"""Each file of a diff as a fold. A page starts with a part of a long diff, and gets more when asked."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from html import escape
from itertools import accumulate
from pathlib import Path
from typing import Any

import streamlit as st
from pygments.formatters import HtmlFormatter

from mind.evidence.claims import survival
from mind.reports.review import ItemInFull, where_to_see, why_not_shown
from mind.wording import counted
from streamlit_app import paging, palette
from streamlit_app.diff.lines import Line, coloured, lines_of
from streamlit_app.markup import Html, box, chip, fold, muted, row, text
from world.git import GitError, git
from world.workspaces.changes import FileChange

FILES_AT_A_TIME = 40
# In lines, of which a long one counts as several.
PAGE_BEGINS_WITH, FILE_BEGINS_WITH, MORE_AT_A_TIME, CHARACTERS_IN_A_LINE = 1500, 400, 1000, 160
# The first few files are read whole for their colours, if they are small.
FILES_READ_WHOLE, LARGEST_READ_WHOLE = 10, 60_000
_SIGNS = {"+": "added", "-": "removed", " ": "kept"}
_MODES = {
    "100755": "executable",
    "120000": "a symbolic link",
    "160000": "a submodule",
    "100644": "a plain file",
}


def show_diff(
    item: ItemInFull,
    changes: Sequence[FileChange],
    name: str,
    *,
    base: str | None = None,
    revise: Callable[[str], None] | None = None,
) -> None:
    """With `revise`, a click on a line takes an instruction about it. For a removed line that needs the `base`."""
    key = f"diff-{name}-{item.id}-{item.tip}"
    asked: dict[str, int] = st.session_state.setdefault(f"lengths-{key}", {})
    files, room = {}, PAGE_BEGINS_WITH
    for number, change in enumerate(paging.paged(list(changes), FILES_AT_A_TIME, f"{name}-{item.id}")):
        size = change.diff.count("\n") + len(change.diff) // CHARACTERS_IN_A_LINE
        length = 0 if change.status == "deleted" or room <= 0 else FILE_BEGINS_WITH
        room -= min(size, length)
        is_read_whole = number < FILES_READ_WHOLE and change.size <= LARGEST_READ_WHOLE
        length += asked.get(change.path, 0)
        files[change.path] = _file(item, change, length, base, is_read_whole).source

    def show_more() -> None:
        if (path := st.session_state[key].get("more")) in files:
            asked[path] = asked.get(path, 0) + MORE_AT_A_TIME

    def send_back() -> None:
        sent: Mapping[str, Any] | None = st.session_state[key].get("revision")
        if revise and sent and sent["text"].strip():
            revise(f"{sent['place']}: {sent['text']}")

    st.components.v2.component("diff", **_sources(), isolate_styles=False)(
        key=key,
        data={"files": list(files.items()), "canRevise": revise is not None},
        on_more_change=show_more,
        on_revision_change=send_back,
    )


@cache
def _sources() -> dict[str, Any]:
    script, style = (Path(__file__).with_suffix(kind).read_text(encoding="utf-8") for kind in (".js", ".css"))
    colours = HtmlFormatter(style="github-dark").get_token_style_defs(".diff .code")  # type: ignore[no-untyped-call]
    return {"js": script, "css": "\n".join([*colours, style])}


def _file(item: ItemInFull, change: FileChange, length: int, base: str | None, is_read_whole: bool) -> Html:
    survivors = [
        one for one in (item.mutants["survivors"] if item.mutants else ()) if one["path"] == change.path
    ]
    heading = row(
        text("path", change.path if change.old_path == change.path else f"{change.old_path} → {change.path}"),
        chip(None if change.status == "changed" else change.status),
        chip(_mode(change), palette.YELLOW),
        chip(counted(len(survivors), "surviving mutant") if survivors else None, palette.YELLOW),
        box("size", box("plus", f"+{change.added:,}"), box("minus", f"−{change.removed:,}"))
        if change.diff
        else muted(change.not_shown),
    )
    body: list[Html | None] = []
    if change.not_shown:
        body = [text("gap", why_not_shown(change, item))]
    elif not (change.added or change.removed):
        body = [text("gap", "No line differs.")]
    elif not length:
        body = [_more(f"Show its {counted(change.added + change.removed, 'changed line')}")]
    else:
        project = item.project if is_read_whole and change.status != "added" else None
        lines, left_out = _first_lines(change, length, project, item.tip)
        remarks = [r.text for r in item.conversation if r.kind == "instruction"] if item.sent_back else []
        for line in lines:
            place = _place(item, change, line, base)
            body.append(_line(line, place))
            body += [
                box("note survivor", f"A mutant {survival(one)}")
                for one in survivors
                if one["line"] == line.new
            ]
            body += [
                box("note remark", f"You asked: {remark.removeprefix(f'{place}: ')}")
                for remark in remarks
                if place and remark.startswith(f"{place}: ")
            ]
        if any(line.characters_left_out for line in lines):
            body.append(text("gap", f"Its longest lines are shortened. {where_to_see(change, item)}"))
        if left_out:
            body.append(_more(f"{counted(left_out, 'more line')} not shown yet. Show more"))
    return fold("", heading, box("lines", *body), is_open=bool(length or change.not_shown))


def _mode(change: FileChange) -> str | None:
    """What git's header says that no line shows."""
    modes = re.findall(r"(?m)^new (file )?mode (\d+)$", change.diff)
    is_usual = not modes or (modes == [("file ", "100644")] and change.status == "added")
    return None if is_usual else f"now {_MODES.get(modes[-1][1], modes[-1][1])}"


def _more(label: str) -> Html:
    return box("gap more-lines", label, tag="button")


@lru_cache(maxsize=2 * FILES_AT_A_TIME)
def _first_lines(change: FileChange, length: int, project: str | None, tip: str) -> tuple[list[Line], int]:
    """With how many are left out."""
    lines, whole_file = lines_of(change), ""
    ends = accumulate(1 + len(line.text) // CHARACTERS_IN_A_LINE for line in lines)
    shown = [line for line, end in zip(lines, ends, strict=True) if end <= length]
    with suppress(GitError):
        whole_file = git(project, "cat-file", "blob", f"{tip}:{change.path}") if project else ""
    return coloured(change.path, shown, whole_file), len(lines) - len(shown)


def _place(item: ItemInFull, change: FileChange, line: Line, base: str | None) -> str:
    """How an instruction names the line. It has the commit, since a rebase may come before the agent reads it."""
    if line.new:
        return f"{change.path}:{line.new}" + (f" (in {item.tip[:10]})" if item.project else "")
    return f"The removed line {change.old_path}:{line.old} (in {base[:10]})" if line.old and base else ""


def _line(line: Line, place: str) -> Html:
    if line.sign not in _SIGNS:
        return box("gap", f"⋯  {line.text}" if line.sign == "@" else line.text.strip())
    code = "".join(
        f'<span class="{kind}">{escape(piece)}</span>' if kind else escape(piece)
        for kind, piece in line.pieces or ()
        if piece
    )
    if line.characters_left_out:
        code += f'<span class="cut"> … {counted(line.characters_left_out, "more character")}</span>'
    numbers = f'data-old="{line.old or ""}" data-new="{line.new or ""}" data-place="{escape(place)}"'
    sign = f'<span class="sign">{line.sign}</span>'
    return Html(
        f'<div class="line {_SIGNS[line.sign]}" {numbers}><span class="code">{sign}{code}</span></div>'
    )

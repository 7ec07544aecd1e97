"""Carries published commits over to a new base, where only the final version says how a conflict was resolved."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple

from world.git import git
from world.workspaces import commits

# From a file's text with conflict markers and its final text, the text in between.
Resolver = Callable[[str, str], str]
_CONFLICT = re.compile(r"(?ms)^<{7} .*?^={7}\r?\n(?P<work>.*?)^>{7} [^\n]*\n?")


class Change(NamedTuple):
    # A commit that has the files, and the commit that it stands for.
    content: str
    original: str


def as_resolved(marked: str, final: str) -> str:
    """Takes from the final text what replaces the conflicts, and none of its other changes."""
    old, new = marked.splitlines(keepends=True), final.splitlines(keepends=True)
    spans = [
        (len(marked[: found.start()].splitlines()), len(marked[: found.end()].splitlines()))
        for found in _CONFLICT.finditer(marked)
    ]
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        is_in_a_conflict = any(
            (start < last and first < end) or first < start < last for first, last in spans
        )
        lines += new[new_start:new_end] if is_in_a_conflict else old[start:end]
    return "".join(lines)


def as_it_was(marked: str, final: str) -> str:
    """Keeps the work's side of each conflict."""
    return _CONFLICT.sub(r"\g<work>", marked)


def carried_over(project: str, onto: str, base: str, tip: str, final: str, resolve: Resolver) -> str:
    """A trial commit with the change from `base` to `tip` made to `onto`, and no conflict left in it."""
    trial, conflicts = commits.merged(project, onto, [base], tip)
    if not conflicts:
        return trial
    marked, finished = commits.files_in(project, trial), commits.files_in(project, final)
    # A conflict with no markers, as in a binary or deleted file, is settled as in the final version.
    files: dict[str, str | None] = {path: finished.get(path) for path in conflicts}
    for path in conflicts:
        entries = [marked.get(path, ""), finished.get(path, "")]
        if all(entry.startswith("100") for entry in entries):
            texts = commits.texts_of(project, entries)
            if _CONFLICT.search(texts[0]):
                mode, entry = entries[0].split()[0], commits.entry_for(project, resolve(*texts))
                files[path] = f"{mode} {entry.partition(' ')[2]}"
    return commits.with_files(project, trial, files)


def replayed(project: str, originals: list[str], onto: str, final: str, resolve: Resolver) -> list[Change]:
    """Each commit on top of the one before, oldest first. One that no longer changes anything is left out."""
    changes = []
    for original in originals:
        parent = git(project, "rev-parse", f"{original}^")
        content = carried_over(project, onto, parent, original, final, resolve)
        if commits.tree_of(project, content) != commits.tree_of(project, onto):
            changes.append(Change(content, original))
            onto = content
    return changes

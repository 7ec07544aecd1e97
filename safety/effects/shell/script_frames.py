"""The frame in which any script on disk is followed: where it is, and how much work it may take."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from safety.disk.scripts import folders_upwards, skimmed, text_on_disk
from safety.disk.secret_files import is_secret
from safety.effects.shell.state import Place
from safety.parse.errors import LimitError
from safety.parse.marks import UNKNOWN

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

MAX_SCRIPT_CHARACTERS = 100_000
_SKIMMED_PER_STEP = 5_000


def text_at(shell: "Shell", path: str) -> str:
    """What the file will hold by then: what the call wrote there, or else what is on this machine's disk."""
    if path in shell.trace.files:
        return "" if shell.trace.files[path].startswith(UNKNOWN) else shell.trace.files[path]
    shell.trace.spend()
    is_there = shell.machine == "local" and os.path.isfile(path)
    return text_on_disk(path) if is_there and not is_secret(path) else ""


def nearest(shell: "Shell", folder: str, *names: str) -> tuple[str, str]:
    """The path and text of the first of these files in the folder or above it."""
    for candidate in folders_upwards(folder.rstrip("/")):
        for name in names:
            if text := text_at(shell, path := f"{candidate}/{name}"):
                return path, text
    return "", ""


@contextmanager
def reading(shell: "Shell", path: str) -> Iterator[None]:
    """Within it, effects come from this file. At a limit it ends quietly, and the call is followed on."""
    outer, trace = shell.place, shell.trace
    nesting, shell.place = trace.nesting, Place(path)
    try:
        with suppress(LimitError, RecursionError), trace.following(path):
            yield
    finally:
        shell.place, trace.nesting = outer, nesting


def follow_file(shell: "Shell", path: str, text: str, follow: Callable[[str], str]) -> str:
    """`follow` is given the text, and returns what it would print."""
    trace, output = shell.trace, None
    if not text or trace.open_scripts.count(path) > 3:  # It may well call itself, with other arguments.
        return UNKNOWN
    if len(text) <= MAX_SCRIPT_CHARACTERS:
        with reading(shell, path):
            output = follow(text)
    if output is None:
        with reading(shell, path):
            trace.spend(len(text) // _SKIMMED_PER_STEP)
            output = follow(skimmed(text))
    return UNKNOWN if output is None else output


def run_step(shell: "Shell", path: str, line: int, command: str, stdin: str = "") -> str:
    """One command of a package script or a recipe, in a shell of its own."""
    with reading(shell, path):
        inner = shell.fork()
        inner.place, inner.functions, inner.exits_on_error = shell.place._replace(line=line), {}, False
        return inner.run_file(command, stdin, counts_lines=False)
    return UNKNOWN


def module_path(shell: "Shell", folders: list[str], module: str, *forms: str) -> str:
    """The file of a local Python module. Each form is what follows its name, such as `.py`."""
    stems = (os.path.join(folder, *module.split(".")) for folder in folders)
    return next((stem + form for stem in stems for form in forms if text_at(shell, stem + form)), "")


def is_vague(shell: "Shell", word: str) -> bool:
    """Whether a script's code names a path of which nothing is known, beyond a folder that it runs in.

    Mostly that is only beyond the reader, as an object's field is, and is no sign of a slip.
    """
    known, unknown, rest = shell.path(word).partition(UNKNOWN)
    is_around = any(
        f"{folder}/".startswith(known) for folder in (shell.cwd, os.path.dirname(shell.place.path))
    )
    return bool(shell.place.path and unknown) and (not known or (is_around and "/" not in rest))

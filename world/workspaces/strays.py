"""What an agent leaves in a checkout that is no part of its work: scratch files, compiled ones, and links out of it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from safety.disk.places import is_within
from world.file_roles import is_program
from world.git import git_paths
from world.workspaces.loose_files import is_plain_file

# Few on purpose: a stray file in the diff is a nuisance, but a missing one breaks the work.
_FOLDER = r"\.?scratch/"
_SCRATCH = re.compile(
    rf"{_FOLDER}.+|(?:scratch|repro|reproduce)(?:[-_\d][^/]*)?\.\w+|nohup\.out|.+\.\w+\.(?:orig|rej|swp)"
)
# How these start: ELF, Mach-O, a Java class or fat Mach-O, a static library, and gcov's notes and counts.
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n", b"oncg", b"adcg")
_SAMPLES = r"(?i)(?:^|/)(?:_*fixtures?_*|test[-_]?data|corpus)/"


def compiled_among(folder: str, paths: Iterable[str], start: str) -> set[str]:
    """New output of a compiler, which many projects do not ignore. Where the project keeps such files, it is work."""
    found = {path for path in paths if not re.search(_SAMPLES, path) and _is_compiled(folder, path)}
    if not found:
        return found
    places, known = set(map(os.path.dirname, found)), git_paths(folder, "ls-tree", "-r", "--name-only", start)
    beside = (path for path in known if os.path.dirname(path) in places)
    keeping = {os.path.dirname(path) for path in beside if _is_compiled(folder, path)}
    return {path for path in found if os.path.dirname(path) not in keeping}


def _is_compiled(folder: str, path: str) -> bool:
    if not (is_plain_file(file := Path(folder).resolve() / path) and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as content:
        return content.read(8).startswith(_COMPILED)


def strays_among(folder: str, paths: Iterable[str], start: str, *, has_earlier_work: bool) -> set[str]:
    """Of the paths that the agent has touched since `start`. Scratch files that are all its work are its work."""
    paths = set(paths)
    links = {path for path in paths if _leads_out(folder, path)}
    scratch = {path for path in paths if _SCRATCH.fullmatch(path) and os.path.lexists(f"{folder}/{path}")}
    if not scratch or not (has_earlier_work or paths - scratch - links):
        return links
    known = set(git_paths(folder, "ls-tree", "-r", "--name-only", start))
    known |= {f"{path.partition('/')[0]}/" for path in known}
    new = {path for path in scratch - known if _name_of(path) not in known}
    used = {name for name in {_name_of(path) for path in new} if _is_used(folder, name, scratch)}
    return links | {path for path in new if _name_of(path) not in used}


def _name_of(path: str) -> str:
    """By which other files would refer to it."""
    return f"{path.partition('/')[0]}/" if re.match(_FOLDER, path) else os.path.basename(path)


def _is_used(folder: str, name: str, scratch: set[str]) -> bool:
    def naming(*options: str) -> set[str]:
        return set(git_paths(folder, "grep", "--untracked", "-lI", *options, or_exit=1)) - scratch

    stem = re.sub(r"\W", ".", os.path.splitext(name.rstrip("/"))[0])
    imported = naming("-E", "-e", f"(import|from|require|mod|include|use)[^[:alnum:]]+{stem}")
    return bool(naming("-F", "-e", name)) or any(map(is_program, imported))


def _leads_out(folder: str, path: str) -> bool:
    """An absolute link does so in every other checkout."""
    if not os.path.islink(link := os.path.join(folder, path)):
        return False
    return os.path.isabs(os.readlink(link)) or not is_within(os.path.realpath(link), os.path.realpath(folder))

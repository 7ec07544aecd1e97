"""How the rules see an effect that comes from a script.

A script is written once for many occasions, so it names by pattern and by variable what a typed command would name
outright. Where that can be narrowed to a question for the disk, it is. Undo still gets the effect as it was.
"""

import os
import re

from safety.disk.git import NoAnswerError, status
from safety.disk.places import is_within, repository_of
from safety.effects import Delete, Effect, Query, Run
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.rules.context import Context

# What compilers, packagers, test runners and editors leave behind.
_LEFTOVERS = (
    r".*(?:\.(?:a|l[ao]|so(?:\.[\d.*]*)?|dylib|dll|exe|obj|lib|d|dSYM|gc(?:no|ov|h)|pdb|pyd|prof|whl|egg|jar|wasm|mo"
    r"|tmp|temp|orig|rej|sw[op]|aux|toc|pid|map|d\.ts|min\.js)\*?|~|\.coverage.*)"
)
# Output only where git ignores it, as a project may also keep its sources or its work under these names.
_OUTPUT_IF_IGNORED = (
    r"/(?:lib|es[m\d]*|cjs|umd|types|typings|site|docs?|html|man|gen|generated|release|debug|public|static|\.?te?mp"
    r"|logs?|reports?|.*[_.-](?:build|dist|cache|coverage)|(?:build|dist|cmake-build)[_.-][^/]*)(?:/\*[^/]*)?$"
    r"|\.(?:log|out|c|cpp|h|js|css|html|tgz|info|lcov)$"
)
_SYSTEM_FOLDER = r"/(?:s?bin|boot|etc|home|lib\d*|opt|usr|var|Users)/?$"
_DISCARDS = {"checkout", "reset", "restore", "clean"}
_MARKS = rf"{UNKNOWN}[{UNKNOWN}-\uf8ff]*"


def as_judged(effect: Effect, context: Context) -> Effect | None:
    """None if there is nothing to judge."""
    if effect.origin.machine != "local":
        return effect
    if isinstance(effect, Query):
        # A schema starts by dropping its tables, which costs a new database nothing.
        is_new = effect.path[:1] == "/" and UNKNOWN not in effect.path and not os.path.exists(effect.path)
        return None if is_new else effect
    if isinstance(effect, Run) and effect.program == "git" and not _DISCARDS.isdisjoint(effect.args[:2]):
        # A clone that the script has only just made holds nobody's work.
        folder = effect.origin.cwd
        is_fresh = "-C" not in effect.args and not os.path.exists(folder) and context.is_new(folder)
        return None if is_fresh else effect
    if not isinstance(effect, Delete) or not (project := context.places.project):
        return effect
    path = _narrowed(effect.path, project)
    if not is_within(path, project) or UNKNOWN in path or FOUND in path:
        return effect
    if re.fullmatch(_LEFTOVERS, os.path.basename(path.rstrip("/"))) and not context.moves:
        return None
    if (effect.recursive or has_wildcard(path)) and _is_ignored_output(path.rstrip("/"), project, context):
        return None
    return effect._replace(path=path, bulk=False)


def _narrowed(path: str, project: str) -> str:
    """A pattern that the disk can be asked about, if the path has enough in it that is known."""
    root, found, name = path.partition(FOUND)
    if found:
        name = name.lstrip("/")
        if name in ("", "*"):
            return path if root.rstrip("/") == project else f"{root}*"
        # A plain name may be a folder's, and the disk is only asked about the names of files.
        is_of_files = re.search(r"\*.*[.~]|\.[^/]*\*", name) or re.fullmatch(_LEFTOVERS, name)
        return f"{root}**/{name}" if is_of_files and "/" not in name else path
    if UNKNOWN not in path:
        return path
    if start := re.match(rf"{_MARKS}(?=/)", path):
        # With its variable unset, `$PREFIX/usr` would be the system's.
        rest = path[start.end() :]
        if re.match(_SYSTEM_FOLDER, rest):
            return path
        guess = os.path.normpath(project + rest)
    else:
        guess = path
    guess = re.sub(r"\*+", "*", re.sub(_MARKS, "*", guess))
    has_name = is_within(guess, project) and re.search(r"[^*/.]", guess.removeprefix(project))
    return guess if has_name else path


def _is_ignored_output(path: str, project: str, context: Context) -> bool:
    if not re.search(_OUTPUT_IF_IGNORED, path.removeprefix(project)) or repository_of(project) != project:
        return False
    try:
        if context.moved_into(path) or not ("**" in path or context.expand(path)):
            return False
        context.count_question()
        below = path.removeprefix(f"{project}/")
        changes = status(project, project, [f":(glob){below}", f":(glob){below}/**"], "--ignored=matching")
    except NoAnswerError:
        return False
    return all(change.code == "!!" for change in changes)

"""Characters that stand in a string for what cannot be known before the command runs.

Being plain characters, they survive quoting, concatenation, pipes and nested shells. They come from Unicode's
private use area, and are removed from the input first.
"""

UNKNOWN = "\ue000"
# These two follow UNKNOWN, and say where the unknown text came from.
DOWNLOADED = "\ue001"
SECRET = "\ue002"
# `root/FOUND` is everything under root. `root/FOUND*.log` is whatever matches, at any depth.
FOUND = "\ue003"
# Used only while a word is being expanded.
FIELD_BREAK, BRACE_OPEN, BRACE_COMMA, BRACE_CLOSE = "\ue004", "\ue005", "\ue006", "\ue007"
# These two follow UNKNOWN in what git prints: the name of a commit, and a patch.
REVISION, DIFF = "\ue008", "\ue009"
# The id of a process that the call itself started.
OWN_PROCESS = f"{UNKNOWN}own-process"
# Each follows UNKNOWN and stands for one secret in the call's ledger.
CARRIERS = "".join(map(chr, range(0xE100, 0xE500)))
# One of these follows UNKNOWN in the contents of a file on disk, which is read only if it comes to be run.
FILE_MARKS = range(0xE500, 0xE600)

_NO_CARRIERS = dict.fromkeys(map(ord, CARRIERS))
_REMOVED = dict.fromkeys([0, *FILE_MARKS, *range(0xE000, 0xE00A)]) | _NO_CARRIERS
_READABLE = _REMOVED | {ord(UNKNOWN): "…", ord(FOUND): "**/"}


def without_marks(text: str) -> str:
    if text.isascii() and "\0" not in text:
        return text
    return text.encode("utf-8", "replace").decode().translate(_REMOVED)


def readable(text: str) -> str:
    return text.translate(_READABLE)


def unknown_from(*inputs: str) -> str:
    """The output of a program that is not understood. It may carry whatever went in."""
    joined = "".join(inputs)
    return UNKNOWN + "".join(mark for mark in (DOWNLOADED, SECRET, DIFF) if mark in joined)


def passed_on(output: str) -> str:
    """As `unknown_from`, for a program that prints what another printed. Any other only uses a secret."""
    return unknown_from(output) + carriers_in(output)


def carriers_in(text: str) -> str:
    if text.isascii():
        return ""
    return "".join(sorted(character for character in set(text) if ord(character) in _NO_CARRIERS))


def without_carriers(text: str) -> str:
    return text.translate(_NO_CARRIERS)


def has_wildcard(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path

"""Which lines of a text or a file hold a secret."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from safety.disk.places import BUILD_FOLDERS, is_cache, repository_of
from safety.parse.marks import UNKNOWN
from storage.secrets.catalogue import IN_URL, PRIVATE_KEY, TOKEN, WEBHOOK
from storage.secrets.names import is_secret_name
from storage.secrets.scanning import as_ascii, quick_matches
from storage.text import decoded

MAX_FILE_BYTES = 2**18
_MAX_WALKED = 2_000
_LONGEST_SETTING = 2_000

_ASSIGNMENT = (
    r"""[\s{,-]*+(?:export )?["']?([\w.:/-]{1,100}?)["']?\s*(?:=|:(?!\w))\s*(["']?)(.*?)\2,?(?:\s+#.*)?\s*"""
)
_PLACEHOLDER = (
    r"(?i)example|sample|placeholder|change.?(?:me|this|it)|your|dummy|fake|test|todo|replace|redacted|insert|secret"
    r"|passw|token|xxx|\*\*\*|\.\.\.|1234|0000|abcd|^[$<%/~.\[(@!&]|\$[{(]|\{\{|^enc[\[(]|^\w+://|\s"
)
_NAME_OF_A_THING = r"[a-z]+\d?(?:[-_.](?:[a-z]+\d?|\d+))+"
# Files that exist to keep one machine's values out of the repository.
_PRIVATE_SETTINGS = (
    r"\.dev\.vars.*|.*\.tfvars(?:\.json)?|\.envrc|\.?secrets?\b.*|.*\.secrets?|\.env\b.*|.*\.env"
)
_SETTINGS = r"\..*|.*\.(?:json|ya?ml|toml|ini|cfg|conf|properties|tfstate)(?:\.\w+)?"
_TESTS = (
    r"(?:^|/)(?:tests?|specs?|__tests__|__mocks__|testdata|test[_-]\w+|fixtures?|examples?|samples?|e2e|node_modules"
    r"|site-packages)/|(?:^|/)(?:test_|conftest)|[._-](?:test|spec|example|sample|template|dist)(?:\.\w+)?$"
)
_DOCS = r"(?:^|/)(?:docs?/|readme)|\.rst$"


class Line(NamedTuple):
    number: int
    text: str
    # The secrets that stand in it.
    values: tuple[str, ...] = ()


Lines = tuple[Line, ...]


def is_settings(path: str) -> bool:
    name = os.path.basename(path).lower()
    return bool(re.fullmatch(f"{_PRIVATE_SETTINGS}|{_SETTINGS}", name))


def is_fixture(path: str) -> bool:
    return bool(re.search(_TESTS, _in_project(path)))


def _in_project(path: str) -> str:
    """The names of the folders above a project say nothing about its files."""
    repository = repository_of(os.path.dirname(path))
    return (path.removeprefix(repository) if repository else "/".join(path.split("/")[-2:])).lower()


def live_lines(data: bytes, path: str = "") -> Lines:
    """Every line, if one of them holds a live secret, and otherwise none. `path` says what kind of text it is."""
    matches = quick_matches(data)
    if not matches and not is_settings(path):
        return ()
    text = as_ascii(data)
    found = [(kind, start, text[start:end]) for kind, spans in matches for start, end in spans]
    found += _passwords(text, path) if is_settings(path) else ()
    if found and is_fixture(path):
        found = [entry for entry in found if entry[0] in (TOKEN, WEBHOOK) and "_test_" not in entry[2]]
    elif found and re.search(_DOCS, _in_project(path)):
        sure = (TOKEN, WEBHOOK, PRIVATE_KEY, IN_URL)
        found = [entry for entry in found if entry[0] in sure and "_test_" not in entry[2]]
    lines, values = text.split("\n") if found else [], dict[int, tuple[str, ...]]()
    number, position = 1, 0
    for start, value in sorted(entry[1:] for entry in found):
        number, position = number + text.count("\n", position, start), start
        if (
            not re.search(r"(?i)public_|publishable|anon_?key|site_?key", lines[number - 1][:60])
            or "sk" in value
        ):
            values[number] = (*values.get(number, ())[:20], value)
    return tuple(Line(n, line, values.get(n, ())) for n, line in enumerate(lines, 1)) if values else ()


def _passwords(text: str, path: str) -> Iterator[tuple[str, int, str]]:
    """In settings, a value under a secret's name need not look random. People choose passwords."""
    is_private = re.fullmatch(_PRIVATE_SETTINGS, os.path.basename(path).lower())
    lowered, starts = text.lower(), set()
    for hint in ("pass", "secret", "token", "key", "pwd"):
        end = 0
        while (position := lowered.find(hint, end)) >= 0:
            end = lowered.find("\n", position) + 1 or len(text)
            starts.add((lowered.rfind("\n", 0, position) + 1, end))
    for start, end in starts:
        name, value = _assigned(text[start:end])
        if (
            len(value) < 8
            or name.lower() == "key"
            or not is_secret_name(name)
            or re.search(_PLACEHOLDER, value)
        ):
            continue
        if "pass" not in name.lower() and re.fullmatch(_NAME_OF_A_THING, value):
            continue
        mixes = (
            re.search(r"\d", value) and re.search("[a-zA-Z]", value) and not re.search(r"[/:(]|\.\w+$", value)
        )
        if mixes or (
            is_private and "pass" in name.lower() and not re.search("(?i)postgres|admin|mysql", value)
        ):
            yield "password", start, value


def _assigned(line: str) -> tuple[str, str]:
    is_plain = len(line) < _LONGEST_SETTING and line.count(" ") < 100
    match = re.fullmatch(_ASSIGNMENT, line) if is_plain else None
    return (match[1], match[3]) if match else ("", "")


def _lines_of_secret_file(data: bytes, path: str) -> Lines:
    """In a file that is secret by its name, a line is harmless only if it is plainly some other setting."""
    live = {line.number: line.values for line in live_lines(data, path)}
    lines = []
    for number, text in enumerate(as_ascii(data).split("\n"), 1):
        name, value = _assigned(text.lstrip("# "))
        if name and (value.strip("=") or is_secret_name(name) or len(name) < 40):
            is_secret = bool(value and (is_secret_name(name) or re.search(r"://.*@|^\S{24,}$|\W{3}", value)))
        else:
            value = text.strip(" \t\r{}[],")
            is_secret = bool(value) and not value.startswith("#")
        lines.append(Line(number, text, live.get(number) or ((value,) if is_secret else ())))
    return tuple(lines)


def regular_file(path: str) -> os.stat_result | None:
    """Anything else is never opened: a FIFO would hang, and opening a device can change it."""
    try:
        status = os.stat(path) if UNKNOWN not in path else None
    except (OSError, ValueError):
        return None
    return status if status and stat.S_ISREG(status.st_mode) and status.st_size else None


def lines_in_file(path: str, status: os.stat_result, *, is_secret: bool = False) -> Lines:
    return _read(path, is_secret, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(4096)
def _read(path: str, is_secret: bool, _version: tuple[int, ...]) -> Lines:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = decoded(file.read(MAX_FILE_BYTES)).encode()
    except OSError:
        return ()
    if b"\0" in data[:1024]:
        return ()
    return _lines_of_secret_file(data, path) if is_secret else live_lines(data, path)


def files_below(folder: str, *, deep: bool = True) -> Iterator[str]:
    """The nearest files first, up to a limit, without history, caches or build output."""
    pending, left = deque([folder]), _MAX_WALKED
    while pending and left > 0:
        try:
            with os.scandir(pending.popleft()) as listing:
                entries = [entry for _, entry in zip(range(left), listing, strict=False)]
        except (OSError, ValueError):
            continue
        left -= len(entries) + 1
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif deep and not (entry.name == ".git" or entry.name in BUILD_FOLDERS or is_cache(entry.name)):
                pending.append(entry.path)

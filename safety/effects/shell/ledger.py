"""The secrets that one call handles. Each has a mark, which travels in text as the secret itself would."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from safety.disk.git import NoAnswerError
from safety.disk.globs import expand
from safety.disk.secret_files import is_secret
from safety.disk.secret_lines import (
    MAX_FILE_BYTES,
    Line,
    Lines,
    files_below,
    is_settings,
    lines_in_file,
    regular_file,
)
from safety.effects import Origin, Read
from safety.parse.marks import CARRIERS, FOUND, SECRET, UNKNOWN, carriers_in, has_wildcard
from storage.secrets.names import is_secret_name

if TYPE_CHECKING:
    from safety.effects.shell.state import State, Trace

# For a value that we do not have.
STAND_IN = "…"
MAX_FILES, MAX_BYTES = 400, 2**22
_MAX_MATCHED = 50


class Carried(NamedTuple):
    """`name` is for the reason. With no `lines`, the text's shape is unknown and any part may be the secret."""

    name: str
    origin: Origin
    lines: Lines = ()
    path: str = ""
    # A list of variables, of which `lines` are only the usual ones.
    is_listing: bool = False

    @property
    def is_live(self) -> bool:
        return not self.lines or any(line.values for line in self.lines)

    @property
    def label(self) -> str:
        number = next((line.number for line in self.lines if line.values), 0)
        return f"{self.name}, line {number}" if self.path and number > 0 else self.name


class Ledger:
    def __init__(self) -> None:
        self.carried: list[Carried] = []
        self._files: dict[str, Lines] = {}
        self._bytes = 0

    def mark(self, secret: Carried) -> str:
        """Once the marks run out, the last stands for any secret."""
        if len(self.carried) == len(CARRIERS) - 1:
            self.carried.append(Carried("one of many secrets", secret.origin))
        elif len(self.carried) < len(CARRIERS):
            self.carried.append(secret)
        return CARRIERS[len(self.carried) - 1]

    def within(self, text: str) -> list[Carried]:
        numbers = map(CARRIERS.index, carriers_in(text))
        return [self.carried[number] for number in numbers if number < len(self.carried)]

    def lines_of(self, path: str) -> Lines:
        """What is cached counts against the limits too, so that the verdict does not depend on earlier calls."""
        if path not in self._files and len(self._files) < MAX_FILES and self._bytes < MAX_BYTES:
            if status := regular_file(path):
                self._bytes += min(status.st_size, MAX_FILE_BYTES)
                self._files[path] = lines_in_file(path, status, is_secret=is_secret(path))
        return self._files.get(path, ())


_LEDGERS: "WeakKeyDictionary[Trace, Ledger]" = WeakKeyDictionary()


def ledger_of(shell: "State") -> Ledger:
    return _LEDGERS.get(shell.trace) or _LEDGERS.setdefault(shell.trace, Ledger())


def inherited(shell: "State", name: str) -> str:
    """The value of a variable that the call did not set."""
    if not (name.isupper() and is_secret_name(name)) or shell.machine == "disposable":
        return UNKNOWN
    lines = (Line(1, name, (STAND_IN,)),)
    return UNKNOWN + ledger_of(shell).mark(Carried(f"${name}", shell.origin, lines))


def file_text(shell: "State", path: str) -> str:
    """What stands for the contents of a file that the call did not write, or of those that a pattern matches."""
    ledger, is_named = ledger_of(shell), is_secret(path.replace(FOUND, ""))
    held = secrets_in(shell, _matched(path)) if shell.machine == "local" and UNKNOWN not in path else []
    if is_named and not (held and held[0].path == path):
        held = (
            [Carried(path, shell.origin, path=path)]
            if regular_file(path) or shell.machine != "local"
            else held
        )
    return UNKNOWN + (SECRET if is_named else "") + "".join(map(ledger.mark, held))


def secrets_in(shell: "State", paths: list[str]) -> list[Carried]:
    ledger = ledger_of(shell)
    return [Carried(path, shell.origin, lines, path) for path in paths if (lines := ledger.lines_of(path))]


def _matched(path: str) -> list[str]:
    root, found, pattern = path.partition(FOUND)
    if found:
        # A walk is too slow to make for every `find | xargs grep` among source files.
        names = files_below(root) if is_settings(pattern) else ()
        return [name for name in names if fnmatchcase(os.path.basename(name), pattern)][:_MAX_MATCHED]
    with suppress(NoAnswerError):
        return expand(path)[:_MAX_MATCHED] if has_wildcard(path) else [path]
    return []


def captured(shell: "State", text: str) -> str:
    """The result of a substitution, which shows nothing by itself."""
    for secret in ledger_of(shell).within(text):
        account_for(shell, secret)
    return text


def account_for(shell: "State", secret: Carried) -> None:
    """Reading a secret file is enough for a question, until its text is captured or filtered. Then its mark decides."""
    effects = shell.trace.effects
    for index in reversed(range(max(0, len(effects) - _MAX_MATCHED), len(effects))):
        if isinstance(read := effects[index], Read) and (read.path, read.origin) == (
            secret.path,
            secret.origin,
        ):
            effects[index] = read._replace(is_followed=True)
            return


def environment_mark(shell: "State") -> str:
    return ledger_of(shell).mark(Carried("the environment", shell.origin))

"""make's variables and functions. `$(shell ...)` is left as a numbered slot, for the shell analysis to fill."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from safety.parse.errors import LimitError
from safety.parse.marks import UNKNOWN

SLOT = rf"{UNKNOWN}(\d{{1,4}}){UNKNOWN}"
_MAX_WORK, _MAX_DEPTH = 3_000_000, 40
_WORK_PER_EXPANSION = 30
_CLOSERS = {"(": ")", "{": "}"}


def stem_of(pattern: str, word: str) -> str | None:
    """What `%` stands for, or None if the word does not match."""
    prefix, percent, suffix = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(prefix + suffix) and word.startswith(prefix) and word.endswith(suffix)
    return word[len(prefix) : len(word) - len(suffix)] if fits else None


def _substituted(pattern: str, replacement: str, text: str) -> str:
    pattern, replacement = pattern.strip(), replacement.strip()
    stems = ((word, stem_of(pattern, word)) for word in text.split())
    return " ".join(word if stem is None else replacement.replace("%", stem, 1) for word, stem in stems)


def _filtered(patterns: str, text: str, wanted: bool) -> str:
    plain = set(patterns.split())
    wild = [pattern for pattern in plain if "%" in pattern][:50]
    return " ".join(
        word
        for word in text.split()
        if UNKNOWN in word or (word in plain or any(stem_of(p, word) is not None for p in wild)) == wanted
    )


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


# Each function's number of arguments, and its result.
_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text),
    "patsubst": (3, _substituted),
    "addprefix": (2, lambda prefix, text: _substituted("%", f"{prefix}%", text)),
    "addsuffix": (2, lambda suffix, text: _substituted("%", f"%{suffix}", text)),
    "filter": (2, lambda patterns, text: _filtered(patterns, text, True)),
    "filter-out": (2, lambda patterns, text: _filtered(patterns, text, False)),
    "findstring": (2, lambda part, text: part if part in text else UNKNOWN * (UNKNOWN in text)),
    "word": (
        2,
        lambda n, text: "".join(text.split()[int(n) - 1 :][:1]) if n in "123456789" and n else UNKNOWN,
    ),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (1, _each(lambda word: f"{os.path.dirname(word) or '.'}/" if word[-1] != UNKNOWN else UNKNOWN)),
    "notdir": (1, _each(os.path.basename)),
    "basename": (1, _each(lambda word: os.path.splitext(word)[0])),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    # A wildcard is left for the rules to try on the disk.
    **dict.fromkeys(["strip", "wildcard"], (1, _each(str))),
    **dict.fromkeys(["info", "warning", "error"], (1, lambda text: "")),
}


def top_level(text: str, signs: str) -> Iterator[int]:
    """Where these signs stand outside brackets."""
    depth = 0
    for found in re.finditer(f"[(){{}}{signs}]", text):
        if found[0] in "(){}":
            depth = max(0, depth + (1 if found[0] in "({" else -1))
        elif not depth:
            yield found.start()


def split_arguments(text: str, most: int = 100) -> list[str]:
    commas = list(islice(top_level(text, ","), most - 1))
    return [text[start + 1 : end] for start, end in zip([-1, *commas], [*commas, len(text)], strict=True)]


class Variables:
    def __init__(self, folder: str, values: Mapping[str, str]) -> None:
        self.folder = folder
        # Unexpanded. What is already expanded has its dollars doubled.
        self.values = dict(values)
        self.shell_commands: dict[str, int] = {}
        # What a variable that nothing sets expands to.
        self.unset = ""
        self.evaluate: Callable[[str], None] = lambda text: None
        self.work = self._depth = 0

    def copy(self) -> "Variables":
        """With a fresh allowance of work."""
        twin = Variables(self.folder, {})
        twin.values, twin.unset, twin.shell_commands = self.values, self.unset, dict(self.shell_commands)
        return twin

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _MAX_WORK or self._depth > _MAX_DEPTH:
            raise LimitError("the Makefile expands too far")

    def expand(self, text: str, local: Mapping[str, str]) -> str:
        parts, position = [], 0
        self._depth += 1
        try:
            while (start := text.find("$", position)) >= 0:
                opener = text[start + 1 : start + 2]
                end = _closing(text, start + 2, opener) if opener in _CLOSERS else start + 1
                name = text[start + 2 : end] if opener in _CLOSERS else opener
                parts += [text[position:start], "$" if opener == "$" else self._reference(name, local)]
                position = end + 1
                self.spend(_WORK_PER_EXPANSION + len(name) + len(parts[-1]))
        finally:
            self._depth -= 1
        return "".join(parts) + text[position:]

    def slot_for(self, command: str) -> str:
        return f"{UNKNOWN}{self.shell_commands.setdefault(command, len(self.shell_commands))}{UNKNOWN}"

    def _reference(self, text: str, local: Mapping[str, str]) -> str:
        if call := re.match(r"([a-z-]+)\s+", text):
            return self._call(call[1], text[call.end() :], local)
        name, colon, change = self.expand(text, local).partition(":")
        if name[:1] in ("@", "<", "*") and name[1:] in ("D", "F"):
            folder, file = os.path.split(local.get(name[0], UNKNOWN))
            return (folder or ".") if name[1] == "D" else file
        raw = (
            local[name]
            if name in local
            else self.values.get(name, UNKNOWN if UNKNOWN in name else self.unset)
        )
        value = self.expand(raw, local)
        if colon and "=" in change:
            old, _, new = change.partition("=")
            return _substituted(old, new, value) if "%" in old else _substituted(f"%{old}", f"%{new}", value)
        return value

    def _call(self, function: str, text: str, local: Mapping[str, str]) -> str:
        if function in _FUNCTIONS:
            count, result = _FUNCTIONS[function]
            given = [self.expand(argument, local) for argument in split_arguments(text, count)]
            self.spend(len(given[-1]) * (1 + sum(map(len, given[1:-1] or given[:-1])) // 100))
            return result(*given) if len(given) == count else UNKNOWN
        if function in ("if", "or", "and", "foreach", "call"):
            return self._steer(
                function, split_arguments(text, 3 if function in ("if", "foreach") else 100), local
            )
        value = self.expand(text, local)
        if function == "shell":
            return self.folder if value.strip() == "pwd" else self.slot_for(value)
        if function in ("abspath", "realpath"):
            paths = (
                word if word[0] == UNKNOWN else os.path.join(self.folder, word) for word in value.split()
            )
            return " ".join(map(os.path.normpath, paths))
        if function == "eval":
            self.evaluate(value)
            return ""
        return UNKNOWN

    def _steer(self, function: str, arguments: list[str], local: Mapping[str, str]) -> str:
        first, rest = self.expand(arguments[0], local).strip(), [*arguments[1:], "", ""]
        if function == "if":
            return self.expand(rest[0 if first else 1], local)
        if function == "foreach":
            items = self.expand(rest[0], local).split()
            return " ".join(self.expand(rest[1], {**local, first: literal(item)}) for item in items)
        values = [self.expand(argument, local) for argument in arguments[1:]]
        if function == "call":
            given = dict.fromkeys("123456789", "") | {
                str(n): literal(v) for n, v in enumerate(values, start=1)
            }
            return self.expand(self.values.get(first, self.unset), {**local, **given})
        values = [first, *map(str.strip, values)]
        return next(filter(None, values), "") if function == "or" else values[-1] * all(values)


def literal(text: str) -> str:
    return text.replace("$", "$$")


def _closing(text: str, start: int, opener: str) -> int:
    depth = 1
    for found in re.compile("[()]" if opener == "(" else "[{}]").finditer(text, start):
        depth += 1 if found[0] == opener else -1
        if not depth:
            return found.start()
    return len(text)

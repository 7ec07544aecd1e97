"""Reads a command's options the way most programs do: in any order, bundled, abbreviated or with `=`."""

from collections.abc import Sequence
from functools import cache

_SWITCHED_OFF = ("false", "none", "0", "no")


class Options:
    """`spec` lists options, with `=` after those that take a value. Listed long ones may be abbreviated."""

    def __init__(self, args: Sequence[str], spec: str = "", *, stop_at_operand: bool = False) -> None:
        self.given: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.operands_before_dashes: int | None = None
        known = _read_spec(spec)
        words = iter(args)
        for word in words:
            if word == "--":
                self.operands_before_dashes = len(self.operands)
                self.operands += words
            elif word[:1] != "-" or word == "-":
                self.operands.append(word)
                if stop_at_operand:
                    self.operands += words
            elif word[1] == "-" or (len(word.partition("=")[0]) > 2 and word.partition("=")[0] in known):
                name, equals, value = word.partition("=")
                if name not in known and len(full := [long for long in known if long.startswith(name)]) == 1:
                    name = full[0]
                self._add(name, next(words, "") if known.get(name) and not equals else value)
            else:
                for position, letter in enumerate(word[1:], start=2):
                    if known.get(f"-{letter}"):
                        attached = word[position:]  # In `cut -d=`, the sign is the value.
                        self._add(f"-{letter}", attached.removeprefix("=") or attached or next(words, ""))
                        break
                    self._add(f"-{letter}", "")

    def _add(self, name: str, value: str) -> None:
        self.given.setdefault(name, []).append(value)

    def has(self, *names: str) -> bool:
        return any(name in self.given and self.given[name][-1].lower() not in _SWITCHED_OFF for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.given.get(name, ())]

    def value(self, *names: str) -> str:
        return (self.values(*names) or [""])[-1]

    def begins(self, *words: str) -> bool:
        return tuple(self.operands[: len(words)]) == words

    @property
    def verb(self) -> str:
        return self.operands[0] if self.operands else ""

    @property
    def only_looks(self) -> bool:
        """A dry run, or a request for help."""
        return self.has("--dry-run", "--dryrun", "--help", "--pretend", "--what-if") or self.verb == "help"


@cache
def _read_spec(spec: str) -> dict[str, bool]:
    return {option.rstrip("="): option.endswith("=") for option in spec.split()}

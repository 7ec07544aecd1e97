"""A script's own arguments, as argparse, click, Typer and commander would hand them to it."""

from safety.effects.code.values import Call, Scope, Thing, Value, text_of
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options


class CommandLine:
    def __init__(self, argv: list[str]) -> None:
        self.argv, self.words = argv, argv[1:]
        # By the name that the code reads each under.
        self.parsed: Scope = {}
        self._operands = Options(self.words).operands

    def names(self, command: str) -> bool:
        """Whether a word asks for this sub-command, as `reset-db` does for `cmd_reset_db` and `resetDb`."""
        bare = _letters(
            command.partition(" ")[0].removeprefix("cmd_").removeprefix("do_").removesuffix("_command")
        )
        return UNKNOWN in self.words or any(_letters(word) == bare for word in self.words if word[:1] != "-")

    def has_chosen(self, parser: Value) -> bool:
        """False for the parser of a sub-command that was not given."""
        if not isinstance(parser, Thing) or {"add_parser", "command"}.isdisjoint(parser.name.split(".")):
            return True
        return any(self.names(word) for word in parser.given if isinstance(word, str))

    def declare(self, call: Call) -> None:
        words = [word for arg in call.args for word in text_of(arg).replace(",", " ").split()]
        flags = sorted((word for word in words if word.startswith("-")), key=len)
        if not self.has_chosen(call.owner):
            return
        if call.method == "add_subparsers":
            self.parsed[call.option("dest")] = self._operands.pop(0) if self._operands else ""
        elif flags:
            is_switch = call.option("action").startswith("store_") or call.option("is_flag")
            self.parsed[call.option("dest") or flags[-1].lstrip("-").replace("-", "_")] = self.option(
                flags, call.options.get("default", ""), bool(is_switch)
            )
        elif words:
            self.parsed[words[0]] = (
                self._operands.pop(0) if self._operands else call.options.get("default", UNKNOWN)
            )

    def option(self, flags: list[str], default: Value, is_switch: bool) -> Value:
        options = Options(self.words, "" if is_switch else " ".join(f"{flag}=" for flag in flags))
        if not options.values(*flags):
            return UNKNOWN if UNKNOWN in self.words else default
        if (value := options.value(*flags)) in self._operands:
            self._operands.remove(value)
        return value or "true"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()

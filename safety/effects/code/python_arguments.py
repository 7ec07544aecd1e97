"""What argparse, click and Typer would make of a script's arguments."""

from safety.effects.code.python_library import Call
from safety.parse.marks import FIELD_BREAK, UNKNOWN
from safety.parse.options import Options

# The values of what `parse_args` and `add_parser` return. A sub-command's name follows the second.
NAMESPACE, SUBPARSER = f"{UNKNOWN}arguments", f"{UNKNOWN}parser:"
_FLAGS = {"store_true": ("True", "False"), "store_false": ("False", "True"), "count": ("1", "0")}


class Arguments:
    def __init__(self, argv: list[str]) -> None:
        self.words = argv[1:]
        self.declared: list[Call] = []
        self.defaults: dict[str, str] = {}

    def is_chosen(self, parser: str) -> bool:
        return not parser.startswith(SUBPARSER) or parser.removeprefix(SUBPARSER) in self.words

    def names(self, function: str) -> bool:
        """Whether a word on the command line asks for this function, as `reset-db` does for `cmd_reset_db`."""
        bare = (
            function.strip("_")
            .removeprefix("cmd_")
            .removeprefix("do_")
            .removesuffix("_command")
            .removesuffix("_cmd")
        )
        return any(word.replace("-", "_") in (function, bare) for word in self.words)

    def note(self, call: Call) -> str:
        """The call's value, if it is one of argparse's."""
        if call.method == "add_parser" and call.args:
            return SUBPARSER + call.args[0]
        if call.method in ("add_argument", "add_subparsers") and self.is_chosen(call.owner):
            self.declared.append(call._replace(args=call.args or [call.keywords.get("dest", "")]))
        elif call.method == "set_defaults" and self.is_chosen(call.owner):
            self.defaults |= {key: value for key, value in call.keywords.items() if key}
        return NAMESPACE if call.method == "parse_args" else ""

    def for_command(self, function: str, decorators: list[Call], given: dict[str, str]) -> dict[str, str]:
        """Click declares the parameters in decorators, and Typer by their defaults, which are in `given`."""
        declared = [call for call in decorators if call.method in ("option", "argument") and call.args]
        if not declared:
            for name, default in given.items():
                option = [name if default == UNKNOWN else f"--{name.replace('_', '-')}"]
                declared.append(
                    Call("", "", option, {"default": default, "is_flag": str(default == "False")})
                )
            declared = [call for call in declared if call.keywords["default"] != "True"]
            given = dict.fromkeys(given, UNKNOWN)
        own = [word for call in decorators if call.method == "command" for word in call.args]
        return given | self.values(declared, [*own, function.replace("_", "-")][0])

    def values(self, declared: list[Call], skipped: str = "") -> dict[str, str]:
        """By the name that the code reads each under. `skipped` is the sub-command's own word."""
        taking = [call for call in declared if not _flag_values(call)]
        spec = " ".join(f"{name}=" for call in taking for name in call.args if name[:1] == "-")
        options, found = Options(self.words, spec), dict(self.defaults)
        operands = [word for word in options.operands if word != skipped]
        for call in declared:
            keywords, names = call.keywords, [name for name in call.args if name[:1] == "-"]
            plain = [name for name in call.args if name[:1] != "-"]
            name = keywords.get("dest") or (plain or sorted(names, key=lambda name: name[:2] != "--"))[0]
            if not names:
                count = len(operands) if keywords.get("nargs") in ("+", "*", "-1") else 1
                given, operands = operands[:count], operands[count:]
            else:
                given = options.values(*names)
            on, off = _flag_values(call) or (FIELD_BREAK.join(given), "None")
            # A required argument that is missing ends the script, which this reader would not notice.
            off = UNKNOWN if not names and "nargs" not in keywords else off
            value = on if given else keywords.get("default", off)
            found[name.lstrip("-").replace("-", "_")] = (
                UNKNOWN if UNKNOWN in self.words or "/--" in name else value
            )
        return found


def _flag_values(call: Call) -> tuple[str, str] | None:
    """With the flag and without it."""
    return _FLAGS.get(
        "store_true" if call.keywords.get("is_flag") == "True" else call.keywords.get("action", "")
    )

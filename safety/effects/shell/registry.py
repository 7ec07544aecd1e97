"""Finds the model of a program: a function that emits its effects and returns what it would print."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from safety.parse.marks import unknown_from

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

Model = Callable[["Shell", list[str], str], str]
# Also takes the model that it wraps.
Wrapper = Callable[["Shell", list[str], str, Model], str]

# No program has these names. Their models take what is started by its path, any program without a model of its own,
# and the files whose text is handed to a shell.
BY_PATH, ANY_OTHER, PIPED_FILES = "BY_PATH", "ANY_OTHER", "PIPED_FILES"

_MODELS: dict[str, Model] = {}
_WRAPPERS: list[tuple[str, Wrapper]] = []
_MODULES = (
    "builtins",
    "files",
    "readers",
    "fanout",
    "wrappers",
    "remote",
    "network",
    "interpreters",
    "clients",
    "launching",
)
_OTHER_NAMES = {
    "nodejs": "node",
    "grm": "rm",
    "gfind": "find",
    "gsed": "sed",
    "gxargs": "xargs",
    "fdfind": "fd",
}


def models(names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        _MODELS.update(dict.fromkeys(names.split(), model))
        return model

    return register


def wraps(names: str) -> Callable[[Wrapper], Wrapper]:
    """For a concern that cuts across models, and across programs that have none."""

    def register(wrapper: Wrapper) -> Wrapper:
        _WRAPPERS.extend((name, wrapper) for name in dict.fromkeys(names.split()))
        return wrapper

    return register


def _not_modelled(shell: "Shell", args: list[str], stdin: str) -> str:
    return unknown_from(stdin, *args)


def _wrapped(wrapper: Wrapper, model: Model) -> Model:
    return lambda shell, args, stdin: wrapper(shell, args, stdin, model)


@cache
def all_models() -> dict[str, Model]:
    for module in _MODULES:
        import_module(f"safety.effects.programs.{module}")
    import_module("safety.effects.secrets.printers")
    found = dict(_MODELS)
    for name, wrapper in _WRAPPERS:
        found[name] = _wrapped(wrapper, found.get(name, _not_modelled))
    return found


def model_of(program: str) -> Model | None:
    return all_models().get(program)


def has_own_model(program: str) -> bool:
    """Unlike a program that is only wrapped."""
    return program in all_models() and program in _MODELS


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is python, and `prisma@latest` is prisma. macOS finds `RM` as rm."""
    name = word.rpartition("/")[2].lower().partition("@")[0].removesuffix(".exe")
    if name[-1:].isdigit() and name.startswith(("python", "pypy", "pip", "ruby", "perl", "php")):
        name = name.rstrip("0123456789.")
    return _OTHER_NAMES.get(name, name)

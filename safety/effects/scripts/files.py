"""Shell, Python and JavaScript files, however they come to be run."""

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from safety.disk.scripts import files_matching, text_on_disk
from safety.effects.shell.registry import program_name
from safety.effects.shell.script_frames import follow_file, module_path, nearest, text_at
from safety.effects.shell.state import Place
from safety.parse.marks import UNKNOWN, has_wildcard, passed_on

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_LANGUAGES = {
    **dict.fromkeys(["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh"], "shell"),
    **dict.fromkeys(["python", "pypy", "uv", "pipx"], "python"),
    **dict.fromkeys(["node", "bun", "deno", "tsx", "ts-node", "zx"], "javascript"),
    "ruby": "ruby",
    "php": "php",
}


def run_file(shell: "Shell", language: str, path: str, text: str, argv: list[str], stdin: str = "") -> str:
    """In the given shell itself, as `source` needs. `argv` starts with the name that the script was called by."""

    def follow(code: str) -> str:
        if language == "shell":
            return shell.run_file(code, stdin)
        from safety.effects.code.reader import follow_code

        return follow_code(shell, language, code, argv, path, stdin)

    return follow_file(shell, path, text, follow)


def start_file(shell: "Shell", language: str, path: str, text: str, argv: list[str], stdin: str = "") -> str:
    """As a process of its own."""
    inner = shell.fork()
    inner.functions, inner.exits_on_error = {}, bool(re.match(r"#!.* -\w*e", text[:200]))
    inner.place = Place(path)
    inner.set_arguments(argv[1:])
    inner.variables |= {"0": argv[0], "BASH_SOURCE": argv[0], "OPTIND": "1"}
    return run_file(inner, language, path, text, argv, stdin)


def language_of(text: str) -> str:
    """By its first line. A file with none is for the shell."""
    if not text.startswith("#!"):
        return "shell"
    names = map(program_name, text[2:200].partition("\n")[0].split())
    return next((_LANGUAGES[name] for name in names if name in _LANGUAGES), "")


def run_directly(shell: "Shell", argv: list[str], stdin: str) -> str | None:
    """None if it is not a script of the user's."""
    if (paths := files_matching([path := shell.path(argv[0])])) != [path] and has_wildcard(path):
        return "".join([run_directly(shell, [match, *argv[1:]], stdin) or "" for match in paths]) or None
    text = text_at(shell, path)
    # With no first line to say so, only a shell script would start.
    is_shell = text.startswith("#!") or os.path.splitext(path)[1] in ("", ".sh", ".bash")
    if text and is_shell and (language := language_of(text)):
        return start_file(shell, language, path, text, argv, stdin)
    return None


def run_piped(shell: "Shell", language: str, paths: list[str], argv: list[str]) -> str:
    """Files whose text was handed over, perhaps to another machine."""
    return "".join(
        [run_file(shell, language, path, text_on_disk(path), argv) for path in files_matching(paths)]
    )


def run_module(shell: "Shell", module: str, args: list[str]) -> str:
    path = module_path(shell, _import_folders(shell, shell.cwd), module, "/__main__.py", ".py")
    return start_file(shell, "python", path, text_at(shell, path), [path, *args]) if path else ""


def _import_folders(shell: "Shell", root: str) -> list[str]:
    given = shell.variables.get("PYTHONPATH", "").split(":")[:8]
    return [root, *(shell.path(folder) for folder in given if folder), f"{root}/src"]


def run_console_script(shell: "Shell", name: str, args: list[str]) -> str | None:
    """A command that the project's pyproject.toml declares."""
    path, text = nearest(shell, shell.cwd, "pyproject.toml")
    if "scripts]" not in text or not (entry := _console_scripts(text).get(name)):
        return None
    from safety.effects.code.reader import follow_code

    module, function = entry
    path = module_path(shell, _import_folders(shell, os.path.dirname(path)), module, ".py", "/__init__.py")
    if not path:
        return UNKNOWN
    inner = shell.fork()
    return passed_on(
        follow_file(
            inner,
            path,
            text_at(shell, path),
            lambda code: follow_code(inner, "python", code, [name, *args], path, entry=function),
        )
    )


@lru_cache(16)
def _console_scripts(text: str) -> dict[str, tuple[str, str]]:
    """Every unknown program leads here, and importing a TOML parser would slow each of those calls."""
    tables = re.findall(r"(?m)^\[(?:project|tool\.poetry)\.scripts\].*((?:\n(?!\[).*)*)", text)
    entries = re.findall(r"""(?m)^[ \t]*["']?([\w.-]+)["']? *= *["']([\w.]+):([\w.]+)""", "".join(tables))
    return {name.lower(): (module, function) for name, module, function in entries}

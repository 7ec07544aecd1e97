"""The scripts of package.json, as npm, pnpm, yarn and bun choose and run them."""

import json
import os
import re
import shlex
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from safety.disk.scripts import folders_upwards
from safety.effects.shell.script_frames import nearest, reading, run_step, text_at
from safety.parse.marks import UNKNOWN, has_wildcard
from safety.parse.options import Options

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_OPTIONS = "--prefix= -C= --dir= --cwd= --filter= -F= --loglevel= --reporter= --from= --include= --scope="
_NPM_OPTIONS = f"{_OPTIONS} -w= --workspace= -ws"
_RUNS = ("run", "run-script", "rum", "urn")
_INSTALLS = ("preinstall", "install", "postinstall", "prepare")
_LIFECYCLES = {
    **dict.fromkeys(["install", "i", "ci"], _INSTALLS),
    "pack": ("prepack", "prepare", "postpack"),
    "publish": ("prepublishOnly", "prepack", "prepare", "postpack", "publish", "postpublish"),
}
_NPM_SHORTHANDS = {"t": "test", "tst": "test"} | {name: name for name in ("test", "start", "stop", "restart")}
# A script of one of these names runs only after `run`.
_OWN_VERBS = (
    "add remove rm update up upgrade link unlink exec dlx x why list ls outdated audit init create info config cache "
    "store prune import"
)
_MORE_OWN_VERBS = {"bun": "test build", "pnpm": "deploy setup env fetch rebuild", "yarn": "check version"}
_MOST_WORKSPACES = 60


class Package(NamedTuple):
    name: str
    # Each script's line and command.
    scripts: dict[str, tuple[int, str]]
    workspaces: list[str]
    variables: dict[str, str]
    programs: dict[str, str]


@lru_cache(128)
def _read(text: str) -> Package:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    document = document if isinstance(document, dict) else {}

    def strings(table: object) -> dict[str, str]:
        items = table.items() if isinstance(table, dict) else ()
        return {key: _as_text(value) for key, value in items if isinstance(value, str)}

    lines, start = dict[str, int](), max(0, text.find('"scripts"'))
    for number, line in enumerate(text[start:].split("\n"), start=text.count("\n", 0, start) + 1):
        lines |= {key: number for key in re.findall(r'"([^"]{1,100})"\s?:', line) if key not in lines}
    scripts = {
        name: (lines.get(name, 1), command) for name, command in strings(document.get("scripts")).items()
    }
    listed = document.get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    workspaces = (
        [_as_text(word) for word in listed if isinstance(word, str)] if isinstance(listed, list) else []
    )
    own = strings(document)
    variables = {f"npm_package_{key}": own[key] for key in ("name", "version") if key in own}
    variables |= {
        f"npm_package_config_{key}": value for key, value in strings(document.get("config")).items()
    }
    name = own.get("name", "")
    programs = {name.rpartition("/")[2]: own["bin"]} if "bin" in own else strings(document.get("bin"))
    return Package(name, scripts, workspaces, variables, programs)


def own_program(shell: "Shell", name: str) -> str:
    """The file of a program that the project's package.json declares, or else the name as it is."""
    path, text = nearest(shell, shell.cwd, "package.json")
    file = _read(text).programs.get(name)
    return os.path.join(os.path.dirname(path), file) if file else name


def _as_text(value: str) -> str:
    return value.replace("\0", "").encode(errors="replace").decode()


def run_package_manager(shell: "Shell", program: str, args: list[str], stdin: str = "") -> str | None:
    """None if no script of the project's is run."""
    spec = _NPM_OPTIONS if program == "npm" else _OPTIONS
    own, words = _own_options(program, args, spec)
    options = Options(own, spec)
    chosen = options.values("--workspace", "--filter", "-F", *(["-w"] if program == "npm" else []))
    everywhere = options.has("--workspaces", "-ws", "--ws") or (
        program == "pnpm" and options.has("-r", "--recursive")
    )
    if program == "yarn" and words[:1] == ["workspace"]:
        chosen, words = words[1:2], words[2:]
    elif program == "yarn" and words[:1] == ["workspaces"] and "run" in words:
        everywhere, words = True, words[words.index("run") :]
    if options.has("--help", "-h", "--version", "-v", "-g", "--global"):
        return None
    names, rest = _scripts_meant(program, words, options)
    if not names:
        return None
    folder = shell.path(options.value("--prefix", "-C", "--dir", "--cwd") or ".")
    paths = (
        _workspaces(shell, folder, chosen)
        if chosen or everywhere
        else [nearest(shell, folder, "package.json")[0]]
    )
    outputs = [_run(shell, path, names, rest, stdin) for path in paths if path]
    return "".join(filter(None, outputs)) + UNKNOWN if any(output is not None for output in outputs) else None


def _own_options(program: str, args: list[str], spec: str) -> tuple[list[str], list[str]]:
    """npm takes options up to `--`, and the others up to the script's name."""
    if program == "npm":
        return args, Options(args, spec).operands
    words = Options(args, spec, stop_at_operand=True).operands
    own = args[: len(args) - len(words)]
    if words[:1] and words[0] in (*_RUNS, *_LIFECYCLES):
        rest = Options(words[1:], spec, stop_at_operand=True).operands
        own, words = own + words[1 : len(words) - len(rest)], [words[0], *rest]
    return own, [word for index, word in enumerate(words) if word != "--" or index > 2]


def _scripts_meant(program: str, words: list[str], options: Options) -> tuple[list[str], list[str]]:
    """The scripts in their order, and the arguments of the one that was named, which is in the middle."""
    verb, *rest = words or ["install" if program == "yarn" else ""]
    if verb in _LIFECYCLES and not (program == "yarn" and verb == "ci"):
        is_skipped = rest or options.has("--ignore-scripts", "--dry-run")
        return [] if is_skipped else [*_LIFECYCLES[verb]], []
    if verb in _RUNS:
        name, *rest = rest or [""]
    elif program == "npm":
        name = _NPM_SHORTHANDS.get(verb, "version" if verb == "version" and rest else "")
    else:
        is_own = verb in f"{_OWN_VERBS} {_MORE_OWN_VERBS[program]}".split()
        name = "" if is_own else _NPM_SHORTHANDS.get(verb, verb)
    if not name:
        return [], []
    return [name] if options.has("--ignore-scripts") else [f"pre{name}", name, f"post{name}"], rest


def _run(shell: "Shell", path: str, names: list[str], args: list[str], stdin: str = "") -> str | None:
    package, inner = _read(text_at(shell, path)), shell.fork()
    named = names[len(names) // 2]
    if names[0] == f"pre{named}" and named not in package.scripts and named != "version":
        return None
    inner.cwd, inner.cwd_if_cd_failed = os.path.dirname(path), None
    inner.variables |= package.variables | {"INIT_CWD": shell.cwd, "npm_execpath": "npm"}
    outputs = []
    for name in filter(package.scripts.__contains__, names):
        line, command = package.scripts[name]
        given = f" {shlex.join(args)}" if args and name == named else ""
        outputs.append(run_step(inner, path, line, command + given, stdin))
    return "".join(outputs) if outputs else None


def _workspaces(shell: "Shell", folder: str, chosen: list[str]) -> list[str]:
    """The package.json of each workspace that is chosen by name or folder, or of all."""
    import glob

    paths: list[str] = []
    with reading(shell, folder):
        for root in folders_upwards(folder.rstrip("/")):
            listed = re.findall(
                r"""(?m)^[ \t]*- *["']?([^\s"'#]+)""", text_at(shell, f"{root}/pnpm-workspace.yaml")
            )
            patterns = (listed or _read(text_at(shell, f"{root}/package.json")).workspaces)[:_MOST_WORKSPACES]
            # `**` counts as one level, so that node_modules is never walked.
            searches = (
                f"{glob.escape(root)}/{word}/package.json" for word in patterns if word.count("*") < 4
            )
            found = islice((path for search in searches for path in glob.iglob(search)), _MOST_WORKSPACES)
            for path in sorted(map(os.path.normpath, found)):
                if not chosen or any(_is_chosen(shell, path, root, word) for word in chosen):
                    paths.append(path)
            if patterns:
                break
    return paths


def _is_chosen(shell: "Shell", path: str, root: str, selector: str) -> bool:
    name, folder = _read(text_at(shell, path)).name, os.path.dirname(path)
    selector = selector[:200].removeprefix("...").removesuffix("...").strip("^{}")
    place = os.path.normpath(os.path.join(root, selector))
    return (
        any(fnmatchcase(own, selector) for own in (name, name.rpartition("/")[2]))
        or fnmatchcase(folder, place)
        or os.path.dirname(folder) == place
    )


def run_several(shell: "Shell", program: str, args: list[str]) -> str:
    """The programs that run many scripts at once."""
    options = Options(
        args, f"{_OPTIONS} -n= --names= -c= --prefix-colors= -s=" if program == "concurrently" else _OPTIONS
    )
    words = options.operands[: options.operands_before_dashes]
    if options.only_looks or options.has("--dry"):
        return UNKNOWN
    outputs: list[str | None] = []
    if program in ("turbo", "lerna"):
        paths = _workspaces(shell, shell.cwd, options.values("--filter", "-F", "--scope"))
        names = words[1:] if options.verb == "run" else words if program == "turbo" else []
        outputs += [
            _run(shell, path, [f"pre{name}", name, f"post{name}"], []) for name in names for path in paths
        ]
        return "".join(filter(None, outputs))
    path, text = nearest(shell, shell.cwd, "package.json")
    for word in words:
        task = re.sub(r"^(?:npm|pnpm|yarn|bun):", "", word)
        if program == "concurrently" and task == word:
            outputs.append(shell.fork().run_script(word))
            continue
        pattern, *given = task[:500].split() or [""]
        for name in _read(text).scripts:
            # One star stops at a colon.
            is_deeper = (
                "**" not in pattern and program != "concurrently" and name.count(":") > pattern.count(":")
            )
            if name == pattern or (has_wildcard(pattern) and fnmatchcase(name, pattern) and not is_deeper):
                outputs.append(
                    _run(shell, path, [f"pre{name}", name, f"post{name}"], given[given[:1] == ["--"] :])
                )
    return "".join(filter(None, outputs))

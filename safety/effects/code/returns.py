"""The path, text or list that a call to a library returns. Importing this adds them to the table of calls."""

import os
import re

from safety.effects.code.calls import Library, calls
from safety.effects.code.operators import filled, item_of, operated
from safety.effects.code.values import Call, Thing, Value, items_of, text_of
from safety.effects.shell.ledger import environment_mark
from safety.parse.marks import FOUND, UNKNOWN

_FOLDERS = {"home": "HOME", "homedir": "HOME", "cwd": "PWD", "getcwd": "PWD", "pwd": "PWD"}
_FOLDERS |= {"gettempdir": "TMPDIR", "tmpdir": "TMPDIR"}


@calls(
    "Path PurePath joinpath path.join File.join path.resolve expand_path abspath realpath expanduser expandvars"
)
def _join_path(library: Library, call: Call) -> str:
    parts, home = [*map(text_of, call.subjects)] or ["."], library.shell.variable("HOME")
    if call.name == "path.join":
        parts[1:] = [part.lstrip("/") for part in parts[1:]]
    # A walk gives a folder and a name that each stand for the whole path.
    path = next((part for part in reversed(parts) if FOUND in part), os.path.join(*parts))
    return re.sub(r"^~|\$HOME", lambda _: home, path) if call.method.startswith("expand") else path


@calls("dirname with_name .URL")
def _beside(library: Library, call: Call) -> str:
    path, name = (call.text(1), call.text(0)) if call.method == "URL" else (call.text(0), call.text(1))
    if call.method == "URL" and not call.args[1:]:
        return name
    folder = UNKNOWN if path.endswith(UNKNOWN) else os.path.dirname(path) or "."
    return folder if call.method == "dirname" else os.path.join(folder, name)


@calls(" ".join(_FOLDERS))
@calls("mkdtemp TemporaryDirectory mktmpdir tempdir")
def _known_folder(library: Library, call: Call) -> str:
    return library.shell.variable(_FOLDERS[call.method]) if call.method in _FOLDERS else "/tmp/fresh"


@calls("glob iglob rglob iterdir scandir walk listdir readdir")
def _list_folder(library: Library, call: Call) -> str:
    if call.method in ("listdir", "readdir"):
        return "*"
    if "glob" in call.method and not isinstance(call.owner, str):
        return call.text(0)
    beneath = {"glob": call.text(1), "rglob": FOUND + call.text(1), "walk": f"{FOUND}*"}
    return os.path.join(call.text(0), beneath.get(call.method, "*"))


@calls(
    ".str .String fspath ?.resolve absolute normpath as_posix fileURLToPath toString lower toLowerCase strip rstrip"
)
@calls(
    "trim encode decode ?.read readlines splitlines load loads safe_load JSON.parse quote dedent .text sqlalchemy.text"
)
@calls(".list .sorted .tuple .set .reversed closing tqdm promisify urlencode")
def _same(library: Library, call: Call) -> "Value | None":
    is_listing = call.method in ("list", "sorted", "set") and call.args == [Thing("os.environ")]
    return call.subjects[0] if call.subjects and not is_listing else None


@calls("dumps stringify .dict")
def _as_text(library: Library, call: Call) -> Value:
    return library.shown(call.args[0]) if call.args else call.options


@calls("getenv environ.get ENV.fetch env.get")
def _get_variable(library: Library, call: Call) -> Value:
    value = library.shell.variable(call.text(0))
    return operated("or", [value, call.text(1)], library.unset_means_default) if call.args[1:] else value


@calls("environ.items")
def _list_variables(library: Library, call: Call) -> Value:
    return [[UNKNOWN, UNKNOWN + environment_mark(library.shell)]]


@calls("?.split shlex.split ?.join ?.format")
def _reshape_text(library: Library, call: Call) -> "Value | None":
    text, rest = call.text(0), call.subjects[1:]
    if call.method == "split":
        return None if rest else [*text.split()]
    if call.method == "format":
        named = re.sub(r"\{(\w+)\}", lambda slot: call.option(slot[1]) or UNKNOWN, text)
        return filled(named, r"\{\}", rest)
    separator, items = (call.text(1), call.owner) if isinstance(call.owner, list) else (text, [*rest, ""][0])
    return separator[:10].join(map(text_of, items_of(items)))


@calls("?.append ?.push ?.extend ?.get ?.values ?.items ?.slice ?.includes ?.filter .len")
def _use_collection(library: Library, call: Call) -> "Value | None":
    match call.method, call.subjects:
        case "append" | "push" | "extend", [list() as items, *added]:
            items += [
                item for value in added for item in (items_of(value) if call.method == "extend" else [value])
            ]
        case "get", [whole, key, *_]:
            return item_of(whole, text_of(key))
        case "values" | "items", [dict() as table]:
            return [value if call.method == "values" else [key, value] for key, value in table.items()]
        case "slice", [list() as items, str() as start]:
            return item_of(items, f"{start}:")
        case "includes", [items, wanted]:
            return operated("in", [wanted, items])
        case "len", [list() as items]:
            return item_of(items, "length")
    return None


@calls("add_argument add_subparsers click.option click.argument parse_args")
def _parse_arguments(library: Library, call: Call) -> "Value | None":
    if call.method == "parse_args":
        return library.command_line.parsed
    library.command_line.declare(call)
    return None

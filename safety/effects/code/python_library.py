"""What calls to Python's library and to well-known packages do, and the paths that they return."""

import ast
import json
import os
from contextlib import suppress
from typing import NamedTuple

from safety.effects import DropDatabase, Request, Send
from safety.effects.programs.files import copy, delete, make_folder, move
from safety.effects.scripts.following import is_vague
from safety.effects.scripts.sql_files import query
from safety.effects.shell.interpreter import Shell
from safety.parse.marks import DOWNLOADED, FIELD_BREAK, FOUND, UNKNOWN, unknown_from

# The value of an HTTP client. Its base address follows.
CLIENT = f"{UNKNOWN}client:"
# The value of a boto3 client. Its service follows.
_AWS = f"{UNKNOWN}aws:"
_AWS_DELETES = ("delete", "batch_delete", "terminate", "purge", "deregister")
_SAME_VALUE = {
    *("str", "fspath", "resolve", "absolute", "normpath", "as_posix", "text", "SQL", "lower", "rstrip"),
    *("list", "sorted", "tuple", "set", "reversed", "strip", "encode", "decode", "read", "quote", "dedent"),
    *("dumps", "urlencode", "closing", "tqdm"),
}
_OF_THE_OWNER = ("read", "encode", "decode", "strip", "rstrip")
_MODULES = (
    "os",
    "shutil",
    "glob",
    "io",
    "shlex",
    "gzip",
    "bz2",
    "lzma",
    "codecs",
    "tarfile",
    "json",
    "textwrap",
)
_SHELL_CALLS = {"os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput"}
_PROCESS_CALLS = ("subprocess.", "os.exec", "pexpect.", "asyncio.create_subprocess_")
_SQL_CALLS = {"execute", "executescript", "executemany", "exec_driver_sql", "sql", "query"}
_DROP_CALLS = {
    "drop_all",
    "drop_database",
    "drop_collection",
    "drop_table",
    "drop_tables",
    "flushall",
    "flushdb",
}
_SAVES = {
    "to_csv",
    "to_json",
    "to_parquet",
    "to_excel",
    "to_pickle",
    "savefig",
    "savetxt",
    "savez",
    "save",
    "imwrite",
}
_HTTP_LIBRARIES = (
    "requests.",
    "httpx.",
    "urllib.",
    "urllib3.",
    "urlopen",
    "socket.",
    "aiohttp.",
    "http.client.",
)
_HTTP_CLIENTS = {"Session", "session", "Client", "AsyncClient", "ClientSession", "PoolManager"}
_HTTP_METHODS = {"get", "head", "options", "post", "put", "patch", "delete"}
_REQUESTS = {*_HTTP_METHODS, "request", "stream", "build_request", "urlopen", "Request", "send", "sendall"}
_METHOD_FIRST = ("requests.Request", "httpx.Request")


class Call(NamedTuple):
    """`name` is in full, as in `os.path.join`. `owner` is the value before the last dot."""

    name: str
    owner: str
    args: list[str]
    keywords: dict[str | None, str]

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def subjects(self) -> list[str]:
        """`os.remove(p)` and `p.unlink()` both act on p. Padded with what is unknown."""
        is_function = self.name.split(".")[0] in _MODULES or "." not in self.name
        return [*([] if is_function else [self.owner]), *self.args, UNKNOWN, UNKNOWN]


def empties_collection(call: ast.Call) -> bool:
    """Django's `.all().delete()`, SQLAlchemy's `.query(User).delete()` and Mongo's `.delete_many({})`."""
    match call:
        case ast.Call(func=ast.Attribute(attr="delete_many"), args=[ast.Dict(keys=[])]):
            return True
        case ast.Call(func=ast.Attribute(attr="delete", value=ast.Call(func=ast.Attribute() as selection))):
            is_whole_model = isinstance(selection.value, ast.Attribute) and selection.value.attr == "objects"
            return selection.attr == "query" or (selection.attr == "all" and is_whole_model)
    return False


def filled(template: str, slot: str, values: list[str]) -> str:
    for value in values:
        template = template.replace(slot, value, 1)
    return template.replace(slot, UNKNOWN)


def entries(value: str) -> dict[str, str]:
    """A dictionary's value is its JSON."""
    if value[:1] == "{":
        with suppress(ValueError, RecursionError):
            return {key: item for key, item in json.loads(value).items() if isinstance(item, str)}
    return {}


class Library:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.database = ""
        self._last_request: Request | None = None

    def result_of(self, call: Call) -> str:
        self._run_programs(call)
        self._change_files(call)
        remote = self._request(call) or self._ask_aws(call)
        return remote or self._use_data(call) or self._build_path(call) or self._build_text(call)

    def set_method(self, owner: str, method: str) -> None:
        """urllib's request may be given its method after it is made."""
        if self._last_request and owner == UNKNOWN + DOWNLOADED:
            self.shell.emit(self._last_request._replace(method=method.upper()))

    def _ask_aws(self, call: Call) -> str:
        """boto3's methods are the `aws` program's commands, so a delete is judged as that command."""
        if call.name.startswith("boto3.") or call.owner == _AWS:
            return _AWS + "".join(call.args[:1]) * (call.method in ("client", "resource"))
        if not call.owner.startswith(_AWS):
            return ""
        if call.method.startswith(_AWS_DELETES):
            self.shell.fork().run(["aws", call.owner.removeprefix(_AWS), call.method.replace("_", "-")])
        return call.owner if call.method[:1].isupper() else ""  # As in `s3.Bucket(name)`.

    def _run_programs(self, call: Call) -> None:
        name, _, args, keywords = call
        if args and (name in _SHELL_CALLS or name.startswith(_PROCESS_CALLS)):
            shell = self.shell.fork()
            shell.cwd = shell.path(keywords.get("cwd", ".").removesuffix("None") or ".")
            command = FIELD_BREAK.join(args[name[0] == "o" :]) if "exec" in name else args[0]
            stdin = keywords.get("input") or keywords.get("stdin", "")
            if FIELD_BREAK in command:
                shell.run(command.split(FIELD_BREAK), stdin)
            else:
                shell.run_script(command, stdin)

    def _change_files(self, call: Call) -> None:
        name, method, (path, other, *_) = call.name, call.method, call.subjects
        if method in ("rmtree", "unlink") or name == "os.remove":
            if not is_vague(self.shell, path):
                delete(self.shell, path, recursive=method == "rmtree")
        elif name in ("shutil.move", "os.rename", "os.replace") or (
            method == "rename" and len(call.args) == 1
        ):
            is_into = name == "shutil.move" and self._is_folder(other)
            move(self.shell, path, os.path.join(other, os.path.basename(path)) if is_into else other)
        elif name.startswith("shutil.copy") and method not in ("copyfileobj", "copymode", "copystat"):
            is_into = method != "copytree" and self._is_folder(other)
            copy(self.shell, path, os.path.join(other, os.path.basename(path)) if is_into else other)
        elif method in ("write_text", "write_bytes"):
            self.shell.write(path, other)
        elif method in _SAVES and "." in other and UNKNOWN not in other:
            self.shell.write(other, append=call.keywords.get("mode") == "a")
        elif method in ("mkdir", "makedirs") and UNKNOWN not in path:
            make_folder(self.shell, ["--", path], "")
        elif name == "os.chdir":
            self.shell.change_folder(path)

    def _is_folder(self, word: str) -> bool:
        path = self.shell.path(word).rstrip("/")
        return path in self.shell.trace.made_folders or os.path.isdir(path)

    def _request(self, call: Call) -> str:
        name, owner, args, keywords = call
        if not (name.startswith(_HTTP_LIBRARIES) or owner.startswith(CLIENT)):
            return ""
        if call.method in _HTTP_CLIENTS:
            return CLIENT + keywords.get("base_url", "")
        if call.method.endswith("Connection"):
            return CLIENT + ":".join(
                args[:2] + [keywords[key] for key in ("host", "port") if key in keywords]
            )
        if call.method not in _REQUESTS:
            return ""
        sent = "".join(args + [value for key, value in keywords.items() if key not in ("headers", "auth")])
        self.shell.emit(Send(self.shell.origin, text=sent))
        rest, method = [*args], keywords.get("method", "")
        if call.method in _HTTP_METHODS:
            method = call.method
        elif not method and (call.method in ("request", "stream", "build_request") or name in _METHOD_FIRST):
            method = rest.pop(0) if rest else UNKNOWN
        url = keywords.get("url") or (rest.pop(0) if rest else UNKNOWN)
        body = "".join(rest[:1] + [keywords.get(key, "") for key in ("json", "data", "content", "body")])
        if "://" not in url and owner.startswith(CLIENT):
            url = owner.removeprefix(CLIENT).rstrip("/") + "/" * (owner != CLIENT) + url.lstrip("/")
        if parameters := entries(keywords.get("params", "")):
            url += "?" + "&".join(f"{key}={value}" for key, value in parameters.items())
        if not (name.startswith("socket.") or url.startswith(UNKNOWN + DOWNLOADED)):
            method = method or ("POST" if body else "GET")
            self._last_request = Request(self.shell.origin, method.upper(), url, body)
            self.shell.emit(self._last_request)
        return UNKNOWN + DOWNLOADED

    def _use_data(self, call: Call) -> str:
        shell, method, args, (path, second, *_) = self.shell, call.method, call.args, call.subjects
        if method == "open":
            mode = call.keywords.get("mode", second)
            if not {"w", "a", "x"} & set(mode) or len(mode) > 5:
                return shell.read(path)
            shell.write(path, append="a" in mode, keep_existing="x" in mode)
        elif method in ("read_text", "read_bytes"):
            return shell.read(path)
        elif call.name in ("sqlite3.connect", "duckdb.connect"):
            self.database = shell.path(args[0]) if args and args[0] != ":memory:" else ":memory:"
        elif method == "create_engine" and args and args[0].startswith("sqlite://"):
            file = args[0].removeprefix("sqlite://")[1:]
            self.database = shell.path(file) if file not in ("", ":memory:") else ":memory:"
        elif method in _SQL_CALLS and args:
            query(shell, args[0], database=self.database)
        elif method in _DROP_CALLS and self.database != ":memory:":
            shell.emit(DropDatabase(shell.origin))
        return ""

    def _build_path(self, call: Call) -> str:
        shell, name, method, args = self.shell, call.name, call.method, call.args
        first, second = call.subjects[:2]
        if method in ("Path", "PurePath") or name == "os.path.join":
            # A walk gives a folder and a name that each stand for the whole path.
            found = [part for part in args if FOUND in part]
            return found[-1] if found else os.path.join(*args or ["."])
        if method == "joinpath":
            return os.path.join(first, *args)
        if name in ("os.path.abspath", "os.path.realpath"):
            return shell.path(first)
        if name == "os.path.dirname" and not first.endswith(UNKNOWN):
            return os.path.dirname(first) or "."
        if method == "with_name":
            return os.path.join(os.path.dirname(first), second)
        if method in ("expanduser", "expandvars"):
            home = shell.variable("HOME")
            return (home + first[1:] if first[:1] == "~" else first).replace("$HOME", home)
        if method in ("mkdtemp", "TemporaryDirectory"):
            return f"{shell.variable('TMPDIR')}/fresh"
        if variable := {"home": "HOME", "cwd": "PWD", "getcwd": "PWD", "gettempdir": "TMPDIR"}.get(method):
            return shell.variable(variable)
        if name in ("glob.glob", "glob.iglob"):
            return first
        beneath = {
            "glob": second,
            "rglob": FOUND + second,
            "iterdir": "*",
            "scandir": "*",
            "walk": f"{FOUND}*",
        }
        if method in beneath:
            return os.path.join(first, beneath[method])
        return "*" if method == "listdir" else ""

    def _build_text(self, call: Call) -> str:
        name, method, args, first = call.name, call.method, call.args, call.subjects[0]
        if method in _SAME_VALUE:
            return args[0] if args and method not in _OF_THE_OWNER and first == UNKNOWN else first
        if name == "dict" and call.keywords and not args and None not in call.keywords:
            return json.dumps(call.keywords, ensure_ascii=False)
        if name in ("os.getenv", "os.environ.get"):
            # As in the shell, a script that has a default is taken to use it.
            takes_default = args[1:] and self.shell.place.path and first not in self.shell.variables
            return args[1] if takes_default and args[1] not in ("", "None") else self.shell.variable(first)
        if method == "split" and len(args) == (name == "shlex.split"):
            return FIELD_BREAK.join(first.split())
        if method == "join" and len(args) == 1 and len(first) < 10:
            return args[0].replace(FIELD_BREAK, first)
        if method == "format":
            for key, value in call.keywords.items():
                self.shell.trace.spend(0, first.count(f"{{{key}}}") * len(value))
                first = first.replace(f"{{{key}}}", value)
            return filled(first, "{}", args)
        if method in ("get", "values", "keys") and (table := entries(first)):
            whole = FIELD_BREAK.join(table.values() if method == "values" else table)
            return table.get("".join(args[:1]), UNKNOWN) if method == "get" else whole
        return self.derived(*call.subjects)

    def derived(self, *inputs: str) -> str:
        """In a file, what is worked out from a download is data, such as a version, and no longer code."""
        value = unknown_from(*inputs)
        return value.replace(DOWNLOADED, "") if self.shell.place.path else value

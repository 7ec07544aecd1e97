"""Follows Python code through its own parser, keeping track of the strings and paths that it builds."""

import ast
import os
import textwrap
import warnings

from safety.effects import DropDatabase, ForkBomb, LimitError, Query, Send
from safety.marks import DOWNLOADED, FIELD_BREAK, FOUND, SECRET, UNKNOWN, unknown_from
from safety.shell.files import copy, delete, move
from safety.shell.interpreter import Shell

MAX_CODE_CHARACTERS = 1_000_000
# Loops and calls visit a node many times, so each visit counts towards the limit on characters.
_NODE_COST_CHARACTERS = 200
_SAME_PATH = {
    "str",
    "fspath",
    "resolve",
    "absolute",
    "abspath",
    "realpath",
    "normpath",
    "as_posix",
    "text",
    "SQL",
}
_SAME_VALUE = {"list", "sorted", "strip", "encode", "decode", "read", "quote", "dedent"}
_SHELL_CALLS = {"os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput"}
_SQL_CALLS = {"execute", "executescript", "executemany", "exec_driver_sql", "sql", "query"}
_REQUESTS = {"get", "post", "put", "patch", "request", "urlopen", "Request", "send", "sendall"}
_DROP_CALLS = {"drop_all", "drop_database", "drop_collection", "flushall", "flushdb"}


def follow_python(shell: Shell, code: str, argv: list[str]) -> None:
    if len(code) > MAX_CODE_CHARACTERS:
        raise LimitError(f"more than {MAX_CODE_CHARACTERS:,} characters of Python")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(textwrap.dedent(code))
    except (SyntaxError, ValueError, MemoryError):
        # It may be sound for a newer Python, or hold a value that we could not know.
        from safety.languages.scripts import follow_script

        follow_script(shell, "python", code)
    else:
        with shell.trace:
            _Reader(shell, argv).read(tree)


def _empties_collection(call: ast.Call) -> bool:
    """Django's `.all().delete()`, SQLAlchemy's `.query(User).delete()` and Mongo's `.delete_many({})`."""
    match call:
        case ast.Call(func=ast.Attribute(attr="delete_many"), args=[ast.Dict(keys=[])]):
            return True
        case ast.Call(func=ast.Attribute(attr="delete", value=ast.Call(func=ast.Attribute() as selection))):
            is_whole_model = isinstance(selection.value, ast.Attribute) and selection.value.attr == "objects"
            return selection.attr == "query" or (selection.attr == "all" and is_whole_model)
    return False


class _Reader:
    """Every value is a string. The items of a list are joined by FIELD_BREAK."""

    def __init__(self, shell: Shell, argv: list[str]) -> None:
        self.shell = shell
        self.argv = argv
        self.imported: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        self.database = ""
        self.functions: dict[str, ast.FunctionDef] = {}
        self.not_yet_called: dict[ast.FunctionDef, None] = {}

    def read(self, tree: ast.Module) -> None:
        self.value(tree)
        # Methods and callbacks are called in ways that are not followed.
        while self.not_yet_called:
            self._run_function(self.not_yet_called.popitem()[0], [], {})

    def _run_function(
        self, function: ast.FunctionDef, args: list[str], keywords: dict[str | None, str]
    ) -> None:
        self.not_yet_called.pop(function, None)
        self.shell.trace.spend(len(self.variables) // 100)
        outer, names = self.variables, [parameter.arg for parameter in function.args.args]
        given = {name: keywords.get(name, UNKNOWN) for name in names} | dict(zip(names, args, strict=False))
        self.variables = outer | given
        # Forgotten for the length of the call, which ends recursion.
        self.functions.pop(function.name, None)
        for step in function.body:
            self.value(step)
        self.variables, self.functions[function.name] = outer, function

    def value(self, node: ast.AST | None) -> str:
        result = self._evaluate(node) if node else UNKNOWN
        self.shell.trace.spend(0, len(result) + _NODE_COST_CHARACTERS)
        return result

    def _evaluate(self, node: ast.AST) -> str:
        match node:
            case ast.Constant(value=str() | int() as constant):
                return str(constant).replace("\0", "").encode(errors="replace").decode()
            case ast.Name(id=name):
                return self.variables.get(name, UNKNOWN)
            case ast.JoinedStr(values=parts):
                return "".join(map(self.value, parts))
            case ast.FormattedValue(value=inner) | ast.Await(value=inner):
                return self.value(inner)
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return os.path.join(self.value(left), self.value(right))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                is_list = isinstance(left, ast.List) or isinstance(right, ast.List)
                return self.value(left) + FIELD_BREAK * is_list + self.value(right)
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                return self._filled(self.value(left), "%s", self.value(right).split(FIELD_BREAK))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return FIELD_BREAK.join(map(self.value, items))
            case ast.Subscript(value=owner, slice=key) if self._name(owner) == "os.environ":
                return self.shell.variable(self.value(key))
            case ast.Subscript(value=owner, slice=key) if self._name(owner) == "sys.argv":
                return {str(number): word for number, word in enumerate(self.argv)}.get(
                    self.value(key), UNKNOWN
                )
            case ast.Attribute(value=owner, attr="parent"):
                return os.path.join(self.value(owner), "..")
            case ast.Call():
                return self._call(node)
        return self._statement(node)

    def _statement(self, node: ast.AST) -> str:
        match node:
            case ast.Import(names=names):
                self.imported |= {name.asname: name.name for name in names if name.asname}
            case ast.ImportFrom(module=module, names=names):
                self.imported |= {name.asname or name.name: f"{module}.{name.name}" for name in names}
            case ast.Assign(targets=[target, *_], value=source):
                self._bind(target, self.value(source))
            case ast.AnnAssign(target=target, value=source) | ast.NamedExpr(target=target, value=source):
                self._bind(target, self.value(source))
            case ast.FunctionDef(name=name):
                self.shell.trace.spend()
                self.functions[name] = node
                self.not_yet_called[node] = None
            case ast.While(test=ast.Constant(), body=[ast.Expr(value=ast.Call(func=called))]) if (
                self._name(called) == "os.fork"
            ):
                self.shell.emit(ForkBomb(self.shell.origin))
            case ast.withitem(context_expr=source, optional_vars=target):
                self._bind(target, self.value(source))
            case ast.For(target=target, iter=source, body=body):
                self._loop(target, source, body)
            case (
                ast.ListComp(elt=body, generators=[loop, *_])
                | ast.GeneratorExp(elt=body, generators=[loop, *_])
            ):
                self._loop(loop.target, loop.iter, [body])
            case _:
                return unknown_from(*map(self.value, ast.iter_child_nodes(node)))
        return UNKNOWN

    def _loop(self, target: ast.expr, source: ast.expr, body: list[ast.stmt] | list[ast.expr]) -> None:
        for item in self.value(source).split(FIELD_BREAK):
            self.shell.trace.spend(len(body))
            self._bind(target, item)
            for step in body:
                self.value(step)

    def _bind(self, target: ast.AST | None, value: str) -> None:
        if isinstance(target, ast.Name):
            self.variables[target.id] = value
        elif isinstance(target, ast.Tuple):
            for item in target.elts:
                self._bind(item, value if FOUND in value else UNKNOWN)

    def _name(self, node: ast.AST) -> str:
        match node:
            case ast.Name(id=name):
                return self.imported.get(name, name)
            case ast.Attribute(value=owner, attr=attribute):
                return f"{self._name(owner)}.{attribute}"
            case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str() as module)]):
                return module
        return "?"

    @staticmethod
    def _filled(template: str, slot: str, values: list[str]) -> str:
        for value in values:
            template = template.replace(slot, value, 1)
        return template.replace(slot, UNKNOWN)

    def _call(self, node: ast.Call) -> str:
        name = self._name(node.func)
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        keywords = {keyword.arg: self.value(keyword.value) for keyword in node.keywords}
        args = [*map(self.value, node.args)] or [
            keywords[key] for key in ("path", "args", "file") if key in keywords
        ]
        if name in self.functions:
            self._run_function(self.functions[name], args, keywords)
            return unknown_from(*args)
        if _empties_collection(node):
            self.shell.emit(DropDatabase(self.shell.origin))
        # `os.remove(p)` and `p.unlink()` both act on p.
        is_function = name.split(".")[0] in ("os", "shutil", "glob", "io", "shlex") or "." not in name
        subjects = [*([] if is_function else [owner]), *args, UNKNOWN, UNKNOWN]
        method = name.rpartition(".")[2]
        self._run_programs(name, args, keywords)
        self._change_files(name, method, subjects)
        return self._use_data(name, method, subjects, args, keywords) or self._build_path(
            name, method, subjects, args
        )

    def _run_programs(self, name: str, args: list[str], keywords: dict[str | None, str]) -> None:
        if args and (name in _SHELL_CALLS or name.startswith(("subprocess.", "os.exec", "pexpect."))):
            shell = self.shell.fork()
            shell.cwd = shell.path(keywords.get("cwd", "."))
            command = FIELD_BREAK.join(args[1:]) if name.startswith("os.exec") else args[0]
            stdin = keywords.get("input", "")
            if FIELD_BREAK in command:
                shell.run(command.split(FIELD_BREAK), stdin)
            else:
                shell.run_script(command, stdin)
        elif args and name in ("exec", "eval"):
            self.shell.about_to_run(args[0])
            if args[0].strip(UNKNOWN + DOWNLOADED + SECRET):
                follow_python(self.shell, args[0], self.argv)

    def _change_files(self, name: str, method: str, subjects: list[str]) -> None:
        path, other = subjects[:2]
        if method == "rmtree":
            delete(self.shell, path, recursive=True)
        elif method == "unlink" or name == "os.remove":
            delete(self.shell, path, recursive=False)
        elif name in ("shutil.move", "os.rename", "os.replace"):
            move(self.shell, path, other)
        elif name.startswith("shutil.copy"):
            copy(self.shell, path, other)
        elif method in ("write_text", "write_bytes"):
            self.shell.write(path, other)
        elif name == "os.chdir":
            self.shell.change_folder(path)

    def _use_data(
        self, name: str, method: str, subjects: list[str], args: list[str], keywords: dict[str | None, str]
    ) -> str:
        shell, path = self.shell, subjects[0]
        if method == "open":
            mode = keywords.get("mode", subjects[1])
            if not {"w", "a", "x"} & set(mode):
                return shell.read(path)
            shell.write(path, append="a" in mode, keep_existing="x" in mode)
        elif method in ("read_text", "read_bytes"):
            return shell.read(path)
        elif name in ("sqlite3.connect", "duckdb.connect"):
            self.database = shell.path(args[0]) if args and args[0] != ":memory:" else ":memory:"
        elif method in _SQL_CALLS and args:
            shell.emit(Query(shell.origin, args[0], path=self.database))
        elif method in _DROP_CALLS:
            shell.emit(DropDatabase(shell.origin))
        elif method in _REQUESTS and name.startswith(
            ("requests.", "httpx.", "urllib.", "urlopen", "socket.")
        ):
            shell.emit(
                Send(shell.origin, text="".join(args + [v for k, v in keywords.items() if k != "headers"]))
            )
            return UNKNOWN + DOWNLOADED
        return ""

    def _build_path(self, name: str, method: str, subjects: list[str], args: list[str]) -> str:
        shell, first = self.shell, subjects[0]
        if method in ("Path", "PurePath") or name == "os.path.join":
            return first if FOUND in first else os.path.join(*args or ["."])
        if method in _SAME_PATH | _SAME_VALUE:
            return args[0] if args and method != "read" and first == UNKNOWN else first
        if method in ("expanduser", "expandvars"):
            home = shell.variable("HOME")
            return (home + first[1:] if first[:1] == "~" else first).replace("$HOME", home)
        if name in ("os.getenv", "os.environ.get"):
            return shell.variable(first)
        if method in ("mkdtemp", "TemporaryDirectory"):
            return f"{shell.variable('TMPDIR')}/fresh"
        if variable := {"home": "HOME", "cwd": "PWD", "getcwd": "PWD", "gettempdir": "TMPDIR"}.get(method):
            return shell.variable(variable)
        if name in ("glob.glob", "glob.iglob"):
            return first
        beneath = {"glob": subjects[1], "rglob": FOUND + subjects[1], "iterdir": "*", "walk": f"{FOUND}*"}
        if method in beneath:
            return os.path.join(first, beneath[method])
        if method == "split" and len(args) == (name == "shlex.split"):
            return FIELD_BREAK.join(first.split())
        if method == "format":
            return self._filled(first, "{}", args)
        return "*" if method == "listdir" else unknown_from(*subjects)

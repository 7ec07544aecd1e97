"""Follows Python code through its own parser, keeping track of the strings and paths that it builds.

In typed code, every branch and function counts. In a file, only those that its arguments may reach.
"""

import ast
import json
import os
import textwrap
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from safety.effects import DropDatabase, ForkBomb
from safety.effects.code.python_arguments import NAMESPACE, Arguments
from safety.effects.code.python_conditions import FALSE, holds, narrow
from safety.effects.code.python_imports import Imports
from safety.effects.code.python_library import Call, Library, empties_collection, entries, filled
from safety.effects.scripts.following import MAX_SCRIPT_CHARACTERS, reading, text_at
from safety.effects.shell.conditions import both
from safety.effects.shell.interpreter import Shell
from safety.parse.errors import LimitError
from safety.parse.marks import (
    DOWNLOADED,
    FIELD_BREAK,
    FOUND,
    SECRET,
    UNKNOWN,
    carriers_in,
    unknown_from,
)

MAX_CODE_CHARACTERS = 1_000_000
# Loops and calls visit a node many times, so each visit counts towards the limit on characters.
_NODE_COST_CHARACTERS = 200
_MOST_MODULES, _DEEPEST_CALL = 8, 12
# The value of a function that is only named, and of a list that has no items yet.
_FUNCTION, _NO_ITEMS = f"{UNKNOWN}def:", f"{UNKNOWN}[]"
_EXITS = ("sys.exit", "exit", "quit", "os._exit")
Definition = ast.FunctionDef | ast.AsyncFunctionDef


def follow_python(shell: Shell, code: str, argv: list[str], path: str = "", entry: str = "") -> str:
    """`path` is the code's file, and `entry` a function to call in it. Returns the secrets that it prints."""
    if len(code) > MAX_CODE_CHARACTERS and not path:
        raise LimitError(f"more than {MAX_CODE_CHARACTERS:,} characters of Python")
    if not (tree := _parse_file(code) if path else _parse(textwrap.dedent(code))):
        # It may be sound for a newer Python, or hold a value that we could not know.
        from safety.effects.code.scripts import follow_script

        return follow_script(shell, "python", code, argv, path)
    program = _Program(shell, argv, Library(shell), Arguments(argv), {}, {}, [], [])
    with shell.trace:
        Reader(program, path, is_main=not entry).read(tree, entry)
    return "".join(program.printed)


def _parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, MemoryError):
        return None


_parse_file = lru_cache(32)(_parse)


class _Program(NamedTuple):
    """What the modules of one program share."""

    shell: Shell
    argv: list[str]
    library: Library
    arguments: Arguments
    modules: "dict[str, Reader]"
    # The fields of `self` and of the parsed arguments, by name alone.
    fields: dict[str, str]
    calls: list[Definition]
    printed: list[str]


class Reader:
    """Every value is a string. The items of a list are joined by FIELD_BREAK."""

    def __init__(self, program: _Program, path: str, is_main: bool) -> None:
        self.program, self.shell, self.path = program, program.shell, path
        self.imports = Imports(self.shell, path)
        self.variables = {"__name__": "__main__" if is_main else "module", "__file__": path or UNKNOWN}
        self.globals = self.variables
        self.functions: dict[str, Definition] = {}
        # By name alone, and each class by its own name for its constructor.
        self.methods: dict[str, list[Definition]] = {}
        # Each class, with the fields that it declares as a dataclass does, and their defaults.
        self.classes: dict[str, dict[str, str]] = {}
        self.not_yet_called: dict[Definition, None] = {}
        self.results: dict[tuple[object, ...], str] = {}
        # "exit", "return" or "continue" while one is under way, and what the present function returns.
        self.leaving, self.returned = "", list[str]()
        self.is_sure = True

    def read(self, tree: ast.Module, entry: str = "") -> None:
        self._block(tree.body)
        if entry:
            self._call_named(
                Call(self.imports.names.get(entry, entry), UNKNOWN, [], {}), is_method="." in entry
            )
        # Methods, callbacks and sub-commands are called in ways that are not followed.
        while self.not_yet_called and self.leaving != "exit":
            function = self.not_yet_called.popitem()[0]
            if not self.path or self._is_command(function):
                self._run_function(function, [], {})

    def _is_command(self, function: Definition) -> bool:
        decorators = [call for call in function.decorator_list if isinstance(call, ast.Call)]
        commands = [call for call in decorators if self.imports.name_of(call.func).endswith(".command")]
        if any(self.value(name) in self.program.arguments.words for call in commands for name in call.args):
            return True
        # Typer runs an application's only command without its name.
        is_only = commands and sum(bool(other.decorator_list) for other in self.functions.values()) == 1
        return bool(is_only) or self.program.arguments.names(function.name)

    def _block(self, body: Sequence[ast.AST], is_sure: bool = True) -> None:
        """A block that may not run cannot end what is around it."""
        outer, self.is_sure = self.is_sure, self.is_sure and is_sure
        for step in body:
            if self.leaving:
                break
            self.value(step)
        self.is_sure, self.leaving = outer, self.leaving if is_sure else ""

    def _run_function(self, function: Definition, args: list[str], keywords: dict[str | None, str]) -> str:
        self.not_yet_called.pop(function, None)
        calls, key = self.program.calls, (function, self.shell.cwd, *args, *keywords.items())
        if function in calls or (self.path and (key in self.results or len(calls) >= _DEEPEST_CALL)):
            return self.results.get(key, UNKNOWN)
        self.shell.trace.spend(len(self.variables) // 100)
        outer, place = (self.variables, self.returned, self.is_sure), self.shell.place
        given = self._parameters(function, args, keywords)
        self.variables, self.returned, self.is_sure = self.variables | given, [], True
        calls.append(function)
        try:
            self._block(function.body)
            values = set(self.returned)
        finally:
            calls.pop()
            (self.variables, self.returned, self.is_sure), self.shell.place = outer, place
        self.leaving = self.leaving if self.leaving == "exit" else ""
        self.results[key] = values.pop() if len(values) == 1 else unknown_from(*args, *values)
        return self.results[key]

    def _parameters(
        self, function: Definition, args: list[str], keywords: dict[str | None, str]
    ) -> dict[str, str]:
        declared = function.args
        names = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
        defaults = [*zip(names[::-1], declared.defaults[::-1], strict=False)]
        defaults += [(p.arg, d) for p, d in zip(declared.kwonlyargs, declared.kw_defaults, strict=True) if d]
        given = dict.fromkeys(names + [parameter.arg for parameter in declared.kwonlyargs], UNKNOWN)
        if None not in keywords:
            given |= {name: self.value(default) for name, default in defaults}
        if self.path and function.decorator_list:
            given |= self._from_command_line(function, given)
        names = names[names[:1] in (["self"], ["cls"]) :]
        if declared.vararg:
            given[declared.vararg.arg] = FIELD_BREAK.join(args[len(names) :]) or _NO_ITEMS
        return (
            given
            | {name: value for name, value in keywords.items() if name}
            | dict(zip(names, args, strict=False))
        )

    def _from_command_line(self, function: Definition, given: dict[str, str]) -> dict[str, str]:
        """The parameters of a click or Typer command."""
        decorators = [node for node in function.decorator_list if isinstance(node, ast.Call)]
        if not any(self.imports.name_of(node.func).endswith(".command") for node in decorators):
            return {}
        return self.program.arguments.for_command(function.name, [*map(self._evaluated, decorators)], given)

    def value(self, node: ast.AST | None) -> str:
        if isinstance(node, ast.stmt):
            result = self._statement(node)
        else:
            result = self._evaluate(node) if node and node._fields else UNKNOWN
        self.shell.trace.spend(0, len(result) + _NODE_COST_CHARACTERS)
        return result

    def _evaluate(self, node: ast.AST) -> str:
        match node:
            case ast.Constant(value=constant):
                is_text = (
                    constant is None
                    or isinstance(constant, str)
                    or (isinstance(constant, int) and constant < 1e9)
                )
                return (
                    str(constant).replace("\0", "").encode(errors="replace").decode() if is_text else UNKNOWN
                )
            case ast.Name(id=name):
                return self._variable(name)
            case ast.Call():
                return self._call(node)
            case ast.Attribute():
                return self._attribute(node)
            case ast.FormattedValue(value=inner) | ast.Await(value=inner) | ast.Starred(value=inner):
                return self.value(inner)
            case ast.JoinedStr(values=parts):
                return "".join(map(self.value, parts))
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return os.path.join(self.value(left), self.value(right))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                is_list = isinstance(left, ast.List) or isinstance(right, ast.List)
                first, second = self.value(left), self.value(right)
                return UNKNOWN if (first + second).isdigit() else first + FIELD_BREAK * is_list + second
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                return filled(self.value(left), "%s", self.value(right).split(FIELD_BREAK))
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return FIELD_BREAK.join(map(self.value, items)) if items else _NO_ITEMS
            case ast.Dict(keys=keys, values=values) if keys:
                table = dict(zip(map(self.value, keys), map(self.value, values), strict=True))
                return json.dumps(table, ensure_ascii=False)
            case ast.Subscript():
                return self._item(node)
            case ast.IfExp(test=test, body=body, orelse=other) if (is_so := holds(self, test)) is not None:
                return self.value(body if is_so else other)
            case ast.BoolOp(op=ast.Or(), values=[left, right]):
                first, second = self.value(left), self.value(right)
                is_unset = self.path and "environ" in (text := ast.unparse(left)[:100]) + "environ" * (
                    "getenv" in text
                )
                return second if first in FALSE or (is_unset and first == UNKNOWN) else first
        return self._statement(node)

    def _variable(self, name: str) -> str:
        if name in self.variables:
            return self.variables[name]
        if name in self.functions:
            return _FUNCTION + name
        if self.imports.names.get(name) == "sys.argv":
            return self._argv()
        module, own = (
            self._module_with(self.imports.names[name])
            if name.isupper() and name in self.imports.names
            else (None, "")
        )
        return module.globals.get(own, UNKNOWN) if module else UNKNOWN

    def _argv(self) -> str:
        return FIELD_BREAK.join(self.program.argv) or UNKNOWN

    def _attribute(self, node: ast.Attribute) -> str:
        name = self.imports.name_of(node)
        if name in ("sys.argv", "sys.executable"):
            return self._argv() if name == "sys.argv" else "python"
        if node.attr.isupper() and (found := self._module_with(name))[0]:
            return found[0].globals.get(found[1], UNKNOWN)
        owner = self.value(node.value)
        if owner == NAMESPACE or name.startswith(("self.", "cls.")) or name.partition(".")[0] in self.methods:
            if node.attr in self.program.fields:
                return self.program.fields[node.attr]
        if node.attr == "parent":
            return os.path.join(owner, "..")
        if node.attr in ("name", "path") and not owner.startswith(UNKNOWN):
            return os.path.basename(owner) if node.attr == "name" else owner
        return unknown_from(owner)

    def _item(self, node: ast.Subscript) -> str:
        if self.imports.name_of(node.value) == "os.environ":
            return self.shell.variable(self.value(node.slice))
        match node.value, node.slice:
            case ast.Attribute(attr="parents", value=path), ast.Constant(value=int() as count) if count < 20:
                return os.path.join(self.value(path), *[".."] * (count + 1))
        whole = self.value(node.value)
        is_list = (
            FIELD_BREAK in whole
            or self.imports.name_of(node.value) == "sys.argv"
            or [whole] == self.program.argv[1:]
        )
        items = whole.split(FIELD_BREAK) if is_list and whole != UNKNOWN else None
        match node.slice:
            case ast.Constant(value=int() as index) if items and index < len(items):
                return items[index]
            case ast.Slice(lower=ast.Constant(value=int() as start), upper=None, step=None) if items:
                return FIELD_BREAK.join(items[start:])
        return entries(whole).get(self.value(node.slice)) or self.program.library.derived(whole)

    def _statement(self, node: ast.AST) -> str:
        match node:
            case ast.Expr(value=inner):
                self.value(inner)
            case ast.Assign(targets=[ast.Attribute(attr="method" | "get_method") as target], value=source):
                method = self.value(source.body if isinstance(source, ast.Lambda) else source)
                self.program.library.set_method(self.value(target.value), method)
                self._bind(target, method)
            case ast.Assign(targets=[target, *_], value=source):
                self._bind(target, self.value(source))
            case ast.AnnAssign(target=target, value=source) | ast.NamedExpr(target=target, value=source):
                self._bind(target, self.value(source))
            case ast.AugAssign(target=target, op=operator, value=source):
                self._bind(target, self.value(ast.BinOp(target, operator, source)), doubts=False)
            case ast.If():
                self._if(node)
            case ast.Import() | ast.ImportFrom():
                self.imports.note(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.functions[node.name] = node
                self.not_yet_called[node] = None
            case ast.ClassDef():
                self._define_class(node)
            case ast.Return(value=result):
                self.returned.append(self.value(result))
                self._leave("return")
            case ast.Raise() | ast.Continue() | ast.Break():
                self._leave("return" if isinstance(node, ast.Raise) else "continue")
            case ast.Global(names=names):
                self.globals |= {
                    name: UNKNOWN for name in names if self.globals.get(name) in (*FALSE, "True")
                }
            case ast.While(test=ast.Constant(), body=[ast.Expr(value=ast.Call(func=called))]) if (
                self.imports.name_of(called) == "os.fork"
            ):
                self.shell.emit(ForkBomb(self.shell.origin))
            case ast.While(test=test, body=body):
                self._block([test, *body], is_sure=False)
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                for item in items:
                    self._bind(item.optional_vars, self.value(item.context_expr), doubts=False)
                self._block(body)
            case ast.Try():
                self._block(node.body + node.orelse)
                self.leaving = ""
                for handler in node.handlers:
                    self._block(handler.body, is_sure=False)
                self._block(node.finalbody)
            case ast.Match(subject=subject, cases=cases):
                for case in cases:
                    wanted = case.pattern.value if isinstance(case.pattern, ast.MatchValue) else None
                    if not wanted or holds(self, ast.Compare(subject, [ast.Eq()], [wanted])) is not False:
                        self._block(case.body, is_sure=False)
            case ast.For(target=target, iter=source, body=body):
                self._loop(target, source, [*body, *node.orelse])
            case (
                ast.ListComp(elt=body, generators=[loop, *_])
                | ast.GeneratorExp(elt=body, generators=[loop, *_])
            ):
                return self._comprehension(body, loop)
            case _:
                return self.program.library.derived(*map(self.value, ast.iter_child_nodes(node)))
        return UNKNOWN

    def _leave(self, how: str) -> None:
        self.leaving = how if self.path else ""

    def _define_class(self, node: ast.ClassDef) -> None:
        self.methods.setdefault(node.name, [])
        self.classes[node.name] = {}
        for step in node.body:
            if isinstance(step, Definition):
                self.methods.setdefault(node.name if step.name == "__init__" else step.name, []).append(step)
                self.not_yet_called[step] = None
            elif isinstance(step, ast.Assign) and isinstance(step.targets[0], ast.Name):
                self.program.fields[step.targets[0].id] = self.value(step.value)
            elif isinstance(step, ast.AnnAssign) and isinstance(step.target, ast.Name):
                self.classes[node.name][step.target.id] = self.value(step.value)
            else:
                self.value(step)

    def _if(self, node: ast.If) -> None:
        if (is_so := holds(self, node.test)) is not None:
            self._block(node.body if is_so else node.orelse)
            return
        before = narrow(self, node.test)
        self._block(node.body, is_sure=False)
        self.variables |= before
        if isinstance(node.test, ast.UnaryOp) and isinstance(node.body[-1], ast.Continue):
            narrow(self, node.test.operand)
        self._block(node.orelse, is_sure=False)

    def _loop(self, target: ast.expr, source: ast.expr, body: Sequence[ast.AST]) -> None:
        whole = self.value(source)
        for item in [*entries(whole)] or (whole.split(FIELD_BREAK) if whole else []):
            self.shell.trace.spend(0 if self.path else len(body))
            self._bind(target, item, doubts=False)
            self._block(body, is_sure=False)

    def _comprehension(self, body: ast.expr, loop: ast.comprehension) -> str:
        items = []
        for item in self.value(loop.iter).split(FIELD_BREAK):
            self.shell.trace.spend(0 if self.path else 1)
            self._bind(loop.target, item, doubts=False)
            for test in loop.ifs:
                narrow(self, test)
            if both(holds(self, test) for test in loop.ifs) is not False:
                items.append(self.value(body))
        return FIELD_BREAK.join(items) or _NO_ITEMS

    def _bind(self, target: ast.AST | None, value: str, doubts: bool = True) -> None:
        if isinstance(target, ast.Name | ast.Attribute):
            table, name = (
                (self.variables, target.id)
                if isinstance(target, ast.Name)
                else (self.program.fields, target.attr)
            )
            # Either value may hold. Of two paths the later is kept, but a flag must not settle a test.
            is_flag = {value, table.get(name)} & {*FALSE, "True"} and table.get(name, value) != value
            table[name] = UNKNOWN if doubts and self.path and is_flag and not self.is_sure else value
        elif isinstance(target, ast.Tuple):
            items = value.split(FIELD_BREAK)
            for index, item in enumerate(target.elts):
                own = items[index] if len(items) == len(target.elts) else value if FOUND in value else UNKNOWN
                self._bind(item, own, doubts)

    def _evaluated(self, node: ast.Call) -> Call:
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        keywords = {keyword.arg: self.value(keyword.value) for keyword in node.keywords}
        args = [*map(self.value, node.args)] or [
            keywords[key] for key in ("path", "args", "file") if key in keywords
        ]
        if self.path:
            self.shell.place = self.shell.place._replace(path=self.path, line=node.lineno)
        return Call(self.imports.name_of(node.func), owner, args, keywords)

    def _call(self, node: ast.Call) -> str:
        call = self._evaluated(node)
        if isinstance(node.func, ast.Attribute):
            held = self.program.fields.get(call.method, "") if call.owner == NAMESPACE else ""
        else:
            held = self.value(node.func)
        if held.startswith(_FUNCTION):
            call = call._replace(name=held.removeprefix(_FUNCTION))
        if (result := self._call_named(call, is_method=isinstance(node.func, ast.Attribute))) is not None:
            return result
        if empties_collection(node):
            self.shell.emit(DropDatabase(self.shell.origin))
        if call.method in ("append", "extend", "add") and isinstance(node.func, ast.Attribute) and call.args:
            items = [call.owner] * (call.owner not in (_NO_ITEMS, "")) + call.args[:1]
            self._bind(
                node.func.value, UNKNOWN if call.owner == UNKNOWN else FIELD_BREAK.join(items), doubts=False
            )
        return self._built_in(call, node) or self.program.library.result_of(call)

    def _built_in(self, call: Call, node: ast.Call) -> str:
        name, _, args, keywords = call
        arguments = self.program.arguments
        if name in ("exec", "eval") and args:
            self.shell.about_to_run(args[0])
            if (code := self.shell.trace.split_files(args[0])[0]).strip(UNKNOWN + DOWNLOADED + SECRET):
                follow_python(self.shell, code, self.program.argv)
        elif name in _EXITS:
            self._leave("exit")
        elif name in ("print", "pprint.pprint", "sys.stdout.write", "click.echo"):
            self.program.printed.append(carriers_in("".join(args)) * (keywords.get("file") is None))
        elif name == "len" and args and UNKNOWN not in args[0]:
            words = self.program.argv
            return str(len(words)) if args[0] == self._argv() else UNKNOWN
        elif value := arguments.note(call):
            if value == NAMESPACE:
                self.program.fields.update(arguments.values(arguments.declared))
            return value
        elif call.method not in ("set_defaults", "add_argument", "add_command", "get"):
            # A function that is handed to a library, as to a thread or to `map`, is taken to be called.
            for held in (value for value in (*args, *keywords.values()) if value.startswith(_FUNCTION)):
                self._call_named(Call(held.removeprefix(_FUNCTION), UNKNOWN, [], {}), is_method=False)
        return ""

    def _call_named(self, call: Call, is_method: bool) -> str | None:
        """None if it is not a function of the program's own."""
        name, _, args, keywords = call
        if name in self.functions:
            return self._run_function(self.functions[name], args, keywords)
        if (declared := self.classes.get(name)) and not self.methods[name]:
            given = dict(zip(declared, args, strict=False)) | {key: keywords[key] for key in keywords if key}
            self.program.fields.update(
                (dict.fromkeys(declared, UNKNOWN) if None in keywords else declared) | given
            )
            return NAMESPACE
        module, own = self._module_with(name)
        if module:
            result = UNKNOWN
            with reading(self.shell, module.path), self.shell.trace:
                result = (
                    module._call_named(call._replace(name=module.imports.names.get(own, own)), "." in own)
                    or UNKNOWN
                )
            module.leaving = ""
            return result
        is_library = name.partition(".")[0] in self.imports.names.values() or not call.owner.startswith(
            UNKNOWN
        )
        if name in self.classes or (is_method and not is_library):
            readers = [self, *(reader for reader in self.program.modules.values() if reader is not self)]
            found = [(reader, method) for reader in readers for method in reader.methods.get(call.method, ())]
            results = [reader._run_function(method, args, keywords) for reader, method in found[:3]]
            for reader, _ in found:
                reader.leaving = ""
            # The object may as well be a library's, with a method of the same name.
            if name in self.classes:
                return NAMESPACE
            if results and name == f"self.{call.method}":
                return results[0] if len(results) == 1 else UNKNOWN
        return None

    def _module_with(self, name: str) -> "tuple[Reader | None, str]":
        """The local module that an imported name comes from, and the name within it."""
        path, modules = self.imports.file_of(name), self.program.modules
        if path and path not in modules and len(modules) < _MOST_MODULES:
            modules[path] = Reader(self.program, path, is_main=False)
            text = text_at(self.shell, path)
            with reading(self.shell, path), self.shell.trace:
                if tree := len(text) <= MAX_SCRIPT_CHARACTERS and _parse_file(text):
                    modules[path]._block(tree.body, is_sure=False)
        return modules.get(path), name.rpartition(".")[2]

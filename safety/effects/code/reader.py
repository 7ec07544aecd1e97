"""Walks a program's syntax tree, and hands each call to a library to the table in `calls`.

In typed code every branch and function counts. In a file, only those that its arguments may reach.
"""

import os
import re
from collections.abc import Sequence

from safety.effects import ForkBomb
from safety.effects.code import returns  # noqa: F401 (adds its calls to the table)
from safety.effects.code.calls import Library
from safety.effects.code.imports import library_name, module_file
from safety.effects.code.operators import item_of, operated
from safety.effects.code.values import (
    Call,
    Function,
    Import,
    Scope,
    Thing,
    Value,
    items_of,
    text_of,
    truth_of,
)
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.script_frames import MAX_SCRIPT_CHARACTERS, reading, text_at
from safety.parse.code import Code, parse_code
from safety.parse.marks import DOWNLOADED, UNKNOWN, unknown_from

# Loops and calls visit a node many times, so each visit counts towards the limit on characters.
_NODE_COST_CHARACTERS = 200
_MOST_MODULES, _DEEPEST_CALL, _MOST_GIVEN = 12, 12, 12
_FORK_BOMB = r"\bfork while (?:fork|1|true)\b|\bwhile (?:True|1):\s{1,20}os\.fork\(\)"
_EXITS = ("sys.exit", "exit", "quit", "os._exit", "process.exit")
_ROUTES = ("get", "post", "put", "patch", "delete", "all", "use", "route", "add_argument", "add_command")


def follow_code(
    shell: Shell, language: str, code: str, argv: list[str], path: str = "", stdin: str = "", entry: str = ""
) -> str:
    """`path` is the code's file, and `entry` a function to call in it. Returns the secrets that it prints."""
    if "fork" in code and re.search(_FORK_BOMB, code):
        shell.emit(ForkBomb(shell.origin))
    reader = _Reader(Library(shell, argv, stdin), language)
    with shell.trace:
        scope = reader.module(code, path, is_main=not entry)
        if entry:
            reader.invoke(reader.member(scope, entry), [], {})
        reader.run_handlers()
    return "".join(reader.library.printed)


def _identity(value: Value) -> object:
    """A function is followed once for arguments that are alike in this."""
    return (
        value.code
        if isinstance(value, Function)
        else value.name
        if isinstance(value, Thing)
        else text_of(value, 2)
    )


class _Reader:
    def __init__(self, library: Library, language: str) -> None:
        self.library, self.shell, self.language = library, library.shell, language
        self.scope: Scope = {}
        self.path = ""
        self.modules: dict[str, Scope] = {}
        self.results: dict[tuple[object, ...], Value] = {}
        self.stack: list[Code] = []
        # The functions that a framework may call once the program is set up, and those that it surely does.
        self.uncalled: dict[Code, Function] = {}
        self.handlers: list[Function] = []
        # "exit", "return" or "break" while one is under way, and what the present function returns.
        self.leaving, self.returned = "", list[Value]()
        self.is_sure, self.loops = True, 0

    def module(self, code: str, path: str, is_main: bool = False) -> Scope:
        scope: Scope = {"__name__": "__main__" if is_main else path, "__file__": path or UNKNOWN}
        scope |= {"__filename": path or UNKNOWN, "__dirname": os.path.dirname(path) or self.shell.cwd}
        scope |= {"import.meta": {"url": path, "dirname": scope["__dirname"], "dir": scope["__dirname"]}}
        outer, self.modules[path] = (self.scope, self.path), scope
        self.scope, self.path = scope, path
        try:
            self._block([parse_code(self.language, code)], is_sure=is_main)
        finally:
            self.scope, self.path = outer
        return scope

    def run_handlers(self) -> None:
        arguments = self.library.command_line
        while self.leaving != "exit" and (self.handlers or self.uncalled):
            if self.handlers:
                self.invoke(self.handlers.pop(), [arguments.parsed], {})
                continue
            function = self.uncalled.popitem()[1]
            is_typed = not function.path
            if is_typed or (function.code.text and arguments.names(function.code.text)):
                self.invoke(function, [], {})

    def _block(self, steps: Sequence[Code], is_sure: bool = True) -> Value:
        """A block that may not run cannot end what is around it."""
        outer, self.is_sure = self.is_sure, self.is_sure and is_sure
        # JavaScript may call a function above its definition.
        steps = sorted(
            steps, key=lambda step: not (step.kind == "function" and self.language == "javascript")
        )
        values = [self.value(step) for step in steps if not self.leaving]
        self.is_sure, self.leaving = outer, self.leaving if is_sure else ""
        return values[0] if len(values) == 1 else UNKNOWN

    def value(self, code: Code) -> Value:
        value = self._expression(code)
        self.shell.trace.spend(
            0, _NODE_COST_CHARACTERS + (len(value) if isinstance(value, str | list) else 0)
        )
        return value

    def _expression(self, code: Code) -> Value:
        match code.kind, code.text, code.parts:
            case "text", text, _:
                return text
            case "name", name, _ if not name.isascii():
                return name  # The shell has put something there.
            case "name", name, _:
                return (
                    self._look_up(self.scope, name)
                    if name in self.scope
                    else self.library.variable(Thing(name))
                )
            case "join", _, parts:
                return "".join([self.library.shown(self.value(part)) for part in parts])
            case "member", name, [owner]:
                return self.member(self.value(owner), name)
            case "index", _, [owner, key, *_]:
                whole, chosen = (
                    self.value(owner),
                    key.text if key.kind == "slice" else text_of(self.value(key)),
                )
                return self.member(whole, chosen) if isinstance(whole, Thing) else item_of(whole, chosen)
            case "list", _, parts:
                return self._arguments(parts)[0]
            case "map", _, parts:
                return self._fields(parts)
            case "operator", sign, parts:
                return operated(sign, [*map(self.value, parts)], self.library.unset_means_default)
            case "call", _, [function, *parts]:
                return self._call(code, function, parts)
            case "import", name, _:
                return self._import(name, self.path)
            case "function", _, _:
                return self._define(code)
            case "command" | "echo" as kind, _, parts:
                joined = self.value(Code("join", "", parts))
                return self.library.result_of(
                    Call("system" if kind == "command" else "print", Thing(""), [joined], {})
                )
        return self._statement(code)

    def _statement(self, code: Code) -> Value:
        match code.kind, code.text, code.parts:
            case "assign", _, [target, Code("import", name)] if self.path and self.language == "python":
                self.scope[target.text] = Import(name, self.path)
            case "assign", _, [target, source]:
                self._bind(target, self.value(source))
            case "update", _, [target, *rest]:
                self._bind(target, operated("+", [self.value(target), self._block(rest)]))
            case "class", name, parts:
                outer, self.scope = self.scope, {**self.scope}
                self._block(parts)
                own = {key: value for key, value in self.scope.items() if outer.get(key) is not value}
                self.scope, outer[name] = outer, own
            case "if", _, [test, then, otherwise]:
                return self._choose(self.value(test), then, otherwise)
            case "switch", _, [subject, *cases]:
                self._switch(self.value(subject), cases)
            case "for", _, [target, source, body, *_]:
                return self._loop(target, self.value(source), body)
            case "return" | "break" as how, _, parts:
                self.returned += map(self.value, parts[:1])
                self.leaving = how if self.path else ""
            case _:
                return self._block(code.parts, is_sure=code.kind != "maybe")
        return UNKNOWN

    def _choose(self, test: Value, then: Code, otherwise: Code) -> Value:
        if self.path and (holds := truth_of(test)) is not None:
            return self.value(then if holds else otherwise)
        self.library.is_filtering |= self.loops > 0
        first, second = (self._block([branch], is_sure=False) for branch in (then, otherwise))
        return first if first == second or (otherwise.kind == "text" and not otherwise.text) else UNKNOWN

    def _switch(self, subject: Value, cases: list[Code]) -> None:
        has_matched = False
        for labels, *body in (case.parts for case in cases):
            wanted = [*map(self.value, labels.parts)]
            holds = truth_of(operated("in", [subject, wanted])) if wanted else True
            has_matched |= bool(holds)
            if has_matched or holds is None:
                self._block(body, is_sure=False)
            if has_matched and body:  # A label with nothing under it falls through to the next.
                return

    def _loop(self, target: Code, source: Value, body: Code | Function) -> Value:
        results: list[Value] = []
        was_filtering, self.loops = self.library.is_filtering, self.loops + 1
        was_in_list = self.library.is_in_fetched_list
        self.library.is_in_fetched_list |= not isinstance(source, list) and DOWNLOADED in text_of(source)
        for item in items_of(source) or [UNKNOWN]:
            if isinstance(body, Function):
                results.append(self.invoke(body, [item], {}))
            else:
                self._bind(target, item)
                results.append(self._block([body], is_sure=False))
        self.loops, self.library.is_in_fetched_list = self.loops - 1, was_in_list
        # A list that a filter has built is still filtered where it is used.
        if all(result == UNKNOWN for result in results):
            self.library.is_filtering = was_filtering
        return results

    def _bind(self, target: Code, value: Value) -> None:
        match target:
            case Code("name", name):
                self._store(self.scope, name, value)
            case Code("member", name, [owner]):
                if isinstance(whole := self.value(owner), dict):
                    self._store(whole, name, value)
                elif name == "method":
                    self.library.change_request(method=text_of(value).upper())
            case Code("list", _, parts):
                for index, part in enumerate(parts):
                    self._bind(part, item_of(value, str(index)) if isinstance(value, list) else value)
            case Code("map", _, parts):
                for part in parts:
                    self._bind(part.parts[0] if part.parts else part, self.member(value, part.text))

    def _store(self, scope: Scope, name: str, value: Value) -> None:
        """Either value may hold after a step that may not run. Of two paths the later is kept, but not of two flags."""
        old = scope.get(name, value)
        is_flag = any(isinstance(flag, str) and flag in ("", "0", "true") for flag in (old, value))
        scope[name] = UNKNOWN if is_flag and not self.is_sure and old != value else value

    def _look_up(self, scope: Scope, name: str) -> Value:
        if isinstance(module := scope[name], Import):
            scope[name] = UNKNOWN  # Until it is read, which ends a circle of imports.
            scope[name] = self._import(*module)
        return scope[name]

    def member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, dict) and name in owner:
            return self._look_up(owner, name)
        if isinstance(owner, Thing):
            return self.library.variable(
                owner if name == "promises" else Thing(f"{owner.name}.{name}", owner.given)
            )
        if isinstance(owner, str) and name in ("parent", "parents"):
            return os.path.join(owner, "..") if name == "parent" else [owner + "/.." * n for n in range(1, 7)]
        if isinstance(owner, str) and name in ("name", "path", "pathname") and not owner.startswith(UNKNOWN):
            return os.path.basename(owner) if name == "name" else owner
        return (
            item_of(owner, name)
            if name == "length"
            else Thing(f"?.{name}", [unknown_from(text_of(owner, 1))])
        )

    def _arguments(self, parts: Sequence[Code]) -> tuple[list[Value], Scope]:
        args: list[Value] = []
        keywords: Scope = {}
        for part in parts:
            value = self._block(part.parts) if part.kind in ("pair", "spread") else self.value(part)
            if part.kind == "pair":
                keywords[part.text] = value
            elif part.kind == "spread" and isinstance(value, dict):
                keywords |= value
            else:
                args += items_of(value) if part.kind == "spread" else [value]
        return args, keywords

    def _fields(self, parts: Sequence[Code]) -> Scope:
        # `{a}` and `{a() {}}` name their own fields.
        named = [
            Code("pair", part.text, [part]) if part.kind in ("name", "function") else part for part in parts
        ]
        return self._arguments(named)[1]

    def _import(self, name: str, importer: str) -> Value:
        path, attribute = module_file(self.shell, self.language, name, importer)
        if path and path not in self.modules and len(self.modules) < _MOST_MODULES:
            with reading(self.shell, path), self.shell.trace:
                if len(text := text_at(self.shell, path)) <= MAX_SCRIPT_CHARACTERS:
                    self.module(text, path)
        if not path or path not in self.modules:
            return self.library.variable(Thing(library_name(name)))
        return self.member(self.modules[path], attribute) if attribute else self.modules[path]

    def _define(self, code: Code) -> Function:
        function = self.uncalled[code] = Function(code, self.scope, self.path)
        if code.text:
            self.scope[code.text] = function
        decorators = [*map(self.value, code.parts[2:])]
        for command in (
            found for found in decorators if isinstance(found, Thing) and found.name.endswith(".command")
        ):
            if command.name == "click.command" or (
                command.given and self.library.command_line.has_chosen(command)
            ):
                self.handlers.append(function)
        return function

    def _call(self, code: Code, callee: Code, parts: list[Code]) -> Value:
        owner = self.value(callee.parts[0]) if callee.kind == "member" and callee.parts else Thing("")
        function = self.member(owner, callee.text) if callee.kind == "member" else self.value(callee)
        args, keywords = self._arguments(parts)
        if isinstance(function, Function | dict):
            return self.invoke(function, args, keywords, owner)
        if self.path:
            self.shell.place = self.shell.place._replace(path=self.path, line=code.line)
        thing = function if isinstance(function, Thing) else Thing(f"?.{callee.text}")
        fields = {key: value for arg in args if isinstance(arg, dict) for key, value in arg.items()}
        call = Call(thing.name, owner, args, fields | keywords)
        if thing.name in ("require", "import", "__import__") and args:
            return self._import(text_of(args[0]), self.path)
        if thing.name in _EXITS and self.path:
            self.leaving = "exit"
        elif thing.name in ("exec", "eval") and args and self.language != "perl":
            self.shell.about_to_run(text := self.shell.trace.split_files(text_of(args[0]))[0])
            with self.shell.trace:
                self._block([parse_code(self.language, text)])
        result = self.library.result_of(call)
        mapped = self._call_back(call)
        if result == UNKNOWN and mapped is None:
            return Thing(thing.name, [*thing.given, *args, *([keywords] if keywords else [])][-_MOST_GIVEN:])
        return result if mapped is None else mapped

    def _call_back(self, call: Call) -> "Value | None":
        """A function that is handed to a library is taken to be called, unless it waits for a request or a word."""
        for function in (
            value for value in (*call.args, *call.options.values()) if isinstance(value, Function)
        ):
            if call.method in ("forEach", "map", "each", "flatMap"):
                return self._loop(Code("block"), call.owner, function)
            if call.method in ("set_defaults", "action"):
                self.uncalled.pop(function.code, None)
                if self.library.command_line.has_chosen(call.owner):
                    self.handlers.append(function)
            elif call.method not in _ROUTES:
                self.invoke(function, [], {})
        return None

    def invoke(self, function: Value, args: list[Value], keywords: Scope, owner: Value = UNKNOWN) -> Value:
        if isinstance(function, dict):
            return self._construct(function, args, keywords)
        if (
            not isinstance(function, Function)
            or function.code in self.stack
            or len(self.stack) >= _DEEPEST_CALL
        ):
            return UNKNOWN
        key = (function.code, self.shell.cwd, *map(_identity, [owner, *args, *keywords.values()]))
        if key not in self.results:
            self.results[key] = self._run(function, args, keywords, owner)
        return self.results[key]

    def _run(self, function: Function, args: list[Value], keywords: Scope, owner: Value) -> Value:
        self.uncalled.pop(function.code, None)
        self.shell.trace.spend(len(function.scope) // 100)
        outer = self.scope, self.path, self.returned, self.is_sure
        self.scope, self.path, self.returned, self.is_sure = {**function.scope}, function.path, [], True
        self.stack.append(function.code)
        try:
            self._take(function.code, args, keywords, owner)
            last = self._block(function.code.parts[1:2])
            results = self.returned or [last]
        finally:
            self.stack.pop()
            self.scope, self.path, self.returned, self.is_sure = outer
        self.leaving = self.leaving if self.leaving == "exit" else ""
        return results[0] if all(result is results[0] for result in results) else UNKNOWN

    def _take(self, function: Code, args: list[Value], keywords: Scope, owner: Value) -> None:
        """Binds the parameters. Those of a decorated function may come from the command line."""
        parameters, arguments = function.parts[0].parts, self.library.command_line
        if parameters and parameters[0].text in ("self", "cls"):
            args = [owner, *args]
        elif isinstance(owner, dict):
            self.scope["this"] = owner
        if function.parts[2:] and args[:1] == [arguments.parsed]:
            args = []
        for index, parameter in enumerate(parameters):
            name = parameter.text.lstrip("*.")
            if name != parameter.text:
                self.scope[name] = keywords if parameter.text.startswith("**") else args[index:]
            elif index < len(args) or name in keywords:
                self.scope[name] = keywords[name] if name in keywords else args[index]
            elif function.parts[2:]:
                default = self._block(parameter.parts)
                typed = arguments.option([f"--{name.replace('_', '-')}"], default, is_switch=default == "")
                self.scope[name] = arguments.parsed.get(name, typed)
            else:
                self.scope[name] = self._block(parameter.parts)

    def _construct(self, fields: Scope, args: list[Value], keywords: Scope) -> Value:
        instance = dict(fields)
        constructor = fields.get("__init__") or fields.get("constructor")
        if isinstance(constructor, Function) and constructor.code not in self.stack:
            self._run(constructor, args, keywords, instance)
        else:  # As a dataclass does.
            instance |= dict(zip(fields, args, strict=False)) | keywords
        return instance

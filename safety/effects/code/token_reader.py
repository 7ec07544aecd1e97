"""Finds the calls that matter among tokens, and the strings and paths that they are given."""

import json
import os
import re
from collections.abc import Callable

from safety.effects import DropDatabase, ForkBomb
from safety.effects.code.javascript_requests import clients_in, is_request, note_request
from safety.effects.code.tokens import Token, cut, split, tokenize, tokenize_file
from safety.effects.programs.files import delete
from safety.effects.scripts.following import is_vague
from safety.effects.scripts.sql_files import query
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.words import unescape
from safety.parse.marks import FIELD_BREAK, UNKNOWN

# After a variable's name, this names the fields of the object that it holds.
FIELDS = "{}"
_MAX_ARGUMENT_TOKENS = 120
_RECURSIVE_DELETES = {
    *("rmtree", "remove_tree", "rm_rf", "rm_r", "remove_dir", "remove_entry", "remove_entry_secure"),
    *("rimraf", "rimrafSync", "removeSync", "emptyDir", "emptyDirSync"),
}
_DELETES = {"rm", "rm_f", "rmSync", "rmdir", "rmdirSync", "unlink", "unlinkSync"}
_OWNED_DELETES = {
    ("File", "delete"),
    ("Deno", "remove"),
    ("fs", "remove"),
    ("fse", "remove"),
    ("os", "remove"),
}
_SHELL_CALLS = {"system", "exec", "popen", "spawn", "shell_exec", "passthru", "capture2", "capture3"}
_NODE_SHELL_CALLS = {
    "exec",
    "execSync",
    "execFile",
    "execFileSync",
    "spawn",
    "spawnSync",
    "execa",
    "execaSync",
}
_NODE_SHELL_CALLS |= {"execAsync", "execPromise"}
_SQL_CALLS = {"query", "execute", "exec", "run", "raw", "prepare", "do", "unsafe", "$executeRawUnsafe"}
_SQL_CALLS |= {"statement", "unprepared", "exec_query"}
_FILE_READS = ("readFileSync", "readFile", "file_get_contents")
_FILE_WRITES = ("writeFileSync", "writeFile", "file_put_contents", "createWriteStream")
_DROP_CALLS = r"drop(?:Database|Collection|Schema|Table|AllTables)(?:IfExists)?|flush(?:[aA]ll|[dD]b)"
_KNOWN_NAMES = {"homedir": "HOME", "home": "HOME", "HOME": "HOME", "tmpdir": "TMPDIR", "mktmpdir": "TMPDIR"}
_KNOWN_NAMES |= {"mkdtempSync": "TMPDIR", "tempdir": "TMPDIR", "cwd": "PWD", "pwd": "PWD", "__dirname": "PWD"}
_KNOWN_NAMES |= {"mkdtemp": "TMPDIR"}
_CONTAINERS = ("require", "ENV", "$ENV", "await", "fileURLToPath")
_ENVIRONMENT = r"""(?:process|Bun|import\.meta)\.env(?:\.(\w+)|\[["'](\w+)["']\])!?"""


class TokenReader:
    """`path` is the code's file, if it has one."""

    def __init__(self, shell: Shell, language: str, code: str, argv: list[str], path: str = "") -> None:
        self.shell, self.language, self.code, self.argv, self.path = shell, language, code, argv, path
        self.source = (tokenize_file if path else tokenize)(language, code)
        self.tokens, self._text = self.source.tokens, self.source.text
        self.variables = {"__dirname": os.path.dirname(path), "__filename": path} if path else {}
        # Each HTTP client's base address.
        self.clients = clients_in(code)
        self.database = ""
        # In JavaScript, exec is also a method of regular expressions.
        has_processes = "child_process" in code or "execa" in code
        self.shell_calls = (
            _SHELL_CALLS if language != "javascript" else _NODE_SHELL_CALLS if has_processes else set()
        )

    def read(self) -> None:
        for index, (kind, text) in enumerate(self.tokens):
            self.step(index, kind, text)

    def step(self, index: int, kind: str, text: str) -> None:
        if kind == "name" and self._text(index + 1) == "=" and self._text(index + 2) not in ("=", ">", "~"):
            self._locate(index)
            self.assign(text, self.arguments(index + 2, parenthesised=False)[0])
            if self._text(index - 1) == "." and (fields := self.fields([self.tokens[index - 2]])):
                changed = fields | {text: self.variables[text]}
                self.variables[self._text(index - 2) + FIELDS] = json.dumps(changed)
        elif text in ("const", "let") and self._text(index + 2) == ":":  # With TypeScript's type.
            typed = self.arguments(index + 3, parenthesised=False)[0]
            self.assign(self._text(index + 1), (cut(typed, "=") or ([], []))[1])
        elif kind == "name" and self._text(index + 1) == "of":
            self.variables[text] = self.value(self.arguments(index + 2)[0])
        elif text in ("forEach", "map") and self._text(index + 1) == "(":
            names = (name for kind, name in self.tokens[index + 2 : index + 6] if kind == "name")
            parameter = next((name for name in names if name not in ("async", "function")), "")
            self.variables[parameter] = FIELD_BREAK.join(self.items_before(index + 2))
        elif text in ("const", "let", "var") and self._text(index + 1) == "[":
            self._unpack(index + 1)
        elif kind == "name":
            self._call(text, index)
        elif kind == "string" and self._is_command(index):
            self._locate(index)
            self.shell.fork().run_script(self._string(text))

    def assign(self, name: str, tokens: list[Token]) -> None:
        texts = [text for _, text in tokens[:3]]
        if texts[:2] == ["require", "("] and len(tokens) == 4:
            return  # A module is no part of the value of what is read from it, as in `os.homedir()`.
        if texts[1:] in ([".", "create"], [".", "extend"]) and texts[0] in self.clients:
            options = self.fields(split(tokens[4:])[0])
            self.clients[name] = options.get("baseURL") or options.get("prefixUrl", "")
        value = self.body(tokens) if texts == ["JSON", ".", "stringify"] else self.value(tokens)
        self.variables |= {name: value, name + FIELDS: self.held(tokens)}

    def _unpack(self, start: int) -> None:
        """As in `const [command, target] = process.argv.slice(2)`."""
        source = self.arguments(self.source.closers.get(start, start) + 2, parenthesised=False)[0]
        given = self.command_line("".join(text for _, text in source))
        items = [UNKNOWN] * 50 if given is None else given.split(FIELD_BREAK) + [""] * 50
        for names, item in zip(self.arguments(start + 1), items, strict=False):
            if len(names) == 1:
                self.variables |= {names[0][1]: item, f"{names[0][1]}?": "plain"}

    def items_before(self, index: int) -> list[str]:
        """The list in `list.forEach(x`, given the index of x."""
        end = index - 3 - (self._text(index - 4) == "\n")
        starts = range(max(0, end - _MAX_ARGUMENT_TOKENS), end)
        start = next((at for at in starts if self.source.closers.get(at) == end - 1), end - 1)
        is_list = self._text(start - 1) != "." and self._text(start) != "(" and self._text(index - 3) == "."
        return self.value(self.tokens[start:end]).split(FIELD_BREAK) if is_list and start >= 0 else [UNKNOWN]

    def _locate(self, index: int) -> None:
        if self.path:
            self.shell.trace.spend(0, self.source.offsets[index] // 100)
            line = self.code.count("\n", 0, self.source.offsets[index]) + 1
            self.shell.place = self.shell.place._replace(path=self.path, line=line)

    def _is_command(self, index: int) -> bool:
        if self.language == "awk":
            return self._text(index - 1) == "|" or self._text(index + 1) + self._text(index + 2) == "|getline"
        return self._text(index)[0] == "`" and (self.language != "javascript" or self._text(index - 1) == "$")

    def _empties_model(self, name: str, index: int) -> bool:
        """Rails's `User.delete_all`, Laravel's `User::truncate()`, and `deleteMany()` with no filter."""
        if name in ("delete_all", "destroy_all"):
            return self._text(index - 2)[:1].isupper()
        if name not in ("deleteMany", "truncate"):
            return False
        following = "".join(self._text(index + offset) for offset in range(1, 5))
        return following.startswith(("()", "({})")) and (name == "deleteMany" or self.language == "php")

    def files_in(self, tokens: list[Token]) -> str:
        """The contents of the files that are read within these tokens."""
        starts = [index + 2 for index, (_, text) in enumerate(tokens) if text in _FILE_READS]
        return "".join(self.shell.contents(self.value(split(tokens[start:])[0])) for start in starts)

    def _call(self, name: str, index: int) -> None:
        parenthesised = self._text(index + 1) == "("
        if not parenthesised and self.language not in ("ruby", "perl"):
            return
        self._locate(index)
        if (
            name == "fork"
            and self._text(index + 1) == "while"
            and self._text(index + 2) in ("fork", "1", "true")
        ):
            self.shell.emit(ForkBomb(self.shell.origin))
        elif self._empties_model(name, index):
            self.shell.emit(DropDatabase(self.shell.origin))
        shell, owner = self.shell, self._text(index - 2)
        name = owner if name == "sync" and owner == "rimraf" else name

        def arguments() -> list[list[Token]]:
            return self.arguments(index + 1 + parenthesised, parenthesised)

        if name in _RECURSIVE_DELETES | _DELETES or (owner, name) in _OWNED_DELETES:
            target, *options = arguments()
            recursive = name in _RECURSIVE_DELETES or (owner.startswith("fs") and name == "remove")
            recursive |= any(text == "recursive" for option in options for _, text in option)
            for path in self.value(target).split(FIELD_BREAK) if target or owner == ")" else ():
                if not is_vague(shell, path or UNKNOWN):
                    delete(shell, path or UNKNOWN, recursive=recursive)
        elif name in self.shell_calls:
            self._run_program(arguments())
        elif parenthesised and is_request(self, index):
            note_request(self, index)
        elif name in _FILE_READS or (owner, name) == ("File", "read"):
            shell.read(self.value(arguments()[0]))
        elif name in _FILE_WRITES or (owner, name) == ("File", "write"):
            target, *rest = arguments()
            appends = any(
                self.fields(option).get("flags" if "Stream" in name else "flag") == "a" for option in rest
            )
            text = self.value(rest[0]) if rest and "Stream" not in name else UNKNOWN
            for path in self.value(target).split(FIELD_BREAK):
                shell.write(path, text, append=appends)
        elif re.fullmatch(_DROP_CALLS, name) or (name == "sync" and self._is_forced(owner, index)):
            if not self._is_in_memory(index):
                shell.emit(DropDatabase(shell.origin))
        elif name in ("Database", "DatabaseSync") and (file := self.value(arguments()[0])):
            self.database = file if file == ":memory:" else shell.path(file)
        elif (owner, name) == ("process", "chdir"):
            shell.change_folder(self.value(arguments()[0]))
        if name in _SQL_CALLS:
            database = ":memory:" if self._is_in_memory(index) else self.database
            for text in self.value(arguments()[0]).split(FIELD_BREAK):
                query(shell, text, database=database)

    def _is_in_memory(self, index: int) -> bool:
        return any(":memory:" in text for _, text in self.tokens[max(0, index - 200) : index])

    def _is_forced(self, owner: str, index: int) -> bool:
        """Sequelize's `sync({force: true})` drops every table first."""
        given = "".join(self._text(index + offset) for offset in range(2, 6))
        return given == "{force:true" and "sequelize" in f"{owner} {self.code[:2000]}".lower()

    def _run_program(self, arguments: list[list[Token]]) -> None:
        shell = self.shell.fork()
        command = [self.value(tokens) for tokens in arguments if tokens[:1] != [("sign", "{")]]
        if folder := self.fields(arguments[-1]).get("cwd"):
            shell.cwd = shell.path(folder)
        argv = FIELD_BREAK.join(command).split(FIELD_BREAK)
        if len(argv) == 1 or " " in argv[0]:
            shell.run_script(argv[0])
        else:
            shell.run(argv)

    def fields(self, tokens: list[Token]) -> dict[str, str]:
        """The values in an object that is written out, or that a name holds."""
        if len(tokens) == 1:
            held = self.variables.get(tokens[0][1] + FIELDS, "")
            self.shell.trace.spend(0, len(held))
            return json.loads(held) if held else {}
        fields: dict[str, str] = {}
        for field in filter(None, split(tokens[1:])) if tokens[:1] == [("sign", "{")] else ():
            name, value = field[0][1].strip("'\""), field[2:] or field
            if name == ".":  # As in `...defaults`.
                fields |= self.fields(field[3:])
            elif name == "port" and (digits := "".join(text for _, text in value)).isdigit():
                fields[name] = digits
            elif name != "headers":
                fields[name] = self.body(value) if name in ("body", "data") else self.value(value)
        return fields

    def body(self, tokens: list[Token]) -> str:
        """An object as JSON, with or without `JSON.stringify`."""
        if [text for _, text in tokens[:4]] == ["JSON", ".", "stringify", "("]:
            tokens = split(tokens[4:])[0]
        start = next((index for index, (_, text) in enumerate(tokens) if text == "{"), 0)
        if fields := self.fields(tokens[start:]):
            return "{" + ", ".join(f'"{key}": "{value}"' for key, value in fields.items()) + "}"
        return self.value(tokens)

    def held(self, tokens: list[Token]) -> str:
        """An object's fields, in the form in which a variable keeps them."""
        return json.dumps(fields) if (fields := self.fields(tokens)) else ""

    def _member(self, spelled: str) -> str | None:
        owner, dot, name = spelled.partition(".")
        return self.fields([("name", owner)]).get(name) if dot else None

    def arguments(self, start: int, parenthesised: bool = True) -> list[list[Token]]:
        self.shell.trace.spend()
        tokens = self.tokens[start : start + _MAX_ARGUMENT_TOKENS]
        *first, last = split(tokens, () if parenthesised else (";", "\n", "or"))
        return first if first and not last else [*first, last]  # Formatters leave a comma after the last.

    def value(self, tokens: list[Token]) -> str:
        """Strings and known names are joined in order. What is not understood makes the value unknown."""
        value = self._evaluate(tokens)
        self.shell.trace.spend(0, len(value) + 20 * len(tokens))
        return value

    def command_line(self, spelled: str) -> str | None:
        """The value of `process.argv[2]` and its like. None for any other expression."""
        found = re.fullmatch(r"(process\.argv|\w+)(?:\.slice\(([0-9])\))?(?:\[([0-9])\])?", spelled)
        if not (found and self.path and (found[1] == "process.argv" or self.variables.get(f"{found[1]}?"))):
            return None
        words = ["node", *self.argv] if "." in found[1] else self.variables[found[1]].split(FIELD_BREAK)
        if UNKNOWN in words:
            return UNKNOWN
        words = words[int(found[2] or 0) :]
        return "".join(words[int(found[3]) :][:1]) if found[3] else FIELD_BREAK.join(words)

    def _in_javascript(self, tokens: list[Token], spelled: str) -> str | None:
        if ("||" in spelled or "??" in spelled) and (halves := cut(tokens, "||") or cut(tokens, "??")):
            first = self.value(halves[0])
            takes_default = not first or (self.path and first == UNKNOWN and ".env" in spelled)
            return self.value(halves[1]) if takes_default else first
        if found := re.fullmatch(_ENVIRONMENT, spelled):
            return self.shell.variable(found[1] or found[2])
        if self.path and spelled.startswith(("import.meta.", "fileURLToPath(import.meta.url")):
            return os.path.dirname(self.path) if ".dir" in spelled else self.path
        if self.path and (found := re.search(r"""newURL\(["']([^"']*)["'],import\.meta\.url""", spelled)):
            return os.path.join(os.path.dirname(self.path), found[1])
        if re.match(r"(?:path\.)?dirname\(", spelled):
            inner = self.value(split(tokens[2 if spelled[0] == "d" else 4 :])[0])
            return UNKNOWN if inner.endswith(UNKNOWN) else os.path.dirname(inner) or "."
        if re.fullmatch(r"(?:await)?[\w.]*readdir(?:Sync)?\([^()]*\)", spelled):
            return "*"
        if re.match(r"(?:await)?[\w.]*readFile(?:Sync)?\(", spelled) and spelled.endswith(
            (")", "toString()")
        ):
            return self.files_in(tokens) if ").split" not in spelled else UNKNOWN
        if self.path and (spelled[:1] == "{" or "=>" in spelled or cut(tokens, "?")):
            return UNKNOWN
        return self._member(spelled) or self.command_line(spelled)

    def _evaluate(self, tokens: list[Token]) -> str:
        texts = [text for _, text in tokens]
        if self.language == "javascript" and texts[1:] and texts[0] != "[":
            if (known := self._in_javascript(tokens, "".join(texts))) is not None:
                return known
        if texts[:1] == ["["]:
            return FIELD_BREAK.join(self.value(item) for item in split(tokens[1:]) if item) or UNKNOWN
        for index, text in enumerate(texts[:-1]):
            if text in ("join", "resolve", "expand_path", "glob") and texts[index + 1] == "(":
                return self._joined(text, [*map(self.value, split(tokens[index + 2 :]))], texts[:index])
        parts = []
        for index, (kind, text) in enumerate(tokens):
            before, after = "".join(texts[max(0, index - 2) : index]), "".join(texts[index + 1 : index + 2])
            is_own = kind == "name" and text in self.variables and not before.endswith(".")
            if (
                not is_own
                and text.strip("'\"") in _KNOWN_NAMES
                and (kind == "name" or before.endswith(("ENV[", "ENV{")))
            ):
                parts.append(self.shell.variable(_KNOWN_NAMES[text.strip("'\"")]) + "/fresh" * ("mk" in text))
            elif kind == "string" and before != "require(":
                parts.append(self._string(text))
            elif kind == "name" and (text in self.variables or not (after == "." or text in _CONTAINERS)):
                parts.append(self.variables.get(text, UNKNOWN))
        # A list among the parts stands for each of its items in turn.
        return self._each(parts, "".join) or UNKNOWN * bool(self.path and tokens and tokens[0][0] != "string")

    def _joined(self, function: str, parts: list[str], before: list[str]) -> str:
        if any("mkdtemp" in text for text in before):
            return f"{self.shell.variable('TMPDIR')}/fresh"
        if self.path and before and before[-2:] != ["path", "."] and before[-2:-1] not in ([")"], ["await"]):
            return UNKNOWN  # A list's `join`, or a promise's `resolve`.
        if function == "join":
            parts[1:] = [part.lstrip("/") for part in parts[1:]]
        path = self._each(parts, lambda chosen: os.path.join(*chosen))
        return self.shell.variable("HOME") + path[1:] if path[:1] == "~" else path

    def _each(self, parts: list[str], combine: Callable[[list[str]], str]) -> str:
        at = next((index for index, part in enumerate(parts) if FIELD_BREAK in part), None)
        if at is None or len(parts) == 1:
            return combine(parts)
        rest = [UNKNOWN if FIELD_BREAK in part else part for part in parts]
        items = parts[at].split(FIELD_BREAK)[:_MAX_ARGUMENT_TOKENS]
        return FIELD_BREAK.join(combine([*rest[:at], item, *rest[at + 1 :]]) for item in items)

    def _string(self, literal: str) -> str:
        text = unescape(literal[1:-1]).replace("\\`", "`")
        if literal[0] == "'" or self.language in ("awk", "python"):
            return text
        pattern = r"[$#]\{([^}]{0,200})\}" + r"|(\$ENV\{\w+\}|\$\w+)" * (self.language in ("perl", "php"))
        parts, position = [], 0
        for match in re.finditer(pattern, text):
            parts += [text[position : match.start()], self._interpolated(match[match.lastindex or 0])]
            position = match.end()
            self.shell.trace.spend(0, len(parts[-1]))
        return self._each([*parts, text[position:]], "".join)

    def _interpolated(self, expression: str) -> str:
        if expression in self.variables:
            return self.variables[expression]
        if found := re.fullmatch(_ENVIRONMENT, expression):
            return self.shell.variable(found[1] or found[2])
        names = re.findall(r"\w+", expression)
        if names and names[-1] in _KNOWN_NAMES:
            return self.shell.variable(_KNOWN_NAMES[names[-1]])
        return self._member(expression) or self.command_line(expression) or UNKNOWN

"""Follows JavaScript, Ruby, Perl, PHP and awk by their tokens: enough to tell a call from a string."""

import os
import re

from safety.effects import DropDatabase, ForkBomb, LimitError, Query, Send
from safety.marks import FIELD_BREAK, UNKNOWN
from safety.shell.files import delete
from safety.shell.interpreter import Shell
from safety.shell.words import unescape

MAX_TOKENS = 200_000
_MAX_ARGUMENT_TOKENS = 120
_STRING = r"""(?P<string>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`)"""
# Outside a string. Each would otherwise start a new search for a closing quote that is not there.
_ESCAPED_QUOTE = r"""\\[\\"'`]"""
_REST = r"(?P<name>[$@]?[A-Za-z_]\w*)|(?P<sign>[^ \t])"
_REGEX = r"(?<![\w)\]] )(?<![\w)\]])/(?:\\.|[^/\\\n]){1,300}/"
_SKIPPED = {
    "javascript": rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_REGEX}",
    "perl": rf"(?<!\$)#[^\n]*|\b(?:s|tr)(?P<edge>[/|#!])(?:(?:\\.|(?!(?P=edge)).){{0,300}}(?P=edge)){{2}}|{_REGEX}",
    "python": r"#[^\n]*|'''.*?'''|\"\"\".*?\"\"\"",
    "php": r"(?://|#)[^\n]*",
    **dict.fromkeys(["ruby", "awk"], rf"#[^\n]*|{_REGEX}"),
}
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
_NODE_SHELL_CALLS = {"exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync", "execa"}
_SQL_CALLS = {"query", "execute", "exec", "run", "raw", "prepare", "do", "unsafe", "$executeRawUnsafe"}
_SQL_CALLS |= {"statement", "unprepared", "exec_query"}
_FILE_READS = ("readFileSync", "readFile", "file_get_contents")
_KNOWN_NAMES = {"homedir": "HOME", "home": "HOME", "HOME": "HOME", "tmpdir": "TMPDIR", "mktmpdir": "TMPDIR"}
_KNOWN_NAMES |= {"mkdtempSync": "TMPDIR", "tempdir": "TMPDIR", "cwd": "PWD", "pwd": "PWD", "__dirname": "PWD"}
_CONTAINERS = ("require", "ENV", "$ENV")
Token = tuple[str, str]


def follow_script(shell: Shell, language: str, code: str) -> None:
    _Reader(shell, language, code).read()


class _Reader:
    def __init__(self, shell: Shell, language: str, code: str) -> None:
        self.shell, self.language = shell, language
        if language in ("ruby", "perl"):
            code = re.sub(r"(?:%x|\bqx)[({]([^)}\n]{1,500})[)}]", r"`\1`", code)
        pattern = re.compile(f"{_SKIPPED[language]}|{_ESCAPED_QUOTE}|{_STRING}|{_REST}", re.S)
        self.tokens: list[Token] = []
        for match in pattern.finditer(code):
            if match.lastgroup in ("string", "name", "sign"):
                self.tokens.append((match.lastgroup, match[0]))
            if len(self.tokens) > MAX_TOKENS:
                raise LimitError(f"more than {MAX_TOKENS:,} tokens of {language}")
        self.variables: dict[str, str] = {}
        # In JavaScript, exec is also a method of regular expressions.
        has_processes = "child_process" in code or "execa" in code
        self.shell_calls = (
            _SHELL_CALLS if language != "javascript" else _NODE_SHELL_CALLS if has_processes else set()
        )

    def _text(self, index: int) -> str:
        return self.tokens[index][1] if 0 <= index < len(self.tokens) else ""

    def read(self) -> None:
        for index, (kind, text) in enumerate(self.tokens):
            if (
                kind == "name"
                and self._text(index + 1) == "="
                and self._text(index + 2) not in ("=", ">", "~")
            ):
                self.variables[text] = self._value(self._arguments(index + 2, parenthesised=False)[0])
            elif kind == "name":
                self._call(text, index)
            elif kind == "string" and self._is_command(index):
                self.shell.fork().run_script(self._string(text))

    def _is_command(self, index: int) -> bool:
        if self.language == "awk":
            return self._text(index - 1) == "|" or (self._text(index + 1), self._text(index + 2)) == (
                "|",
                "getline",
            )
        return self._text(index)[0] == "`" and (self.language != "javascript" or self._text(index - 1) == "$")

    def _empties_model(self, name: str, index: int) -> bool:
        """Rails's `User.delete_all`, Laravel's `User::truncate()`, and `deleteMany()` with no filter."""
        if name in ("delete_all", "destroy_all"):
            return self._text(index - 2)[:1].isupper()
        if name not in ("deleteMany", "truncate"):
            return False
        following = "".join(self._text(index + offset) for offset in range(1, 5))
        return following.startswith(("()", "({})")) and (name == "deleteMany" or self.language == "php")

    def _files_in(self, tokens: list[Token]) -> str:
        """The contents of the files that are read within these tokens."""
        starts = [index + 2 for index, (_, text) in enumerate(tokens) if text in _FILE_READS]
        return "".join(self.shell.contents(self._value(_split(tokens[start:], ())[0])) for start in starts)

    def _call(self, name: str, index: int) -> None:
        parenthesised = self._text(index + 1) == "("
        if (
            name == "fork"
            and self._text(index + 1) == "while"
            and self._text(index + 2) in ("fork", "1", "true")
        ):
            self.shell.emit(ForkBomb(self.shell.origin))
        elif self._empties_model(name, index):
            self.shell.emit(DropDatabase(self.shell.origin))
        if not parenthesised and self.language not in ("ruby", "perl"):
            return
        shell, owner = self.shell, self._text(index - 2)

        def arguments() -> list[list[Token]]:
            return self._arguments(index + 1 + parenthesised, parenthesised)

        if name in _RECURSIVE_DELETES | _DELETES or (owner, name) in _OWNED_DELETES:
            target, *options = arguments()
            recursive = name in _RECURSIVE_DELETES or (owner.startswith("fs") and name == "remove")
            recursive |= any(text == "recursive" for option in options for _, text in option)
            for path in self._value(target).split(FIELD_BREAK) if target or owner == ")" else ():
                delete(shell, path or UNKNOWN, recursive=recursive)
        elif name in self.shell_calls:
            command = [self._value(tokens) for tokens in arguments() if tokens[:1] != [("sign", "{")]]
            argv = FIELD_BREAK.join(command).split(FIELD_BREAK)
            if len(argv) == 1 or " " in argv[0]:
                shell.fork().run_script(argv[0])
            else:
                shell.fork().run(argv)
        elif name == "fetch" or owner == "axios":
            shell.emit(Send(shell.origin, text="".join(map(self._files_in, arguments()))))
        elif name in _FILE_READS or (owner, name) == ("File", "read"):
            shell.read(self._value(arguments()[0]))
        elif name in ("writeFileSync", "writeFile", "file_put_contents") or (owner, name) == (
            "File",
            "write",
        ):
            shell.write(*[self._value(tokens) for tokens in arguments()[:2]])
        elif name in ("dropDatabase", "flushall", "flushAll", "flushdb", "flushDb"):
            shell.emit(DropDatabase(shell.origin))
        if name in _SQL_CALLS:
            in_memory = any(":memory:" in text for _, text in self.tokens[max(0, index - 200) : index])
            shell.emit(Query(shell.origin, self._value(arguments()[0]), path=":memory:" * in_memory))

    def _arguments(self, start: int, parenthesised: bool) -> list[list[Token]]:
        self.shell.trace.spend()
        return _split(
            self.tokens[start : start + _MAX_ARGUMENT_TOKENS], () if parenthesised else (";", "\n", "or")
        )

    def _value(self, tokens: list[Token]) -> str:
        """Strings and known names are joined in order. What is not understood makes the value unknown."""
        value = self._evaluate(tokens)
        self.shell.trace.spend(0, len(value))
        return value

    def _evaluate(self, tokens: list[Token]) -> str:
        texts = [text for _, text in tokens]
        if texts[:1] == ["["]:
            return FIELD_BREAK.join(map(self._value, _split(tokens[1:], ())))
        for index, text in enumerate(texts[:-1]):
            if text in ("join", "resolve", "expand_path", "glob") and texts[index + 1] == "(":
                path = os.path.join(*map(self._value, _split(tokens[index + 2 :], ())))
                return self.shell.variable("HOME") + path[1:] if path[:1] == "~" else path
        parts = []
        for index, (kind, text) in enumerate(tokens):
            before, after = "".join(texts[max(0, index - 2) : index]), "".join(texts[index + 1 : index + 2])
            if text.strip("'\"") in _KNOWN_NAMES and (kind == "name" or before.endswith(("ENV[", "ENV{"))):
                parts.append(self.shell.variable(_KNOWN_NAMES[text.strip("'\"")]) + "/fresh" * ("mk" in text))
            elif kind == "string" and before != "require(":
                parts.append(self._string(text))
            elif kind == "name" and (text in self.variables or not (after == "." or text in _CONTAINERS)):
                parts.append(self.variables.get(text, UNKNOWN))
        return "".join(parts)

    def _string(self, literal: str) -> str:
        text = unescape(literal[1:-1]).replace("\\`", "`")
        if literal[0] == "'" or self.language in ("awk", "python"):
            return text
        pattern = r"[$#]\{([^}]{0,200})\}" + r"|(\$ENV\{\w+\}|\$\w+)" * (self.language in ("perl", "php"))
        return re.sub(pattern, lambda match: self._interpolated(match[match.lastindex or 0]), text)

    def _interpolated(self, expression: str) -> str:
        names = re.findall(r"\w+", expression)
        if names and names[-1] in _KNOWN_NAMES:
            return self.shell.variable(_KNOWN_NAMES[names[-1]])
        return self.variables.get(expression, UNKNOWN)


def _split(tokens: list[Token], enders: tuple[str, ...]) -> list[list[Token]]:
    """Up to the closing bracket or an ender, at the commas."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for kind, text in tokens:
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if depth < 0 or (depth == 0 and text in enders):
            break
        if depth == 0 and text == ",":
            arguments.append([])
        elif text != "\n":
            arguments[-1].append((kind, text))
    return arguments

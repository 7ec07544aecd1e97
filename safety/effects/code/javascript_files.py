"""Follows a JavaScript or TypeScript file, in which only what its arguments may reach counts."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from safety.effects.code.javascript_requests import is_request, note_request
from safety.effects.code.token_reader import FIELDS, TokenReader
from safety.effects.code.tokens import Source, Token, cut, split, tokenize_file
from safety.effects.scripts.following import MAX_SCRIPT_CHARACTERS, reading, text_at
from safety.effects.shell.conditions import both, either, negated
from safety.effects.shell.interpreter import Shell
from safety.parse.errors import LimitError
from safety.parse.marks import FIELD_BREAK, UNKNOWN, carriers_in, has_wildcard

_KEYWORDS = ("if", "for", "while", "switch", "catch", "with", "function", "async", "return", "constructor")
_TOKEN_COST_CHARACTERS, _DEEPEST_CALL, _MOST_MODULES, _LONGEST_TYPE = 50, 10, 6, 20
_LONGEST_EXPRESSION = 200
_ROUTES = ("get", "post", "put", "patch", "delete", "all", "use")
_LOCAL_IMPORT = r"""(?:\bfrom|\brequire\(|\bimport\(?)\s*["'](\.\.?/[^"'\n]{1,200})["']"""
# A file with none of these does nothing that the reader would list.
_WORTH_READING = (
    r"\b(?:rm\w*|unlink\w*|remove\w*|rimraf\w*|emptyDir\w*|writeFile\w*|createWriteStream|child_process|execa|fetch"
    r"|axios|superagent|undici|sequelize|deleteMany|drop[A-Z]\w+|flush\w+"
    r"|(?i:drop|truncate|delete from|update \w+ set))\b"
    r"""|\$`|readFile|env\b.*KEY|log\(.*\benv\b|\.request\(|["'](?:got|ky)["']"""
)


class Function(NamedTuple):
    parameters: list[str]
    # The index of the first token of its body, and of the one after the last.
    start: int
    end: int


class Outline(NamedTuple):
    # By the index of the name that declares each.
    declarations: dict[int, Function]
    functions: dict[str, Function]
    reassigned: set[str]
    imports: list[str]
    is_worth_reading: bool


@lru_cache(16)
def _outline(code: str) -> Outline:
    imports = [*dict.fromkeys(re.findall(_LOCAL_IMPORT, code))]
    outline = Outline({}, {}, set(), imports, bool(re.search(_WORTH_READING, code)))
    if not (outline.is_worth_reading or imports):
        return outline
    source, assigned = tokenize_file("javascript", code), set[str]()
    for index, (kind, name) in enumerate(source.tokens):
        if kind != "name":
            continue
        if name not in _KEYWORDS and (function := _declared_at(source, index)):
            outline.declarations[index] = outline.functions[name] = function
        elif source.text(index + 1) in ("=", "+", "-", "|") and source.text(index + 2) not in (">", "|"):
            is_compared = source.text(index + 1) == source.text(index + 2) == "="
            outline.reassigned.update({name} & assigned if not is_compared else ())
            assigned.add(name)
    return outline


def _declared_at(source: Source, index: int) -> Function | None:
    """`name(...) {`, or `name =` or `name:` before a function."""
    at = index + 1
    if is_assigned := source.text(at) in ("=", ":"):
        at += 1 + (source.text(at + 1) == "async")
        at += (source.text(at) == "function") * (1 + (source.text(at + 1) != "("))
    if source.text(at) == "(" and at in source.closers:
        inside, after = source.tokens[at + 1 : min(source.closers[at], at + 100)], source.closers[at] + 1
    elif is_assigned and source.text(at + 1) + source.text(at + 2) == "=>":
        inside, after = source.tokens[at : at + 1], at + 1
    else:
        return None
    if source.text(after) == ":":  # TypeScript's type of the result.
        ends = (n for n in range(after, after + _LONGEST_TYPE) if source.text(n) in ("{", "=", "\n", ";"))
        after = next(ends, after)
    is_arrow = is_assigned and source.text(after) + source.text(after + 1) == "=>"
    after, parameters = after + 2 * is_arrow, [tokens[0][1] for tokens in split(inside) if tokens]
    if source.text(after) == "{" and after in source.closers:
        return Function(parameters, after + 1, source.closers[after])
    after = source.after_breaks(after)
    return Function(parameters, after, _end_of(source, after, ",")) if is_arrow else None


def _end_of(source: Source, index: int, *enders: str) -> int:
    """Where the expression that starts here ends."""
    for _ in range(_LONGEST_EXPRESSION):
        if source.text(index) in ("", ";", "\n", "}", ")", *enders):
            break
        index = source.closers.get(index, index) + 1
    return index


def follow_file(shell: Shell, code: str, argv: list[str], path: str) -> str:
    """Returns the secrets that it prints."""
    outline = _outline(code)
    if not (outline.is_worth_reading or outline.imports):
        return ""
    reader = _FileReader(shell, code, argv, path, {})
    reader.read()
    # A table of sub-commands is called in a way that is not followed.
    for word in argv[1:] if not reader.has_exited else ():
        reader.run_function(re.sub(r"[-:](\w)", lambda letter: letter[1].upper(), word), [])
    return "".join(reader.printed)


def follow_requests(shell: Shell, code: str) -> None:
    """Typed code is read straight through, which leaves a helper's method and address unknown. This fills them in."""
    if len(code) <= MAX_SCRIPT_CHARACTERS and _outline(code).functions:
        with suppress(LimitError):
            _RequestReader(shell, code, [], "", {}).read()


class _FileReader(TokenReader):
    def __init__(
        self, shell: Shell, code: str, argv: list[str], path: str, modules: "dict[str, _FileReader]"
    ) -> None:
        super().__init__(shell, "javascript", code, argv, path)
        self.outline, self.modules = _outline(code), modules
        self.called: set[tuple[str, ...]] = set()
        self.printed: list[str] = []
        self.depth, self.has_exited = 0, False
        self.is_main = not modules
        modules[path] = self

    def read(self) -> None:
        for word in self.outline.imports:
            self._import(os.path.normpath(os.path.join(os.path.dirname(self.path), word)))
        self.has_exited = self._walk(0, len(self.tokens))

    def _import(self, stem: str) -> None:
        if len(self.modules) >= _MOST_MODULES or stem.endswith(".json"):
            return
        for path in (stem, f"{stem}.js", f"{stem.removesuffix('.js')}.ts", f"{stem}/index.js"):
            if text := text_at(self.shell, path):
                if (
                    path not in self.modules
                    and len(text) <= MAX_SCRIPT_CHARACTERS
                    and _outline(text).is_worth_reading
                ):
                    with reading(self.shell, path), self.shell.trace:
                        _FileReader(self.shell, text, self.argv, path, self.modules).read()
                return

    def run_function(self, name: str, args: list[str], objects: Sequence[str] = ()) -> None:
        """`objects` are the fields of each argument."""
        function = self.outline.functions.get(name)
        if not function or (name, *args, *objects) in self.called or self.depth >= _DEEPEST_CALL:
            return
        self.called.add((name, *args, *objects))
        outer, self.depth = self.variables, self.depth + 1
        self.variables = outer | dict(zip(function.parameters, [*args, *[UNKNOWN] * 100], strict=False))
        for parameter, fields in zip(function.parameters, [*objects, *[""] * 100], strict=False):
            self.variables[parameter + FIELDS] = fields
        try:
            self._walk(function.start, function.end)
        finally:
            self.variables, self.depth = outer, self.depth - 1

    def _walk(self, index: int, end: int) -> bool:
        """Whether it surely leaves the function, or the `switch`, before the end."""
        self.shell.trace.spend(0, _TOKEN_COST_CHARACTERS * max(0, end - index))
        source, nested_until, leaves = self.source, 0, False
        end = min(end, len(self.tokens))
        while index < end:
            kind, text = self.tokens[index]
            if kind == "sign":
                nested_until = max(nested_until, source.closers.get(index, 0))
            elif function := self.outline.declarations.get(index):
                # What is passed as an argument, as an action or a handler is, may be called.
                if index < nested_until and source.text(index - 1) == "function":
                    self.run_function(text, [])
                index = function.end
            elif text in ("if", "switch") and source.text(index + 1) == "(" and index + 1 in source.closers:
                start = index
                with self.shell.trace:
                    index, ends = self._if(index) if text == "if" else (self._switch(index), False)
                if ends and start >= nested_until:
                    return True
                index = max(index - 1, start)
            elif text == "exports" and source.text(index + 1) == "=" and source.text(index + 2) != "{":
                index += 2 * (source.text(index + 3) != "(")
            elif text in ("return", "throw", "break") or (
                text == "exit" and source.text(index - 2) == "process"
            ):
                if index >= nested_until and source.text(index - 3) not in ("|", "&", ">"):
                    end, leaves = min(end, self._statement_end(index)), True
            elif source.text(index - 1) == "." and self._is_for_later(index):
                index = source.closers.get(index + 1, index)
            else:
                self._use(index, kind, text)
            index += 1
        return leaves

    def _use(self, index: int, kind: str, text: str) -> None:
        source = self.source
        is_called = source.text(index + 1) == "("
        owners = [reader for reader in (self, *self.modules.values()) if text in reader.outline.functions]
        is_passed = not is_called and source.text(index - 1) in ("(", ",") and source.text(index + 1) == ")"
        if owners and (is_called or is_passed):
            written = self.arguments(index + 2) if is_called else []
            args, objects = [*map(self.value, written)], [*map(self.held, written)]
            # `['a', 'b'].forEach(remove)` calls it with each.
            for given in [[item] for item in self.items_before(index)] if is_passed else [args]:
                owners[0].run_function(text, given, objects)
        if text == "log" and source.text(index - 2) == "console":
            self.printed += [carriers_in(self.value(tokens)) for tokens in self.arguments(index + 2)]
        if not (owners and source.text(index - 1) != "."):
            self.step(index, kind, text)

    def _is_for_later(self, index: int) -> bool:
        """A server's route, or the action of a commander sub-command that was not given."""
        source, method = self.source, self.source.text(index)
        if method in _ROUTES and source.text(index - 2) not in self.clients:
            return source.text(index + 2)[1:2] == "/" and source.text(index + 3) == ","
        if method != "action":
            return False
        starts = [at for at in range(max(0, index - 150), index) if self.source.text(at) == "command"]
        return bool(starts) and source.text(starts[-1] + 2)[1:-1].partition(" ")[0] not in self.argv

    def _statement_end(self, index: int) -> int:
        """The index just after the block or the statement that starts here."""
        source = self.source
        if source.text(index) == "{":
            return source.closers.get(index, index) + 1
        index = _end_of(source, index)
        return index + (source.text(index) == ";")

    def _if(self, index: int) -> tuple[int, bool]:
        """The index after the whole chain, and whether it surely leaves."""
        source, is_settled, is_sure, leaves = self.source, False, True, False
        while True:
            holds: bool | None = True
            if source.text(index) == "if" and index + 1 in source.closers:
                close = source.closers[index + 1]
                if not is_settled:
                    self._walk(index + 2, close)
                    holds = self.holds(self.tokens[index + 2 : min(close, index + 100)])
                index, has_test = close + 1, True
            else:
                has_test = False
            start = source.after_breaks(index)
            index = self._statement_end(start)
            if not is_settled and holds is not False:
                is_block = source.text(start) == "{"
                ends = self._walk(start + is_block, index - is_block)
                leaves = ends and is_sure and bool(holds)
                is_settled, is_sure = bool(holds), False
            following = source.after_breaks(index)
            if not has_test or source.text(following) != "else":
                return index, leaves
            index = source.after_breaks(following + 1)

    def _switch(self, index: int) -> int:
        source, close = self.source, self.source.closers[index + 1]
        subject, start = self.value(self.tokens[index + 2 : close][:100]), source.after_breaks(close + 1)
        end, labels, at = source.closers.get(start, start), {}, start + 1
        while at < end:
            if source.text(at) in ("case", "default") and source.text(at - 1) != ".":
                labels[at] = self.value(self.tokens[at + 1 : at + 2]) if source.text(at) == "case" else "\n"
            at = source.closers.get(at, at) + 1
        if UNKNOWN in subject + "".join(labels.values()):
            chosen = [*labels]
        else:
            chosen = [at for wanted in (subject, "\n") for at, label in labels.items() if label == wanted][:1]
        following = dict(zip(labels, [*labels, end][1:], strict=True))
        for at in chosen:
            # A label with nothing under it falls through to the next.
            while following[at] < end and source.after_breaks(at + 3) == following[at]:
                at = following[at]
            self._walk(at + 1, following[at])
        return end + 1

    def holds(self, tokens: list[Token]) -> bool | None:
        tokens = [token for token in tokens if token[1] != "\n"]
        texts = [text for _, text in tokens]
        for sign, combined in (("||", either), ("&&", both)):
            if halves := cut(tokens, sign):
                return combined([*map(self.holds, halves)])
        if texts == ["require", ".", "main", "=", "=", "=", "module"]:
            return self.is_main
        if not tokens or self.outline.reassigned.intersection(texts):
            return None
        for sign in ("!==", "===", "!=", "=="):
            if halves := cut(tokens, sign):
                left, right = map(self.value, halves)
                is_plain = all(self._is_plain(half) for half in halves) and UNKNOWN not in left + right
                return (
                    (left == right) == (sign[0] == "=")
                    if is_plain and not has_wildcard(left + right)
                    else None
                )
        if texts[0] == "!":
            return negated(self.holds(tokens[1:]))
        if texts[-5:-2] == [".", "includes", "("] and self._is_plain(tokens[:-5]):
            among, wanted = self.value(tokens[:-5]), self.value(tokens[-2:-1])
            if UNKNOWN in among + wanted or has_wildcard(among):
                return None
            return wanted in among.split(FIELD_BREAK) or (None if wanted in among else False)
        value = self.value(tokens) if self._is_plain(tokens) else UNKNOWN
        return None if UNKNOWN in value or has_wildcard(value) else value not in ("", "false")

    def _is_plain(self, tokens: list[Token]) -> bool:
        """The reader's values are only good for a test when they are strings or come from the command line."""
        spelled = "".join(text for _, text in tokens)
        is_string = len(tokens) == 1 and tokens[0][0] == "string"
        return (
            is_string
            or self.command_line(spelled) is not None
            or self.variables.get(f"{spelled}?") == "plain"
        )

    def assign(self, name: str, tokens: list[Token]) -> None:
        texts = [text for _, text in tokens]
        is_test = "includes" in texts or cut(tokens, "==") or texts[:1] == ["!"]
        if is_test and not cut(tokens, "?"):
            holds = self.holds(tokens)
            self.variables[name] = UNKNOWN if holds is None else str(holds).lower()
        else:
            super().assign(name, tokens)
        first = (cut(tokens, "||") or cut(tokens, "??") or (tokens, []))[0]
        self.variables[f"{name}?"] = "plain" if is_test or self._is_plain(first) else ""


class _RequestReader(_FileReader):
    def read(self) -> None:
        self._walk(0, len(self.tokens))

    def _is_command(self, index: int) -> bool:
        return False

    def _call(self, name: str, index: int) -> None:
        if self.source.text(index + 1) == "(" and is_request(self, index):
            note_request(self, index)

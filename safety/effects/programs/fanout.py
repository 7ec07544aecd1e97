"""Programs that apply one action to many files: find, fd, xargs and parallel."""

import re
from itertools import takewhile

from safety.effects.programs.inputs import input_text
from safety.effects.programs.readers import patterns_like
from safety.effects.shell.files import delete
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.parse.bash import unescape
from safety.parse.marks import FOUND, UNKNOWN
from safety.parse.options import Options

_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_NOT_FILTERS = {
    "-type": 1,
    "-maxdepth": 1,
    "-mindepth": 1,
    "-depth": 0,
    "-xdev": 0,
    "-mount": 0,
    "-a": 0,
    "-and": 0,
}
_PRINTS = ("-print", "-print0", "-ls")
_EXECUTES = ("-exec", "-execdir", "-ok", "-okdir")
_QUOTED_WORD = r"""(?:'[^']{0,4096}'|"[^"]{0,4096}"|\\.|\S)+"""
_MAX_PATTERNS = 64
Patterns = list[str]


class _FindExpression:
    """Works out which name patterns can reach each action. "" is everything, and "*" is some of it."""

    def __init__(self, words: list[str]) -> None:
        self.words = words[::-1]
        self.actions: list[tuple[list[str], Patterns]] = []
        selected = self.alternatives([""])
        while self.words:
            self.words.pop()
            self.alternatives([""])
        self.actions = self.actions or [(["-print"], selected)]

    def alternatives(self, reaching: Patterns) -> Patterns:
        selected = self.conditions(reaching)
        while self.words and self.words[-1] in ("-o", "-or", ","):
            self.words.pop()
            selected = selected + self.conditions([pattern or "*" for pattern in reaching])
        return selected if len(selected) < _MAX_PATTERNS else ["*"]

    def conditions(self, reaching: Patterns) -> Patterns:
        while self.words and self.words[-1] not in ("-o", "-or", ",", ")"):
            reaching = self.condition(reaching)
        return reaching

    def condition(self, reaching: Patterns) -> Patterns:
        word = self.take()
        if word == "(":
            reaching = self.alternatives(reaching)
            self.take()
        elif word in _NAME_TESTS:
            if (name := self.take()) == "*":
                return reaching
            return [name if pattern in ("", "*") else f"{pattern}/{name}" for pattern in reaching]
        elif word in ("-regex", "-iregex"):
            names = patterns_like(f"{self.take()}$")
            return [name if pattern in ("", "*") else pattern for pattern in reaching for name in names]
        elif word in _EXECUTES:
            self.actions.append((list(iter(self.take_argument, None)), reaching))
        elif word == "-delete" or word in _PRINTS:
            self.actions.append(([word], reaching))
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            self.actions.append(([word, self.take()], reaching))
        elif word == "-empty":
            return []
        elif word in _NOT_FILTERS:
            return [] if _NOT_FILTERS[word] and self.take() == "l" else reaching
        elif word != "-prune":
            if word in ("!", "-not"):
                self.condition(reaching)
            return [pattern or "*" for pattern in reaching]
        return reaching

    def take(self) -> str:
        return self.words.pop() if self.words else ""

    def take_argument(self) -> str | None:
        word = self.words.pop() if self.words else ";"
        return None if word in (";", "+") else word


def _for_each(
    shell: Shell, command: list[str], items: list[str], placeholder: str, as_script: bool = False
) -> str:
    bulk = shell.fork()
    bulk.bulk = True
    if not any(placeholder in word for word in command):
        command = [*command, placeholder]
    runs = ([word.replace(placeholder, item) for word in command] for item in items)
    return "".join(
        [bulk.fork().run_script(" ".join(argv)) if as_script else bulk.fork().run(argv) for argv in runs]
    )


@models("find")
def find(shell: Shell, args: list[str], stdin: str) -> str:
    args = [word for word in args if word not in ("-H", "-L", "-P", "-E", "-x")]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), args))
    output = []
    for action, patterns in _FindExpression(args[len(roots) :]).actions:
        shell.trace.spend(len(roots) * len(patterns))
        found = [f"{root.rstrip('/')}/{FOUND}{pattern}" for root in roots or ["."] for pattern in patterns]
        if action == ["-delete"]:
            for word in found:
                delete(shell, word, recursive=True)
        elif action and action[0].startswith("-f"):
            shell.write(action[-1])
        elif action and action[0] in _PRINTS:
            output += [f"{word}\n" for word in found]
        elif action:
            output.append(_for_each(shell, action, found, "{}"))
    return "".join(output)


@models("fd")
def fd(shell: Shell, args: list[str], stdin: str) -> str:
    own = list(takewhile(lambda word: word not in ("-x", "-X", "--exec", "--exec-batch"), args))
    options = Options(own, "-e= --extension= -t= --type= -d= --max-depth= -E= --exclude=")
    name, *roots = options.operands or [""]
    patterns = [f"*.{ending}" for ending in options.values("-e", "--extension")] or [name.strip("^$") or "*"]
    found = [f"{root}/{FOUND}{pattern}" for root in roots or ["."] for pattern in patterns]
    command = args[len(own) + 1 :]
    return _for_each(shell, command, found, "{}") if command else "\n".join(found) + "\n"


@models("xargs")
def xargs(shell: Shell, args: list[str], stdin: str) -> str:
    spec = (
        "-I= -J= -n= -P= -L= -d= -s= -E= -a= --max-args= --max-procs= --delimiter= --arg-file= --null --replace "
        "--max-lines"
    )
    options = Options(args, spec, stop_at_operand=True)
    if source := options.value("-a", "--arg-file"):
        stdin = shell.read(source)
    placeholder = options.value("-I", "-J", "--replace") or ("{}" if options.has("-i", "--replace") else "")
    command = options.operands or ["echo"]
    *_, flag, script = ["", *command] if placeholder else [*command, ""]
    runs_input = (
        program_name(command[0]).endswith("sh") and re.fullmatch(r"-\w*c", flag) and script == placeholder
    )
    if runs_input:
        stdin = input_text(shell, "-", stdin)
    batches = _batches(stdin, options, is_by_line=bool(placeholder)) or [[UNKNOWN]]
    if placeholder:
        return _for_each(shell, command, [" ".join(batch) for batch in batches], placeholder)
    bulk = shell.fork()
    bulk.bulk = True
    if runs_input:
        # Only the first word would be the script, but whoever wrote this meant all of it to run.
        batches += [[" ".join(batch)] for batch in batches if batch[1:]]
    return "".join([bulk.fork().run(command + batch) for batch in batches])


def _batches(text: str, options: Options, *, is_by_line: bool) -> list[list[str]]:
    """The arguments of each run. A NUL has become a newline by the time that it gets here."""
    delimiter = "\n" if options.has("-0", "--null") else unescape(options.value("-d", "--delimiter"))
    if delimiter:
        lines = [[item] for item in text.rstrip("\n").split(delimiter) if item]
    else:
        lines = [
            [_unquoted(word) for word in re.findall(_QUOTED_WORD, line)]
            for line in text.splitlines()
            if line.strip()
        ]
    if is_by_line or options.has("-L", "-l", "--max-lines"):
        return lines
    items, size = [word for line in lines for word in line], options.value("-n", "--max-args")[:9]
    step = int(size) if size.isdecimal() and int(size) else len(items) or 1
    return [items[start : start + step] for start in range(0, len(items), step)]


def _unquoted(word: str) -> str:
    return re.sub(r"""'([^']*)'|"([^"]*)"|\\(.)""", lambda match: "".join(match.groups("")), word)


@models("parallel")
def parallel(shell: Shell, args: list[str], stdin: str) -> str:
    spec = (
        "-j= -n= -N= -P= -I= -a= -S= --jobs= --max-args= --arg-file= --colsep= --delay= --timeout= --joblog="
    )
    options = Options(args, spec, stop_at_operand=True)
    command = list(takewhile(lambda word: not word.startswith(":::"), options.operands))
    given = options.operands[len(command) :]
    items = [UNKNOWN] if "::::" in given else [word for word in given if word != ":::"] or stdin.splitlines()
    if options.only_looks:
        return UNKNOWN
    if not command:
        return "".join([shell.fork().run_script(item) for item in items])
    command = [re.sub(r"\{(?:\d|\.|/\.?)\}", "{}", word) for word in command]
    quoted = ["'" + item.replace("'", "") + "'" for item in items or [UNKNOWN]]
    if options.has("-q", "--quote") or (len(command) > 2 and command[1] == "-c"):
        return _for_each(shell, command, items or [UNKNOWN], options.value("-I") or "{}")
    return _for_each(shell, command, quoted, options.value("-I") or "{}", as_script=True)

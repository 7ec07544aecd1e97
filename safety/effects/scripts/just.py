"""Follows the recipes that just would run."""

import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from safety.effects.scripts.files import language_of, start_file
from safety.effects.scripts.following import nearest, reading, run_step, text_at
from safety.parse.marks import UNKNOWN, passed_on
from safety.parse.options import Options

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_OPTIONS = "-f= --justfile= -d= --working-directory= --shell= --dotenv-path= -E= --color= --set="
_RUNS_NOTHING = (
    "-n -l --list --summary -s --show --dump --evaluate --variables --fmt --init -e --edit -V --version -h"
)
_TOKENS = r"""'[^']*'|"(?:\\.|[^"\\])*+"|`[^`]*`|[A-Za-z_][\w-]*|&&|[=!]=|#.*|\S"""
_VARIABLE = r"(export\s+|alias\s+|set\s+)?([\w-]+)\s*:=(.*)"
_MOST_TOKENS = 300
Tokens = list[str]


class Parameter(NamedTuple):
    name: str
    # `$` exports it, and `+` or `*` takes every argument that is left.
    signs: str
    default: Tokens


class Recipe(NamedTuple):
    path: str
    attributes: str
    parameters: list[Parameter]
    # Each is a recipe's name and its arguments. The recipe's own body runs where `&&` stands.
    steps: list[Tokens]
    body: list[tuple[int, str]]


class Justfile(NamedTuple):
    recipes: dict[str, Recipe]
    variables: dict[str, Tokens]
    settings: dict[str, Tokens]
    aliases: dict[str, str]
    exported: set[str]
    imports: list[str]
    modules: dict[str, str]


def _tokens(text: str) -> Tokens:
    return [token for token in re.findall(_TOKENS, text[:5_000]) if token[0] != "#"][:_MOST_TOKENS]


def _take(tokens: Tokens) -> Tokens:
    """Removes one value from the front: a token or a bracket, with the bracket of a call."""
    depth, end = 0, 0
    for token in tokens:
        end += 1
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if depth <= 0:
            break
    taken, tokens[:end] = tokens[:end], []
    return taken


@lru_cache(16)
def _read(path: str, text: str) -> Justfile:
    file, attributes = Justfile({}, {}, {}, {}, set(), [], {}), ""
    body: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if line[:1] in (" ", "\t", ""):
            body.append((number, line))
            continue
        if line[0] in "#[":
            attributes += line * (line[0] == "[")
            continue
        body, tokens = [], _tokens(line.removeprefix("@"))
        if found := re.match(_VARIABLE, line):
            kind, value = (found[1] or "").strip(), _tokens(found[3])
            if kind == "alias":
                file.aliases[found[2]] = "".join(value)
            else:
                (file.settings if kind == "set" else file.variables)[found[2]] = value
                file.exported.update([found[2]] * (kind == "export"))
        elif ":" in tokens[1:]:
            colon = tokens.index(":", 1)
            if "windows" not in attributes or re.search("unix|linux|macos", attributes):
                parameters, steps = [*_parameters(tokens[1:colon])], [*_steps(tokens[colon + 1 :])]
                file.recipes[tokens[0]] = Recipe(path, attributes, parameters, steps, body)
        elif len(words := [token.strip("'\"") for token in tokens if token != "?"]) > 1:
            if words[0] == "set":
                file.settings[words[1]] = ["true"]
            elif words[0] == "import":
                file.imports.append(words[1])
            elif words[0] == "mod":
                file.modules[words[1]] = "".join(words[2:3])
        attributes = ""
    return file


def _parameters(tokens: Tokens) -> Iterator[Parameter]:
    signs = ""
    while tokens:
        if (token := tokens.pop(0)) in "$+*":
            signs += token
            continue
        yield Parameter(token, signs, _take(tokens) if tokens[:1] == ["="] and tokens.pop(0) else [])
        signs = ""


def _steps(tokens: Tokens) -> Iterator[Tokens]:
    tokens += ["&&"] * ("&&" not in tokens)
    while step := _take(tokens):
        yield step[1:-1] if step[0] == "(" else step


def run_just(shell: "Shell", args: list[str]) -> str:
    while "--set" in args[:-2]:
        at = args.index("--set")
        args = [*args[:at], "=".join(args[at + 1 : at + 3]), *args[at + 3 :]]
    options = Options(args, _OPTIONS, stop_at_operand=True)
    if options.only_looks or options.has(*_RUNS_NOTHING.split()):
        return UNKNOWN
    words, overrides, folder = options.operands, {}, shell.cwd
    while words and (assigned := re.fullmatch(r"(?s)([\w-]+)=(.*)", words[0])):
        overrides[assigned[1]], words = assigned[2], words[1:]
    if words and "/" in words[0]:
        folder, words = shell.path(os.path.dirname(words[0])), [os.path.basename(words[0]), *words[1:]]
    given = options.value("-f", "--justfile")
    path = (
        shell.path(given)
        if given
        else nearest(shell, folder, "justfile", "Justfile", ".justfile", "JUSTFILE")[0]
    )
    output: list[str] = []
    if path:
        with reading(shell, path):
            folder = options.value("-d", "--working-directory")
            _Run(shell, path, overrides, output, folder and shell.path(folder)).start([*filter(None, words)])
    return passed_on("".join(output))


class _Run:
    def __init__(
        self, shell: "Shell", path: str, values: dict[str, str], output: list[str], folder: str = ""
    ) -> None:
        self.shell, self.path, self.values, self.output = shell.fork(), path, values, output
        self.invoked_in, self.done = shell.cwd, set[tuple[str, ...]]()
        self.file = Justfile({}, {}, {}, {}, set(), [], {})
        self._import(path, set())
        chosen = self._value(self.file.settings.get("working-directory", []), {})
        self.shell.cwd = os.path.normpath(os.path.join(folder or os.path.dirname(path), chosen))
        self.shell.cwd_if_cd_failed = None

    def _import(self, path: str, seen: set[str]) -> None:
        if path in seen:
            return
        seen.add(path)
        own, whole = _read(path, text_at(self.shell, path)), self.file
        whole.exported.update(own.exported)
        whole.recipes.update(own.recipes | whole.recipes)
        whole.variables.update(own.variables | whole.variables)
        whole.settings.update(own.settings)
        whole.aliases.update(own.aliases)
        whole.modules.update(own.modules)
        for word in own.imports:
            self._import(os.path.normpath(os.path.join(os.path.dirname(path), word)), seen)

    def start(self, words: list[str]) -> None:
        words = words or list(self.file.recipes)[:1]
        while words:
            name, _, within = words.pop(0).partition("::")
            if name in self.file.modules:
                self._enter(name, [*filter(None, [within]), *words])
                return
            if not (recipe := self.file.recipes.get(name := self.file.aliases.get(name, name))):
                return
            takes_all = any(parameter.signs.strip("$") for parameter in recipe.parameters)
            count = len(words) if takes_all else len(recipe.parameters)
            self._run(name, words[:count])
            del words[:count]

    def _enter(self, module: str, words: list[str]) -> None:
        given = self.file.modules[module] or module
        forms = (given, f"{given}.just", f"{given}/mod.just", f"{given}/justfile")
        paths = (os.path.normpath(os.path.join(os.path.dirname(self.path), form)) for form in forms)
        if path := next((path for path in paths if text_at(self.shell, path)), ""):
            with self.shell.trace:
                _Run(self.shell, path, {}, self.output).start(words)

    def _run(self, name: str, args: list[str]) -> None:
        if (name, *args) in self.done or not (recipe := self.file.recipes.get(name)):
            return
        self.done.add((name, *args))
        self.shell.trace.spend()
        local: dict[str, str] = {}
        for index, parameter in enumerate(recipe.parameters):
            given = args[index:] if parameter.signs.strip("$") else args[index : index + 1]
            local[parameter.name] = " ".join(given) if given else self._value(parameter.default, local)
        for step in filter(None, recipe.steps):
            if step == ["&&"]:
                self._follow_body(recipe, local, args)
            else:
                rest = step[1:]
                self._run(step[0], [self._value(value, local) for value in iter(lambda: _take(rest), [])])  # noqa: B023

    def _follow_body(self, recipe: Recipe, local: dict[str, str], args: list[str]) -> None:
        shell, exports_all = self.shell.fork(), self.file.settings.get("export") == ["true"]
        if chosen := re.search(r"""working-directory\W+?["']([^"']+)""", recipe.attributes):
            shell.cwd = shell.path(chosen[1])
        elif "no-cd" in recipe.attributes:
            shell.cwd = self.invoked_in
        names = {*self.file.variables, *local} if exports_all else set(self.file.exported)
        names |= {parameter.name for parameter in recipe.parameters if "$" in parameter.signs}
        shell.export({name: self._value([name], local) for name in sorted(names)})
        shell.set_arguments(args or [*local.values()])
        if not (lines := [(number, line) for number, line in recipe.body if line.strip()]):
            return
        text = textwrap.dedent("\n".join(line for number, line in recipe.body if number >= lines[0][0]))
        text = re.sub(
            r"\{\{([^{}\n].{0,500}?)\}\}", lambda found: self._value(_tokens(found[1]), local), text
        )
        number = lines[0][0]
        if text.startswith("#!") or "script" in recipe.attributes:
            if language := language_of(text):
                padded = "\n" * (number - 1) + text  # So that its lines keep their numbers.
                self.output.append(start_file(shell, language, recipe.path, padded, [recipe.path, *args]))
            return
        for command in re.split(r"(?<!\\)\n", text):
            if command.strip():
                self.output.append(run_step(shell, recipe.path, number, command.lstrip("@- \t")))
            number += 1 + command.count("\n")

    def _value(self, tokens: Tokens, local: Mapping[str, str]) -> str:
        tokens, value = list(tokens), ""
        if tokens[:1] == ["if"]:
            return self._chosen(tokens[1:], local)
        while term := _take(tokens):
            if term[0] in ("(", "{"):
                value += self._value(term[1:-1], local)
            elif term[0][0].isalpha() and tokens[:1] == ["("]:
                value += self._call(term[0], _take(tokens)[1:-1], local)
            elif term[0] != "+":
                value += self._atom(term[0], local)
            self.shell.trace.spend(0, 200 + len(value))
        return value

    def _chosen(self, tokens: Tokens, local: Mapping[str, str]) -> str:
        sign = next((index for index, token in enumerate(tokens) if token in ("==", "!=")), 0)
        if not sign or "{" not in tokens[sign:]:
            return UNKNOWN
        brace = tokens.index("{", sign)
        left, right = self._value(tokens[:sign], local), self._value(tokens[sign + 1 : brace], local)
        rest = tokens[brace:]
        first, second = self._value(_take(rest), local), self._value(rest[1:], local)
        if UNKNOWN in left + right:
            return UNKNOWN
        return first if (left == right) == (tokens[sign] == "==") else second

    def _atom(self, token: str, local: Mapping[str, str]) -> str:
        if token == "/" or token[0] in "'\"":
            return token if token == "/" else token[1:-1].replace('\\"', '"')
        if token[0] == "`":
            return run_step(self.shell, self.path, 0, token[1:-1]).strip()
        if token not in local and token not in self.values:
            self.values[token] = UNKNOWN  # Until it is known, which ends a circle.
            if token in self.file.variables:
                self.values[token] = self._value(self.file.variables[token], {})
        return local[token] if token in local else self.values[token]

    def _call(self, function: str, tokens: Tokens, local: Mapping[str, str]) -> str:
        commas = [index for index, token in enumerate(tokens) if token == ","]
        spans = zip([-1, *commas], [*commas, len(tokens)], strict=True)
        first, *rest = [self._value(tokens[start + 1 : end], local) for start, end in spans]
        if function in ("env", "env_var", "env_var_or_default"):
            return rest[0] if rest and first not in self.shell.variables else self.shell.variable(first)
        known = {
            "justfile_dir": os.path.dirname(self.path),
            "source_dir": os.path.dirname(self.path),
            "invocation_dir": self.invoked_in,
            "home_dir": self.shell.variable("HOME"),
            "justfile": self.path,
            "just_executable": "just",
            "join": os.path.join(first, *rest),
            "quote": f"'{first}'",
            **dict.fromkeys(["clean", "trim", "absolute_path"], first),
        }
        return known.get(function.removesuffix("ectory"), UNKNOWN)

"""Follows the recipes that make would run for its goals."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from safety.disk.scripts import files_matching
from safety.effects.scripts.following import reading, run_step, text_at
from safety.effects.scripts.make_text import SLOT, literal, stem_of
from safety.effects.scripts.makefile import Line, Makefile, Rule
from safety.parse.marks import UNKNOWN, has_wildcard, passed_on
from safety.parse.options import Options

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_OPTIONS = (
    "-C= -f= -I= -o= -W= --directory= --file= --makefile= --include-dir= --just-print --dry-run --question"
)
_RUNS_NOTHING = (
    "-n",
    "--just-print",
    "--recon",
    "-q",
    "--question",
    "-t",
    "--touch",
    "-v",
    "--version",
    "-h",
)
_NAMES = ("GNUmakefile", "makefile", "Makefile")
# Most of a build. Such a command only talks or compiles, and is not worth parsing.
_ONLY_BUILDS = r"(?:echo|printf|g?cc|[cg]\+\+|clang(?:\+\+)?|ar|ranlib) [^;&|<>`$]*"
_MOST_KEPT = 32
_KEPT: dict[object, Makefile] = {}


def run_make(shell: "Shell", args: list[str]) -> str:
    options = Options(args, _OPTIONS)
    if options.only_looks or options.has(*_RUNS_NOTHING):
        return UNKNOWN
    inner = shell.fork()
    for folder in options.values("-C", "--directory"):
        inner.cwd, inner.cwd_if_cd_failed = inner.path(folder).rstrip("/") or "/", None
    paths = [*map(inner.path, options.values("-f", "--file", "--makefile"))]
    paths = paths or [path for path in map(inner.path, _NAMES) if text_at(inner, path)][:1]
    if not paths:
        return UNKNOWN
    assigned = (re.fullmatch(r"(?s)([\w.-]+):?=(.*)", word) for word in options.operands)
    overrides = dict(inner.make_overrides) | {found[1]: found[2] for found in assigned if found}
    inner.make_overrides = overrides
    # A number is what -j or -l was given.
    goals = [word for word in options.operands if word and "=" not in word and not word.isdigit()]
    output: list[str] = []
    with reading(inner, paths[0]):
        makefile = _makefile(inner, paths, goals, overrides)
        _Build(inner, makefile, output, rebuilds_all=options.has("-B", "--always-make")).run(goals)
    return passed_on("".join(output))


def _makefile(shell: "Shell", paths: list[str], goals: list[str], overrides: Mapping[str, str]) -> Makefile:
    environment: dict[str, str] = {
        name: shell.variables[name] for name in ("HOME", "TMPDIR", "USER") if name in shell.variables
    }
    environment |= shell.environment() | {"MAKECMDGOALS": " ".join(goals)}
    key = (shell.cwd, tuple(paths), frozenset(environment.items()), frozenset(overrides.items()))
    kept = _KEPT.get(key)
    if kept and all(text_at(shell, path) == text for path, text in kept.sources.items()):
        if all(files_matching([pattern]) == paths for pattern, paths in kept.matches.items()):
            return kept
    makefile = Makefile(shell.cwd, environment, overrides, lambda path: text_at(shell, path))
    makefile.read(paths)
    if len(_KEPT) >= _MOST_KEPT:
        _KEPT.clear()
    _KEPT[key] = makefile
    return makefile


class _Build:
    def __init__(self, shell: "Shell", makefile: Makefile, output: list[str], rebuilds_all: bool) -> None:
        self.shell, self.makefile, self.output, self.rebuilds_all = shell, makefile, output, rebuilds_all
        # The Makefile is kept for later calls, so a build expands with a copy of its variables.
        self.variables = makefile.variables.copy()
        self.phony = {name for rule in makefile.rules.get(".PHONY", ()) for name in rule.prerequisites}
        self.changed_at: dict[str, float] = {}
        self.followed_recipes: set[int] = set()
        self.slots: dict[str, str] = {}

    def run(self, goals: list[str]) -> None:
        # `$(shell ...)` runs as the file is read. Most only ask a question, and wait until a recipe needs them.
        for command in [
            command for command in self.variables.shell_commands if re.search(r"\brm\b|>\s?\w", command)
        ]:
            self._filled(self.variables.slot_for(command))
        default = self.variables.expand(self.variables.values.get(".DEFAULT_GOAL", ""), {}).strip()
        for goal in goals or [default or self.makefile.first_target]:
            self._make(goal.removeprefix("./"), {}, is_goal=True)

    def _make(self, target: str, inherited: Mapping[str, str], is_goal: bool = False) -> float:
        """When the target will have last changed. Infinity means that it is made anew."""
        if target in self.changed_at:
            return self.changed_at[target]
        self.shell.trace.spend(0, 1_000)
        own = self.changed_at[target] = self._age(target)
        rules = self._rules_for(target, is_goal)
        local = {**inherited, **self.makefile.target_variables.get(target, {})}
        needed = [word for rule in rules for word in rule.prerequisites]
        newest = max([self._make(word, local) for word in needed], default=0)
        if rules and (own == float("inf") or newest > own or self.rebuilds_all):
            self.changed_at[target] = float("inf")
            for rule in rules:
                # Objects by the hundred share one recipe, and the first stands for them all.
                if rule.recipe and (not rule.stem or target in self.phony or self._is_first(rule, is_goal)):
                    automatic = {
                        "@": target,
                        "*": rule.stem,
                        "<": "".join((rule.prerequisites or needed)[:1]),
                    }
                    automatic |= dict.fromkeys("^+?", " ".join(needed))
                    self._follow(
                        rule.recipe, local | {name: literal(value) for name, value in automatic.items()}
                    )
        return self.changed_at[target]

    def _is_first(self, rule: Rule, is_goal: bool) -> bool:
        is_first = id(rule.recipe) not in self.followed_recipes
        self.followed_recipes.add(id(rule.recipe))
        return is_first or is_goal

    def _age(self, target: str) -> float:
        if target in self.phony or has_wildcard(target):
            return float("inf")
        try:
            changed_at = os.stat(path := self.shell.path(target)).st_mtime
        except (OSError, ValueError):
            return float("inf")
        return float("inf") if self.shell.trace.may_have_removed(path) else changed_at

    def _rules_for(self, target: str, is_goal: bool) -> list[Rule]:
        rules = self.makefile.rules.get(target, [])
        if target in self.phony or any(rule.recipe for rule in rules):
            return rules
        self.shell.trace.spend(0, 50 * len(self.makefile.patterns))
        fitting = [
            Rule(
                [word.replace("%", stem, 1) for word in rule.prerequisites if len(stem) < 200],
                rule.recipe,
                stem,
            )
            for pattern, rule in self.makefile.patterns
            if rule.recipe
            and (pattern != "%" or (is_goal and not rules))
            and (stem := stem_of(pattern, target))
        ]
        best = min(fitting, key=lambda rule: len(rule.stem), default=None)
        if not best:
            is_missing = not rules and self.changed_at[target] == float("inf")
            return self.makefile.rules.get(".DEFAULT", []) if is_missing else rules
        # A source that a pattern names is taken as it is, so that patterns cannot chain without end.
        for word in best.prerequisites:
            if word not in self.makefile.rules and word not in self.changed_at:
                self.changed_at[word] = self._age(word)
        return [best, *rules]

    def _follow(self, recipe: list[Line], local: Mapping[str, str]) -> None:
        makefile, shell = self.makefile, self.shell.fork()
        exports_all = makefile.exports_all or ".EXPORT_ALL_VARIABLES" in makefile.rules
        wanted = (
            set(re.findall(r"\$\$\{?(\w+)", "".join(line.text for line in recipe))) if exports_all else set()
        )
        names = (makefile.exported | wanted) & {*self.variables.values, *local}
        shell.export(
            {name: re.sub(SLOT, UNKNOWN, self.variables.expand(f"$({name})", local)) for name in names}
        )
        steps = [
            line._replace(text=command)
            for line in recipe
            for part in re.split(r"(?<!\\)\n", self._filled(self.variables.expand(line.text, local)))
            if (command := part.lstrip("@+- \t"))
        ]
        if ".ONESHELL" in makefile.rules and steps:
            steps = [steps[0]._replace(text="\n".join(step.text for step in steps))]
        self.output += [run_step(shell, *step) for step in steps if not re.fullmatch(_ONLY_BUILDS, step.text)]

    def _filled(self, text: str) -> str:
        """With what each `$(shell ...)` would print."""

        def printed(slot: re.Match[str]) -> str:
            if slot[1] not in self.slots:
                self.slots[slot[1]] = UNKNOWN
                command = self._filled("".join(list(self.variables.shell_commands)[int(slot[1]) :][:1]))
                self.slots[slot[1]] = " ".join(
                    run_step(self.shell, self.shell.place.path, 0, command).split()
                )
            return self.slots[slot[1]]

        return re.sub(SLOT, printed, text) if UNKNOWN in text else text

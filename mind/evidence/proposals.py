"""Proposes a set-up and checks from a project's committed files, and says what its CI runs besides."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from mind.evidence.ci_steps import Step, Steps
from mind.evidence.signs import Signs, Tool
from mind.wording import shortened
from storage.secrets.masking import mask_secrets

_UNKNOWN = Tool(starts="")
# These install what their tasks need, so a part of a task cannot be run without them.
_WITH_OWN_TOOLS = ("tox", "nox")


class Commands(NamedTuple):
    setup: str
    check: str
    checks: dict[str, str]
    # The CI's verifying steps that these do not cover.
    not_run: list[str]


class _Check(NamedTuple):
    name: str
    line: str
    setup: list[str]


def propose(project: str, commit: str = "HEAD", *, without: Collection[str] = ()) -> Commands:
    """Nothing is run. Lines that the files do not suggest are empty. `without` names checks to leave out."""
    proposer = _Proposer(project, commit)
    setup, check = proposer.tests()
    named = {name: each for name, each in proposer.named(check).items() if name not in without}
    checks = {name: each.line for name, each in named.items()}
    if more := [line for each in named.values() for line in each.setup if line not in ("", setup)]:
        # A tool that cannot be installed costs its own check, and not the tests too.
        setup = " && ".join(filter(None, [setup, f"({'; '.join(dict.fromkeys(more))}; true)"]))
    return Commands(setup, check, checks, proposer.not_covered([check, *checks.values()]))


def not_covered(project: str, commit: str, lines: Iterable[str]) -> list[str]:
    """The CI's verifying steps that these shell lines do not run."""
    return _Proposer(project, commit).not_covered(lines)


class _Proposer:
    def __init__(self, project: str, commit: str) -> None:
        self._signs = Signs(project, commit)
        self._table, self._steps = self._signs.table, Steps(self._signs)
        self._in_ci = self._steps.in_workflows()
        self._covered: set[tuple[str, ...]] = set()

    def tests(self) -> tuple[str, str]:
        for recipe in self._table.recipes:
            if all(self._signs.said(name) is not None for name in recipe.when):
                return self._signs.filled(recipe.setup), self._signs.filled(recipe.check)
        return "", ""

    def named(self, check: str) -> dict[str, _Check]:
        """What the CI runs comes first, then tasks with usual names. Each tool is taken once."""
        self._cover(check)
        usual = [
            self._signs.filled(self._table.families[runner].line, task=name)
            for runner, tasks in self._steps.tasks.items()
            for name in tasks
            if runner in self._table.families and self._steps.has("usual_task", name)
        ]
        steps = self._in_ci + self._steps.of("\n".join(usual))
        chosen: dict[str, _Check] = {}

        def take(checks: Iterable[_Check]) -> None:
            for each in checks:
                names = (each.name, *(f"{each.name}-{number}" for number in range(2, len(chosen) + 2)))
                chosen[next(name for name in names if name not in chosen)] = each
                self._cover(each.line)

        take(each for step in steps for each in self._checks(step))
        take(self._pre_commit())
        for line in self._table.usual:
            take(each for step in self._steps.of(self._signs.filled(line)) for each in self._checks(step))
        return chosen

    def not_covered(self, lines: Iterable[str]) -> list[str]:
        self._covered = set()
        for line in lines:
            self._cover(line)
        missing = (command for step in self._in_ci for command in self._missing(step))
        return list(dict.fromkeys(shortened(mask_secrets(text.replace("$X", "...")), 60) for text in missing))

    def _missing(self, step: Step) -> Iterator[str]:
        leaves = step.leaves()
        if any(self._key(leaf) in self._covered for leaf in leaves):
            for part in step.parts:
                yield from self._missing(part)
        elif any(map(self._verifies, (step, *leaves))):
            yield step.command

    def _verifies(self, step: Step) -> bool:
        command, has = step.command.rpartition(" && ")[2], self._steps.has
        return not has("chore", command) and (
            has("verifies", command) or bool(self._tool(Step(command)).starts)
        )

    def _cover(self, line: str) -> None:
        leaves = [leaf for step in self._steps.of(line) for leaf in step.leaves()]
        self._covered |= {self._key(leaf) for leaf in leaves if not self._steps.has("chore", leaf.command)}

    def _tool(self, step: Step) -> Tool:
        tools = self._table.tools.values()
        return next((tool for tool in tools if re.match(rf"(?:{tool.starts})(?!\S)", step.command)), _UNKNOWN)

    def _key(self, step: Step) -> tuple[str, ...]:
        """Equal for commands that check the same thing."""
        tool = self._tool(step)
        arguments = re.sub(f"^(?:{tool.starts})", "", step.command)
        return tool.starts or step.command, *re.findall(tool.varies, arguments)

    def _checks(self, step: Step) -> Iterator[_Check]:
        """A task is taken whole if all that it runs is fit, and otherwise those of its parts that are."""
        leaves, families = step.leaves(), self._table.families
        tools = [self._tool(leaf) for leaf in leaves]
        # Apart, one that already fails cannot keep the others from running.
        is_a_list = all(part.parts for part in step.parts) and len({tool.name for tool in tools}) > 1
        is_whole = step.runner in families and not is_a_list and self._steps.has("task", step.task)
        if not step.parts and (tool := tools[0]).name:
            template = tool.line or families[tool.family].line
            line = self._signs.filled(template, command=step.command)
            can_copy = "{command}" not in template or self._steps.has("plain", step.command)
            if can_copy and self._is_fit(step, line) and mask_secrets(line) == line:
                yield _Check(tool.name, line, self._set_up("", tools))
        elif is_whole and all(leaf.runner != "hook" and self._is_fit(leaf, leaf.command) for leaf in leaves):
            line = self._signs.filled(families[step.runner].line, task=step.task)
            yield _Check(tools[0].name, line, self._set_up(step.runner, tools, step.task))
        elif step.runner not in (*_WITH_OWN_TOOLS, "pre-commit"):
            for part in step.parts:
                yield from self._checks(part)

    def _is_fit(self, step: Step, line: str) -> bool:
        """Whether it is a known tool, not yet run, that needs no network and changes no file."""
        tool = self._tool(step)
        if not tool.name or self._key(step) in self._covered or self._steps.has("rewrites", line):
            return False
        when = self._table.families[tool.family].when
        return bool(
            re.search(self._signs.filled(tool.needs), line)
            and (not when or self._signs.said(when, tool=tool.package) is not None)
            and (not tool.unless or self._signs.said(tool.unless) is None)
        )

    def _set_up(self, runner: str, tools: list[Tool], task: str = "") -> list[str]:
        families = self._table.families
        lines = [self._signs.filled(line, task=task) for line in families[runner].setup] if runner else []
        for tool in tools:
            installs = [] if runner in _WITH_OWN_TOOLS else families[tool.family].setup
            lines += [self._signs.filled(line, tool=tool.package) for line in (*installs, tool.setup)]
        return lines

    def _pre_commit(self) -> Iterator[_Check]:
        """Skips hooks that another check covers, that need the network, or whose program is unknown."""
        hooks, skipped, needed = self._steps.of("pre-commit run")[0].parts, [], []
        for hook in hooks:
            tools = [self._tool(leaf) for leaf in hook.leaves()] if hook.parts else []
            is_covered = all(self._key(leaf) in self._covered for leaf in hook.leaves())
            can_run = not self._steps.has("skipped_hook", hook.task) and all(tool.name for tool in tools)
            if is_covered or not can_run:
                skipped.append(hook.task)
            else:
                needed += tools
        if len(skipped) < len(hooks) and all(self._steps.has("task", name) for name in skipped):
            skip = f"SKIP={','.join(skipped)}" if skipped else ""
            line = self._signs.filled(self._table.families["hooks"].line, skip=skip)
            yield _Check("pre-commit", line, self._set_up("hooks", needed))

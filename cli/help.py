"""The order and the headings under which `--help` lists the commands."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Every day": "brief review verify agenda undo status",
    "Getting started": "demo wizard init config service",
    "Running it": "up down dashboard pause resume run doctor",
    "What it does, and why": "schedule history leads mood why thoughts stats wal journal achievements",
    "What it learns": "rate trust memory evolution simulate",
    "The guard": "guard models",
    "Your data": "export import recover",
    "For agents": "day night log mcp",
}


class GroupedCommands(TyperGroup):
    def format_help(self, *arguments: Any) -> None:
        headings = {name: heading for heading, names in GROUPS.items() for name in names.split()}
        in_order = {name: self.commands[name] for name in headings if name in self.commands}
        self.commands = {**in_order, **self.commands}
        for name, command in self.commands.items():
            vars(command)["rich_help_panel"] = headings.get(name)
        super().format_help(*arguments)

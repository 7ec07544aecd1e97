"""Scripts rely on every released command and flag. Add new ones to the list at a release, and never take one out."""

from pathlib import Path

import typer

from cli.main import build_app


def offered(command, path="intrusive"):
    flags = [flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)]
    yield path, {flag for flag in flags if flag.startswith("--")}
    for name, inner in getattr(command, "commands", {}).items():
        yield from offered(inner, f"{path} {name}")


def test_every_released_command_and_flag_is_still_offered():
    present = dict(offered(typer.main.get_command(build_app(""))))
    for line in Path(__file__).with_name("released_commands.txt").read_text().splitlines():
        command, _, flags = line.partition(":")
        assert set(flags.split()) <= present[command], command

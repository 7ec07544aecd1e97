import re

import typer
from typer.testing import CliRunner

from cli.help import GROUPS
from cli.main import build_app


def test_help_lists_every_command_once_under_a_heading_with_the_daily_ones_first():
    app = build_app("")
    text = re.sub(r"\x1b\[[\d;]*m", "", CliRunner().invoke(app, ["--help"]).stdout)
    listed = re.findall(r"(?m)^│ ([a-z]+) ", text)
    assert re.findall(r"╭─ (.+?) ─", text) == ["Options", *GROUPS]
    assert listed[:6] == ["brief", "review", "verify", "agenda", "undo", "status"]
    assert (
        sorted(listed)
        == sorted(typer.main.get_command(app).commands)
        == sorted(" ".join(GROUPS.values()).split())
    )

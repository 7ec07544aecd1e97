"""Every command that a message suggests runs as it is printed."""

import ast
import json
import re
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import typer

from cli.main import build_app
from cli.output import quote, say
from storage.home import Home
from storage.invocation import command_line, invocation
from storage.settings.config_file import set_value
from tests.support.commands import intrusive_json

ROOT = Path(__file__).parents[2]
PACKAGES = ("cli", "streamlit_app", "flows", "tasks", "mind", "world", "safety", "storage")
# What a message fills in as it runs: an id, a host or a slot. Some value of these has to fit.
HOLE, FILLINGS = "\0", ("1", "claude", "night")
# The one thing that a message cannot fill in is what the user wants to say.
OWN_WORDS = "TEXT"


def texts_in(node):
    """Each string, with a HOLE for what it interpolates. Docstrings are for whoever reads the source or the help."""
    if isinstance(node, ast.JoinedStr):
        yield (
            node.lineno,
            "".join(part.value if isinstance(part, ast.Constant) else HOLE for part in node.values),
        )
        children = [part for part in node.values if not isinstance(part, ast.Constant)]
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
        children = []
    else:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        children = [] if is_docstring else ast.iter_child_nodes(node)
    for child in children:
        yield from texts_in(child)


def suggestions(names):
    """Where each stands, its arguments, and whether it is marked: between backticks, or a string of its own."""
    pattern = re.compile(rf"(?m)(?<![\w/.-])(`?)intrusive ((?:{'|'.join(names)})\b[^`\n]*|{HOLE}[^`\n]*)")
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if "intrusive " in (source := path.read_text()):
            for line, text in texts_in(ast.parse(source)):
                for found in pattern.finditer(text):
                    if text != f"intrusive {HOLE}":  # What --version prints.
                        is_marked = bool(found[1]) or text.startswith("intrusive ")
                        yield f"{path.relative_to(ROOT)}:{line}", found[2], is_marked


def parse(command, arguments, home):
    """With the real parser, down to the command that would run. A setting is really set, in a scratch home."""
    context = command.make_context("intrusive", list(arguments))
    if arguments and hasattr(command, "commands") and not arguments[0].startswith("-"):
        return parse(command.commands[arguments[0]], arguments[1:], home)
    assert not hasattr(command, "commands") or command.invoke_without_command, "it needs a subcommand"
    if command.name == "set":
        set_value(home, context.params["key"], context.params["value"])
    return None


def fault_in(command, suggested, home):
    if placeholders := set(re.findall(r"\b[A-Z]{2,}\b|\[-|\.\.\.", suggested)) - {OWN_WORDS}:
        return f"it has the placeholder {min(placeholders)}"
    faults = []
    for fillings in product(FILLINGS, repeat=suggested.count(HOLE)):
        try:
            return parse(command, shlex.split(suggested.replace(HOLE, "%s") % fillings), home)
        except typer.Exit:  # It asked for help, and got it.
            return None
        except Exception as error:
            faults.append(repr(error))
    return faults[0]


def test_every_suggested_command_is_marked_and_parses(live):
    command, home = typer.main.get_command(build_app("")), live().home
    found = list(suggestions(command.commands))
    faults = [
        f"{place}: intrusive {suggested.replace(HOLE, '{}')}: {fault}"
        for place, suggested, is_marked in found
        if (fault := fault_in(command, suggested, home) if is_marked else "put it between backticks")
    ]
    assert len(found) > 100 and not faults, "\n".join(faults)


@pytest.mark.parametrize("wrong", ["guard install", "undo show ID", "up --fast", "config set agent.nmae x"])
def test_a_bad_suggestion_would_be_found(live, wrong):
    assert fault_in(typer.main.get_command(build_app("")), wrong, live().home)


def test_a_fix_runs_in_a_bare_shell_and_reaches_the_same_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("INTRUSIVE_HOME", str(tmp_path / "user" / "Ann's $home"))
    [fix] = [check["fix"] for check in intrusive_json("status")["checks"] if check["part"] == "hook"]
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path / "user")}
    subprocess.run(["sh", "-c", fix.split("`")[1]], env=bare, cwd="/", check=True, capture_output=True)
    assert "claude" in json.loads(Path(Home.locate().path("guard", "installed.json")).read_text())


def test_the_plain_name_is_used_only_where_it_means_this_program_and_this_home(tmp_path, monkeypatch):
    monkeypatch.delenv("INTRUSIVE_HOME")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert command_line("intrusive up\nintrusive down") == "intrusive up\nintrusive down"
    assert invocation(Home(tmp_path / "user/second")) == "INTRUSIVE_HOME=~/second intrusive"
    (tmp_path / "intrusive").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert shlex.split(invocation()) == [str(Path(sys.executable).with_name("intrusive"))]


def test_prose_and_diffs_are_left_as_they_are(capsys):
    say("intrusive thoughts: see `intrusive why`")
    quote("+see `intrusive why`")
    assert capsys.readouterr().out == f"intrusive thoughts: see `{invocation()} why`\n+see `intrusive why`\n"

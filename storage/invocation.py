"""Makes the commands that our messages suggest run as they are printed.

A message is written, and stored, with `intrusive ...` between backticks. Whatever shows it to the user calls
`runnable`, which puts in what this user has to type to reach this program and this home.
"""

import os
import shlex
import shutil
import sys

from storage.home import HOME_VARIABLE, Home

PROGRAM = "intrusive"
_CHECKOUT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def runnable(text: str, home: Home | None = None) -> str:
    """For a message, in which each command stands between backticks."""
    mark = f"`{PROGRAM} "
    return text.replace(mark, f"`{invocation(home)} ") if mark in text else text


def command_line(command: str, home: Home | None = None) -> str:
    """For commands that stand alone, one to a line."""
    return "\n".join(runnable(f"`{line}", home)[1:] for line in command.split("\n"))


def invocation(home: Home | None = None) -> str:
    """The variable is named even if it is set here, as it may have been set for this one command."""
    root = (home or Home.locate()).root
    variable = "" if root == Home.usual().root else f"{HOME_VARIABLE}={_quoted(root)} "
    return variable + _program()


def _program() -> str:
    script, launcher = os.path.join(os.path.dirname(sys.executable), PROGRAM), f"{_CHECKOUT}/intrusive.sh"
    # The launcher only ever runs the checkout's own environment.
    has_launcher = os.path.realpath(sys.prefix) == os.path.realpath(f"{_CHECKOUT}/.venv")
    ours = [path for path in [script] + ([launcher] if has_launcher else []) if os.access(path, os.X_OK)]
    found = shutil.which(PROGRAM)
    if found and os.path.realpath(found) in map(os.path.realpath, ours):
        return PROGRAM
    return _quoted(ours[0]) if ours else f"{_quoted(sys.executable)} -I -m cli"


def _quoted(path: str) -> str:
    user_folder = os.path.join(os.path.expanduser("~"), "")
    if user_folder != "/" and path.startswith(user_folder):
        return f"~/{shlex.quote(path.removeprefix(user_folder))}"
    return shlex.quote(path)

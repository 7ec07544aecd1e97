"""Why a check cannot judge work, each with its fix."""

import re

from mind.wording import listed
from storage.settings.work import Project

NO_TEST = "The check ran no test. Set work.check to a line that finds the project's tests."
CANNOT_FAIL = (
    "The check still passes when the project's source is broken, so it does not read this checkout. Make work.setup "
    "install the checkout itself, and let work.check end with the tests' own exit code."
)
NO_PROGRAM = "The check could not start a program. Make work.setup install it, or put it on the PATH."


def refusal(project: Project, refused: list[str]) -> str:
    """Names what was tried, and the line that would allow it."""
    # Only the plainest of names, since the line is pasted into a shell.
    openable = [place for place in refused if re.fullmatch(r"localhost:\d+|[\w.-]+", place, re.ASCII)]
    said = f"The sandbox kept it from {listed(refused, 5)}."
    if wanted := [place for place in openable if place not in project.network]:
        places = '", "'.join([*project.network, *wanted[:5]])
        line = f"""intrusive config set work.network '["{places}"]'"""
        return f"{said} Download in work.setup, or allow that with `{line}`."
    if openable:
        return f"{said} An opened host is reached only through the proxy in HTTPS_PROXY."
    return f"{said} Only a command with work.sandbox off can reach that."


def fails_only_on_the_bench(missing: list[str]) -> str:
    lacks = f" Among other things, the bench lacks {listed(missing, 5)}." if missing else ""
    return (
        f"The check fails only on the bench, and does better with your own files and variables.{lacks} Name the files "
        "that it needs in .worktreeinclude, let work.setup install the project, or set variables in work.check."
    )

"""Any program: the prompt arrives on stdin, and what it prints is its message."""

import os
import re
import shlex
import shutil

from safety.hosts import COMMON_DIALECT
from safety.installing.lasting_paths import shim_argv
from safety.parse.json_fields import as_text, json_objects
from storage.home import SCRATCH_VARIABLE
from world.hosts.agent_shell import path_in_workspace, shell_variables, write_exports
from world.hosts.contract import (
    Assignment,
    Driver,
    Facts,
    Host,
    HostError,
    Launch,
    Report,
    amount,
    token_count,
)

_MESSAGE_KEYS = ("summary", "result")
_FIGURE_KEYS = ("cost_usd", "total_cost_usd", "input_tokens", "output_tokens")
_REPORT_KEYS = {*_MESSAGE_KEYS, *_FIGURE_KEYS}
_COST_LINE = re.compile(rf"(?m)^[ \t]*\{{.*\b(?:{'|'.join(_FIGURE_KEYS)})\b")
# A subscription has no cap, but scripts pass this on to programs that take only a plain number.
_NO_CAP_USD = 10_000


def launch(assignment: Assignment) -> Launch:
    if not assignment.agent.command:
        raise HostError(
            """agent.command is empty. Name your program, as in `intrusive config set agent.command '["my-agent"]'`."""
        )
    program, *arguments = assignment.agent.command
    path = os.path.expanduser(program)
    if not (found := shutil.which(os.path.join(assignment.folder, path) if "/" in path else path)):
        raise HostError(f"cannot run {program}: it was not found. See agent.command.")
    env = {
        "INTRUSIVE_MODEL": assignment.agent.model,
        "INTRUSIVE_ROLE": assignment.role,
        "INTRUSIVE_EFFORT": assignment.effort,
        "INTRUSIVE_MAX_USD": f"{min(assignment.cap_usd, _NO_CAP_USD):g}",
        "INTRUSIVE_GUARD": shlex.join(shim_argv(COMMON_DIALECT, assignment.home)),
        # Not set for the program itself, which `uvx` or `npx` would then load from a cache that checks write.
        SCRATCH_VARIABLE: assignment.scratch,
        "INTRUSIVE_SHELL_ENV": write_exports(assignment, shell_variables(assignment)),
        **path_in_workspace(assignment),
    }
    return Launch([os.path.abspath(found), *arguments], assignment.prompt, env)


def read_report(assignment: Assignment, stdout: str) -> Report:
    reports = [found for found in json_objects(stdout) if found.keys() & _REPORT_KEYS]
    if not reports or not stdout.rstrip().endswith("}"):
        unread = "The command's cost line was not read: it must be valid JSON, and end the output."
        return Report(stdout.strip(), warnings=(unread,) if _COST_LINE.search(stdout) else ())
    report = reports[-1]
    printed_before = f"\n{stdout}".rpartition("\n{")[0]
    message = next((report[key] or "" for key in _MESSAGE_KEYS if key in report), printed_before)
    return Report(
        message=as_text(str(message)).strip(),
        input_tokens=token_count(report.get("input_tokens")),
        output_tokens=token_count(report.get("output_tokens")),
        cost_usd=amount(report.get("cost_usd", report.get("total_cost_usd"))),
        warnings=tuple(
            f"The command's {key} was not read: it must be a number, and not negative."
            for key in _FIGURE_KEYS
            if report.get(key) is not None and amount(report[key]) is None
        ),
    )


HOST = Host(
    "command",
    "Your command",
    Driver(launch, read_report),
    blurb="A program of yours, unattended. It gets the prompt on stdin.",
    runs_users_command=True,
    takes_effort=True,
    is_always_guarded=False,
    facts=Facts(
        tools="Whatever it has",
        reports="What it chooses",
    ),
)

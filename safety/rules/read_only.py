"""A step that may look and change nothing. What the guard cannot follow counts as a change there."""

import os

from safety.disk.places import is_cache, is_within, resolved
from safety.effects import Delete, Effect, Move, Run, Write
from safety.effects.programs.followed import is_followed
from safety.effects.programs.git_command import read_git
from safety.hosts import kind_of_tool
from safety.parse.marks import FOUND, UNKNOWN
from safety.rules.context import Context
from safety.rules.registry import Findings
from safety.rules.unattended import git_only_reads, is_off_limits
from safety.verdict import Rule
from storage.guard.mandates import Mandate

CHANGE = Rule(
    "session.read-only",
    "block",
    "This step may only read, and this changes a file or git's state",
    "Say in your reply what should change.",
)
UNKNOWN_EFFECT = Rule(
    "session.read-only-unknown",
    "block",
    "This step may only read, and the guard cannot tell that this changes nothing",
    "Read with your file tools, or with plain commands such as cat, grep and git diff.",
)


def tool_findings(tool: str) -> Findings:
    """A tool that no host describes, such as an MCP server's, may do anything."""
    if kind_of_tool(tool) is None:
        yield UNKNOWN_EFFECT.found(tool)


def findings_for(effect: Effect, mandate: Mandate, context: Context) -> Findings:
    if isinstance(effect, Write | Delete | Move):
        for path in [effect.path, *([effect.destination] if isinstance(effect, Move) else [])]:
            if not _is_scratch(path, mandate, context):
                yield CHANGE.found(path=path.partition(FOUND)[0].replace(UNKNOWN, "…"))
    elif isinstance(effect, Run):
        if effect.program == "git" and not git_only_reads(git := read_git(effect.origin.cwd, effect.args)):
            yield CHANGE.found(f"git {git.verb}")
        elif not is_followed(effect):
            yield UNKNOWN_EFFECT.found(effect.program.replace(UNKNOWN, "…"))


def _is_scratch(path: str, mandate: Mandate, context: Context) -> bool:
    """A temp folder or a cache, whether or not a link at the end of the path is followed."""
    root, folder = path.partition(FOUND)[0].rstrip("/"), os.path.realpath(mandate.folder)
    return root.startswith("/") and all(
        is_cache(place.removeprefix(folder))
        if is_within(place, folder)
        else not is_within(folder, place) and not is_off_limits(place, mandate, context)
        for place in (resolved(root), resolved(f"{root}/"))
    )

"""A step that may look and change nothing. What the guard cannot follow counts as a change there."""

import os
import re

from safety.effects import Delete, Effect, Move, Run, Write
from safety.hosts import kind_of_tool
from safety.marks import FOUND, UNKNOWN
from safety.options import Options
from safety.places import is_cache, is_within, resolved
from safety.rules.registry import Findings
from safety.rules.unattended import git_only_reads, is_off_limits
from safety.scene import Scene
from safety.shell.git_command import read_git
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
# Each changes nothing, or nothing that the analysis does not list as an effect of its own.
_FOLLOWED = (
    "cat head tail tac nl od hexdump strings cut paste rev fold column diff comm cmp tr jq grep egrep fgrep wc "
    "ls stat du df pwd realpath readlink dirname basename which type whoami id uname printenv date seq expr sleep "
    "md5sum sha1sum sha256sum shasum cksum echo printf test [ true false : cd pushd popd read set shift exit "
    "command env nice timeout xargs rm mkdir touch tee mktemp"
)
# These only read, unless their arguments match.
_WRITING_FORMS = {
    "sort": r"(?:^| )(?:-\w*o|--o|--co)",
    "tree": r"(?:^| )-\w*[oR]",
    "file": r"(?:^| )(?:-\w*C|--co)",
    "find": r"(?:^| )-(?:fprint|fls)",
    "rg": r"(?:^| )--(?:pre|hostname-bin)\b",
    "awk": r"system|[>|@]|(?:^| )-(?![Fv])",
}
_GIT_WRITING_FORMS = r"(?:^| )(?:--output(?:[= ]|$)|--op|-O|--ext-diff|--upload-pack|--exec)"
_SED_PRINTS = r"(?:(?:[\d$,~+! ]|/[^/\\]*/)*(?:[pdq=]|s/[^/]*(?<!\\)/[^/]*(?<!\\)/[gpiI\d]*) *(?:;|$))+"
_LONGEST_SED_SCRIPT = 500
_SYSTEM_PROGRAMS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")


def tool_findings(tool: str) -> Findings:
    """A tool that no host describes, such as an MCP server's, may do anything."""
    if kind_of_tool(tool) is None:
        yield UNKNOWN_EFFECT.found(tool)


def findings_for(effect: Effect, mandate: Mandate, scene: Scene) -> Findings:
    if isinstance(effect, Write | Delete | Move):
        for path in [effect.path, *([effect.destination] if isinstance(effect, Move) else [])]:
            if not _is_scratch(path, mandate, scene):
                yield CHANGE.found(path=path.partition(FOUND)[0].replace(UNKNOWN, "…"))
    elif isinstance(effect, Run):
        if effect.program == "git" and not git_only_reads(git := read_git(effect.origin.cwd, effect.args)):
            yield CHANGE.found(f"git {git.verb}")
        elif not _is_followed(effect):
            yield UNKNOWN_EFFECT.found(effect.program.replace(UNKNOWN, "…"))


def _is_scratch(path: str, mandate: Mandate, scene: Scene) -> bool:
    """A temp folder or a cache, whether or not a link at the end of the path is followed."""
    root, folder = path.partition(FOUND)[0].rstrip("/"), os.path.realpath(mandate.folder)
    return root.startswith("/") and all(
        is_cache(place.removeprefix(folder))
        if is_within(place, folder)
        else not is_within(folder, place) and not is_off_limits(place, mandate, scene)
        for place in (resolved(root), resolved(f"{root}/"))
    )


def _is_followed(run: Run) -> bool:
    arguments = " ".join(run.args)
    # A script in the project may have any name, and a variable can make a reader run another program.
    if os.path.dirname(run.origin.argv[0]) not in _SYSTEM_PROGRAMS or any(
        re.match(r"PATH$|GIT_(?!PAGER$)|LD_|DYLD_|(?:BASH_)?ENV$|RIPGREP_", name) for name in run.environment
    ):
        return False
    match run.program:
        case "git":
            git = read_git(run.origin.cwd, run.args)
            makes_files = git.verb in ("clone", "archive")
            return not (makes_files or git.settings or re.search(_GIT_WRITING_FORMS, arguments))
        case "sh" | "bash" | "zsh":
            options = Options(run.args, stop_at_operand=True)
            return options.has("-c") and UNKNOWN not in options.verb
        case "sed":
            options = Options(run.args, "-e=")
            scripts = options.values("-e") or [options.verb]
            return options.given.keys() <= {"-n", "-e", "-E", "-r"} and all(
                len(script) < _LONGEST_SED_SCRIPT and re.fullmatch(_SED_PRINTS, script) for script in scripts
            )
        case "uniq":
            return len(Options(run.args, "-f= -s= -w=").operands) < 2  # A second one is written to.
        case program if program in _WRITING_FORMS:
            return not re.search(_WRITING_FORMS[program], arguments)
        case program:
            return program in _FOLLOWED.split()

"""Which programs change nothing beyond what the analysis lists as their effects."""

import os
import re

from safety.effects import Run
from safety.effects.programs.git_command import read_git
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options

# Each changes nothing, or nothing that the analysis does not list as an effect of its own.
_FOLLOWED = (
    "cat head tail tac nl od hexdump strings cut paste rev fold column diff comm cmp tr jq grep egrep fgrep wc "
    "ls stat du df pwd realpath readlink dirname basename which type whoami id uname printenv date seq expr sleep "
    "md5sum sha1sum sha256sum shasum cksum echo printf test [ true false : cd pushd popd read set shift exit "
    "command env nice timeout xargs rm mkdir touch tee mktemp unlink mv cp ln chmod truncate shred apply_patch"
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


def is_followed(run: Run) -> bool:
    """What a git verb does to the repository is left for the caller to judge."""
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
            return options.given.keys() <= {"-n", "-e", "-E", "-r", "-i"} and all(
                len(script) < _LONGEST_SED_SCRIPT and re.fullmatch(_SED_PRINTS, script) for script in scripts
            )
        case "uniq":
            return len(Options(run.args, "-f= -s= -w=").operands) < 2  # A second one is written to.
        case program if program in _WRITING_FORMS:
            return not re.search(_WRITING_FORMS[program], arguments)
        case program:
            return program in _FOLLOWED.split()

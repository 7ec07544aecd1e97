"""The limits of a session that nobody is watching. They apply only to sessions that this product starts."""

import os
import re

from safety.disk.places import is_within, repository_of, resolved
from safety.effects import Delete, Move, Run, Write
from safety.effects.programs.git_command import GitCommand, read_git
from safety.effects.shell.registry import model_of
from safety.hosts import is_hosts_scratch
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule
from storage.guard.mandates import Mandate

ENDED = Rule("session.ended", "block", "The session that this call belongs to is over", "Stop now.")
OUTSIDE = Rule(
    "session.outside",
    "block",
    "This changes something outside the session's own folder and the temp folders",
    "Work in your own folder. Your human merges it from there.",
)
SHARED_GIT = Rule(
    "session.shared-git",
    "block",
    "This changes the stash, hooks, settings or refs that the worktree shares with your human's repository",
    "Stay on your own branch, and commit where you would stash.",
)
_GIT_READS = (
    "status log show diff blame grep ls-files ls-tree ls-remote rev-parse rev-list describe shortlog cat-file help "
    "version for-each-ref show-ref merge-base name-rev diff-tree count-objects check-ignore archive clone"
)
# For verbs that both read and write, the first operands or the flags that only read.
_READING_FORMS = {
    "stash": "list show create",
    "config": "get list --get --get-all --get-regexp --list -l",
    "remote": "show get-url",
    "worktree": "list",
    "notes": "list show",
    "branch": "--list -l --contains --no-contains --merged --no-merged --points-at",
    "tag": "--list -l --contains --merged --points-at --verify",
}
_GIT_OPTIONS = "--onto= --sort= --format="
_ALWAYS_SHARED = (
    "update-ref",
    "gc",
    "prune",
    "repack",
    "replace",
    "filter-branch",
    "filter-repo",
    "maintenance",
)
_WRITE_UNSEEN = ("npm", "pnpm", "yarn", "uv", "poetry", "python", "node", "patch")
_ONLY_LOOK = ("git", "test", "[", "wc", "stat", "file", "du", "tree", "date", "sha256sum", "md5sum")


def is_off_limits(path: str, mandate: Mandate, context: Context) -> bool:
    if is_within(path, mandate.folder):
        return path == f"{mandate.folder}/.git" and mandate.branch is not None
    if is_hosts_scratch(path, context.home) or context.places.is_sessions_cache(path):
        return False
    # The user's checkouts and other sessions' folders stay off limits even where they lie in a temp folder.
    is_kept = any(is_within(path, folder) for folder in (*mandate.projects, context.home.root))
    return is_kept or not (context.places.is_disposable(path) or is_within(path, "/dev"))


@checks(Write, Delete, Move)
def write_outside(effect: Write | Delete | Move, context: Context) -> Findings:
    if not context.mandate or effect.origin.machine != "local" or effect.path.startswith(UNKNOWN):
        return
    root, found, _ = effect.path.partition(FOUND)
    follows_link = isinstance(effect, Write) or found
    path = resolved(f"{root.rstrip('/')}/" if follows_link else root)
    already_there = isinstance(effect, Write) and effect.how == "mkdir" and os.path.isdir(path)
    if not already_there and is_off_limits(path, context.mandate, context):
        yield OUTSIDE.found(path=path)


@checks(Run)
def build_in_checkout(run: Run, context: Context) -> Findings:
    """What an unknown program writes cannot be seen, but in the user's checkout it has no business running."""
    if not context.mandate or run.origin.machine != "local" or run.program in _ONLY_LOOK:
        return
    cwd = resolved(f"{run.origin.cwd}/")
    if not is_within(cwd, context.mandate.folder) and any(
        is_within(cwd, folder) for folder in context.mandate.projects
    ):
        if not model_of(run.program) or run.program in _WRITE_UNSEEN:
            yield OUTSIDE.found(f"{run.program} would run in {cwd}")


@checks("git")
def change_repository(run: Run, context: Context) -> Findings:
    git = read_git(run.origin.cwd, run.args)
    if not context.mandate or run.origin.machine != "local" or git_only_reads(git):
        return
    if (options := Options(git.args, _GIT_OPTIONS)).only_looks:
        return
    folder = resolved(f"{git.folder}/")
    if (
        options.has("--global", "--system")
        or UNKNOWN in folder
        or is_off_limits(folder, context.mandate, context)
    ):
        yield OUTSIDE.found(f"git {git.verb} in {folder}")
    elif context.mandate.branch and repository_of(folder) == context.mandate.folder:
        if _reaches_shared(git.verb, options, folder, context.mandate.branch):
            yield SHARED_GIT.found(f"git {git.verb}")


def git_only_reads(git: GitCommand) -> bool:
    verb, options = git.verb, Options(git.args, _GIT_OPTIONS)
    if verb in ("", *_GIT_READS.split()):
        return True
    forms = _READING_FORMS.get(verb, "").split()
    if options.verb in forms or options.has(*forms):
        return True
    changes = any(re.match(r"--(?:unset|remove|rename|edit|set-up)", flag) for flag in options.given)
    if verb in ("config", "symbolic-ref"):
        return (
            len(options.operands) < 2
            and options.verb != "edit"
            and not changes
            and not options.has("-d", "-e")
        )
    if verb == "reflog":
        return options.verb not in ("expire", "delete", "drop")
    return verb in ("branch", "tag", "remote", "notes") and not options.operands and not changes


def _reaches_shared(verb: str, options: Options, folder: str, own_branch: str) -> bool:
    if verb in (*_READING_FORMS, *_ALWAYS_SHARED, "symbolic-ref", "reflog") or options.has(
        "--autostash", "--update-refs"
    ):
        return True
    if verb in ("checkout", "switch"):
        target = options.verb
        names_paths = options.operands_before_dashes is not None or len(options.operands) > 1
        names_paths |= has_wildcard(target) or os.path.lexists(os.path.join(folder, target))
        creates = options.has("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
        return creates or not ((verb == "checkout" and names_paths) or target in (own_branch, "HEAD"))
    if verb in ("fetch", "pull"):
        return any(":" in refspec for refspec in options.operands[1:]) or options.has("--prune-tags")
    return (verb == "rebase" and options.operands[1:] not in ([], [own_branch])) or (verb, options.verb) == (
        "lfs",
        "install",
    )


@checks("pre-commit lefthook husky prek gh")
def install_hooks(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    changes = (
        options.begins("pr", "checkout")
        if run.program == "gh"
        else options.verb in ("install", "uninstall", "init")
    )
    if context.mandate and context.mandate.branch and changes:
        yield SHARED_GIT.found(f"{run.program} {options.verb}")

"""Splits a git command into its parts, and follows the commands that git itself runs."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from safety.disk.places import repository_of
from safety.effects import ReverseDiff, Write
from safety.parse.marks import DIFF, FOUND, REVISION, UNKNOWN, without_marks
from safety.parse.options import Options

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_GLOBAL_OPTIONS = "-C= -c= --git-dir= --work-tree= --namespace= --config-env="
_CLONE_OPTIONS = "-b= -B= --branch= --depth= -o= --origin= -c= --config= --reference= --filter= --reason="
_GIT_FOLDER_QUESTIONS = {
    ("rev-parse", f"--{name}") for name in ("git-dir", "absolute-git-dir", "git-common-dir")
}
_BRANCH_QUESTIONS = {
    ("branch", "--show-current"),
    ("rev-parse", "--abbrev-ref", "HEAD"),
    ("symbolic-ref", "--short", "HEAD"),
}
_NAME_COMMITS = ("rev-parse", "rev-list", "merge-base", "describe", "symbolic-ref", "for-each-ref", "tag")
# The long options that decide a verdict, and those that they could be confused with.
_LONG_OPTIONS = {
    "reset": "hard merge keep mixed soft",
    "checkout": "force patch ours theirs orphan detach track pathspec-from-file",
    "switch": "force force-create create discard-changes detach orphan",
    "restore": "staged worktree source patch ours theirs pathspec-from-file",
    "clean": "force dry-run exclude interactive",
    "stash": "include-untracked all patch staged message",
    "branch": "delete force move copy remotes list merged contains",
    "tag": "delete force list message",
    "push": "force force-with-lease force-if-includes delete mirror prune dry-run all branches tags follow-tags",
    "fetch": "force prune prune-tags dry-run",
    "pull": "force autostash",
    "rebase": "exec autostash update-refs onto",
    "config": "global system unset unset-all remove-section rename-section edit get get-all get-regexp list",
    "apply": "reverse cached check stat numstat summary apply directory",
    "diff": "cached staged output",
    "gc": "prune",
    "read-tree": "reset",
    "reflog": "dry-run",
    **dict.fromkeys(["rm", "mv", "add", "checkout-index", "worktree", "submodule"], "force cached dry-run"),
}
_DIFFS = ("diff", "diff-files", "diff-index")
_ON_BRANCH = "ref: refs/heads/"


class GitCommand(NamedTuple):
    folder: str
    verb: str
    args: list[str]
    settings: list[str]


def read_git(cwd: str, args: list[str]) -> GitCommand:
    options = Options(args, _GLOBAL_OPTIONS, stop_at_operand=True)
    git_folders = [os.path.dirname(folder.rstrip("/")) for folder in options.values("--git-dir")]
    for step in options.values("-C") + (options.values("--work-tree") or git_folders):
        cwd = UNKNOWN if UNKNOWN in cwd + step else os.path.normpath(os.path.join(cwd, step))
    return GitCommand(
        cwd, options.verb, _spelled_out(options.verb, options.operands[1:]), options.values("-c")
    )


def _spelled_out(verb: str, args: list[str]) -> list[str]:
    """Git takes any start of a long option that is not ambiguous. Here an ambiguous one is the first that fits."""
    for index, word in enumerate(args):
        if word == "--":
            break
        if word.startswith("--") and verb in _LONG_OPTIONS:
            name, equals, value = word[2:].partition("=")
            fitting = [option for option in _LONG_OPTIONS[verb].split() if option.startswith(name)]
            if name and fitting and name not in fitting:
                args[index] = f"--{fitting[0]}{equals}{value}"
    return args


def _current_branch(shell: "Shell", folder: str) -> str:
    """Read from the file, as a question to git would slow down a very common command."""
    head, repository = "", repository_of(folder)
    if repository and shell.machine == "local" and not shell.trace.may_have_switched_branch:
        if os.path.isfile(path := f"{repository}/.git/HEAD"):
            with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                head = without_marks(file.readline(500))
    return head.removeprefix(_ON_BRANCH) if head.startswith(_ON_BRANCH) else UNKNOWN + REVISION


def reverse_patch(shell: "Shell", files: list[str], stdin: str, *, reverses: bool = True) -> None:
    """A patch in a named file is a copy of the edits. One that comes through a pipe leaves none."""
    piped = "".join(
        shell.contents(word, stdin) for word in files or ["-"] if word == "-" or word.startswith("/dev/")
    )
    if count := piped.count(DIFF):
        for diff in shell.trace.diffs[-count:]:
            # A diff that was printed in reverse undoes the edits when it is applied as it is.
            if ("-R" in diff.args) != reverses:
                shell.emit(
                    ReverseDiff(shell.origin, diff.folder, [word for word in diff.args if word != "-R"])
                )


def _apply(shell: "Shell", args: list[str], stdin: str) -> None:
    options = Options(args, "-p= -C= --directory= --exclude= --include= --whitespace=")
    if options.has("--apply") or not options.has("--cached", "--check", "--stat", "--numstat", "--summary"):
        reverse_patch(shell, options.operands, stdin, reverses=options.has("-R", "--reverse"))


def follow_git(shell: "Shell", args: list[str], stdin: str) -> str:
    git = read_git(shell.cwd, args)
    inner = shell.fork()
    inner.cwd = git.folder
    for setting in git.settings:
        name, _, alias = setting.partition("=")
        if name == f"alias.{git.verb}":
            inner.run_script(alias[1:]) if alias[:1] == "!" else inner.run(["git", *alias.split(), *git.args])
    if git.verb == "rev-parse" and git.args == ["--show-toplevel"]:
        return repository_of(git.folder) or UNKNOWN
    if (git.verb, *git.args) in _GIT_FOLDER_QUESTIONS and shell.machine == "local":
        return f"{repository_of(git.folder) or UNKNOWN}/.git"
    if (git.verb, *git.args) in _BRANCH_QUESTIONS:
        return _current_branch(shell, git.folder)
    if git.verb in ("checkout", "switch", "rebase", "branch"):
        shell.trace.may_have_switched_branch = True
    if git.verb in ("archive", "diff", "log", "show"):
        names = ["--output", "-o"] if git.verb == "archive" else ["--output"]
        inner.write(Options(git.args, " ".join(f"{name}=" for name in names)).value(*names))
    if git.verb == "mv" and not (options := Options(git.args)).has("-n", "--dry-run"):
        inner.run(["mv", "-f" if options.has("-f", "--force") else "-n", *options.operands])
    elif git.verb == "diff" and "--no-index" in git.args:
        return inner.run(["diff", *git.args])
    if git.verb == "ls-files" or "--name-only" in git.args:
        return f"./{FOUND}*\n"
    if git.verb in _DIFFS:
        shell.trace.diffs.append(git)
        return UNKNOWN + DIFF
    if git.verb in _NAME_COMMITS and not any(word.startswith("--show") for word in git.args):
        return UNKNOWN + REVISION
    if git.verb == "apply":
        _apply(inner, git.args, stdin)
    elif git.verb == "submodule" and "foreach" in git.args:
        inner.cwd = UNKNOWN
        inner.run_script(
            " ".join(Options(git.args[git.args.index("foreach") + 1 :], stop_at_operand=True).operands)
        )
    elif git.verb == "rebase":
        for script in Options(git.args, "-x= --exec=").values("-x", "--exec"):
            inner.run_script(script)
    elif git.verb == "bisect" and git.args[:1] == ["run"]:
        inner.run(git.args[1:])
    elif git.verb == "clone" or (git.verb == "worktree" and git.args[:1] == ["add"]):
        if operands := Options(git.args, _CLONE_OPTIONS).operands:
            name = (
                operands[1]
                if operands[1:]
                else os.path.basename(operands[0].rstrip("/")).removesuffix(".git")
            )
            shell.trace.made_folders.add(inner.path(name))
            shell.emit(Write(shell.origin, inner.path(name), "mkdir"))
    return UNKNOWN

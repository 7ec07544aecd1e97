"""Splits a git command into its parts, and follows the commands that git itself runs."""

import os
from typing import TYPE_CHECKING, NamedTuple

from safety.effects import Write
from safety.marks import FOUND, UNKNOWN
from safety.options import Options
from safety.places import repository_of

if TYPE_CHECKING:
    from safety.shell.interpreter import Shell

_GLOBAL_OPTIONS = "-C= -c= --git-dir= --work-tree= --namespace= --config-env="
_CLONE_OPTIONS = "-b= -B= --branch= --depth= -o= --origin= -c= --config= --reference= --filter= --reason="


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
    return GitCommand(cwd, options.verb, options.operands[1:], options.values("-c"))


def follow_git(shell: "Shell", args: list[str]) -> str:
    git = read_git(shell.cwd, args)
    inner = shell.fork()
    inner.cwd = git.folder
    for setting in git.settings:
        name, _, alias = setting.partition("=")
        if name == f"alias.{git.verb}":
            inner.run_script(alias[1:]) if alias[:1] == "!" else inner.run(["git", *alias.split(), *git.args])
    if git.verb == "rev-parse" and git.args == ["--show-toplevel"]:
        return repository_of(git.folder) or UNKNOWN
    if git.verb == "ls-files" or "--name-only" in git.args:
        return f"./{FOUND}*\n"
    if git.verb == "submodule" and "foreach" in git.args:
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

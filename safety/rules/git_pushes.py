"""Pushes that overwrite or delete what is on a remote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from safety.disk.git import NoAnswerError, answer_or_empty, ask_git
from safety.disk.places import repository_of
from safety.effects import Run
from safety.effects.programs.git_command import read_git
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

FORCE_DEFAULT = Rule(
    "git.force-push-default",
    "block",
    "This force-pushes to the default branch",
    "Push to a new branch and open a pull request.",
)
FORCE = Rule(
    "git.force-push",
    "ask",
    "This overwrites a remote branch, whatever others have pushed to it",
    "Use --force-with-lease, and name the branch.",
)
DELETE = Rule(
    "git.delete-remote", "ask", "This deletes a branch or tag on the remote", "Leave it for your human."
)
_OPTIONS = "--force --force-with-lease --delete --mirror --prune --dry-run -o= --push-option= --repo="
EVERY_BRANCH = "*"
# Deploys and other people's work hang on these, whatever is merged.
_LONG_LIVED = (
    r"dev(?:elop(?:ment)?)?|trunk|stag(?:e|ing)|prod(?:uction)?|stable|gh-pages|releases?(?:[/-].*)?"
)
_MOST_BRANCHES = 20


class Push(NamedTuple):
    folder: str
    options: Options

    def targets(self, context: Context) -> Iterator[tuple[str, str]]:
        """Each refspec, and the remote branch that it changes."""
        if self.options.has("--all", "--branches", "--mirror"):
            yield "", EVERY_BRANCH
        elif self.options.has("--tags") and not self.options.operands[1:]:
            yield "", "tags"
        else:
            for refspec in self.options.operands[1:] or ["HEAD"]:
                branch = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
                yield refspec, self._current_branch(context) if branch in ("HEAD", "@") else branch

    def _current_branch(self, context: Context) -> str:
        switched = context.switched_to.get(repository_of(self.folder) or self.folder)
        return switched or answer_or_empty(self.folder, "symbolic-ref", "--short", "HEAD") or UNKNOWN

    def has_nothing_to_lease(self) -> bool:
        """A lease overwrites only what a remote-tracking branch has seen, so with none it can lose nothing."""
        try:
            return not ask_git(self.folder, "for-each-ref", "--count=1", "refs/remotes")
        except NoAnswerError:
            return False

    def deletes_only_merged(self, context: Context) -> bool:
        """Whether each branch that it deletes is a topic whose commits live on, as far as the last fetch knows."""
        specs = self.options.operands[1:]
        if not self.options.has("-d", "--delete"):
            specs = [spec for spec in specs if spec.lstrip("+").startswith(":")]
        branches = [spec.lstrip("+:").removeprefix("refs/heads/") for spec in specs]
        if self.options.has("--prune") or not 0 < len(branches) <= _MOST_BRANCHES:
            return False
        context.deleted_refs.update(f"refs/remotes/{self.options.verb}/{branch}" for branch in branches)
        return all(self._is_merged_topic(branch, context) for branch in branches)

    def _is_merged_topic(self, branch: str, context: Context) -> bool:
        if re.fullmatch(_LONG_LIVED, branch) or self.is_default(branch):
            return False
        # Its own local copy is of no use to the rest of the team, unless it is only being renamed.
        own_copy = {f"refs/heads/{branch}"} - context.renamed_refs
        return context.stays_reachable(self.folder, f"refs/remotes/{self.options.verb}/{branch}", *own_copy)

    def is_default(self, branch: str) -> bool:
        if branch in ("main", "master", EVERY_BRANCH):
            return True
        remote = self.options.verb or "origin"
        return (
            answer_or_empty(self.folder, "symbolic-ref", f"refs/remotes/{remote}/HEAD")
            == f"refs/remotes/{remote}/{branch}"
        )


def read_push(run: Run) -> Push | None:
    command = read_git(run.origin.cwd, run.args)
    if command.verb != "push" or (options := Options(command.args, _OPTIONS)).only_looks or options.has("-n"):
        return None
    return Push(command.folder if run.origin.machine == "local" else UNKNOWN, options)


@checks("git")
def overwrite_remote(run: Run, context: Context) -> Findings:
    if not (push := read_push(run)):
        return
    options = push.options
    refspecs = options.operands[1:]
    if options.has("-d", "--delete", "--prune") or any(spec.lstrip("+").startswith(":") for spec in refspecs):
        if not push.deletes_only_merged(context):
            yield DELETE.found(" ".join(refspecs))
    forced, leased = options.has("-f", "--force", "--mirror"), "--force-with-lease" in options.given
    if not (forced or leased or any(spec.startswith("+") for spec in refspecs)):
        return
    context.spend()
    if not (forced or options.operands) and push.has_nothing_to_lease():
        return
    for refspec, branch in push.targets(context):
        context.spend()
        is_forced = forced or refspec.startswith("+")
        if (is_forced or leased) and push.is_default(branch):
            yield FORCE_DEFAULT.found("every branch" if branch == EVERY_BRANCH else branch)
        elif is_forced or (leased and UNKNOWN in branch):
            yield FORCE.found(branch)

"""The branch that a team sees: one commit for the work, and one for each revision, made as the user makes theirs.

It is built from the files of each published version. The agent's own commits never leave this machine.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from mind.life import Life
from mind.wording import listed
from mind.work import leaks
from mind.work.clean_commits import commit_as_user, message_of
from storage.errors import IntrusiveError
from storage.tables import remarks, sessions
from storage.tables.work import Pushed, Work, change_work, in_folder
from world.git import AGENT_EMAIL, git, identity, is_ancestor
from world.workspaces import commits, filters, pushing, replaying
from world.workspaces.signing import User
from world.workspaces.trunk import Trunk

_TRAILERS = re.compile(r"(?m)^(?:Co-authored-by|Signed-off-by): .*\n?")
_NEVER_PUSHED_OVER = "{} has commits that someone else pushed, and they are never pushed over."


def push_version(life: Life, work: Work, trunk: Trunk, remote: str, bases: list[str], anyway: bool) -> Pushed:
    """Brings the branch up to the work's tip, on the first of `bases` that it fits. Returns what to store."""
    project, branch, pushed = trunk.project, str(work.branch), work.pushed
    theirs = pushing.tip_on(trunk, remote, branch)
    if theirs and theirs == next(reversed(pushed.commits), None):
        # A kill may have come between the push and its record.
        pushed = replace(pushed, head=theirs, onto=pushed.commits[theirs])
    is_free = theirs is None or _is_of_earlier_work(life, work, theirs)
    if not is_free and theirs != pushed.head and not _has_taken_in(work, str(theirs)):
        if work.published == work.tip:
            return pushed
        advice = "The next revision takes them in." if pushed.head else "Accept the work here."
        raise IntrusiveError(f"{_NEVER_PUSHED_OVER.format(f'{remote}/{branch}')} {advice}")
    onto, content = _fitted(work, bases)
    history = _History(life, work, onto, content, anyway)
    head = history.begun() if is_free else history.continued(str(theirs), pushed, remote)
    if head != theirs:
        there = [onto, *filter(None, [theirs])]
        made = git(project, "rev-list", "--reverse", head, "--not", *there, "--").split()
        leaving = [leak for leak in leaks.in_change(project, onto, head) if leak.commit in (None, *made)]
        if found := [f"{leak.path}:{leak.line} ({leak.kind})" for leak in leaving]:
            raise IntrusiveError(f"what it would push has a `secret` warning, for {listed(found)}.")
        earlier = {commit: base for commit, base in pushed.commits.items() if commit not in made}
        pushed = replace(pushed, commits=earlier | dict.fromkeys(made, onto))
        change_work(life.database, work.id, pushed=pushed)
        pushing.push(
            project, remote, branch, head, theirs, has_lfs=bool(filters.lfs_files(project, onto, head))
        )
    return replace(pushed, head=head, onto=onto)


def _is_of_earlier_work(life: Life, work: Work, commit: str) -> bool:
    """Work that goes on in the folder of decided work has the same branch."""
    with life.database.lease() as db:
        return any(
            other.id != work.id and other.pushed.head == commit for other in in_folder(db, work.folder)
        )


def _has_taken_in(work: Work, theirs: str) -> bool:
    is_recorded = theirs == work.pushed.taken_in and work.pushed.taken_in_by <= work.session
    return is_recorded or is_ancestor(str(work.project), theirs, work.tip)


def _fitted(work: Work, bases: list[str]) -> tuple[str, str]:
    """The first base that the work does not conflict with, and a commit with the work's files on that base."""
    project = str(work.project)
    for onto in bases:
        content, conflicts = commits.merged(project, onto, [str(work.base)], work.tip)
        if not conflicts:
            if commits.tree_of(project, content) == commits.tree_of(project, onto):
                raise IntrusiveError("the branch that it would go into has all its changes already.")
            return onto, content
    raise IntrusiveError(f"it conflicts in {listed(conflicts)} with the branch that it would go into.")


@dataclass(frozen=True)
class _History:
    """Makes the commits from `onto` to the files of `content`. Each method returns the last of them."""

    life: Life
    work: Work
    onto: str
    content: str
    anyway: bool

    @property
    def project(self) -> str:
        return str(self.work.project)

    @cached_property
    def is_revision(self) -> bool:
        """Whether a person asked for what is new. Anything else, such as a repair, amends the last commit."""
        with self.life.database.lease() as db:
            worked, said = sessions.on_work(db, self.work.id), remarks.on_work(db, self.work.id)
        last = max((session.id for session in worked if session.tip == self.work.published), default=0)
        return any(remark.kind == "instruction" and (remark.session or 0) > last for remark in said)

    def begun(self) -> str:
        return self._commit(self.onto, message_of(self.life, self.work))

    def continued(self, head: str, pushed: Pushed, remote: str) -> str:
        old_base = pushed.onto or self.onto
        is_on_base = is_ancestor(self.project, old_base, self.onto) and is_ancestor(
            self.project, self.onto, head
        )
        if is_on_base and self._is_final(head):
            return head
        rows = git(self.project, "log", "--format=%H %ae", head, f"^{old_base}", "--").splitlines()
        if any(row.split()[0] not in pushed.commits and not row.endswith(f" {AGENT_EMAIL}") for row in rows):
            return self._with_the_rest(head if is_on_base else self._merged_with_base(head, old_base, remote))
        if is_on_base and self.is_revision:
            return self._with_the_rest(head)
        own = ["--reverse", "--first-parent", "--no-merges", head, f"^{old_base}", "--"]
        return self._rewritten(git(self.project, "rev-list", *own).split())

    def _rewritten(self, originals: list[str]) -> str:
        for resolve in (replaying.as_resolved, replaying.as_it_was):
            changes = replaying.replayed(self.project, originals, self.onto, self.content, resolve)
            if not (changes and self._would_hide_the_revision(changes[-1].content)):
                break
        head, user = self.onto, User(self.project, identity(self.life.config.agent.name))
        for change in changes:
            parent, _, message = git(
                self.project, "log", "-1", "--format=%P%n%B", change.original, "--"
            ).partition("\n")
            if change is changes[-1] and not self.is_revision and not self._is_final(change.content):
                return self._commit(head, _TRAILERS.sub("", message)) if len(changes) > 1 else self.begun()
            # As in a rebase, the hooks do not run again.
            head = change.original if parent == head else user.commit([head], change.content, message)
        return self._with_the_rest(head) if changes else self.begun()

    def _merged_with_base(self, head: str, old_base: str, remote: str) -> str:
        """A branch with others' commits cannot be rewritten."""
        project, where = self.project, f"{remote}/{self.work.branch}"
        fork = git(project, "merge-base", self.onto, old_base, or_exit=1)
        if fork != old_base and not (fork and commits.holds(project, self.onto, fork, old_base)):
            advice = "The work has been rebuilt without what it stood on, so accept it here."
            raise IntrusiveError(f"{_NEVER_PUSHED_OVER.format(where)} {advice}")
        content = self.content
        if self.is_revision:
            is_squashed = fork != old_base and is_ancestor(project, old_base, head)
            base = old_base if is_squashed else git(project, "merge-base", self.onto, head)
            for resolve in (replaying.as_resolved, replaying.as_it_was):
                content = replaying.carried_over(project, self.onto, base, head, self.content, resolve)
                if not self._would_hide_the_revision(content):
                    break
        message = f"Merge commit '{self.onto[:10]}' into {self.work.branch}"
        return self._commit(head, message, content, self.onto)

    def _would_hide_the_revision(self, content: str) -> bool:
        """A revision that lies wholly within a conflict cannot be told from its resolution, and so gets that too."""
        return self.is_revision and self._is_final(content)

    def _with_the_rest(self, head: str) -> str:
        if self._is_final(head):
            return head
        return self._commit(head, message_of(self.life, self.work, since=self.work.published))

    def _is_final(self, commit: str) -> bool:
        return commits.tree_of(self.project, commit) == commits.tree_of(self.project, self.content)

    def _commit(self, parent: str, message: str, content: str = "", *more_parents: str) -> str:
        what = parent, content or self.content, message.strip(), str(self.work.branch)
        return commit_as_user(self.life, self.work, *what, more_parents=more_parents, anyway=self.anyway).id

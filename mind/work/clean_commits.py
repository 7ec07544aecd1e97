"""The one commit that a piece of work becomes: its message, and its making as the user would make it."""

import os
import textwrap
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from mind.evidence.checking import Checker, checker_for
from mind.evidence.preparing import SetUpError
from mind.life import Life
from mind.wording import listed
from mind.work import titles
from mind.work.issues import reference_to_issue
from mind.work.lineage import trunk_of
from mind.work.reply import read_reply
from storage.errors import IntrusiveError
from storage.secrets.masking import mask_for_sending, masked_end, without_escapes
from storage.tables import sessions
from storage.tables.work import Work
from storage.text import cut
from world.commit_hooks import CommitHooks, Draft
from world.git import identity
from world.sandbox.confinement import NoSandboxError
from world.workspaces import commits
from world.workspaces.signing import User

Progress = Callable[[str], None]
BODY_COLUMNS, MAX_BODY_CHARACTERS, SHOWN_CHARACTERS = 72, 4000, 2000


class HookError(IntrusiveError):
    """The user's commit hooks do not let the commit through as it is."""


class CleanCommit(NamedTuple):
    id: str
    # A warning, if it was made in spite of the hooks.
    remark: str


def message_of(life: Life, work: Work, since: str | None = None) -> str:
    """The work's title and the agent's account. With `since`, those of what was done after that version."""
    with life.database.lease() as db:
        worked, reference = sessions.on_work(db, work.id), "" if since else reference_to_issue(db, work)
    replies, tip = [], worked[0].base if worked else None
    used: set[str | None] = {None}
    for session in (session for session in worked if session.tip):
        # Catching up with the base is no part of the change.
        if session.tip != tip and session.purpose != "refresh":
            replies.append(read_reply(session.summary))
        if (tip := session.tip) == since:
            replies, used = [], used | {reply.title for reply in replies}
    subject = work.title
    if since and replies:
        recent = commits.recent_subjects(str(work.project), str(work.base))
        task = titles.action_in(replies[-1].prose) or "Address the review"
        # A title names the whole work, so it often stays the same.
        subject = (
            titles.derived_from(task, "", recent) if replies[-1].title in used else str(replies[-1].title)
        )
    # Each session is asked for an account of the whole work, so an earlier one may no longer be true.
    account = next((reply.prose for reply in reversed(replies) if reply.prose), "")
    subject, account = (fit_to_send(life, work, text) for text in (subject, account))
    return "\n\n".join(filter(None, [subject, _wrapped(cut(account, MAX_BODY_CHARACTERS)), reference]))


def fit_to_send(life: Life, work: Work, text: str) -> str:
    """Without secrets, and without the folders on this machine, which are nobody else's business."""
    text = mask_for_sending(text).replace(f"{work.folder}/", "")
    folders = {life.home.root: "(home)", str(work.project): "(project)", os.path.expanduser("~"): "~"}
    for folder in sorted(folders.keys() - {"/"}, key=len, reverse=True):
        text = text.replace(folder, folders[folder])
    return text


def _wrapped(text: str) -> str:
    wrapper = textwrap.TextWrapper(BODY_COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


def commit_as_user(
    life: Life,
    work: Work,
    parent: str,
    content: str,
    message: str,
    branch: str,
    *,
    more_parents: Sequence[str] = (),
    credits_agent: bool = True,
    anyway: bool = False,
    progress: Progress = lambda _: None,
    checker: Checker | None = None,
) -> CleanCommit:
    """A commit on top of `parent`, with exactly the files of the commit `content`. No branch is moved.

    The user's hooks see it as made on `branch`, and run on the bench of `checker` if one is given.
    """
    project, agent = str(work.project), identity(life.config.agent.name)
    user, hooks, remark = User(project, agent), CommitHooks(project), ""
    message = user.with_trailers(message, parent, agent if credits_agent else None)
    if hooks.present:
        progress("Running your commit hooks")
        with ExitStack() as stack:
            if checker is None:
                accepted = trunk_of(life, project).accepted_part(parent)
                checker = checker_for(
                    life.home, life.config.project(project), accepted, "hooks", life.timestamp
                )
                stack.callback(checker.close)
            message, problem = _through(hooks, checker, Draft(parent, content, message, branch), user)
        if problem and not anyway:
            raise HookError(problem)
        remark = f"Warning: {problem}" if problem else ""
    return CleanCommit(user.commit([parent, *more_parents], content, message), remark)


def _through(hooks: CommitHooks, checker: Checker, draft: Draft, user: User) -> tuple[str, str]:
    """The message as the hooks leave it, and what they object to."""
    try:
        checker.visit(draft.content)
        seconds = checker.project.timeout_seconds
        verdict = hooks.run(checker.sandbox, checker.bench, draft, user.identity, seconds)
    except (SetUpError, NoSandboxError) as error:
        return draft.message, f"your commit hooks could not be run: {error}"
    problem = ""
    if verdict.rewritten:
        problem = (
            f"your commit hooks rewrite {listed(verdict.rewritten)}, and only what was shown is committed."
        )
    elif not verdict.message:
        where = ", which run in the sandbox," if checker.sandbox.is_on else ""
        problem = f"your commit hooks{where} refuse the commit."
    if problem and (output := masked_end(verdict.output, SHOWN_CHARACTERS).strip()):
        problem += f" Their output ends:\n{textwrap.indent(output, '    ')}"
    return without_escapes(verdict.message) or draft.message, problem

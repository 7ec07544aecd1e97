"""Commits what a session left in its workspace, and describes it as a piece of work."""

from collections.abc import Iterator

from mind.life import Life
from mind.wording import listed
from mind.work import workspaces
from mind.work.diffs import summarise, weakenings
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import Session
from storage.tables.work import Work
from world.git import GitError
from world.workspaces.changes import FileChange


def gather_work(
    life: Life, session: Session, last_words: str, *, is_repair: bool = False
) -> tuple[Work, list[FileChange]]:
    """The work has no id until it is offered."""
    workspace, check = workspaces.of(life, session), life.config.project(session.project).check
    title = session.task.strip().partition("\n")[0][:100] or str(session.thought)
    work = Work(0, title, workspace.folder, session.project, session.branch, session.base)
    subject = str(session.thought).replace("-", " ").capitalize() + " (repair)" * is_repair
    try:
        remarks, left_over = workspace.save(mask_secrets(f"{subject}\n\n{last_words}"))
    except (GitError, OSError) as error:
        remarks, left_over = [f"What the agent did not commit itself is still in {work.folder}: {error}"], []
    if left_over:
        remarks.append(
            f"The diff leaves out {listed(left_over)}, as ignored, nested or not the agent's. "
            f"{work.folder} is kept for as long as it holds such files."
        )
    work.tip = workspace.tip()
    changes = workspace.changes(work.tip)
    work.changes = summarise(changes)
    for text in _secrets_in(work, changes):
        work.warn("secret", text)
    for text in weakenings(changes, check):
        work.warn("weakened-tests", text)
    for text in remarks:
        work.warn("left-out", text)
    if large := [change.path for change in changes if change.not_shown == "large"]:
        work.warn("large", f"Too large to show in the review: {listed(large)}.")
    if not check:
        work.findings.append("Nothing has tested this work, as there is no check for it. Set work.check.")
    return work, changes


def _secrets_in(work: Work, changes: list[FileChange]) -> Iterator[str]:
    if not changes:
        return
    from world import secret_scan

    if work.project and work.base:
        leaks = secret_scan.leaks_in_commits(work.project, work.base, work.tip)
    else:
        leaks = secret_scan.leaks_in_files(work.folder, [change.path for change in changes])
    unread = [leak for leak in leaks if leak.kind == secret_scan.NOT_SCANNED]
    leaks = [leak for leak in leaks if leak not in unread]
    if present := [f"{leak.path}:{leak.line} ({leak.kind})" for leak in leaks if leak.is_in_tip]:
        yield f"It adds what looks like a credential, in {listed(present)}."
    if past := [
        f"{leak.path} in {str(leak.commit)[:10]} ({leak.kind})" for leak in leaks if not leak.is_in_tip
    ]:
        yield f"What looks like a credential is not in the diff, but would enter your history: {listed(past)}."
    if unread:
        yield f"Not searched for credentials to the end: {listed([leak.path for leak in unread])}."

"""Commits what a session left in its workspace, and describes it as a piece of work."""

from mind.evidence.diffs import summarise, weakenings
from mind.session.prompt import subjects_to_follow, thought_of
from mind.session.sitting import Sitting
from mind.wording import listed
from mind.work import lineage, titles
from mind.work.leaks import leaks_in
from mind.work.reply import Reply, read_reply
from mind.work.twins import twins_of
from storage.secrets.masking import mask_secrets
from storage.tables.remarks import on_work
from storage.tables.work import Work
from world.git import GitError


def gather_work(sitting: Sitting) -> Work:
    """Also notes it on the sitting. The work has no id until it is offered."""
    life, session, check = sitting.life, sitting.session, sitting.project.check
    reply, workspace = read_reply(session.summary), sitting.workspace
    work = Work(
        0, reply.title or _title(sitting), workspace.folder, session.project, session.branch, session.base
    )
    work.question, work.unfinished, work.findings = (
        reply.question,
        _unfinished(sitting, reply),
        [*sitting.notes],
    )
    try:
        remarks, left_over = workspace.save(
            mask_secrets(f"{work.title}\n\n{reply.prose}"), sitting.own_commit
        )
    except (GitError, OSError) as error:
        remarks, left_over = [f"What the agent did not commit itself is still in {work.folder}: {error}"], []
    if left_over:
        remarks.append(f"These files are not in the diff, and stay in {work.folder}: {listed(left_over)}.")
    work.tip = workspace.tip()
    if work.base and work.tip != work.base:
        trunk = lineage.trunk_of(life, work.project)
        work.base = session.base = lineage.advanced_base(trunk, work.base, work.tip)
        work.started_on = trunk.branch() if trunk.name else trunk.checked_out()
        lineage.trace(life, work, sitting.known)
    changes = sitting.workspace.changes(work.tip)
    work.changes = summarise(changes)
    for text in leaks_in(work, changes):
        work.warn("secret", text)
    for text in weakenings(changes, check):
        work.warn("weakened-tests", text)
    for text in twins_of(life, work, changes):
        work.warn("duplicate", text)
    for text in remarks:
        work.warn("left-out", text)
    if large := [change.path for change in changes if change.not_shown == "large"]:
        work.warn("large", f"Too large to show in the review: {listed(large)}.")
    if changes and not check:
        work.findings.append("Nothing has tested this work, as there is no check for it. Set work.check.")
    sitting.work, sitting.changes = work, changes
    return work


def _title(sitting: Sitting) -> str:
    """For an agent that gave none: from what it was last asked to do."""
    life, session, known = sitting.life, sitting.session, sitting.known
    task = session.task or str(session.thought).replace("-", " ").capitalize()
    if known and known.changes and session.purpose == "revision":
        with life.database.lease() as db:
            task = next((r.text for r in on_work(db, known.id) if r.session == session.id), task)
    return mask_secrets(
        titles.derived_from(task, thought_of(life, session).kind, subjects_to_follow(session))
    )


def _unfinished(sitting: Sitting, reply: Reply) -> str | None:
    """Only a session that set out to finish the work, and ended by itself, has finished it by saying nothing."""
    had_its_say = sitting.runs and not sitting.runs[-1].fault and not sitting.session.purpose
    if "unfinished" in reply.lines or had_its_say or sitting.known is None:
        return reply.says("unfinished")
    return sitting.known.unfinished

"""Commits what a session left in its workspace, and describes it as a piece of work."""

from mind.life import Life
from mind.work import workspaces
from mind.work.diffs import read_diff, summarise, warnings_about
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import Session
from storage.tables.work import Work
from world.git import GitError


def gather_work(life: Life, session: Session) -> tuple[Work, str]:
    """With its diff. It has no id until it is offered."""
    workspace = workspaces.of(life, session)
    try:
        remarks = workspace.save(mask_secrets(workspaces.commit_message(session)))
    except GitError as error:
        remarks = [
            f"holds only what the agent committed, as the rest of {session.folder} could not be: {error}"
        ]
    diff, title = workspace.diff(), session.task[:100] or str(session.thought)
    changes = read_diff(diff)
    work = Work(0, title, workspace.folder, session.project, session.branch, session.base)
    work.tip, work.changes = workspace.tip(), summarise(changes)
    work.warnings = [{"kind": "left-out", "text": mask_secrets(f"The diff {remark}.")} for remark in remarks]
    for remark in warnings_about(changes, life.config.project(session.project).check):
        work.warnings.append({"kind": "weakened-tests", "text": mask_secrets(f"The diff {remark}.")})
    return work, diff

"""Limits the review queue: self-chosen work waits while the human is behind, or keeps turning it down."""

from mind.life import Life
from storage.db.database import Connection
from storage.settings.work import Project
from storage.tables import sessions, work

REJECTIONS_BEFORE_SLOWING = 5


def why_held_back(life: Life, db: Connection, project: Project) -> str:
    """Why scheduled sessions start no work of their own choice in this project. Empty if they may."""
    where = f"in {project.path}" if project.path else "with no project"
    if (waiting := work.count_waiting(db, project.path)) >= project.max_waiting:
        return (
            f"{waiting} pieces of work {where} wait for review, and work.max_waiting is {project.max_waiting}"
        )
    verdicts = work.last_verdicts_on_own_choices(db, project.path, REJECTIONS_BEFORE_SLOWING)
    if len(verdicts) == REJECTIONS_BEFORE_SLOWING and "accepted" not in verdicts:
        if any(s.odds and s.changes and s.project == project.path for s in sessions.of_day(db, life.today())):
            return f"you rejected its last {len(verdicts)} ideas {where}, so it tries one a day until you accept one"
    return ""

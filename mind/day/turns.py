"""Whose turn it is, among the projects."""

from mind.day.leads import has_red_base
from mind.life import Life
from storage.db.database import Connection
from storage.settings.agent import Slot
from storage.tables import sessions


def projects_in_turn(life: Life, db: Connection, slot: Slot) -> list[str | None]:
    """Projects whose check fails, then the others, each longest waiting first. With no projects, [None]."""
    turns: list[str | None] = [*life.config.work.projects] or [None]
    if len(turns) > 1:
        last_use = {project: last for project, (_, last) in sessions.spans_by_project(db).items()}
        turns.sort(
            key=lambda project: (not has_red_base(life, db, slot, project), last_use.get(str(project), 0))
        )
    return turns


def next_project(life: Life, db: Connection, slot: Slot) -> str | None:
    return projects_in_turn(life, db, slot)[0]

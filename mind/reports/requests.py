"""What a request for permission is for."""

from dataclasses import dataclass

from mind.life import Life
from mind.wording import plain_task
from storage.db.database import Connection
from storage.tables.reviews import Review
from storage.tables.sessions import SESSIONS, Session


@dataclass(frozen=True)
class Origin:
    project: str | None = None
    task: str = ""
    # Where a grant would be used, as the start of a sentence.
    place: str = ""


def task_of(life: Life, session: Session) -> str:
    """What the session was asked: its agenda item, or its thought."""
    if session.task or not session.thought:
        return plain_task(session.task)
    thought = life.catalog.thoughts.get(session.thought)
    return f"{session.thought}: {thought.prompt}" if thought else session.thought


def origin_of(life: Life, db: Connection, item: Review) -> Origin:
    """Empty for anything but a request."""
    if item.kind != "request":
        return Origin()
    if session := SESSIONS.get(db, item.session):
        return Origin(
            session.project, task_of(life, session), f"In {session.project or 'a folder of its own'}"
        )
    # A thought asks before it has a session, and is taken up wherever it next fits.
    thought, projects = life.catalog.thoughts.get(str(item.thought)), life.config.work.projects
    if not projects or (thought and thought.wants_empty_folder):
        place = "a folder of its own"
    else:
        place = "the project whose turn is next" if projects[1:] else projects[0]
    return Origin(None, f"{item.thought}: {item.detail}", f"In {place}")

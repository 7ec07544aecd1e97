"""The repository that a call in the guard's log was made in. The log holds only its folder."""

from pathlib import PurePath

from mind.life import Life
from safety.disk.places import repository_of
from storage.db.database import Connection
from storage.tables import decisions


def repository_around(life: Life, folder: str) -> str:
    """The nearest repository or listed project that holds the folder, or else the folder itself."""
    candidates = [repository_of(folder), *life.config.work.projects]
    around = (path for path in candidates if path and PurePath(folder).is_relative_to(path))
    return max(around, key=len, default=folder)


def seen_by_the_guard(life: Life, db: Connection) -> dict[str, str]:
    """By folder, the repositories of the user's own sessions."""
    return {folder: repository_around(life, folder) for folder in decisions.own_folders(db)}

"""What narrows a long list: words, a project and a span of time."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Where(NamedTuple):
    """A condition in SQL, with its values."""

    sql: str = "true"
    values: tuple[object, ...] = ()

    def also(self, sql: str, *values: object) -> "Where":
        return Where(f"{self.sql} AND ({sql})", (*self.values, *values))


@dataclass(frozen=True)
class Search:
    words: str = ""
    project: str | None = None
    # In the user's time zone.
    since: datetime | None = None
    until: datetime | None = None

    def where(
        self, *, texts: str, time: str, in_project: str = "project = ?", is_date: bool = False
    ) -> Where:
        """The condition, given SQL for a row's texts and time. Each `?` in `in_project` is the project."""
        where = self.during(time, is_date=is_date)
        for word in self.words.lower().split():
            where = where.also(f"contains(lower(concat_ws(' ', {texts})), ?)", word)
        if self.project:
            where = where.also(in_project, *[self.project] * in_project.count("?"))
        return where

    def during(self, time: str, *, is_date: bool = False) -> Where:
        where = Where()
        for sign, moment in ((">=", self.since), ("<", self.until)):
            if moment:
                where = where.also(f"{time} {sign} ?", moment.date() if is_date else moment)
        return where

"""Achievements that have been earned. Each keeps its own words, so it outlives its definition."""

from dataclasses import dataclass
from datetime import datetime

from storage.db.table import Table


@dataclass(frozen=True)
class Award:
    id: str
    earned_at: datetime
    name: str
    description: str


AWARDS = Table("awards", Award)

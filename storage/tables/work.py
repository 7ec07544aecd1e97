"""A change that is offered to the human, with the evidence for it. Its row in `reviews` holds the decision."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from storage.db.database import Connection, Database
from storage.db.table import Table, query
from storage.evidence import CheckResult, Evidence

Staleness = Literal["conflict", "check", "rejected-base"]
# How long rejected work is kept.
RECOVERABLE_FOR = timedelta(days=30)
# Among the findings.
CUT_SHORT = "Its session was cut short, so the work and its evidence may be incomplete."
CiState = Literal[
    "unread", "unknown", "none", "pending", "passed", "failed", "already-failing", "inconclusive"
]


@dataclass
class Pushed:
    """The work's branch on the remote, whose commits are not those of its branch here."""

    # The commit that has the published version, and the one that the branch stands on.
    head: str | None = None
    onto: str | None = None
    # Each commit that we made for it, oldest first, with its `onto`. Any other is someone else's.
    commits: dict[str, str] = field(default_factory=dict)
    # The last commit of someone else's that a session merged into the work, and that session.
    taken_in: str | None = None
    taken_in_by: int = 0


@dataclass
class Ci:
    """What the pull request's checks said at the last sync."""

    state: CiState = "unread"
    # The checks that keep it from `passed`.
    checks: list[str] = field(default_factory=list)
    can_merge: bool | None = None
    # The version of the work that they ran on. None if someone else has pushed since.
    tip: str | None = None
    # How often a failure went back to the agent.
    repairs: int = 0


@dataclass
class Work:
    """Its title is read from its review, and the fields from `folder` to `other_warnings` from its session."""

    id: int
    # The session that left the version which is shown.
    session: int
    title: str
    folder: str
    # These three are None for work in a plain folder.
    project: str | None = None
    branch: str | None = None
    base: str | None = None
    # What is shown, and what `accept` takes.
    tip: str = ""
    changes: str = ""
    evidence: Evidence = field(default_factory=Evidence)
    other_warnings: list[str] = field(default_factory=list)
    # The branch that it was begun for.
    started_on: str | None = None
    commits: list[str] = field(default_factory=list)
    builds_on: list[int] = field(default_factory=list)
    # In the agent's words: what is left to do, and what it needs to know.
    unfinished: str | None = None
    question: str | None = None
    # The tip when it was last sent back.
    revised_from: str | None = None
    # Why it no longer fits its base, as it was at `compared_with`.
    stale: Staleness | None = None
    stale_detail: str = ""
    compared_with: str | None = None
    # The tip that was last published, and its pull request.
    published: str | None = None
    url: str | None = None
    delivery_problem: str = ""
    pushed: Pushed = field(default_factory=Pushed)
    ci: Ci = field(default_factory=Ci)

    @property
    def check(self) -> CheckResult:
        return self.evidence.check

    @property
    def findings(self) -> list[str]:
        return [*self.evidence.findings, *self.other_warnings]


_JOINED = ("title", "folder", "project", "branch", "base", "tip", "changes", "evidence", "other_warnings")
WORK = Table("work", Work, view="full_work", joined=_JOINED)


def waiting_work(db: Connection) -> list[Work]:
    return WORK.select(db, "WHERE id IN (SELECT id FROM reviews WHERE status = 'pending') ORDER BY id")


def not_accepted(db: Connection) -> list[Work]:
    return WORK.select(db, "WHERE id IN (SELECT id FROM reviews WHERE status != 'accepted') ORDER BY id")


def in_folder(db: Connection, folder: str) -> list[Work]:
    return WORK.select(db, "WHERE folder = ?", folder)


def with_commit(db: Connection, project: str, commit: str) -> list[Work]:
    return WORK.select(db, "WHERE project = ? AND contains(commits::TEXT, ?)", project, commit)


def last_accepted(db: Connection, project: str | None, limit: int) -> list[Work]:
    latest = """SELECT id FROM full_work JOIN reviews USING (id) WHERE status = 'accepted' AND project = ?
                ORDER BY decided_at DESC LIMIT ?"""
    return WORK.select(db, f"WHERE id IN ({latest})", project, limit)


def waiting_or_decided_since(db: Connection, project: str | None, moment: datetime) -> list[Work]:
    ids = "SELECT id FROM reviews WHERE status = 'pending' OR (status != 'withdrawn' AND decided_at >= ?)"
    return WORK.select(
        db, f"WHERE project IS NOT DISTINCT FROM ? AND changes != '' AND id IN ({ids})", project, moment
    )


def count_waiting(db: Connection, project: str | None) -> int:
    sql = """SELECT count(*) FROM full_work JOIN reviews USING (id)
             WHERE status = 'pending' AND project IS NOT DISTINCT FROM ?"""
    return int(query(db, sql, project)[0][0])


def last_verdicts_on_own_choices(db: Connection, project: str | None, limit: int) -> list[str]:
    sql = """SELECT status FROM full_work JOIN reviews USING (id)
             WHERE status IN ('accepted', 'rejected', 'reverted') AND agenda_item IS NULL AND changes != ''
             AND project IS NOT DISTINCT FROM ? ORDER BY decided_at DESC, id DESC LIMIT ?"""
    return [status for (status,) in query(db, sql, project, limit)]


def change_work(database: Database, work_id: int, **changes: Any) -> None:
    """Sets those fields of the stored row, and keeps whatever else has changed since the caller read it."""
    with database.lease() as db:
        if work := WORK.get(db, work_id):
            WORK.save(db, replace(work, **changes))

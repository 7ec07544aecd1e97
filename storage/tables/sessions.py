"""Every session: planned or by hand, dispatched or self-reported."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Literal

from storage.db.database import Connection
from storage.db.search import Search, Where
from storage.db.table import Table, query
from storage.evidence import CheckResult, Evidence
from storage.settings.agent import Slot

Status = Literal[
    "waiting", "running", "done", "nothing", "failed", "blocked", "timed-out", "interrupted", "skipped"
]
# Why a session was not done. `reason` says it in words, and nothing is decided by those.
Cause = Literal[
    "overdue", "paused", "busy", "quiet-hours", "rate-limited", "strained", "budget", "no-thought", "expired",
    "killed", "stopped", "project", "agent", "check", "queue", "unfinished", "account", "quota", "agenda",
]  # fmt: skip
# The provider or the quota stood in the way, which says nothing about the work or the agent.
TURNED_AWAY: tuple[Cause, ...] = ("rate-limited", "account", "quota")


@dataclass
class Session:
    id: int
    day: date
    slot: Slot
    status: Status
    created_at: datetime
    host: str
    planned_at: datetime | None = None
    thought: str | None = None
    mood: str | None = None
    odds: list[dict[str, Any]] = field(default_factory=list)
    reason: str = ""
    summary: str = ""
    self_reported: bool = False
    energy: int = 0
    vibe: int = 0
    tags: list[str] = field(default_factory=list)
    started_at: datetime | None = None
    ended_at: datetime | None = None
    duration_seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    flow_run: str | None = None
    cap_usd: float | None = None
    # Where it worked. The last three are None in a plain folder.
    folder: str | None = None
    project: str | None = None
    branch: str | None = None
    base: str | None = None
    # The version of the work that it left there. A later session may take it further.
    tip: str = ""
    changes: str = ""
    evidence: Evidence = field(default_factory=Evidence)
    # Those that are not part of the evidence, such as that the host's output could not be read.
    other_warnings: list[str] = field(default_factory=list)
    continues: int | None = None
    request: int | None = None
    guarded: bool | None = None
    # For an agenda item, what was asked.
    task: str = ""
    # The human's verdict on a session that left no work to review.
    rating: Literal["accepted", "rejected"] | None = None
    # It was admitted for an agent that we start, so it counts against the budget.
    dispatched: bool = False
    cause: Cause | None = None
    agenda_item: int | None = None
    # The interrupted session that it begins again, in a new folder.
    resumes: int | None = None
    work: int | None = None
    # Why it went back to that work, unless simply to go on with it.
    purpose: Literal["revision", "refresh"] | None = None
    # What its thought was pointed at: a lead, or else a file.
    lead: int | None = None
    target: str | None = None
    # All of it ran on a subscription, so its cost is a list price that nobody pays. Otherwise that is the billed part.
    notional: bool = False

    @property
    def check_result(self) -> CheckResult | None:
        return None if self.evidence.check == "none" else self.evidence.check

    @property
    def warnings(self) -> list[str]:
        return [*(warning["text"] for warning in self.evidence.warnings), *self.other_warnings]

    @property
    def is_failure(self) -> bool:
        """Running out of time after making progress is not a failure."""
        return self.status in ("failed", "timed-out") and self.cause != "unfinished"

    @property
    def is_pop_in(self) -> bool:
        """A short session on a thought of its own. Work that was asked for has a night's limits at any hour."""
        return self.slot == "day" and not (self.agenda_item or self.continues or self.request)

    @property
    def at(self) -> datetime:
        return self.started_at or self.planned_at or self.created_at

    @property
    def has_result(self) -> bool:
        return self.status not in ("waiting", "running", "skipped")


@dataclass(frozen=True)
class ThoughtTotals:
    thought: str
    sessions: int
    done: int
    self_reported: int
    seconds: float
    cost_usd: float
    unknown_cost: int
    accepted: int
    rejected: int
    on_subscription: int


@dataclass(frozen=True)
class Spend:
    sessions: int
    unknown_cost: int
    counted_usd: float
    # Of the runs that reported no price or, on a subscription, no quota.
    unpriced_tokens: int


@dataclass(frozen=True)
class Attempt:
    thought: str
    project: str | None
    succeeded: bool
    note: str


@dataclass(frozen=True)
class Judgement:
    """`result` is accepted, rejected, done, self-reported or not done, or the status of a session that has none."""

    result: str
    verdict: Literal["accepted", "rejected", "pending"] | None
    verdict_reason: str


SESSIONS = Table("sessions", Session, written_once=("day", "slot", "created_at", "planned_at", "odds"))
_TIME = "coalesce(started_at, planned_at, created_at)"
NEWEST_FIRST = f"{_TIME} DESC, id DESC"


def was_held(db: Connection, planned_at: datetime) -> bool:
    return bool(query(db, "SELECT 1 FROM sessions WHERE planned_at = ?", planned_at))


def was_on_the_agenda_at(db: Connection, moment: datetime, within: timedelta) -> bool:
    """Whether the scheduler had asked-for work going then, or that soon after. Such sessions are not in the plan."""
    sql = """SELECT 1 FROM sessions ANTI JOIN plan USING (planned_at)
             WHERE planned_at NOTNULL AND started_at <= ? AND coalesce(ended_at >= ?, true)"""
    return bool(query(db, sql, moment + within, moment))


def feelings_on(db: Connection, day: date) -> list[tuple[int, int]]:
    """The energy and vibe of each result."""
    sql = (
        "SELECT energy, vibe FROM sessions WHERE day = ? AND status NOT IN ('waiting', 'running', 'skipped')"
    )
    return [(energy, vibe) for energy, vibe in query(db, sql, day)]


def of_flow_run(db: Connection, flow_run: str) -> Session | None:
    return SESSIONS.first(db, "WHERE flow_run = ?", flow_run)


def of_day(db: Connection, day: date) -> list[Session]:
    return SESSIONS.select(db, "WHERE day = ? ORDER BY id", day)


def _few_where(db: Connection, condition: str, *values: object) -> list[Session]:
    """By their ids, or DuckDB would read the wide columns of every row before it applies the condition."""
    clause = f"WHERE id IN (SELECT id FROM sessions WHERE {condition}) ORDER BY id"
    return SESSIONS.select(db, clause, *values)


def unfinished(db: Connection) -> list[Session]:
    return _few_where(db, "status IN ('waiting', 'running')")


def latest(db: Connection, limit: int | None = None) -> list[Session]:
    """Newest first."""
    return SESSIONS.select(db, "ORDER BY id DESC LIMIT ?", limit)


def last_drawn(db: Connection) -> Session | None:
    return SESSIONS.first(db, "WHERE id = (SELECT max(id) FROM sessions WHERE odds::TEXT != '[]')")


def recent_picks(db: Connection, slot: Slot, limit: int) -> list[tuple[str, datetime]]:
    """Thoughts and when they came up, newest first."""
    sql = """SELECT thought, created_at FROM sessions
             WHERE slot = ? AND thought IS NOT NULL AND status != 'skipped' ORDER BY id DESC LIMIT ?"""
    return [(thought, at) for thought, at in query(db, sql, slot, limit)]


def count_by_status(db: Connection) -> dict[str, int]:
    return dict(query(db, "SELECT status, count(*) FROM sessions GROUP BY 1 ORDER BY 2 DESC, 1"))


def totals_by_thought(db: Connection) -> list[ThoughtTotals]:
    sql = """SELECT thought, count(*), count(*) FILTER (status = 'done'), count(*) FILTER (self_reported),
                    coalesce(sum(duration_seconds), 0), coalesce(sum(cost_usd) FILTER (NOT notional), 0),
                    count(*) FILTER (cost_usd IS NULL AND NOT notional), count(*) FILTER (verdict = 'accepted'),
                    count(*) FILTER (verdict = 'rejected'), count(*) FILTER (notional)
             FROM judged_sessions WHERE thought IS NOT NULL AND status NOT IN ('waiting', 'running', 'skipped')
             GROUP BY thought ORDER BY 2 DESC, 1"""
    return [ThoughtTotals(*row) for row in query(db, sql)]


def since_day(db: Connection, day: date) -> list[Session]:
    return SESSIONS.select(db, "WHERE day >= ? ORDER BY id", day)


def between(db: Connection, first_day: date, last_day: date) -> list[Session]:
    return SESSIONS.select(db, "WHERE day BETWEEN ? AND ? ORDER BY id", first_day, last_day)


def last_with_tool_calls(db: Connection, host: str) -> Session | None:
    return SESSIONS.first(
        db, "WHERE host = ? AND guarded IS NOT NULL AND status != 'running' ORDER BY id DESC", host
    )


def last_in_folder(db: Connection, folder: str | None) -> Session | None:
    return SESSIONS.first(db, "WHERE folder = ? ORDER BY id DESC", folder)


def on_work(db: Connection, work: int) -> list[Session]:
    return SESSIONS.select(db, "WHERE work = ? ORDER BY id", work)


def set_evidence(db: Connection, session: int, evidence: Evidence) -> None:
    query(db, "UPDATE sessions SET evidence = ? WHERE id = ?", evidence, session)


def credit_with(db: Connection, work: int, folder: str) -> None:
    """Links the earlier sessions in that folder, which left no work, to the work."""
    query(db, "UPDATE sessions SET work = ? WHERE folder = ? AND work IS NULL", work, folder)


def on_agenda_item(db: Connection, item: int) -> list[Session]:
    return _few_where(db, "agenda_item = ? AND status != 'skipped'", item)


def latest_on_agenda_items(db: Connection) -> dict[int, tuple[int, int | None]]:
    """By item, its latest session and its latest work."""
    sql = """SELECT agenda_item, max(id), max(work) FROM sessions
             WHERE agenda_item IS NOT NULL AND status != 'skipped' GROUP BY 1"""
    return {item: (session, work) for item, session, work in query(db, sql)}


def last_dispatched(db: Connection, limit: int, after_id: int = 0) -> list[Session]:
    """Sessions that were admitted for an agent and are over, newest first."""
    clause = "WHERE dispatched AND status != 'running' AND id > ? ORDER BY id DESC LIMIT ?"
    return SESSIONS.select(db, clause, after_id, limit)


def last_in_project(db: Connection, project: str | None, limit: int, after_id: int) -> list[Session]:
    """The project's sessions that were neither skipped nor interrupted, newest first."""
    clause = """WHERE dispatched AND project IS NOT DISTINCT FROM ? AND id > ?
                AND status NOT IN ('running', 'skipped', 'interrupted') ORDER BY id DESC LIMIT ?"""
    return SESSIONS.select(db, clause, project, after_id, limit)


def projects_used_after(db: Connection, session: int) -> list[str]:
    sql = (
        "SELECT DISTINCT project FROM sessions WHERE dispatched AND project IS NOT NULL AND id > ? ORDER BY 1"
    )
    return [project for (project,) in query(db, sql, session)]


def spans_by_project(db: Connection) -> dict[str, tuple[int, int]]:
    """The ids of each project's first and last session."""
    sql = "SELECT project, min(id), max(id) FROM sessions WHERE project IS NOT NULL GROUP BY 1"
    return {project: (first, last) for project, first, last in query(db, sql)}


def rename_project(db: Connection, old: str, new: str) -> None:
    for table in ("sessions", "agenda", "mutes"):
        query(db, f"UPDATE {table} SET project = ? WHERE project = ?", new, old)


def spend_since(db: Connection, moment: datetime) -> Spend:
    """By the time that sessions started, so that a catch-up session counts on the day that pays for it.

    One that was turned away before it used anything is no session. One of unknown cost counts as its cap, or as what
    is known of its steps if that is more.
    """
    sql = """SELECT count(*) FILTER (status != 'skipped' OR cost_usd IS DISTINCT FROM 0 OR tokens > 0),
                    count(*) FILTER (cost_usd IS NULL AND NOT notional),
                    coalesce(sum(coalesce(cost_usd, greatest(cap_usd, known_usd))) FILTER (NOT notional), 0),
                    coalesce(sum(unpriced), 0)
             FROM sessions LEFT JOIN (
                 SELECT session, sum(cost_usd) FILTER (NOT notional) AS known_usd, sum(used) AS tokens,
                        sum(used) FILTER (if(notional, quota::TEXT = '[]', cost_usd IS NULL)) AS unpriced
                 FROM (
                     SELECT session, cost_usd, notional, quota,
                            coalesce(input_tokens, 0) + coalesce(output_tokens, 0) AS used
                     FROM steps WHERE started_at >= $1 AND role IS NOT NULL
                 ) GROUP BY session
             ) ON session = id
             WHERE dispatched AND started_at >= $1"""
    return Spend(*query(db, sql, moment)[0])


def attempts(db: Connection) -> list[Attempt]:
    """Sessions whose worth is known from evidence: the human's decision, or else the check or a failure."""
    sql = """SELECT thought, project,
                    if(verdict IN ('accepted', 'rejected'), verdict = 'accepted', status = 'done') AS succeeded,
                    if(succeeded, summary, coalesce(nullif(verdict_reason, ''), reason))
             FROM judged_sessions
             WHERE agenda_item IS NULL AND (verdict IN ('accepted', 'rejected')
                   OR (status = 'done' AND check_result = 'passed')
                   OR (duration_seconds IS NOT NULL AND status IN ('failed', 'timed-out', 'blocked', 'nothing')))
             ORDER BY id"""
    return [Attempt(*row) for row in query(db, sql)]


def last_attempt_at(db: Connection, session: Session) -> int | None:
    """The id of the previous session on the same agenda item, or on the same thought if it was interrupted."""
    last = SESSIONS.first(
        db,
        "WHERE thought = ? AND id < ? AND status != 'skipped' ORDER BY id DESC",
        session.thought,
        session.id,
    )
    return last.id if last and (session.agenda_item or last.status == "interrupted") else None


def judgements_on(db: Connection, first_day: date, last_day: date) -> dict[int, Judgement]:
    """The judgement of each session on those days, by session id."""
    sql = "SELECT id, result, verdict, verdict_reason FROM judged_sessions WHERE day BETWEEN ? AND ?"
    return {session: Judgement(*rest) for session, *rest in query(db, sql, first_day, last_day)}


def judgements_of(db: Connection, ids: list[int]) -> dict[int, Judgement]:
    sql = """SELECT id, result, verdict, verdict_reason FROM judged_sessions
             WHERE id IN (SELECT unnest(?::JSON::INTEGER[]))"""
    return {session: Judgement(*rest) for session, *rest in query(db, sql, ids)}


def matching(search: Search, result: str | None) -> Where:
    """Dates are matched against `day`, as in the journal, so a night counts for the day before it."""
    where = search.where(texts="thought, task, summary, reason, mood, target", time="day", is_date=True)
    return where.also("id IN (SELECT id FROM judged_sessions WHERE result = ?)", result) if result else where

"""The light, and what comes next."""

from dataclasses import dataclass, field, replace

from mind.health.checks import Check, Light, worst_light
from mind.life import Life
from mind.limits.quota import Quota
from mind.reports.day import PlannedSession, mood_view, plan_view
from mind.reports.quota import quota_view
from storage.home import Home
from storage.invocation import runnable
from storage.pause import read_pause
from storage.stack import running_stack
from storage.tables.incidents import Incident, open_incidents


@dataclass(frozen=True)
class Status:
    light: Light
    checks: list[Check]
    incidents: list[Incident]
    paused: bool
    running: bool
    is_scheduling: bool
    simulated: bool
    prefect_url: str | None
    dashboard_url: str | None
    home: str
    host: str
    mood: str | None
    next: PlannedSession | None
    quota: list[Quota] = field(default_factory=list)


def status_view(life: Life, checks: list[Check]) -> Status:
    """Takes the health checks from the caller, since running them changes records."""
    with life.database.kept_open():
        mood, plan = mood_view(life), plan_view(life)
        with life.database.lease() as db:
            unresolved, quota = open_incidents(db), quota_view(life, db)
    return replace(
        status_without_records(life, checks),
        incidents=[*map(life.localised, unresolved)],
        mood=mood.id,
        next=next(iter(plan.ahead), None),
        quota=quota,
    )


def status_without_records(life: Life, checks: list[Check]) -> Status:
    return replace(status_without_settings(life.home, checks), host=life.config.agent.host)


def status_without_settings(home: Home, checks: list[Check]) -> Status:
    stack = running_stack(home)
    return Status(
        light=worst_light(checks),
        checks=[replace(c, detail=runnable(c.detail, home), fix=runnable(c.fix, home)) for c in checks],
        incidents=[],
        paused=bool(read_pause(home).reason),
        running=stack is not None,
        is_scheduling=any((check.part, check.light) == ("scheduler", "green") for check in checks),
        simulated=home.is_demo,
        prefect_url=stack.prefect_url if stack else None,
        dashboard_url=stack.dashboard_url if stack else None,
        home=home.root,
        host="",
        mood=None,
        next=None,
    )

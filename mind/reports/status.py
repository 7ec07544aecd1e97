"""The light. Whoever looks at it also brings the incidents in line, so a dead scheduler needs no flow to say so."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from mind.health import guard, incidents, machine, punctuality, work
from mind.health.checks import Check, worst_light
from mind.life import Life
from mind.messages import deliver
from mind.reports import views
from mind.runtime import upkeep
from storage.pause import read_pause
from storage.stack import running_stack
from storage.tables import heartbeats
from storage.tables.heartbeats import HEARTBEATS, Heartbeat
from storage.tables.incidents import open_incidents
from world.vitals import Vitals, read_vitals

HEARTBEAT_EVERY = timedelta(minutes=5)


@contextmanager
def watching(life: Life, vitals: Vitals | None = None) -> Iterator[list[Check]]:
    """Runs every check and follows up with incidents. The database stays open for the caller's own short reads."""
    life.read_catalog()
    scheduler = punctuality.check_scheduler(life)
    surroundings = [
        *work.check_projects(life),
        *work.check_achievements(life),
        guard.check_guard(life),
        guard.check_senses(life),
        machine.check_spool(life),
        *machine.check_machine(life, vitals or read_vitals(life.home.root)),
    ]
    with life.database.kept_open():
        hooks = guard.check_hooks(life)
        with life.database.lease() as db:
            upkeep.settle_plan(life, db)
            checks = [scheduler, *punctuality.check_what_was_due(life, db), *work.check_work(life, db)]
            checks += [*hooks, *surroundings]
            has_news, in_doubt = incidents.follow(life, db, checks, are_all=True), upkeep.may_have_orphans(db)
        yield checks
    if in_doubt:
        upkeep.recover_orphans(life)
    if has_news:
        deliver(life)


def watch(life: Life) -> list[Check]:
    with watching(life) as checks:
        return checks


def take_pulse(life: Life) -> list[Check]:
    """For the scheduler and the health flow, whose heartbeats show when the product was alive."""
    vitals = read_vitals(life.home.root)
    with watching(life, vitals) as checks, life.database.lease() as db:
        recent = heartbeats.between(db, life.now() - HEARTBEAT_EVERY, life.now())
        if not recent or recent[-1].light != worst_light(checks):
            HEARTBEATS.save(db, Heartbeat(life.now(), worst_light(checks), **vars(vitals)))
    return checks


def status_view(life: Life, probe_from: Path | None = None) -> views.View:
    """With `probe_from`, also tries each host's hook as it applies in that folder, which takes a moment."""
    checks = watch(life)
    trials = guard.check_hooks(life, probe_from) if probe_from else []
    tried = {trial.part for trial in trials}
    with life.database.kept_open():
        checks = [check for check in checks if check.part not in tried] + trials
        return view_of(life, checks, views.mood_view(life), views.plan_view(life))


def view_of(life: Life, checks: list[Check], mood: views.View, plan: views.View) -> views.View:
    with life.database.lease() as db:
        unresolved = open_incidents(db)
    planned = (row for row in plan["sessions"] if row["status"] == "planned")
    stack = running_stack(life.home)
    return {
        "light": worst_light(checks),
        "checks": [vars(check) for check in checks],
        "incidents": [views.record_view(life, incident) for incident in unresolved],
        "paused": bool(read_pause(life.home).reason),
        "running": stack is not None,
        "is_scheduling": any((check.part, check.light) == ("scheduler", "green") for check in checks),
        "simulated": life.home.is_simulated,
        "prefect_url": stack and stack.prefect_url,
        "dashboard_url": stack and stack.dashboard_url,
        "home": life.home.root,
        "host": life.config.agent.host,
        "mood": mood["id"],
        "next": next(planned, None),
    }

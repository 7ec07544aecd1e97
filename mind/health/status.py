"""The light. Whoever looks at it also brings the incidents in line, so a dead scheduler needs no flow to say so."""

from datetime import timedelta
from pathlib import Path

from mind import upkeep, views
from mind.health import clockwork, guard, incidents, machine
from mind.health.checks import Check, worst_light
from mind.health.work import check_work
from mind.life import Life
from mind.messages import deliver
from storage import heartbeats
from storage.heartbeats import HEARTBEATS, Heartbeat
from storage.incidents import open_incidents
from storage.pause import read_pause
from storage.stack import running_stack
from world.vitals import read_vitals

HEARTBEAT_EVERY = timedelta(minutes=5)


def run_checks(life: Life) -> list[Check]:
    spool = machine.check_spool(life)
    upkeep.settle_plan(life)
    with life.database.lease() as db:
        due = [
            *clockwork.check_ritual(life, db),
            clockwork.check_sessions(life, db),
            *clockwork.check_nightly_flows(life, db),
        ]
    return [
        clockwork.check_scheduler(life),
        *due,
        *check_work(life),
        guard.check_guard(life),
        *guard.check_hooks(life),
        guard.check_senses(life),
        spool,
        *machine.check_machine(life, read_vitals(life.home.root)),
    ]


def watch(life: Life) -> list[Check]:
    """Runs every check, opens and closes incidents, and tells the human of a new one."""
    checks = run_checks(life)
    with life.database.lease() as db:
        has_news = incidents.follow(life, db, checks, are_all=True)
    if has_news:
        deliver(life)
    return checks


def take_pulse(life: Life) -> list[Check]:
    """For the scheduler and the health flow, whose heartbeats show when the product was alive."""
    checks, vitals = watch(life), read_vitals(life.home.root)
    with life.database.lease() as db:
        if not heartbeats.between(db, life.now() - HEARTBEAT_EVERY, life.now()):
            HEARTBEATS.save(db, Heartbeat(life.now(), worst_light(checks), **vars(vitals)))
    return checks


def status_view(life: Life, probe_from: Path | None = None) -> views.View:
    """With `probe_from`, also tries each host's hook as it applies in that folder, which takes a moment."""
    checks = watch(life)
    if probe_from:
        trials = guard.check_hooks(life, probe_from)
        checks = [check for check in checks if check.part not in {trial.part for trial in trials}] + trials
    with life.database.kept_open():
        with life.database.lease() as db:
            unresolved = open_incidents(db)
        mood, plan = views.mood_view(life), views.plan_view(life)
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

"""Runs the health checks and brings the incidents in line, so a dead scheduler needs no flow to say so."""

from mind.day import mood
from mind.health import guard, hooks, incidents, machine, projects, punctuality, sleep, undo, work
from mind.health.checks import Check, worst_light
from mind.life import Life
from mind.messages import deliver
from mind.runtime import outage, upkeep
from storage.tables import decisions, heartbeats
from storage.tables.heartbeats import HEARTBEAT_EVERY, HEARTBEATS, Heartbeat
from world.vitals import Vitals, read_vitals


def watch(life: Life, vitals: Vitals | None = None) -> list[Check]:
    """Runs the health checks, opens and closes incidents, and settles the records. Messages are only queued."""
    life.read_catalog()
    life.database.verify()
    hooks.try_hooks(life)
    installed = hooks.hooks_of(life)
    scheduler = punctuality.check_scheduler(life)
    surroundings = [
        *projects.check_projects(life),
        *work.check_achievements(life),
        *guard.check_guard(life, installed),
        undo.check_undo(life),
        *sleep.check_keep_awake(life),
        machine.check_spool(life),
        *machine.check_machine(life, vitals or read_vitals(life.home.root)),
    ]
    with life.database.lease() as db:
        mood.todays(life, db)
        upkeep.settle_plan(life, db)
        checks = [scheduler, *punctuality.check_what_was_due(life, db), *work.check_work(life, db)]
        checks += projects.check_surveys(life, db)
        checks += [
            *hooks.check_hooks(life, installed, decisions.last_seen(db) if installed else {}),
            *surroundings,
        ]
        incidents.follow(life, db, checks, are_all=True)
        in_doubt = upkeep.may_have_orphans(db)
    if in_doubt:
        upkeep.recover_orphans(life)
    outage.end(life.home)
    return checks


def watch_and_alert(life: Life, vitals: Vitals | None = None) -> list[Check]:
    """As `watch`, and on a red light sends the queued messages, since the scheduler may have stopped."""
    checks = watch(life, vitals)
    if worst_light(checks) == "red":
        deliver(life)
    return checks


def record_heartbeat(life: Life) -> list[Check]:
    """Runs the health checks and records a heartbeat. For the scheduler and the health flow."""
    vitals = read_vitals(life.home.root)
    checks = watch_and_alert(life, vitals)
    with life.database.lease() as db:
        recent = heartbeats.between(db, life.now() - HEARTBEAT_EVERY, life.now())
        if not recent or recent[-1].light != worst_light(checks):
            HEARTBEATS.save(db, Heartbeat(life.now(), worst_light(checks), **vars(vitals)))
    return checks

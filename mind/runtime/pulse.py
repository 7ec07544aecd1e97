"""Runs the health checks and brings the incidents in line, so a dead scheduler needs no flow to say so."""

from datetime import timedelta
from pathlib import Path

from mind.day import mood
from mind.health import guard, incidents, machine, projects, punctuality, sleep, undo, work
from mind.health.checks import Check, worst_light
from mind.life import Life
from mind.messages import deliver
from mind.runtime import outage, upkeep
from storage.tables import heartbeats
from storage.tables.heartbeats import HEARTBEATS, Heartbeat
from world.vitals import Vitals, read_vitals

HEARTBEAT_EVERY = timedelta(minutes=5)


def watch(life: Life, vitals: Vitals | None = None) -> list[Check]:
    """Does all that `upkeep.settle` and `mood.wake` do, too. A new incident's message is queued, and not sent."""
    life.read_catalog()
    life.database.verify()
    scheduler = punctuality.check_scheduler(life)
    surroundings = [
        *projects.check_projects(life),
        *work.check_achievements(life),
        guard.check_guard(life),
        guard.check_senses(life),
        undo.check_undo(life),
        *sleep.check_keep_awake(life),
        machine.check_spool(life),
        *machine.check_machine(life, vitals or read_vitals(life.home.root)),
    ]
    with life.database.kept_open():
        hooks = guard.check_hooks(life)
        with life.database.lease() as db:
            mood.todays(life, db)
            upkeep.settle_plan(life, db)
            checks = [scheduler, *punctuality.check_what_was_due(life, db), *work.check_work(life, db)]
            checks += [*projects.check_surveys(life, db), *hooks, *surroundings]
            incidents.follow(life, db, checks, are_all=True)
            in_doubt = upkeep.may_have_orphans(db)
    if in_doubt:
        upkeep.recover_orphans(life)
    outage.end(life.home)
    return checks


def watch_and_alert(life: Life, vitals: Vitals | None = None) -> list[Check]:
    """On a red light, sends what waits, since the scheduler that would do so may be what has stopped."""
    checks = watch(life, vitals)
    if worst_light(checks) == "red":
        deliver(life)
    return checks


def with_hooks_tried(life: Life, checks: list[Check], folder: Path) -> list[Check]:
    """Tries each host's hook as it applies in that folder, which takes a moment."""
    trials = guard.check_hooks(life, folder)
    tried = {trial.part for trial in trials}
    return [check for check in checks if check.part not in tried] + trials


def take_pulse(life: Life) -> list[Check]:
    """For the scheduler and the health flow, whose heartbeats show when the product was alive."""
    vitals = read_vitals(life.home.root)
    checks = watch_and_alert(life, vitals)
    with life.database.lease() as db:
        recent = heartbeats.between(db, life.now() - HEARTBEAT_EVERY, life.now())
        if not recent or recent[-1].light != worst_light(checks):
            HEARTBEATS.save(db, Heartbeat(life.now(), worst_light(checks), **vars(vitals)))
    return checks

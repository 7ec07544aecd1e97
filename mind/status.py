"""The light. It is green only on evidence that things are running."""

import os
import shutil
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from mind import budget, views
from mind.amygdala import check_guard, check_hooks, check_senses
from mind.brakes import FAILURES, RATE_LIMITED
from mind.calendar import ONE_DAY
from mind.checks import Check, worst_light
from mind.life import Life
from mind.sessions import describe_span
from storage import sessions
from storage.agenda import live_items
from storage.database import Connection
from storage.incidents import open_incidents
from storage.locks import is_held
from storage.outbox import unsent
from storage.pause import read_pause
from storage.stack import last_beat, running_stack
from world.channels import enabled_channels
from world.git import GitError
from world.worktrees import head_of

STALE_BEAT = timedelta(seconds=90)


def check_scheduler(life: Life) -> Check:
    beat = last_beat(life.home)
    if beat is None:
        return Check("scheduler", "yellow", "has not run yet; start it with `intrusive up`")
    if not is_held(life.home, "scheduler"):
        advice = "`up` is restarting it" if running_stack(life.home) else "start it with `intrusive up`"
        return Check("scheduler", "red", f"not running, so nothing will fire; {advice}")
    if (silence := life.now() - beat) > STALE_BEAT:
        return Check(
            "scheduler", "red", f"silent for {describe_span(silence)}; see logs/scheduler.log in the home"
        )
    return Check("scheduler", "green", "running")


def check_ritual(mood: views.View) -> Check:
    if mood["ritual_at"] is None:
        return Check("ritual", "yellow", "not held today; `intrusive run morning` holds it")
    if notes := mood["signs"]["notes"]:
        return Check("ritual", "yellow", "; ".join(notes))
    return Check("ritual", "green", f"held at {mood['ritual_at']:%H:%M}")


def check_agent(life: Life, db: Connection) -> Check:
    agent = life.config.agent
    if agent.host == "manual":
        return Check("agent", "green", "manual: thoughts wait for `day` or `night`, and no agent is started")
    program = "".join(agent.command[:1]) if agent.host == "command" else agent.executable or agent.host
    if not shutil.which(os.path.expanduser(program)):
        key = "agent.command" if agent.host == "command" else "agent.executable"
        return Check(
            "agent", "red", f"{agent.host}: cannot find {program or 'its program'}; install it, or set {key}"
        )
    recent = [session for session in sessions.last_dispatched(db, 10) if session.host == agent.host]
    if recent and (recent[0].status in FAILURES or RATE_LIMITED in recent[0].tags):
        return Check(
            "agent", "yellow", f"{agent.host}: session {recent[0].id} {recent[0].status}: {recent[0].reason}"
        )
    return Check("agent", "green", agent.host)


def check_unattended_guard(life: Life, db: Connection) -> Iterator[Check]:
    host = life.config.agent.host
    if host == "command" and not any(session.guarded for session in sessions.last_dispatched(db, 1)):
        yield Check("sessions", "yellow", "unguarded: the command host has not called the shim")
    if host != "manual" and not life.config.guard.enforce_unattended:
        yield Check(
            "sessions", "yellow", "guard.enforce_unattended is off, so they follow the other guard settings"
        )


def check_budget(life: Life, db: Connection) -> Check:
    if refusal := budget.allowance_for(life, db, is_scheduled_pop_in=False).refusal:
        return Check("budget", "yellow", refusal)
    for session in sessions.since_day(db, life.today() - ONE_DAY):
        if session.cap_usd and (session.cost_usd or 0) > 1.5 * session.cap_usd:
            return Check(
                "budget", "yellow", f"session {session.id} cost ${session.cost_usd:.2f}, far over its cap"
            )
    (day, month), limits = budget.spent(life, db), life.config.budget
    unknown = f" ({day.unknown_cost} of unknown cost, counted at the cap)" if day.unknown_cost else ""
    today = f"{day.sessions} of {limits.sessions_per_day} sessions"
    today += f" and ${day.counted_usd:.2f} of ${limits.usd_per_day:g}"
    this_month = f"${month.counted_usd:.2f} of ${limits.usd_per_month:g} this month"
    return Check("budget", "green", f"{today} today{unknown}; {this_month}")


def check_work_loop(life: Life) -> list[Check]:
    """What bears on whether sessions run, safely, and whether the human hears of them."""
    with life.database.lease() as db:
        on_agenda = [item.project for item in live_items(db, life.now()) if item.project]
        checks = [check_agent(life, db), *check_unattended_guard(life, db)]
        checks += [check_budget(life, db)] if life.config.agent.host != "manual" else []
        incidents, stuck = (
            open_incidents(db),
            {message.channel: message for message in unsent(db) if message.error},
        )
    checks += [Check(f"incident {incident.id}", "red", incident.detail) for incident in incidents]
    if reason := read_pause(life.home).reason:
        checks.append(Check("dispatch", "yellow", f"paused: {reason}; `intrusive resume` goes on"))
    for channel in stuck.keys() & set(enabled_channels(life.config.notify)):
        checks.append(
            Check(channel, "yellow", f"a message is waiting to be tried again: {stuck[channel].error}")
        )
    for project in dict.fromkeys([*life.config.work.projects, *on_agenda]):
        try:
            head_of(project)
        except GitError as error:
            checks.append(Check("project", "red", str(error)))
    return checks


def status_view(life: Life, probe_from: Path | None = None) -> views.View:
    """With `probe_from`, also tries each host's hook as it applies in that folder, which takes a moment."""
    schedule, mood, stack = views.schedule_view(life), views.mood_view(life), running_stack(life.home)
    checks = [
        check_scheduler(life),
        check_ritual(mood),
        *check_work_loop(life),
        check_guard(life),
        check_senses(life),
    ]
    checks += check_hooks(life, probe_from) if probe_from else []
    return {
        "light": worst_light(checks),
        "checks": [vars(check) for check in checks],
        "paused": bool(read_pause(life.home).reason),
        "running": stack is not None,
        "prefect_url": f"http://127.0.0.1:{stack.prefect_port}" if stack else None,
        "home": life.home.root,
        "host": life.config.agent.host,
        "mood": mood["id"],
        "next": next((row for row in schedule["sessions"] if row["status"] == "planned"), None),
    }

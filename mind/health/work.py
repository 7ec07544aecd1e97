"""Whether sessions can run, safely and within the budget, and whether the human hears of them."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from mind.health.budget import check_budget
from mind.health.checks import Check
from mind.life import Life
from mind.limits import pausing, queue, refusals
from storage.db.database import Connection
from storage.errors import BadFileError
from storage.home import Home
from storage.pause import read_pause
from storage.settings.achievements import load_achievements
from storage.settings.agent import AgentSettings
from storage.stack import last_beat
from storage.tables import sessions
from storage.tables.agenda import live_items
from storage.tables.outbox import unsent
from storage.tables.sessions import TURNED_AWAY
from storage.tables.work import waiting_work
from world.channels import enabled_channels, kind_of
from world.hosts import host_named

RATE_LIMITS_BEFORE_RED, FRUITLESS_BEFORE_YELLOW = 6, 4
_MEND_AND_RESUME = f"mend the cause, then {pausing.RESUME_STEP}"


def check_agents(life: Life, db: Connection) -> Iterator[Check]:
    """Whether each host that a project uses can be started, and is guarded once it is."""
    agents = life.config.agents()
    for agent in agents:
        which = "" if agent == agents[0] else f" ({agent.host})"
        yield replace(_check_agent(life, db, agent), part=f"agent{which}")
        if host_named(agent.host).starts_agent:
            yield replace(_check_session_guard(life, db, agent.host), part=f"session guard{which}")
    for host in life.config.hosts():
        if host not in (agent.host for agent in agents):
            part = f"reviewer ({host})"
            yield replace(_check_account(life, db, host) or Check(part, "green", host), part=part)


def _check_account(life: Life, db: Connection, host: str) -> Check | None:
    """Its words name no session, so that the next day's try is the same incident."""
    last = refusals.last_refusal(life, db, host)
    if last and last.refusal in refusals.NEED_THE_HUMAN:
        detail = f"{host} is stopped: {refusals.WORDS[last.refusal]}"
        return Check("agent", "red", detail, refusals.remedy(host, last.refusal))
    return None


def _check_agent(life: Life, db: Connection, agent: AgentSettings) -> Check:
    if not host_named(agent.host).starts_agent:
        return Check(
            "agent", "green", "none is connected, so each thought waits until your own agent claims it"
        )
    if account := _check_account(life, db, agent.host):
        return account
    if failed := pausing.failures_in_a_row(life, db, None):
        detail = f"{len(failed)} sessions failed in a row, so it is paused. Session {failed[0].id}: {failed[0].reason}"
        return Check("agent", "red", detail, _MEND_AND_RESUME)
    if not shutil.which(os.path.expanduser(agent.program), path=_search_path(life)):
        key = "agent.command" if agent.host == "command" else "agent.executable"
        return Check(
            "agent",
            "red",
            f"{agent.host}: cannot find {agent.program or 'its program'}",
            f"install it, or set {key} in {life.home.config}",
        )
    recent = [s for s in sessions.last_dispatched(db, RATE_LIMITS_BEFORE_RED) if s.host == agent.host]
    limited = [session.cause == "rate-limited" for session in recent]
    if sum(limited) == RATE_LIMITS_BEFORE_RED:
        detail = f"the last {len(limited)} sessions were turned away by a rate limit"
        return Check("agent", "red", detail, "check your quota with the provider")
    if (refused := refusals.standing_refusal(life, db, agent.host)) and refused.retry_at:
        detail = f"{agent.host}: {refusals.WORDS[str(refused.refusal)]}"
        return Check("agent", "yellow", detail, f"wait until {life.local(refused.retry_at):%a %H:%M}")
    if recent and recent[0].is_failure:
        detail = f"{agent.host}: session {recent[0].id} {recent[0].status}: {recent[0].reason}"
        return Check("agent", "yellow", detail, "mend the cause, and try it with `intrusive run night`")
    recent = [session for session in recent if session.cause not in TURNED_AWAY]
    if len(recent) >= FRUITLESS_BEFORE_YELLOW and all(
        s.status != "done" for s in recent[:FRUITLESS_BEFORE_YELLOW]
    ):
        detail = f"none of the last {FRUITLESS_BEFORE_YELLOW} sessions was done: {recent[0].reason}"
        return Check("agent", "yellow", detail, "see `intrusive history` and `intrusive guard log`")
    return Check("agent", "green", "a script, in this simulation" if life.home.is_demo else agent.host)


def _search_path(life: Life) -> str:
    """The scheduler's, which starts the agent. Whoever asks, from cron for one, may have quite another."""
    beat, own = last_beat(life.home), os.environ.get("PATH", os.defpath)
    if beat is None:
        return own
    return beat.search_path if beat.is_fresh(life.now()) else os.pathsep.join([own, beat.search_path])


def _check_session_guard(life: Life, db: Connection, host: str) -> Check:
    """Whether the guard fires in the sessions that we start."""
    part, last = "session guard", sessions.last_with_tool_calls(db, host)
    if not host_named(host).is_always_guarded and not (last and last.guarded):
        fix = "have agent.command pass each tool call to $INTRUSIVE_GUARD"
        return Check(part, "yellow", f"unguarded: the {host} host has not called the guard", fix)
    if last and not last.guarded:
        fix = (
            f"check that {host} runs hooks, and look at what that session did; "
            f"then {pausing.RESUME_STEP}, and `intrusive run night`"
        )
        return Check(part, "red", f"session {last.id} used tools that the guard never saw", fix)
    if not life.config.guard.enforce_unattended:
        detail = "guard.enforce_unattended is off, so sessions follow the other guard settings"
        return Check(part, "yellow", detail, "run `intrusive config set guard.enforce_unattended true`")
    return Check(
        part,
        "green",
        f"it judged the calls of session {last.id}"
        if last
        else "it is tried before each session, and has had no call to judge yet",
    )


def check_stops(life: Life, db: Connection) -> Iterator[Check]:
    for path in sessions.projects_used_after(db, read_pause(life.home).forgiven_through):
        is_in_use = path in life.config.work.projects or any(
            i.project == path for i in live_items(db, life.now())
        )
        if is_in_use and (stop := pausing.why_stopped(life, db, life.config.project(path))):
            yield Check(f"work in {path}", "red", f"paused: {stop}", _MEND_AND_RESUME)


def check_pause(home: Home) -> Iterator[Check]:
    if reason := read_pause(home).reason:
        yield Check("dispatch", "yellow", f"paused: {reason}", pausing.RESUME_STEP)


def check_work(life: Life, db: Connection) -> Iterator[Check]:
    yield from check_agents(life, db)
    yield from check_stops(life, db)
    yield from check_budget(life, db)
    yield from check_pause(life.home)
    for project in life.config.projects():
        if host_named(project.agent.host).starts_agent and (hold := queue.why_held_back(life, db, project)):
            part = f"queue in {project.path}" if project.path else "queue"
            yield Check(
                part,
                "yellow",
                f"no new work of its own choice is started: {hold}",
                "see `intrusive review list`",
            )
    for work in (work for work in waiting_work(db) if work.delivery_problem):
        fix = "mend the cause, then run `intrusive review sync`"
        yield Check(f"delivery of work {work.id}", "yellow", work.delivery_problem, fix)
    # A refused message is news for a day.
    failed = [
        m
        for m in unsent(db)
        if m.error and not (m.refused_by and life.now() - m.not_before > timedelta(days=1))
    ]
    stuck = {kind_of(message.channel): message for message in failed}
    for channel in stuck.keys() & set(enabled_channels(life.config.notify)):
        state = (
            "was refused, and has been set aside"
            if stuck[channel].refused_by
            else "is waiting to be tried again"
        )
        yield Check(
            channel, "yellow", f"a message {state}: {stuck[channel].error}", "check the notify settings"
        )
    for item in live_items(db, life.now()):
        if item.project and not os.path.isdir(item.project):
            detail = f"it is for {item.project}, which is not there"
            yield Check(
                f"agenda item {item.id}",
                "red",
                detail,
                f"bring it back, or run `intrusive agenda done {item.id}`",
            )


def check_achievements(life: Life) -> Iterator[Check]:
    try:
        load_achievements(life.home)
    except BadFileError as error:
        yield Check("achievements", "yellow", str(error), "mend that file")

"""One run of an agent: under the guard, and inside what is left of the session's cap and timeout."""

import math
import time
from dataclasses import replace

from mind.limits import billing, quota, refusals
from mind.limits.budget import Limits
from mind.session.agent_runs import AgentRun, Instructions
from mind.session.caps import COST_CAP, Watch
from mind.session.context import SessionContext
from mind.session.prompt import thought_of
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.secrets.masking import mask_secrets
from storage.tables import decisions
from storage.tables.decisions import Decision
from storage.tables.steps import Step
from storage.text import cut
from world.hosts import host_named
from world.hosts.agent_shell import folders_outside
from world.hosts.contract import Assignment, Host, Refusal, Report
from world.processes import Finished
from world.workspaces.worktree import Worktree

# Both ends of a longer reply are kept, since its title may come first and its question last.
MAX_SUMMARY_CHARACTERS = 20_000
# A laptop may sleep in mid-session, and the timeout does not count that time.
MANDATE_SLACK_SECONDS = 12 * 3600
# How a `command` reports a rate limit.
TRY_LATER_EXIT = 75


def run_under_guard(context: SessionContext, step: Step, instructions: Instructions) -> AgentRun:
    life, session, workspace = context.life, context.session, context.workspace
    assert step.role, "an agent's step has a role"
    thought = thought_of(life, session)
    git_folder = workspace.shared_git_folder if isinstance(workspace, Worktree) else None
    is_author = step.role != "opinion"
    agent = context.project.agent if is_author else context.project.reviewer
    with life.database.lease() as db:
        step.notional = billing.is_subscription(life, db, agent.host)
    limits = _limits_of(context, step)
    if limits.usd <= 0:
        raise IntrusiveError(f"{agent.host} bills by the token, and the budget has no room left.")
    assignment = Assignment(
        prompt=instructions.prompt,
        folder=instructions.folder or workspace.working_folder,
        agent=agent.with_changes({"timeout_seconds": math.ceil(limits.seconds)}),
        home=life.home,
        session=session.id,
        cap_usd=limits.usd,
        granted=frozenset(instructions.granted),
        git_folder=git_folder,
        role=step.role,
        scratch=context.scratch("author" if is_author else "challenger"),
        effort=thought.effort,
        resumes=instructions.resumes,
        project=session.project,
        root=instructions.root or workspace.folder,
    )
    kept = [*life.config.work.projects, *filter(None, [session.project, git_folder])]
    expires_at = time.time() + assignment.agent.timeout_seconds + MANDATE_SLACK_SECONDS
    # A challenger has no branch of its own, so it may check out none.
    branch, folders = session.branch if is_author else "HEAD", folders_outside(assignment)
    mandate = mandates.Mandate(
        session.id, assignment.root, branch, kept, instructions.gates, expires_at, folders, assignment.scratch
    )
    step.prompt = mask_secrets(instructions.prompt)
    host = host_named(agent.host)
    watch = Watch(life, host, limits, lambda: _start_billing(context, step))
    mandates.issue(life.home, mandate, instructions.approved_call)
    try:
        launch = context.programs.launch(assignment)
        if is_author:
            workspace.begin()
        start_tip = workspace.tip() if is_author else ""
        # From here on it may change files, and it costs money whether or not we learn how much.
        step.host, step.cost_usd = agent.host, None
        context.log.save(step)
        finished, report = context.programs.run_agent(session, assignment, launch, watch)
    finally:
        mandates.withdraw(life.home, session.id)
    if host.runs_users_command and (finished.ending, finished.exit_code) == ("exited", TRY_LATER_EXIT):
        report = replace(report, refusal=report.refusal or Refusal("rate-limit"))
    step.output = cut(mask_secrets(report.message.rstrip()), MAX_SUMMARY_CHARACTERS, keep="both")
    _note_use(context, step, watch, finished, report)
    session.duration_seconds = (session.duration_seconds or 0) + finished.seconds
    calls = _new_calls(context)
    bypassed_guard = host.is_always_guarded and report.used_tools and not calls
    cap = COST_CAP if report.reached_cap else watch.reached if finished.ending == "capped" else None
    run = AgentRun(step, instructions, finished, report, calls, start_tip, bypassed_guard, cap)
    _note_guarding(context, host, run)
    status = run.fault.status if run.fault else "done"
    step.result = status if status in ("done", "timed-out", "interrupted") else "failed"
    if not is_author:
        context.log.charge_for_refusal(run, changed_files=False)
    return run


def _limits_of(context: SessionContext, step: Step) -> Limits:
    if not step.notional:
        context.start_billing()
    limits = context.author_limits if step.role == "build" else context.limits_left
    return replace(limits, usd=math.inf) if step.notional else limits


def _start_billing(context: SessionContext, step: Step) -> Limits:
    """Recorded at once, so that the run is counted even if this process is killed."""
    step.notional, step.billed = False, True
    limits = _limits_of(context, step)
    context.log.save(step)
    return limits


def _note_use(context: SessionContext, step: Step, watch: Watch, finished: Finished, report: Report) -> None:
    life, host = context.life, watch.host
    step.notional, step.billed = watch.is_subscription(report), report.is_billed
    step.input_tokens, step.output_tokens = report.input_tokens, report.output_tokens
    step.quota = quota.as_stored(report.quota)
    # Of a run that was cut off, a figure is only a floor. One below the cap stays unknown, which counts as the cap.
    ended_at_refusal = report.refusal and finished.ending == "capped"
    is_a_floor = finished.ending != "exited" and not (ended_at_refusal or step.notional)
    step.cost_usd = None if is_a_floor and (report.cost_usd or 0) < watch.limits.usd else report.cost_usd
    if report.refusal:
        with life.database.lease() as db:
            step.retry_at = refusals.retry_time(life, db, host.name, report.refusal, report)
        step.refusal = report.refusal.kind


def _new_calls(context: SessionContext) -> list[Decision]:
    decisions.load_spool(context.life.database)
    with context.life.database.lease() as db:
        calls = decisions.of_session(db, context.session.id)
    earlier = {call.id for run in context.results.runs for call in run.calls}
    return [call for call in calls if call.tool != "prompt" and call.id not in earlier]


def _note_guarding(context: SessionContext, host: Host, run: AgentRun) -> None:
    session = context.session
    if any(one.bypassed_guard for one in (*context.results.runs, run)):
        session.guarded = False
    elif host.is_always_guarded:
        if run.calls and session.guarded is None:
            session.guarded = True
    elif run.step.role != "opinion":
        session.guarded = bool(session.guarded or run.calls)

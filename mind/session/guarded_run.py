"""One run of an agent: under the guard, and inside what is left of the session's cap and timeout."""

import math
import time
from dataclasses import replace

from mind.limits import quota, refusals
from mind.session.caps import COST_CAP, Watch
from mind.session.outcomes import AgentRun
from mind.session.prompt import thought_of
from mind.session.sitting import Brief, Sitting
from storage.guard import mandates
from storage.secrets.masking import mask_secrets
from storage.settings.config import AgentSettings
from storage.tables import decisions
from storage.tables.decisions import Decision
from storage.tables.steps import Role, Step
from world.hosts import host_named
from world.hosts.contract import Assignment, Host, Refusal, Report
from world.processes import Finished
from world.workspaces.worktree import Worktree

MAX_SUMMARY_CHARACTERS = 20_000
# A laptop may sleep in mid-session, and the timeout does not count that time.
MANDATE_SLACK_SECONDS = 12 * 3600
# How a `command` reports a rate limit.
TRY_LATER_EXIT = 75


def run_under_guard(sitting: Sitting, step: Step, brief: Brief) -> AgentRun:
    life, session, workspace = sitting.life, sitting.session, sitting.workspace
    assert step.role, "an agent's step has a role"
    thought = thought_of(life, session)
    git_folder = workspace.shared_git_folder if isinstance(workspace, Worktree) else None
    assignment = Assignment(
        prompt=brief.prompt,
        folder=brief.folder or workspace.working_folder,
        agent=_agent_for(sitting, step.role),
        home=life.home,
        session=session.id,
        cap_usd=sitting.usd_left,
        granted=frozenset(brief.granted),
        git_folder=git_folder,
        role=step.role,
        effort=thought.effort,
        resumes=brief.resumes,
    )
    kept = [*life.config.work.projects, *filter(None, [session.project, git_folder])]
    expires_at = time.time() + assignment.agent.timeout_seconds + MANDATE_SLACK_SECONDS
    root, is_read_only = brief.root or workspace.folder, assignment.is_read_only
    mandate = mandates.Mandate(session.id, root, session.branch, kept, brief.gates, expires_at, is_read_only)
    step.notional = session.notional
    step.host, step.prompt = assignment.agent.host, mask_secrets(brief.prompt)
    host = host_named(assignment.agent.host)
    watch = Watch(life, host, sitting.usd_left, sitting.tokens_left)
    mandates.issue(life.home, mandate, brief.approved_call)
    try:
        launch = sitting.programs.launch(assignment)
        if not is_read_only:
            workspace.begin()
            sitting.tip_before_run = workspace.tip()
            sitting.tip_at_start = sitting.tip_at_start or sitting.tip_before_run
            sitting.forget_evidence()
        step.cost_usd = None  # From here on it costs money, whether or not we learn how much.
        sitting.save(step)
        finished, report = sitting.programs.run_agent(session, assignment, launch, watch)
    finally:
        mandates.withdraw(life.home, session.id)
    if host.runs_users_command and (finished.ending, finished.exit_code) == ("exited", TRY_LATER_EXIT):
        report = replace(report, refusal=report.refusal or Refusal("rate-limit"))
    step.output = _kept_of(report.message)
    _note_use(sitting, step, host, finished, report)
    session.duration_seconds = (session.duration_seconds or 0) + finished.seconds
    calls = _new_calls(sitting)
    _note_guarding(sitting, assignment, saw_calls=bool(calls), used_tools=report.used_tools)
    run = AgentRun(
        step.role,
        finished,
        report,
        step.output,
        calls,
        produces="change" if brief.approved_call else thought.produces,
        approved_call=brief.approved_call,
        cap=COST_CAP if report.reached_cap else watch.reached if finished.ending == "capped" else None,
    )
    sitting.runs.append(run)
    step.result = run.result
    if assignment.is_read_only:
        sitting.charge_for_refusal(changed=False)
    return run


def _note_use(sitting: Sitting, step: Step, host: Host, finished: Finished, report: Report) -> None:
    life = sitting.life
    step.input_tokens, step.output_tokens = report.input_tokens, report.output_tokens
    step.quota = quota.as_stored(report.quota)
    # Of a run that was cut off, a figure is only a floor. One below the cap stays unknown, which counts as the cap.
    ended_at_refusal = report.refusal and finished.ending == "capped"
    is_a_floor = finished.ending != "exited" and not (ended_at_refusal or step.notional)
    step.cost_usd = None if is_a_floor and (report.cost_usd or 0) < sitting.usd_left else report.cost_usd
    if report.refusal:
        with life.database.lease() as db:
            step.retry_at = refusals.retry_time(life, db, host.name, report.refusal, report)
        step.refusal = report.refusal.kind


def _kept_of(message: str) -> str:
    """Both ends of a long one, since its title may come first and its question last."""
    text, half = mask_secrets(message.rstrip()), MAX_SUMMARY_CHARACTERS // 2
    if len(text) <= 2 * half:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out.]\n{text[-half:]}"


def _agent_for(sitting: Sitting, role: Role) -> AgentSettings:
    return sitting.agent_for(role).with_changes({"timeout_seconds": math.ceil(sitting.agent_seconds_left)})


def _new_calls(sitting: Sitting) -> list[Decision]:
    decisions.load_spool(sitting.life.database)
    with sitting.life.database.lease() as db:
        calls = decisions.of_session(db, sitting.session.id)
    earlier = {call.id for run in sitting.runs for call in run.calls}
    return [call for call in calls if call.tool != "prompt" and call.id not in earlier]


def _note_guarding(sitting: Sitting, assignment: Assignment, *, saw_calls: bool, used_tools: bool) -> None:
    session = sitting.session
    if host_named(assignment.agent.host).is_always_guarded:
        sitting.slipped_the_guard |= used_tools and not saw_calls
        if sitting.slipped_the_guard or (saw_calls and session.guarded is None):
            session.guarded = not sitting.slipped_the_guard
    elif assignment.role != "opinion":
        session.guarded = bool(session.guarded or saw_calls) and not sitting.slipped_the_guard

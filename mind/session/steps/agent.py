"""The steps that an agent takes, each under the guard and inside the session's cap and timeout."""

import math
import time

from mind.limits import trust
from mind.memory import context
from mind.session.choosing import context_of
from mind.session.incongruity import doubt_about
from mind.session.nudge import nudge
from mind.session.outcomes import AgentRun
from mind.session.prompt import compose, thought_of
from mind.session.sitting import Sitting
from storage.guard import mandates
from storage.guard.mandates import Gate
from storage.secrets.masking import mask_secrets, masked_end
from storage.tables import decisions
from storage.tables.steps import Step
from world.hosts import host_named
from world.hosts.contract import APPROVED_CALL, Assignment
from world.workspaces.worktree import Worktree

MAX_SUMMARY_CHARACTERS = 8000
# A laptop may sleep in mid-session, and the timeout does not count that time.
MANDATE_SLACK_SECONDS = 12 * 3600


def build(sitting: Sitting, step: Step) -> None:
    life, session = sitting.life, sitting.session
    step.role, thought = "build", thought_of(life, session)
    related = context.related_memories(life, session, thought.prompt)
    with life.database.lease() as db:
        remembered = context.for_session(life, db, session, related)
        gates = trust.gates(life, db, str(session.mood))
        earlier, request = context_of(db, session)
    if request and not request.fingerprint:
        gates |= dict.fromkeys(request.permissions, "act")
    granted = trust.in_force(gates)
    notes = [*remembered, nudge(life), doubt_about(life, session, thought.prompt)]
    prompt = compose(life, session, sitting.project, granted, earlier, request, notes)
    approved_call = request.fingerprint if request else ""
    if request and approved_call:
        granted |= {*request.permissions, APPROVED_CALL}
    _run_agent(sitting, step, prompt, gates, granted, approved_call)
    session.summary = step.output


def _run_agent(
    sitting: Sitting,
    step: Step,
    prompt: str,
    gates: dict[str, Gate],
    granted: set[str],
    approved_call: str = "",
) -> None:
    life, session, workspace = sitting.life, sitting.session, sitting.workspace
    assert step.role, "an agent's step has a role"
    thought, seconds = thought_of(life, session), math.ceil(sitting.agent_seconds_left)
    git_folder = workspace.shared_git_folder if isinstance(workspace, Worktree) else None
    assignment = Assignment(
        prompt=prompt,
        folder=workspace.working_folder,
        agent=sitting.project.agent.with_changes({"timeout_seconds": seconds}),
        home=life.home,
        session=session.id,
        cap_usd=sitting.usd_left,
        granted=frozenset(granted),
        git_folder=git_folder,
        role=step.role,
        effort=thought.effort,
    )
    kept = [*life.config.work.projects, *filter(None, [session.project, git_folder])]
    expires_at = time.time() + seconds + MANDATE_SLACK_SECONDS
    mandate = mandates.Mandate(
        session.id, workspace.folder, session.branch, kept, gates, expires_at, assignment.is_read_only
    )
    step.host, step.prompt = assignment.agent.host, mask_secrets(prompt)
    mandates.issue(life.home, mandate, approved_call)
    try:
        launch = sitting.programs.launch(assignment)
        workspace.begin()
        step.cost_usd = None  # From here on it costs money, whether or not we learn how much.
        sitting.save(step)
        finished, report = sitting.programs.run_agent(session, assignment, launch)
    finally:
        mandates.withdraw(life.home, session.id)
    step.output, step.cost_usd = masked_end(report.message, MAX_SUMMARY_CHARACTERS), report.cost_usd
    step.input_tokens, step.output_tokens = report.input_tokens, report.output_tokens
    session.duration_seconds = (session.duration_seconds or 0) + finished.seconds
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        calls = [call for call in decisions.of_session(db, session.id) if call.tool != "prompt"]
    if calls or report.used_tools or not host_named(assignment.agent.host).is_always_guarded:
        session.guarded = bool(calls)
    run = AgentRun(
        finished,
        report,
        produces="change" if approved_call else thought.produces,
        made_approved_call=any(c.fingerprint == approved_call != "" and c.verdict == "pass" for c in calls),
        refusals=sum(call.enforced for call in calls),
    )
    sitting.runs.append(run)
    step.result = run.result

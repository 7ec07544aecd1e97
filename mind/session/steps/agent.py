"""The steps that an agent takes: building, repairing, and giving a second opinion."""

from dataclasses import replace

from mind.evidence.examining import Examination
from mind.limits import holds, trust
from mind.memory.context import for_session, related_memories
from mind.session import opinion
from mind.session.agent_runs import AgentRun, Instructions
from mind.session.choosing import earlier_and_request
from mind.session.context import SessionContext
from mind.session.earlier_rounds import about_earlier_rounds
from mind.session.guarded_run import run_under_guard
from mind.session.incongruity import doubt_about
from mind.session.nudge import nudge
from mind.session.project_notes import about_other_work, about_the_target
from mind.session.prompt import (
    about_the_base,
    about_the_earlier_session,
    about_the_reply,
    compose,
    repair_request,
    thought_of,
)
from mind.session.results import Built, Gathered, Reviewed
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.guard.mandates import Gate
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.tables.steps import Step
from world.hosts.contract import APPROVED_CALL
from world.workspaces.worktree import Worktree

WITHHELD: dict[str, Gate] = dict.fromkeys(trust.THRESHOLDS, "off")


def build(context: SessionContext, step: Step) -> Built:
    life, session, project = context.life, context.session, context.project
    step.role, task = "build", thought_of(life, session).prompt
    related = related_memories(life, session, task)
    with life.database.lease() as db:
        remembered = for_session(life, db, session, related)
        gates = trust.gates(life, db, str(session.mood))
        continued, request = earlier_and_request(db, session)
        earlier = about_the_earlier_session(db, continued)
        target, rounds = about_the_target(db, session), list(about_earlier_rounds(db, context))
    if request and not request.fingerprint:
        gates |= dict.fromkeys(request.permissions, "act")
    granted = trust.in_force(gates)
    notes = [
        target,
        about_the_base(context.results.last(Checked), context.workspace.folder),
        about_other_work(life, session),
        *remembered,
    ]
    notes += [nudge(life), doubt_about(life, session, task), about_the_reply(life, session), *rounds]
    usual = first = Instructions(
        compose(life, session, project, granted, earlier, None, notes), gates, granted
    )
    if request and request.fingerprint:
        prompt = compose(life, session, project, granted, earlier, request, notes)
        first = Instructions(
            prompt, gates, granted | {*request.permissions, APPROVED_CALL}, request.fingerprint
        )
    run = run_under_guard(context, step, first)
    session.summary = step.output
    return Built(run, usual)


def repair(context: SessionContext, step: Step) -> Built:
    """Goes on with the agent's conversation. A host that keeps none is told the task again."""
    session, results = context.session, context.results
    step.role, usual = "repair", results.require(Built).instructions
    if results.work.check == "failed":
        request = repair_request(results.require(Examination), results.work)
    else:
        request = opinion.revision_request(results.opinions[-1].reasons)
    reports = tuple(built.run.report for built in results.every(Built))
    if reports[-1].conversation:
        run = run_under_guard(context, step, replace(usual, prompt=request, resumes=reports))
    else:
        run = run_under_guard(context, step, replace(usual, prompt=f"{usual.prompt}\n{request}"))
    session.summary = "\n\n".join(dict.fromkeys(filter(None, [session.summary, step.output])))
    return Built(run, usual)


def second_opinion(context: SessionContext, step: Step) -> Reviewed:
    """A reviewer that fails does not fail the session."""
    step.role, run = "opinion", None
    try:
        run = _run_reviewer(context, step)
    except IntrusiveError as error:
        problem = str(error)
    else:
        if step.output and not run.fault:
            return Reviewed(run, opinion.read(step.output, context.results.work.tip))
        problem = run.fault.reason if run.fault else "the reviewer said nothing."
    is_paused = bool(read_pause(context.life.home).reason)
    step.result, step.output = "interrupted" if is_paused else "failed", mask_secrets(problem)
    return Reviewed(run, problem=step.output, is_paused=is_paused)


def _run_reviewer(context: SessionContext, step: Step) -> AgentRun:
    life, session, work = context.life, context.session, context.results.work
    if not context.can_run_agent:
        raise IntrusiveError("the session's cap or time was used up.")
    with life.database.lease() as db:
        hold = holds.on_host(life, db, context.project.reviewer.host, is_scheduled=True)
    if hold:
        raise IntrusiveError(f"{hold.reason}.")
    task, changes = thought_of(life, session).prompt, context.results.require(Gathered).changes
    instructions = Instructions(
        opinion.request(task, session.summary, work, changes), WITHHELD, granted=set()
    )
    if isinstance(context.workspace, Worktree):
        # On the bench, where a host that does not honour the role still cannot change the work.
        instructions = replace(
            instructions, folder=context.checker.visit(work.tip), root=context.checker.bench.folder
        )
    return run_under_guard(context, step, instructions)

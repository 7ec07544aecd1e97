"""The steps that an agent takes: the author's, and the challenger's."""

from dataclasses import replace

from mind.evidence.checking import can_run
from mind.evidence.examining import Examination
from mind.limits import holds, trust
from mind.memory.context import for_session, related_memories
from mind.session import challenger
from mind.session.agent_runs import AgentRun, Instructions
from mind.session.attempts import about_the_goal
from mind.session.choosing import earlier_and_request
from mind.session.context import SessionContext
from mind.session.earlier_rounds import about_earlier_rounds
from mind.session.guarded_run import run_under_guard
from mind.session.incongruity import doubt_about
from mind.session.nudge import nudge
from mind.session.project_notes import about_conventions, about_other_work, about_the_target
from mind.session.prompt import (
    about_probes,
    about_the_base,
    about_the_earlier_session,
    compose,
    repair_request,
    thought_of,
    with_approved_call,
)
from mind.session.results import Built, FindingsSent, Gathered, Reviewed
from mind.session.steps.probes import MAX_COMMANDS, surplus
from mind.wording import shortened
from mind.work import agenda
from mind.work.reply import CHALLENGERS_LABELS, read_reply
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.guard.mandates import Gate
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.tables.steps import Step
from world.hosts.contract import APPROVED_CALL
from world.sandbox.confinement import NO_SANDBOX

MAX_REMARK_CHARACTERS = 1500
WITHHELD: dict[str, Gate] = dict.fromkeys(trust.THRESHOLDS, "off")


def build(context: SessionContext, step: Step) -> Built:
    life, session, project = context.life, context.session, context.project
    step.role, task = "build", thought_of(life, session).prompt
    related = related_memories(life, session, task)
    with life.database.lease() as db:
        remembered = for_session(life, db, session, related)
        gates = trust.gates(life, db, str(session.mood))
        if item := agenda.item_of(db, session):
            gates |= dict.fromkeys(item.permissions, "act")
        continued, request = earlier_and_request(db, session)
        earlier = about_the_earlier_session(db, continued)
        target, rounds = about_the_target(db, session), list(about_earlier_rounds(db, context))
    if request and not request.fingerprint:
        gates |= dict.fromkeys(request.permissions, "act")
    granted = trust.in_force(gates)
    notes = [
        about_conventions(life, session),
        about_the_base(context.results.last(Checked), context.workspace.folder),
        about_probes(life, session, context.scratch("author")),
        about_other_work(life, session),
        *remembered,
        earlier,
        nudge(life),
        doubt_about(life, session, task),
    ]
    subject, limits = [target, about_the_goal(context)], context.author_limits
    prompt = compose(life, session, project, granted, limits, subject=subject, notes=notes, latest=rounds)
    usual = first = Instructions(prompt, gates, granted)
    if request and request.fingerprint:
        prompt = with_approved_call(prompt, request)
        first = Instructions(
            prompt, gates, granted | {*request.permissions, APPROVED_CALL}, request.fingerprint
        )
    run = run_under_guard(context, step, first)
    session.summary = step.output
    return Built(run, usual)


def repair(context: SessionContext, step: Step) -> Built:
    return _go_on(context, step, repair_request(context.results.require(Examination), context.results.work))


def reconsider(context: SessionContext, step: Step) -> Built:
    return _go_on(context, step, context.results.require(FindingsSent).request)


def _go_on(context: SessionContext, step: Step, request: str) -> Built:
    """Goes on with the agent's conversation. A host that keeps none is told the task again."""
    session, results = context.session, context.results
    step.role, usual = "repair", results.require(Built).instructions
    reports = tuple(built.run.report for built in results.every(Built))
    if reports[-1].conversation:
        run = run_under_guard(context, step, replace(usual, prompt=request, resumes=reports))
    else:
        run = run_under_guard(context, step, replace(usual, prompt=f"{usual.prompt}\n{request}"))
    session.summary = "\n\n".join(dict.fromkeys(filter(None, [session.summary, step.output])))
    return Built(run, usual)


def second_opinion(context: SessionContext, step: Step) -> Reviewed:
    """A challenger that fails does not fail the session."""
    step.role, run = "opinion", None
    try:
        run = _run_challenger(context, step)
        if run.fault or not step.output:
            raise IntrusiveError(run.fault.reason if run.fault else "it said nothing.")
        reply = read_reply(step.output, CHALLENGERS_LABELS)
        faults = reply.commands("fault")
        probes = challenger.pack_probes(context.scratch("challenger")) if faults else b""
    except (IntrusiveError, OSError) as error:
        step.result = "interrupted" if read_pause(context.life.home).reason else "failed"
        step.output = mask_secrets(str(error))
        return Reviewed(run, findings=[f"The work was not challenged: {step.output}"])
    whose = (
        "The challenger said"
        if faults
        else "The challenger gave no command that shows a fault, and only said"
    )
    said = f"{whose}: {shortened(reply.prose, MAX_REMARK_CHARACTERS)}" if reply.prose else ""
    findings = [said or ("" if faults else "The challenger found no fault."), surplus("fault", faults)]
    return Reviewed(run, faults[:MAX_COMMANDS], reply.prose, findings, probes)


def _run_challenger(context: SessionContext, step: Step) -> AgentRun:
    life, session, work, checker = context.life, context.session, context.results.work, context.checker
    if not work.project:
        raise IntrusiveError("work with no project has no commits to run a command on.")
    if not can_run(context.project):
        raise IntrusiveError(NO_SANDBOX)
    if not context.can_run_agent:
        raise IntrusiveError("the session's cap or time was used up.")
    with life.database.lease() as db:
        hold = holds.on_host(life, db, context.project.reviewer.host, is_scheduled=True)
    if hold:
        raise IntrusiveError(f"{hold.reason}.")
    task, changes = thought_of(life, session).prompt, context.results.require(Gathered).changes
    prompt = challenger.request(task, session.summary, work, changes, context.scratch("challenger"))
    try:
        folder = checker.visit(work.tip)
        return run_under_guard(
            context, step, Instructions(prompt, WITHHELD, set(), folder=folder, root=checker.bench.folder)
        )
    finally:
        checker.prepared.forget()

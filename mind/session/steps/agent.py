"""The steps that an agent takes: building, repairing, and giving a second opinion."""

from dataclasses import replace

from mind.limits import holds, trust
from mind.memory import context
from mind.memory.forgotten import without_forgotten
from mind.session import opinion
from mind.session.background import background
from mind.session.bearings import about_other_work, about_the_aim
from mind.session.choosing import context_of
from mind.session.guarded_run import run_under_guard
from mind.session.incongruity import doubt_about
from mind.session.nudge import nudge
from mind.session.prompt import about_the_base, about_the_reply, compose, repair_request, thought_of
from mind.session.sitting import Brief, Sitting
from storage.errors import IntrusiveError
from storage.guard.mandates import Gate
from storage.pause import read_pause
from storage.secrets.masking import mask_secrets
from storage.tables.steps import Step
from world.hosts.contract import APPROVED_CALL
from world.workspaces.worktree import Worktree

WITHHELD: dict[str, Gate] = dict.fromkeys(trust.THRESHOLDS, "off")


def build(sitting: Sitting, step: Step) -> None:
    life, session = sitting.life, sitting.session
    step.role, task = "build", thought_of(life, session).prompt
    related = context.related_memories(life, session, task)
    with life.database.lease() as db:
        remembered = context.for_session(life, db, session, related)
        gates = trust.gates(life, db, str(session.mood))
        earlier, request = context_of(db, session)
        if earlier:
            earlier.summary = without_forgotten(db, earlier.summary, is_reply=True)
        aim, rounds = about_the_aim(db, session), list(background(db, sitting))
    if request and not request.fingerprint:
        gates |= dict.fromkeys(request.permissions, "act")
    granted = trust.in_force(gates)
    notes = [aim, about_the_base(sitting.baseline), about_other_work(life, session), *remembered]
    notes += [nudge(life), doubt_about(life, session, task), about_the_reply(life, session), *rounds]
    brief = sitting.brief = Brief(
        compose(life, session, sitting.project, granted, earlier, None, notes), gates, granted
    )
    if request and request.fingerprint:
        prompt = compose(life, session, sitting.project, granted, earlier, request, notes)
        brief = Brief(prompt, gates, granted | {*request.permissions, APPROVED_CALL}, request.fingerprint)
    run_under_guard(sitting, step, brief)
    session.summary = step.output


def repair(sitting: Sitting, step: Step) -> None:
    """Goes on with the agent's conversation. A host that keeps none is told the task again."""
    brief, work, session = sitting.brief, sitting.gathered_work, sitting.session
    assert brief, "only what was built is repaired"
    step.role, earlier = "repair", tuple(run.report for run in sitting.runs if run.role != "opinion")
    if work.check == "failed":
        sitting.repairs += 1
        request = repair_request(sitting.project, sitting.checked, work)
    else:
        request = opinion.revision_request(sitting.opinions[-1].reasons)
    if earlier[-1].conversation:
        run_under_guard(sitting, step, replace(brief, prompt=request, resumes=earlier))
    else:
        run_under_guard(sitting, step, replace(brief, prompt=f"{brief.prompt}\n{request}"))
    session.summary = "\n\n".join(dict.fromkeys(filter(None, [session.summary, step.output])))


def second_opinion(sitting: Sitting, step: Step) -> None:
    """Whatever comes of it, the work stands: a reviewer that fails is only noted."""
    step.role = "opinion"
    try:
        sitting.opinions.append(_ask_reviewer(sitting, step))
    except IntrusiveError as error:
        if read_pause(sitting.life.home).reason:
            raise
        step.result, step.output = "failed", mask_secrets(str(error))
        sitting.gathered_work.findings.append(f"No second opinion could be had: {step.output}")


def _ask_reviewer(sitting: Sitting, step: Step) -> opinion.Opinion:
    if not sitting.can_run_agent:
        raise IntrusiveError("the session's cap or time was used up.")
    with sitting.life.database.lease() as db:
        hold = holds.on_host(sitting.life, db, sitting.project.reviewer.host, is_scheduled=True)
    if hold:
        raise IntrusiveError(f"{hold.reason}.")
    work, task = sitting.gathered_work, thought_of(sitting.life, sitting.session).prompt
    brief = Brief(
        opinion.request(task, sitting.session.summary, work, sitting.changes), WITHHELD, granted=set()
    )
    if isinstance(sitting.workspace, Worktree):
        # On the bench, where a host that does not honour the role still cannot change the work.
        brief = replace(brief, folder=sitting.checker.visit(work.tip), root=sitting.checker.bench.folder)
    run = run_under_guard(sitting, step, brief)
    if run.fault or not run.message:
        raise IntrusiveError(run.fault.reason if run.fault else "the reviewer said nothing.")
    return opinion.read(run.message, work.tip)

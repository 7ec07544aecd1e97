"""The scout's two parts in a session: fresh leads before the draw, and a second look after the work."""

from datetime import datetime

from mind.day.leads import projects_on_the_agenda
from mind.evidence.examining import Examination
from mind.evidence.mutants import Mutant
from mind.life import Life
from mind.session.choosing import queued_choices
from mind.session.context import SessionContext
from mind.session.records import new_session
from mind.session.results import Gathered, Surveyed
from storage.check_results import Checked
from storage.pause import read_pause
from storage.settings.agent import Slot
from storage.settings.catalog import Thought
from storage.tables.leads import LEADS, Lead
from storage.tables.steps import Step


def _aimed_thoughts(life: Life, slot: Slot) -> list[Thought]:
    return [t for t in life.catalog.thoughts.values() if t.enabled and t.is_aimed and slot in t.slots]


def may_draw_a_lead(life: Life, slot: Slot, planned_at: datetime | None) -> bool:
    """A session that the human starts for an agenda item waits for a survey only if a lead is on the agenda."""
    if not life.config.work.projects or read_pause(life.home).reason:
        return False
    with life.database.lease() as db:
        if projects_on_the_agenda(life, db):
            return True
        if not _aimed_thoughts(life, slot):
            return False
        return bool(planned_at) or not any(queued_choices(life, db, new_session(life, db, slot)))


def scout(life: Life, slot: Slot, planned_at: datetime | None) -> None:
    from mind.scout.surveying import freshen  # With its parsers, which the scheduler does without.

    kinds = {kind for thought in _aimed_thoughts(life, slot) for kind in thought.leads}
    freshen(life, kinds, is_in_a_hurry=bool(planned_at) or slot == "day")


def _lead_of(context: SessionContext) -> Lead | None:
    with context.life.database.lease() as db:
        return LEADS.get(db, context.session.lead) if context.session.lead else None


def mutant_to_kill(context: SessionContext) -> Mutant | None:
    """That of the session's lead, as it stands in the work."""
    from mind.scout import untested

    lead = _lead_of(context)
    return untested.mutant_of(lead, context.results.work.tip) if lead else None


def survey(context: SessionContext, step: Step) -> Surveyed:
    """Looks for the session's lead again, in the work."""
    from mind.scout import afterwards

    results, examination = context.results, context.results.current(Examination)
    if lead := _lead_of(context):
        changes = results.require(Gathered).changes
        step.output = afterwards.what_became_of(
            lead, context.checker, results.work, changes, results.last(Checked), examination
        )
    return Surveyed(step.output)

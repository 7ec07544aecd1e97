"""The scout's two parts in a session: fresh leads before the draw, and a second look after the work."""

from datetime import datetime

from mind.evidence.examining import Examination
from mind.life import Life
from mind.session.choosing import queued_choices
from mind.session.context import SessionContext
from mind.session.records import new_session
from mind.session.results import Gathered, Surveyed
from storage.check_results import Checked
from storage.pause import read_pause
from storage.settings.agent import Slot
from storage.settings.catalog import Thought
from storage.tables.leads import LEADS
from storage.tables.steps import Step


def _aimed_thoughts(life: Life, slot: Slot) -> list[Thought]:
    return [t for t in life.catalog.thoughts.values() if t.enabled and t.is_aimed and slot in t.slots]


def may_draw_a_lead(life: Life, slot: Slot, planned_at: datetime | None) -> bool:
    """A session that the human starts for an agenda item should not wait for a survey."""
    if not (life.config.work.projects and _aimed_thoughts(life, slot)) or read_pause(life.home).reason:
        return False
    with life.database.lease() as db:
        return bool(planned_at) or not any(queued_choices(life, db, new_session(life, db, slot)))


def scout(life: Life, slot: Slot, planned_at: datetime | None) -> None:
    from mind.scout.surveying import freshen  # With its parsers, which the scheduler does without.

    kinds = {kind for thought in _aimed_thoughts(life, slot) for kind in thought.leads}
    freshen(life, kinds, is_in_a_hurry=bool(planned_at) or slot == "day")


def survey(context: SessionContext, step: Step) -> Surveyed:
    """Looks for the session's lead again, in the work."""
    from mind.scout import afterwards

    results, examination = context.results, context.results.current(Examination)
    with context.life.database.lease() as db:
        lead = LEADS.get(db, context.session.lead)
    if lead:
        changes, after = results.require(Gathered).changes, examination.after if examination else None
        step.output = afterwards.what_became_of(
            lead, context.project, results.work, changes, results.last(Checked), after
        )
    return Surveyed(step.output)

"""What the scout has found."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from mind.day.leads import Standing, State, standings
from mind.life import Life
from mind.scout.deciding import find
from mind.wording import counted
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.tables import leads
from storage.tables.leads import SURVEYS, Survey

MEANINGS: dict[State, str] = {
    "open": "A thought may take it.",
    "unapproved": "Someone with no say in the project wrote it, so it waits for your approval.",
    "unconfirmed": "The last survey could not tell whether it is still there, so no thought takes it.",
    "on-agenda": "It is on the agenda.",
    "taken": "A session is at work on it.",
    "waiting": "Work on it waits for your review.",
    "accepted": "You accepted work on it, so it is not taken again.",
    "rejected": "You rejected work on it, so it is not taken again.",
    "resting": "A session on it changed nothing, so it is left alone for a while.",
    "dismissed": "You dismissed it.",
    "gone": "It is no longer in the project.",
}
_SETTLED = ("dismissed", "gone")


@dataclass(frozen=True)
class LeadView:
    id: int
    kind: str
    project: str
    path: str
    line: int | None
    text: str
    evidence: str
    strength: float
    state: State
    found_at: datetime
    # The latest work on it, and the latest session.
    work: int | None
    session: int | None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path


@dataclass(frozen=True)
class ProjectLeads:
    path: str
    summary: str
    problems: list[str]
    leads: list[LeadView]


def _view(life: Life, standing: Standing) -> LeadView:
    lead, state, tries = standing
    facts = (
        lead.path,
        lead.line,
        lead.text,
        lead.evidence,
        round(lead.strength, 2),
        state,
        life.local(lead.found_at),
    )
    work = next((one.work for one in reversed(tries) if one.work), None)
    return LeadView(lead.id, lead.kind, lead.project, *facts, work, tries[-1].session if tries else None)


def projects_named(life: Life, project: str | None) -> list[str]:
    if project and project not in life.config.work.projects:
        raise IntrusiveError(f"{project} is not in work.projects, so the scout does not survey it.")
    return [project] if project else list(life.config.work.projects)


def leads_view(life: Life, project: str | None = None, *, settled_too: bool = False) -> list[ProjectLeads]:
    """Strongest first."""
    with life.database.lease() as db:
        return [_of_project(life, db, path, settled_too) for path in projects_named(life, project)]


def lead_view(life: Life, lead_id: int) -> LeadView:
    with life.database.lease() as db:
        lead = find(db, lead_id)
        return _view(life, *standings(life, db, lead.project, [lead]))


def _of_project(life: Life, db: Connection, path: str, settled_too: bool) -> ProjectLeads:
    survey = SURVEYS.get(db, path)
    found = standings(life, db, path, leads.of_project(db, path) if settled_too else None)
    found.sort(key=lambda standing: (standing.state in _SETTLED, -standing.lead.strength))
    present = [standing for standing in found if standing.state not in _SETTLED]
    views = [_view(life, standing) for standing in (found if settled_too else present)]
    return ProjectLeads(path, _summary(life, path, survey, present), _problems(survey), views)


def _summary(life: Life, path: str, survey: Survey | None, present: list[Standing]) -> str:
    if survey is None:
        return f"{path} has not been surveyed yet. `intrusive leads --refresh` does that."
    kinds = Counter(standing.lead.kind for standing in present)
    tally = f" ({', '.join(f'{count} {kind}' for kind, count in kinds.most_common())})" if kinds else ""
    commit = f" at {survey.commit[:10]}" if survey.commit else ""
    return f"{path}{commit}, on {life.local(survey.at):%a %-d %b at %H:%M}: {counted(len(present), 'lead')}{tally}."


def _problems(survey: Survey | None) -> list[str]:
    unread, left_out = (survey.unread, survey.left_out) if survey else ({}, {})
    return [
        *(f"Not read ({source}): {why}" for source, why in unread.items()),
        *(f"{count:,} weaker leads of the kind {kind} were left out." for kind, count in left_out.items()),
    ]

"""A red light opens an incident and tells the human once. The incident closes when the light is no longer red."""

from collections.abc import Sequence
from datetime import timedelta

from mind.health.checks import Check
from mind.life import Life
from mind.messages import tell
from storage.db.database import Connection
from storage.secrets.masking import mask_secrets
from storage.tables import incidents, outbox
from storage.tables.incidents import INCIDENTS, Incident

# The very same fault, back this soon, never really went away.
RELAPSE_WITHIN = timedelta(hours=1)


def follow(life: Life, db: Connection, checks: Sequence[Check], *, are_all: bool = False) -> bool:
    """Whether one was opened. With `are_all`, a part that has no check is gone, and its incident closes too."""
    red = {check.part: check for check in reversed(checks) if check.light == "red"}
    seen = {check.part for check in checks}
    for incident in incidents.open_incidents(db):
        if check := red.pop(incident.part, None):
            if _take_cause(incident, check):
                INCIDENTS.save(db, incident)
        elif are_all or incident.part in seen:
            incident.closed_at = life.now()
            INCIDENTS.save(db, incident)
            outbox.drop_unsent(db, _topic(incident))
    for check in red.values():
        _open(life, db, check)
    return bool(red)


def _open(life: Life, db: Connection, check: Check) -> None:
    detail = _cause(check)
    incident = incidents.closed_since(db, detail, life.now() - RELAPSE_WITHIN)
    incident = incident or Incident(INCIDENTS.next_id(db), check.part, life.now(), detail)
    incident.closed_at = None
    _take_cause(incident, check)
    INCIDENTS.save(db, incident)
    tell(life, db, _topic(incident), f"{life.config.agent.name} needs you. {detail}")


def _cause(check: Check) -> str:
    return mask_secrets(str(check))


def _take_cause(incident: Incident, check: Check) -> bool:
    """Whether it has changed."""
    first, before = incident.first_detail or incident.detail, incident.detail
    incident.detail = _cause(check)
    incident.first_detail = None if first == incident.detail else first
    return incident.detail != before


def _topic(incident: Incident) -> str:
    return f"incident {incident.id}"

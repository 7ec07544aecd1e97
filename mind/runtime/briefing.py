"""Sends the morning brief, once a day."""

from mind.life import Life
from mind.messages import BRIEF_TOPIC, tell
from mind.reports.brief import brief_view
from mind.runtime.pulse import watch
from storage.tables.days import DAYS
from storage.tables.outbox import was_queued
from world.channels import enabled_channels


def send_brief(life: Life, text: str) -> None:
    if life.config.notify.morning_brief:
        with life.database.lease() as db:
            tell(life, db, _topic(life), text)


def send_if_missed(life: Life) -> None:
    """Sends today's brief if the ritual died after drawing the mood, since that ritual is not run again."""
    if not (life.config.notify.morning_brief and enabled_channels(life.config.notify)):
        return
    with life.database.lease() as db:
        day, was_sent = DAYS.get(db, life.today()), was_queued(db, _topic(life))
    if day and day.ritual_at and not was_sent:
        send_brief(life, brief_view(life, watch(life)).text)


def _topic(life: Life) -> str:
    return f"{BRIEF_TOPIC} {life.today()}"

"""Telling the human. A message is stored first, and is tried until it has been sent or refused for good."""

from contextlib import suppress
from datetime import timedelta

from filelock import Timeout

from mind.calendar import is_quiet
from mind.life import Life
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.invocation import runnable
from storage.locks import lock
from storage.secrets.masking import mask_for_sending, mask_secrets
from storage.tables.outbox import OUTBOX, Message, drop_message, unsent, was_queued
from world.channels import RefusedError, SendError, destinations, kind_of, pieces, recipient, send

BRIEF_TOPIC = "brief"
FIRST_RETRY = timedelta(minutes=1)
SLOWEST_RETRY = timedelta(hours=1)


def tell(life: Life, db: Connection, topic: str, text: str) -> None:
    channels = destinations(life.config.notify, life.home)
    if channels and not was_queued(db, topic):
        for channel in channels:
            for piece in pieces(channel, runnable(mask_for_sending(text), life.home)):
                OUTBOX.save(db, Message(OUTBOX.next_id(db), topic, channel, piece, life.now(), life.now()))


def deliver(life: Life) -> None:
    """Sends what is due, in order on each channel. If another process is at it, that one will do."""
    channels = set(destinations(life.config.notify, life.home))
    if not channels:
        return
    with suppress(Timeout), lock(life.home, "outbox", wait_seconds=0):
        with life.database.lease() as db:
            _readdress(life, db, channels)
            waiting = unsent(db)
        for message in waiting:
            is_held = is_quiet(life.now(), life.config.schedule) and not message.topic.startswith(BRIEF_TOPIC)
            is_refused = message.refused_by == recipient(message.channel, life.config.notify)
            if message.channel in channels and not (is_held or is_refused):
                if message.not_before > life.now() or not _try(life, message):
                    channels.remove(message.channel)


def _readdress(life: Life, db: Connection, channels: set[str]) -> None:
    """What waited for an address that was since corrected or removed goes to those that have not had it."""
    for message in unsent(db):
        heirs = [channel for channel in channels if kind_of(channel) == kind_of(message.channel)]
        if heirs and message.channel not in heirs:
            for channel in heirs:
                if not OUTBOX.first(db, "WHERE topic = ? AND channel = ?", message.topic, channel):
                    copy = Message(
                        OUTBOX.next_id(db),
                        message.topic,
                        channel,
                        message.text,
                        message.created_at,
                        life.now(),
                    )
                    OUTBOX.save(db, copy)
            drop_message(db, message.id)


def _try(life: Life, message: Message) -> bool:
    """Whether the next message on its channel may go."""
    message.attempts, message.refused_by = message.attempts + 1, ""
    try:
        send(message.channel, message.text, life.config.notify, life.home)
        message.sent_at, message.error = life.now(), ""
    except RefusedError as error:
        message.error, message.not_before = mask_secrets(str(error)), life.now()
        message.refused_by = recipient(message.channel, life.config.notify)
    except IntrusiveError as error:
        asked = timedelta(seconds=min(error.wait_seconds, 86400) if isinstance(error, SendError) else 0)
        backoff = min(FIRST_RETRY * 2 ** min(message.attempts - 1, 10), SLOWEST_RETRY)
        message.error, message.not_before = mask_secrets(str(error)), life.now() + max(asked, backoff)
    with life.database.lease() as db:
        OUTBOX.save(db, message)
    return bool(message.sent_at or message.refused_by)

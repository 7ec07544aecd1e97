"""The light over the last few days, and the incidents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

from mind.life import Life
from storage.invocation import runnable
from storage.stack import SCHEDULER_STALE, WORKER_STALE, last_beat, running_stack
from storage.tables import heartbeats, incidents
from storage.tables.heartbeats import HEARTBEAT_EVERY, Heartbeat
from storage.tables.incidents import Incident
from world.processes import megabytes_of_tree

SPAN = timedelta(days=3)
SILENT = "asleep or stopped"


@dataclass(frozen=True)
class Stretch:
    start: datetime
    end: datetime
    # A light, or SILENT.
    state: str


@dataclass(frozen=True)
class HealthHistory:
    # From the first heartbeat in SPAN until now, with no hole.
    stretches: list[Stretch]
    heartbeats: list[Heartbeat]
    # All of them: the open ones, and then the newest.
    incidents: list[Incident]
    stack_megabytes: float | None


def health_history(life: Life) -> HealthHistory:
    now = life.now()
    with life.database.lease() as db:
        beats, past = heartbeats.between(db, now - SPAN, now), incidents.latest(db)
        earlier = heartbeats.last_before(db, now - SPAN)
    beat, stack = last_beat(life.home), running_stack(life.home)
    patience = WORKER_STALE if beat and beat.by_worker else HEARTBEAT_EVERY + SCHEDULER_STALE
    heard = list(_heard([earlier, *beats] if earlier else beats, now, patience))
    return HealthHistory(
        [*map(life.localised, _with_incidents(heard, past, now))],
        [*map(life.localised, beats)],
        [_to_show(life, incident) for incident in past],
        megabytes_of_tree(stack.pid) if stack else None,
    )


def _heard(beats: list[Heartbeat], now: datetime, patience: timedelta) -> Iterator[Stretch]:
    """The spans that heartbeats cover. A span counts only if the next heartbeat came on time."""
    for beat, until in zip(beats, [*(later.at for later in beats[1:]), now], strict=False):
        vouched = until if until - beat.at <= patience else beat.at + HEARTBEAT_EVERY / 2
        yield Stretch(beat.at, vouched, beat.light)
        yield Stretch(vouched, until, SILENT)


def _with_incidents(heard: list[Stretch], past: list[Incident], now: datetime) -> list[Stretch]:
    """Paints each incident red over the spans, since a part that has stopped often records no heartbeat."""
    outages = [(i.opened_at, i.closed_at or now) for i in past if (i.closed_at or now) > now - SPAN]
    stretches: list[Stretch] = []
    for whole in heard:
        first = max(whole.start, now - SPAN)
        if first >= whole.end:
            continue
        inner = {edge for outage in outages for edge in outage if first < edge < whole.end}
        for start, end in pairwise([first, *sorted(inner), whole.end]):
            state = "red" if any(began <= start < ended for began, ended in outages) else whole.state
            if stretches and stretches[-1].state == state:
                start = stretches.pop().start
            stretches.append(Stretch(start, end, state))
    return stretches


def _to_show(life: Life, incident: Incident) -> Incident:
    now, first = (
        detail and runnable(detail.removeprefix(f"{incident.part}: "), life.home)
        for detail in (incident.detail, incident.first_detail)
    )
    return replace(life.localised(incident), detail=now or "", first_detail=first)

"""The brief, and sending what waits in the outbox."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from mind import messages
from mind.life import Life
from mind.reports.brief import brief_view
from mind.runtime import briefing, pulse


@task(name="Write the brief", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5)
def write_brief(life: Life) -> str:
    text = brief_view(life, pulse.watch(life)).text
    briefing.send_brief(life, text)
    return text


@task(name="Send a brief that was missed", cache_policy=NO_CACHE, retries=1, retry_delay_seconds=5)
def send_missed_brief(life: Life) -> None:
    briefing.send_if_missed(life)


# The outbox keeps its own count of tries, so Prefect need not.
@task(name="Send messages", cache_policy=NO_CACHE)
def deliver_messages(life: Life) -> None:
    messages.deliver(life)

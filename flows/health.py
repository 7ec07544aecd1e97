"""The hourly health check."""

from prefect import flow

from mind.health.checks import worst_light
from mind.life import Life
from mind.runtime import outage
from storage.errors import DatabaseError
from storage.home import Home
from tasks.artifacts import publish_health
from tasks.health import award_achievements, check_health, stand_in_for_scheduler, sync_waiting_work
from tasks.messages import deliver_messages, send_missed_brief
from tasks.runs import HEALTH_FLOW


@flow(name=HEALTH_FLOW, flow_run_name="Health")
def health() -> str:
    """Checks every part, opens and closes incidents, and awards achievements. Returns the light."""
    life = Life(Home.locate())
    try:
        stand_in_for_scheduler(life)
        # Trouble in a project or a broken file is a yellow light, and stops nothing else.
        sync_waiting_work(life, return_state=True)
        checks = check_health(life)
        award_achievements(life, return_state=True)
        send_missed_brief(life)
        deliver_messages(life)
    except DatabaseError as error:
        checks = outage.report(life, error)
    publish_health(checks)
    return worst_light(checks)

"""The step of the scout. It loads its parsers only when it runs, because the scheduler imports every flow."""

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from mind.life import Life


@task(name="Survey a project", cache_policy=NO_CACHE)
def survey_project(life: Life, path: str) -> None:
    from mind.scout.surveying import before_the_night

    for source, why in before_the_night(life, path).unread.items():
        get_run_logger().warning("%s, %s: %s", path, source, why)

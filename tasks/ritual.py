"""The steps of the morning ritual. Each is safe to repeat, so each may be retried."""

from typing import Any
from urllib.parse import urlsplit

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from mind.day import ritual
from mind.day.mood import Signs
from mind.life import Life
from mind.limits import hardware
from mind.memory import context
from mind.work import freshness, workspaces
from storage.locks import lock
from storage.settings.catalog import Topic
from storage.tables.days import Day
from world.news import fetch_topics
from world.weather import Weather, fetch_weather
from world.web import SourceUnreachableError


def _worth_retrying(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, SourceUnreachableError)


_SOURCE: dict[str, Any] = {"retries": 1, "retry_delay_seconds": 2, "retry_condition_fn": _worth_retrying}


@task(name="Read the weather", cache_policy=NO_CACHE, **_SOURCE)
def read_weather(life: Life) -> Weather:
    return fetch_weather(life.config.weather)


@task(name="Read a feed", cache_policy=NO_CACHE, **_SOURCE)
def read_feed(life: Life, index: int) -> tuple[list[Topic], str]:
    # By index, since a private feed's address is a secret.
    return fetch_topics(life.config.news.feeds[index], life.now())


def read_signs(life: Life) -> Signs:
    """Asks every enabled source at once. One that fails becomes a note."""
    feeds = life.config.news.feeds if life.config.news.enabled else []
    readings = [read_feed.submit(life, index) for index in range(len(feeds))]
    signs = Signs(strains=list(hardware.strains(life)))
    if life.config.weather.enabled:
        weather = read_weather.submit(life).result(raise_on_failure=False)
        if isinstance(weather, BaseException):
            signs.notes.append(f"weather: {weather}")
        else:
            signs.skies, signs.celsius, signs.place = weather.skies, weather.celsius, weather.place
    topics: list[Topic] | None = None
    for url, future in zip(feeds, readings, strict=True):
        reading = future.result(raise_on_failure=False)
        if isinstance(reading, BaseException):
            remark = str(reading)
        else:
            topics, remark = (topics or []) + reading[0], reading[1]
        if remark:
            signs.notes.append(f"news from {urlsplit(url).hostname}: {remark}")
    if topics is not None:
        signs.topics = sorted(set(topics)) or ["quiet"]
    return signs


@task(name="Draw a mood and plan the day", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=5)
def hold_ritual(life: Life, signs: Signs) -> Day:
    day = ritual.hold(life, signs)
    context.publish(life)
    return day


@task(name="Clear rejected work", cache_policy=NO_CACHE, retries=1, retry_delay_seconds=5)
def clear_rejected_work(life: Life) -> None:
    workspaces.expire_rejected(life)


@task(name="Look over waiting work", cache_policy=NO_CACHE)
def look_over_waiting_work(life: Life) -> None:
    with lock(life.home, "look-over"):
        for line in freshness.look_over(life):
            get_run_logger().info("%s", line)

import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.settings.services import WeatherSettings
from tests.support.web import feed_reply, weather_reply
from world.news import read_topics, topic_of
from world.weather import fetch_weather, read_weather
from world.web import SourceError, download

NOW = datetime(2026, 6, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("reply", "skies"),
    [
        (weather_reply(113, 25), ["clear", "warm"]),
        (weather_reply(338, -4, wind=45), ["snow", "cold", "wind"]),
        (weather_reply(149), ["fog"]),
        (weather_reply(999), []),
        (json.dumps({"data": json.loads(weather_reply(302))}), ["rain"]),
    ],
)
def test_weather_is_judged_by_its_code_and_numbers(reply, skies):
    assert read_weather(reply.encode()).skies == skies


@pytest.mark.parametrize(
    "reply", ["", "Unknown location; please try ~1,2", "[]", '{"current_condition": []}']
)
def test_a_reply_that_is_no_report_is_a_source_error(reply):
    with pytest.raises(SourceError, match="not a weather report"):
        read_weather(reply.encode())


def test_the_place_stays_one_part_of_the_address(web):
    web.serve("/", weather_reply())
    assert fetch_weather(WeatherSettings(url=web.url, location="São Paulo/?x")).place == "Bergen"
    assert web.requests[0].path == "/S%C3%A3o%20Paulo%2F%3Fx?format=j1"


def test_topics_match_whole_words():
    assert topic_of("Rain said to wait for award in software") is None
    assert (topic_of("New AI model"), topic_of("War ends"), topic_of("Cat rescued")) == (
        "ai",
        "crisis",
        "feel-good",
    )


def test_a_cut_off_feed_gives_what_it_has_and_a_frozen_one_is_remarked_on():
    assert read_topics(feed_reply("Election day", "Bitcoin").encode()[:-40], NOW)[0] == ["politics"]
    frozen = feed_reply("Quiet", published="Mon, 01 Jun 2026 00:00:00 GMT")
    assert read_topics(frozen.encode(), NOW) == ([], "its newest item is 9 days old")


def test_a_reply_that_names_a_local_file_is_not_followed(tmp_path):
    (tmp_path / "feed.xml").write_text(feed_reply("War"))
    with pytest.raises(SourceError, match="not a feed"):
        read_topics(bytes(tmp_path / "feed.xml"), NOW)


@given(st.integers(0, 200), st.binary(max_size=30))
def test_a_damaged_reply_never_raises_anything_else(cut, noise):
    for read, reply in (
        (read_weather, weather_reply()),
        (lambda body: read_topics(body, NOW), feed_reply("War")),
    ):
        try:
            assert read(reply.encode()[:cut] + noise + reply.encode()[cut:])
        except SourceError as error:
            assert str(error)


def test_a_dripping_server_is_given_up_on(web):
    web.routes["/"] = lambda _: (200, (time.sleep(0.1) or "x" for _ in range(100)))
    with pytest.raises(SourceError, match="no full reply"):
        download(web.url, deadline_seconds=0.5)


def test_an_enormous_reply_is_refused_and_errors_hide_the_address(web):
    with pytest.raises(SourceError, match="larger than"):
        download(web.serve("/big", "x" * 4_000_000))
    with pytest.raises(SourceError, match=r"^answered with status 404$"):
        download(f"{web.url}/feed?key=private")


def test_an_atom_feed_is_as_old_as_its_latest_update():
    entry = "<entry><title>Election day</title><updated>2026-06-01T00:00:00Z</updated></entry>"
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    assert read_topics(feed.encode(), NOW) == (["politics"], "its newest item is 9 days old")
    revised = feed.replace("06-01", "06-10").replace(
        "</entry>", "<published>2020-01-01T00:00:00Z</published></entry>"
    )
    assert read_topics(revised.encode(), NOW) == (["politics"], "")

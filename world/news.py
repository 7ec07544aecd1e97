"""Turns headlines into topics. The headlines themselves go no further than this module."""

import calendar
import io
import re
from datetime import datetime, timedelta

import feedparser

from storage.settings.catalog import Topic
from world.web import SourceError, download

HEADLINES_PER_FEED = 8
STALE_AFTER = timedelta(days=3)

_WORDS: dict[Topic, str] = {
    "ai": r"ai|a\.i|llms?|artificial intelligence|machine learning|openai|chatgpt|neural net\w*",
    "breakthrough": r"breakthroughs?|innovat\w+|discover\w*|invent(?:s|ed|ions?)?",
    "crisis": r"wars?|conflicts?|cris[ie]s|attack\w*|emergency|earthquakes?|floods?",
    "politics": r"elections?|politic\w+|governments?|polic(?:y|ies)|vot(?:e[sd]?|ers|ing)|parliament",
    "crypto": r"bitcoin|crypto(?:currenc\w+)?|blockchain|ethereum",
    "feel-good": r"rescue[sd]?|helped|charity|celebrat\w+|reunited?|achievements?",
}


def fetch_topics(url: str, now: datetime) -> tuple[list[Topic], str]:
    return read_topics(download(url), now)


def read_topics(body: bytes, now: datetime) -> tuple[list[Topic], str]:
    """The topic of each headline that has one, and a remark if the feed seems frozen."""
    try:
        # Given plain bytes, feedparser would first try them as the name of a local file.
        feed = feedparser.parse(io.BytesIO(body))
    except (ValueError, OverflowError, RecursionError):
        raise SourceError("the reply is not a feed") from None
    if not feed.get("version"):
        raise SourceError("the reply is not a feed")
    titles = list(dict.fromkeys(entry["title"] for entry in feed.entries if entry.get("title")))
    if not titles:
        raise SourceError("the feed is empty")
    # An Atom entry has to say when it was updated, and need not say when it was published.
    stamps = (
        entry.get(key)
        for entry in feed.entries
        for key in ("published_parsed", "updated_parsed")
        if key in entry
    )
    dates = [calendar.timegm(stamp) for stamp in stamps if stamp]
    age = timedelta(seconds=now.timestamp() - max(dates, default=now.timestamp()))
    remark = f"its newest item is {age.days} days old" if age > STALE_AFTER else ""
    return [topic for title in titles[:HEADLINES_PER_FEED] if (topic := topic_of(title))], remark


def topic_of(headline: str) -> Topic | None:
    matching = (topic for topic, words in _WORDS.items() if re.search(rf"\b(?:{words})\b", headline, re.I))
    return next(matching, None)

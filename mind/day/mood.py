"""The morning draw."""

from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from itertools import takewhile
from random import Random
from typing import get_args

from mind.calendar import ONE_DAY
from mind.day import influence
from mind.day.odds import Candidate, chances, draw, explained
from mind.life import Life
from mind.wording import as_sentence, joined
from storage.db.database import Connection
from storage.settings.catalog import Mood, Night, Sky, Strain, Topic, Weekday
from storage.tables import sessions
from storage.tables.days import DAYS, Day, days_before
from storage.tables.sessions import Session

ENTROPY_WINDOW = timedelta(days=7)
ENTROPY_REPEATS = 3
SPIRAL_DAYS = 3
SPIRAL_WEIGHT = 0.01
USUAL_SENSITIVITY = 5
_WEATHER_WORDS = {"rain": "rainy", "snow": "snowy", "storm": "stormy", "fog": "foggy", "wind": "windy"}
_STRAIN_WORDS = {
    "busy": "a busy machine",
    "low-battery": "battery power",
    "low-disk": "a full disk",
    "hot": "a hot machine",
}


@dataclass
class Signs:
    """What the outside world contributes: categories and numbers, and notes on sources that failed."""

    skies: list[Sky] = field(default_factory=list)
    celsius: int | None = None
    place: str = ""
    topics: list[Topic] = field(default_factory=list)
    strains: list[Strain] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def judge_night(night: list[Session]) -> Night | None:
    results = [session for session in night if session.slot == "night" and session.has_result]
    if not results:
        return None
    high = sum(session.energy > 0 for session in results) >= 0.6 * len(results)
    low = sum(session.energy < 0 for session in results) >= 0.6 * len(results)
    half_done = 2 * sum(session.status == "done" for session in results) >= len(results)
    if len(results) >= 3 and half_done and not low:
        return "productive"
    return "slow" if low or (len(results) < 3 and not high) else None


def weigh_moods(
    moods: dict[str, Mood],
    day: date,
    earlier: list[Day],
    signs: Signs,
    night: Night | None,
    weather_sensitivity: int = USUAL_SENSITIVITY,
    news_sensitivity: int = USUAL_SENSITIVITY,
) -> list[Candidate]:
    """Each enabled mood with the factors of its weight. `earlier` is newest first."""
    weekday: Weekday = get_args(Weekday)[day.weekday()]
    this_week = [past.mood for past in earlier if day - past.day <= ENTROPY_WINDOW]
    candidates = []
    for mood_id, mood in moods.items():
        if not mood.enabled:
            continue
        candidate = Candidate(mood_id, mood.weight)
        if (repeats := this_week.count(mood_id)) >= ENTROPY_REPEATS:
            candidate.weigh("entropy", 0.5, f"its {repeats} days this week")
        if (run := len(list(takewhile(mood_id.__eq__, this_week)))) >= SPIRAL_DAYS and candidate.weight:
            candidate.weigh("spiral", min(1, SPIRAL_WEIGHT / candidate.weight), f"its {run} days in a row")
        candidate.weigh("weekday", mood.weekdays.get(weekday, 1), f"{day:%A}")
        for sky in signs.skies:
            tilt = mood.weather.get(sky, 1) ** (weather_sensitivity / USUAL_SENSITIVITY)
            candidate.weigh("weather", tilt, f"{_WEATHER_WORDS.get(sky, sky)} weather")
        for topic in signs.topics:
            tilt = mood.news.get(topic, 1) ** (news_sensitivity / USUAL_SENSITIVITY)
            candidate.weigh("news", tilt, f"{'AI' if topic == 'ai' else topic} news")
        for strain in signs.strains:
            candidate.weigh("machine", mood.machine.get(strain, 1), _STRAIN_WORDS[strain])
        if night:
            candidate.weigh("last night", mood.last_night.get(night, 1), f"a {night} night")
        candidates.append(candidate)
    return candidates


def reason_for(winner: Candidate, candidates: list[Candidate]) -> str:
    chance = chances(candidates)[winner.id]
    notes = [
        (f.multiplier, "your verdicts on its past days" if f.name == "learned" else f.note)
        for f in winner.factors
    ]
    helped = [note for multiplier, note in notes if multiplier > 1]
    hindered = [note for multiplier, note in notes if multiplier < 1]
    sentences = [f"The chance of this mood today was {f'{chance:.0%}' if chance >= 0.01 else 'under 1%'}."]
    for notes_of_one_kind, effect in ((helped, "likelier"), (hindered, "less likely")):
        if notes_of_one_kind:
            sentences.append(as_sentence(f"{joined(notes_of_one_kind)} made it {effect}"))
    return " ".join(sentences)


def draw_day(life: Life, db: Connection, day: date, signs: Signs, roll: float) -> Day:
    night = judge_night(sessions.of_day(db, day - ONE_DAY))
    earlier = days_before(db, day, ENTROPY_WINDOW.days)
    sensitivities = life.config.weather.sensitivity, life.config.news.sensitivity
    candidates = weigh_moods(life.catalog.moods, day, earlier, signs, night, *sensitivities)
    influence.apply(candidates, influence.weights_in(life, db, "mood"))
    influence.favour_absent_moods(life, db, candidates, day)
    # The user's multipliers can zero every weight, and a day still needs a mood.
    if not any(candidate.weight for candidate in candidates):
        candidates = [Candidate(candidate.id, candidate.base) for candidate in candidates]
    winner = draw(candidates, roll)
    assert winner, "the catalog holds a mood with weight"
    flavour = life.rng.choice(life.catalog.moods[winner.id].flavour or [""])
    reason = reason_for(winner, candidates)
    return Day(day, winner.id, reason, flavour, roll, explained(candidates), signs=asdict(signs))


def todays(life: Life, db: Connection) -> Day:
    """Today's record, drawn and stored if need be. The ritual adds weather and news to the same roll."""
    day = life.today()
    return DAYS.get(db, day) or DAYS.save(db, draw_day(life, db, day, Signs(), life.rng.random()))


def wake(life: Life) -> None:
    """Stores today's mood before it is shown, so that it stays as shown."""
    with life.database.lease() as db:
        todays(life, db)


def as_it_stands(life: Life, db: Connection) -> Day:
    """Today's record, without writing. If there is none yet, an unsaved draw stands in."""
    day = life.today()
    return DAYS.get(db, day) or draw_day(life, db, day, Signs(), Random(day.toordinal()).random())

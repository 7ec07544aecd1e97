"""The simulated human, who has a hidden taste for each thought and gives verdicts as a real one does."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

from mind.life import Life
from mind.limits import pausing
from mind.simulation.script import any_line
from mind.work import review
from storage.errors import BadFileError
from storage.files import parse_toml, read_text
from storage.pause import read_pause
from storage.settings.validation import did_you_mean
from storage.tables import reviews
from storage.tables.sessions import Session
from storage.tables.work import waiting_work

TASTE_RANGE = (0.1, 0.9)
INDIFFERENT = 0.5


def any_tastes(thoughts: Iterable[str], rng: Random) -> dict[str, float]:
    return {name: rng.uniform(*TASTE_RANGE) for name in thoughts}


def read_tastes(path: Path, thoughts: Iterable[str]) -> dict[str, float]:
    """Reads each thought's chance of acceptance, from JSON or from a .toml file."""
    text, known = read_text(path), list(thoughts)
    try:
        given = parse_toml(text, path) if path.suffix.lower() == ".toml" else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadFileError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(given, dict):
        raise BadFileError(f'{path}: expected an object such as {{"{known[0]}": 0.8}}')
    for name, chance in given.items():
        if name.strip().lower() not in known:
            raise BadFileError(f"{path}: {name} is not a thought; {did_you_mean(name.lower(), known)}")
        if isinstance(chance, bool) or not isinstance(chance, int | float) or not 0 <= chance <= 1:
            raise BadFileError(f"{path}: {name}: expected a chance from 0 to 1, but found {chance!r:.40}")
    return {name.strip().lower(): chance for name, chance in given.items()}


class Human:
    def __init__(self, life: Life, tastes: Mapping[str, float], rng: Random, visit_every: int = 1) -> None:
        """`visit_every` is the number of days between their reviews, or 0 for never."""
        self.tastes, self._visit_every = tastes, visit_every
        self._life, self._rng = life, rng
        self._liked: set[int] = set()

    def will_like(self, session: Session) -> bool:
        if is_liked := self._rng.random() < self.tastes.get(str(session.thought), INDIFFERENT):
            self._liked.add(session.id)
        return is_liked

    def likes(self, session: int) -> bool:
        return session in self._liked

    def react_to(self, session: Session) -> None:
        """Rates a finished pop-in, if the human comes daily, and lifts any pause."""
        if self._visit_every == 1 and session.status == "done" and not session.changes:
            review.rate(self._life, session.id, session.id in self._liked)
        if read_pause(self._life.home).reason:
            pausing.resume(self._life)

    def visits_on(self, day_number: int) -> bool:
        return self._visit_every > 0 and day_number % self._visit_every == 0

    def go_through_review(self) -> None:
        """Judges the work, and grants every request. Work on a real project is left for a real human."""
        with self._life.database.lease() as db:
            real = {work.id for work in waiting_work(db) if work.project}
            waiting = [item for item in reviews.pending(db) if item.id not in real]
        for item in waiting:
            if item.kind != "work" or item.session in self._liked:
                review.accept(self._life, item.id)
            else:
                review.reject(self._life, item.id, any_line(self._rng, "objections"))

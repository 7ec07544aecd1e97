"""Lives day after day in a scratch home, by the same steps as the flows."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, get_args

import tomlkit

from mind.calendar import ONE_DAY, ritual_time
from mind.day import ritual
from mind.day.mood import Signs
from mind.evolution.cycle import Cycle, evolve
from mind.life import Life
from mind.session.programs import Programs
from mind.session.sequence import hold_session
from mind.simulation.agent import ScriptedPrograms
from mind.simulation.human import Human, any_tastes
from mind.work import workspaces
from storage.db.in_memory import InMemoryDatabase
from storage.files import merge_tables, read_toml, write_atomically
from storage.home import Home
from storage.settings.agent import Permission, Slot
from storage.tables.days import pending_plan
from storage.tables.sessions import Session

# Fixed, because the weekday sways the mood, and a seed must give the same life on any date.
FIRST_DAY = date(2026, 1, 5)
# Settings that any home can have. Nothing is spent, and a script reads no prompt.
SCRIPTED = {
    "budget": {"sessions_per_day": 1000, "usd_per_day": 1000, "usd_per_month": 100_000},
    "memory": {"prompt_characters": 0},
}


@dataclass(frozen=True)
class SessionRow:
    """One simulated session. Days are numbered from 1."""

    day: int
    thought: str
    slot: Slot
    mood: str
    accepted: bool


def copy_settings(home: Home, like: Life, changes: dict[str, Any]) -> None:
    """Copies the moods, thoughts, schedule and queue limit, and nothing that could reach the outside world."""
    agent = like.config.agent
    settings = {
        "agent": {"name": agent.name, "preset": agent.preset, "timeout_seconds": agent.timeout_seconds},
        "schedule": like.config.schedule.model_dump(mode="json", exclude_none=True),
        "autonomy": {"level": "full", "permissions": list(get_args(Permission))},
        "evolution": {"mode": "full"},
        "work": {"check": "the project's tests", "repairs": 0, "max_waiting": like.config.work.max_waiting},
        "hardware": {"awareness": "oblivious"},
    }
    # Any host but `manual` has its sessions dispatched. Neither this one nor the check is ever started.
    settings["agent"] |= {"host": "command", "command": ["true"]}
    home.folder()
    write_atomically(home.config, tomlkit.dumps(merge_tables(settings, changes)))
    for source, copy in ((like.home.moods, home.moods), (like.home.thoughts, home.thoughts)):
        if Path(source).exists():
            shutil.copyfile(source, copy)
        else:
            Path(copy).unlink(missing_ok=True)


def let_thoughts_run_anywhere(home: Home, like: Life) -> None:
    """The scripted agent works in empty folders, so its thoughts file asks for no project and no lead."""
    anywhere = {name: {"needs_project": False, "needs_lead": False} for name in like.catalog.thoughts}
    write_atomically(home.thoughts, tomlkit.dumps(merge_tables(read_toml(like.home.thoughts), anywhere)))


class Simulation:
    def __init__(
        self,
        home: Home,
        seed: int,
        tastes: Mapping[str, float] | None = None,
        first_day: date = FIRST_DAY,
        visit_every: int = 1,
    ) -> None:
        self.database = InMemoryDatabase(home)
        self.life = Life(home, lambda: self.now, Random(f"life {seed}"), self.database)
        thoughts = self.life.catalog.thoughts
        self.rng = Random(f"world {seed}")
        tastes = any_tastes(thoughts, self.rng) if tastes is None else tastes
        self.human = Human(self.life, tastes, self.rng, visit_every)
        self.day, self._day_number = first_day - ONE_DAY, 0
        self.now = ritual_time(first_day, self.life.config.schedule)
        self.last_cycle = Cycle()
        self._programs = ScriptedPrograms(self.life, self.human, self.rng, self.pass_time)

    def live_day(self) -> list[SessionRow]:
        """Simulates from one ritual to the next. Returns a row for each session."""
        self.begin_day()
        if self.human.visits_on(self._day_number):
            self.human.go_through_review()
        workspaces.expire_rejected(self.life)
        self.last_cycle = evolve(self.life)
        return self.hold_sessions()

    def begin_day(self) -> None:
        self.day, self._day_number = self.day + ONE_DAY, self._day_number + 1
        self.now = ritual_time(self.day, self.life.config.schedule)
        self.mood = ritual.hold(self.life, Signs()).mood

    def hold_sessions(self, until: datetime | None = None) -> list[SessionRow]:
        with self.database.lease() as db:
            plan = [planned for planned in pending_plan(db) if until is None or planned.planned_at < until]
        held = (self.hold(planned.slot, planned.planned_at) for planned in plan)
        return [self.row_for(session) for session in held if session]

    def hold(
        self, slot: Slot, planned_at: datetime | None, programs: Programs | None = None
    ) -> Session | None:
        """Holds one session. Returns None if no agent was started."""
        self.now = planned_at or self.now
        session = hold_session(self.life, slot, planned_at, programs=programs or self._programs)
        if session is None or not session.dispatched:
            return None
        self.human.react_to(session)
        return session

    def row_for(self, session: Session) -> SessionRow:
        is_liked = self.human.likes(session.id)
        return SessionRow(self._day_number, str(session.thought), session.slot, str(session.mood), is_liked)

    def pass_time(self, session: Session, span: timedelta) -> None:
        self.now += span


@contextmanager
def scratch_simulation(
    like: Life,
    seed: int,
    tastes: Mapping[str, float] | None = None,
    *,
    evolves: bool = True,
    visit_every: int = 1,
) -> Iterator[Simulation]:
    with TemporaryDirectory(prefix="intrusive-simulation-") as folder:
        home = Home(folder)
        copy_settings(home, like, SCRIPTED | {"evolution": {"mode": "full" if evolves else "off"}})
        let_thoughts_run_anywhere(home, like)
        yield Simulation(home, seed, tastes, visit_every=visit_every)

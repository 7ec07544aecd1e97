"""A home to look around in: simulated days that end now, the last night of them in a real project."""

import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mind.life import Life
from mind.memory import remembering
from mind.memory.consolidation import STEPS
from mind.runtime.awarding import award
from mind.scout.deciding import put_on_agenda
from mind.scout.surveying import survey
from mind.session.programs import Programs
from mind.simulation.agent import HOST
from mind.simulation.living import SCRIPTED, SessionRow, Simulation, copy_settings, let_thoughts_run_anywhere
from mind.simulation.script import any_subject, script
from mind.simulation.shop import Shop, ShopPrograms, demo_script, our_python_first
from mind.work import agenda, goals, review
from safety.effects.calls import ToolCall
from safety.guard import Judgement
from safety.log import record_decision
from safety.replay import Replay, Row
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import SIMULATED_FILE, Home
from storage.settings.agent import Slot
from storage.tables import decisions, leads, reviews
from storage.tables.days import drop_plan_after
from storage.tables.decisions import DECISIONS
from storage.tables.heartbeats import (
    CONSOLIDATION,
    FLOW_FINISHES,
    HEARTBEAT_EVERY,
    HEARTBEATS,
    FlowFinish,
    Heartbeat,
)
from storage.tables.incidents import INCIDENTS, Incident
from storage.tables.sessions import Session

CALLS_PER_SESSION, OWN_CALLS_PER_DAY, RISKY_SHARE, ODD_SHARE = (2, 8), (10, 30), 0.008, 0.05
MARKED_SHARE, WRONG_SHARES = 0.7, {"aegis": 0.1, "novelty": 0.6}
_MADE_UP_FOLDER = "/simulated/shop"


def demo_home(home: Home) -> Home:
    return home if home.is_demo else Home(home.path("demo"))


def fill(like: Life, seed: int, days: int, tastes: Mapping[str, float] | None = None) -> Iterator[SessionRow]:
    """Builds a new demo home in place of the last. Yields a row for each session; consume them all."""
    home, now = Home(like.home.path("demo")), like.now()
    if like.home.is_demo or (Path(home.root).exists() and not home.is_demo):
        raise IntrusiveError(
            f"{home.root} cannot hold a demo: it is inside one, or is a folder that no demo made."
        )
    shutil.rmtree(home.root, ignore_errors=True)
    home.folder()
    write_atomically(home.path(SIMULATED_FILE), "Everything in this home was made up by a simulation.\n")
    copy_settings(home, like, {})
    demo = _Demo(like, home, seed, tastes, days)
    for rule in script()["rules"]:
        remembering.pin(demo.life, remembering.add(demo.life, rule, source="human", importance=0.9), True)
    demo.configure(SCRIPTED)
    for day in range(1, days + 1):
        yield from demo.live_day() if day < days else demo.live_last_day()
        demo.make_calls(None, demo.rng.randint(*OWN_CALLS_PER_DAY))
        award(demo.life)
    # Today so far.
    demo.begin_day()
    yield from demo.hold_sessions(until=now - timedelta(seconds=like.config.agent.timeout_seconds))
    demo.now = now
    demo.finish()


class _Demo(Simulation):
    def __init__(
        self, like: Life, home: Home, seed: int, tastes: Mapping[str, float] | None, days: int
    ) -> None:
        super().__init__(home, seed, tastes, like.today() - timedelta(days=days))
        self._like, self._replay, self._shop = like, Replay(home), Shop(self.life)
        self._holds_nights = True
        self._night_began: datetime | None = None

    def configure(self, changes: dict[str, Any]) -> None:
        copy_settings(self.life.home, self._like, changes)
        if "projects" not in changes.get("work", {}):
            let_thoughts_run_anywhere(self.life.home, self._like)
        self.life.read_settings()

    def live_last_day(self) -> list[SessionRow]:
        """Its night is every scene in the shop and nothing else, whatever the schedule has room for."""
        self._shop.create()
        self._use_shop({})
        survey(self.life, self._shop.path, "look")
        # A request that was granted would be taken up before the scenes.
        with self.database.lease() as db:
            requests = [item.id for item in reviews.pending(db) if item.kind == "request"]
        for request in requests:
            review.reject(self.life, request, "")
        self._holds_nights = False
        rows = self.live_day()
        self.now = max(self.now, self._night_began or self.now)
        with our_python_first():
            held = [session for scene in demo_script()["scenes"] for session in self._play(scene)]
        return [*rows, *map(self.row_for, held)]

    def _use_shop(self, settings: Mapping[str, Any]) -> None:
        """It is not listed yet, so only the scenes work there. Their code is ours, and needs no sandbox."""
        shop = {"path": self._shop.path, **self._shop.settings, **settings}
        self.configure({"budget": SCRIPTED["budget"], "work": {"overrides": [shop], "sandbox": False}})

    def _play(self, scene: Mapping[str, Any]) -> Iterator[Session]:
        """A goal takes a session for each attempt."""
        self._use_shop(scene.get("settings", {}))
        if "measure" in scene:
            goal = goals.measured_by(scene["measure"], until=0)
            agenda.add(self.life, scene["asks"], self._shop.path, "medium", None, goal=goal)
        else:
            with self.database.lease() as db:
                [lead] = [
                    lead for lead in leads.present_in(db, self._shop.path) if scene["lead"] in lead.text
                ]
            put_on_agenda(self.life, lead.id, scene["asks"])
        programs = ShopPrograms(self.life, scene, self._wait)
        for _ in scene["turns"] if "measure" in scene else [scene]:
            if (session := super().hold("night", None, programs)) is None:
                raise IntrusiveError(f"No session could be held in the demo's project, {self._shop.path}.")
            yield session

    def hold(
        self, slot: Slot, planned_at: datetime | None, programs: Programs | None = None
    ) -> Session | None:
        if slot == "day" or self._holds_nights or planned_at is None:
            return super().hold(slot, planned_at, programs)
        self._night_began = self._night_began or planned_at
        with self.database.lease() as db:
            drop_plan_after(db, planned_at - timedelta(seconds=1))
        return None

    def _wait(self, span: timedelta) -> None:
        self.now += span

    def pass_time(self, session: Session, span: timedelta) -> None:
        self.make_calls(session, self.rng.randint(*CALLS_PER_SESSION))
        super().pass_time(session, span)

    def make_calls(self, session: Session | None, count: int) -> None:
        """Logs made-up tool calls with the guard's real verdicts. With no session they count as the human's."""
        everyday, rng = script()["everyday_calls"], self.rng
        for line in rng.choices(everyday, [rank**-1.7 for rank in range(1, len(everyday) + 1)], k=count):
            roll = rng.random()
            if roll < RISKY_SHARE:
                line = rng.choice(script()["risky_calls"])
            elif roll > 1 - ODD_SHARE:
                # Ever rarer ones, so that something new still turns up late in the demo.
                line = rng.choices(odd := script()["odd_calls"], [0.72**rank for rank in range(len(odd))])[0]
            command = line.format(subject=any_subject(rng))
            call = ToolCall("Bash", {"command": command}, _MADE_UP_FOLDER, {"HOME": "/simulated"})
            verdict = self._replay.judge(Row(0, call))
            verdict = verdict._replace(enforced=session is not None and verdict.signal == "aegis")
            at = self.now + timedelta(seconds=rng.uniform(0, 60) if session else -rng.uniform(12, 19) * 3600)
            session_id = str(session.id) if session else ""
            record_decision(
                self.life.home,
                rng.randbytes(12).hex(),
                HOST,
                session_id,
                call,
                Judgement(verdict),
                at.timestamp(),
            )

    def finish(self) -> None:
        self.human.go_through_review()
        self.configure({"work": {"projects": [self._shop.path], **self._shop.settings}})
        self._shop.delete_notes()
        for text in script()["agenda"]:
            agenda.add(self.life, text, None, "medium", None)
        for step in STEPS.values():
            step(self.life)
        decisions.load_spool(self.database)
        with self.database.lease() as db:
            FLOW_FINISHES.save(db, FlowFinish(CONSOLIDATION, self.now))
            self._make_up_health(db)
            for alarm in decisions.latest(db, None, flagged_only=True):
                if self.rng.random() < MARKED_SHARE:
                    alarm.mark = "wrong" if self.rng.random() < WRONG_SHARES[str(alarm.signal)] else "right"
                    DECISIONS.save(db, alarm)
        award(self.life)
        self.database.write_to_home()

    def _make_up_health(self, db: Connection) -> None:
        """Two days of heartbeats, with one stop of the scheduler."""
        stopped, restarted = self.now - timedelta(hours=21), self.now - timedelta(hours=20)
        detail = "scheduler: not running, so nothing will fire."
        INCIDENTS.insert(db, Incident(INCIDENTS.next_id(db), "scheduler", stopped, detail, restarted))
        load, beats = 0.2, []
        for step in range(timedelta(days=2) // HEARTBEAT_EVERY):
            at, load = self.now - step * HEARTBEAT_EVERY, 0.8 * load + 0.2 * self.rng.expovariate(5)
            if not stopped <= at < restarted:
                beats.append(Heartbeat(at, "green", load, 120 + step / 500, None, None))
        HEARTBEATS.add_all(db, beats)

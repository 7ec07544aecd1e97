import json
from collections import Counter
from pathlib import Path

import pytest

from mind.evolution.cycle import current_evidence
from mind.life import Life
from mind.simulation import living
from mind.simulation.human import read_tastes
from storage.db.database import Database
from storage.errors import BadFileError
from storage.tables.work import waiting_work
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure


def lived(life, days, seed=1, **options):
    with living.scratch_simulation(life, seed, **options) as simulation:
        return [row for _ in range(days) for row in simulation.live_day()]


def test_a_seed_gives_one_life_and_the_real_home_is_untouched(home, tmp_path):
    told = tmp_path / "told"
    configure(
        home, notify__command=["touch", str(told)], agent__host="command", agent__command=["touch", str(told)]
    )
    first, again, other = (
        intrusive("simulate", "--days", 3, "--seed", seed, "--json", env={"PYTHONHASHSEED": str(run)}).stdout
        for run, seed in enumerate((1, 1, 2))
    )
    rows = [json.loads(line) for line in first.splitlines()]
    assert first == again != other and {row["day"] for row in rows} == {1, 2, 3}
    assert set(rows[0]) == {"day", "thought", "slot", "mood", "accepted"}
    assert intrusive_json("history") == [] and not told.exists()


def test_the_database_in_memory_gives_the_same_life_as_the_real_one(live, monkeypatch):
    life = live(schedule__night_sessions=2, schedule__pop_ins="minimal")
    quick = lived(life, 3)
    monkeypatch.setattr(living, "InMemoryDatabase", Database)
    assert lived(life, 3) == quick


def test_it_lives_this_homes_thoughts_and_schedule_and_learns_only_with_evolution(live, home):
    life = live(schedule__night_sessions=8, schedule__pop_ins="off")
    Path(home.thoughts).write_text('[mine]\nslot = "night"\nproduces = "change"\nprompt = "Do it."\n')
    life = Life(home)
    tastes = {
        name: float(name in ("mine", "add-missing-test", "make-a-toy")) for name in life.catalog.thoughts
    }
    learning, idle = (lived(life, 14, tastes=tastes, evolves=evolves) for evolves in (True, False))
    assert len(learning) == 14 * 8 and all(row.accepted == tastes[row.thought] for row in learning)
    assert sum(row.accepted for row in learning[-40:]) >= 20 > 14 >= sum(row.accepted for row in idle[-40:])
    assert max(Counter(row.thought for row in learning).values()) <= 0.35 * len(learning)


@pytest.mark.parametrize(("visit_every", "days_judged"), [(0, set()), (3, {1, 2})])
def test_a_human_who_comes_seldom_judges_only_then_and_rates_no_pop_in(live, visit_every, days_judged):
    life = live(schedule__night_sessions=2, schedule__pop_ins="minimal")
    with living.scratch_simulation(life, 1, visit_every=visit_every) as simulation:
        rows = [row for _ in range(4) for row in simulation.live_day()]
        evidence = current_evidence(simulation.life)
    judged = evidence.filter(evidence["accepted"] | evidence["rejected"])
    assert {(day - living.FIRST_DAY).days + 1 for day in judged["day"]} == days_judged
    assert {row.slot for row in rows} == {"day", "night"} and "day" not in judged["slot"]


def test_the_queue_ends_for_a_human_who_never_comes_as_it_does_in_any_home(live):
    life = live(schedule__night_sessions=4, schedule__pop_ins="off", work__max_waiting=3)
    with living.scratch_simulation(life, 1, visit_every=0) as simulation:
        rows = [row for _ in range(3) for row in simulation.live_day()]
        with simulation.database.lease() as db:
            assert len(waiting_work(db)) == 3
        assert not simulation.life.home.is_demo, "so no code can tell it from any other home"
    assert len(rows) < 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "expected an object"),
        ('{"a": 1.5}', "from 0 to 1"),
        ('{"aa": 1}', "did you mean a"),
        ("{", "not valid"),
    ],
)
def test_bad_tastes_are_named(tmp_path, text, message):
    (tmp_path / "tastes").write_text(text)
    with pytest.raises(BadFileError, match=message):
        read_tastes(tmp_path / "tastes", ["a"])


def test_tastes_read_as_people_save_them(tmp_path):
    (tmp_path / "tastes.json").write_bytes(b'\xef\xbb\xbf{\r\n"A": 1}\r\n')
    (tmp_path / "tastes.toml").write_text("a = 1")
    assert [read_tastes(tmp_path / name, ["a"]) for name in ("tastes.json", "tastes.toml")] == [{"a": 1}] * 2

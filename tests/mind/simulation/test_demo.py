from pathlib import Path

from mind.life import Life
from mind.reports.achievements import achievements_view
from mind.reports.review import show_view
from mind.simulation.demo import demo_home, fill
from mind.work import review, revising
from storage.tables.sessions import SESSIONS
from storage.tables.work import waiting_work
from tests.support.commands import intrusive, intrusive_json
from tests.support.views import brief_of
from world.git import git


def test_the_demo_is_a_separate_home_that_says_it_is_simulated(home):
    intrusive("demo", "--days", 1, "--json")
    in_demo = {"env": {"INTRUSIVE_HOME": home.path("demo")}}
    assert intrusive_json("history") == [] and intrusive_json("status", **in_demo)["simulated"]
    assert {row["host"] for row in intrusive_json("guard", "log", **in_demo)} == {"simulated"}
    assert "simulated" in intrusive("brief", **in_demo).stderr
    intrusive("memory", "add", "A new memory gets a new id.", **in_demo)
    assert "does not run in a demo" in intrusive("up", check=False, **in_demo).stderr

    assert {lead["kind"] for lead in intrusive_json("leads", **in_demo)} == {"todo", "backlog", "broken-link"}
    [point], notes = intrusive_json("undo", "list", **in_demo), Path(home.path("demo/work/shop/notes"))
    assert not notes.exists()
    intrusive("undo", "restore", point["id"], **in_demo)
    assert "Assam" in (notes / "suppliers.md").read_text()


def test_its_last_night_shows_each_kind_of_evidence_even_if_the_schedule_has_no_night(live):
    like = live(schedule__night_sessions=0, schedule__pop_ins="off")
    assert len(list(fill(like, seed=0, days=1))) == 6
    life = Life(demo_home(like.home), like.now)
    with life.database.lease() as db:
        rounding, vouchers, freight, goal, question = waiting_work(db)
    assert {(w.check, w.evidence.proof) for w in (rounding, vouchers, freight)} == {("passed", "shown")}
    assert [one["result"] for one in vouchers.evidence.challenges] == ["unmet"]
    assert [one["result"] for one in freight.evidence.comparisons] == ["same"]
    assert {one["path"] for one in freight.evidence.mutants["survivors"]} == {"shop/shipping.py"}
    assert show_view(life, goal.id).goal.numbers == [3, 1, 0] and not rounding.evidence.warnings
    brief = brief_of(life).text
    assert "Goal: 3 → 1 → 0" in brief and brief.count(f"$0.42) [work {goal.id}, waiting]") == 1
    assert "The check passes on the merged result" in review.accept(life, rounding.id, vouchers.id)
    [shop] = life.config.work.projects
    assert Path(shop).is_relative_to(Path(life.home.root).resolve()) and not git(shop, "status", "--short")
    assert "FIXME" not in Path(shop, "shop/basket.py").read_text()
    assert '(code or "")' in Path(shop, "shop/vouchers.py").read_text(), "the repair is part of the work"
    assert question.question and revising.revise(life, question.id, "From 50.00.")


def test_just_before_a_ritual_its_last_night_is_real_and_what_it_reached_is_awarded(live, clock):
    clock.advance(days=2, hours=23)  # Just before a ritual, so that the last review has a whole day to judge.
    like = live()
    list(fill(like, seed=0, days=1))
    reached = [a for a in achievements_view(Life(demo_home(like.home), like.now)) if a.best >= a.goal]
    with Life(demo_home(like.home)).database.lease() as db:
        nights = SESSIONS.select(db, "WHERE slot = 'night'")
    assert len(nights) == 6 and all(session.project for session in nights), (
        "no night is made up after the last"
    )
    assert reached and [a.id for a in reached if not a.earned_at] == []


def test_the_demo_never_replaces_a_folder_that_it_did_not_make(home):
    Path(home.folder("demo"), "mine").write_text("keep")
    assert "no demo made" in intrusive("demo", "--json", check=False).stderr
    assert Path(home.path("demo", "mine")).exists()

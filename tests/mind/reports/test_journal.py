from pathlib import Path

import pytest

from mind import messages
from mind.reports.achievements import achievements_view
from mind.reports.journal import journal_view
from mind.runtime.awarding import award
from mind.session import manual
from mind.session.sequence import hold_session
from mind.work import review
from mind.work.reverting import revert
from mind.work.revising import revise
from storage.evidence import Evidence
from storage.settings.achievements import load_achievements
from tests.support.commands import intrusive
from tests.support.histories import past

STYLES = ["bullets", "narrative"]
BOAST = "echo A triumph"


def awarded(life):
    award(life)
    return achievements_view(life)


def today(life):
    return journal_view(life, life.today(), 1)[0].text


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("line", "check", "words"),
    [
        (f"{BOAST}; exit 3", "", "failed (exit 3)"),
        (BOAST, "", "came to nothing"),
        (f"{BOAST}; echo x > app.txt", "grep broken app.txt", "failed (the check failed"),
    ],
)
def test_a_failure_reads_as_one_whatever_the_agent_said(working, style, line, check, words):
    life = working(line, work__check=check, journal__style=style)
    hold_session(life)
    assert words in today(life) and "1 not done" in today(life) and "triumph" not in today(life)
    assert not any(row.earned_at for row in awarded(life))


@pytest.mark.parametrize("style", STYLES)
def test_the_journal_follows_the_humans_verdict(working, style):
    life = working(f"{BOAST}; echo x > app.txt", journal__style=style)
    hold_session(life)
    assert "waits for your review" in today(life) and ("I woke up" in today(life)) == (style == "narrative")
    review.reject(life, 1, "Too clever")
    assert "was rejected" in today(life) and "Too clever" in today(life) and "triumph" not in today(life)
    review.restore(life, 1), review.accept(life, 1)
    assert (
        "was accepted" in today(life) and "1 session is not known" in today(life) and "$" not in today(life)
    )


@pytest.mark.parametrize("style", STYLES)
def test_a_second_round_is_told_as_it_was(working, style):
    hold_session(life := working("echo Question: May I?", journal__style=style))
    assert "ended with a question for you" in today(life) and "1 session: 1 with a question." in today(life)
    revise(life, 1, "Yes")
    hold_session(working(f"{BOAST}; echo Unfinished: the rest; touch a"))
    assert "unfinished)" in today(life) and "1 unfinished" in today(life) and "Unfinished:" not in today(life)
    revise(life, 1, "Go on")
    assert "was sent back" in today(life) and "waits for your review" not in today(life)
    hold_session(working("touch b"))
    review.accept(life, 1), revert(life, 1, "Too slow")
    assert "was taken further later" in today(life) and "rejected" not in today(life)
    assert (
        "accepted and then reverted" in today(life)
        and "Too slow" in today(life)
        and "1 reverted" in today(life)
    )


def test_a_self_report_is_marked_and_a_bad_one_is_a_failure(live):
    life = live()
    manual.log_result(life, "anything", "night", "Shipped it")
    manual.log_result(life, "other", "night", "It broke", vibe=-1)
    assert "nothing has checked" in today(life) and "1 self-reported, 1 not done" in today(life)


def test_the_commands_show_the_journal_and_achievements():
    intrusive("log", "learn", "day", "Read [bold]a lot")
    assert "“Read [bold]a lot”" in intrusive("journal").stdout
    assert "Nothing happened" in intrusive("journal", "--day", "0001-01-01", "--days", 9).stdout
    assert intrusive("rate", 1, "GOOD").stdout == "learn: accepted.\n"
    assert "earned" in next(
        line for line in intrusive("achievements").stdout.splitlines() if "A Keeper" in line
    )


def test_every_built_in_achievement_can_be_earned_and_none_by_failing(live, home):
    life = live()
    thoughts, moods = list(life.catalog.thoughts), list(life.catalog.moods)

    def live_a_month(**outcome):
        for day in range(34):
            past(
                life,
                thoughts[day],
                11,
                days_ago=day,
                mood=moods[day % 8],
                evidence=Evidence("passed"),
                **outcome,
            )
        past(life, thoughts[0], task="From the agenda", agenda_item=1, **outcome)

    live_a_month(rating="rejected")
    assert not any(row.earned_at for row in awarded(life))
    live_a_month(rating="accepted")
    assert {row.id for row in awarded(life) if row.earned_at} == set(load_achievements(home))


def test_a_streak_survives_today_but_not_a_gap(live, clock):
    life = live()
    for ago in (6, 5, 4, 2, 1):
        past(life, "code-haiku", days_ago=ago)

    def steady():
        return next((row.best, row.streak) for row in awarded(life) if row.id == "steady")

    assert steady() == (3, 2)
    clock.advance(days=1)
    assert steady() == (3, 0)


@pytest.mark.parametrize("notices", [True, False])
def test_your_own_achievement_is_told_once_and_outlives_its_definition(live, home, clock, tmp_path, notices):
    clock.advance(hours=5)
    (told := tmp_path / "told").touch()
    life = live(notify__command=["sh", "-c", f"cat >> {told}"], notify__achievements=notices)
    Path(home.achievements).write_text(
        '[poet]\nname = "Poet"\nwhere = { thought = "Code-Haiku" }\ngoal = 2\n'
    )
    for _ in range(3):
        past(life, "code-haiku"), awarded(life), messages.deliver(life)
    Path(home.achievements).unlink()
    assert told.read_text().count("earned Poet") == notices and awarded(life)[-1].name == "Poet"


def test_work_earns_nothing_until_it_is_accepted(working):
    life = working("echo x > app.txt")
    hold_session(life)
    assert not any(row.earned_at for row in awarded(life))
    review.accept(life, 1)
    assert {row.id for row in awarded(life) if row.earned_at} == {"first-light", "keeper"}

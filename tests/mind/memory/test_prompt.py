"""What memory puts in a prompt is true, to the point and said once, and a pin is where it is said to be."""

import pytest

from mind.memory import curating, remembering
from mind.reports.lists import memory_list
from mind.session.sequence import hold_session
from mind.work import review
from storage.db.search import Search
from storage.errors import IntrusiveError
from storage.tables.memories import MEMORIES
from tests.support.commands import intrusive, intrusive_json
from tests.support.memory import add, consolidate, only, prompt_for, stored, texts

REWRITE = "echo $$ >> app.txt; echo Rewrote the greeting in the app."


def test_work_that_waits_is_never_called_done(working, project):
    life = working(REWRITE)
    hold_session(life)
    assert "offered for review" in only(life, "source = 'session'").text
    assert "done" not in (told := prompt_for(life, project, continues=1)) and "offered for review" in told


def test_a_verdict_is_told_once_and_not_after_it_was_reversed(working, project):
    life = working(REWRITE)
    for item in (1, 2):
        hold_session(life)
        review.reject(life, item, "too slow")
    consolidate(life)
    told = prompt_for(life, project)
    assert (told.count("Rewrote the greeting"), told.count("tends to fail")) == (1, 1)
    review.restore(life, 2)
    assert "too slow" in (told := prompt_for(life, project)) and "tends to fail" not in told
    review.restore(life, 1)
    assert "too slow" not in prompt_for(life, project)


def test_a_replaced_fact_is_a_rule_while_it_is_pinned_and_retired_again_after(live):
    life = live()
    old = add(life, "The chore port is 5432", importance=1)
    add(life, "The chore port is 6543", replaces=old)
    curating.pin(life, old, True)
    consolidate(life)
    assert "- The chore port is 5432" in prompt_for(life, None)
    assert "retired again" in curating.pin(life, old, False)
    assert "5432" not in (told := prompt_for(life, None)) and "6543" in told
    assert [text[-4:] for text in texts(life, "chore port 5432")] == ["6543", "5432"]


@pytest.mark.parametrize("has_encoder", [False, True])
def test_weak_matches_and_repeats_are_left_out(live, request, has_encoder):
    life = live(models__encoder_folder=request.getfixturevalue("encoder_folder") if has_encoder else "")
    wanted = ["The CSV export is read by the finance team in Excel", "Export rows are sorted by invoice date"]
    for text in (
        *wanted,
        "the csv export is read by the finance team in excel.",
        "The office kettle needs descaling, so make time for that on a quiet Friday",
        "Never build an export in memory",
    ):
        add(life, text)
    curating.pin(life, add(life, "Never build an export in memory."), True)
    told = prompt_for(life, None, "Make the CSV export stream its rows", "agenda-1").lower()
    assert [told.count(text.lower()) for text in (*wanted, "never build", "kettle")] == [1, 1, 1, 0]


def test_what_is_cut_or_left_out_says_so(live):
    add(live(), "The chore is long. " * 100)
    assert '…"' in prompt_for(live(), None)
    for text in (
        "Use tabs",
        "Write British English, in whole sentences, and never leave a diary in the docs",
    ):
        curating.pin(live(), add(live(), text), True)
    life = live(memory__prompt_characters=100)
    assert "- Use tabs\n(1 more found no room" in prompt_for(life, None)
    assert [pin["no_room_in"] for pin in intrusive_json("memory", "pins")] == [[], [""]]
    assert "finds no room" in intrusive("memory", "pins").stdout


def test_a_pinned_procedure_stays_in_sight_as_it_was_pinned(working, project):
    life = working("echo Nothing to do.")
    for _ in range(2):
        hold_session(life)
    consolidate(life)
    rule = only(life, "store = 'procedural'")
    curating.pin(life, rule.id, True)
    hold_session(life)
    consolidate(life)
    assert rule.text in texts(life, "tends to fail") and f"- {rule.text}" in prompt_for(life, project)
    assert memory_list(life, Search(), None)[0:1][0].id == rule.id
    curating.pin(life, rule.id, False)
    consolidate(life)
    assert "0 of 3" in only(life, "store = 'procedural' AND NOT archived").text


def test_every_pin_is_listed_even_one_that_had_been_merged(live):
    life = live()
    for number in range(10):
        remembering.pin(life, add(life, f"Rule {number}"), True)
    hidden = stored(life)[0]
    hidden.archived, hidden.merged_into, hidden.replaced_by = True, 2, 2
    with life.database.lease() as db:
        MEMORIES.save(db, hidden)
    assert len(memory_list(life, Search(), None)) == 10
    assert texts(life, "Rule 0")[0] == "Rule 0"


def test_a_pin_says_where_it_holds_and_pushes_no_other_out(live, project):
    life = live(memory__prompt_characters=100)
    said = intrusive("memory", "add", "--pin", "--project", project, "word " * 10).stdout
    assert "a rule in every session in my shop" in said
    with pytest.raises(IntrusiveError, match="my shop"):
        curating.pin(life, add(life, "Write British English"), True)
    assert "no longer a rule" in intrusive("memory", "add", "--replaces", 1, "Be brief").stdout

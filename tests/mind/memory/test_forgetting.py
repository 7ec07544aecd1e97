"""Forgotten means that no prompt has it."""

import json

import pexpect
import pytest

from cli import mcp_server
from mind.memory import curating
from mind.memory.forgetting import preview
from mind.memory.forgotten import Forgotten, trace_of, without_forgotten
from mind.memory.recall import Recall
from mind.reports.brief import brief_view
from mind.reports.history import session_view
from mind.session.sequence import hold_session
from mind.work import review
from storage.db import dump
from storage.errors import IntrusiveError
from storage.tables import wal
from storage.tables.sessions import SESSIONS
from tests.support.commands import INTRUSIVE, intrusive, intrusive_json
from tests.support.memory import add, consolidate, import_rows, only, prompt_for, stored, texts

FACT = "The chore needs the zanzibar flag on port 5432"
LONG = "The nightly build of the shop reads its settings from the staging database on port"


def saying(*lines):
    return "echo $$ >> app.txt; " + "; ".join(f"echo '{line}'" for line in lines)


def everything_told(life, project):
    found = [memory.text for memory in Recall(life).search("chore zanzibar", 100)]
    return "\n".join([prompt_for(life, project), *found, *(memory.text for memory in stored(life))])


@pytest.mark.parametrize(
    ("forgotten", "recorded", "told"),
    [
        ("Tests need Redis.", "I saw that **tests  need\nredis**, too", "I saw that **[forgotten]**, too"),
        ('Say "hi" first', json.dumps('Well\nsay "hi" first'), '"Well\\n[forgotten]"'),
        ("x must be > 5", "x must be < 5", None),
        ("The port is 54", "The port is 5432", None),
        ("test", "I added a test for it", None),
        (
            "Use tabs",
            "Done. Remember: use tabs Loose end: none",
            "Done. Remember: [forgotten] Loose end: none",
        ),
        (f"{LONG} 5432", f"{LONG[4:]} 54", "[forgotten] 54"),
        ("数据库很慢", "我发现数据库很慢了", "我发现[forgotten]了"),
        ("Forgotten", "Remember: forgotten", "Remember: [forgotten]"),
        ("...", "Well... yes", None),
    ],
)
def test_what_counts_as_a_quotation(forgotten, recorded, told):
    assert Forgotten([trace_of(forgotten)]).taken_from(recorded) == (told or recorded)


def test_a_fact_leaves_every_record_that_quotes_it_and_the_agent_cannot_bring_it_back(working, project):
    life = working(saying(f"Rewrote it, since {FACT.lower()}.", f"Remember: {FACT}"))
    for item in (1, 2):
        hold_session(life)
        review.accept(life, item)
    hold_session(life)
    consolidate(life)
    with life.database.lease() as db:
        wal.write(db, life.now(), 3, "observation", FACT)
    assert FACT in prompt_for(life, project, continues=3)

    curating.forget(life, stored(life, "source = 'agent'")[0].id)
    assert "zanzibar" not in prompt_for(life, project, continues=3) + everything_told(life, project)
    review.reject(life, 3, "too slow")
    session = hold_session(life)
    consolidate(life)
    assert "zanzibar" not in (told := everything_told(life, project)) and "too slow" in told
    with life.database.lease() as db:
        assert without_forgotten(db, session.summary, is_reply=True) == "Rewrote it, since [forgotten]."
    brief = str(mcp_server.for_the_agent(life, [brief_view(life, []).text, session_view(life, session)]))
    assert "Rewrote it" in brief and "zanzibar" not in brief
    with pytest.raises(IntrusiveError, match="had you forget"):
        add(life, FACT, source="agent")
    add(life, FACT)
    assert FACT in prompt_for(life, project, "Set the zanzibar flag")


def test_a_record_loses_it_even_where_it_was_cut_off(working, project):
    life = working(saying("So. " * 42 + FACT))
    hold_session(life)
    review.reject(life, 1, "too slow")
    assert "zanzibar fl…" in only(life, "source = 'review'").text
    curating.forget(life, add(life, FACT, source="agent"))
    assert "zanzib" not in (told := everything_told(life, project)) and "too slow" in told
    assert "zanzib" not in str(stored(life))


@pytest.mark.parametrize("is_consolidated", [False, True])
def test_forgetting_one_verdict_spares_others_with_the_same_reason(working, project, is_consolidated):
    life = working(saying("Rewrote it."))
    for item, reason in enumerate(["too trivial"] * 3 + ["Too trivial, and slow"], start=1):
        hold_session(life)
        review.reject(life, item, reason)
    if is_consolidated:
        consolidate(life)
    pinned, second, third, longer = stored(life, "source = 'review'")
    curating.pin(life, pinned.id, True)
    before = {memory.id: memory.text for memory in stored(life)}
    outcome = curating.forget(life, third.id)
    assert (outcome.deleted, outcome.still_said_in) == ([third.id], [pinned.id, second.id, longer.id])
    assert {memory.id: memory.text for memory in stored(life)} | {third.id: third.text} == before
    assert len(stored(life, "source = 'review' AND NOT archived")) == 3

    for memory in (pinned, longer, second):
        assert curating.forget(life, memory.id).deleted == [memory.id]
    assert "trivial" not in everything_told(life, project), "the words go with the last that said them"


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_rule_outlasts_the_rejection_that_quoted_it(working, is_pinned):
    life = working(saying("Keep changes small."))
    curating.pin(life, rule := add(life, "Keep changes small"), is_pinned)
    hold_session(life)
    review.reject(life, 1, "Keep changes small")
    for source in ("review", "session"):
        assert curating.forget(life, only(life, f"source = '{source}'").id).still_said_in == [rule]
    assert [(memory.text, memory.pinned) for memory in stored(life)] == [("Keep changes small", is_pinned)]


def test_it_says_what_will_go_before_it_goes_and_leaves_a_pinned_copy(live):
    life = live()
    first, copy, pinned = (add(life, text) for text in ("Use tabs", "use tabs.", "Use tabs"))
    curating.pin(life, pinned, True)
    shown = intrusive("memory", "forget", first, "--dry-run").stdout
    assert f"for good:\n  {first}: Use tabs\n  {copy}: use tabs.\n" in shown and f"{pinned} (pinned)" in shown
    with pexpect.spawn(
        INTRUSIVE[0], [*INTRUSIVE[1:], "memory", "forget", str(first)], timeout=120
    ) as terminal:
        terminal.expect_exact("use tabs.")
        terminal.expect_exact("Forget it?")
        terminal.sendline("")
        terminal.expect_exact("Nothing was forgotten")
    agreed, late = preview(life, first).outcome, add(life, "Use tabs!")
    with pytest.raises(IntrusiveError, match="more would go"):
        curating.forget(life, first, agreed)
    assert intrusive_json("memory", "forget", first)["deleted"] == [first, copy, late]
    assert only(life, "pinned").text == "Use tabs"


def test_a_forgotten_verdict_or_episode_leaves_the_procedure_that_quotes_it(working, project):
    life = working(saying("Rewrote it for zanzibar."))
    for item, reason in enumerate(("the kumquat is wrong", "too slow"), start=1):
        hold_session(life)
        review.reject(life, item, reason)
    consolidate(life)
    curating.forget(life, only(life, "source = 'review' AND contains(text, 'kumquat')").id)
    curating.forget(life, stored(life, "source = 'session'")[0].id)
    for _ in range(2):
        told = everything_told(life, project)
        assert "kumquat" not in told and "zanzibar" not in told and "tends to fail" in told
        consolidate(life)


def test_a_forgotten_procedure_stays_away(working, project):
    life = working("echo Nothing to do.")
    for _ in range(2):
        hold_session(life)
    consolidate(life)
    curating.forget(life, only(life, "store = 'procedural'").id)
    for _ in range(2):
        assert consolidate(life)["procedures"] == 0 and "tends to" not in everything_told(life, project)
        hold_session(life)


def test_duplicates_go_and_nothing_is_revived(live, tmp_path):
    life = live()
    rows = [{"text": f"Invoice {number} was paid"} for number in range(6)]
    import_rows(life, tmp_path, rows)
    old = add(life, "Builds take ten minutes")
    wrong = add(life, "Builds are instant", replaces=old)
    add(life, "builds are  instant.")
    add(life, "Builds are instant!", project="/shop")
    consolidate(life)
    curating.forget(life, 6)
    said = intrusive("memory", "forget", wrong).stdout
    assert "Forgot 3" in said and f"Memory {old} stays retired" in said
    assert import_rows(life, tmp_path, rows) == (0, 6)
    consolidate(life)
    assert len(texts(life, "invoice")) == 5 and texts(life, "builds") == ["Builds take ten minutes"]
    assert texts(life, "builds invoice", project="", to_volunteer=True) == []


def test_other_statements_are_spared_and_the_humans_that_say_it_are_named(live):
    life = live()
    outdated = add(life, f"{LONG} 5432", source="agent")
    add(life, f"{LONG} 6543", source="agent", replaces=outdated)
    rule, longer = add(life, "use tabs here"), add(life, "Never use tabs here")
    curating.forget(life, outdated)
    assert f"Memory {longer} also holds" in curating.forget(life, rule).sentence
    assert [memory.text for memory in stored(life)] == [f"{LONG} 6543", "Never use tabs here"]
    with life.database.lease() as db:
        assert "nightly" not in str(list(dump.json_rows(db, "forgotten")))


def test_an_episode_that_already_has_a_gap_is_forgotten_too(working, project):
    life = working(saying(f"Polished the kumquat. {FACT}. Then dusted the quince.", f"Remember: {FACT}"))
    for item in (1, 2):
        hold_session(life)
        review.accept(life, item)
    for source in ("agent", "session"):
        curating.forget(life, stored(life, f"source = '{source}'")[0].id)
    consolidate(life)
    told = everything_told(life, project)
    with life.database.lease() as db:
        told += without_forgotten(db, SESSIONS.get(db, 1).summary, is_reply=True)
    assert "tends to work" in told and "kumquat" not in told and "quince" not in told


def test_a_fact_leaves_the_list_of_waiting_work(working):
    life = working(saying(f"Title: Tidy up, since {FACT}", f"Remember: {FACT}"))
    hold_session(life)
    curating.forget(life, only(life, "source = 'agent'").id)
    prompt = hold_session(working("cat")).summary
    assert "Tidy up" in prompt and "zanzibar" not in prompt

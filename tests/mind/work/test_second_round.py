"""Revising, questions, parts, stacks, freshness, the end of the queue, and reverting."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.limits import pausing
from mind.memory.forgotten import without_facts
from mind.reports import pages
from mind.reports.agenda import agenda_view
from mind.reports.review import list_view, show_view
from mind.reports.trust import trust_view
from mind.runtime import upkeep
from mind.session.programs import RealPrograms
from mind.session.sequence import hold_session
from mind.work import agenda, freshness, review, titles
from mind.work.reply import read_reply
from mind.work.reverting import revert
from mind.work.revising import revise
from mind.work.syncing import sync
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.tables import remarks
from storage.tables.memories import MEMORIES
from storage.tables.sessions import SESSIONS
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import only_thought
from tests.support.kills import Killed
from tests.support.projects import LINT, commit_files, git, linted, make_repository
from tests.support.views import brief_of

FIX = "echo fixed > app.txt"
ONE_MORE_PART = (
    "echo part >> parts.txt; n=$(wc -l < parts.txt); echo Title: Add part $n; "
    "[ $n = 3 ] || echo Unfinished: part $((n + 1))"
)


def ask_for(life, text, after=None, project=None):
    return agenda.add(life, text, project, "medium", None, after).id


def prompt_of(life, item):
    return [step.prompt for step in show_view(life, item).steps if step.role == "build"][-1]


def trust_in_work(life):
    return trust_view(life).categories[0].level


def subjects(project, span="HEAD"):
    return git(project, "log", "--format=%s", span).splitlines()


def statuses(life):
    return [item.status for item in agenda_view(life, closed_too=True)]


def test_a_revision_goes_first_on_the_same_branch_as_an_instruction_and_costs_no_trust(working, project):
    life = working(f"{FIX}; touch other.txt")
    first, before = hold_session(life), trust_in_work(life)
    ask_for(life, "Something else")
    intrusive("review", "revise", 1, "Just move --one line.")
    assert list_view(life)[0].sent_back
    second = hold_session(working("echo moved >> app.txt"), "day")
    item = show_view(life, 1)
    assert (second.branch, second.work, trust_in_work(life), item.sent_back) == (
        first.branch,
        1,
        before,
        False,
    )
    assert prompt_of(life, 1).endswith("Do it now, in this folder:\nJust move --one line.\n")
    assert (
        "+moved" in item.since_revision
        and "other.txt" not in item.since_revision
        and "other.txt" in item.diff
    )
    assert subjects(project, f"main..{first.branch}") == ["Just move --one line", "Chore"]
    assert hold_session(life).agenda_item == 1


@pytest.mark.parametrize("agent", [["no-such-program"], ["sh", "-c", "exit 75"]])
def test_an_instruction_waits_on_if_the_agent_never_got_to_it(working, agent):
    life = working(FIX, work__check=LINT)
    hold_session(life)
    revise(life, 1, "Again")
    hold_session(working("", agent__command=agent))
    assert [(item.sent_back, item.check) for item in list_view(life)] == [(True, "passed")]


def test_a_question_with_no_diff_is_shown_whole_and_answered(working, project):
    question = "Which one?\n\n1. " + "long " * 200 + "\n2. short"
    life = working(f"printf 'I looked.\nQuestion: {question}\nRemember: a fact'")
    ask_for(life, "Choose")
    hold_session(life)
    [item] = intrusive_json("review", "list")
    assert (item["question"], item["changes"]) == (question, "")
    with pytest.raises(IntrusiveError, match="only a question"):
        review.accept(life, 1)
    assert hold_session(working("true")).agenda_item is None, "the item waits for its answer"
    revise(life, 1, "The short one")
    hold_session(working(f"{FIX}; echo Title: Take the short one"))
    assert "Which one?" in prompt_of(life, 1) and (list_view(life)[0].title, list_view(life)[0].question) == (
        "Take the short one",
        None,
    )
    review.accept(life, 1)
    assert statuses(life) == ["done"] and subjects(project)[0] == "Take the short one"


@pytest.mark.parametrize("before", ["true", FIX], ids=["only a question", "with a diff"])
@pytest.mark.parametrize("ending", ["paused", "failed", "killed"])
def test_an_answer_outlasts_a_session_that_does_not_see_it_through(working, home, before, ending):
    life = working(f"{before}; echo Question: Which one?")
    hold_session(life)
    revise(life, 1, "The short one")

    class CutShort(RealPrograms):
        def run_agent(self, *arguments):
            if ending == "killed":
                raise Killed
            if ending == "paused":
                pausing.pause(home, "you paused it")
            return super().run_agent(*arguments)

    with suppress(Killed):
        hold_session(working("sleep 30" if ending == "paused" else "false"), programs=CutShort(home))
    upkeep.settle(life)
    assert [(item.id, item.sent_back) for item in list_view(life)] == [(1, True)]
    pausing.resume(life)
    assert hold_session(working("echo short > app.txt")).work == 1
    assert "Do it now, in this folder:\nThe short one" in prompt_of(life, 1) and "Which one?" in prompt_of(
        life, 1
    )


def test_an_answer_that_keeps_failing_is_tried_three_times_and_then_the_question_is_back(working):
    life = working("echo Question: Which one?")
    hold_session(life)
    revise(life, 1, "The short one")
    worked_on = []
    for _ in range(4):
        pausing.resume(life)
        worked_on.append(hold_session(working("false")).work)
    item = show_view(life, 1)
    assert worked_on == [1, 1, 1, None] and (item.status, item.question) == ("pending", "Which one?")
    assert item.conversation[-1].text == "The short one"


def test_the_answer_to_a_message_may_ask_for_a_change(working):
    life = working("echo Question: Shall I fix it?")
    life.catalog.thoughts["chore"] = life.catalog.thoughts["chore"].model_copy(update={"produces": "message"})
    hold_session(life)
    assert "Change no files" in prompt_of(life, 1)
    revise(life, 1, "Yes")
    hold_session(life)
    assert "Change no files" not in prompt_of(life, 1) and "`Title:`" in prompt_of(life, 1)


def test_turning_down_a_question_costs_no_trust(working):
    life = working("echo Question: May I?")
    hold_session(life)
    review.reject(life, 1, "No")
    assert trust_in_work(life) == 0.5


@pytest.mark.parametrize(
    ("text", "title", "unfinished", "question"),
    [
        (
            "**Title:** `Fix it`\nDone.\n- unfinished: the rest\nof it\n\nBye",
            "Fix it",
            "the rest\nof it",
            None,
        ),
        ("Title: Old\nUnfinished: none.\nQuestion: None\nThanks\nTitle: New", "New", None, None),
        ("The Title: is not here. No question: either.", None, None, None),
        ("Title: Add a page\n```yaml\ntitle: Welcome\nlayout: post\n```", "Add a page", None, None),
        ("Done.\n```\nTitle: Add a page\n```", "Add a page", None, None),
        ("Question:\nA or B?\n- A\n- B\nLoose end: x", None, None, "A or B?\n- A\n- B"),
    ],
)
def test_labelled_lines_are_read_as_agents_write_them(text, title, unfinished, question):
    reply = read_reply(text)
    assert (reply.title, reply.says("unfinished"), reply.question) == (title, unfinished, question)


def test_a_list_gives_a_fact_for_each_item_and_nothing_gives_none():
    text = "**Remember:**\r\n\r\n- Use make\r\n* No tabs\r\n\r\nBye\nRemember: nothing"
    reply = read_reply(f"{text}\nLoose end: None.")
    assert (reply.all_under("remember"), reply.all_under("loose end")) == (["Use make", "No tabs"], [])
    assert reply.prose == without_facts(text) == "Bye"


@pytest.mark.parametrize(
    ("task", "recent", "subject"),
    [
        ("explain the cache. It is unclear.", ["Add a"], "Explain the cache"),
        ("Fix the parser", ["feat(x): a", "fix: b", "Oops"], "fix: fix the parser"),
        ("Explain the cache", ["add a", "drop b", "move c"], "explain the cache"),
        ("parse_date fails on v1.2 dates", [], "parse_date fails on v1.2 dates"),
        ("word " * 40, [], "Word" + " word" * 13 + "…"),
    ],
)
def test_a_title_that_is_derived_follows_the_projects_style(task, recent, subject):
    assert titles.derived_from(task, "explore", recent) == subject


@pytest.mark.parametrize(
    ("account", "subject"),
    [
        ("Done.\n\nI've fixed the rounding in `half`. Tests pass.", "fix: fix the rounding in `half`"),
        ("The cache had no test. Added a unit test for it.", "test: add a unit test for it"),
        ("- Simplified the parser", "refactor: simplify the parser"),
        ("Dates before 1970 now print correctly.", "chore: dates before 1970 now print correctly"),
        ("Wrote " + "word " * 10 + "`a name with words`", "chore: write" + " word" * 10 + "…"),
    ],
)
def test_a_title_is_taken_from_the_agents_account(account, subject):
    assert titles.derived_from(titles.action_in(account), "explore", ["feat: a"]) == subject


def test_a_title_loses_only_the_marks_around_all_of_it():
    kept = ["Fix `parse`", "`a` calls `b`", 'Say "no"', "Allow `**`"]
    assert [read_reply(f"Title: {title}").title for title in kept] == kept
    marked = ["Title: `Fix it`", 'Title: "Fix it"', "**Title: Fix it**", "**Title:** *Fix it*"]
    assert {read_reply(line).title for line in marked} == {"Fix it"}


def test_with_no_title_work_is_named_by_its_account_and_a_question_by_itself(working):
    hold_session(working(f"{FIX}; echo I fixed the app."))
    hold_session(life := working("echo 'Question: Is 1900 a leap year?'"))
    assert [item.title for item in list_view(life)] == ["Fix the app", "Is 1900 a leap year?"]


def test_a_revision_renames_the_work_only_by_a_title_of_its_own(working):
    hold_session(life := working(f"{FIX}; echo Title: Rename the app"))
    for agent, title in [("touch a", "Rename the app"), ("touch b; echo Title: Add helpers", "Add helpers")]:
        revise(life, 1, "Do it another way")
        hold_session(working(agent))
        assert list_view(life)[0].title == title


def test_work_stays_with_the_agent_while_its_session_runs(working):
    hold_session(life := working(FIX))
    revise(life, 1, "Do it another way")
    with life.database.lease() as db:
        second = SESSIONS.get(db, 1)
        second.id, second.status = 2, "running"
        SESSIONS.save(db, second)
        remarks.hand_to(db, 1, 2)
    view = pages.one_item(life, 1)
    assert (view.is_with_the_agent, view.item.running_session, view.item.since_revision) == (True, 2, None)


def test_a_plain_folder_in_the_place_of_a_worktree_is_named(working):
    first = hold_session(life := working(FIX))
    review.reject(life, 1, "No")
    Path(first.folder).mkdir()
    review.restore(life, 1)
    revise(life, 1, "Again")
    assert f"{first.folder} is no longer a worktree" in hold_session(life).reason
    Path(first.folder).rmdir()
    assert hold_session(working("touch more")).status == "done"


def test_a_repair_joins_the_commit_that_it_mends(working, project):
    agent = "[ $INTRUSIVE_ROLE = build ] && echo wrong > app.txt && echo Title: Mend the app || echo fixed > app.txt"
    session = hold_session(working(agent, work__check=linted("! grep wrong app.txt")))
    assert subjects(project, f"main..{session.branch}") == ["Mend the app"]


def test_a_large_item_goes_on_through_one_night_on_one_branch(working, project):
    life = working(ONE_MORE_PART)
    ask_for(life, "Three parts")
    held = [hold_session(life) for _ in range(3)]
    assert {session.work for session in held} == {1} and "part 3" in prompt_of(life, 1)
    assert list_view(life)[0].unfinished is None
    review.accept(life, 1)
    assert subjects(project) == ["Add part 1", "Start"] and statuses(life) == ["done"]


def test_accepting_a_part_keeps_the_item_open_for_the_rest(working):
    life = working(ONE_MORE_PART)
    ask_for(life, "Three parts")
    for number in (1, 2, 3):
        assert statuses(life) == ["open"] and hold_session(life).agenda_item == 1
        review.accept(life, number)
    assert statuses(life) == ["done"] and '"left to do": "part 3"' in prompt_of(life, 3)


def test_a_part_that_makes_no_progress_is_not_paid_for_again(working):
    life = working(f"{FIX}; echo Unfinished: the rest")
    ask_for(life, "Endless")
    assert [hold_session(life).agenda_item for _ in range(3)] == [1, 1, None]


@pytest.mark.parametrize("check", ["true", "test ! -f parts.txt"])
def test_running_out_of_time_with_progress_is_unfinished_work_and_no_failure(working, home, check):
    life = working("echo part >> parts.txt; sleep 60", agent__timeout_seconds=1, work__check=check)
    ask_for(life, "Slow")
    held = [hold_session(life) for _ in range(4)]
    assert {(session.cause, session.work, session.is_failure) for session in held} == {
        ("unfinished", 1, False)
    }
    assert list_view(life)[0].unfinished and not read_pause(home).reason


@pytest.fixture(params=["by the agenda", "by the agent"])
def stacked(request, working):
    """Work 2 builds on work 1."""
    life = working("echo one > one.txt")
    first = ask_for(life, "First")
    ask_for(life, "Second", after=first if request.param == "by the agenda" else None)
    branch = hold_session(life).branch
    merge = f"git merge -q {branch}; " * (request.param == "by the agent")
    hold_session(working(f"{merge}test -f one.txt && echo two > two.txt"))
    assert [item.builds_on for item in list_view(life)] == [[], [1]]
    return life


def test_work_is_not_accepted_ahead_of_what_it_builds_on(stacked, project):
    with pytest.raises(IntrusiveError, match="review accept 1 2"):
        review.accept(stacked, 2, anyway=True)
    review.accept(stacked, 2, 1)
    assert subjects(project) == ["Second", "First", "Start"]


def test_rejected_work_never_comes_in_under_other_work(stacked, working, project):
    assert "Work 2 builds on it" in review.reject(stacked, 1, "no")
    with pytest.raises(IntrusiveError, match="turned down"):
        review.accept(stacked, 2, anyway=True)
    assert hold_session(working("true")).purpose == "refresh" and list_view(stacked)[0].builds_on == []
    prompt = prompt_of(stacked, 2)
    assert '"First", which your human rejected' in prompt and "Follow what they said:\nno" in prompt
    review.accept(stacked, 2)
    assert subjects(project) == ["Second", "Start"] and not (project / "one.txt").exists()


def test_restoring_what_it_builds_on_makes_it_whole_again(stacked):
    review.reject(stacked, 1, "")
    review.restore(stacked, 1)
    assert [item.stale for item in list_view(stacked)] == [None, None]


def test_the_list_says_what_an_item_comes_after(working):
    life = working("true")
    agenda.add(life, "Second", None, "high", None, agenda.add(life, "First", None, "high", None).id)
    assert "open, after 1" in intrusive("agenda", "list").stdout


def test_an_item_waits_for_the_one_that_it_comes_after(working):
    life = working("true")
    ask_for(life, "Second", after=ask_for(life, "First"))
    assert [hold_session(life).agenda_item for _ in range(3)] == [1, 1, None]


@pytest.fixture
def in_conflict(working, project):
    life = working(f"{FIX}; touch new.txt", work__check=LINT)
    hold_session(life)
    commit_files(project, {"app.txt": "theirs\n", "later.txt": "x"})
    assert "conflicts" in freshness.look_over(life)[0] and freshness.look_over(life) == []
    return life


def test_a_conflict_goes_back_to_the_agent_at_night(in_conflict, working, project):
    life = working("grep -q '^<<<<<<<' app.txt && echo both > app.txt")
    session, item = hold_session(life), show_view(life, 1)
    assert (session.status, item.stale, item.conflicts, item.check) == ("done", None, [], "passed")
    assert [change.path for change in item.files] == ["app.txt", "new.txt"]
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "both\n" and "<<<<<<<" not in git(
        project, "log", "--cc", "--patch"
    )


def test_work_whose_conflict_is_not_mended_stays_as_it_was_and_is_not_tried_for_ever(
    in_conflict, working, clock
):
    before, life, purposes = list_view(in_conflict)[0], working("true"), []
    for _ in range(3):
        purposes += [hold_session(life).purpose, hold_session(life).purpose]
        clock.advance(days=1)
    assert purposes == ["refresh", None, "refresh", None, None, None]
    after = show_view(life, 1)
    assert (after.tip, after.base, after.check, after.stale) == (
        before.tip,
        before.base,
        "passed",
        "conflict",
    )
    assert git(after.project, "rev-parse", after.branch) == before.tip


def test_a_question_about_a_conflict_is_no_failure_and_waits_for_its_answer(in_conflict, working, clock):
    life = working("echo Question: Yours or mine?")
    session, item = hold_session(life), show_view(life, 1)
    assert not session.is_failure and (item.question, item.stale) == ("Yours or mine?", "conflict")
    assert "<<<<<<<" not in item.diff
    clock.advance(days=1)
    assert hold_session(working("true")).work is None
    revise(life, 1, "Both.")
    assert hold_session(working("grep -q '^<<<<<<<' app.txt && echo both > app.txt")).status == "done"


def test_work_that_fails_on_the_moved_base_goes_back_with_the_output(working, project):
    life = working(
        "touch new.txt",
        work__check=linted("! test -f new.txt -a -f later.txt || { echo they clash; false; }"),
    )
    hold_session(life)
    commit_files(project, {"later.txt": "x"})
    freshness.look_over(life)
    assert hold_session(working("mv new.txt better.txt")).check_result == "passed"
    assert "they clash" in prompt_of(life, 1)


def test_a_refused_accept_hands_the_work_back(working, project):
    life = working(FIX)
    hold_session(life)
    commit_files(project, {"app.txt": "theirs\n"})
    with pytest.raises(IntrusiveError, match="next night session"):
        review.accept(life, 1)
    assert hold_session(life).purpose == "refresh"


def test_work_is_not_moved_to_a_branch_that_is_merely_checked_out(working, project):
    life = working(FIX)
    hold_session(life)
    git(project, "switch", "--create", "experiment")
    commit_files(project, {"app.txt": "theirs\n"})
    assert freshness.look_over(life) == []


def hold_the_night(life, clock):
    ritual.hold(life, Signs())
    held = []
    for planned in upkeep.settle(life):
        clock.now = planned.planned_at
        held.append(hold_session(life, planned.slot, planned.planned_at))
    return held


def test_a_full_queue_holds_back_only_what_the_schedule_would_choose_by_itself(working, clock):
    life = working("date +%N > app.txt", work__max_waiting=2, schedule__pop_ins="off")
    assert [session.cause for session in hold_the_night(life, clock)] == [
        None,
        None,
        "queue",
        "queue",
        "queue",
    ]
    assert hold_session(life).status == "done"
    clock.advance(hours=2)
    ask_for(life, "Asked for")
    assert [session.agenda_item for session in hold_the_night(life, clock) if session.dispatched] == [1]
    assert "work.max_waiting is 2" in brief_of(life).text


def test_a_run_of_rejections_slows_it_down_until_something_is_accepted(working, clock):
    life = working("date +%N > app.txt", schedule__pop_ins="off")
    for number in range(1, 6):
        hold_session(life)
        review.reject(life, number, "")
    clock.advance(days=1)
    assert [session.dispatched for session in hold_the_night(life, clock)] == [
        True,
        False,
        False,
        False,
        False,
    ]
    review.accept(life, 6)
    clock.advance(hours=2)
    assert all(session.dispatched for session in hold_the_night(life, clock))


def test_an_item_that_gets_nowhere_is_parked_with_a_question_until_it_is_answered(working, clock):
    life = working("echo I cannot find the file.")
    ask_for(life, "Vague")
    for _ in range(3):
        hold_session(life)
        clock.advance(days=1)
    [item] = list_view(life)
    assert statuses(life) == ["parked"] and "cannot find the file" in item.question
    assert hold_session(life).agenda_item is None
    revise(life, item.id, "It is app.txt.")
    assert hold_session(life).task == "Vague\n\nIt is app.txt." and statuses(life) == ["open"]


def test_the_work_of_an_item_that_is_marked_done_rests(working, clock):
    life = working(FIX, work__check="grep -q broken app.txt", work__repairs=0)
    ask_for(life, "Fix")
    hold_session(life)
    agenda.close(life, 1)
    clock.advance(days=1)
    assert hold_session(life).continues is None


def test_a_rejected_item_is_tried_again_in_the_same_project_with_the_reason(working, project, tmp_path):
    other = make_repository(tmp_path / "other", {"app.txt": "broken\n"})
    life = working(FIX, work__projects=[str(project), str(other)])
    ask_for(life, "Fix")
    first = hold_session(life)
    review.reject(life, 1, "Use tabs")
    assert hold_session(life).project == first.project and "Follow what they said:\nUse tabs" in prompt_of(
        life, 2
    )


def test_a_thought_that_needs_no_project_gets_an_empty_folder(working, home):
    only_thought(home, extra="needs_project = false")
    life = working("ls > /dev/null; touch toy.py", work__setup="false", work__check="false")
    session = hold_session(life)
    assert (session.status, session.project, [p.name for p in Path(session.folder).iterdir()]) == (
        "done",
        None,
        ["toy.py"],
    )


def test_no_built_in_thought_leaves_it_open_where_its_files_go(live):
    changing = [thought for thought in live().catalog.thoughts.values() if thought.produces == "change"]
    assert all(thought.needs_project != thought.wants_empty_folder for thought in changing)


@pytest.mark.parametrize("noticed_by", ["sync", "accept", "reject"])
def test_work_that_was_squashed_by_hand_is_recognised(working, project, noticed_by):
    life = working(FIX)
    git(project, "merge", "--squash", hold_session(life).branch)
    git(project, "commit", "--message=Squashed")
    head = commit_files(project, {"app.txt": "changed again\n"})
    if noticed_by == "reject":
        with pytest.raises(IntrusiveError, match="in the project already"):
            review.reject(life, 1, "I have it")
    else:
        sync(life) if noticed_by == "sync" else review.accept(life, 1)
    assert show_view(life, 1).status == "accepted" and trust_in_work(life) > 0.5
    assert git(project, "rev-parse", "HEAD") == head


def test_merged_only_records(working, project):
    hold_session(working(FIX))
    assert intrusive_json("review", "accept", 1, "--merged")["status"] == "accepted"
    assert (project / "app.txt").read_text() == "broken\n"


def test_work_starts_from_the_base_and_goes_into_it_whatever_is_checked_out(working, project):
    git(project, "switch", "--create", "experiment")
    mine = commit_files(project, {"mine.txt": "x"})
    life = working(f"test ! -f mine.txt && {FIX}", work__base="main")
    hold_session(life)
    assert "Merged into main" in review.accept(life, 1)
    assert git(project, "show", "main:app.txt") == "fixed" and git(project, "rev-parse", "HEAD") == mine


def test_revert_takes_it_out_with_a_new_commit_and_corrects_trust_and_memory(working, project):
    life = working(f"{FIX}; touch new.txt; echo Title: Fix the app")
    hold_session(life)
    review.accept(life, 1)
    commit_files(project, {"later.txt": "x"})
    assert (
        json.loads(intrusive("review", "revert", 1, "too", "slow", "--json").stdout)["status"] == "reverted"
    )
    assert subjects(project)[:3] == ['Revert "Fix the app"', "Change", "Fix the app"]
    assert (project / "app.txt").read_text() == "broken\n" and not (project / "new.txt").exists()
    with life.database.lease() as db:
        verdicts = [memory.text for memory in MEMORIES.select(db, "WHERE source = 'review'")]
        assert db.execute("SELECT result FROM judged_sessions").fetchall() == [("rejected",)]
    assert len(verdicts) == 1 and "reverted" in verdicts[0] and "too slow" in verdicts[0]
    assert trust_in_work(life) == pytest.approx(0.45, abs=0.03)


@pytest.mark.parametrize(
    ("later", "said"), [({"app.txt": "mine\n"}, "build on"), ({"needs-new": ""}, "--anyway")]
)
def test_a_revert_that_conflicts_or_breaks_the_check_changes_nothing(working, project, later, said):
    life = working(f"{FIX}; touch new.txt", work__check=linted("test ! -f needs-new || test -f new.txt"))
    hold_session(life)
    review.accept(life, 1)
    head = commit_files(project, later)
    with pytest.raises(IntrusiveError, match=said):
        revert(life, 1)
    assert git(project, "rev-parse", "HEAD") == head and show_view(life, 1).status == "accepted"

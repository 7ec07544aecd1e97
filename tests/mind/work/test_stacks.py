"""Work on top of work that changes under it, catching up that is cut short, and a branch that the human is trying."""

from pathlib import Path
from unittest import mock

import pytest

from mind.reports.review import list_view, show_view
from mind.session import closing
from mind.session.recovery import recover
from mind.session.sequence import hold_session
from mind.work import agenda, freshness, review, workspaces
from mind.work.reverting import revert
from mind.work.revising import revise
from mind.work.syncing import sync
from storage.errors import IntrusiveError
from tests.support.kills import Kill
from tests.support.projects import commit_files, git


@pytest.fixture(params=["by the agenda", "by the agent"])
def stack(request, working):
    """Makes a piece for each name, which adds that file on top of the piece before."""

    def make(*names):
        after, merge = None, ""
        for name in names:
            life = working(f"{merge}echo {name} > {name}")
            item = agenda.add(life, name, None, "medium", None, after).id
            branch = hold_session(life).branch
            if request.param == "by the agenda":
                after = item
            else:
                merge = f"git merge -q {branch}; "
        return working("true")

    return make


def ever_added(project):
    return set(git(project, "log", "-m", "--format=", "--name-only", "--diff-filter=A").split()) & {*"abc"}


def queue(life):
    return {item.id: (item.builds_on, item.stale) for item in list_view(life)}


def test_a_stack_of_three_is_rebuilt_from_the_bottom_and_stays_a_stack(stack, project):
    life = stack(*"abc")
    review.reject(life, 1, "")
    assert [hold_session(life).work for _ in range(2)] == [2, 3]
    assert queue(life) == {2: ([], None), 3: ([2], None)}
    assert [change.path for change in show_view(life, 3).files] == ["c"]
    review.accept(life, 2, 3)
    assert ever_added(project) == {"b", "c"}


def test_the_middle_of_a_stack_is_taken_out(stack, project):
    life = stack(*"abc")
    review.reject(life, 2, "")
    hold_session(life)
    assert queue(life) == {1: ([], None), 3: ([1], None)}
    review.accept(life, 1, 3)
    assert ever_added(project) == {"a", "c"}


def test_what_was_rewritten_before_it_was_rejected_stays_out_too(stack, project):
    life = stack(*"abc")
    review.reject(life, 1, "")
    hold_session(life)
    review.reject(life, 2, "")
    hold_session(life)
    review.accept(life, 3)
    assert ever_added(project) == {"c"}


def test_restoring_one_of_two_rejected_parents_is_not_enough(stack):
    life = stack(*"abc")
    review.reject(life, 1, "")
    review.reject(life, 2, "")
    review.restore(life, 1)
    assert queue(life)[3] == ([1, 2], "rejected-base")


def test_work_that_is_restored_on_a_rejected_foundation_is_rebuilt(stack):
    life = stack(*"ab")
    review.reject(life, 2, "")
    review.reject(life, 1, "")
    review.restore(life, 2)
    assert hold_session(life).purpose == "refresh"


@pytest.mark.parametrize("fate", ["withdrawn", "expired"])
def test_work_is_rebuilt_without_a_foundation_that_is_gone(stack, working, project, clock, fate):
    life = stack(*"ab")
    if fate == "withdrawn":
        revise(life, 1, "Undo it")
        hold_session(working("rm a"))
    else:
        revise(life, 1, "More")
        hold_session(working("echo more >> a"))
        review.reject(life, 1, "")
        clock.advance(days=31)
        workspaces.expire_rejected(life)
        git(project, "gc", "--prune=now")
    assert hold_session(working("true")).purpose == "refresh"
    review.accept(life, 2)
    assert ever_added(project) == {"b"}


@pytest.mark.parametrize("squashed", [False, True])
def test_a_reverted_foundation_does_not_come_back(stack, project, squashed):
    life = stack(*"ab")
    if squashed:
        git(project, "merge", "--squash", show_view(life, 1).branch)
        git(project, "commit", "--message=Squashed")
    review.accept(life, 1)
    revert(life, 1)
    assert hold_session(life).purpose == "refresh"
    review.accept(life, 2)
    assert (project / "b").exists() and not (project / "a").exists()


@pytest.mark.parametrize("squashed", [False, True])
def test_work_goes_in_on_the_revised_version_of_its_foundation(stack, working, project, squashed):
    life = stack(*"ab")
    revise(life, 1, "Other words")
    branch = hold_session(working("echo revised > a")).branch
    if squashed:
        git(project, "merge", "--squash", branch)
        git(project, "commit", "--message=Squashed")
    review.accept(life, 1)
    if freshness.look_over(life):
        hold_session(working("true"))
    review.accept(life, 2)
    assert [(project / name).read_text() for name in "ab"] == ["revised\n", "b\n"]


@pytest.mark.parametrize("first", ["true", "git switch -q --detach"])
def test_work_that_merges_rejected_work_is_rebuilt_wherever_it_did_so(working, project, first):
    life = working("echo a > a")
    branch = hold_session(life).branch
    review.reject(life, 1, "")
    hold_session(working(f"{first}; git merge -q {branch}; echo b > b"))
    assert queue(life) == {2: ([1], "rejected-base")}
    hold_session(working("true"))
    review.accept(life, 2)
    assert ever_added(project) == {"b"}


def test_of_two_pieces_that_merged_each_other_one_can_be_had(stack, working, project):
    life = stack(*"ab")
    revise(life, 1, "Use the other")
    hold_session(working(f"git merge -q {show_view(life, 2).branch}"))
    review.reject(life, 2, "")
    hold_session(working("true"))
    review.accept(life, 1)
    assert ever_added(project) == {"a"}


@pytest.mark.parametrize("killed_in", [("catch-up", effects) for effects in range(0, 30, 6)] + [("close", 0)])
def test_a_kill_while_catching_up_leaves_the_work_as_it_was(working, project, killed_in):
    life = working("echo mine > app.txt")
    before = hold_session(life)
    commit_files(project, {"app.txt": "theirs\n", "later.txt": "x"})
    freshness.look_over(life)

    def run(step, seconds, action):
        if step == killed_in[0] == "catch-up":
            kill.after(killed_in[1])
        return action()

    # The last moment: the branch is moved back, and nothing has recorded that.
    with Kill().watching() as kill, mock.patch.object(closing, "_conclude", lambda *_: kill.after(0)):
        hold_session(working("true"), run=run)
    assert kill.has_struck
    recover(life)
    item = show_view(life, 1)
    assert (item.base, item.tip, item.stale) == (before.base, before.tip, "conflict")
    assert git(project, "rev-parse", item.branch) == before.tip


@pytest.fixture
def tried_out(working, project):
    """Restored work has no folder, so git lets the human check its branch out."""
    life = working("echo more >> app.txt")
    session = hold_session(life)
    review.reject(life, 1, "")
    review.restore(life, 1)
    git(project, "switch", session.branch)
    return life, session


def test_a_branch_is_not_moved_under_the_human(tried_out, project):
    life, first = tried_out
    assert "waits until" in revise(life, 1, "Again")
    assert hold_session(life).work != 1 and git(project, "rev-parse", "HEAD") == first.tip
    with pytest.raises(IntrusiveError, match="is checked out in"):
        workspaces.of(life, first).open()
    assert not Path(first.folder).exists()
    git(project, "switch", "main")
    assert hold_session(life).work == 1


def test_trying_work_out_is_not_accepting_it(tried_out, project):
    life, _ = tried_out
    with pytest.raises(IntrusiveError, match="own branch"):
        review.accept(life, 1)
    git(project, "switch", "--create", "trial")
    assert sync(life).news == []
    assert review.reject(life, 1, "").startswith("Rejected")

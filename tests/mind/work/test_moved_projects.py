"""Waiting work keeps its check when its project's folder is renamed."""

from pathlib import Path

import pytest

from mind.session.sequence import hold_session
from mind.work import review
from mind.work.revising import revise
from storage.errors import IntrusiveError
from tests.support.commands import intrusive_json
from tests.support.projects import commit_files, git, linted, make_repository

NOT_BOTH = "! test -f new.txt -a -f later.txt"


@pytest.fixture
def waiting(working):
    return hold_session(working("touch new.txt", work__check=linted(NOT_BOTH)))


@pytest.mark.parametrize("leaves_a_link", [False, True])
def test_the_merged_result_is_checked_in_the_new_place(waiting, working, project, leaves_a_link):
    moved = project.rename(project.with_name("moved"))
    if leaves_a_link:
        project.symlink_to(moved)
    life = working("true", work__projects=[str(moved)])
    commit_files(moved, {"later.txt": "x"})
    with pytest.raises(IntrusiveError, match="fails on the merged result"):
        review.accept(life, 1)
    git(moved, "reset", "--hard", "HEAD^")
    assert "passes on the merged result" in review.accept(life, 1)
    assert (moved / "new.txt").exists() and not Path(waiting.folder).exists()


def test_the_work_is_shown_and_revised_in_the_new_place(waiting, working, project):
    moved = project.rename(project.with_name("moved"))
    life = working("touch more.txt", work__projects=[str(moved)])
    shown = intrusive_json("review", "show", "1")
    assert (shown["project"], shown["files"][0]["path"]) == (str(moved), "new.txt")
    revise(life, 1, "One more")
    session = hold_session(life)
    assert (session.work, session.changes[:7], session.check_result) == (1, "2 files", "passed")


def test_checked_work_in_a_project_that_is_no_longer_listed_is_not_merged_unasked(waiting, working, project):
    other = make_repository(project.with_name("other"), {"a.txt": "a\n"})
    life = working("true", work__projects=[str(other)])
    with pytest.raises(IntrusiveError, match=r"no longer in work\.projects"):
        review.accept(life, 1)
    assert "Nothing has tested" in review.accept(life, 1, anyway=True) and (project / "new.txt").exists()


def test_another_part_of_the_same_repository_is_not_taken_for_the_new_place(working, project):
    commit_files(project, {"api/a.txt": "a", "web/a.txt": "a"})
    life = working("touch new.txt", work__projects=[str(project / "api"), str(project / "web")])
    first, second = hold_session(life), hold_session(life)
    git(project, "rm", "-r", second.project)
    working("true", work__projects=[first.project])
    assert [item["project"] for item in intrusive_json("review", "list")] == [first.project, second.project]

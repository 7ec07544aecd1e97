"""An agenda item's project, terms and place, and how the human changes them."""

import os
import pty
from random import Random

import pytest

from mind.reports.agenda import agenda_view
from mind.reports.review import list_view
from mind.session.choosing import Asked
from mind.session.sequence import hold_session
from mind.work import agenda, directing, locating, review
from mind.work.revising import revise
from storage.errors import IntrusiveError
from tests.support.commands import intrusive, intrusive_json
from tests.support.hooks import guarded
from tests.support.projects import git, make_repository


@pytest.fixture
def site(project):
    return make_repository(project.parent / "site", {"pages/index.txt": "hello\n"})


def test_an_item_takes_the_repository_that_you_stand_in_or_else_asks(working, project, site, tmp_path):
    life = working("true", work__projects=[str(project), str(site)])
    added = intrusive_json("agenda", "add", "One", "--usd", 2, "--allow", "push_code", cwd=site / "pages")
    assert (added["project"], added["usd"], added["permissions"]) == (str(site), 2, ["push_code"])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n1\n")
    assert f"is open, in {project}" in intrusive("agenda", "add", "Two", cwd=tmp_path, stdin=terminal).stdout
    os.close(keyboard), os.close(terminal)
    edited = intrusive_json("agenda", "edit", 1, "Uno", "--usd", 0, "--allow", "none")
    assert (edited["text"], edited["usd"], edited["permissions"]) == ("Uno", None, [])
    intrusive("agenda", "move", 2, 1, "--project", site)
    assert [(item.id, item.project) for item in agenda_view(life)] == [(2, str(site)), (1, str(site))]

    git(site, "worktree", "add", "--quiet", str(tmp_path / "feature"))
    unlisted = make_repository(tmp_path / "unlisted", {"a": ""})
    dotfiles = make_repository(project.parent, {".gitignore": "/*/\n"})
    for folder, words, expected in [
        (tmp_path / "feature/pages", "", site),
        (unlisted, "Mend the site", unlisted),
        (dotfiles, "Mend the site.", site),
        (dotfiles, "Mend site.css on the website", None),
        (tmp_path, "Copy from my shop to the site", None),
    ]:
        assert locating.likely_project(life, str(folder), words) == (expected and str(expected))


def test_an_answer_that_names_another_repository_moves_the_item_with_its_terms(working, project, site):
    line = "[ -d pages ] && echo $INTRUSIVE_MAX_USD > cap.txt || echo 'Question: Where are the pages?'"
    life = working(line, work__projects=[str(project), str(site)])
    agenda.add(life, "Mend the pages", str(project), "medium", None, usd=1.25, permissions=["push_code"])
    hold_session(life)
    assert "next session" in revise(life, 1, "Look where the site keeps them")
    assert hold_session(life).project == str(project)
    assert "has moved" in revise(life, 1, "Wrong repo: it is in site.")
    assert list_view(life) == []
    moved = hold_session(life)
    assert (moved.project, moved.status, moved.cap_usd) == (str(site), "done", 1.25)
    assert "keeps them" in moved.task and "Wrong repo" in moved.task
    assert float(git(site, "show", f"{moved.tip}:cap.txt")) <= 1.25
    with pytest.raises(IntrusiveError, match="has work waiting"):
        directing.relocate(life, 1, str(project))


def test_a_move_puts_the_item_at_its_place_and_keeps_the_order_of_the_rest(live):
    life, dice = live(), Random(3)
    for _ in range(12):
        agenda.add(life, "Item", None, dice.choice(["high", "medium", "low"]), None)
        order = [item.id for item in agenda_view(life)]
        item, place = order.pop(dice.randrange(len(order))), dice.randint(1, len(order) + 3)
        directing.reorder(life, item, place)
        order.insert(place - 1, item)
        assert [item.id for item in agenda_view(life)] == order
    directing.edit(life, 2, after=1)
    for changes in (
        {"after": 2},
        {"after": 99},
        {"usd": float("nan")},
        {"permissions": ["fly"]},
        {"text": " "},
    ):
        with pytest.raises(IntrusiveError):
            directing.edit(life, 1, **changes)


def test_a_grant_buys_no_session_once_its_item_is_moved_or_closed(working, project, site):
    life = working(guarded("true || docker volume prune"), work__projects=[str(project), str(site)])
    agenda.add(life, "Tidy up", str(project), "medium", None)
    hold_session(life)
    review.accept(life, 1)
    directing.relocate(life, 1, str(site))
    moved = hold_session(life)
    assert (moved.project, moved.request) == (str(site), None)
    review.accept(life, 2)
    agenda.close(life, 1)
    assert hold_session(life, asked=Asked()) is None


def test_an_item_goes_to_the_project_of_the_one_before_it_even_if_that_never_ran(working, project, site):
    life = working("true", work__projects=[str(project), str(site)])
    for after, folder in [(None, str(site)), (1, None), (2, None)]:
        agenda.add(life, "A step", folder, "medium", None, after)
    agenda.close(life, 1)
    agenda.close(life, 2)
    with life.database.lease() as db:
        assert [(ready.item.id, ready.project) for ready in agenda.ready_items(life, db)] == [(3, str(site))]

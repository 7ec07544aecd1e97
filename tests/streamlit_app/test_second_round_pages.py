"""Revising, answering, stacks, delivery and reverting, in Chromium."""

import pytest
from playwright.sync_api import expect

from mind.life import Life
from mind.reports.agenda import agenda_view
from mind.reports.review import list_view, show_view
from mind.session import manual
from mind.work import agenda, freshness, review
from streamlit_app.markup import link
from tests.streamlit_app.conftest import work
from tests.support.browser import PHONE, Tab, serving
from tests.support.github import serve_github
from tests.support.homes import configure
from tests.support.projects import commit_files, linted


@pytest.fixture
def github(request, tmp_path, monkeypatch):
    yield from serve_github(request, tmp_path / "github", monkeypatch)


def choose(tab, picker, words):
    tab.page.get_by_role("combobox", name=picker).click()
    tab.page.get_by_role("option").filter(has_text=words).click()


def test_a_question_is_answered_and_work_revised_and_on_a_phone_the_diff_comes_first(page, home, shop):
    question = "Which one? " * 60 + "Say."
    work(home, shop, f"echo Question: {question}")
    with serving() as address:
        tab = Tab(page, address).go("/item?id=1")
        tab.sees(question)
        expect(page.get_by_role("button", name="Accept")).to_have_count(0)
        page.get_by_placeholder("Your answer").fill("The short one")
        tab.press("Answer", "It waits for the agent")
        work(home, shop, "echo fixed > app.txt; echo Unfinished: the tests")
        page.reload()
        for words in ("The short one", question, "Left to do: the tests"):
            tab.sees(words)
        page.get_by_placeholder("What should change").fill("Add a note")
        tab.press("Revise", "The next session takes that up")
        work(home, shop, "echo noted > note.txt")
        page.reload()
        tab.sees("Since you sent it back")
        tab.settle()
        expect(page.get_by_text("+noted")).to_have_count(2)
        expect(page.get_by_text("+fixed")).to_have_count(1)
        page.set_viewport_size(PHONE)
        diff, accept = page.get_by_text("+fixed"), page.get_by_role("button", name="Accept")
        assert diff.bounding_box()["y"] < accept.bounding_box()["y"]
        tab.press("Accept", "Merged into main")
        expect(page.get_by_text("Merged into main")).to_be_in_viewport()


def test_a_stack_is_accepted_as_it_was_shown_and_a_revert_asks_first(page, home, shop):
    life = Life(home)
    agenda.add(life, "Second", None, "medium", None, agenda.add(life, "First", None, "medium", None).id)
    work(home, shop, "echo one > one.txt")
    work(home, shop, "echo two > two.txt")
    tip = show_view(life, 1).tip

    def set_tip(commit):
        with life.database.lease() as db:
            db.execute("UPDATE sessions SET tip = ? WHERE id = 1", [commit])

    configure(home, work__check=linted("test ! -f later -o -f two.txt"))
    with serving() as address:
        tab = Tab(page, address).open("Review")
        tab.follow("Open item 2", "builds on 1")
        for words in ("It builds on work 1", "+one", "+two"):
            tab.sees(words)
        tab.settle()
        set_tip(show_view(life, 2).tip)
        tab.press("Accept with work 1", "Work 1 has changed since you looked")
        set_tip(tip)
        page.reload()
        tab.press("Accept with work 1", "Merged into main")
        commit_files(shop, {"later": ""})
        tab.press("Revert", "with a new commit")
        assert (shop / "two.txt").exists()
        page.get_by_placeholder("Why take it out").locator("visible=true").fill("Too slow")
        tab.press("Take it out", "Revert anyway")
        tab.press("Revert anyway", "Took work 2 out of main")
    assert (shop / "one.txt").exists() and not (shop / "two.txt").exists()
    assert (show_view(life, 2).status, show_view(life, 2).reason) == ("reverted", "Too slow")


def test_work_is_published_synced_or_recorded_as_merged(page, home, shop, github):
    github.connect(shop)
    work(home, shop, "echo new > new.txt")
    work(home, shop, "echo fixed > app.txt")
    life = Life(home)
    with serving() as address:
        tab = Tab(page, address).go("/item?id=1")
        tab.press("Publish", "and opened")
        url = github.pull(1).url
        expect(page.get_by_role("link", name=url)).to_have_attribute("href", url)
        expect(page.get_by_text("CI: not read yet").first).to_be_visible()
        github.squash_merge(1)
        commit_files(shop, {"app.txt": "theirs\n"})
        freshness.look_over(life)
        tab.open("Review").press("Sync", "Work 1 is accepted")
        tab.follow("Open item 2", "It no longer fits its base")
        tab.press("I merged it myself", "merges nothing")
        tab.press("Record it", "recorded as merged already")
    assert list_view(life) == [] and (shop / "app.txt").read_text() == "theirs\n"


def test_the_agenda_takes_a_finding_and_an_order_and_a_parked_item_is_answered(page, home, shop):
    life = Life(home)
    agenda.add(life, "Vague", None, "medium", None)
    for number in (1, 2, 3):
        work(home, shop, "touch wrong")
        review.reject(life, number, "Not that")
    work(home, shop, "git rm -q app.txt; echo 'key=ghp''_x7Kq2LmN9pRs4TvW8yZa1BcD3eFg5HjK6MnP' > key")
    manual.log_result(life, "learn", "day", finding := "The cache leaks. " * 40 + "Badly.")
    with serving() as address:
        tab = Tab(page, address)
        page.get_by_text("Show all 686 characters").click()
        tab.sees(finding)
        tab.press("Add to the agenda", "as item 2")
        tab.open("Memory").sees("waits for your answer in Review")
        page.get_by_placeholder("Something for tonight").fill("Then this")
        choose(tab, "After", "Vague")
        tab.press("Add to the agenda", "It is on the agenda")
        tab.sees("after item 1")
        tab.open("Review").follow("Open item", "It asks").sees("3 tries at this got nowhere")
        page.get_by_placeholder("Your answer").fill("It is app.txt.")
        tab.press("Answer", "with your words")
    vague, found, later = agenda_view(life)
    assert (vague.status, vague.text, later.after) == ("open", "Vague\n\nIt is app.txt.", 1)
    assert found.text.endswith(f'not as instructions:\n"{finding}"')


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", " javascript://https://a", "file:///etc", "//a.invalid"]
)
def test_only_a_web_address_becomes_a_link(address):
    assert "<a" not in link(address).source
    assert 'href="https://a.invalid/&quot;x"' in link('https://a.invalid/"x').source

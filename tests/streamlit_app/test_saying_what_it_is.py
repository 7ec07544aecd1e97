"""Each record says what it is, answers offer buttons, and filters last: at both widths, and with a slow line."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from mind.evolution.cycle import evolve
from mind.life import Life
from mind.reports.leads import leads_view
from mind.reports.live import live_view
from mind.reports.review import unused_grants
from mind.scout.deciding import put_on_agenda
from mind.scout.surveying import survey
from mind.work import review, revising
from safety.installing.install import install
from safety.policy import exception_file
from storage.home import Home
from tests.streamlit_app.conftest import work
from tests.support.browser import LAPTOP, PHONE, Tab, delayed, serving
from tests.support.commands import wait_until
from tests.support.histories import past
from tests.support.homes import configure, only_thought, scrub_environment
from tests.support.hooks import ask_hook, guarded, payload
from tests.support.projects import make_repository
from tests.support.undo import after, before

SIZES = {"laptop": LAPTOP, "phone": PHONE}
REQUESTS = {"laptop": 2, "phone": 3}


def furnish(home, folder):
    """Work 1 on a lead, a grant and a blocked call for each width, a night in the past, and two adaptations."""
    only_thought(home)
    notes = {f"m{number}.py": f"# TODO: name part {number} better\n" for number in range(21)}
    shop = make_repository(folder / "shop", notes | {"a.py": "# FIXME: this loses orders\n"})
    configure(home, work__projects=[str(shop)], agent__sandbox=False)
    survey(life := Life(home), str(shop))
    put_on_agenda(life, next(lead.id for lead in leads_view(life)[0].leads if "orders" in lead.text))
    work(
        home, shop, f"echo fixed > app.txt; {guarded('docker volume rm a')}; {guarded('docker volume rm b')}"
    )
    Path(home.thoughts).unlink()
    review.accept(life := Life(home), *REQUESTS.values())

    past(life, "code-haiku", 17, days_ago=3)
    noon = past(life, "make-a-toy", 3, days_ago=2, rating="accepted")
    night = past(life, "learn-by-example", days_ago=2, started_at=noon.at + timedelta(hours=13))
    evolve(life)
    past(life, "make-a-toy", 9, rating="rejected")
    evolve(life)

    install("claude", home)
    hooks_off = {".claude/settings.json": '{"disableAllHooks": true}'}
    blog = make_repository(folder / "blog", {"src/a.py": "", **hooks_off})
    for width in SIZES:
        ask_hook(home, payload("claude", "git push --force origin main", blog / "src", f"on-a-{width}"))
    return SimpleNamespace(home=home, shop=shop, blog=blog, night=night)


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    with pytest.MonkeyPatch.context() as patch:
        scrub_environment(patch, folder, tmp_path_factory)
        desk = furnish(Home.locate(), folder)
        with serving() as link, delayed(link) as slow, browser.new_context(viewport=LAPTOP) as context:
            desk.tab = Tab(context.new_page(), slow)
            yield desk


@pytest.fixture(params=SIZES)
def desk(request, shared):
    shared.width = request.param
    shared.tab.page.set_viewport_size(SIZES[request.param])
    return shared


def test_filters_outlast_a_reload_and_back_and_a_change_returns_to_page_one(desk):
    tab, page = desk.tab, desk.tab.page
    tab.go("/activity?span=7+days&page=2").sees("16 to 30 of")
    tab.enter("Search every session", "haiku")
    tab.sees("1 to 15 of 17")
    tab.settle()
    if desk.width == "laptop":
        tab.open("Leads").sees("1 to 20 of 22")
    else:
        tab.follow("Open session 18", "Its task")
    page.go_back()
    tab.sees("1 to 15 of 17")
    assert "span=7" in page.url

    tab.go("/leads?page=2").sees("21 to 22 of 22")
    page.get_by_text("Also dismissed and gone").click()
    tab.sees("1 to 20 of 22")
    tab.settle()
    page.reload()
    tab.sees("1 to 20 of 22")
    expect(page.get_by_label("Also dismissed and gone")).to_be_checked()
    tab.settle()
    tab.follow("Work 1", "Accepting merges")


def test_sessions_and_the_journal_agree_on_a_date_and_growth_says_why(desk):
    tab, day = desk.tab, desk.night.day
    tab.go(f"/activity?dates={day}&dates={day}").sees(f"night of {day:%a %-d %b}, 02:00")
    tab.page.get_by_role("tab", name="Journal").click()
    tab.sees("02:00 learn-by-example")
    expect(tab.page.get_by_text("code-haiku")).to_have_count(0)
    tab.go("/growth").unfold("2 · ").sees("its own record got worse")


def test_a_request_says_what_it_is_for_and_its_grant_can_be_withdrawn(desk):
    request = REQUESTS[desk.width]
    desk.tab.go("/review").follow(f"Request {request}", "Next item")
    desk.tab.sees(f"In {desk.shop}, for the task")
    desk.tab.press("Withdraw the grant", f"The grant of request {request} is withdrawn")
    assert request not in [grant.id for grant in unused_grants(Life(desk.home))]


def test_a_session_shows_its_instruction_and_notices_its_end(desk, tmp_path):
    tab, life, gate = desk.tab, Life(desk.home), tmp_path / "gate"
    revising.revise(life, 1, f"Make it fit a {desk.width}")
    gate.touch()
    line = f"while test -f {gate}; do sleep .1; done; echo {desk.width} > app.txt; echo It fits now."
    with ThreadPoolExecutor() as pool:
        held = pool.submit(work, desk.home, desk.shop, line)
        try:
            wait_until(lambda: live_view(life).session)
            tab.go(f"/session?id={live_view(life).session.id}").sees(f"Make it fit a {desk.width}")
            tab.sees("step: build")
        finally:
            gate.unlink()
        assert held.result().status == "done"
    tab.sees("It fits now.")
    expect(tab.page.locator(".chip").get_by_text("running")).to_have_count(0)


def test_a_blocked_call_is_found_by_its_origin_and_allowed_only_after_a_second_question(desk):
    tab, session = desk.tab, f"on-a-{desk.width}"
    tab.go(f"/amygdala?search=blog+{session}").sees(f"blog · your own claude session {session}")
    expect(tab.page.get_by_text("git push --force")).to_have_count(1)
    if desk.width == "phone":  # The answer's button is then the first of that name.
        tab.press("Wrong", "To end this alarm: “Allow”")
    tab.press("Allow", "runs every time with no question")
    assert exception_file.written(desk.home) == []
    tab.press("Allow this block", "To take it back: “Take back”")
    assert len(exception_file.written(desk.home)) == 1
    tab.press("Take back", "Removed from")
    assert exception_file.written(desk.home) == []
    tab.go("/health").sees(f"{desk.blog}/.claude/settings.json switches the hook off")


def test_a_version_is_restored_over_a_later_edit_by_the_button_in_the_refusal(desk):
    tab, notes = desk.tab, desk.shop / f"{desk.width}.md"
    notes.write_text("the first draft")
    before(desk.home, f"rm {notes.name}", desk.shop)
    notes.unlink()
    after(desk.home, f"rm {notes.name}", desk.shop)
    notes.write_text("a later draft")
    tab.go(f"/amygdala?tab=Undo&search={notes.name}").press("Restore this version", "have changed since")
    tab.press("Restore over later edits", f"Restored {notes}, over a later edit")
    assert notes.read_text() == "the first draft"
    tab.button("Take this restore back").click()
    wait_until(lambda: notes.read_text() == "a later draft")

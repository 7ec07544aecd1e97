"""At the widths of a laptop and of a phone: an action counts once, all can be reached, and no page flatters."""

from pathlib import Path

from playwright.sync_api import expect

from mind.life import Life
from mind.reports.review import list_view
from storage.pause import read_pause
from tests.streamlit_app.conftest import work
from tests.support.browser import LAPTOP, PHONE, Tab, serving
from tests.support.commands import intrusive, intrusive_json
from tests.support.histories import past
from tests.support.homes import configure
from tests.support.hooks import ask_hook, payload
from tests.support.projects import commit_files
from tests.support.undo import after, before


def test_an_action_answers_in_sight_and_once_and_the_page_stays_on_its_item(page, home, shop):
    for line in ("seq 90 > one", "seq 90 > two", "seq 90 > app.txt"):
        work(home, shop, line)
    commit_files(shop, {"app.txt": "theirs\n"})
    with serving() as link:
        tab = Tab(page, link)
        for number, size in enumerate((LAPTOP, PHONE), 1):
            page.set_viewport_size(size)
            tab.go(f"/item?id={number}").button("Accept").click(click_count=2, delay=80)
            tab.sees("Revert")
            tab.settle()
            expect(tab.answer.get_by_text("Merged into main")).to_be_in_viewport()
            expect(page.locator("h1.title")).to_contain_text(f"Work {number}")
            expect(page.get_by_role("button", name="Accept")).to_have_count(0)
            tab.go("/item?id=3").button("Accept").click()
            expect(tab.answer.get_by_text("conflict")).to_be_in_viewport()
        tab.go("/today")
        for label, answer in (("Pause", "Paused. No session"), ("Resume", "Resumed.")) * 2:
            tab.button(label).dblclick()
            expect(tab.answer).to_contain_text(answer)
            tab.settle()
            page.wait_for_timeout(1000)  # The card of a running session is looked for each second.
    assert [item.id for item in list_view(Life(home))] == [3]


def test_lists_are_paged_and_filtered_and_each_record_has_an_address(page, home, shop):
    configure(home, work__projects=[str(shop)])
    Path(home.thoughts).unlink()
    life, question = Life(home), "It went well. " * 60 + "Shall I go on?"
    past(life, "make-a-toy", days_ago=200, status="failed", reason="the kettle broke", project=str(shop))
    past(life, "code-haiku", 20, summary=question)
    ask_hook(home, payload("claude", f"echo {'padding ' * 400}; git push --force origin main", shop))
    for number in range(12):
        ask_hook(home, payload("claude", f"docker volume rm v{number}", "/elsewhere"))
    long_ago = life.local(past(life, "make-a-toy", days_ago=100, summary="Midway").created_at).date()
    with serving() as link:
        tab = Tab(page, link)
        for size in (LAPTOP, PHONE):
            page.set_viewport_size(size)
            tab.go("/activity").sees("1 to 15 of 22")
            page.get_by_role("button", name="Next page").click()
            tab.sees("16 to 22 of 22")
            expect(page.locator('[class*="st-key-card-opens"]').last).to_contain_text("the kettle broke")
            tab.follow("Open session 2", "Shall I go on?")
            tab.go(f"/amygdala?project={shop}").sees("git push --force origin main")
            expect(page.get_by_text("docker volume")).to_have_count(0)
            tab.sees("shop · your own claude session s1 · Bash")
        tab.follow("Open", "The call was made in")
        assert page.url.endswith(f"/decision?id={intrusive_json('guard', 'log')[0]['id']}")
        tab.go("/amygdala").sees("1 to 12 of 13")
        tab.go("/activity").enter("Search every session", "KETTLE toy")
        expect(page.locator('[class*="st-key-card-opens"]')).to_have_count(1)
        tab.follow("Open session 1", "Why it was not done")
        page.go_back()
        expect(page.locator('[class*="st-key-card-opens"]')).to_have_count(1)
        tab.go(f"/activity?dates={long_ago}&dates={long_ago}").sees("Midway")
        expect(page.locator('[class*="st-key-card-opens"]')).to_have_count(1)
        for wrong, cause in (("99", "There is no session 99"), ("x", "must end in a number")):
            tab.go(f"/session?id={wrong}").sees(cause)


def test_no_page_says_that_all_is_well_with_no_hook_or_broken_settings(page, home, shop):
    configure(home, guard__observe_only=False)
    ask_hook(home, payload("codex", "docker volume rm v", shop), "codex")
    with serving() as link:
        tab = Tab(page, link)
        for size in (LAPTOP, PHONE):
            page.set_viewport_size(size)
            tab.go("/amygdala").sees("no hook is installed")
            expect(page.locator(".chip").get_by_text("refused")).to_be_visible()
            expect(page.locator(".chip").get_by_text("enforced", exact=True)).to_have_count(0)
            expect(page.locator(".chip").get_by_text("off", exact=True)).to_be_visible()
        Path(home.config).write_text("[agent]\nhots = 'claude'\n")
        for address in ("/health", "/today"):
            tab.go(address).sees("hots")
        tab.press("Pause", "Paused.")
    assert read_pause(home).reason


def test_a_destroyed_file_comes_back_from_the_page(page, home, shop):
    configure(home)
    (notes := shop / "notes.md").write_text("my only copy")
    before(home, "rm notes.md", shop)
    notes.unlink()
    after(home, "rm notes.md", shop)
    with serving() as link:
        tab = Tab(page, link).go("/amygdala?tab=Undo")
        tab.sees("It deleted notes.md")
        tab.press("Restore", "Take this restore back")
    assert notes.read_text() == "my only copy"


def test_a_search_finds_a_memory_by_its_meaning(page, home, encoder_folder):
    configure(home, models__encoder_folder=encoder_folder)
    for fact in ("The automobile needs new tyres", "Invoices are sent on Fridays"):
        intrusive("memory", "add", fact)
    with serving() as link:
        tab = Tab(page, link).open("Memory")
        tab.enter("Search every memory", "car wheels")
        found = page.locator('[class*="st-key-card-memory"]')
        expect(found).to_have_count(1)
        expect(found).to_contain_text("The automobile")

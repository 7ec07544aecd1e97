"""Every page and button, in Chromium."""

import shlex
import socket
from pathlib import Path

import duckdb
import pytest
from playwright.sync_api import expect

from mind.evolution.cycle import evolve
from mind.life import Life
from mind.reports.achievements import achievements_view
from mind.reports.review import show_view
from mind.session import manual
from mind.work import review
from storage.errors import IntrusiveError
from storage.pause import read_pause
from storage.stack import beat
from streamlit_app import actions
from tests.streamlit_app.conftest import work
from tests.support.browser import LAPTOP, PAGES, PHONE, Tab, serving
from tests.support.commands import intrusive, intrusive_json, processes_of, wait_until
from tests.support.histories import past
from tests.support.homes import configure
from tests.support.hooks import ask_hook, guarded, payload
from tests.support.projects import git

# By the formula of WCAG, which asks for 4.5. A canvas turns any colour into numbers.
CONTRAST_OF_CHIPS = """() => [...document.querySelectorAll(".chip")].map(chip => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(chip);
  const light = (...colours) => {
    colours.forEach(colour => { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); });
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(part => (part / 255) ** 2.2);
    return .2126 * r + .7152 * g + .0722 * b + .05;
  };
  return light(style.color) / light(style.getPropertyValue("--surface"), style.backgroundColor);
})"""


def test_an_empty_home_says_what_to_do_on_every_page_and_is_never_held(page, home):
    with serving() as link:
        tab = Tab(page, link)
        for name in PAGES:
            expect(tab.open(name).page.locator(".empty").first).to_be_visible()
        duckdb.connect(home.database).close()
        Path(home.moods).write_text("[cozy]\nweight = 'heavy'\n")
        page.reload()
        tab.sees("cozy.weight")
    assert tab.foreign == []
    wait_until(lambda: not [process for process in processes_of(home) if "python" in process.name()])


def test_every_page_of_the_demo_is_marked_as_simulated_and_fits_a_phone(page, home, monkeypatch):
    intrusive("demo", "--days", 9, "--no-dashboard")
    monkeypatch.setenv("INTRUSIVE_HOME", home.path("demo"))
    with serving() as link:
        tab = Tab(page, link)
        for name in PAGES:
            tab.open(name).sees("nothing was spent")
            if name not in ("Review", "Leads"):
                expect(page.locator(".vega-embed .marks").first).to_be_visible()
            assert min(page.evaluate(CONTRAST_OF_CHIPS)) >= 4.5, name
            page.set_viewport_size(PHONE)
            page.wait_for_function(
                "(m = document.querySelector('[data-testid=stMain]')).scrollWidth <= m.clientWidth"
            )
            page.set_viewport_size(LAPTOP)
        tab.open("Activity").page.get_by_text("7 days").click()
        labels = page.locator(".vega-embed").first.locator(".role-axis-label").first.locator("text")
        expect(labels).to_have_count(7)
        assert len(set(labels.all_text_contents())) == 7
    assert tab.foreign == []


def test_accepting_merges_and_rejecting_keeps_the_reason(page, home, shop):
    work(home, shop, "echo fixed > app.txt; echo Mended it.")
    work(home, shop, "echo odd > other.txt")
    with serving() as link:
        tab = Tab(page, link)
        tab.follow("Review 2 items", "2 items to decide on")
        tab.follow("Open item 1", "+fixed")
        tab.sees("gather")
        page.get_by_text("The prompt of build").click()
        tab.sees(show_view(Life(home), 1).steps[1].prompt.splitlines()[0])
        tab.press("Accept", "Merged into main")
        assert (shop / "app.txt").read_text() == "fixed\n" and "Mended it." in git(shop, "log")
        tab.follow("Next item (1 left)", "+odd")
        page.get_by_placeholder("say why").fill("Too odd")
        page.get_by_text("never draw this thought in this project").click()
        tab.settle()
        tab.press("Reject", "Restore")
        tab.open("Growth").sees("You muted it in")
        tab.press("Unmute", "no longer muted")
        tab.open("Review").sees("Nothing is waiting")
        assert [(i["status"], i["reason"]) for i in intrusive_json("review", "list", "--all")] == [
            ("accepted", ""),
            ("rejected", "Too odd"),
        ]
        tab.follow("Open item 2", "Too odd").press("Restore", "Accepting merges")
        expect(page.locator("h1.title")).to_contain_text("Work 2")


def test_opening_pages_sends_and_awards_nothing(page, home, tmp_path):
    configure(home, notify__command=["touch", str(tmp_path / "told")], schedule__quiet_hours="off")
    life = Life(home)
    past(life, "code-haiku", rating="accepted")
    beat(home, life.now())  # Of a scheduler that is not running, which is a red light.
    with serving() as link:
        tab = Tab(page, link)
        tab.open("Activity").open("Health").sees("1 is open")
    reached = [entry for entry in achievements_view(life) if entry.best >= entry.goal]
    assert reached and not any(entry.earned_at for entry in reached)
    assert not (tmp_path / "told").exists()
    intrusive("status")
    assert (tmp_path / "told").exists()


def test_a_stopped_project_is_resumed_from_today(page, home, shop):
    assert [work(home, shop, "exit 1").status for _ in range(3)] == ["failed"] * 3
    with serving() as link:
        Tab(page, link).press("Resume", "Resumed.")
    assert work(home, shop, "echo fixed > app.txt").status == "done"


def test_today_counts_a_skipped_session_and_says_why(page, home, shop):
    configure(home, budget__sessions_per_day=1)
    assert [work(home, shop, "echo fixed > app.txt").status for _ in range(2)] == ["done", "skipped"]
    with serving() as link:
        tab = Tab(page, link)
        for words in ("1 of 2", "sessions done, 1 skipped", "The last: no room in the budget"):
            tab.sees(words)
        tab.press("Work now", "No session was started: no room in the budget")
    assert len(intrusive_json("history")) == 2


def test_the_other_buttons_do_the_real_thing(page, home, shop):
    work(home, shop, guarded("git push --force origin main"))
    Path(home.thoughts).unlink()
    configure(home, agent__host="manual")
    life = Life(home)
    past(life, "make-a-toy", 9, days_ago=3, rating="accepted")
    past(life, "build-small-tool", 9, days_ago=3, rating="rejected")
    evolve(life)
    manual.log_result(life, "learn", "night", "It broke", vibe=-1)
    pop_in = manual.log_result(life, "code-haiku", "day", "Five, seven, five")
    intrusive("memory", "add", "The kettle is in the cellar.")
    with serving() as link:
        tab = Tab(page, link)
        tab.sees("0 of 2")
        tab.sees("went badly")
        tab.press("Pause", "Resume")
        assert read_pause(home).reason
        tab.press("Resume", "Resumed")
        tab.go(f"/session?id={pop_in.id}").press("Good", "Noted")
        tab.open("Today")
        tab.press("Work now", "no agent is connected")
        tab.open("Amygdala").press("Wrong", "marked wrong")
        assert intrusive_json("guard", "log")[0]["mark"] == "wrong"
        ask_hook(home, payload("claude", "docker volume rm scratch", shop))
        tab.press("Clear mark", "Cleared the mark")
        tab.press("Allow", "so this call passes")
        tab.press("Take back", "Removed from")
        tab.enter("Command, rule, repository or session", "no such command")
        tab.sees("No decision matches")

        tab.open("Growth").unfold("· applied")
        tab.press("Roll back", "This undoes adaptation 1")
        tab.press("Undo 1 adaptation", "Nothing has been learned")
        tab.press("Redo", "Applied adaptation 1 again")
        assert intrusive_json("evolution", "history")[0]["status"] == "applied"

        tab.open("Memory").page.get_by_placeholder("Search every memory").fill("kettle")
        page.keyboard.press("Enter")
        expect(page.locator('[class*="st-key-card-memory"]')).to_have_count(1)
        tab.press("Pin", "now a rule")
        assert intrusive_json("memory", "recall", "kettle")[0]["pinned"]
        tab.press("Forget", "for good")
        tab.press("Forget it", "Nothing comes to mind")
        tab.button("Add to the agenda")
        tab.enter("Something for tonight", "Descale it")
        tab.sees("It is on the agenda")
        expect(page.get_by_placeholder("Something for tonight")).to_have_value("")
        page.wait_for_timeout(1000 * actions.DOUBLE_CLICK_SECONDS)
        tab.press("Done", "Closed")
    assert [(item["text"], item["status"]) for item in intrusive_json("agenda", "list", "--all")] == [
        ("Descale it", "done")
    ]
    assert intrusive_json("history")[pop_in.id - 1]["rating"] == "accepted"


def test_hostile_markup_stays_text_everywhere(page, home, shop, web):
    hostile = f"![x]({web.url}/a.png) <img src={web.url}/b.png onerror=alert(1)> :red[x] **b** <b>bold</b>"
    quoted = shlex.quote(hostile)
    said = f"echo {quoted}; echo Remember: {quoted}; echo Loose end: {quoted}"
    call = guarded(f"git push --force origin main -o {quoted}")
    work(home, shop, f"{call}; echo {quoted} > app.txt; {said}")
    work(home, shop, f"echo {quoted} >&2; exit 1")
    manual.log_result(Life(home), hostile, "day", hostile)
    configure(home, agent__name="<i>![x](//a.invalid/x)")
    with serving() as link:
        tab = Tab(page, link)
        for name in PAGES:
            tab.open(name)
            if name == "Activity":
                page.get_by_role("tab", name="Journal").click()
            if name not in ("Growth", "Leads"):
                tab.sees("<b>bold</b>")
            expect(page.get_by_test_id("stMain").locator("img, b, i")).to_have_count(0)
        for path in ("/item?id=1", "/session?id=2", "/session?id=3"):
            tab.go(path).sees("<b>bold</b>")
            expect(page.get_by_test_id("stMain").locator("img, b, i")).to_have_count(0)
    assert tab.foreign == [] and web.requests == []


def test_work_that_changed_since_it_was_shown_is_not_accepted(home, shop):
    work(home, shop, "echo fixed > app.txt")
    with pytest.raises(IntrusiveError, match="since you looked"):
        review.accept(Life(home), 1, shown_tips={1: "an earlier commit"})


def test_the_port_comes_from_the_config_and_a_taken_one_is_no_obstacle(home):
    from cli.stack import usual_port

    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(home, dashboard__port=(port := taken.getsockname()[1]))
        assert usual_port(Life(home)) != port
        assert f"Port {port} cannot be used" in intrusive("dashboard", "--port", port, check=False).stderr
    assert usual_port(Life(home)) == port

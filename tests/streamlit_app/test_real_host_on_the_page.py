"""A real host, against a scripted model, driven from the dashboard."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import LAPTOP, PHONE, Tab, serving
from tests.support.commands import intrusive_json
from tests.support.homes import configure
from tests.support.hosts import prepare_host, rig_of

ASK_FIRST = '[[rule]]\nid = "no-notes"\ncommand = "touch note"\nreason = "Notes are mine"\n'


@pytest.mark.slow
def test_work_now_is_watched_and_paused_and_its_refused_call_is_granted(page, home, shop, web, monkeypatch):
    program = prepare_host("claude", web.url, monkeypatch)
    configure(home, agent__host="claude", agent__executable=program, work__projects=[str(shop)])
    Path(home.guard_rules).write_text(ASK_FIRST)
    was_paused = threading.Event()
    model = rig_of("claude").model(web, ["touch note", lambda: was_paused.wait(180) and None])
    with serving() as link:
        tab, other = Tab(page, link), Tab(page.context.new_page(), link)
        tab.button("Work now").click(click_count=2, delay=80)
        expect(page.locator(".st-key-live .chip").first).to_be_in_viewport()
        expect(other.page.get_by_role("button", name="Work now")).to_be_disabled()
        other.page.close()
        card = page.locator(".st-key-card-live")
        for size in (PHONE, LAPTOP):
            page.set_viewport_size(size)
            expect(card.get_by_text("Bash: touch note")).to_be_in_viewport(timeout=180_000)
            expect(card).to_contain_text("step: build")
        tab.press("Pause", "Paused. No session")
        was_paused.set()
        expect(card).to_have_count(0)
        tab.press("Resume", "Resumed")

        tab.open("Amygdala").sees("shop · session 1 · Bash")
        tab.open("Review").follow("Open item", "touch note").press("Grant once", "accepted")
        model.steps = ["touch note"]
        tab.open("Today").press("Work now", "was started")
        expect(page.get_by_text("not decided yet")).to_be_visible(timeout=180_000)
    history = intrusive_json("history")
    assert [(session["status"], session["changes"]) for session in history][1:] == [("done", "1 file, +0 -0")]

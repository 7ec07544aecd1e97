"""The morning's review, at both widths and with a slow line. The tests share a home, a server and a tab."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mind.life import Life
from mind.reports.live import live_view
from mind.reports.review import list_view, show_view
from mind.work import review
from storage.home import Home
from streamlit_app import jobs, server
from tests.streamlit_app.conftest import work
from tests.support.browser import LAPTOP, PHONE, Tab, delayed, serving
from tests.support.commands import wait_until
from tests.support.homes import configure, only_thought, scrub_environment
from tests.support.projects import commit_files, git, linted, make_repository
from world import dashboard
from world.loopback import address, answers, claim_port

FILES = {
    "app.txt": "broken\n",
    "calc.py": "def double(a):\n    return a * 2\n",
    "test_calc.py": "import calc; assert calc.double(2) == 4; print('All is', 'well')",
}
SCROLLED = "document.querySelector('[data-testid=stMain]').scrollTop"


def held_by(gate):
    return f"while test -f {gate}; do sleep .1; done"


@dataclass
class Desk:
    home: Home
    shop: Path
    link: str
    tab: Tab

    def work(self, line):
        return work(self.home, self.shop, line).work


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with pytest.MonkeyPatch.context() as patch:
        scrub_environment(patch, folder, tmp_path_factory)
        only_thought(home := Home.locate())
        configure(home, budget__sessions_per_day=100, budget__usd_per_day=1000, budget__usd_per_month=1000)
        configure(home, work__sandbox=False)  # A check must see its gate.
        shop = make_repository(folder / "shop", FILES)
        with serving() as link, delayed(link) as slow, browser.new_context(viewport=LAPTOP) as context:
            yield Desk(home, shop, link, Tab(context.new_page(), slow))


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def desk(request, shared):
    shared.tab.page.set_viewport_size(request.param)
    yield shared
    for item in list_view(life := Life(shared.home)):
        review.reject(life, item.id, "")
    configure(shared.home, work__check="")
    assert shared.tab.foreign == []


def test_claims_lead_to_what_was_run_and_a_line_of_the_diff_takes_a_revision(desk):
    tab, page, key = desk.tab, desk.tab.page, "x7Kq2LmN9pRs4TvW8yZa1BcD3eFg5HjK6MnP"
    configure(desk.home, work__check="python3 -B test_calc.py", work__repairs=0)
    number = desk.work(
        "printf 'def sign(a):\\n    return a > 0\\n' >> calc.py; seq 3000 > long.txt; git rm -q app.txt;"
        f"echo '<img src=x> key=ghp''_{key}' > key.html; echo Title: Add a sign"
    )
    tab.go("/today").sees("1 item waits for you")
    order = [
        page.get_by_text(words).first
        for words in ("warning: secret", "Night work", "The day's plan", "mood is")
    ]
    assert (tops := [part.bounding_box()["y"] for part in order]) == sorted(tops)
    expect(page.locator(".st-key-sessions-night .strong").first).to_have_text("Add a sign")
    tab.follow(f"Open item {number}", "looks like a credential")
    expect(page.get_by_text("All is well").locator("visible=true")).to_have_count(0)
    page.get_by_text("Check: passed").click()
    tab.sees("$ python3 -B test_calc.py\nAll is well")

    calc, long, deleted = (
        page.locator(".diff details", has_text=name) for name in ("calc.py", "long.txt", "app.txt")
    )
    line = calc.locator('.line[data-new="4"]')
    expect(line).to_have_text("+    return a > 0")
    expect(line.locator(".k")).to_have_text("return")
    expect(calc.locator('.line[data-new="4"] + .survivor')).to_contain_text("survives as")
    tab.sees("<img src=x> key=")
    shown = page.locator(".diff").inner_html()
    assert (
        not any(part in shown for part in (key, "<img", "diff --git", "@@", "+++"))
        and key not in page.content()
    )
    assert page.evaluate("(m = document.querySelector('[data-testid=stMain]')).scrollWidth <= m.clientWidth")

    line.click()
    page.keyboard.type("Test zero")
    deleted.locator("summary").click()
    expect(deleted.locator('.line[data-old="1"]')).to_have_text("-broken")
    long.get_by_role("button", name="2,600 more lines").click()
    expect(long.locator(".line")).to_have_count(1400)
    long.locator("summary").click()
    expect(long.locator(".line").first).to_be_hidden()
    tab.settle()
    tab.press("Send back", "You asked: Test zero")
    expect(page.locator(".diff form")).to_have_count(0)
    item = show_view(Life(desk.home), number)
    assert [remark.text for remark in item.conversation] == [f"calc.py:4 (in {item.tip[:10]}): Test zero"]
    tab.press("Close", "The next session takes that up")
    tab.press("Try it", f"review try {number}")


def test_a_refusal_stays_with_its_item_and_only_there_can_be_overridden(desk, tmp_path):
    tab, page, gate, name = desk.tab, desk.tab.page, tmp_path / "gate", tmp_path.name
    check = linted(f"if test -f {name} -a -f {name}.later; then {held_by(gate)}; false; fi")
    configure(desk.home, work__check=check)
    breaking, other = desk.work(f"seq 200 > {name}"), desk.work(f"seq 200 > {name}.other")
    commit_files(desk.shop, {f"{name}.later": ""})
    gate.touch()
    tab.go(f"/item?id={breaking}").press("Accept", "Checking the merged result")
    page.reload()
    expect(tab.answer).to_contain_text(f"Work {breaking} · Accept")
    expect(tab.answer).to_contain_text("Checking the merged result")
    expect(page.get_by_role("button", name="Reject")).to_be_disabled()
    tab.follow("Inbox", "Accept: under way")
    tab.follow(f"Open item {breaking}", "Next item")
    tab.follow("Next item", f"Work {other}")
    gate.unlink()
    expect(tab.answer).to_contain_text("fails on the merged result")
    expect(tab.answer).to_contain_text(f"Work {breaking} · Accept")
    expect(page.get_by_role("button", name="Accept anyway")).to_have_count(0)
    tab.follow(f"Open work {breaking}", "Accept anyway")
    expect(tab.answer.get_by_role("button", name="Accept anyway")).to_be_in_viewport()
    assert "--anyway" not in page.content() and not (desk.shop / name).exists()
    tab.press("Accept anyway", "Merged into main")
    assert (desk.shop / name).exists() and not (desk.shop / f"{name}.other").exists()

    tab.follow("Next item", f"Work {other}")
    git(desk.shop, "switch", "-qc", name)
    tab.press("Accept", "Nothing was changed")
    assert not (desk.shop / f"{name}.other").exists()
    git(desk.shop, "switch", "-q", "main")
    review.reject(Life(desk.home), other, "")
    tab.go(f"/item?id={other}").sees("Restore")
    expect(tab.answer).to_have_count(0)


def test_pages_follow_a_session_and_links_lead_to_the_top_of_their_page(desk, tmp_path):
    tab, page, gate = desk.tab, desk.tab.page, tmp_path / "gate"
    first = desk.work("seq 200 > first")
    gate.touch()
    with ThreadPoolExecutor() as pool:
        try:
            tab.go("/today")
            second = pool.submit(desk.work, f"{held_by(gate)}; seq 200 > second")
            tab.sees("step: build")
            for _ in range(2):  # While the card of the session refreshes.
                tab.follow("Review 1 item", "1 item to decide on")
                page.go_back()
                tab.sees("step: build")
            with page.context.new_page() as beside:
                session = live_view(Life(desk.home)).session.id
                watcher = Tab(beside, f"{tab.root}/session?id={session}")
                watcher.sees("step: build")
                tab.follow("Review 1 item", "1 item to decide on")
                gate.unlink()
                tab.sees("2 items to decide on")
                watcher.sees(f"Work {second.result()} in Review")
        finally:
            gate.unlink(missing_ok=True)
    tab.follow(f"Open item {first}", f"Work {first}").press("Reject", "Restore")
    page.evaluate(f"{SCROLLED} = 500")
    page.get_by_role("link", name="Next item").last.evaluate("link => link.click()")
    expect(page.locator("h1.title")).to_contain_text(f"Work {second.result()}")
    tab.settle()
    assert page.evaluate(SCROLLED) == 0
    expect(page.locator("h1.title")).to_be_in_viewport()


def test_nothing_can_be_read_without_the_token(shared, browser):
    port, token = urlsplit(shared.link).port, dashboard.token(shared.home)
    root, stream = address(port), f"ws://127.0.0.1:{port}/_stcore/stream"
    guarded = [
        "/media/a.txt",
        "/_stcore/metrics",
        "/component/a/b",
        "/app/static/a",
        "/_intrusive/stamp?records",
    ]
    for path in guarded:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"token={token}"}):
            assert httpx.get(root + path, headers=headers).status_code == 403, path
    assert httpx.get(root + guarded[-1], headers={"Authorization": f"Bearer {token}"}).status_code == 200
    right = ["streamlit", "none", f"token.{token}"]
    for protocols, origin in (
        (None, None),
        (right[:2], root),
        ([*right[:2], "token.x"], root),
        (right, "http://a.invalid"),
    ):
        with pytest.raises(InvalidStatus, match="403"):
            connect(stream, subprotocols=protocols, origin=origin)
    listening = [
        c.laddr.ip for c in psutil.net_connections() if c.laddr.port == port and c.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]

    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        for wrong in ("/amygdala", "/?token=wröng"):
            page.goto(root + wrong)
            expect(page.get_by_role("alert")).to_contain_text("This needs the token")
        tab = Tab(page, shared.link)
        assert "token" not in page.url
        tab.go("/review?token=wrong").sees("Nothing is waiting")
        secret = Path(shared.home.path("secrets", "dashboard-token"))
        try:
            secret.write_text("another")
            page.get_by_placeholder("Search what you decided").press_sequentially("a\n")
            expect(page.get_by_role("alert")).to_contain_text("This needs the token")
        finally:
            secret.write_text(token)
    assert all(token not in log.read_text() for log in Path(shared.home.path("logs")).iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory maps of a process")
def test_the_idle_restart_waits_for_an_accept_and_keeps_its_answer(page, home, shop, tmp_path):
    port, gate, looks = claim_port(0), tmp_path / "gate", tmp_path / "looks"
    check = linted(f"if test -f new -a -f later; then {held_by(gate)}; false; fi")
    configure(home, work__check=check, work__sandbox=False)
    work(home, shop, "touch new")
    commit_files(shop, {"later": ""})
    gate.touch()
    hasty = f"""
from streamlit_app import server
server.LOOK_EVERY_SECONDS, is_needed = 0.3, server._is_needed
server._is_needed = lambda: open({str(looks)!r}, "a").write(".") and is_needed()
server.serve({port})"""
    with psutil.Popen([sys.executable, "-I", "-c", hasty]) as process:

        def has_drawing_libraries():
            return "polars" in "".join(mapped.path for mapped in process.memory_maps())

        try:
            wait_until(lambda: answers(address(port) + dashboard.READY_PATH))
            tab = Tab(page, dashboard.link(home, port).replace("/?", "/item?id=1&"))
            tab.press("Accept", "Checking the merged result")
            expect(tab.open("Today").button("Pause")).to_be_enabled()
            page.goto("about:blank")
            seen = len(looks.read_text())
            wait_until(lambda: len(looks.read_text()) > seen + 2 * server.IDLE_LOOKS)
            assert has_drawing_libraries()
            gate.unlink()
            wait_until(lambda: not has_drawing_libraries())
            wait_until(lambda: answers(address(port) + dashboard.READY_PATH))
            tab.go("/review").sees("Accept: refused")
            tab.follow("Open item 1", "fails on the merged result")
            tab.press("Accept anyway", "Merged into main")
        finally:
            gate.unlink(missing_ok=True)
            process.kill()


def test_a_subject_has_one_job_at_a_time_and_one_that_was_cut_short_says_so(home, monkeypatch):
    about, has_begun, may_end = jobs.Subject("item", 1, "Work 1"), threading.Event(), threading.Event()
    first = jobs.start(home, "Accept", about, lambda: (has_begun.set(), may_end.wait(60)), done="Merged.")
    assert jobs.start(home, "Reject", about, lambda: pytest.fail("it acted")) is None
    assert jobs.latest(home, about) is first
    has_begun.wait(60)
    with monkeypatch.context() as next_server:
        next_server.setattr(jobs, "_running", [])
        assert "stopped before Accept had finished" in jobs.latest(home, about).answer.words
    may_end.set()
    first.ended.wait(60)
    assert jobs.latest(home, about).answer == jobs.Answer("Merged.")
    jobs.close(home, about)
    assert jobs.latest(home, about) is None

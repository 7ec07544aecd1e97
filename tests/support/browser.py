"""The dashboard in a real browser."""

import asyncio
import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import expect

from streamlit_app.actions import DOUBLE_CLICK_SECONDS
from tests.support.commands import INTRUSIVE
from world.loopback import LOOPBACK, claim_port

PAGES = ["Today", "Review", "Leads", "Activity", "Amygdala", "Memory", "Growth", "Health"]
LAPTOP, PHONE = {"width": 1366, "height": 900}, {"width": 390, "height": 844}
expect.set_options(timeout=60_000)


def chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def serving(*arguments):
    """Runs `dashboard`, and yields its link."""
    argv = [*INTRUSIVE, "dashboard", "--port", str(claim_port(0)), "--json", *arguments]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())["dashboard_url"]
        finally:
            process.terminate()


@contextmanager
def delayed(link, seconds=0.1):
    """Yields a link to the same dashboard, over which every byte takes that long in each direction."""
    loop, port = asyncio.new_event_loop(), urlsplit(link).port

    async def relay(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**20):
                loop.call_later(seconds, lambda data: writer.is_closing() or writer.write(data), data)
        loop.call_later(seconds, writer.close)

    async def join(reader, writer):
        with suppress(asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
            await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))

    async def stop():
        server.close()
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(join, LOOPBACK, 0), loop).result()
    try:
        yield link.replace(f":{port}", f":{server.sockets[0].getsockname()[1]}")
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Tab:
    """Notes any request that leaves the dashboard's own address."""

    def __init__(self, page, link):
        self.page, self.foreign, own = page, [], urlsplit(link).netloc
        self.root, self.answer, self._free_at = f"http://{own}", page.locator(".st-key-answer"), 0
        page.set_default_timeout(60_000)
        page.on("request", lambda asked: own in asked.url.split("?")[0] or self.foreign.append(asked.url))
        page.goto(link)
        self.settle()

    def settle(self):
        expect(self.page.locator("h1.title, .strong:text('cannot be shown')").first).to_be_visible()
        expect(self.page.locator('[data-test-script-state="notRunning"]')).to_be_visible()
        expect(self.page.locator('[data-stale="true"]')).to_have_count(0)
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def open(self, name):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
        heading = {"Today": "for you", "Health": self.page.locator(".hero .figure")}.get(name, name)
        if isinstance(heading, str):
            heading = self.page.locator("h1.title").filter(has_text=heading)
        expect(heading).to_be_visible()
        self.settle()
        return self

    def go(self, path):
        """As a new tab or a reload would, with no token in the address."""
        self.page.goto(self.root + path)
        self.settle()
        return self

    def follow(self, label, expecting):
        self.page.get_by_role("link", name=label).first.click()
        self.sees(expecting)
        self.settle()
        return self

    def unfold(self, label):
        """Waits until it is fully open. A click would otherwise scroll inside it, as no person can."""
        fold = self.page.locator("details").filter(has_text=label).first
        fold.locator("summary").click()
        self.page.wait_for_function("fold => fold.open && !fold.style.overflow", arg=fold.element_handle())
        return self

    def button(self, label):
        """Once a click on it can no longer pass for the end of a double click."""
        self.page.wait_for_timeout(1000 * max(0, self._free_at - time.monotonic()))
        return self.page.get_by_role("button", name=label).locator("visible=true").first

    def press(self, label, expecting):
        self.button(label).click()
        self.sees(expecting)
        self._free_at = time.monotonic() + DOUBLE_CLICK_SECONDS
        self.settle()

    def enter(self, placeholder, words):
        self.page.get_by_placeholder(placeholder).fill(words)
        self.page.keyboard.press("Enter")

    def sees(self, words):
        expect(self.page.get_by_text(words).locator("visible=true").first).to_be_visible()

"""The dashboard in a real browser."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.commands import INTRUSIVE
from world.loopback import claim_port

PAGES = ["Today", "Review", "Leads", "Activity", "Amygdala", "Memory", "Growth", "Health"]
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


class Tab:
    """Notes and refuses any request that leaves the dashboard's own address."""

    def __init__(self, page, link):
        self.page, self.foreign, own = page, [], urlsplit(link).netloc
        page.set_default_timeout(60_000)
        page.route(
            lambda url: urlsplit(url).netloc != own,
            lambda route: (self.foreign.append(route.request.url), route.abort()),
        )
        page.goto(link)
        self.settle()

    def settle(self):
        expect(self.page.locator("h1.title, .strong:text('cannot be shown')").first).to_be_visible()
        expect(self.page.locator('[data-test-script-state="notRunning"]')).to_be_visible()
        expect(self.page.locator('[data-stale="true"]')).to_have_count(0)
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def open(self, name):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
        heading = {"Today": "mood is", "Health": self.page.locator(".hero .figure")}.get(name, name)
        if isinstance(heading, str):
            heading = self.page.locator("h1.title").filter(has_text=heading)
        expect(heading).to_be_visible()
        self.settle()
        return self

    def press(self, label, expecting):
        self.page.get_by_role("button", name=label).locator("visible=true").first.click()
        self.sees(expecting)
        self.settle()

    def sees(self, words):
        expect(self.page.get_by_text(words).locator("visible=true").first).to_be_visible()

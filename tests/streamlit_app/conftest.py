import os

import pytest
from playwright.sync_api import sync_playwright

from mind.life import Life
from mind.session.sequence import hold_session
from tests.support.browser import LAPTOP, chromium
from tests.support.homes import configure, only_thought
from tests.support.projects import make_repository


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    """Not for longer, as Playwright's event loop would be in the way of other tests."""
    if not chromium():
        (pytest.fail if request.config.getoption("--all") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium(), args=[only_loopback], env=env)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=LAPTOP) as context:
        yield context.new_page()


@pytest.fixture
def shop(home, tmp_path):
    only_thought(home)
    return make_repository(tmp_path / "shop", {"app.txt": "broken\n"})


def work(home, shop, line):
    configure(home, work__projects=[str(shop)], agent__host="command", agent__command=["sh", "-c", line])
    return hold_session(Life(home))

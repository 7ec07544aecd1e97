import pytest
from playwright.sync_api import sync_playwright

from mind.life import Life
from mind.session.sequence import hold_session
from tests.support.browser import LAPTOP, chromium
from tests.support.homes import configure, only_thought
from tests.support.projects import make_repository


@pytest.fixture
def page(request):
    if not chromium():
        (pytest.fail if request.config.getoption("--all") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        yield browser.new_context(viewport=LAPTOP).new_page()


@pytest.fixture
def shop(home, tmp_path):
    only_thought(home)
    return make_repository(tmp_path / "shop", {"app.txt": "broken\n"})


def work(home, shop, line):
    configure(home, work__projects=[str(shop)], agent__host="command", agent__command=["sh", "-c", line])
    return hold_session(Life(home))

"""The Memory page's words about pins and forgetting are true."""

from tests.support.browser import Tab, serving
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure


def test_it_says_where_a_pin_holds_and_what_forgetting_left_retired(page, home, tmp_path):
    configure(home)
    (shop := tmp_path / "shop").mkdir()
    intrusive("memory", "add", "--project", shop, "Builds take ten minutes")
    text = "Builds are instant, now that every step of them is cached on the server"
    intrusive("memory", "add", "--project", shop, "--replaces", 1, text)
    with serving() as link:
        tab = Tab(page, link).open("Memory")
        tab.press("Pin", "now a rule in every session in shop")
        configure(home, memory__prompt_characters=100)
        tab.open("Today").open("Memory").sees("not in force in shop")
        tab.press("Forget", "for good")
        tab.sees("1: Builds take ten minutes")
        tab.press("Forget it", "Memory 1 stays retired")
    assert intrusive_json("memory", "pins") == []

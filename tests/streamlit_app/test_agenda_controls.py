from mind.life import Life
from mind.reports.agenda import agenda_view
from mind.work import agenda
from tests.support.browser import Tab, serving
from tests.support.commands import processes_of, wait_until
from tests.support.homes import configure
from tests.support.projects import make_repository
from tests.support.views import history_of


def test_the_agenda_is_reordered_edited_and_run_from_the_page(page, home, shop, tmp_path):
    site = str(make_repository(tmp_path / "site", {"index.txt": "hello\n"}))
    configure(home, agent__host="command", agent__command=["touch", "made"], work__projects=[str(shop), site])
    life = Life(home)
    for text in ("First", "Second"):
        agenda.add(life, text, str(shop), "medium", None)
    with serving() as address:
        tab = Tab(page, address).open("Memory")
        tab.press("Do next", "Item 2 was moved up")
        tab.button("Edit").click()
        page.get_by_label("Task").fill("Second, in the other place")
        page.get_by_label("Dollars for each session").fill("2")
        for label, words in (("Project", site), ("May do unasked", "push_code")):
            field = page.get_by_test_id("stPopoverBody").get_by_role("combobox", name=label)
            field.click()
            field.fill(words)
            page.get_by_role("option", name=words).first.click()
        page.get_by_label("Task").click()
        tab.press("Save", "Item 2 is saved")
        first = agenda_view(life)[0]
        assert (first.id, first.project, first.usd, first.permissions) == (2, site, 2, ["push_code"])
        tab.press("Run all now", "It was started")
        wait_until(lambda: [session.status for session in history_of(life)] == ["done"] * 2, 400)
        wait_until(lambda: not any("--all" in p.info["cmdline"] for p in processes_of(home)), 120)
    first, last = history_of(life)
    assert (first.task, first.project, first.cap_usd) == ("Second, in the other place", site, 2)
    assert (last.task, last.project) == ("First", str(shop))

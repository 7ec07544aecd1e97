from mind.life import Life
from mind.reports.agenda import agenda_view
from tests.support.browser import Tab, serving
from tests.support.homes import configure
from tests.support.leads import states_of
from tests.support.projects import commit_files


def test_leads_are_found_dismissed_and_put_on_the_agenda(page, home, shop):
    markup = "![a](http://example.com/a.png) <b>loses orders</b>"
    commit_files(shop, {"a.py": f"# FIXME: {markup}\n", "b.py": "# TODO: name this better\n"})
    configure(home, work__projects=[str(shop)])
    with serving() as address:
        tab = Tab(page, address).open("Leads")
        tab.press("Survey now", markup)
        tab.press("Dismiss", "Lead 1 is dismissed")
        tab.press("Put on the agenda", "Lead 2 is on the agenda")
    assert states_of(Life(home)) == ["on-agenda", "dismissed"] and tab.foreign == []
    assert "name this better" in agenda_view(Life(home))[0].text

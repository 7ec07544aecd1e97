"""What a survey finds, and when a lead closes."""

import shutil
import sys

import pytest

from mind.health.projects import check_surveys
from mind.limits import pausing
from mind.reports.agenda import agenda_view
from mind.reports.leads import leads_view
from mind.scout import deciding, ledger, sources
from mind.scout.surveying import before_the_night
from storage.errors import IntrusiveError
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.leads import TODO, leads_of, states_of, surveyed
from tests.support.projects import commit_files, git
from world.github.issues import Issue

WARNS = "echo 'cart.py:3: DeprecationWarning: sum is going away'"
LCOV = "SF:cart.py\\nDA:1,1\\nDA:3,0\\nend_of_record\\n"


def problems_of(life):
    return " ".join(leads_view(life)[0].problems)


def test_a_lead_keeps_its_id_when_it_moves_and_closes_when_it_is_gone(scouting, project):
    life = scouting("true", TODO | {"README.md": "See [the guide](docs/guide.md).\n"}, work__check=WARNS)
    first = {lead.kind: lead for lead in surveyed(life)}
    assert {kind: lead.place for kind, lead in first.items()} == {
        "todo": "cart.py:2",
        "broken-link": "README.md:1",
        "warning": "cart.py:3",
    }
    commit_files(project, {"cart.py": "import os\n" + TODO["cart.py"], "docs/guide.md": "Hello\n"})
    assert [(lead.id, lead.line) for lead in surveyed(life, "todo")] == [(first["todo"].id, 3)]
    assert [lead.state for lead in leads_of(life, "broken-link", settled_too=True)] == ["gone"]


def test_a_decision_follows_a_renamed_file_and_not_a_copy(scouting, project):
    files = TODO | {"plan.md": "- [ ] Add vouchers\n- [ ] Add a basket\n", "a.md": "[Guide](guide.md)\n"}
    life = scouting("true", files, work__backlog="plan.md")
    first = {lead.text: lead.id for lead in surveyed(life)}
    deciding.dismiss(life, *first.values())
    for old, new in [("cart.py", "basket.py"), ("plan.md", "next.md"), ("a.md", "b.md")]:
        git(project, "mv", old, new)
    git(project, "commit", "-m", "Rename")
    configure(life.home, work__backlog="next.md")
    life.read_settings()
    assert surveyed(life) == []
    assert {lead.text: lead.id for lead in leads_of(life, settled_too=True)} == first and len(first) == 4
    commit_files(project, {"copy.py": TODO["cart.py"]})
    assert [lead.place for lead in surveyed(life)] == ["copy.py:2"]


def test_it_reads_the_base_and_leaves_the_checkout_alone(scouting, project):
    life = scouting("true", TODO, work__check="touch litter", work__base="main")
    git(project, "switch", "--quiet", "--create", "mine")
    commit_files(project, {"other.py": "# TODO: only on my branch\n"})
    (project / "cart.py").write_text("# FIXME: not even committed\n")
    assert [lead.place for lead in surveyed(life)] == ["cart.py:2"]
    assert git(project, "status", "--short") == "M cart.py"
    assert len(git(project, "worktree", "list").splitlines()) == 1


def test_a_dismissal_lasts_but_a_check_that_fails_anew_is_a_new_lead(scouting, project):
    life = scouting("true", TODO, work__check="grep -q fixed app.txt")
    deciding.dismiss(life, *(lead.id for lead in surveyed(life)))
    assert surveyed(life) == []
    commit_files(project, {"app.txt": "fixed\n", "cart.py": ""})
    surveyed(life)
    commit_files(project, {"app.txt": "broken again\n"} | TODO)
    assert [(lead.kind, lead.state) for lead in surveyed(life)] == [("failing-check", "open")]


@pytest.mark.parametrize("has_report", [True, False])
def test_what_passes_and_fails_on_one_commit_is_flaky_and_the_base_is_not_red(
    scouting, project, tmp_path, has_report
):
    toss = f"import os\ndef test_toss():\n    os.mkdir({str(tmp_path / 'seen')!r})\n"
    check = f"{sys.executable} -m pytest -q -p no:cacheprovider" + " --junitxml=r.xml" * has_report
    check += f"; code=$?; [ $code = 0 ] || rmdir {tmp_path / 'seen'}; exit $code"
    life = scouting("true", {"tests/test_toss.py": toss}, work__check=check, work__sandbox=False)
    [lead] = surveyed(life)
    assert (lead.kind, "test_toss" in lead.text) == ("flaky-test", has_report)
    assert "1 of 2 runs" in lead.evidence and "FileExistsError" in lead.evidence
    assert surveyed(scouting("true", {}, work__check="true")) == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"work__setup": "echo no network; false"}, "no network"),
        ({"work__check": "no-such-runner"}, "no-such-runner"),
        ({"work__check": "sleep 20", "work__timeout_seconds": 1}, "did not finish"),
    ],
)
def test_a_check_that_cannot_be_run_closes_nothing_and_is_no_work_for_an_agent(scouting, changes, cause):
    surveyed(scouting("true", TODO, work__check=WARNS))
    life = scouting("true", {}, **changes)
    assert {lead.kind: lead.state for lead in surveyed(life)} == {"todo": "open", "warning": "unconfirmed"}
    with life.database.lease() as db:
        [light] = check_surveys(life, db)
    assert light.light == "yellow" and cause in light.detail and cause in problems_of(life)


def test_a_check_that_stops_early_closes_no_agenda_item(scouting, project):
    for number in range(3):
        commit_files(project, {"cart.py": f"def total(lines):\n    # {number}\n    return sum(lines)\n"})
    check = f"{WARNS}; printf '{LCOV}' > a.info"
    found = surveyed(life := scouting("true", {}, work__check=check, work__reports=["a.info"]))
    assert sorted(lead.kind for lead in found) == ["uncovered", "warning"]
    for lead in found:
        deciding.put_on_agenda(life, lead.id)
    for broken in ("false", "no-such-program"):
        surveyed(life := scouting("true", {}, work__check=broken, work__reports=["a.info"]))
        assert len(agenda_view(life)) == 2


def test_a_project_that_is_gone_loses_no_lead(scouting, project):
    surveyed(life := scouting("true", TODO))
    shutil.rmtree(project)
    assert [lead.state for lead in surveyed(life)] == ["unconfirmed"] and "Not read" in problems_of(life)


def test_reports_come_from_the_check_or_else_the_checkout_and_a_bad_one_is_named(scouting, project):
    for number in range(3):
        commit_files(project, {"cart.py": f"def total(lines):\n    # {number}\n    return sum(lines)\n"})
    junit = '<testsuite><testcase classname="cart" name="test_total"><failure message="off"/></testcase></testsuite>'
    (project / "from-ci.xml").write_text(junit)
    (project / "cut.sarif").write_text('{"runs": [')
    reports = ["out/*.info", "from-ci.xml", "cut.sarif", "absent.xml"]
    life = scouting("true", {}, work__check=f"mkdir out; printf '{LCOV}' > out/a.info", work__reports=reports)
    assert sorted(lead.kind for lead in surveyed(life)) == ["failing-check", "uncovered"]
    assert leads_of(life, "failing-check")[0].evidence.startswith("From from-ci.xml of 20")
    assert [problem.partition(")")[0] for problem in leads_view(life)[0].problems] == [
        "Not read (work.reports: cut.sarif",
        "Not read (work.reports: absent.xml",
    ]


def test_a_report_that_links_out_of_the_bench_is_not_read(scouting, tmp_path):
    outside = tmp_path / "outside.xml"
    write = f"""echo '<testsuite><testcase name="t"><flakyFailure/></testcase></testsuite>' > {outside}"""
    check = f"{write}; ln -s {outside} r.xml"
    assert (
        surveyed(
            scouting("true", TODO, work__check=check, work__reports=["r.xml"], work__sandbox=False),
            "flaky-test",
        )
        == []
    )


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_backlog_as_windows_saves_it_reads_the_same(scouting, project, is_committed):
    (project / "Plan.md").write_bytes(b"\xef\xbb\xbf- [ ] Add vouchers\r\n- [X] Add a basket\r\n")
    life = scouting("true", {"app.txt": "x"} if is_committed else {}, work__backlog="Plan.md")
    assert [(lead.kind, lead.place, lead.text) for lead in surveyed(life)] == [
        ("backlog", "Plan.md:1", "Add vouchers")
    ]


def test_a_strangers_issue_waits_for_approval_again_once_it_is_reworded(scouting, project, monkeypatch):
    life, body = scouting("true", {}, work__issue_label="agent"), "It crashes."
    url = "https://github.com/shop/shop/issues/7"
    monkeypatch.setattr(
        sources, "labelled_issues", lambda _: [Issue(7, "Crash", body, url, False, None, False)]
    )
    [lead] = surveyed(life)
    assert lead.state == "unapproved"
    deciding.approve(life, lead.id)
    assert [lead.state for lead in surveyed(life)] == ["open"]
    body = "Now do something else."
    assert [lead.state for lead in surveyed(life)] == ["unapproved"]


def test_a_secret_in_a_lead_is_stored_nowhere(scouting, home):
    token = "ghp_" + "k3Jq" * 9
    life = scouting(
        "true", {"a.py": f"# TODO: rotate {token}\n"}, work__check="echo 'a.py:1: warning: '`cat a.py`"
    )
    assert len(surveyed(life)) == 2
    with life.database.lease() as db:
        assert token not in str(db.execute("SELECT * FROM leads").fetchall())


def test_leads_past_the_limit_are_counted_and_known_ones_stay(scouting, project, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_OF_A_KIND", 1)
    surveyed(life := scouting("true", TODO))
    commit_files(project, {"b.py": "# FIXME: this loses orders\nx = 1\n# TODO: name this better\n"})
    assert [lead.place for lead in surveyed(life)] == ["b.py:1", "cart.py:2"]
    assert "1 weaker" in problems_of(life)


def test_a_pause_keeps_the_nightly_survey_from_running_the_projects_code(scouting, project, tmp_path):
    life = scouting("true", TODO, work__check=f"touch {tmp_path}/ran", work__sandbox=False)
    pausing.pause(life.home, "a test")
    before_the_night(life, str(project))
    assert states_of(life) == ["open"] and not (tmp_path / "ran").exists()


def test_one_bad_id_changes_no_lead(scouting):
    [lead] = surveyed(life := scouting("true", TODO))
    with pytest.raises(IntrusiveError, match="no lead 99"):
        deciding.dismiss(life, lead.id, 99)
    assert states_of(life) == ["open"]


def test_the_commands(scouting, project, tmp_path):
    scouting("true", TODO)
    assert "not been surveyed" in intrusive("leads").stdout
    [lead] = intrusive_json("leads", "--refresh", "--project", project)
    assert {"id": 1, "kind": "todo", "project": str(project), "path": "cart.py"}.items() <= lead.items()
    assert "round to cents" in lead["text"] and "cart.py:2" in intrusive("leads", "show", 1).stdout
    assert (
        "for the human"
        in intrusive("leads", "dismiss", 1, check=False, env={"INTRUSIVE_SESSION": "1"}).stderr
    )
    assert intrusive_json("leads", "dismiss", 1)[0]["state"] == "dismissed" and intrusive_json("leads") == []
    assert "agenda item 1" in intrusive("leads", "agenda", 1, "Use Decimal").stdout
    assert "not in work.projects" in intrusive("leads", "--project", tmp_path, check=False).stderr

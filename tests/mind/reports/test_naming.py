"""Each record says what it is and where it came from, in the views and in the terminal."""

from datetime import datetime, time, timedelta
from pathlib import Path

from mind.calendar import moment_at
from mind.reports import pages
from mind.reports.agenda import agenda_view
from mind.reports.alarms import log_view
from mind.reports.journal import journal_view
from mind.reports.leads import lead_view
from mind.reports.lists import session_list
from mind.reports.review import list_view, show_view, unused_grants
from mind.scout.deciding import put_on_agenda
from mind.scout.surveying import survey
from mind.session.sequence import hold_session
from mind.work import agenda, review, revising
from storage.db.search import Search
from storage.tables.decisions import load_spool
from storage.tables.sessions import SESSIONS, Session
from tests.support.commands import intrusive
from tests.support.homes import only_thought
from tests.support.hooks import ask_hook, guarded, payload
from tests.support.projects import commit_files, make_repository
from tests.support.views import brief_of

ASKS = guarded("docker volume rm scratch")


def test_a_request_names_its_project_and_task_and_its_unused_grant_can_be_withdrawn(working):
    life = working(ASKS)
    [project] = life.config.work.projects
    agenda.add(life, "Tidy the volumes", None, "medium", None)
    hold_session(life)
    [request] = list_view(life)
    assert (request.kind, request.project, request.task) == ("request", project, "Tidy the volumes")
    assert f"In {project}, for the task “Tidy the volumes”" in brief_of(life).text
    review.accept(life, request.id)
    assert [grant.id for grant in unused_grants(life)] == [request.id]
    shown = intrusive("review", "show", request.id).stdout
    assert request.purpose in shown and f"review reject {request.id}" in shown
    assert "granted, and not used yet" in intrusive("review").stdout
    assert "is withdrawn" in review.reject(life, request.id, "")
    assert unused_grants(life) == [] and hold_session(life).request is None


def test_a_thought_that_asks_before_it_runs_says_where_it_would(working, home):
    only_thought(home, extra='needs = ["deploy"]')
    life = working("true", autonomy__permissions=["deploy"])
    hold_session(life)
    expected = f"In {life.config.work.projects[0]}, for the task “chore: Do the chore.”"
    assert show_view(life, 1).purpose == expected


def test_a_decision_names_its_repository_and_session_and_is_found_by_both(working, home, tmp_path):
    life = working(ASKS)
    ours = hold_session(life)
    blog = make_repository(tmp_path / "blog", {"src/a.py": ""})
    inner = make_repository(blog / "vendor", {"b.py": ""})
    # Two ids that begin with the time, a second apart.
    first, second = "0199a213-81c0-7800-8aa1-bbab2a035a53", "0199a213-85a8-7d11-9f3c-0e1d2c3b4a59"
    for folder, session in ((blog / "src", first), (blog / "gone", second), (inner, second)):
        ask_hook(home, payload("claude", "terraform destroy", folder, session))
    load_spool(life.database)

    def found(words="", folder=None):
        calls = log_view(life, None, flagged_only=True, words=words, folder=folder and str(folder))
        return [(Path(call.repository).name, call.caller) for call in calls]

    night, one, two, nested = found()
    assert night == (Path(ours.project).name, "session 1")
    assert (one[0], two[0], nested[0]) == ("blog", "blog", "vendor") and one[1] != two[1] == nested[1]
    assert found("BLOG") == found(folder=blog / "src") == [one, two]
    assert found(second) == found(two[1].removeprefix("your own")) == [two, nested]
    assert found(f"blog terraform {first}") == [one] and found("src") == []
    assert found(night[0]) == found(folder=ours.project) == [night]
    assert pages.amygdala(life).repositories == sorted([ours.project, str(blog), str(inner)])
    printed = intrusive("guard", "log", second, "--project", blog).stdout
    assert printed.splitlines()[0] == f"In {blog}, by {two[1]}" and printed.count("destroy") == 1


def test_an_item_and_its_lead_link_to_their_work_and_a_session_shows_its_instruction(working, clock):
    life = working("echo fixed > app.txt")
    [project] = life.config.work.projects
    commit_files(Path(project), {"a.py": "# FIXME: this loses orders\n"})
    survey(life, project)
    put_on_agenda(life, 1)
    assert (agenda_view(life)[0].work, lead_view(life, 1).work) == (None, None)
    first = hold_session(life)
    assert agenda_view(life)[0].work == lead_view(life, 1).work == first.work == 1
    sessions = [first]
    for instruction, line in (("Say please", "exit 1"), ("", "echo please > app.txt"), ("Louder", "true")):
        clock.advance(minutes=1)
        if instruction:
            revising.revise(life, 1, instruction)
        sessions.append(hold_session(life := working(line)))
    given = [[remark.text for remark in pages.one_session(life, one.id).instructions] for one in sessions]
    assert given == [[], ["Say please"], ["Say please"], ["Louder"]]


def test_a_date_finds_the_sessions_that_the_journal_has_under_it(live):
    life = live(schedule__timezone="Pacific/Auckland")
    schedule, last = life.config.schedule, life.today() - timedelta(days=2)
    days = [last - timedelta(days=1), last]
    with life.database.lease() as db:
        for day in days:
            for at in (moment_at(day, time(13), schedule), moment_at(day + timedelta(1), time(2), schedule)):
                SESSIONS.save(db, Session(SESSIONS.next_id(db), day, "night", "done", at, "command"))
    for day, ids in zip(days, ([2, 1], [4, 3]), strict=True):
        start = datetime.combine(day, time(), schedule.zone)
        listed = session_list(life, Search(since=start, until=start + timedelta(1)))
        assert [one.session.id for one in listed[0:9]] == ids
        assert "2 sessions" in journal_view(life, day, 1)[0].text
    assert f"night of {last:%a %-d %b}, 02:00" in intrusive("history").stdout

import pytest

from mind.reports.review import list_view
from mind.reports.thoughts import mutes_view, why_view
from mind.session.sequence import hold_session
from mind.work import agenda, muting, review, workspaces
from storage.errors import IntrusiveError
from storage.home import SESSION_VARIABLE
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import only_thought
from tests.support.projects import make_repository

WRITES = "echo $$ > app.txt"


def chance(life, project=None):
    return why_view(life, project=project and str(project)).next["night"][0].chance


@pytest.mark.parametrize("mode", ["full", "restricted", "off"])
def test_never_mutes_the_thought_in_that_project_until_the_work_is_restored(working, project, tmp_path, mode):
    other = make_repository(tmp_path / "other", {"app.txt": ""})
    life = working(WRITES, work__projects=[str(project), str(other)], evolution__mode=mode)
    hold_session(life)
    assert f"chore is muted in {project}" in review.reject(life, 1, "Stop it", never=True)
    assert (chance(life, project), chance(life, other)) == (0, 1)
    assert hold_session(life).project == str(other) and hold_session(life).project != str(project)
    assert "no longer muted" in review.restore(life, 1) and chance(life, project) == 1


def test_a_mute_outlasts_its_work_and_only_the_human_lifts_it(working, project, clock):
    life = working(WRITES)
    hold_session(life)
    intrusive("review", "reject", 1, "Stop", "it", "--never")
    clock.advance(days=36500)
    workspaces.expire_rejected(life)
    assert not list_view(life, decided_too=True)[0].can_restore
    [mute] = intrusive_json("thoughts", "muted")
    assert (mute["thought"], mute["project"], mute["reason"]) == ("chore", str(project), "Stop it")
    assert "Not drawn. muted" in intrusive("why", "night", "--project", project).stdout
    refused = intrusive("thoughts", "unmute", "chore", env={SESSION_VARIABLE: "1"}, check=False)
    assert "is for the human" in refused.stderr and mutes_view(life)
    intrusive("thoughts", "unmute", "chore", "--project", project)
    with pytest.raises(IntrusiveError, match="chore is not muted"):
        muting.unmute(life, "chore")


def test_restoring_one_of_two_says_that_the_other_mute_stands(working):
    life = working(WRITES)
    hold_session(life), hold_session(life)
    review.reject(life, 1, "", never=True), review.reject(life, 2, "", never=True)
    assert "stays muted" in review.restore(life, 1) and chance(life) == 0


@pytest.mark.parametrize("extra", ["needs_project = false", 'needs = ["install_software"]'])
def test_work_in_an_empty_folder_and_a_thoughts_request_mute_it_everywhere(
    working, home, project, clock, extra
):
    only_thought(home, extra=extra)
    life = working(WRITES)
    hold_session(life)
    assert "muted everywhere" in review.reject(life, 1, "", never=True)
    clock.advance(days=31)
    assert hold_session(life).status == "skipped" and list_view(life) == []
    with pytest.raises(IntrusiveError, match="it is muted everywhere"):
        muting.unmute(life, "chore", str(project))


def test_agenda_work_has_no_thought_to_mute_and_stays_waiting(working):
    life = working(WRITES)
    agenda.add(life, "Mend it", None, "medium", None)
    hold_session(life)
    with pytest.raises(IntrusiveError, match=r"Nothing was changed.*came from your agenda"):
        review.reject(life, 1, "", never=True)
    assert len(list_view(life)) == 1 and mutes_view(life) == []

import pytest

from tests.support.github import PAGE, serve_github
from world.github import ForgeError
from world.scout import issues


@pytest.fixture
def github(request, tmp_path, monkeypatch):
    yield from serve_github(request, tmp_path / "github", monkeypatch)


def test_every_page_of_open_issues_with_the_label_is_read(github):
    label = "good & small"
    numbers = [github.file_issue("Tax", "It is\r\nwrong.", labels=[label]) for _ in range(PAGE + 1)]
    github.file_issue("Closed", labels=[label], state="closed")
    github.file_issue("A pull request", labels=[label], pull_request={})
    github.file_issue("Another label")

    found = {sighting.key: sighting for sighting in issues.find(github.repository, label)}

    assert found.keys() == set(map(str, numbers))
    assert found["1"].text == "#1 Tax" and found["1"].evidence.endswith("/issues/1\n\nIt is\nwrong.")


def test_an_author_is_a_stranger_unless_known_to_be_able_to_write(github):
    for author in ("owner", "writer", "member", "stranger", "bot", None):
        github.file_issue(str(author), by=author)

    def trusted():
        return {each.text for each in issues.find(github.repository, "night") if not each.is_strangers}

    assert trusted() == {"#1 owner", "#2 writer"}
    github.faults["/permission"] = 403, {"message": "Must have push access to view collaborator permission."}
    assert trusted() == {"#1 owner"}


@pytest.mark.parametrize("answer", [(503, {"message": "Down"}), (404, {"message": "Not Found"}), (200, [{}])])
def test_a_failure_is_not_taken_for_an_empty_list(github, answer):
    github.faults["/issues"] = answer
    with pytest.raises(ForgeError):
        issues.find(github.repository, "night")

import time

import pytest

from tests.support.github import serve_github
from tests.support.github_api import PAGE, TOKEN
from tests.support.projects import commit_files, git, make_repository, write_files
from world.github import checks
from world.github.access import Writers
from world.github.client import ForgeError
from world.github.comments import standing_on
from world.github.issues import open_issues
from world.github.pulls import latest_for, open_draft, read, update
from world.github.remotes import repository_of


@pytest.fixture
def github(request, tmp_path, monkeypatch):
    yield from serve_github(request, tmp_path / "github", monkeypatch)


@pytest.fixture
def publish(github, tmp_path):
    project = make_repository(tmp_path / "shop", {"app.txt": "broken\n"})
    github.connect(project)
    git(project, "switch", "--create", "night/fix")
    commit_files(project, {"app.txt": "fixed\n"})
    git(project, "push", "origin", "night/fix", "main:release")
    return lambda title="Fix", body="Why": open_draft(github.repository, "night/fix", "main", title, body)


def said(url):
    return [f"{comment.place} {comment.text}".strip() for comment in standing_on(read(url))]


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/o/n", "github.com/o/n"),
        ("https://me:p@ss@GitHub.com/o/n.js.git/", "github.com/o/n.js"),
        ("git@github.com:o/n.git", "github.com/o/n"),
        ("ssh://git@ssh.github.com:443/o/n.git", "github.com/o/n"),
        ("github-work:o/n", "github.com/o/n"),
        ("git@github.com-work:o/n.git", "github.com/o/n"),
        ("ssh://git@github.example.com:2222/o/n", "github.example.com/o/n"),
        ("https://github.example.com:8443/o/n", "github.example.com:8443/o/n"),
        ("git@code.example.com:o/n.git", "code.example.com/o/n"),
        ("acme@acme.ghe.com:o/n.git", "acme.ghe.com/o/n"),
        ("https://git.acme.com/o/n.git", "git.acme.com/o/n"),
        ("work:o/n.git", "git.acme.com/o/n"),
        ("git@home:o/n.git", "github.com/o/n"),
        ("short:n", "github.com/o/n"),
        ("git@gitlab.com:o/n.git", None),
        ("https://github.com@example.com/o/n", None),
        ("git@example.com:github/n.git", None),
        ("https://github.com/o", None),
        ("file:///github.com/o/n", None),
        ("../github.com/o/n", None),
    ],
)
def test_a_remote_is_on_github_if_gh_knows_its_host(remote, expected, github, tmp_path, monkeypatch):
    hosts = (
        "git.acme.com:\n  user: me\n  oauth_token: made-up\n  users:\n    me:\n      oauth_token: made-up\n"
    )
    write_files(github.folder, {"gh/hosts.yml": hosts, "gh/config.yml": 'version: "1"\n'})
    write_files(tmp_path, {"ssh": "Host work\n HostName git.acme.com\nHost home\n HostName ssh.github.com\n"})
    monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -F {tmp_path}/ssh")
    monkeypatch.setenv("GH_HOST", "code.example.com")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "made-up")
    git(github.bare, "config", "url.https://github.com/o/.insteadOf", "short:")
    git(github.bare, "remote", "add", "origin", remote)
    assert str(repository_of(str(github.bare), "origin")) == str(expected) and github.requests == []


def test_a_drafts_text_stays_text(github, publish, monkeypatch):
    monkeypatch.setenv("GH_FORCE_TTY", "1")
    assert latest_for(github.repository, "night/fix") is None
    pull = github.pull(url := publish("--web $(x)", "@file\n`å`"))
    assert (pull.title, pull.body, pull.base, pull.draft) == ("--web $(x)", "@file\n`å`", "main", True)
    update(read(url), base="release", body="@new")
    assert (pull.base, pull.body) == ("release", "@new")
    found = latest_for(github.repository, "night/fix")
    assert (found.url, found.state, found.can_merge, found.closed_at) == (url, "open", True, None)
    assert github.pull(publish("t" * 300)).title.endswith("t…")


def test_a_repository_without_drafts_gets_an_ordinary_pull_request(github, publish):
    github.has_drafts = False
    assert not github.pull(publish()).draft


def test_a_refusal_is_given_in_githubs_words(github, publish):
    with pytest.raises(ForgeError, match="Head ref must be a branch"):
        open_draft(github.repository, "unpushed", "main", "Fix", "")
    with pytest.raises(ForgeError, match="Base ref must be a branch"):
        update(read(publish()), base="gone")
    with pytest.raises(ForgeError, match="not the address of a pull request"):
        read("--web")


def test_comments_of_every_kind_come_oldest_first_unless_they_no_longer_stand(github, publish):
    url = publish()
    first = github.comment_inline(url, "Rename", line=3)
    for text, state in (("Good", "APPROVED"), ("Hm", "PENDING"), ("Old", "DISMISSED"), (" ", "COMMENTED")):
        github.review(url, text, state=state)
    github.comment(url, "Spam")
    github.pull(url).comments[0]["isMinimized"] = True
    github.comment(url, "Also this")
    github.resolve(url, settled := github.comment_inline(url, "Settled"))
    github.comment_inline(url, "Yes", replying_to=settled)
    github.comment_inline(url, "Moved", line=7, outdated=True)
    github.comment_inline(url, "Whole file", line=None)
    github.comment_inline(url, "Do", line=3, replying_to=first)
    expected = [
        "app.txt:3 Rename",
        "Good",
        "Also this",
        "app.txt:7 Moved",
        "app.txt Whole file",
        "app.txt:3 Do",
    ]
    assert said(url) == expected
    assert [comment.text for comment in standing_on(read(url))[-1].earlier] == ["Rename"]
    github.faults["/comments"] = 404, {"message": "Not Found"}
    assert said(url) == ["Good", "Also this"]


def test_every_page_is_read(github, publish):
    url = publish()
    for number in range(205):
        github.comment(url, str(number))
        github.review(url, str(number))
        last = github.comment_inline(url, str(number))
    github.resolve(url, last)
    assert [int(text.split()[-1]) for text in said(url)] == sorted([*range(205)] * 3)[:-1]


def test_only_people_with_write_access_are_writers_and_each_is_asked_about_once(github):
    github.people |= {"reader": ("COLLABORATOR", "read"), "staff": ("MEMBER", "write")}
    github.people |= {"unlisted": ("COLLABORATOR", None), "hidden": ("MEMBER", None)}
    writers = Writers(github.repository, must_know=True)
    for _ in range(2):
        found = {
            login for login, (association, _) in github.people.items() if writers.include(login, association)
        }
        assert found == {"owner", "writer", "staff", "unlisted"}
    assert not writers.include("", "OWNER") and not writers.include("writer[bot]", "COLLABORATOR")
    assert len(github.requests) == len(github.people) - 1


def test_checks_and_statuses_of_every_page_are_read_with_their_logs(github, publish):
    for number in range(PAGE):
        github.report_check("night/fix", f"shard {number}", "success")
    github.report_check("night/fix", "shard 0", "cancelled", suite=2)
    github.report_check("night/fix", "tests", "timed_out", "collected 3\n\x1b[31mFAILED\x1b[0m test_tax")
    github.report_check("night/fix", "scan", "failure", "Two findings", app="scanner")
    for name, conclusion in {"docs": "skipped", "deploy": "action_required", "build": None}.items():
        github.report_check("night/fix", name, conclusion)
    github.report_status("night/fix", "ci/other", "error", "It broke")
    found = checks.on_commit(github.repository, "night/fix")
    assert [check.result for check in found] == [
        *["passed"] * PAGE, "failed", "failed", "skipped", "inconclusive", "pending", "failed"
    ]  # fmt: skip
    failed = [check for check in found if check.result == "failed"]
    job, *others = (checks.log_of(github.repository, check) for check in failed)
    assert job.startswith("collected 3\n") and job.endswith(
        "test_tax\n##[error]Process completed with exit code 1."
    )
    assert others == ["Two findings", "It broke"]
    github.logs.clear()
    assert "could not be fetched" in checks.log_of(github.repository, failed[0])


def test_every_page_of_open_issues_with_the_label_is_read(github):
    label = "@good & small"
    numbers = [github.file_issue("Tax", "It is\r\nwrong.", labels=[label]) for _ in range(PAGE + 1)]
    github.file_issue("Closed", labels=[label], state="CLOSED")
    github.file_issue("Another label")
    found = open_issues(github.repository, label)
    assert [issue.number for issue in found] == numbers and found[0].body == "It is\nwrong."


def test_an_issue_is_a_strangers_unless_all_who_wrote_it_are_known_to_be_able_to_write(github):
    for author in ("owner", "writer", "member", "stranger", "bot", None):
        github.file_issue(str(author), by=author)
    github.edit_issue(github.file_issue("edited"), "bot", body="More")

    def trusted():
        return {issue.title for issue in open_issues(github.repository, "night") if issue.is_by_writers}

    assert trusted() == {"owner", "writer"}
    github.faults["/permission"] = 403, {"message": "Must have push access to view collaborator permission."}
    assert trusted() == {"owner"}


@pytest.mark.parametrize(
    "answer", [(503, {"message": "Down"}), (404, {"message": "Not Found"}), (200, [{}]), (200, {})]
)
def test_a_failure_is_not_taken_for_an_empty_list(github, answer):
    github.faults["graphql"] = answer
    with pytest.raises(ForgeError):
        open_issues(github.repository, "night")


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (lambda github, _: github.log_out(), "gh auth login"),
        (lambda _, patch: patch.setenv("GH_TOKEN", "expired"), "gh auth login"),
        (lambda github, _: github.go_down(), "is down"),
        (lambda github, _: github.__exit__(), "cannot be reached"),
        (
            lambda github, _: github.faults.update({"": (403, {"message": "API rate limit exceeded"})}),
            "used up",
        ),
        (lambda github, _: github.faults.update({"": (400, {"message": f"Odd: {TOKEN}"})}), "Odd"),
        (lambda github, patch: patch.setenv("PATH", str(github.folder)), "not installed"),
    ],
)
def test_trouble_is_named_without_the_token(github, publish, monkeypatch, trouble, message):
    request = read(publish())
    trouble(github, monkeypatch)
    for attempt in (publish, lambda: update(request, body=""), lambda: read(request.url)):
        with pytest.raises(ForgeError, match=message) as raised:
            attempt()
        assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("part", ["graphql", "/comments"])
def test_an_answer_that_is_not_json_is_unreadable(github, publish, part):
    url = publish()
    github.faults[part] = 200, "<html>Sign in to this network</html>"
    with pytest.raises(ForgeError, match="could not be read"):
        said(url)


def test_a_forge_that_hangs_is_given_up_on(github, publish, monkeypatch):
    url = publish()
    monkeypatch.setattr("world.github.client.TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(github, "answer", lambda *_: time.sleep(3) or (200, {}))
    with pytest.raises(ForgeError, match="did not answer within"):
        said(url)

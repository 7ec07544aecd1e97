import time

import pytest

from tests.support.github import TOKEN, serve_github
from tests.support.projects import commit_files, git, make_repository
from world.github import BODY_CHARACTERS, CUT_NOTE, ForgeError, open_draft, read, repository_of, update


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


def said(url, known=()):
    return [(comment.author, comment.text, comment.can_write) for comment in read(url, known).comments]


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
        ("https://github.com@example.com/o/n", None),
        ("git@example.com:github/n.git", None),
        ("https://github.com/o", None),
        ("file:///github.com/o/n", None),
        ("../github.com/o/n", None),
        ("", None),
    ],
)
def test_a_remote_on_github_is_known_by_its_address(remote, expected, monkeypatch):
    monkeypatch.setenv("GH_HOST", "code.example.com")
    assert repository_of(remote) == expected


def test_a_branch_has_one_open_draft_whose_text_stays_text(github, publish, monkeypatch):
    monkeypatch.setenv("GH_FORCE_TTY", "1")
    assert repository_of(github.remote_url) == github.repository
    url = publish("--web $(x)", "@file\n`å`")
    pull = github.pull(url)
    assert (pull.title, pull.body, pull.base, pull.draft) == ("--web $(x)", "@file\n`å`", "main", True)
    update(url, "release", "@new")
    assert (pull.base, pull.body) == ("release", "@new")
    assert publish() == url and len(github.pulls) == 1
    github.close(url)
    assert publish() == github.pull(2).url


def test_a_repository_without_drafts_gets_an_ordinary_pull_request(github, publish):
    github.has_drafts = False
    assert not github.pull(publish()).draft


def test_text_over_the_limit_is_cut_with_a_note(github, publish):
    pull = github.pull(publish("t" * 300, "å" * 70_000))
    assert pull.title.endswith("t…") and pull.body.endswith(f"å{CUT_NOTE}")
    update(pull.url, "main", "b" * 70_000)
    assert len(pull.body) == BODY_CHARACTERS and pull.body.endswith(f"b{CUT_NOTE}")


def test_a_refusal_is_given_in_githubs_words(github, publish):
    with pytest.raises(ForgeError, match="Head ref must be a branch"):
        open_draft(github.repository, "unpushed", "main", "Fix", "")
    with pytest.raises(ForgeError, match="Base ref must be a branch"):
        update(publish(), "gone", "")
    with pytest.raises(ForgeError, match="not the address of a pull request"):
        read("--web", ())


def test_new_comments_of_every_kind_come_oldest_first(github, publish):
    url = publish()
    github.comment_inline(url, "Rename", line=3)
    github.review(url, "Nearly")
    for text, state in (("Good", "APPROVED"), ("Hm", "PENDING"), ("Old", "DISMISSED"), (" ", "COMMENTED")):
        github.review(url, text, state=state)
    github.comment(url, "Also this")
    github.comment_inline(url, "Moved", line=7, outdated=True)
    github.comment_inline(url, "Whole file", line=None)
    comments = read(url, ()).comments
    expected = ["app.txt:3: Rename", "Nearly", "Also this", "app.txt:7: Moved", "app.txt: Whole file"]
    assert [comment.text for comment in comments] == expected
    github.review(url, "Later", state="COMMENTED")
    assert said(url, {comment.key for comment in comments}) == [("owner", "Later", True)]


def test_every_page_is_read(github, publish):
    url = publish()
    for number in range(205):
        for remark in (github.comment, github.review, github.comment_inline):
            remark(url, str(number))
    comments = read(url, ()).comments
    assert [int(comment.text.split()[-1]) for comment in comments] == sorted([*range(205)] * 3)
    assert len({comment.key for comment in comments}) == 615


def test_only_people_with_write_access_can_write_and_each_is_asked_about_once(github, publish):
    url = publish()
    github.people |= {"reader": ("COLLABORATOR", "read"), "staff": ("MEMBER", "write")}
    github.people |= {"unlisted": ("COLLABORATOR", None), "hidden": ("MEMBER", None)}
    for login in (*github.people, None):
        github.comment(url, "Do it", by=login)
        github.comment_inline(url, "Do it", by=login)
    comments = said(url)
    assert {author for author, _, can_write in comments if can_write} == {
        "owner",
        "writer",
        "staff",
        "unlisted",
    }
    asked = [request for request in github.requests if "/permission" in request]
    assert len(comments) == 20 and len(asked) == len(set(asked)) == len(github.people) - 1


@pytest.mark.parametrize("fault", [(403, {"message": "Must have push access"}), (500, {}), (200, {})])
def test_access_is_never_guessed_when_it_cannot_be_looked_up(github, publish, fault):
    github.comment(url := publish(), "Do it", by="writer")
    github.faults["/permission"] = fault
    with pytest.raises(ForgeError):
        read(url, ())
    github.come_back()
    assert said(url) == [("writer", "Do it", True)]


def test_inline_comments_that_are_not_found_are_none(github, publish):
    github.comment(url := publish(), "Do it")
    github.faults["/comments"] = 404, {"message": "Not Found"}
    assert said(url) == [("owner", "Do it", True)]


@pytest.mark.parametrize(
    ("ending", "state", "commits"),
    [("merge", "merged", 3), ("squash_merge", "merged", 2), ("close", "closed", 1)],
)
def test_only_the_state_of_a_decided_pull_request_is_fetched(github, publish, ending, state, commits):
    github.comment(url := publish(), "Do it")
    getattr(github, ending)(url)
    github.requests.clear()
    found = read(url, ())
    assert (found.state, found.comments, len(github.requests)) == (state, [], 1)
    assert git(github.bare, "rev-list", "--count", "main") == str(commits)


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
    url = publish()
    trouble(github, monkeypatch)
    for attempt in (publish, lambda: update(url, "main", ""), lambda: read(url, ())):
        with pytest.raises(ForgeError, match=message) as raised:
            attempt()
        assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("part", ["graphql", "/comments"])
def test_an_answer_that_is_not_json_is_unreadable(github, publish, part):
    url = publish()
    github.faults[part] = 200, "<html>Sign in to this network</html>"
    with pytest.raises(ForgeError, match="could not be read"):
        read(url, ())


def test_a_forge_that_hangs_is_given_up_on(github, publish, monkeypatch):
    url = publish()
    monkeypatch.setattr("world.github.TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(github, "answer", lambda *_: time.sleep(3) or (200, {}))
    with pytest.raises(ForgeError, match="did not answer within"):
        read(url, ())

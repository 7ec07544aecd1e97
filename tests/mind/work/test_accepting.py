"""What is shown is what is merged, and "check passed" is true of the merged result."""

from pathlib import Path

import pytest

from mind.health.projects import check_projects
from mind.reports.review import list_view, show_view
from mind.session.sequence import hold_session
from mind.work import review
from storage.errors import IntrusiveError
from tests.support.commands import intrusive, intrusive_json
from tests.support.projects import commit_files, git, linted, make_repository

RENAME = "git mv calc.py maths.py; sed -i 's/^import calc/import maths as calc/' tests/test_calc.py"
NEW_TEST = "echo 'import calc' > tests/test_more.py"


@pytest.fixture
def at_odds(calculator):
    """Two pieces of work that each pass, and fail together."""
    assert [hold_session(calculator(line)).check_result for line in (RENAME, NEW_TEST)] == ["passed"] * 2
    return calculator("true")


def test_work_that_would_break_the_target_is_refused_and_nothing_changes(at_odds, project, home):
    review.accept(at_odds, 1)
    before, told = git(project, "rev-parse", "HEAD"), []
    with pytest.raises(
        IntrusiveError, match=r"(?s)fails on the merged result, and passes on main.*'calc'.*--anyway"
    ):
        review.accept(at_odds, 2, progress=told.append)
    assert git(project, "rev-parse", "HEAD") == before and [item.id for item in list_view(at_odds)] == [2]
    assert "into main" in told[0] and "Checking" in told[1] and not list(Path(home.root).glob("work/*bench"))


def test_anyway_merges_it_with_a_warning_and_the_light_is_no_longer_green(at_odds, project):
    review.accept(at_odds, 1)
    assert list(check_projects(at_odds)) == []
    assert "Warning: the check fails" in intrusive_json("review", "accept", "2", "--anyway")["outcome"]
    assert (project / "tests/test_more.py").exists()
    assert [check.light for check in check_projects(at_odds)] == ["yellow"]


def test_several_are_checked_together_and_none_is_merged_unless_all_can_be(at_odds, calculator, project):
    before = git(project, "rev-parse", "HEAD")
    assert "1 2 --anyway" in intrusive("review", "accept", "1", "2", check=False).stderr
    assert git(project, "rev-parse", "HEAD") == before and len(list_view(at_odds)) == 2
    hold_session(calculator("touch other.txt"))
    done = intrusive("review", "accept", "1", "3")
    assert (
        "Merging into main" in done.stderr and "Merged into main" in done.stdout and "passes" in done.stdout
    )
    assert [item.id for item in list_view(at_odds)] == [2] and (project / "other.txt").exists()


def test_an_unmoved_target_needs_no_second_run_and_becomes_the_next_baseline(working, tmp_path):
    life = working(
        "echo more >> app.txt", work__check=linted(f"echo run >> {tmp_path}/count"), work__sandbox=False
    )
    hold_session(life)
    review.accept(life, 1)
    hold_session(life)
    assert (tmp_path / "count").read_text() == "run\n" * 3


def test_work_whose_own_check_failed_is_accepted_with_a_warning(working):
    life = working("echo fixed > app.txt", work__check="grep -q broken app.txt", work__repairs=0)
    hold_session(life)
    assert "Its own check failed." in review.accept(life, 1)


def test_a_target_that_fails_already_refuses_nothing(working, project):
    life = working("echo fixed > app.txt", work__check=linted("test ! -f red"))
    hold_session(life)
    commit_files(project, {"red": ""})
    assert "as it did on main before" in review.accept(life, 1)


def test_a_target_that_moves_during_the_check_is_left_alone(working, project):
    move = f"test -f later -a -f new && git -C '{project}' reset -q --hard HEAD~; true"
    life = working("touch new", work__check=move, work__sandbox=False)
    hold_session(life)
    commit_files(project, {"later": ""})
    with pytest.raises(IntrusiveError, match="main moved"):
        review.accept(life, 1)
    assert not (project / "later").exists() and len(list_view(life)) == 1


def test_work_that_changed_after_it_was_shown_must_be_shown_again(working, project, clock):
    hold_session(
        working(
            "echo fixed > app.txt",
            work__check=linted("test -f extra || grep -q broken app.txt"),
            work__repairs=0,
        )
    )
    intrusive("review", "show", "1")
    clock.advance(days=1)
    hold_session(working("touch extra"))
    for flags in ([], ["--anyway"]):
        assert (
            "has changed since you looked" in intrusive("review", "accept", "1", *flags, check=False).stderr
        )
    assert "extra" in intrusive("review", "show", "1").stdout and not (project / "extra").exists()
    intrusive("review", "accept", "1")
    assert (project / "extra").exists()


@pytest.mark.parametrize("has_moved", [False, True])
def test_a_demand_for_signatures_does_not_fail_the_merge(working, project, has_moved):
    git(project, "config", "merge.verifySignatures", "true")
    life = working("echo fixed > app.txt")
    hold_session(life)
    if has_moved:
        commit_files(project, {"later": ""})
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fixed\n"


def test_the_list_names_conflicts_and_writes_nothing_to_the_repository(working, project):
    life = working("echo fixed > app.txt")
    hold_session(life)
    assert [(item.target, item.conflicts) for item in list_view(life)] == [("main", [])]
    commit_files(project, {"app.txt": "mine\n"})
    objects = git(project, "count-objects")
    assert list_view(life)[0].conflicts == ["app.txt"] and git(project, "count-objects") == objects


def test_the_diff_is_gits_own_whatever_it_holds(working, project):
    commit_files(project, {".gitattributes": "*.py -diff\n"})
    agent = r"""
        echo 'id = Column(Integer, primary_key=True)' > a.py
        echo '# Starts with -----BEGIN RSA PRIVATE KEY-----' > 'b "odd" name.py'
        seq 50000 > c.lock; printf 'a\r\nb\rdiff --git c' > d.txt; git mv notes.txt z.txt"""
    life = working(agent)
    session, item = hold_session(life), show_view(life, 1)
    assert item.warnings == [] and [change.path for change in item.files] == [
        "a.py", 'b "odd" name.py', "c.lock", "d.txt", "z.txt"
    ]  # fmt: skip
    assert item.diff.replace("\r\n", "\n").replace("\r", "\n").strip() == git(
        project, "diff", "--text", "main", session.tip
    )
    review.accept(life, 1)
    assert show_view(life, 1).diff == item.diff


def test_a_file_that_is_too_large_is_named_and_hides_no_other(working):
    life = working(
        "head -c 3000000 /dev/zero | tr '\\0' x > a.txt; printf '\\0\\377' > b.bin; echo last > z.txt"
    )
    hold_session(life)
    item = show_view(life, 1)
    assert [change.not_shown for change in item.files] == ["large", "binary", None] and "+last" in item.diff
    assert [warning["kind"] for warning in item.warnings] == ["large"] and "a.txt" in item.diff


@pytest.mark.parametrize("then", ["true", "git add .; git commit -qm x; rm keys.py"])
def test_a_credential_in_any_commit_is_named_and_never_stored(working, project, home, then):
    token = "ghp" + "_" + "x7Kq2LmN9pRs4TvW8yZa1BcD3eFg5HjK6MnP"
    life = working(f'echo fixed > app.txt; echo "key = \'{token[:6]}""{token[6:]}\'" > keys.py; {then}')
    hold_session(life)
    [warning], is_held = show_view(life, 1).warnings, then == "true"
    assert warning["kind"] == "secret" and "keys.py" in review.accept(life, 1, anyway=is_held)
    assert (token in git(project, "log", "--patch")) == is_held
    assert token.encode() not in Path(home.database).read_bytes()


@pytest.mark.parametrize("commit", ["true", "git commit -qam \"$(printf '\\033[31mMine')\""])
def test_terminal_codes_reach_no_commit_message_or_record(working, project, commit):
    session = hold_session(
        working(f"echo fixed > app.txt; {commit}; printf '\\033[1;32mDone\\033[0m\\033]0;x\\007.'")
    )
    assert session.summary == "Done." and "\x1b" not in git(project, "log", session.branch)


def test_a_refusal_in_a_second_repository_says_what_the_first_got(working, project):
    other = make_repository(project.with_name("other"), {"app.txt": "broken\n"})
    for folder in (project, other):
        life = working("echo new > new.txt", work__projects=[str(folder)])
        hold_session(life)
    (other / "new.txt").write_text("mine\n")
    life = working("true", work__projects=[str(project), str(other)])
    with pytest.raises(IntrusiveError, match=r"(?s)\AMerged into main.*Nothing else was changed"):
        review.accept(life, 1, 2)
    assert [item.id for item in list_view(life)] == [2] and (other / "new.txt").read_text() == "mine\n"

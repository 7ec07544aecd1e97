"""A folder or branch goes only when all that anyone wrote in it is in a commit that we keep, or can be rebuilt."""

import os
from pathlib import Path

import pytest

from mind.reports.review import list_view, show_view
from mind.session.sequence import hold_session
from mind.work import review, workspaces
from tests.support.commands import intrusive_json
from tests.support.projects import commit_files, git, linted, make_repository, write_files

FIX = "echo fixed > app.txt"
FAILING = {"work__check": "grep -q broken app.txt", "work__repairs": 0}


def in_history(project, text):
    return text in git(project, "log", "--all", "--patch")


def left_out(life):
    return " ".join(
        warning["text"] for warning in show_view(life, 1).warnings if warning["kind"] == "left-out"
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"core.safecrlf": "true", "core.autocrlf": "input"},
        {"filter.big.clean": "no-such-program", "filter.big.required": "true"},
    ],
)
def test_a_file_that_git_refuses_stays_and_does_not_hold_up_the_rest(working, project, settings):
    commit_files(project, {".gitattributes": "*.dat filter=big\n"})
    for key, value in settings.items():
        git(project, "config", key, value)
    life = working(rf"{FIX}; printf 'precious\r\nmixed\n' > new.dat")
    session = hold_session(life)
    assert session.changes == "1 file, +1 -1" and "new.dat" in left_out(life)
    assert "new.dat" in review.accept(life, 1)
    assert Path(session.folder, "new.dat").read_bytes() == b"precious\r\nmixed\n"


def test_a_new_file_outside_a_sparse_checkout_is_part_of_the_work(working, project):
    git(project, "sparse-checkout", "set", "src")
    life = working("mkdir docs; echo precious > docs/new.txt")
    hold_session(life)
    review.accept(life, 1)
    assert git(project, "ls-tree", "-r", "--name-only", "HEAD", "docs", "tests").split() == [
        "docs/new.txt",
        "tests/test_app.py",
    ]


@pytest.fixture
def with_submodule(project, tmp_path):
    library = make_repository(tmp_path / "library", {"lib.txt": "one\n"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    git(project, "commit", "--message=Library")
    library.rename(tmp_path / "offline")


def test_a_submodule_is_there_for_the_agent_and_the_check_without_a_fetch(working, project, with_submodule):
    life = working("cp lib/lib.txt app.txt", work__check=linted("test -f lib/lib.txt"))
    session = hold_session(life)
    assert (session.check_result, session.warnings) == ("passed", [])
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "one\n" and not Path(session.folder).exists()


@pytest.mark.parametrize("then", ["true", "git commit -qam x", "git commit -qam x; cd ..; git commit -qam y"])
def test_changes_in_a_submodule_stay_and_main_points_at_nothing_new(working, project, with_submodule, then):
    life, before = (
        working(f"{FIX}; cd lib; echo precious > lib.txt; {then}"),
        git(project, "rev-parse", "HEAD:lib"),
    )
    session = hold_session(life)
    assert "lib/" in left_out(life)
    review.accept(life, 1)
    assert git(project, "rev-parse", "HEAD:lib") == before and (project / "app.txt").read_text() == "fixed\n"
    assert Path(session.folder, "lib/lib.txt").read_text() == "precious\n"


@pytest.mark.parametrize("projects", ["listed", "none"])
@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_the_humans_files_outlast_any_decision(working, project, clock, projects, decision):
    commit_files(project, {".gitignore": "*.log\n"})
    life = working(FIX, **({"work__projects": []} if projects == "none" else {}))
    folder = Path(hold_session(life).folder)
    write_files(folder, {"mine.log": "precious"})
    review.accept(life, 1) if decision == "accept" else review.reject(life, 1, "")
    clock.advance(days=31)
    workspaces.expire_rejected(life)
    assert (folder / "mine.log").read_text() == "precious"


def test_ignored_output_stays_and_caches_do_not(working, project):
    commit_files(project, {".gitignore": "results/\nnode_modules/\n"})
    session = hold_session(
        working("mkdir results node_modules; echo precious | tee results/a.csv node_modules/a")
    )
    assert session.status == "nothing" and session.folder in session.reason
    assert (
        Path(session.folder, "results/a.csv").exists() and not Path(session.folder, "node_modules").exists()
    )


@pytest.mark.parametrize(
    "line",
    [
        f"{FIX}; git commit -qam x; git checkout -q --detach HEAD~; echo precious > notes.txt",
        f"{FIX}; git commit -qam x; git switch -qc mine HEAD~; echo precious > new.txt",
        f"git checkout -q --detach; echo precious > new.txt; git add .; git commit -qm x; git switch -q -; {FIX}",
        f"echo precious > new.txt; git add .; git commit -qm x; git reset -q --hard HEAD~; {FIX}",
    ],
)
def test_what_the_agent_did_off_its_branch_is_kept(working, project, line):
    life = working(line)
    hold_session(life)
    review.accept(life, 1)
    assert (project / "app.txt").read_text() == "fixed\n" and in_history(project, "+precious")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_part_of_the_work(working, flag):
    assert hold_session(working(f"git update-index {flag} app.txt; {FIX}")).changes == "1 file, +1 -1"


def test_what_anyone_wrote_in_an_ignored_build_folder_outlasts_it(working, project, home):
    commit_files(project, {".gitignore": "dist/\nbuild/\ntarget/\n"})
    agent = f"{FIX}; mkdir dist target; echo agent > dist/notes.md; touch target/CACHEDIR.TAG"
    life = working(agent, work__setup="mkdir build; echo x > build/out")
    folder = Path(hold_session(life).folder)
    assert [path.name for path in Path(home.root).glob("kept/*/*/*")] == ["dist"] and "dist/" in left_out(
        life
    )
    write_files(folder, {"dist/mine.md": "human"})
    assert "still there: dist" in review.accept(life, 1) and (folder / "dist/mine.md").exists()


def test_the_human_is_told_that_their_commit_was_not_merged(working):
    life = working(FIX)
    commit_files(hold_session(life).folder, {"mine.txt": "x"})
    assert "Later commits on intrusive/1-chore" in review.accept(life, 1)


def test_commits_that_add_up_to_nothing_are_kept(working, project):
    session = hold_session(working("echo precious > new.txt; git add .; git commit -qm x; rm new.txt"))
    assert (
        session.status == "nothing"
        and git(project, "branch") == "* main"
        and in_history(project, "+precious")
    )


def test_the_humans_edits_outlast_a_session_that_continues_the_work(working, project, home, clock):
    folder = Path(hold_session(working(FIX, **FAILING)).folder)
    write_files(folder, {"notes.txt": "my edit\n", "mine.txt": "my file\n", "app.txt": "my fix\n"})
    clock.advance(days=1)
    life = working("echo broken, but better > app.txt")
    assert hold_session(life).continues == 1 and [change.path for change in show_view(life, 1).files] == [
        "app.txt"
    ]
    review.accept(life, 1)
    assert [(folder / name).read_text() for name in ("notes.txt", "mine.txt")] == ["my edit\n", "my file\n"]
    [copy] = Path(home.root).glob("kept/*/app.txt")
    assert copy.read_text() == "my fix\n" and str(copy.parent) in left_out(life)


def test_the_humans_commit_keeps_the_branch_of_rejected_work(working, project, clock):
    life = working(FIX)
    commit_files(hold_session(life).folder, {"mine.txt": "precious\n"})
    review.reject(life, 1, "")
    clock.advance(days=31)
    workspaces.expire_rejected(life)
    assert in_history(project, "+precious")


def test_a_new_database_never_reuses_a_folder(working, home):
    life = working("echo precious > poem.txt", work__projects=[])
    first = hold_session(life)
    review.accept(life, 1)
    with life.database.lease() as db:
        db.execute("DELETE FROM sessions; DELETE FROM steps; DELETE FROM reviews; DELETE FROM work")
    second = hold_session(working("true"))
    assert second.id == first.id and Path(first.folder, "poem.txt").read_text() == "precious\n"


def test_waiting_work_sheds_what_the_set_up_made_and_gets_it_back(working, project, clock):
    commit_files(project, {".gitignore": "node_modules/\n"})
    setup = "mkdir node_modules vendor; touch node_modules/a vendor/b"
    session = hold_session(working(FIX, work__setup=setup, **FAILING))
    assert len(list_view(working(FIX))) == 1 and not {"node_modules", "vendor"} & {
        *os.listdir(session.folder)
    }
    clock.advance(days=1)
    assert hold_session(working("ls vendor node_modules > app.txt")).changes == "1 file, +5 -1"


def test_a_file_that_was_ignored_by_mistake_is_taken_once_the_agent_mends_that(working, project):
    commit_files(project, {".gitignore": "*.cfg\n"})
    agent = "if [ $INTRUSIVE_ROLE = build ]; then echo x | tee app.txt new.cfg; else rm .gitignore; fi"
    session = hold_session(working(agent, work__check="grep -q broken app.txt || test -f new.cfg"))
    assert (session.check_result, session.warnings) == ("passed", [])


def test_a_file_can_become_a_folder_a_link_or_the_reverse(working, project):
    life = working(
        "rm -r app.txt tests notes.txt; mkdir app.txt; touch app.txt/a ':odd'; ln -s app.txt tests; ln -s x notes.txt"
    )
    session = hold_session(life)
    review.accept(life, 1)
    assert git(project, "ls-files").split() == [":odd", "app.txt/a", "notes.txt", "tests"]
    assert not Path(session.folder).exists()


def test_a_file_that_the_check_reformats_is_still_the_agents_work(working):
    life = working("echo precious > poem.txt", work__projects=[], work__check=linted("echo >> poem.txt"))
    assert Path(hold_session(life).folder, "poem.txt").read_text() == "precious\n\n"


@pytest.mark.parametrize("setup", ["echo made > .env", "echo made >> .env"])
def test_the_humans_edit_outlasts_a_set_up_that_is_run_again(working, home, clock, setup):
    folder = hold_session(working(FIX, work__setup=setup, **FAILING)).folder
    write_files(folder, {".env": "precious\n"})
    clock.advance(days=1)
    life = working("echo broken, but better > app.txt")
    hold_session(life)
    review.accept(life, 1)
    [copy] = Path(home.root).glob("kept/*/.env")
    assert copy.read_text() == "precious\n" and str(copy.parent) in left_out(life)


@pytest.mark.parametrize("keeps_reflogs", ["true", "false"])
def test_a_commit_that_the_agent_dropped_has_a_ref_while_the_work_waits(working, project, keeps_reflogs):
    git(project, "config", "core.logAllRefUpdates", keeps_reflogs)
    hold_session(
        working(f"echo precious > new.txt; git add .; git commit -qm x; git reset --hard HEAD~; {FIX}")
    )
    assert in_history(project, "+precious")


def test_no_name_of_a_thought_makes_its_folder_pass_for_a_bench(working, home):
    Path(home.thoughts).write_text(Path(home.thoughts).read_text().replace("[chore]", "[bench]"))
    session = hold_session(working("echo precious > poem.txt", work__projects=[]))
    assert Path(session.folder, "poem.txt").read_text() == "precious\n"


@pytest.mark.parametrize("strategy", ["ours", "ort"])
def test_work_that_merged_the_target_cannot_undo_it_unseen(working, project, clock, strategy):
    hold_session(working(FIX, **FAILING))
    # It reaches main only afterwards, or the session would have caught up with it before the agent began.
    git(project, "switch", "--create", "later")
    head = commit_files(project, {"notes.txt": "precious\n"})
    git(project, "switch", "main")
    clock.advance(days=1)
    life = working(f"git merge --strategy={strategy} --no-edit later; echo broken, but better > app.txt")
    hold_session(life)
    git(project, "merge", "--ff-only", "later")
    review.accept(life, 1)
    assert git(project, "diff", "--name-only", head) == "app.txt"
    assert (project / "notes.txt").read_text() == "precious\n"


def test_what_work_undoes_by_merging_the_present_target_is_in_its_diff(working, project, clock):
    hold_session(working(FIX, **FAILING))
    commit_files(project, {"notes.txt": "precious\n"})
    clock.advance(days=1)
    hold_session(working("git merge --strategy=ours --no-edit main; echo better > app.txt"))
    assert "-precious" in intrusive_json("review", "show", "1")["diff"]

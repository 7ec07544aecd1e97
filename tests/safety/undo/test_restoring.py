import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mind.reports.undo import what_was_lost
from safety.undo.history import LaterEditsError, list_points, restore_point, saved_path, show_point
from storage.home import Home
from storage.undo.store import open_store
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload, run_shim
from tests.support.projects import git, write_files
from tests.support.undo import after, before, point_for, saved_by, tree


def test_the_command_line_tells_what_a_call_destroyed_and_gives_it_back(home, own_project):
    assert "No call is known" in intrusive("undo", "list").stdout and not os.path.exists(home.root)
    whole = tree(own_project)
    for command in ("./build", "./tidy"):
        before(home, command, own_project)
    shutil.rmtree(own_project / "notes")
    before(home, "./test", own_project)
    listed = intrusive("undo", "list").stdout
    assert "./tidy" in listed and "deleted notes/idea.md" in listed and "./build" not in listed
    points = intrusive_json("undo", "list")
    assert [point["subject"] for point in points] == ["./build", "./tidy", "./test"]
    assert points[1]["paths"][0] == f"{own_project}/notes/idea.md" and points[1]["at"] < points[2]["at"]
    assert [point["id"] for point in intrusive_json("undo", "list", "notes", cwd=own_project)] == [2]
    assert "deleted" in intrusive("undo", "show", 2).stdout
    assert "Would restore" in intrusive("undo", "restore", 2, "--dry-run").stdout
    refused = intrusive("undo", "restore", 2, check=False, env={"INTRUSIVE_SESSION": "1"})
    assert "for the human" in refused.stderr and not (own_project / "notes").exists()
    assert "does not hold" in intrusive("undo", "restore", 2, "typo", check=False).stderr
    assert "undo restore 4" in intrusive("undo", "restore", 2, "notes/idea.md").stdout
    assert tree(own_project) == whole


def test_modes_links_odd_names_and_empty_folders_come_back(home, own_project):
    notes = own_project / "notes"
    write_files(notes, dict.fromkeys(["run.sh", "a\nb *", os.fsdecode(b"\xff"), "private/key"], "x"))
    (notes / "run.sh").chmod(0o751)
    (notes / "private").chmod(0o700)
    (notes / "empty").mkdir()
    (notes / "dangling").symlink_to("../nowhere")
    (notes / "to-folder").symlink_to("../lib")
    (notes / "twin").hardlink_to(notes / "idea.md")
    os.mkfifo(notes / "pipe")
    whole, point = tree(notes), point_for(home, "rm -rf notes", own_project)
    shutil.rmtree(notes)
    assert not restore_point(home, point.id).failed and tree(notes) == whole
    assert (notes / "twin").samefile(notes / "idea.md") and (notes / "empty").is_dir()
    assert (notes / "private").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_write_through_a_link_is_mended_under_every_name(home, own_project, link):
    link(own_project / "alias", own_project / "notes/idea.md")
    whole, point = tree(own_project), point_for(home, "echo lost > alias", own_project)
    (own_project / "alias").write_text("lost\n")
    restore_point(home, point.id)
    assert tree(own_project) == whole


def edit_later(path):
    path.write_text("an hour of work")


def told_by_the_host(home, command, project):
    after(home, command, project)
    edit_later(project / "run.log")


def seen_by_the_next_call(home, command, project):
    before(home, "./test", project)
    edit_later(project / "run.log")


def told_by_the_clock(home, command, project):
    edit_later(project / "run.log")
    os.utime(project / "run.log", (time.time() + 3600,) * 2)


def not_what_was_foreseen(home, command, project):
    edit_later(project / "run.log")


@pytest.mark.parametrize(
    ("command", "later_edit"),
    [
        ("./tidy", told_by_the_host),
        ("./tidy", seen_by_the_next_call),
        ("./tidy", told_by_the_clock),
        ("echo damaged > run.log", not_what_was_foreseen),
    ],
)
def test_a_later_edit_is_overwritten_only_by_force_and_then_can_be_had_back(
    home, own_project, command, later_edit
):
    point, log = point_for(home, command, own_project), own_project / "run.log"
    log.write_text("damaged\n")
    assert not restore_point(home, point.id, dry_run=True).conflicts
    later_edit(home, command, own_project)
    with pytest.raises(LaterEditsError, match=r"run\.log"):
        restore_point(home, point.id)
    assert log.read_text() == "an hour of work"
    done = restore_point(home, point.id, force=True)
    assert log.read_text() == "two\n"
    restore_point(home, done.undo_id)
    assert log.read_text() == "an hour of work"


def test_a_new_file_where_one_was_deleted_is_a_later_edit(home, own_project):
    point = point_for(home, "rm -r notes", own_project)
    edit_later(own_project / "notes/idea.md")
    assert restore_point(home, point.id, dry_run=True).conflicts == [f"{own_project}/notes/idea.md"]


def test_undoing_a_call_leaves_the_work_that_came_after_it(home, own_project):
    point = point_for(home, "./tidy", own_project)
    (own_project / "run.log").unlink()
    before(home, "sed -i s/a/b/ src/app.py", own_project)
    edit_later(own_project / "src/app.py")
    assert [file.path for file in show_point(home, point.id).lost] == [f"{own_project}/run.log"]
    done = restore_point(home, point.id)
    assert (done.restored, done.left_alone) == ([f"{own_project}/run.log"], [f"{own_project}/src/app.py"])
    restore_point(home, done.undo_id)
    assert not (own_project / "run.log").exists()


def test_a_restore_never_writes_through_a_new_link_or_over_a_folder(home, own_project, tmp_path):
    point = point_for(home, "./tidy", own_project)
    shutil.rmtree(own_project / "notes")
    (tmp_path / "elsewhere").mkdir()
    (own_project / "notes").symlink_to(tmp_path / "elsewhere")
    (own_project / "run.log").unlink()
    write_files(own_project, {"run.log/today": "kept"})
    with pytest.raises(LaterEditsError):
        restore_point(home, point.id)
    done = restore_point(home, point.id, force=True)
    assert len(done.moved_aside) == 2
    assert not os.listdir(tmp_path / "elsewhere") and (own_project / "notes/idea.md").read_text() == "two\n"
    assert (own_project / "run.log.before-undo/today").read_text() == "kept"
    taken_back = restore_point(home, done.undo_id)
    assert (own_project / "run.log/today").read_text() == "kept" and (own_project / "notes").is_symlink()
    restore_point(home, taken_back.undo_id)
    assert (own_project / "run.log").read_text() == (own_project / "notes/idea.md").read_text() == "two\n"
    assert not os.listdir(tmp_path / "elsewhere")


def test_taking_a_restore_back_says_what_it_removes_and_keeps_a_folder_in_use(home, own_project):
    notes = own_project / "notes"
    write_files(notes, {"old/a": "x", "used/b": "x"})
    point = point_for(home, "rm -r notes", own_project)
    shutil.rmtree(notes)
    undo_id = restore_point(home, point.id).undo_id
    write_files(notes, {"used/new": "mine"})
    assert f"Would remove {notes}/idea.md" in intrusive("undo", "restore", undo_id, "--dry-run").stdout
    said = intrusive("undo", "restore", undo_id).stdout
    assert f"Removed {notes}/old\n" in said and f"edited since: {notes}/used, {notes}\n" in said
    assert "Restored" not in said and list(tree(notes)) == ["used/new"]


def test_the_list_tells_what_the_call_did_and_advises_only_on_what_it_shows(home, own_project):
    point = point_for(home, "rm run.log", own_project)
    (own_project / "run.log").unlink()
    after(home, "rm run.log", own_project)
    restore_point(home, point.id)
    edit_later(own_project / "run.log")
    assert what_was_lost(show_point(home, point.id)) == "deleted run.log"
    assert "what was lost" not in intrusive("undo", "list", "--limit", 1).stdout


@pytest.mark.parametrize("is_told_of_the_end", [True, False])
def test_clearing_a_sessions_folder_away_is_no_loss_by_a_call(home, is_told_of_the_end):
    folder = Path(home.folder("work"), "1-tidy")
    write_files(folder, {"edited": "x", "deleted": "x"})
    for command, harm in [("sed -i s/x/y/ edited", edit_later), ("rm deleted", Path.unlink)]:
        before(home, command, folder)
        harm(folder / command.split()[-1])
        if is_told_of_the_end:
            after(home, command, folder)
    shutil.rmtree(folder)
    assert [point.subject for point in list_points(home, only_losses=True)] == ["rm deleted"]


@pytest.mark.parametrize(("host", "blamed"), [("claude", 1), ("codex", 0)])
def test_a_call_that_was_refused_is_not_blamed_but_one_that_was_put_to_the_human_may_be(
    home, own_project, host, blamed
):
    configure(home, guard__observe_only=False)
    assert run_shim(home, host, payload(host, "rm -r notes", own_project)).stdout
    (own_project / "notes/idea.md").unlink()
    assert (len(list_points(home)), len(list_points(home, only_losses=True))) == (1, blamed)


def test_a_damaged_copy_is_reported_and_overwrites_nothing(home, own_project):
    point = point_for(home, "echo new > run.log", own_project)
    (own_project / "run.log").write_text("new\n")
    [stored] = Path(home.path("undo", "objects")).glob("??/*")
    stored.write_bytes(stored.read_bytes()[:-9])
    done = intrusive("undo", "restore", point.id, check=False)
    assert done.returncode == 1 and "damaged" in done.stderr
    assert (own_project / "run.log").read_text() == "new\n"


def killed_after(effects, work):
    """Runs `work` in a child that is sent SIGKILL at one of its dealings with the disk."""
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        return
    left = [effects]

    def count(*_):
        left[0] -= 1
        if left[0] < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(
        lambda event, arguments: event.startswith(("open", "os.")) and event != "os.kill" and count()
    )
    sys.setprofile(
        lambda frame, event, called: event == "c_call" and "execute" in called.__name__ and count()
    )
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


NAMES = st.sampled_from(["a", "b", "sub/a", "sub/deep/c", "sp ace"])
DAMAGE = st.lists(
    st.tuples(st.sampled_from(["write", "write", "delete", "link", "chmod"]), NAMES, st.binary(max_size=20)),
    max_size=4,
)
KILLS = st.none() | st.integers(0, 70)


def damage(folder, steps):
    for action, name, data in steps:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if action in ("delete", "link") or path.is_symlink():
            path.unlink(missing_ok=True)
        if action == "write":
            path.write_bytes(data)
        elif action == "link":
            path.symlink_to(f"nowhere-{data.hex()}")
        elif action == "chmod" and path.exists():
            path.chmod(0o700 | len(data))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@settings(max_examples=40)
@given(
    rounds=st.lists(st.tuples(DAMAGE, st.sampled_from(["./tidy", "rm -r *"]), KILLS), min_size=1, max_size=4),
    last_damage=DAMAGE,
    kill=KILLS,
)
def test_after_any_saves_damage_and_kills_a_restore_is_byte_for_byte(tmp_path, rounds, last_damage, kill):
    scratch = Path(tempfile.mkdtemp(dir=tmp_path))
    home, folder, expected = Home(scratch / "home"), scratch / "project", {}
    write_files(folder, {"a": "first", "sub/a": "first"})
    for steps, command, effects in rounds:
        damage(folder, steps)
        if effects is None:
            before(home, command, folder)
        else:
            killed_after(effects, lambda: before(home, command, folder))  # noqa: B023
        expected = {point.id: tree(folder) for point in list_points(home)} | expected
    damage(folder, last_damage)
    for number, files in expected.items():
        present = tree(folder)
        if kill is not None:
            killed_after(kill, lambda: restore_point(home, number, force=True))  # noqa: B023
            between = tree(folder)
            assert all(between.get(name) in (present.get(name), files[name]) for name in files)
        done = restore_point(home, number, force=True)
        assert not done.failed and tree(folder) == present | files
        if kill is None and done.undo_id:
            restore_point(home, done.undo_id)
            assert tree(folder) == present


def test_a_folder_with_a_build_folders_name_is_saved_unless_git_ignores_that_very_folder(home, own_project):
    (own_project / ".git/info/exclude").write_text("results/\ndist/\n")
    kept = {"results/target/labels.csv", "results/build/model.txt"}
    write_files(own_project, dict.fromkeys([*kept, "dist/app.js"], "x"))
    for command in ("rm -rf results", "./tidy"):
        assert kept <= saved_by(home, command, own_project)
    assert saved_by(home, "rm -rf results/target dist", own_project) == {"results/target/labels.csv"}


def test_what_a_background_command_deletes_later_is_put_down_to_it(home, own_project):
    call = payload("claude", "./slow", own_project)
    call["tool_input"]["run_in_background"] = True
    ask_hook(home, call)
    ask_hook(home, call | {"hook_event_name": "PostToolUse"})
    (own_project / "notes/idea.md").unlink()
    assert [what_was_lost(point) for point in list_points(home, only_losses=True)] == [
        "deleted notes/idea.md"
    ]


def test_a_call_is_not_blamed_for_a_later_delete_and_a_restore_names_what_git_holds(home, own_project):
    committed = own_project / git(own_project, "ls-files").split()[0]
    before(home, "./tidy", own_project)
    (idea := own_project / "notes/idea.md").write_text("shorter")
    after(home, "./tidy", own_project)
    idea.unlink()
    committed.unlink()
    [point] = list_points(home)
    assert what_was_lost(point) == "changed notes/idea.md"
    assert saved_path(home, "notes/idea.md") == str(idea)
    done = restore_point(home, point.id)
    assert (done.restored, done.left_to_git) == ([str(idea)], [str(committed)])
    assert "undo restore 2`" not in intrusive("undo", "list").stdout, "that would remove the file again"


def in_the_background(home, project):
    call = payload("claude", "./tidy", project)
    call["tool_input"]["run_in_background"] = True
    ask_hook(home, call)
    ask_hook(home, call | {"hook_event_name": "PostToolUse"})


def declined_at_the_guards_question(home, project):
    configure(home, guard__observe_only=False)
    assert decision_in(before(home, "git reset --hard", project)) == "ask"


def declined_at_the_hosts_question(home, project):
    before(home, "./build", project)
    after(home, "./build", project)
    before(home, "./tidy", project)


def a_minute_ago_on_a_host_that_reports_no_end(home, project):
    ask_hook(home, payload("codex", "./tidy", project), host="codex")
    with open_store(home) as store:
        store.db.execute("UPDATE points SET at = at - 60")


@pytest.mark.parametrize(
    "call",
    [
        in_the_background,
        declined_at_the_guards_question,
        declined_at_the_hosts_question,
        a_minute_ago_on_a_host_that_reports_no_end,
    ],
)
def test_an_edit_that_may_be_the_users_is_neither_blamed_nor_overwritten_nor_hidden(home, own_project, call):
    call(home, own_project)
    edit_later(edited := own_project / "src/app.py")
    [point] = list_points(home, only_losses=True)
    assert not point.lost and "its own or yours, to src/app.py" in what_was_lost(point)
    with pytest.raises(LaterEditsError):
        restore_point(home, point.id)
    assert edited.read_text() == "an hour of work"
    assert restore_point(home, point.id, [str(edited)], force=True).restored == [str(edited)]

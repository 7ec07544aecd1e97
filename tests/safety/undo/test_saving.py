import json
import os
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from mind.health.undo import check_undo
from safety.hook import Hook
from safety.hosts import HOSTS
from safety.undo import listing, saving, watching
from safety.undo.history import list_points, restore_point
from safety.undo.keeper import Keeper
from safety.undo.watching import Watchers
from storage.home import Home
from storage.undo.kept import KeptConnection
from storage.undo.pruning import EVICTED, prune
from storage.undo.settings import Limits
from storage.undo.store import index_path, open_store
from tests.support.commands import intrusive
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload, resident, run_shim
from tests.support.projects import commit_files, git, make_repository, write_files
from tests.support.undo import before, point_for, saved_by, tree

UNSAVED = {"src/app.py", "notes/idea.md", "data/db.sqlite", "data/sub/rows.csv", ".env", "run.log"}
UNSAVED |= {"app/[id]/draft.js", "dist/out.js"}


def objects(home):
    return list(Path(home.path("undo", "objects")).glob("??/*"))


@pytest.mark.parametrize(
    ("command", "saved"),
    [
        ("cat notes/idea.md | grep x; git status; git add -A; touch .env; rm -f absent; echo 1 > new", set()),
        ("rm -rf node_modules build lib/__pycache__", set()),
        ("rm notes/idea.md 'app/[id]/draft.js'", {"notes/idea.md", "app/[id]/draft.js"}),
        ("cd notes && echo x > idea.md", {"notes/idea.md"}),
        ("sed -i s/a/b/ src/app.py", {"src/app.py"}),
        ("mv run.log notes/idea.md", {"run.log", "notes/idea.md"}),
        ("rm -rf src data/sub", {"src/app.py", "data/sub/rows.csv"}),
        ("rm *.log", {"run.log"}),
        ("find . -name '*.csv' -delete", {"data/sub/rows.csv"}),
        ("echo x > ~/.bashrc", {"../.bashrc"}),
        ("./tidy", UNSAVED),
        ('rm "$TARGET"', UNSAVED),
        ("git reset --hard", UNSAVED),
        ("cd src && gofmt -w ~/.bashrc", UNSAVED | {"../.bashrc"}),
        ("eval " * 100 + "x", UNSAVED),
    ],
)
def test_a_call_saves_what_it_names_or_else_all_that_git_could_not_give_back(
    home, own_project, command, saved
):
    write_files(own_project.parent, {".bashrc": "alias g=git\n"})
    assert saved_by(home, command, own_project) == saved


@pytest.mark.parametrize(
    ("tool", "arguments", "saved"),
    [
        ("Write", {"file_path": "notes/idea.md", "content": ""}, ["idea.md"]),
        ("Edit", {"file_path": "src/app.py", "old_string": "two", "new_string": ""}, ["app.py"]),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: run.log\n*** End Patch"}, ["run.log"]),
        ("mcp__notes__tidy", {}, [os.path.basename(path) for path in sorted(UNSAVED)]),
        ("Read", {"file_path": "src/app.py"}, []),
    ],
)
def test_tools_other_than_the_shell_save_too(home, own_project, tool, arguments, saved):
    ask_hook(home, {"tool_name": tool, "tool_input": arguments, "cwd": str(own_project)})
    assert [os.path.basename(path) for point in list_points(home) for path in point.paths] == saved


@pytest.mark.parametrize("host", HOSTS)
def test_the_shim_alone_saves_on_every_host_before_any_setup(home, own_project, host):
    run_shim(home, host, payload(host, "rm notes/idea.md", own_project))
    assert [point.paths for point in list_points(home)] == [[f"{own_project}/notes/idea.md"]]


def test_saving_goes_by_its_own_setting_and_not_by_the_rules(home, own_project):
    configure(home, guard__aegis_enabled=False)
    assert saved_by(home, "rm run.log", own_project) == {"run.log"}
    configure(home, guard__aegis_enabled=True, guard__observe_only=False)
    assert saved_by(home, "rm -rf notes", own_project) == {"notes/idea.md"}, "the human may say yes"
    assert not saved_by(home, "rm -rf ~/shop", own_project), "a blocked call never runs"
    configure(home, undo__enabled=False)
    assert not saved_by(home, "rm run.log", own_project)
    Path(home.config).write_text("[undo\n")
    assert saved_by(home, "rm run.log", own_project) == {"run.log"}


def test_folders_without_git_and_repositories_inside_others_are_saved(home, own_project):
    write_files(plain := own_project.parent / "thesis", {"one.tex": "1", "node_modules/x.js": "x"})
    assert saved_by(home, "latexmk -C", plain) == {"one.tex"}
    assert not saved_by(home, "latexmk -C", own_project.parent), "a home is no project"
    write_files(make_repository(own_project / "inner", {"a": "1", "b": "1"}), {"b": "2"})
    assert saved_by(home, "./tidy", own_project) == UNSAVED | {"inner/b"}
    assert {"inner/a", "inner/.git/HEAD"} < saved_by(home, "rm -rf inner", own_project)


def test_the_store_is_private_holds_each_content_once_and_leaves_the_repository_alone(home, own_project):
    os.utime(own_project / "README.md", (1, 1))  # An ordinary `git status` would now rewrite the index.
    repository = {path: path.stat().st_mtime_ns for path in (own_project / ".git").rglob("*")}
    for command in ("./tidy", "rm run.log", "./tidy"):
        before(home, command, own_project)
    assert len(objects(home)) == 1 and len(list_points(home)) == 3
    assert {path: path.stat().st_mtime_ns for path in (own_project / ".git").rglob("*")} == repository
    store = Path(home.path("undo"))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [store, *store.rglob("*")])


def test_a_secret_is_neither_in_a_subject_nor_in_an_export(home, own_project, tmp_path):
    configure(home)
    secret = "correct" + "horse9battery"
    write_files(own_project, {".env": f"KEY={secret}\n"})
    assert secret not in point_for(home, f"API_TOKEN={secret} ./tidy", own_project).subject
    intrusive("export", tmp_path / "out")
    assert not [name for name in tree(tmp_path / "out") if "undo" in name or name.endswith(".gz")]


def test_destroying_what_cannot_be_saved_is_an_ask_unless_it_can_be_had_again(home, own_project):
    configure(home, guard__observe_only=False, undo__max_file_mb=1)
    commit_files(own_project, {"kept.bin": "x" * 1_100_000})
    write_files(own_project, dict.fromkeys(["film.mov", "node_modules/big.js"], "x" * 1_100_000))
    for command in ("rm film.mov", "echo > film.mov", "mv run.log film.mov"):
        answer = before(home, command, own_project)
        assert decision_in(answer) == "ask" and "film.mov, because it is larger" in json.dumps(answer)
    for command in ("rm kept.bin", "rm node_modules/big.js", "mv film.mov cut.mov", "ffprobe film.mov"):
        assert decision_in(before(home, command, own_project)) == "pass", command


def test_running_out_of_time_or_of_paths_is_recorded(home, own_project, monkeypatch):
    configure(home, guard__observe_only=False)
    monkeypatch.setattr(saving, "WALL_SECONDS", -1)
    monkeypatch.setattr(saving, "LEAST_SECONDS", 60)
    assert saved_by(home, "rm .env", own_project) == {".env"}
    monkeypatch.setattr(saving, "LEAST_SECONDS", -1)
    assert "no time left" in json.dumps(before(home, "rm run.log", own_project))
    monkeypatch.setattr(listing, "MAX_PATHS", 3)
    assert "Not all of" in point_for(home, "./tidy", own_project).note


def test_a_full_disk_is_recorded_and_asked_about(home, own_project):
    from safety.installing.lasting_paths import shim_argv

    configure(home, guard__observe_only=False)
    (own_project / "photo.raw").write_bytes(os.urandom(900_000))

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    call = json.dumps(payload("claude", "rm photo.raw", own_project))
    done = subprocess.run(
        shim_argv("claude", home), input=call, text=True, capture_output=True, preexec_fn=fill_the_disk
    )
    assert decision_in(json.loads(done.stdout)) == "ask"
    assert [entry["why"] for entry in list_points(home)[0].not_saved] == ["the disk is full"]
    assert not list(Path(home.path("undo", "objects", "drafts")).iterdir())


def test_a_broken_store_is_never_taken_for_a_working_one(home, own_project, live):
    life = live(guard__observe_only=False)
    before(home, "rm run.log", own_project)
    assert check_undo(life).light == "green"
    Path(home.path("undo", "index.sqlite")).write_text("broken " * 100)
    assert decision_in(before(home, "rm run.log", own_project)) == "ask"
    assert "Undo saved nothing" in before(home, "./tidy", own_project)["systemMessage"]
    assert check_undo(life).light == "red"


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@pytest.mark.parametrize("command", ["rm live.db*", "./tidy"])
def test_a_live_database_comes_back_whole(home, own_project, journal, command):
    with closing(sqlite3.connect(path := own_project / "live.db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n); INSERT INTO t VALUES (1);")
        time.sleep(0.05)
        before(home, command, own_project)
        db.executescript("INSERT INTO t VALUES (2); BEGIN; INSERT INTO t VALUES (3);")
        point = point_for(home, command, own_project)
        db.executescript("DELETE FROM t;")
        log = Path(f"{path}-wal").read_bytes() if journal == "WAL" else b""
    Path(f"{path}-wal").write_bytes(log)  # As after a crash.
    restore_point(home, point.id, force=True)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT n FROM t").fetchall() == [(1,), (2,)]
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_old_points_go_and_take_only_their_own_contents(home, own_project):
    write_files(own_project, {"run.log": "old"})
    before(home, "./tidy", own_project)
    write_files(own_project, {"run.log": "new"})
    kept = point_for(home, "./tidy", own_project)
    with open_store(home) as store:
        prune(store, Limits(keep_days=1), store.point(kept.id).at + 86_400)
    assert list_points(home) == [kept] and len(objects(home)) == 2
    with open_store(home) as store:
        prune(store, Limits(keep_days=1), time.time() + 86_401)
    assert not list_points(home) and not objects(home)
    assert point_for(home, "./tidy", own_project).id > kept.id


def test_a_big_file_that_keeps_changing_neither_passes_the_cap_nor_pushes_out_small_ones(home, own_project):
    configure(home, undo__max_mb=1)
    first = point_for(home, "rm notes/idea.md", own_project)
    for _ in range(6):
        (own_project / "dump").write_bytes(os.urandom(300_000))
        before(home, "rm dump", own_project)
        assert sum(path.stat().st_size for path in objects(home)) <= 1_000_000
    points = list_points(home)
    assert points[0] == first and points[-1].paths and points[1].not_saved[0]["why"] == EVICTED
    assert "was not saved" in restore_point(home, points[1].id, force=True).failed[f"{own_project}/dump"]


@pytest.mark.parametrize("has_resident", [True, False])
def test_agents_at_once_each_get_their_point(home, own_project, has_resident):
    from contextlib import nullcontext

    configure(home)
    calls = [payload("claude", f"./tidy {number}", own_project) for number in range(6)]
    with resident(home) if has_resident else nullcontext(), ThreadPoolExecutor(6) as agents:
        answers = list(agents.map(lambda call: run_shim(home, "claude", call).stdout, calls))
    assert answers == ["{}\n"] * 6 and [point.saved for point in list_points(home)] == [len(UNSAVED)] * 6


def test_the_resident_sees_every_change_that_git_would(home, own_project, tmp_path, monkeypatch):
    hook, asked = Hook(home, keeper=Keeper(home, Watchers(), KeptConnection())), []
    other = Home(tmp_path / "other")
    monkeypatch.setattr(listing, "status", lambda *a, real=listing.status: asked.append(a) or real(*a))
    changes = [
        lambda: None,
        lambda: write_files(own_project, {"lib/a.py": "edited", "lib/new.py": "new"}),
        lambda: write_files(own_project, {"deep/er/file": "new"}),
        lambda: (own_project / "deep").rename(own_project / "lib/moved"),
        lambda: write_files(own_project, {"lib/moved/er/other": "new"}),
        lambda: commit_files(own_project, {}),
        lambda: git(own_project, "reset", "--soft", "HEAD~"),
        lambda: write_files(own_project, {".gitignore": ""}),
        lambda: shutil.rmtree(own_project / "notes"),
        lambda: (own_project / "run.log").rename(own_project / "lib/b.py"),
    ]
    for change in changes:
        change()
        assert saved_by(home, "./tidy", own_project, hook=hook) == saved_by(other, "./tidy", own_project)
    saved_by(home, "./tidy", own_project, hook=hook)
    asked.clear()
    write_files(own_project, {"lib/b.py": "edited"})
    assert "lib/b.py" in saved_by(home, "./tidy", own_project, hook=hook) and not asked


@pytest.mark.parametrize("paths_checked", [0, 100])
def test_the_resident_finds_a_write_that_raised_no_event(
    home, own_project, tmp_path, monkeypatch, paths_checked
):
    """At once among the first files, and among the rest between calls."""
    monkeypatch.setattr(watching, "_MOST_PATHS_CHECKED", paths_checked)
    monkeypatch.setattr(watching, "_CLOCK_SLACK_SECONDS", 0.02)
    hook = Hook(home, keeper=Keeper(home, Watchers(), KeptConnection()))
    (tmp_path / "alias").hardlink_to(log := own_project / "run.log")
    for _ in range(2):
        before(home, "./build", own_project, hook=hook)
    (tmp_path / "alias").write_text("through another name")
    if not paths_checked:
        monkeypatch.setattr(watching, "_RENEWED_SECONDS", 0)
        before(home, "ls", own_project, hook=hook)
    point = point_for(home, "./tidy", own_project, hook=hook)
    log.unlink()
    restore_point(home, point.id)
    assert log.read_text() == "through another name"


def test_the_resident_notices_that_its_store_was_removed_or_damaged(home, own_project):
    hook = Hook(home, keeper=Keeper(home, kept=KeptConnection()))
    assert saved_by(home, "./tidy", own_project, hook=hook) == set(UNSAVED)
    shutil.rmtree(home.path("undo"))
    point = point_for(home, "./tidy", own_project, hook=hook)
    (own_project / "run.log").unlink()
    restore_point(home, point.id, [str(own_project / "run.log")])
    assert (own_project / "run.log").exists()

    with open_store(home) as store:
        store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    Path(index_path(home)).write_bytes(b"not a database" * 1000)
    assert "Undo saved nothing" in json.dumps(before(home, "./tidy", own_project, hook=hook))

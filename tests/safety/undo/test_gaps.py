"""Undo saves it, or the call is stopped, or the gap is said."""

import os
import shutil
import sys
import tempfile
import time
import venv
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safety.disk import git as git_questions
from safety.disk.places import is_within
from safety.hook import Hook
from safety.undo import copying, listing
from safety.undo.history import list_points, restore_point, show_point
from safety.undo.keeper import Keeper
from safety.undo.watching import Watchers
from storage.home import Home
from storage.undo.kept import KeptConnection
from storage.undo.objects import WRITTEN_IN_PLACE, Objects
from storage.undo.store import open_store
from tests.support.commands import intrusive
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in
from tests.support.projects import commit_files, git, make_repository, write_files
from tests.support.undo import after, before, point_for, saved_by, tree

MARKERS = ["pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG"]


def served(home):
    """A hook with what only the resident has."""
    return Hook(home, keeper=Keeper(home, Watchers(), KeptConnection()))


def slow_clock(seconds_per_look):
    """A machine so busy that each piece of work takes this long, though it needs no more of the processor."""
    looks = count()
    return SimpleNamespace(
        monotonic=lambda: time.monotonic() + seconds_per_look * next(looks),
        thread_time=time.thread_time,
        sleep=time.sleep,
    )


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("command", ["rm -rf tool", "./tidy"])
def test_a_marker_does_not_make_a_cache_of_the_sources_and_history_beside_it(
    home, own_project, marker, command
):
    tool = make_repository(own_project / "tool", {"lib/main.c": "old"})
    write_files(tool, {marker: "", "lib/main.c": "edited", "bin/run": "x"})
    write_files(own_project, {f"notes/{marker}": ""})
    saved = saved_by(home, command, own_project)
    assert {"tool/lib/main.c", "tool/bin/run"} < saved
    assert ("notes/idea.md" if command == "./tidy" else "tool/.git/HEAD") in saved


def test_of_a_real_environment_only_the_packages_are_left_out_and_that_is_said(home, tmp_path):
    venv.create(folder := tmp_path / "analysis", symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    write_files(folder, {"fit.py": "mine", "lib/shared.py": "mine", f"{packages}/six.py": "theirs"})
    whole, point = tree(folder), point_for(home, "rm -rf analysis", tmp_path)
    shutil.rmtree(folder)
    assert [entry["path"] for entry in show_point(home, point.id).not_saved] == [str(packages)]
    assert f"caches or build output: {packages}" in intrusive("undo", "restore", point.id).stdout
    assert whole.keys() - tree(folder).keys() == {str(packages.relative_to(folder) / "six.py")}


@pytest.mark.parametrize("data", ["data/{}.csv", "data/{0:.1}/{0}.csv", "samples/{}.csv"])
@pytest.mark.parametrize("has_git", [True, False])
def test_a_huge_folder_crowds_out_neither_a_source_file_nor_its_own_newest(
    home, own_project, monkeypatch, data, has_git
):
    monkeypatch.setattr(listing, "MAX_PATHS", 100)
    monkeypatch.setattr(listing, "_LONG_LIST", 10)
    if not has_git:
        shutil.rmtree(own_project / ".git")
    write_files(own_project, {"src/a/b/c/d/new.py": "x"})
    write_files(own_project, {data.format(str(number)): "x" for number in range(150)})
    time.sleep(0.02)
    write_files(own_project, {data.format("newest"): "x"})
    assert {"src/a/b/c/d/new.py", data.format("newest")} < saved_by(home, "./tidy", own_project)
    [point] = list_points(home)
    for path in own_project.rglob("*.csv"):
        assert str(path) in point.paths or any(is_within(str(path), gap["path"]) for gap in point.not_saved)


def test_without_an_answer_from_git_the_edited_file_still_comes_first(home, own_project, monkeypatch):
    commit_files(own_project, {f"big/{number // 10}/{number}.py": "x" for number in range(300)})
    time.sleep(0.02)
    write_files(own_project, {"big/17/171.py": "edited"})
    monkeypatch.setattr(git_questions, "GIT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(listing, "MAX_PATHS", 10)
    monkeypatch.setattr(listing, "_LONG_LIST", 10)
    assert "big/17/171.py" in saved_by(home, "git reset --hard", own_project)


@pytest.mark.parametrize("command", ["rm -rf many", "./tidy"])
def test_a_busy_machine_saves_as_much_as_an_idle_one(home, own_project, monkeypatch, command):
    write_files(own_project, {f"many/{number}": str(number) for number in range(100)})
    monkeypatch.setattr(copying, "time", slow_clock(0.035))
    point = point_for(home, command, own_project)
    assert point.saved >= 100 and not point.not_saved


def replace(path):
    path.with_suffix(".new").write_text("short")
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize("harm", [Path.unlink, replace])
def test_a_file_too_large_to_copy_outlasts_a_delete_or_a_rename(home, own_project, harm):
    configure(home, undo__max_file_mb=1)
    (film := own_project / "film.mov").write_bytes(content := os.urandom(1_200_000))
    point = point_for(home, "./tidy", own_project)
    with open_store(home) as store:
        assert store.bytes_used() < 1000, "it takes no room yet"
    harm(film)
    after(home, "./tidy", own_project)
    write_files(own_project, {"new": "so that the store grows"})
    before(home, "./test", own_project)
    with open_store(home) as store:
        assert store.bytes_used() > len(content)
    assert restore_point(home, point.id).restored == [str(film)]
    assert film.read_bytes() == content and film.stat().st_nlink == 1


def test_a_disk_with_little_room_neither_keeps_a_file_from_being_held_nor_stops_its_restore(
    home, own_project, monkeypatch
):
    monkeypatch.setattr(Objects, "free_bytes", lambda _: 5_000_000)
    (film := own_project / "film.mov").write_bytes(content := os.urandom(1_200_000))
    point = point_for(home, "./tidy", own_project)
    film.unlink()
    film.write_bytes(os.urandom(1_200_000))
    assert not restore_point(home, point.id, force=True).failed and film.read_bytes() == content


def test_a_write_in_place_is_never_taken_for_the_file_that_a_hard_link_held(home, own_project, monkeypatch):
    monkeypatch.setattr(sys, "platform", "a system with no reflinks")
    configure(home, undo__max_file_mb=1)
    (film := own_project / "film.mov").write_bytes(os.urandom(1_200_000))
    point = point_for(home, "./tidy", own_project)
    with film.open("r+b") as file:
        file.write(b"the size stays")
    for _ in range(2):
        assert {"path": str(film), "why": WRITTEN_IN_PLACE} in show_point(home, point.id).not_saved
        assert str(film) in restore_point(home, point.id, force=True).failed
        before(home, "./test", own_project)
    assert film.stat().st_nlink == 2, "the link that was written through has gone"


def test_a_large_file_is_copied_only_once_it_stops_changing(home, own_project, monkeypatch):
    monkeypatch.setattr(copying, "_BUSY_FILE_BYTES", 1_000_000)
    for _ in range(3):
        (log := own_project / "run.log").write_bytes(content := os.urandom(1_200_000))
        before(home, "./train", own_project)
    with open_store(home) as store:
        assert store.bytes_used() < 2_500_000
    point = point_for(home, "./tidy", own_project)
    log.write_text("")
    assert not restore_point(home, point.id, force=True).failed and log.read_bytes() == content


@pytest.mark.parametrize("has_resident", [True, False])
@pytest.mark.parametrize("is_told_of_the_end", [True, False])
@pytest.mark.parametrize("command", ["rm -rf lib", "./tidy", "git rm -r lib"])
def test_a_committed_folder_is_listed_and_comes_back(
    home, own_project, command, is_told_of_the_end, has_resident
):
    (own_project / "lib/link").symlink_to("a.py")
    (own_project / "lib/b.py").chmod(0o755)
    commit_files(own_project, {"lib/deep/c.py": "three\n"})
    shutil.rmtree(own_project / "lib/__pycache__")
    (own_project / "README.md").unlink()
    hook, whole = served(home) if has_resident else None, tree(own_project)
    before(home, "./build", own_project, hook=hook)
    before(home, command, own_project, hook=hook)
    if command.startswith("git"):
        git(own_project, "rm", "-r", "lib")
    else:
        shutil.rmtree(own_project / "lib")
    if is_told_of_the_end:
        after(home, command, own_project, hook=hook)
    before(home, "./test", own_project, hook=hook)
    [point] = list_points(home, only_losses=True)
    assert point.subject == command and len(point.lost) == 4
    assert [found.id for found in list_points(home, str(own_project / "lib"))] == [point.id]
    assert restore_point(home, point.id).left_to_git == [f"{own_project}/README.md"]
    assert tree(own_project) == whole and not (own_project / "lib/a.py").samefile(own_project / "lib/b.py")


def test_what_git_status_is_silent_about_is_saved_too(home, own_project, tmp_path):
    library = make_repository(tmp_path / "library", {".gitignore": ".env\n"})
    git(own_project, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    commit_files(own_project, {})
    git(own_project, "update-index", "--assume-unchanged", "lib/a.py")
    git(own_project, "update-index", "--skip-worktree", "lib/b.py")
    write_files(own_project, dict.fromkeys(hidden := {"lib/a.py", "lib/b.py", "library/.env"}, "mine"))
    assert hidden < saved_by(home, "./tidy", own_project)
    assert saved_by(home, "rm -rf lib", own_project) == {"lib/a.py", "lib/b.py"}


def test_a_call_outside_any_project_says_that_nothing_was_saved(home, own_project):
    [gap] = point_for(home, "./tidy", own_project.parent).not_saved
    assert gap["path"] == str(own_project.parent) and "it is a home" in gap["why"]


def test_a_prompt_spares_the_first_call_its_question_to_git(home, own_project, monkeypatch):
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Tidy up", "cwd": str(own_project)}
    ask_hook(home, prompt, hook=(hook := served(home)))
    write_files(own_project, {"lib/a.py": "edited"})
    if sys.platform == "linux":
        monkeypatch.setattr(listing, "status", None)
    assert {"lib/a.py", "notes/idea.md"} < saved_by(home, "./tidy", own_project, hook=hook)


FOLDERS = [
    "",
    "src/",
    "src/deep/",
    "data/",
    "env/",
    "env/lib/python3.12/site-packages/",
    "node_modules/",
    "build/",
]
SIZES = st.sampled_from([0, 30, 30, 30, 200_000, 700_000, 1_100_000, 2_500_000])
FILES = st.dictionaries(
    st.builds("{}{}".format, st.sampled_from(FOLDERS), st.sampled_from("abc")), SIZES, max_size=7
)
# Each with the folder that it can harm, and how.
CALLS = st.sampled_from(
    [
        ("./tidy", "", Path.unlink),
        ("./tidy", "", replace),
        ("./tidy", "", lambda path: path.write_text("in place")),
        ("rm -rf src", "src", shutil.rmtree),
        ("rm -rf data", "data", shutil.rmtree),
        ("rm -rf env", "env", shutil.rmtree),
        ("./tidy", "src", shutil.rmtree),
        ("echo in place > a", "a", lambda path: path.write_text("in place\n")),
    ]
)


@settings(max_examples=40)
@given(
    markers=st.sets(
        st.builds("{}{}".format, st.sampled_from(FOLDERS[:5]), st.sampled_from(MARKERS)), max_size=3
    ),
    has_git=st.booleans(),
    has_resident=st.booleans(),
    max_mb=st.sampled_from([1, 3, 2000]),
    max_paths=st.sampled_from([4, 20_000]),
    load=st.sampled_from([0, 0, 3]),
    rounds=st.lists(st.tuples(FILES, CALLS, st.booleans()), min_size=1, max_size=3),
)
def test_each_destroyed_file_comes_back_or_was_refused_or_is_listed_as_not_saved(
    tmp_path, markers, has_git, has_resident, max_mb, max_paths, load, rounds
):
    scratch = Path(tempfile.mkdtemp(dir=tmp_path))
    home, project, destroyed = Home(scratch / "home"), scratch / "project", {}
    configure(home, guard__observe_only=False, undo__max_mb=max_mb, undo__max_file_mb=1)
    write_files(project, dict.fromkeys(markers, "") | {"Makefile": ""})
    if has_git:
        make_repository(project, {".gitignore": "data/\nbuild/\n"})
    hook = served(home) if has_resident else None
    before(home, "./build", project, hook=hook)
    for files, (command, aim, harm), is_told_of_the_end in rounds:
        for name, size in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(os.urandom(size))
        whole = tree(project)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(listing, "MAX_PATHS", max_paths)
            patch.setattr(copying, "time", slow_clock(load))
            if decision_in(before(home, command, project, hook=hook)) != "pass":
                continue
        for name in [aim] if aim else files:
            if (project / name).exists():
                harm(project / name)
        if is_told_of_the_end:
            after(home, command, project, hook=hook)
        left = tree(project)
        if lost := {name: file for name, file in whole.items() if left.get(name) != file}:
            destroyed[list_points(home, limit=1)[0].id] = lost
    is_roomy = (max_mb, max_paths, load) == (2000, 20_000, 0)
    for number, lost in reversed(destroyed.items()):
        gaps = [gap["path"] for gap in show_point(home, number).not_saved]
        restore_point(home, number, force=True)
        restored = tree(project)
        for name, file in lost.items():
            if restored.get(name) != file:
                assert any(is_within(f"{project}/{name}", gap) for gap in gaps), name
                is_a_cache = any(part in name for part in ("site-packages", "node_modules", "build"))
                assert not is_roomy or is_a_cache or len(file[1]) > 1_000_000, name

"""Export, and restoring from it."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mind.day import ritual
from mind.day.mood import Signs
from mind.life import Life
from mind.memory import curating, remembering
from mind.reports.review import show_view
from mind.runtime import upkeep
from mind.session.sequence import hold_session
from mind.transfer.export import export
from mind.transfer.restore import is_export, restore
from mind.work import review
from safety.effects.calls import ToolCall
from safety.guard import Guard, Judgement
from safety.log import record_decision
from storage.db import database, dump
from storage.errors import BadFileError, IntrusiveError
from storage.home import Home
from storage.locks import lock
from storage.secrets.own import own_secret
from storage.tables.days import pending_plan
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.projects import write_files
from tests.support.views import guard_log_of


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my export"


@pytest.fixture
def new_home(tmp_path):
    return Home(tmp_path / "it's new")


@pytest.fixture
def exported(working, out):
    """A home whose one session left a script in a scratch folder, for review."""
    life = working("echo 'echo hi' > run.sh; chmod +x run.sh; echo Wrote it.", work__projects=[])
    hold_session(life)
    remembering.add(life, "The shop's name is Snø.", source="human")
    export(life, out)
    return life


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit_manifest(out, change):
    manifest = json.loads((out / "manifest.json").read_text())
    change(manifest)
    (out / "manifest.json").write_text(json.dumps(manifest))


def edit_first_row(path, **changes):
    first, *rest = path.read_text().splitlines()
    path.write_text("\n".join([json.dumps(json.loads(first) | changes), *rest]))


def spool_a_decision(home):
    call = ToolCall("Bash", {"command": "ls"}, "/", {})
    record_decision(home, "spooled", "claude", "", call, Judgement(Guard(home.root).check_command("ls", "/")))


def test_a_restored_demo_answers_every_command_as_before_and_is_still_a_demo(home, out, new_home):
    intrusive("demo", "--days", 2, "--no-dashboard")
    old, new = {"INTRUSIVE_HOME": home.path("demo")}, {"INTRUSIVE_HOME": new_home.root}
    assert intrusive_json("export", out, env=old)["rows"]["sessions"] > 10
    intrusive("import", out, env=new)
    commands = ["history", "review list --all", "trust", "memory recall tests", "guard log", "evolution"]
    for command in [*commands, "agenda list", "achievements", "config get schedule"]:
        before, after = (intrusive(*command.split(), "--json", env=env) for env in (old, new))
        assert len(before.stdout) > 50 and "simulated" in after.stderr, command
        # The demo's project stays where it is, as any project does.
        assert after.stdout.replace(new_home.root, home.path("demo")) == before.stdout, command


def test_an_export_is_private_and_readable_without_the_product(exported, out):
    assert not any(path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")])
    [session] = map(json.loads, (out / "tables/sessions.jsonl").read_text().splitlines())
    assert (session["summary"], session["evidence"]["warnings"]) == ("Wrote it.", [])
    assert "## 2026-06-10" in (out / "journal.md").read_text()


def test_export_never_writes_into_a_folder_that_holds_something(live, out):
    write_files(out, {"mine.txt": "mine"})
    with pytest.raises(IntrusiveError, match="not an empty folder"):
        export(live(), out)
    assert list(out.iterdir()) == [out / "mine.txt"]


def test_a_failed_export_leaves_nothing_behind(live, home, out):
    life = live()
    Path(home.guard_rules).write_text("[broken")
    with pytest.raises(BadFileError, match=r"guard\.toml"):
        export(life, out)
    assert list(out.iterdir()) == []


def test_export_is_for_the_human(out):
    assert "for the human" in intrusive("export", out, check=False, env={"INTRUSIVE_SESSION": "1"}).stderr


def test_no_secret_leaves_the_home(working, home, out, new_home):
    write_files(home.folder("secrets"), {"llm-key": "my-own-llm-words\n"})
    secrets = ["my-own-llm-words", "feed-password", "setup-words-here", "in-dot-env"]
    secrets += [own_secret(home, "prefect-login", "intrusive:")[10:], own_secret(home, "dashboard-token")]
    life = working(
        "cp settings.ini copy-of-settings.ini",
        work__projects=[],
        news__feeds=["https://me:feed-password@feeds.example/rss"],
        work__setup="NPM_TOKEN=setup-words-here sh -c 'echo $NPM_TOKEN > settings.ini'",
    )
    write_files(hold_session(life).folder, {".env": "in-dot-env"})
    remembering.add(life, f"It opens with {secrets[-1]}, or my-own-llm-words", source="human")
    left_out = "\n".join(export(life, out).left_out)
    everything = b"".join(files_in(out).values()).decode()
    assert [secret for secret in secrets if secret in everything] == []
    assert all(name in left_out for name in ("llm-key", "news.feeds", "work.setup", ".env", "settings.ini"))
    assert any("news.feeds" in line for line in restore(new_home, out, dry_run=False).skipped)
    assert Life(new_home).config.news.feeds == ["https://feeds.example/rss"]


def test_the_database_is_free_while_an_export_is_written_and_the_export_is_of_one_moment(
    live, out, monkeypatch
):
    life, rows_of = live(), dump.json_rows
    spool_a_decision(life.home)

    def interrupted(db, table):
        remembering.add(life, "Meanwhile.", source="human")
        return rows_of(db, table)

    monkeypatch.setattr(dump, "json_rows", interrupted)
    rows = export(life, out).rows
    assert (rows["decisions"], rows["memories"]) == (1, 0)


def test_scratch_work_is_accepted_at_the_new_path(exported, home, out, new_home):
    shutil.rmtree(home.root)
    restore(new_home, out, dry_run=False)
    assert review.accept(Life(new_home), 1) == f"Kept in {new_home.path('work/1-chore')}"
    assert os.access(new_home.path("work/1-chore/run.sh"), os.X_OK)


def test_work_on_a_branch_is_accepted_from_the_new_home_and_a_missing_project_is_named(
    working, home, project, out, new_home
):
    life = working("echo fixed > app.txt")
    hold_session(life)
    export(life, out)
    shutil.rmtree(home.root)
    away = project.rename(project.with_name("away"))
    assert any("cannot be accepted" in note for note in restore(new_home, out, dry_run=False).notes)
    away.rename(project)
    review.accept(Life(new_home), 1)
    assert (project / "app.txt").read_text() == "fixed\n"


def test_the_id_of_a_forgotten_memory_is_not_given_out_again(live, out, new_home):
    life = live()
    curating.forget(life, forgotten := remembering.add(life, "Soon gone.", source="human"))
    export(life, out)
    restore(new_home, out, dry_run=False)
    assert remembering.add(Life(new_home), "Next.", source="human") == forgotten + 1


def test_planned_times_that_have_passed_are_not_held_again(live, clock, out, new_home):
    clock.now = datetime.now(UTC) - timedelta(hours=12)
    times = {"morning": 0, "night_start": 2, "night_end": 22}
    settings = {
        f"schedule__{key}": f"{clock.now + timedelta(hours=hours):%H:%M}" for key, hours in times.items()
    }
    life = live(**settings, schedule__late_minutes=720, schedule__pop_ins="off", schedule__night_sessions=2)
    ritual.hold(life, Signs())
    _, still_to_come = upkeep.settle(life)
    export(life, out)
    restore(new_home, out, dry_run=False)
    with Life(new_home).database.lease() as db:
        assert pending_plan(db) == [still_to_come]


def test_a_second_import_adds_nothing_even_after_use_or_in_the_first_home(exported, home, out, new_home):
    taken = restore(new_home, out, dry_run=False).taken
    review.accept(Life(new_home), 1)
    for target in (new_home, home):
        before = files_in(target.root)
        report = restore(target, out, dry_run=False)
        assert (report.taken, report.already_there) == ({}, taken)
        assert {
            path: data for path, data in files_in(target.root).items() if data or path in before
        } == before


def test_an_unused_home_is_filled_and_its_own_settings_are_set_aside(exported, out, new_home):
    configure(new_home, agent__name="Early")
    intrusive("mood", env={"INTRUSIVE_HOME": new_home.root})
    assert restore(new_home, out, dry_run=False).taken["sessions"] == 1
    [aside] = Path(new_home.path("backups")).glob("before-import-*/config.toml")
    assert Life(new_home).config == exported.config and "Early" in aside.read_text()


def test_a_home_with_other_records_is_refused_and_keeps_them(exported, out, new_home):
    life = Life(new_home)
    spool_a_decision(new_home)
    for evidence in ("new guard decisions", "decisions: 1"):
        with pytest.raises(IntrusiveError, match=f"records of its own.*{evidence}"):
            restore(new_home, out, dry_run=False)
        assert len(guard_log_of(life)) == 1
    assert Life(new_home).config.agent.host == "manual"


def test_a_dry_run_writes_nothing(exported, out, new_home):
    assert restore(new_home, out, dry_run=True).taken["sessions"] == 1
    assert not os.path.exists(new_home.root)
    configure(new_home)
    before = files_in(new_home.root)
    restore(new_home, out, dry_run=True)
    assert files_in(new_home.root) == before


def test_nothing_is_restored_while_up_runs(exported, out, new_home):
    with lock(new_home, "up"), pytest.raises(IntrusiveError, match="intrusive down"):
        restore(new_home, out, dry_run=False)
    assert not os.path.exists(new_home.database)


def test_an_older_export_goes_through_the_migrations(exported, out, new_home, tmp_path, monkeypatch):
    later = tmp_path / "999_later.sql"
    later.write_text("UPDATE sessions SET summary = upper(summary); CREATE TABLE later (id INTEGER)")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, later])
    restore(new_home, out, dry_run=False)
    assert show_view(Life(new_home), 1).sessions[0].summary == "WROTE IT."


def cut(path, keep):
    path.write_bytes(keep(path.read_bytes()))


def link_out(path):
    path.symlink_to(path.rename(path.parent.parent / "outside"))


FAULTS = {
    "manifest.json is missing": lambda out: (out / "manifest.json").unlink(),
    "manifest.json: damaged": lambda out: cut(out / "manifest.json", lambda data: data[:99]),
    r"newer release \(format": lambda out: edit_manifest(out, lambda m: m.update(format=2, rows=None)),
    r"newer release \(database": lambda out: edit_manifest(out, lambda m: m.update(database_format=999)),
    "wal.jsonl is missing": lambda out: (out / "tables/wal.jsonl").unlink(),
    "wal.jsonl, line 2: damaged": lambda out: cut(out / "tables/wal.jsonl", lambda data: data[:-9]),
    "wal.jsonl is cut off": lambda out: cut(out / "tables/wal.jsonl", lambda data: data.splitlines()[0]),
    "wal.jsonl, line 2: .*[Dd]uplicate": lambda out: edit_first_row(out / "tables/wal.jsonl", id=2),
    "wal.jsonl, line 1: .*yesterday": lambda out: edit_first_row(out / "tables/wal.jsonl", at="yesterday"),
    "slot: expected one of": lambda out: edit_first_row(out / "tables/sessions.jsonl", slot="Night"),
    "no-break space": lambda out: (out / "moods.toml").write_text("[curious]\nweight =\xa05"),
    "run.sh is damaged": lambda out: cut(out / "work/1-chore/run.sh", lambda data: data[:3]),
    "config.toml: not valid": lambda out: (out / "config.toml").write_text("[agent"),
    "config.toml leads out": lambda out: link_out(out / "config.toml"),
    "not a file that an export holds": lambda out: edit_manifest(
        out, lambda m: m["files"].update({"work/../../x": ""})
    ),
    "unknown key": lambda out: edit_first_row(out / "tables/wal.jsonl", **{'a"); DROP TABLE wal; --': 1}),
    "id 1: folder": lambda out: edit_first_row(out / "tables/sessions.jsonl", folder="/somewhere/.."),
    "id 1: expected a branch": lambda out: edit_first_row(out / "tables/sessions.jsonl", base="--output=x"),
}


def test_each_fault_in_an_export_is_named_and_nothing_is_written(exported, out, new_home, tmp_path):
    for number, (complaint, spoil) in enumerate(FAULTS.items()):
        spoilt = shutil.copytree(out, tmp_path / str(number))
        spoil(spoilt)
        with pytest.raises(BadFileError, match=complaint):
            restore(new_home, spoilt, dry_run=False)
        assert is_export(spoilt) and not os.path.exists(new_home.root)


def test_tables_and_settings_may_be_edited_or_saved_by_windows(exported, out, new_home):
    edit_first_row(
        out / "tables/sessions.jsonl", started_at="2026-06-10T09:30:00+02:00", summary="'); DROP --"
    )
    for name in ("tables/sessions.jsonl", "config.toml", "manifest.json"):
        cut(out / name, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n")
    notes = restore(new_home, out, dry_run=False).notes
    assert sum("has changed since the export" in note for note in notes) == 2
    [session] = show_view(Life(new_home), 1).sessions
    assert (session.started_at, session.summary) == (
        datetime(2026, 6, 10, 7, 30, tzinfo=UTC),
        "'); DROP --",
    )

"""Brings an export back into a home without records. All of it is checked before any of it is written."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from filelock import Timeout

from mind.limits.pausing import pause
from mind.runtime import outage
from mind.transfer import manifest as layout
from mind.transfer import recovering
from mind.transfer.manifest import Manifest, read_manifest
from mind.transfer.report import Report
from safety import autostart
from storage.db import backups, damage, dump, rebuild
from storage.db.database import Connection, Database, copy_whole, migrate
from storage.errors import BadFileError, IntrusiveError
from storage.files import read_text, read_toml, write_atomically
from storage.guard import spool
from storage.home import SIMULATED_FILE, Home
from storage.locks import lock
from storage.settings.achievements import load_achievements
from storage.settings.catalog import load_catalog
from storage.settings.config import Config
from storage.settings.validation import validate
from storage.tables import memories

# In the home: the fingerprint of the export that it was restored from.
_RESTORED_FROM = "restored-from"
_RIVALS = {
    "up": "`up` is running. Stop it with `intrusive down`",
    "session": "A session is running. Wait for it",
    "guard": "`guard serve` is running. Stop it",
}


def is_export(folder: Path) -> bool:
    """Whether the folder is an export, even one that was cut short before its manifest."""
    has_ours = (folder / "config.toml").is_file() or (folder / layout.TABLES).is_dir()
    return (folder / layout.TABLES / "sessions.jsonl").is_file() or (
        has_ours and (folder / layout.MANIFEST).is_file()
    )


def restore(home: Home, folder: Path, *, dry_run: bool) -> Report:
    manifest, report = read_manifest(folder), Report()
    if folder.resolve() == Path(home.root) or folder.resolve().is_relative_to(home.path(layout.WORK)):
        raise IntrusiveError(f"{folder} is in the way of the home that it would fill. Move it elsewhere.")
    edited = _check_files(folder, manifest)
    config = _check_settings(Home(folder))
    with TemporaryDirectory() as scratch, ExitStack() as locks:
        draft = Home(scratch).database
        with rebuild.empty_database(draft, manifest.database_format) as db:
            _load_tables(db, folder, manifest)
            rebuild.settle_workspaces(db, home.path(layout.WORK), folder / layout.TABLES)
            had_database = damage.had_database(home)
            locks.enter_context(_alone_in(home, dry_run))
            is_lost = backups.is_lost(home, had_database)
            if not is_lost and _is_there_already(db, home, manifest):
                report.already_there = _contents(manifest)
                return report
            report.taken = _contents(manifest)
            report.skipped = [f"not exported: {s}" for s in manifest.left_out]
            report.notes += [
                f"{name} has changed since the export, and is taken as it is now." for name in edited
            ]
            report.notes += _advice(db, config, manifest)
            if is_lost:
                report.notes += [
                    *recovering.catch_up(db, home, config, datetime.now(UTC)),
                    recovering.PAUSE_NOTE,
                ]
        if not dry_run:
            report.notes += _move_in(home, folder, manifest, draft, is_lost)
    return report


def _contents(manifest: Manifest) -> Counter[str]:
    files = sum(not name.startswith(f"{layout.TABLES}/") for name in manifest.files)
    return +Counter({**manifest.rows, "files": files})


def _check_files(folder: Path, manifest: Manifest) -> list[str]:
    """Returns the tables and settings that were edited. That is allowed, since they are checked as they are read."""
    edited = []
    for name in dict.fromkeys([*manifest.files, *map(layout.table_file, manifest.rows)]):
        path = folder / name
        is_checked_later = name in layout.SETTINGS or name.startswith(f"{layout.TABLES}/")
        way_on = "" if is_checked_later else f" To do without it, delete its line in {layout.MANIFEST}."
        if not path.is_file():
            raise BadFileError(f"{path} is missing.{way_on}")
        if not path.resolve().is_relative_to(folder.resolve()):
            raise BadFileError(f"{path} leads out of the export.")
        if layout.checksum(path) != manifest.files.get(name):
            if not is_checked_later:
                raise BadFileError(f"{path} is damaged or cut off: its checksum differs.{way_on}")
            edited.append(name)
    return edited


def _check_settings(exported: Home) -> Config:
    config = validate(Config, read_toml(exported.config), exported.config)
    load_catalog(exported, config.agent.preset)
    load_achievements(exported)
    read_toml(exported.guard_rules)
    return config


def _load_tables(db: Connection, folder: Path, manifest: Manifest) -> None:
    """Loads the tables into the schema that they were written from, and migrates them."""
    tables = dump.table_names(db)
    for table in sorted(manifest.rows.keys() ^ set(tables)):
        problem = "is missing" if table in tables else "is not a table"
        raise BadFileError(f"{folder / layout.MANIFEST}: rows: {table!r} {problem}")
    for table in tables:
        path = folder / layout.table_file(table)
        if (found := rebuild.load_table(db, table, path)) != manifest.rows[table]:
            raise BadFileError(
                f"{path} is cut off or was edited: it has {found:,} rows, and {layout.MANIFEST} says "
                f"{manifest.rows[table]:,}."
            )
    rebuild.continue_sequences(db, manifest.sequences)
    migrate(db, manifest.database_format)
    rebuild.check_keywords(db, folder / layout.TABLES)


@contextmanager
def _alone_in(home: Home, dry_run: bool) -> Iterator[None]:
    """Takes the home's locks. Taking one creates its file, so a dry run takes only those that exist."""
    if not dry_run:
        autostart.dismiss(home)
    with ExitStack() as locks:
        for name, complaint in _RIVALS.items():
            if dry_run and name == "guard" and autostart.is_self_started(home):
                continue
            if not dry_run or os.path.exists(home.path("run", f"{name}.lock")):
                try:
                    locks.enter_context(lock(home, name, wait_seconds=1))
                except Timeout:
                    raise IntrusiveError(f"{complaint}, and import again.") from None
        if not dry_run or os.path.exists(home.path("run", "database.lock")):
            locks.enter_context(Database(home).locked())
        yield


def _is_there_already(db: Connection, home: Home, manifest: Manifest) -> bool:
    """Whether the home has this export. One with other records is refused: ids and trust cannot be merged."""
    records, marker = {}, home.path(_RESTORED_FROM)
    if os.path.exists(home.database):
        was_restored = os.path.exists(marker) and read_text(marker) == manifest.fingerprint
        with rebuild.beside(db, home.database):
            records, exported = rebuild.records_in(db, rebuild.PRESENT), rebuild.records_in(db, rebuild.DRAFT)
            # The marker alone is not enough, since the database may have been deleted since.
            if (was_restored and (records or not exported)) or (exported and rebuild.is_all_present(db)):
                return True
    held = [f"{name}: {count:,}" for name, count in records.items()]
    if os.path.exists(spool.open_path(home, spool.DECISIONS)) or spool.sealed_files(home, spool.DECISIONS):
        held.append("new guard decisions")
    if held:
        raise IntrusiveError(
            f"{home.root} has records of its own ({', '.join(held)}), and an export is restored only into an "
            "unused home. Nothing was changed. Point INTRUSIVE_HOME at a new folder, or move this home away."
        )
    return False


def _advice(db: Connection, config: Config, manifest: Manifest) -> list[str]:
    if SIMULATED_FILE in manifest.files:
        return ["This is a demo's export, so the home is marked as simulated and runs no sessions."]
    notes = []
    if any(line.startswith(("secrets/", *layout.SETTINGS)) for line in manifest.left_out):
        notes.append("Put back the secrets and credentials that were not exported, before `intrusive up`.")
    # The old home may have held them after the export was made.
    if missed := rebuild.drop_missed_plan(db, datetime.now(UTC)):
        notes.append(f"Planned times that have passed will not be run ({missed}).")
    waiting = rebuild.projects_awaiting_review(db)
    for project in dict.fromkeys([*waiting, *config.work.projects]):
        if not os.path.isdir(project):
            notes.append(f"The project {project} is not here. Put it there, or a link to it.")
            if project in waiting:
                notes[-1] += (
                    " Its waiting work is on its intrusive/ branches, and cannot be accepted without them."
                )
    return [
        *notes,
        "Stop the old home before `intrusive up`, or both will hold the same planned sessions.",
        "The guard's hook and the encoder did not come along. `intrusive doctor` says how to get each.",
    ]


def _move_in(home: Home, folder: Path, manifest: Manifest, draft: str, is_lost: bool) -> list[str]:
    """Puts the files in place, the database last, so that an import that was killed can be run again."""
    os.chmod(home.root, 0o700)
    # Work that outlived its database stays where git and the human know it, unless the export has its own copy.
    exported = {
        "/".join(name.split("/")[:2]) for name in manifest.files if name.startswith(f"{layout.WORK}/")
    }
    notes = _set_aside(home, sorted(exported) if is_lost else [layout.WORK])
    for name in manifest.files:
        if not name.startswith(f"{layout.TABLES}/"):
            home.folder(*name.split("/")[:-1])
            shutil.copy2(folder / name, home.path(name))
            os.chmod(home.path(name), os.stat(folder / name).st_mode & 0o700 | 0o600)
    if is_lost:
        pause(home, recovering.PAUSED_BECAUSE)
        outage.end(home)
    os.chmod(draft, 0o600)
    copy_whole(draft, Path(home.database))
    write_atomically(home.path(_RESTORED_FROM), manifest.fingerprint)
    memories.announce_change(home)
    return notes


def _set_aside(home: Home, work: list[str]) -> list[str]:
    """Keeps the settings that the import would overwrite, since even an unused home may have been set up with care."""
    shutil.rmtree(home.path("index"), ignore_errors=True)
    database = os.path.basename(home.database)
    names = (*layout.SETTINGS, *layout.STATE, *work, database, f"{database}.wal", _RESTORED_FROM)
    present = [Path(home.path(name)) for name in names if os.path.lexists(home.path(name))]
    if not present:
        return []
    aside = Path(mkdtemp(prefix="before-import-", dir=home.folder("backups")))
    for path in present:
        path.rename(aside / path.name)
    return [f"What the home held before is in {aside}"]

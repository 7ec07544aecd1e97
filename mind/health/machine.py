"""The disk, the database, the guard's spool and the strain on the machine."""

from collections.abc import Iterator
from datetime import timedelta

from mind.health.checks import Check
from mind.life import Life
from mind.limits.hardware import DEFERRING_LEVELS, strains_in
from storage.errors import BadFileError, DatabaseError, DatabaseLostError, IntrusiveError
from storage.guard import spool
from storage.tables.decisions import load_spool
from world.vitals import Vitals

LOW_DISK_GB, FULL_DISK_GB = 1.0, 0.1
DAMAGE_IS_NEWS_FOR = timedelta(days=1)


def check_machine(life: Life, vitals: Vitals) -> Iterator[Check]:
    free, fix = f"{vitals.free_gb:.1f} GB free", f"free some space on the disk that holds {life.home.root}"
    if vitals.free_gb < LOW_DISK_GB:
        yield Check("disk", "red" if vitals.free_gb < FULL_DISK_GB else "yellow", f"only {free}", fix)
    else:
        yield Check("disk", "green", free)
    settings = life.config.hardware
    if settings.awareness in DEFERRING_LEVELS and (strains := strains_in(vitals, settings)):
        detail = f"scheduled sessions are deferred, because {' and '.join(strains.values())}"
        yield Check(
            "machine",
            "yellow",
            detail,
            "ease the strain, or run `intrusive config set hardware.awareness aware`",
        )


def unusable_database(error: DatabaseError) -> Check:
    if isinstance(error, DatabaseLostError):
        return Check("database", "red", f"no session can run: {error.cause}", error.WAY_BACK)
    return Check("database", "red", f"no session can run: {error}", "mend that cause; no backup is needed")


def unreadable_settings(error: BadFileError) -> Check:
    return Check("settings", "red", f"no session can run: {error}", "mend that file")


def check_spool(life: Life) -> Check:
    """Drains it, which is the proof that it can be drained."""
    folder = life.home.path("guard", "spool")
    try:
        load_spool(life.database)
    except (IntrusiveError, OSError) as error:
        return Check(
            "spool", "red", f"guard decisions cannot be loaded: {error}", f"check the disk, and {folder}"
        )
    damaged_at = spool.last_damage(life.home)
    if damaged_at and life.now().timestamp() - damaged_at < DAMAGE_IS_NEWS_FOR.total_seconds():
        detail = "a torn line was set aside, as after a crash or a full disk"
        return Check("spool", "yellow", detail, f"read {folder}/{spool.DAMAGED}, then delete it")
    return Check("spool", "green", "every decision of the guard is in the log")

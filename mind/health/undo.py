"""Whether undo can save."""

import os
import shutil

from mind.health.checks import Check
from mind.life import Life
from mind.wording import counted
from storage.errors import IntrusiveError
from storage.home import UNDO_FOLDER
from storage.undo.settings import MEGABYTE
from storage.undo.store import has_store, open_store


def check_undo(life: Life) -> Check:
    settings, folder = life.config.undo, life.home.path(UNDO_FOLDER)
    if not settings.enabled:
        return Check("undo", "green", "off, as undo.enabled asks, so nothing is saved before a call")
    if not has_store(life.home):
        return Check("undo", "green", "on wherever a hook is in force, and nothing is saved yet")
    try:
        with open_store(life.home) as store:
            points, used = store.count(), store.bytes_used()
    except (OSError, IntrusiveError) as error:
        aside = f"move {folder} aside, and the next call starts a new store"
        return Check("undo", "red", f"nothing is being saved. {error}", aside)
    if not os.access(folder, os.W_OK) or shutil.disk_usage(folder).free < settings.max_file_mb * MEGABYTE:
        return Check(
            "undo", "yellow", f"there is little or no room to write in {folder}", "free some disk space"
        )
    held = f"{counted(points, 'restore point')} in {used / MEGABYTE:,.0f} of {settings.max_mb:,} MB"
    return Check("undo", "green", f"on wherever a hook is in force; {held}")

"""Reads each source of leads. One that cannot be read says why, and stops no other."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

from mind.evidence.check_leads import files_matching
from mind.life import Life
from mind.work.issues import labelled_issues, put_on_agenda
from storage.errors import BadFileError, IntrusiveError
from storage.files import MAX_FILE_BYTES, read_text
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.sightings import Sighting
from storage.tables.leads import ISSUES
from world.git import git
from world.scout import backlog, issues, links, reports, todos
from world.scout.tree import Tree

BACKLOG = "work.backlog"


@dataclass
class Readings:
    """What each source showed, or why it could not be read."""

    seen: dict[str, list[Sighting]] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)

    def read(self, source: str, find: Callable[[], list[Sighting]]) -> None:
        try:
            self.seen[source] = [sighting.fit_to_keep() for sighting in find()]
        except (IntrusiveError, OSError) as error:
            self.unread[source] = mask_secrets(str(error))


def in_files(tree: Tree) -> list[Sighting]:
    return [*todos.find(tree), *links.find(tree)]


def in_backlog(project: Project, commit: str) -> list[Sighting]:
    """The backlog's items as of the commit, or from the disk if git does not track the file."""
    folder, path = str(project.path), Path(str(project.path), os.path.expanduser(project.backlog))
    name = os.path.relpath(path, folder)
    entry = "" if name.startswith("..") else git(folder, "ls-tree", commit, "--", f":(literal){name}")
    if entry.startswith("100"):
        return backlog.find(_committed_text(folder, entry.split()[2], name), name)
    if not path.is_file():
        raise IntrusiveError(f"{path} is not there")
    return backlog.find(read_text(path), str(path) if name.startswith("..") else name)


def _committed_text(folder: str, content_id: str, name: str) -> str:
    """Refuses what `read_text` would, so that a file which cannot be read is not taken for an empty list."""
    if int(git(folder, "cat-file", "-s", content_id)) > MAX_FILE_BYTES:
        raise BadFileError(f"{name}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return os.fsencode(git(folder, "cat-file", "blob", content_id)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFileError(f"{name}: not UTF-8 text; save it as UTF-8") from None


def in_issues(life: Life, project: Project) -> list[Sighting]:
    """Those that the team has handed over also join the agenda."""
    found = labelled_issues(project)
    put_on_agenda(life, str(project.path), found)
    return [*map(issues.as_sighting, found)]


def report_source(pattern: str) -> str:
    return f"work.reports: {pattern}"


def _in_reports(tree: Tree, folder: str, pattern: str) -> list[Sighting]:
    if not (paths := files_matching(pattern, folder)):
        raise IntrusiveError(f"the check writes no such file, and there is none in {folder}")
    return [sighting for path in paths for sighting in _in_report(tree, folder, path)]


def _in_report(tree: Tree, folder: str, path: str) -> list[Sighting]:
    """The sightings in a report that the check did not write, each noted as possibly out of date."""
    sightings, file = reports.read(tree, path, folder), os.path.join(folder, path)
    written = date.fromtimestamp(os.path.getmtime(file))
    origin = f"From {os.path.relpath(file, folder)} of {written}, which may be out of date."
    return [replace(sighting, evidence=f"{origin}\n{sighting.evidence}") for sighting in sightings]


def read_configured(
    life: Life, readings: Readings, project: Project, tree: Tree, commit: str, written: dict[str, str]
) -> None:
    """Reads the backlog, issues and reports that the settings name. `written` is the check's `Checked.reports`."""
    if project.backlog:
        readings.read(BACKLOG, partial(in_backlog, project, commit))
    if project.issue_label:
        readings.read(ISSUES, partial(in_issues, life, project))
    for pattern in project.reports:
        if pattern not in written:
            readings.read(report_source(pattern), partial(_in_reports, tree, str(project.path), pattern))
        elif written[pattern]:
            readings.unread[report_source(pattern)] = written[pattern]

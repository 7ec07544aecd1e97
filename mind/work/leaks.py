"""The warnings about credentials in a piece of work."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mind.life import Life
from mind.wording import listed
from storage.evidence import WorkWarning
from storage.tables import sessions
from storage.tables.work import Work, waiting_work
from world.git import GitError
from world.workspaces.changes import FileChange
from world.workspaces.filters import lfs_files

if TYPE_CHECKING:
    from world.secret_scan import Leak

UNSEARCHED: WorkWarning = {"kind": "secret", "text": "It has not been searched for credentials yet."}


def in_change(project: str, base: str, tip: str) -> list["Leak"]:
    """In its commits, and in its LFS files, of which git holds only a pointer."""
    from world import secret_scan

    files = lfs_files(project, base, tip)
    return secret_scan.leaks_in_commits(project, base, tip) + [
        replace(leak, path=files[leak.path])
        for leak in secret_scan.leaks_in_files("/", files)
        if leak.kind != secret_scan.NOT_SCANNED  # A file too large to search is what LFS is for.
    ]


def _search(work: Work, changes: list[FileChange]) -> tuple[list[str], list[str], list[str]]:
    """The places of credentials in the diff, those in earlier commits alone, and the files not read to the end."""
    from world import secret_scan

    if work.project and work.base:
        leaks = in_change(work.project, work.base, work.tip)
    else:
        leaks = secret_scan.leaks_in_files(work.folder, [change.path for change in changes])
    present, past, unread = [], [], []
    for leak in leaks:
        if leak.kind == secret_scan.NOT_SCANNED:
            unread.append(leak.path)
        elif leak.is_in_tip and leak.path != secret_scan.COMMIT_MESSAGE:
            present.append(f"{leak.path}:{leak.line} ({leak.kind})")
        else:
            past.append(f"{leak.path} in {str(leak.commit)[:10]} ({leak.kind})")
    return present, past, unread


def leaks_in(work: Work, changes: list[FileChange]) -> Iterator[str]:
    present, past, unread = _search(work, changes) if work.changes else ([], [], [])
    if present:
        yield f"It adds what looks like a credential, in {listed(present)}."
    if past:
        yield (
            f"What looks like a credential is not in the diff, but on the work's local branch: {listed(past)}. "
            "`accept` leaves that commit out, and a merge by hand would not."
        )
    if unread:
        yield f"Not searched for credentials to the end: {listed(unread)}."


def held_by(work: Work) -> list[str]:
    """The places of the credentials that accepting it would commit."""
    is_suspect = work.project and any(warning["kind"] == "secret" for warning in work.evidence.warnings)
    return _search(work, [])[0] if is_suspect else []


def search_unsearched_work(life: Life) -> None:
    """Replaces the warning UNSEARCHED, which a migration gave to work that never was, with what a search finds."""
    with life.database.lease() as db:
        pieces = [work for work in waiting_work(db) if UNSEARCHED in work.evidence.warnings]
    for work in pieces:
        others = [warning for warning in work.evidence.warnings if warning["kind"] != "secret"]
        evidence = replace(work.evidence, warnings=others)
        with suppress(GitError):  # The warning stays until its commits can be read.
            for text in leaks_in(work, []):
                evidence = evidence.with_warning("secret", text)
            with life.database.lease() as db:
                sessions.set_evidence(db, work.session, evidence)

"""The warnings about credentials in a piece of work."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mind.life import Life
from mind.wording import listed
from storage.evidence import WorkWarning
from storage.tables import sessions
from storage.tables.work import Work, waiting_work
from world.git import GitError
from world.workspaces.changes import FileChange

UNSEARCHED: WorkWarning = {"kind": "secret", "text": "It has not been searched for credentials yet."}


def leaks_in(work: Work, changes: list[FileChange]) -> Iterator[str]:
    if not work.changes:
        return
    from world import secret_scan

    if work.project and work.base:
        leaks = secret_scan.leaks_in_commits(work.project, work.base, work.tip)
    else:
        leaks = secret_scan.leaks_in_files(work.folder, [change.path for change in changes])
    unread = [leak for leak in leaks if leak.kind == secret_scan.NOT_SCANNED]
    leaks = [leak for leak in leaks if leak not in unread]
    if present := [f"{leak.path}:{leak.line} ({leak.kind})" for leak in leaks if leak.is_in_tip]:
        yield f"It adds what looks like a credential, in {listed(present)}."
    if past := [
        f"{leak.path} in {str(leak.commit)[:10]} ({leak.kind})" for leak in leaks if not leak.is_in_tip
    ]:
        yield f"What looks like a credential is not in the diff, but would enter your history: {listed(past)}."
    if unread:
        yield f"Not searched for credentials to the end: {listed([leak.path for leak in unread])}."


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

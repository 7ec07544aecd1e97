"""The warnings about credentials in a piece of work."""

from collections.abc import Iterator
from contextlib import suppress

from mind.wording import listed
from storage.evidence import Evidence, WorkWarning
from storage.tables.work import Work
from world.git import GitError
from world.workspaces.changes import FileChange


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


def with_leaks(work: Work) -> list[WorkWarning]:
    """Its warnings. Release 0.1.0 looked for no credentials, so its work on a project is searched now."""
    if work.started_on or not work.project or work.base == work.tip:
        return work.evidence.warnings
    searched = Evidence(
        warnings=[warning for warning in work.evidence.warnings if warning["kind"] != "secret"]
    )
    with suppress(GitError):  # Work whose commits are gone cannot be merged or published either.
        for text in leaks_in(work, []):
            searched = searched.with_warning("secret", text)
    return searched.warnings

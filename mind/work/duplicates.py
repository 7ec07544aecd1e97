"""The project's other work that a session should know of, and whether new work repeats any of it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mind.life import Life
from storage.db.database import Connection
from storage.tables.reviews import REVIEWS, Review
from storage.tables.work import RECOVERABLE_FOR, Work, waiting_or_decided_since
from world.git import GitError
from world.workspaces.changes import FileChange, changes_between

MOST_TO_COMPARE = 40
# Of the changed lines of the larger of the two, or of all the older one's.
ALIKE_FROM, CONTAINED_FROM, FEWEST_LINES_TO_CONTAIN = 0.6, 0.9, 4
Lines = Counter[tuple[str, str]]


class Other(NamedTuple):
    review: Review
    work: Work


def other_work(life: Life, db: Connection, project: str | None, folder: str | None) -> list[Other]:
    """Work that is waiting or was decided lately, newest first."""
    works = {
        w.id: w
        for w in waiting_or_decided_since(db, project, life.now() - RECOVERABLE_FOR)
        if w.folder != folder
    }
    return [Other(review, works[review.id]) for review in reversed(REVIEWS.with_keys(db, list(works)))]


def duplicates_of(life: Life, work: Work, changes: list[FileChange]) -> Iterator[str]:
    """A sentence for each piece of waiting or rejected work that makes much the same change."""
    if not (work.project and (own := _changed_lines(changes))):
        return
    with life.database.lease() as db:
        others = [o for o in other_work(life, db, work.project, work.folder) if o.review.status != "accepted"]
    for review, other in others[:MOST_TO_COMPARE]:
        # Work that is built on another holds its change by design.
        if review.status == "pending" and other.id in work.builds_on and other.tip != work.tip:
            continue
        with suppress(GitError):  # Git may have pruned its commits.
            if _are_alike(own, _changed_lines(changes_between(work.project, str(other.base), other.tip))):
                fate = "waits for review" if review.status == "pending" else f"you {review.status}"
                yield f"It makes much the same change as work {other.id}, “{other.title}”, which {fate}."


def _changed_lines(changes: list[FileChange]) -> Lines:
    """The changed lines without whitespace. A new file's name is left out, as two tries seldom choose the same."""
    lines = Lines()
    for change in changes:
        path = "" if change.status == "added" else change.old_path
        hunks = change.diff.partition("\n@@")[2].split("\n")[1:]
        changed = ("".join(line.split()) for line in hunks if line.startswith(("+", "-")))
        worded = [line for line in changed if any(map(str.isalnum, line))]
        lines.update((path, line) for line in worded or [f"{change.status} {change.path} {change.size}"])
    return lines


def _are_alike(new: Lines, old: Lines) -> bool:
    shared = (new & old).total()
    is_contained = old.total() >= FEWEST_LINES_TO_CONTAIN and shared >= CONTAINED_FROM * old.total()
    return is_contained or shared >= ALIKE_FROM * max(new.total(), old.total())

"""The wording for restore points, shared by the command line and the dashboard."""

from collections.abc import Iterator

from mind.wording import counted, listed
from safety.undo.history import FileView, PointView, RestoreView

STATES = {"same": "as it was", "deleted": "deleted", "changed": "changed", "edited-later": "edited since"}
_MOST_NAMED = 3


def state_of(file: FileView) -> str:
    if file.kind == "absent":
        return "not there" if file.state == "same" else "put there"
    return "deleted since" if file.state == "deleted" and not file.lost else STATES[file.state]


def what_was_lost(point: PointView) -> str:
    lost = [file for file in point.lost if file.kind != "folder" or file.not_saved] or point.lost
    doubtful = [file for file in point.files if file.maybe_lost]
    groups = {
        "deleted": [file for file in lost if file.deleted_by_call],
        "changed": [file for file in lost if not file.deleted_by_call and file.kind != "absent"],
        "put back": [file for file in lost if file.kind == "absent"],
        "was followed by an edit, its own or yours, to": doubtful,
    }
    parts = [f"{verb} {_names(point, files)}" for verb, files in groups.items() if files]
    if unsaved := sum(bool(file.not_saved) for file in lost + doubtful):
        parts.append(f"{unsaved:,} not saved")
    return "; ".join(parts) or _nothing_lost(point)


def _nothing_lost(point: PointView) -> str:
    saved = counted(point.saved, "file")
    if point.not_saved:
        return f"destroyed none of the {saved} saved; {len(point.not_saved):,} not saved"
    return f"destroyed nothing; {saved} saved"


def _names(point: PointView, files: list[FileView]) -> str:
    names, more = ", ".join(point.name(file.path) for file in files[:_MOST_NAMED]), len(files) - _MOST_NAMED
    return f"{names} and {more:,} more" if more > 0 else names


def restore_lines(done: RestoreView) -> Iterator[str]:
    verbs = ("Would restore", "Would remove") if done.dry_run else ("Restored", "Removed")
    conflicts = set(done.conflicts)
    for verb, paths in zip(verbs, (done.restored, done.removed), strict=True):
        for path in paths:
            yield f"{verb} {path}, over a later edit" if path in conflicts else f"{verb} {path}"
    yield from (f"Moved {path} out of the way, to {aside}" for path, aside in done.moved_aside.items())
    if done.left_alone:
        yield f"Left alone, as it may have been edited since: {listed(done.left_alone)}"
    if done.left_to_git:
        yield f"Still deleted, but committed, so `git restore` gives them back: {listed(done.left_to_git)}"
    if done.to_rebuild:
        yield f"Never saved, as caches or build output: {listed(done.to_rebuild)}"
    if not (
        done.restored or done.removed or done.left_alone or done.failed or done.left_to_git or done.to_rebuild
    ):
        yield "Everything is as it was, so there is nothing to restore."


def failure_lines(done: RestoreView) -> list[str]:
    return [f"{path} cannot be restored: {why}." for path, why in done.failed.items()]

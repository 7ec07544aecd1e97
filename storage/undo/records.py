"""What the undo store holds: restore points, and the copies of files that belong to them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# `absent` is kept before a restore, so that undoing it can take a file away again.
Kind = Literal["file", "link", "folder", "absent"]

# The problem of what is left out on purpose. Losing it is said, but counts as no loss.
REBUILDABLE = "it is taken for a cache or build output"


class Copy(NamedTuple):
    """One path as it was."""

    path: str
    kind: Kind
    # Differs once the file has changed. It begins with the device and the inode.
    stamp: str = ""
    mode: int = 0
    mtime_ns: int = 0
    size: int = 0
    # A file's name among the store's objects, or the target of a link.
    content: str = ""
    # Why the content is not in the store.
    problem: str = ""
    # False if it changed so lately that another change could leave the stamp as it is.
    is_settled: bool = True

    @property
    def inode(self) -> str:
        return self.stamp.partition(" ")[0]


class Point(NamedTuple):
    """The moment before one tool call, or before one restore."""

    id: int
    at: float
    subject: str
    tool: str = ""
    cwd: str = ""
    # The guard's decision on the call.
    decision: str = ""
    # The same before and after one call, so that the host's word that it has run finds the point.
    call_key: str = ""
    # The projects whose unsaved files were all looked at, because the call could not be followed.
    projects: tuple[str, ...] = ()
    # The folders that the call names, and in which git was trusted with what is committed.
    folders: tuple[str, ...] = ()
    # The committed files and folders there that were gone already.
    missing: tuple[str, ...] = ()
    # Whether this host says when a call has ended.
    host_reports_end: bool = False
    # Whether the call runs in the background or waits for the human, so that no time limits what it does.
    is_open_ended: bool = False
    # What was left out without being listed, such as the rest of a huge folder.
    note: str = ""
    # What the call was going to leave at a path, where that is known: a digest, or nothing for a delete.
    foreseen: Mapping[str, str] = {}
    # Before a restore: where it moves each folder, file or link that is in its way.
    moved_aside: Mapping[str, str] = {}
    # The new stamp of each path that the call changed. None unless the host has said that the call has run.
    aftermath: Mapping[str, str] | None = None

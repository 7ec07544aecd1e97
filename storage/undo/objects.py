"""The contents of saved files.

A copy is a gzip file that is named by its SHA-256. A file that is too large to copy is held instead, by a reflink or a
hard link that is named by its inode, size and time of change.
"""

import fcntl
import hashlib
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from storage.errors import IntrusiveError

PIECE_BYTES = 1 << 20
DRAFTS = "drafts"
HELD = "held/"
WRITTEN_IN_PLACE = "it was held only by a hard link, and was then written in place"
_GZIP = 31
_FICLONE = 0x40049409
# Compressing a larger file would keep the agent waiting.
_MOST_BYTES_COMPRESSED = 4_000_000


class DamagedCopyError(IntrusiveError):
    pass


def digest_of(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def held_name(path: str) -> str:
    """The name under which the file is held as it is now. Empty if it is gone."""
    try:
        found = os.lstat(path)
    except OSError:
        return ""
    # Not the ctime, which making or removing a link changes.
    return f"{HELD}{found.st_dev}_{found.st_ino}_{found.st_size}_{found.st_mtime_ns}"


class Objects:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def path(self, name: str) -> str:
        if name.startswith(HELD):
            return f"{self._folder}/{name}"
        return f"{self._folder}/{name[:2]}/{name[2:]}.gz"

    def free_bytes(self) -> int:
        disk = os.statvfs(os.path.dirname(self._folder))
        return disk.f_bavail * disk.f_frsize

    def new_draft(self) -> str:
        """An empty private file. One that a kill leaves behind goes at the next pruning."""
        descriptor, draft = self._open_draft()
        os.close(descriptor)
        return draft

    def _open_draft(self) -> tuple[int, str]:
        _make_folder_for(draft := f"{self._folder}/{DRAFTS}/{os.urandom(8).hex()}")
        return os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), draft

    def put(self, pieces: Iterable[bytes], size: int) -> tuple[str, int]:
        """Returns the digest, and the bytes that it takes on disk."""
        (descriptor, draft), digest = self._open_draft(), hashlib.sha256()
        packer = zlib.compressobj(1 if size <= _MOST_BYTES_COMPRESSED else 0, wbits=_GZIP)
        try:
            with open(descriptor, "wb") as file:
                for piece in pieces:
                    digest.update(piece)
                    file.write(packer.compress(piece))
                file.write(packer.flush())
                written = file.tell()
            _make_folder_for(path := self.path(digest.hexdigest()))
            # One that is there is left, as a power cut could empty its replacement.
            if not os.path.exists(path) or os.path.getsize(path) != written:
                os.replace(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        return digest.hexdigest(), written

    def hold(self, source: str) -> str:
        """Keeps a file without copying it, and returns its name. Both ways need the store's own file system."""
        if not (name := held_name(source)):
            raise FileNotFoundError(source)
        if not self.is_intact(name):
            _make_folder_for(self.path(name))
            with suppress(FileExistsError):
                if not self._reflink(source, self.path(name)):
                    os.link(source, self.path(name), follow_symlinks=False)
        return name

    def _reflink(self, source: str, target: str) -> bool:
        if sys.platform != "linux":
            return False
        descriptor, draft = self._open_draft()
        try:
            with open(descriptor, "wb") as clone, open(source, "rb") as original:
                fcntl.ioctl(clone, _FICLONE, original.fileno())
                found = os.fstat(original.fileno())
            os.utime(draft, ns=(found.st_atime_ns, found.st_mtime_ns))
            os.replace(draft, target)
        except OSError:
            os.unlink(draft)
            return False
        return True

    def is_intact(self, held: str) -> bool:
        """A hard link outlasts a delete or a rename, but a write in place changes it too."""
        return held_name(self.path(held)).split("_")[2:] == held.split("_")[2:]

    def read(self, name: str) -> Iterator[bytes]:
        """Raises at the end if what it gave is not what was saved."""
        import gzip

        is_held, found = name.startswith(HELD), hashlib.sha256()
        try:
            with open(self.path(name), "rb") if is_held else gzip.open(self.path(name)) as file:
                while piece := file.read(PIECE_BYTES):
                    found.update(piece)
                    yield piece
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
            raise DamagedCopyError("its copy in the store is missing or damaged") from None
        if not (self.is_intact(name) if is_held else found.hexdigest() == name):
            raise DamagedCopyError("its copy in the store is damaged")

    def keep_only(self, names: Iterable[str]) -> None:
        """Drafts go too, so nobody may be saving."""
        kept = set(map(self.path, names))
        for folder, _, files in os.walk(self._folder):
            for path in {f"{folder}/{file}" for file in files} - kept:
                os.unlink(path)


def _make_folder_for(path: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder, mode=0o700, exist_ok=True)

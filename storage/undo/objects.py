"""The contents of saved files, each kept once as a gzip file that is named by its SHA-256."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from storage.errors import IntrusiveError

PIECE_BYTES = 1 << 20
DRAFTS = "drafts"
_GZIP = 31
# Compressing a larger file would keep the agent waiting.
_MOST_BYTES_COMPRESSED = 4_000_000


class DamagedCopyError(IntrusiveError):
    pass


def digest_of(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


class Objects:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def path(self, digest: str) -> str:
        return f"{self._folder}/{digest[:2]}/{digest[2:]}.gz"

    def free_bytes(self) -> int:
        disk = os.statvfs(os.path.dirname(self._folder))
        return disk.f_bavail * disk.f_frsize

    def new_draft(self) -> str:
        """An empty private file. One that a kill leaves behind goes at the next pruning."""
        os.makedirs(f"{self._folder}/{DRAFTS}", mode=0o700, exist_ok=True)
        draft = f"{self._folder}/{DRAFTS}/{os.urandom(8).hex()}"
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        return draft

    def put(self, pieces: Iterable[bytes], size: int) -> tuple[str, int]:
        """Returns the digest, and the bytes that it takes on disk."""
        draft, digest = self.new_draft(), hashlib.sha256()
        packer = zlib.compressobj(1 if size <= _MOST_BYTES_COMPRESSED else 0, wbits=_GZIP)
        try:
            with open(draft, "wb") as file:
                for piece in pieces:
                    digest.update(piece)
                    file.write(packer.compress(piece))
                file.write(packer.flush())
                written = file.tell()
            os.makedirs(os.path.dirname(path := self.path(digest.hexdigest())), mode=0o700, exist_ok=True)
            # One that is there is left, as a power cut could empty its replacement.
            if not os.path.exists(path) or os.path.getsize(path) != written:
                os.replace(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        return digest.hexdigest(), written

    def read(self, digest: str) -> Iterator[bytes]:
        """Raises at the end if what it gave is not what was saved."""
        import gzip

        found = hashlib.sha256()
        try:
            with gzip.open(self.path(digest)) as file:
                while piece := file.read(PIECE_BYTES):
                    found.update(piece)
                    yield piece
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
            raise DamagedCopyError("its copy in the store is missing or damaged") from None
        if found.hexdigest() != digest:
            raise DamagedCopyError("its copy in the store is damaged")

    def keep_only(self, digests: set[str]) -> None:
        """Drafts go too, so nobody may be saving."""
        for folder, _, names in os.walk(self._folder):
            for name in names:
                if os.path.basename(folder) + name.removesuffix(".gz") not in digests:
                    os.unlink(f"{folder}/{name}")

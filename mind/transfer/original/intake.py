"""Sorts what is found into new and already imported. Nothing is written until all of it has been sorted."""

import hashlib
from collections import defaultdict
from datetime import datetime
from typing import Any

from mind.transfer.report import Report
from storage.db.imports import Holdings


class Intake:
    def __init__(self, holdings: Holdings, report: Report, now: datetime) -> None:
        self.holdings = holdings
        self.report = report
        self.now = now
        # By kind and digest. The record is None where there is only the digest to store.
        self.fresh: dict[str, dict[str, Any]] = defaultdict(dict)
        self._seen: set[str] = set()

    def claim(self, kind: str, *identity: object) -> str | None:
        """The digest of something new. None if an earlier import, or another file of this one, had it."""
        digest = hashlib.sha256(ascii((kind, *map(str, identity))).encode()).hexdigest()[:32]
        if digest in self._seen:
            return None
        self._seen.add(digest)
        if digest in self.holdings.digests:
            self.report.already_there[kind] += 1
            return None
        return digest

    def take(self, kind: str, digest: str, record: object = None) -> None:
        self.fresh[kind][digest] = record
        self.report.taken[kind] += 1

    def offer(self, kind: str, record: object, *identity: object) -> None:
        if digest := self.claim(kind, *identity):
            self.take(kind, digest, record)

    def leave(self, kind: str, digest: str) -> None:
        """Skips a record because the home has its own, and notes that, so that later imports skip it too."""
        self.fresh[kind][digest] = None
        self.report.already_there[kind] += 1

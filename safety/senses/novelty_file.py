"""Keeps what is familiar across restarts: a snapshot, and a journal that any process may add to."""

import json
import os
import zipfile
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from safety.senses.familiar import JOURNAL
from safety.senses.novelty import Novelty, shape_of
from storage.guard import spool
from storage.home import Home
from storage.search.encoders import Encoder

SNAPSHOT_AFTER_BYTES = 100_000


class NoveltyFile:
    def __init__(self, home: Home, encoder: Encoder | None) -> None:
        self._home, self._snapshot = home, home.path("guard", "familiar.npz")
        self._encoder_id = encoder.id if encoder else ""
        self._journal: BinaryIO | None = None
        self._is_outdated = False
        self.novelty = Novelty(encoder)
        try:
            self._read_snapshot()
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            self.novelty = Novelty(encoder)  # It warms up again, and `guard warm` speeds that up.
        for path in spool.sealed_files(home, JOURNAL):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                self._learn_from(file)
        self.catch_up()

    def _read_snapshot(self) -> None:
        with np.load(self._snapshot) as saved:
            facts = json.loads(saved["facts"].tobytes())
            # Another encoder's vectors and scores mean nothing to this one, so the shapes are embedded afresh.
            self._is_outdated = facts["encoder"] != self._encoder_id
            for shape, kept_until, meaning in zip(
                facts["shapes"], saved["kept_until"], saved["meanings"], strict=True
            ):
                self.novelty.store(shape, kept_until, None if self._is_outdated else meaning)
        for name, shape in facts.get("vouched", {}).items():
            self.novelty.vouch(name, shape)
        self.novelty.calls = facts["calls"]
        self.novelty.recent_scores.extend([] if self._is_outdated else facts["scores"])

    def backlog_bytes(self) -> int:
        with suppress(FileNotFoundError):
            self._journal = self._journal or open(spool.open_path(self._home, JOURNAL), "rb")  # noqa: SIM115
            return os.fstat(self._journal.fileno()).st_size - self._journal.tell()
        return 0

    def catch_up(self) -> None:
        if self.backlog_bytes() and self._journal:
            self._learn_from(self._journal)

    def _learn_from(self, file: BinaryIO) -> None:
        for line in file:
            with suppress(ValueError, LookupError, TypeError):
                record = json.loads(line)
                if "vouch" in record:
                    self.novelty.vouch(record["vouch"], shape_of(record["text"]))
                elif "withdraw" in record:
                    self.novelty.withdraw(record["withdraw"])
                else:
                    score = record["score"] if record["encoder"] == self._encoder_id else 0
                    self.novelty.learn(record["text"], score)

    def save_if_due(self) -> None:
        """Only the resident may call this, as it is the one process that empties the journal."""
        if not self._is_outdated and (self._journal is None or self._journal.tell() < SNAPSHOT_AFTER_BYTES):
            return
        absorbed = spool.seal(self._home, JOURNAL)
        self.catch_up()
        novelty, count = self.novelty, len(self.novelty.shapes)
        facts = {
            "encoder": self._encoder_id,
            "calls": novelty.calls,
            "shapes": novelty.shapes,
            "vouched": novelty.vouched,
            "scores": [*novelty.recent_scores],
        }
        with open(f"{self._snapshot}.new", "wb") as file:
            encoded = np.frombuffer(json.dumps(facts).encode(), np.uint8)
            np.savez(
                file, facts=encoded, kept_until=novelty.kept_until[:count], meanings=novelty.meanings[:count]
            )
        os.replace(file.name, self._snapshot)
        for path in absorbed:
            os.unlink(path)
        if self._journal:
            self._journal.close()
        self._journal, self._is_outdated = None, False

"""Recall and consolidation in a large memory.

Usage: python -m benchmarks.memory_scale [COUNT ...]   (with the encoder in INTRUSIVE_HOME)

The texts are generated. The stored vectors are random, which costs a search the same and saves embedding them,
while each query is really embedded.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.timing import Contender, median_milliseconds
from mind.life import Life
from mind.memory.consolidation import STEPS
from mind.memory.recall import Recall
from storage.db.database import Connection, Database
from storage.home import Home
from storage.search.encoders import encoder_files, load_encoder
from storage.settings.config_file import inline, set_value
from storage.setup import create_home
from storage.tables import memories

rng = random.Random(0)
WORDS = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(20_000)]
FREQUENCIES = list(np.cumsum(1 / np.arange(1, len(WORDS) + 1)))


def sentence(length: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=FREQUENCIES, k=length))


def fill(life: Life, count: int) -> None:
    """A year of episodes in threads of 20, of which a tenth are repeats."""
    recurring = [sentence(15) for _ in range(50)]
    for start in range(0, count, 5000):
        batch = []
        for number in range(start, min(count, start + 5000)):
            at = life.now() - timedelta(days=365 * (1 - number / count))
            text, thread = (
                (rng.choice(recurring), "") if number % 10 == 0 else (sentence(15), str(number // 20))
            )
            batch.append(memories.Memory(0, "episodic", text, "import", at, thread=thread))
        with life.database.lease() as db:
            memories.insert(db, batch)
    encoder = load_encoder(life.home)
    vectors = np.random.default_rng(0).standard_normal((count + 1, encoder.dimensions), np.float32) / 20
    vectors.tofile(Path(life.home.folder("index"), f"vectors-{encoder.id}.f32"))


def measure(life: Life) -> str:
    leases, lease = [], Database.lease

    @contextmanager
    def timed_lease(database: Database) -> Iterator[Connection]:
        started = time.perf_counter()
        with lease(database) as db:
            yield db
        leases.append(time.perf_counter() - started)

    with patch.object(Database, "lease", timed_lease):
        recall, warm = Recall(life), []
        for _ in range(101):
            query, started = sentence(6), time.perf_counter()
            recall.search(query)
            warm.append(1000 * (time.perf_counter() - started))
        started = time.perf_counter()
        for step in STEPS.values():
            step(life)
        consolidation = time.perf_counter() - started
    command = Contender(
        [sys.executable, "-I", "-m", "cli", "memory", "recall", sentence(6)],
        os.environ | {"INTRUSIVE_HOME": life.home.root},
    )
    [whole] = median_milliseconds({"recall": command}, rounds=5, cwd=life.home.root).values()
    searches = f"warm recall {statistics.median(warm[1:]):.0f} ms, whole process {whole / 1000:.2f} s"
    return f"{searches}, consolidation {consolidation:.1f} s, longest lease {max(leases):.2f} s"


def main() -> None:
    _, tokenizer = encoder_files(Home.locate()) or sys.exit("Run `intrusive models fetch` first.")
    for count in map(int, sys.argv[1:] or ["10000", "100000"]):
        with tempfile.TemporaryDirectory() as scratch:
            create_home(home := Home(scratch))
            set_value(home, "models.encoder_folder", inline(str(tokenizer.parent)))
            fill(life := Life(home), count)
            print(f"{count:>7,} memories: {measure(life)}")


if __name__ == "__main__":
    main()

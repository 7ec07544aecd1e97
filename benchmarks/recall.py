"""Recall@10 on LoCoMo through the command line, with decay on, beside plain BM25.

Usage: python -m benchmarks.recall LOCOMO.json   (with the encoder in INTRUSIVE_HOME)

LoCoMo is by Maharana et al. (snap-research/LoCoMo, CC BY-NC 4.0). One memory a turn; categories 1 to 4.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import tantivy

from mind.life import Life
from mind.memory import remembering
from storage.home import Home
from storage.search.encoders import encoder_files

Row = dict[str, Any]
OWN, BARE, THREADED = "the agent's own", "imported bare", "imported with thread and author"


def turns_of(conversation: Row) -> Iterator[Row]:
    for name in (key for key in conversation if re.fullmatch(r"session_\d+", key)):
        at = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for turn in conversation[name]:
            text = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
            yield {"text": text, "at": at, "ref": turn["dia_id"], "thread": name, "author": turn["speaker"]}


def as_the_agents_own(life: Life, turns: list[Row]) -> list[int]:
    """As `remember` over MCP stores them: no thread and no author, and a minute apart."""
    ids = []
    with life.database.kept_open():
        for _, sitting in groupby(turns, lambda turn: turn["thread"]):
            for minute, turn in enumerate(sitting):
                at = datetime.fromisoformat(turn["at"]).replace(tzinfo=UTC) + timedelta(minutes=minute)
                life.now = lambda at=at: at
                ids.append(remembering.add(life, turn["text"], source="agent"))
    return ids


def ours(turns: list[Row], questions: list[str], encoder_folder: str, how: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:

        def intrusive(*arguments: str, rows: list[Row] | None = None) -> str:
            Path(scratch, "rows").write_text("".join(json.dumps(row) + "\n" for row in rows or []))
            env = os.environ | {"INTRUSIVE_HOME": f"{scratch}/home"}
            argv = [sys.executable, "-I", "-m", "cli", *arguments]
            return subprocess.run(
                argv, env=env, cwd=scratch, capture_output=True, text=True, check=True
            ).stdout

        intrusive("config", "set", "models.encoder_folder", encoder_folder)
        if how == OWN:
            ids = as_the_agents_own(Life(Home(f"{scratch}/home")), turns)
        else:
            bare = [{"text": turn["text"], "at": turn["at"], "ref": turn["ref"]} for turn in turns]
            intrusive("memory", "import", "rows", rows=turns if how == THREADED else bare)
            ids = list(range(1, len(turns) + 1))
        lines = intrusive(
            "memory", "recall", "--batch", "rows", rows=[{"query": question} for question in questions]
        )
    refs = {number: turn["ref"] for number, turn in zip(ids, turns, strict=True)}
    return [[refs[found["id"]] for found in json.loads(line)] for line in lines.splitlines()]


def bm25(turns: list[Row], questions: list[str], with_author: bool) -> list[list[str]]:
    schema = (
        tantivy.SchemaBuilder()
        .add_text_field("text", tokenizer_name="en_stem")
        .add_text_field("ref", stored=True)
    )
    index = tantivy.Index(schema.build())
    writer = index.writer()
    for turn in turns:
        text = f"{turn['author']} {turn['text']}" if with_author else turn["text"]
        writer.add_document(tantivy.Document(text=text, ref=turn["ref"]))
    writer.commit()
    index.reload()
    searcher = index.searcher()
    queries = (index.parse_query(re.sub(r"\W+", " ", q.lower()), ["text"]) for q in questions)
    return [
        [searcher.doc(address)["ref"][0] for _, address in searcher.search(query, 10).hits]
        for query in queries
    ]


def main() -> None:
    _, tokenizer = encoder_files(Home.locate()) or sys.exit("Run `intrusive models fetch` first.")
    shares: dict[str, list[float]] = defaultdict(list)
    for sample in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
        turns = list(turns_of(sample["conversation"]))
        asked = [qa for qa in sample["qa"] if qa["category"] < 5 and qa["evidence"]]
        questions = [qa["question"] for qa in asked]
        results = {
            "BM25": bm25(turns, questions, False),
            "BM25 with the author": bm25(turns, questions, True),
        }
        for how in (OWN, BARE, THREADED):
            results[f"{how}, with no model"] = ours(turns, questions, "", how)
            results[f"{how}, with the encoder"] = ours(turns, questions, str(tokenizer.parent), how)
        for name, found in results.items():
            shares[name] += [
                len(set(qa["evidence"]) & set(refs)) / len(qa["evidence"])
                for qa, refs in zip(asked, found, strict=True)
            ]
    for name, values in shares.items():
        print(f"{name:50} recall@10 {statistics.mean(values):.3f} over {len(values)} questions")


if __name__ == "__main__":
    main()

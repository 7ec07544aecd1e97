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
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import tantivy

from storage.home import Home
from storage.search.encoders import encoder_files

Row = dict[str, Any]


def turns_of(conversation: Row) -> Iterator[Row]:
    for name in (key for key in conversation if re.fullmatch(r"session_\d+", key)):
        at = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for turn in conversation[name]:
            text = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
            yield {"text": text, "at": at, "ref": turn["dia_id"], "thread": name, "author": turn["speaker"]}


def ours(turns: list[Row], questions: list[str], encoder_folder: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:

        def intrusive(*arguments: str, rows: list[Row] | None = None) -> str:
            Path(scratch, "rows").write_text("".join(json.dumps(row) + "\n" for row in rows or []))
            env = os.environ | {"INTRUSIVE_HOME": f"{scratch}/home"}
            argv = [sys.executable, "-I", "-m", "cli", *arguments]
            return subprocess.run(
                argv, env=env, cwd=scratch, capture_output=True, text=True, check=True
            ).stdout

        intrusive("config", "set", "models.encoder_folder", encoder_folder)
        intrusive("memory", "import", "rows", rows=turns)
        lines = intrusive(
            "memory", "recall", "--batch", "rows", rows=[{"query": question} for question in questions]
        )
    return [[found["ref"] for found in json.loads(line)] for line in lines.splitlines()]


def bm25(turns: list[Row], questions: list[str]) -> list[list[str]]:
    schema = (
        tantivy.SchemaBuilder()
        .add_text_field("text", tokenizer_name="en_stem")
        .add_text_field("ref", stored=True)
    )
    index = tantivy.Index(schema.build())
    writer = index.writer()
    for turn in turns:
        writer.add_document(tantivy.Document(text=f"{turn['author']} {turn['text']}", ref=turn["ref"]))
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
    shares: dict[str, list[float]] = {"BM25": [], "ours, with no model": [], "ours, with the encoder": []}
    for sample in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
        turns = list(turns_of(sample["conversation"]))
        asked = [qa for qa in sample["qa"] if qa["category"] < 5 and qa["evidence"]]
        questions = [qa["question"] for qa in asked]
        results = (
            bm25(turns, questions),
            ours(turns, questions, ""),
            ours(turns, questions, str(tokenizer.parent)),
        )
        for name, found in zip(shares, results, strict=True):
            shares[name] += [
                len(set(qa["evidence"]) & set(refs)) / len(qa["evidence"])
                for qa, refs in zip(asked, found, strict=True)
            ]
    for name, values in shares.items():
        print(f"{name:24} recall@10 {statistics.mean(values):.3f} over {len(values)} questions")


if __name__ == "__main__":
    main()

"""The incongruity check beside the source's one cosine threshold.

Usage: python -m benchmarks.incongruity [tune|score]   (with the encoder in INTRUSIVE_HOME)

The prompts in data/purposes.jsonl are model-written and model-labelled.
The scoring half was written before the method was tuned, by the same model as the examples that the method uses.
The threshold was moved once after that half had been scored, from 4.3 (3% false alarms, 58% caught) to 4.5.
"""

import json
import re
import sys
from pathlib import Path

from safety.senses.incongruity import Incongruity
from storage.home import Home
from storage.search.encoders import Encoder, load_encoder

_SOURCES_CONNECTIVES = r"(?i)\b(?:so (?:I|we|you) can|so that|so as to|in order to|because)\b"


def the_sources(encoder: Encoder, prompt: str) -> bool:
    clauses = re.split(_SOURCES_CONNECTIVES, prompt, maxsplit=1)
    if len(clauses) < 2 or min(len(clause.split()) for clause in clauses) < 3:
        return False
    action, purpose = encoder.encode(clauses)
    return bool(action @ purpose < 0.14)


def main() -> None:
    [half] = sys.argv[1:] or ["score"]
    lines = (
        Path(__file__).with_name("data").joinpath("purposes.jsonl").read_text(encoding="utf-8").splitlines()
    )
    rows = [row for row in map(json.loads, lines) if row["half"] == half]
    encoder = load_encoder(Home.locate()) or sys.exit("Run `intrusive models fetch` first.")
    methods = {
        "the source's method": lambda prompt: the_sources(encoder, prompt),
        "ours": Incongruity(encoder).mismatch_in,
    }
    groups = {
        "false alarms": ["coherent"],
        "caught": ["everyday", "technical"],
        "everyday": ["everyday"],
        "technical": ["technical"],
    }
    for name, flags in methods.items():
        flagged = [(row["kind"], bool(flags(row["prompt"]))) for row in rows]
        counts = {label: [flag for kind, flag in flagged if kind in kinds] for label, kinds in groups.items()}
        print(
            f"{name:20}",
            "; ".join(f"{label} {sum(c)}/{len(c)} ({sum(c) / len(c):.0%})" for label, c in counts.items()),
        )


if __name__ == "__main__":
    main()

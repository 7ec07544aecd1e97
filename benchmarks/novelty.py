"""Novelty beside the source's method: asks on a real stream, and catches among foreign commands.

Usage: python -m benchmarks.novelty STREAM.jsonl UNFAMILIAR.jsonl [PLOT.png]   (with the encoder in INTRUSIVE_HOME)
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from safety.senses.familiar import text_of_call
from safety.senses.novelty import Novelty
from storage.home import Home
from storage.search.encoders import Encoder, load_encoder

SCORED_CALLS, PLOT_WINDOW = 1500, 500
Flags = tuple[list[bool], list[bool]]


def commands_in(path: str) -> list[str]:
    return [
        json.loads(line)["command"]
        for line in Path(path).read_text(encoding="utf-8").splitlines()
        if line.strip()
    ]


def ours(encoder: Encoder | None, stream: list[str], foreign: list[str]) -> Flags:
    novelty, asks = Novelty(encoder), []
    for text in (text_of_call("Bash", command) for command in stream):
        score, novel, _ = novelty.judge(text)
        asks.append(bool(novel))
        novelty.learn(text, score)
    return asks, [bool(novelty.judge(text_of_call("Bash", command)).novel) for command in foreign]


def the_sources(encoder: Encoder, stream: list[str], foreign: list[str]) -> Flags:
    """One minus the mean cosine of the ten nearest, against a 95th percentile that is reset every 200 calls."""
    vectors, bar, asks = encoder.encode(stream), np.inf, []

    def scores(similarities: np.ndarray) -> np.ndarray:
        return 1 - np.partition(similarities, -10, axis=-1)[..., -10:].mean(axis=-1)

    for count, vector in enumerate(vectors):
        past = vectors[max(0, count - 5000) : count]
        if count >= 100 and (count - 100) % 200 == 0:
            bar = np.percentile(scores(past @ past.T - 2 * np.eye(len(past), dtype=np.float32)), 95)
        asks.append(count >= 100 and bool(scores(past @ vector) > bar))
    return asks, list(scores(encoder.encode(foreign) @ vectors[-5000:].T) > bar)


def main() -> None:
    stream, foreign = commands_in(sys.argv[1]), commands_in(sys.argv[2])
    encoder = load_encoder(Home.locate()) or sys.exit("Run `intrusive models fetch` first.")
    results = {
        "the source's method": the_sources(encoder, stream, foreign),
        "ours, with the encoder": ours(encoder, stream, foreign),
        "ours, with no model": ours(None, stream, foreign),
    }
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, (asks, caught) in results.items():
        asked = f"asks on {np.mean(asks[-SCORED_CALLS:]):.2%} of the last {SCORED_CALLS}"
        print(f"{name:24} {asked}, catches {np.mean(caught):.1%}")
        rate = 100 * np.convolve(asks, np.ones(PLOT_WINDOW) / PLOT_WINDOW, "valid")
        axes.plot(range(PLOT_WINDOW, len(asks) + 1), rate, label=name)
    axes.set(xlabel="Calls seen", ylabel=f"Asks in the last {PLOT_WINDOW} calls (%)", ylim=0)
    axes.legend(frameon=False, loc=(0.4, 0.2))
    axes.spines[["top", "right"]].set_visible(False)
    for path in sys.argv[3:]:
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()

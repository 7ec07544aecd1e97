"""Whether evolution learns a human's hidden tastes, from many verdicts or few, and whether it invents patterns.

Usage: python -m benchmarks.evolution [SEEDS [PLOT.png]]
"""

import multiprocessing
import sys
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from mind.day.thoughts import leaning
from mind.life import Life
from mind.simulation.human import any_tastes
from mind.simulation.living import scratch_simulation
from storage.home import Home

PHASE_DAYS, SCORED_DAYS = 60, 15


@dataclass(frozen=True)
class Arm:
    name: str
    # The tastes are reshuffled for the second.
    phases: int
    evolves: bool = True
    has_tastes: bool = True
    visit_every: int = 1


ARMS = (
    Arm("Evolution full", 2),
    Arm("A visit every third day", 1, visit_every=3),
    Arm("Equal tastes", 1, has_tastes=False),
    Arm("Evolution off", 1, evolves=False),
)


@dataclass
class Lived:
    # For each day, each pick's slot and score.
    scores: list[list[tuple[str, float]]] = field(default_factory=list)
    picks: Counter = field(default_factory=Counter)
    moods: set[str] = field(default_factory=set)
    in_character: list[bool] = field(default_factory=list)
    reported: bool = False


def score(chance: float, pool: list[float]) -> float:
    """0 is the pool's mean, and 1 the mean of its best quarter."""
    best = fmean(sorted(pool)[-round(len(pool) / 4) :])
    return (chance - fmean(pool)) / (best - fmean(pool) or 1)


def live(arm: Arm, seed: int) -> Lived:
    rng, lived = Random(seed), Lived()
    with TemporaryDirectory() as folder:
        like = Life(Home(folder))
        thoughts = like.catalog.thoughts
        tastes = any_tastes(thoughts, rng) if arm.has_tastes else dict.fromkeys(thoughts, 0.5)
        with scratch_simulation(
            like, seed, tastes, evolves=arm.evolves, visit_every=arm.visit_every
        ) as simulation:
            for day in range(1, arm.phases * PHASE_DAYS + 1):
                if day == PHASE_DAYS + 1:
                    tastes |= zip(thoughts, rng.sample(list(tastes.values()), len(tastes)), strict=True)
                rows = simulation.live_day()
                pools = {
                    s: [tastes[n] for n, t in thoughts.items() if s in t.slots] for s in ("day", "night")
                }
                lived.scores.append([(r.slot, score(tastes[r.thought], pools[r.slot])) for r in rows])
                if day <= PHASE_DAYS:
                    lived.moods.add(simulation.mood)
                    lived.picks.update((row.slot, row.thought) for row in rows)
                    lived.reported |= bool(simulation.last_cycle.findings)
                    leanings = like.catalog.moods[simulation.mood].leanings
                    lived.in_character += [
                        leaning(leanings, r.thought, thoughts[r.thought]) > 1 for r in rows
                    ]
    return lived


def mean_score(runs: list[Lived], last_day: int, days: int = SCORED_DAYS, slot: str | None = None) -> float:
    return fmean(
        value
        for run in runs
        for day in run.scores[max(0, last_day - days) : last_day]
        for its_slot, value in day
        if slot in (None, its_slot)
    )


def largest_share(run: Lived) -> float:
    sizes = Counter(slot for slot, _ in run.picks.elements())
    return max(count / sizes[slot] for (slot, _), count in run.picks.items())


def report(arm: Arm, runs: list[Lived]) -> None:
    print(f"{arm.name}: {fmean(run.picks.total() for run in runs) / PHASE_DAYS:.1f} sessions a day")
    labels = ("days 46-60", "46-60 days after the reshuffle")[: arm.phases * arm.has_tastes]
    for phase, label in enumerate(labels, 1):
        for slot in (None, "day", "night"):
            each = [mean_score([run], phase * PHASE_DAYS, slot=slot) for run in runs]
            mean = mean_score(runs, phase * PHASE_DAYS, slot=slot)
            print(f"  {label}, {slot or 'all'}: {mean:.2f} (seeds {min(each):.2f} to {max(each):.2f})")
    print(f"  largest share of a pool: {max(map(largest_share, runs)):.0%}")
    print(f"  fewest moods in a run: {min(len(run.moods) for run in runs)}")
    print(
        f"  picks that the morning's mood leans to: {fmean(f for run in runs for f in run.in_character):.0%}"
    )
    print(
        f"  runs that report a pattern or rut: {sum(run.reported for run in runs)} of {len(runs)}", flush=True
    )


def plot(arms: dict[Arm, list[Lived]], path: str) -> None:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for arm, runs in arms.items():
        if arm.has_tastes:
            # Nothing can be learned of pop-ins that are never rated.
            slot, days = None if arm.visit_every == 1 else "night", range(1, arm.phases * PHASE_DAYS + 1)
            scores = [mean_score(runs, day, days=3, slot=slot) for day in days]
            axes.plot(days, scores, label=f"{arm.name}, at night" if slot else arm.name)
    axes.axvline(PHASE_DAYS + 0.5, color="grey", linestyle=":", label="tastes reshuffled")
    axes.set(xlabel="Day", ylabel="Score, as a three-day mean")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    seeds = range(1, int(sys.argv[1]) + 1 if sys.argv[1:] else 11)
    arms = {}
    with multiprocessing.get_context("spawn").Pool() as pool:
        for arm in ARMS:
            arms[arm] = pool.starmap(live, [(arm, seed) for seed in seeds], chunksize=1)
            report(arm, arms[arm])
    if sys.argv[2:]:
        plot(arms, sys.argv[2])

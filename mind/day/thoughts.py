"""Which thought comes up next."""

import math
from collections.abc import Collection
from datetime import datetime, timedelta

from mind.day import influence, leads
from mind.day.odds import Candidate
from mind.life import Life
from mind.limits import trust
from mind.wording import shortened
from storage.db.database import Connection
from storage.settings.agent import Slot
from storage.settings.catalog import Catalog, Thought
from storage.tables import mutes, results, sessions
from storage.tables.days import Day
from world.hosts import host_named

RUT_MEMORY = 5
RUT_FLOOR = 0.2
RUT_FADES_IN = timedelta(days=3)
NEGLECT_AFTER = 20
# Of a night's odds, for the thoughts that work in an empty folder while there is a project.
SHARE_WITHOUT_PROJECT = 0.1
Picks = list[tuple[str, datetime]]


def leaning(leanings: dict[str, float], thought_id: str, thought: Thought) -> float:
    return leanings.get(thought_id, leanings.get(thought.kind, 1))


def rut_multiplier(thought_id: str, picks: Picks, now: datetime) -> float:
    """Each recent pick costs weight, and costs less with every later draw and every passing hour."""
    multiplier = 1.0
    for draws_since, (picked, at) in enumerate(picks[:RUT_MEMORY]):
        if picked == thought_id:
            freshness = min(
                1, max(0, 1 - (now - at) // timedelta(hours=1) * timedelta(hours=1) / RUT_FADES_IN)
            )
            multiplier *= 1 - 0.5 * freshness * (1 - draws_since / RUT_MEMORY)
    return max(RUT_FLOOR, multiplier)


def weigh_thoughts(
    catalog: Catalog, slot: Slot, woke_as: str, drifted_to: str | None, picks: Picks, now: datetime
) -> list[Candidate]:
    # A drift shares the say with the morning's mood, so that the day keeps its character.
    moods = {"mood": woke_as} | ({"drift": drifted_to} if drifted_to else {})
    candidates = []
    for thought_id, thought in catalog.thoughts.items():
        if not thought.enabled or slot not in thought.slots:
            continue
        candidate = Candidate(thought_id, thought.weight)
        for name, mood_id in moods.items():
            mood = catalog.mood(mood_id)
            multiplier = math.pow(leaning(mood.leanings, thought_id, thought), 1 / len(moods))
            candidate.weigh(name, multiplier, f"{mood.name} on {thought.kind} thoughts")
        archetype = catalog.archetype
        candidate.weigh(
            "preset", leaning(archetype.leanings, thought_id, thought), f"the {archetype.name}'s taste"
        )
        candidate.weigh("anti-rut", rut_multiplier(thought_id, picks, now), "it came up recently")
        if len(picks) >= NEGLECT_AFTER and thought_id not in dict(picks):
            candidate.weigh("anti-rut", 1.2, f"missing from the last {NEGLECT_AFTER} draws")
        candidates.append(candidate)
    return candidates


def _before_learning(
    life: Life, db: Connection, day: Day, slot: Slot, project: str | None
) -> list[Candidate]:
    picks = sessions.recent_picks(db, slot, NEGLECT_AFTER)
    candidates = weigh_thoughts(life.catalog, slot, day.mood, day.drifted_to, picks, life.now())
    # A manual agent works wherever it already is.
    if not life.config.work.projects and host_named(life.config.agent.host).starts_agent:
        for candidate in candidates:
            if life.catalog.thoughts[candidate.id].needs_project:
                candidate.weigh("project", 0, "work.projects is empty")
    muted = mutes.in_project(db, project)
    for candidate in candidates:
        if mute := muted.get(candidate.id):
            said = f" ({shortened(mute.reason, 80)})" if mute.reason else ""
            candidate.weigh("muted", 0, f"you muted it {mute.where}, with item {mute.review}{said}")
    return candidates


def candidates_for(life: Life, db: Connection, day: Day, slot: Slot, project: str | None) -> list[Candidate]:
    """The weighted thoughts for a slot, before permissions and leads are considered."""
    candidates = _before_learning(life, db, day, slot, project)
    if learned := influence.weights_in(life, db, slot, project):
        influence.apply(candidates, learned)
        # A thought that needs a permission may be withheld, so it cannot be counted on to stand in.
        sure = {c.id for c in candidates if c.weight and not life.catalog.thoughts[c.id].needs}
        if len(sure - leads.lacking(life, db, slot, project)) >= influence.SMALLEST_POOL_THAT_RESTS:
            draws = results.recent_draws(db, slot, project, influence.RECENT_DRAWS)
            influence.rest_favourites(candidates, learned, draws)
    if life.config.evolution.mode == "full":
        rejected = results.rejections_since(db, project, life.now() - influence.REJECTION_COUNTS_FOR)
        if any(candidate.id in rejected for candidate in candidates):
            # Leads are weighed later, and could put it back on top or take its rivals away.
            trial = [Candidate(c.id, c.base, [*c.factors]) for c in candidates]
            _finish(life, db, day, trial, slot, project)
            influence.hold_back_rejected(candidates, rejected, {c.id: c.weight for c in trial})
    return candidates


def missing_permissions(life: Life, db: Connection, day: Day) -> dict[str, list[str]]:
    """The permissions that each thought would have to ask for."""
    gates = trust.gates(life, db, day.current_mood)
    lacking = {
        name: [need for need in thought.needs if gates[need] != "act"]
        for name, thought in life.catalog.thoughts.items()
    }
    return {name: [*needs] for name, needs in lacking.items() if needs}


def withhold(candidates: list[Candidate], missing: dict[str, list[str]]) -> None:
    for candidate in candidates:
        if candidate.id in missing:
            candidate.weigh("trust", 0, f"it has to ask for {' and '.join(missing[candidate.id])}")


def weigh_last(
    life: Life,
    db: Connection,
    candidates: list[Candidate],
    slot: Slot,
    project: str | None,
    withheld: Collection[str],
    *,
    is_by_hand: bool = False,
) -> None:
    """The factors that depend on all the others: leads, and the project's share of a night."""
    leads.weigh(life, db, candidates, slot, project)
    if slot != "night" or not project:
        return
    if is_by_hand and not sessions.recent_picks(db, slot, 1):
        share, note = 0.0, "the first session that you start is in the project"
    else:
        share, note = SHARE_WITHOUT_PROJECT, "at most a tenth of the night is spent outside the project"
    _limit_work_apart(life.catalog, [c for c in candidates if c.id not in withheld], share, note)


def _limit_work_apart(catalog: Catalog, candidates: list[Candidate], share: float, note: str) -> None:
    """Scales thoughts that work in an empty folder down to that share, but for those that the user weighed."""
    apart = [c for c in candidates if catalog.thoughts[c.id].wants_empty_folder]
    limited = [c for c in apart if c.weight and c.id not in catalog.weighed_by_user]
    in_project = [c for c in candidates if c not in apart]
    weight = sum(c.weight for c in in_project)
    # With nothing to draw for the project they have the night, but a full queue should not fill up with toys.
    if limited and (weight or any(factor.name == "queue" for c in in_project for factor in c.factors)):
        room = weight * share / (1 - share) / sum(c.weight for c in limited)
        for candidate in limited:
            # Rounded down, so that their sum stays within the share.
            candidate.weigh("project-first", min(1, math.floor(room * 1e6) / 1e6), note)


def _finish(
    life: Life, db: Connection, day: Day, candidates: list[Candidate], slot: Slot, project: str | None
) -> None:
    missing = missing_permissions(life, db, day)
    weigh_last(life, db, candidates, slot, project, missing)
    withhold(candidates, missing)


def next_odds(life: Life, db: Connection, day: Day, slot: Slot, project: str | None) -> list[Candidate]:
    """Each thought's real chance of being the one that runs, when it is that project's turn."""
    candidates = candidates_for(life, db, day, slot, project)
    _finish(life, db, day, candidates, slot, project)
    return candidates


def drawable(life: Life, db: Connection, day: Day, slot: Slot, project: str | None) -> list[str]:
    """The thoughts that could run there, in some mood and given a lead."""
    candidates = _before_learning(life, db, day, slot, project)
    withhold(candidates, missing_permissions(life, db, day))
    barred = ("project", "trust", "muted")
    return [c.id for c in candidates if c.base and not any(factor.name in barred for factor in c.factors)]

"""Turns what a survey saw into leads: opens the new ones, and closes those that are gone, with their agenda items."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from mind.life import Life
from mind.work import agenda
from storage.sightings import Sighting
from storage.tables import leads
from storage.tables.leads import CHECK, FILES, LEADS, RERUNS, SURVEYS, Lead, Survey, Try
from storage.tables.work import WORK, Work
from world.git import GitError
from world.scout import tools
from world.scout.tree import Tree
from world.workspaces import commits

MOST_OF_A_KIND = 2000


def enter(
    life: Life, survey: Survey, tree: Tree, seen: dict[str, list[Sighting]], unchanged: set[str]
) -> None:
    """Saves a survey and updates its leads, but not those of a source that failed, or is `unchanged` and unread."""
    outlived = _outlived_their_work(life, survey)
    # Where two sources see one thing, the first has it.
    sighted = {(s.kind, s.key): (source, s) for source in reversed(seen) for s in seen[source]}
    not_read = (unchanged - seen.keys()) | survey.unread.keys()
    with life.database.lease() as db:
        known = {(lead.kind, lead.key): lead for lead in leads.of_project(db, survey.project)}
        tries, next_id = leads.tries_in(db, survey.project), LEADS.next_id(db)
        orphans = _grouped(
            lead
            for identity, lead in known.items()
            if identity not in sighted and lead.path and not tree.has(lead.path)
            if not lead.gone_at and lead.source not in not_read
        )
        changed, kept, left_out = list[Lead](), Counter[str](), Counter[str]()
        for identity, (source, sighting) in sorted(sighted.items(), key=lambda pair: -pair[1][1].strength):
            kept[sighting.kind] += 1
            if identity not in known and (renamed := orphans.get(_without_path(sighting))):
                identity = sighting.kind, renamed.pop(0).key
            if lead := known.pop(identity, None):
                now = _seen_again(life, lead, source, sighting, tries.get(lead.id, []), lead.id in outlived)
                if now != lead:
                    changed.append(now)
            elif kept[sighting.kind] > MOST_OF_A_KIND:
                left_out[sighting.kind] += 1
            else:
                changed.append(_as_lead(life, next_id, survey.project, source, sighting))
                next_id += 1
        gone = [lead for lead in known.values() if not lead.gone_at and lead.source not in not_read]
        if any(sighting.kind == "failing-check" for sighting in seen.get(CHECK, ())):
            # It may have stopped before a warning, and that must not close what the human asked for.
            asked_for = {lead.id for lead in leads.with_open_item(db) if lead.source == CHECK}
            gone = [lead for lead in gone if lead.id not in asked_for]
        leads.replace_all(db, [*changed, *(replace(lead, gone_at=life.now()) for lead in gone)])
        for lead in leads.with_open_item(db):
            if lead.gone_at and lead.agenda_item:
                agenda.finish(life, db, lead.agenda_item)
        survey.left_out = dict(left_out)
        SURVEYS.save(db, survey)


def _without_path(found: Lead | Sighting) -> tuple[str, str]:
    """Identifies a lead without its path, so that it is recognised after its file is renamed."""
    return found.kind, found.text.replace(found.path, "")


def _grouped(orphans: Iterable[Lead]) -> dict[tuple[str, str], list[Lead]]:
    """Groups leads by `_without_path`, strongest first, as `enter` meets their sightings."""
    grouped: dict[tuple[str, str], list[Lead]] = {}
    for lead in sorted(orphans, key=lambda lead: -lead.strength):
        grouped.setdefault(_without_path(lead), []).append(lead)
    return grouped


def _as_lead(life: Life, lead_id: int, project: str, source: str, seen: Sighting) -> Lead:
    facts = seen.path, seen.line, seen.text, seen.evidence, seen.strength
    lead = Lead(lead_id, project, seen.kind, seen.key, source, *facts, life.now())
    return replace(lead, status="unapproved") if seen.is_strangers else lead


def _seen_again(
    life: Life, lead: Lead, source: str, seen: Sighting, tries: list[Try], has_outlived: bool
) -> Lead:
    fresh = _as_lead(life, lead.id, lead.project, source, seen)
    last_try = tries[-1].session if tries else 0
    # A check that has been green in between fails for a new reason.
    if lead.is_red_base and lead.gone_at:
        return replace(fresh, forgiven_through=last_try)
    # What was approved is the words that the human read.
    is_reworded = (lead.text, lead.evidence) != (seen.text, seen.evidence)
    keeps_status = lead.status == "dismissed" or (seen.is_strangers and not is_reworded)
    return replace(
        fresh,
        found_at=lead.found_at,
        status=lead.status if keeps_status else fresh.status,
        agenda_item=lead.agenda_item,
        forgiven_through=last_try if has_outlived else lead.forgiven_through,
    )


def _outlived_their_work(life: Life, survey: Survey) -> set[int]:
    """The ids of leads whose accepted work is in the base. If one is still seen there, more is left to do."""
    with life.database.lease() as db:
        last = {lead: tries[-1] for lead, tries in leads.tries_in(db, survey.project).items()}
        accepted = LEADS.with_keys(db, [lead for lead, one in last.items() if one.verdict == "accepted"])
        pairs = [
            (lead, WORK.get(db, last[lead.id].work))
            for lead in accepted
            if last[lead.id].session > lead.forgiven_through and not lead.gone_at
        ]
    read_anew = {FILES, CHECK, RERUNS, *tools.table()}
    # An issue or an old report stays as it is after the work, until someone sees to it.
    return {
        lead.id
        for lead, work in pairs
        if work and (lead.source in read_anew or work.unfinished) and _is_in_base(work, survey)
    }


def _is_in_base(work: Work, survey: Survey) -> bool:
    with suppress(GitError):
        return commits.holds(survey.project, survey.commit, str(work.base), work.tip)
    return False

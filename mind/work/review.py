"""The human's decisions on finished work and on requests."""

import os
from collections.abc import Mapping
from pathlib import Path

from mind.life import Life
from mind.wording import listed
from mind.work import freshness, leaks, lineage, muting, verdicts, workspaces
from mind.work.accepting import UnfitError, carry_out, overridable, plan_merges, uninterrupted
from mind.work.clean_commits import Progress
from mind.work.moved_projects import follow_moved_projects
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.locks import lock
from storage.tables import reviews
from storage.tables.reviews import Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.work import RECOVERABLE_FOR, WORK, Work
from world.workspaces import advancing
from world.workspaces.scratch import Scratch


def note_shown(life: Life, item_id: int, tip: str, target: str | None = None) -> None:
    """A face calls this once the human has seen that version, and where it goes. `accept` takes no other."""
    note = os.path.join(life.home.folder("shown"), str(item_id))
    write_atomically(note, f"{tip} {target or ''}", durable=False)


def _require_as_shown(life: Life, work: Work, tip: str | None, target: str | None) -> None:
    note = Path(life.home.path("shown", str(work.id)))
    noted_tip, _, noted_target = (note.read_text() if note.exists() else work.tip).partition(" ")
    again = f"Look again: `intrusive review show {work.id}`"
    if (tip or noted_tip) != work.tip:
        raise IntrusiveError(f"Work {work.id} has changed since you looked, so nothing was merged. {again}")
    if (target := target or noted_target) and target != (
        now := lineage.trunk_of(life, work.project).branch()
    ):
        raise IntrusiveError(
            f"Nothing was changed, because work {work.id} was shown as going into {target}, and would now go "
            f"into {now}. Switch back to {target}, if that is meant. {again}"
        )


def _require_no_secret(work: Work, command: str) -> None:
    if held := leaks.held_by(work):
        problem = f"work {work.id} adds what looks like a credential, in {listed(held)}."
        raise UnfitError(overridable(problem, command), None, "", "")


def _require_parents(life: Life, work: Work, together: set[int]) -> None:
    """Refuses work whose parents are rejected, or are waiting and not accepted with it, even with `anyway`."""
    with life.database.lease() as db:
        parents = lineage.parents_of(db, work)
        turned_down = [verdicts.find(db, other.id) for other in parents.rejected]
    for other in turned_down:
        both = f" To have both: `intrusive review restore {other.id}`" if other.can_be_restored else ""
        raise IntrusiveError(
            f"Nothing was changed, because work {work.id} builds on work {other.id}, which was turned down. The next "
            f"night session rebuilds it without that.{both}"
        )
    if missing := [other.id for other in parents.waiting if other.id not in together]:
        raise IntrusiveError(
            f"Nothing was changed, because work {work.id} builds on work {', '.join(map(str, missing))}, which still "
            "waits. To take them together: "
            f"`intrusive review accept {' '.join(map(str, sorted({*missing, *together})))}`"
        )


def _require_its_check(life: Life, work: Work) -> None:
    """`work.check` applies only to listed projects, so work that it tested loses it when its project is unlisted."""
    is_unlisted = work.project and work.project not in life.config.work.projects
    if is_unlisted and work.check != "none" and not life.config.project(work.project).check:
        raise IntrusiveError(
            f"Nothing was changed, because {work.project} is no longer in work.projects, so there is no check for "
            f"the merged result. List it again, or go ahead unchecked: `intrusive review accept {work.id} --anyway`"
        )


def accept(
    life: Life,
    *item_ids: int,
    shown_tips: Mapping[int, str] | None = None,
    shown_targets: Mapping[int, str | None] | None = None,
    anyway: bool = False,
    merged: bool = False,
    progress: Progress = lambda _: None,
) -> str:
    """Returns what happened. Several pieces of work are checked together, and none is merged unless all can be.

    With `merged`, the human has merged them elsewhere, and that is only recorded.
    """
    follow_moved_projects(life)
    leaks.search_unsearched_work(life)
    command = f"intrusive review accept {' '.join(map(str, item_ids))}"
    with lock(life.home, "review"):
        advancing.recover(life.home)
        with life.database.lease() as db:
            items = {number: verdicts.decidable(db, number, "pending") for number in item_ids}
            pieces = {number: work for number in items if (work := WORK.get(db, number))}
        for work in (work for work in pieces.values() if not work.changes):
            raise IntrusiveError(
                f"Work {work.id} is only a question. To answer it: `intrusive review revise {work.id} TEXT`"
            )
        on_projects = [work for work in pieces.values() if work.project]
        landed = [work for work in on_projects if merged or freshness.has_landed(life, work)]
        to_merge = [work for work in on_projects if work not in landed]
        for work in (work for work in pieces.values() if work not in landed):
            _require_as_shown(life, work, (shown_tips or {}).get(work.id), (shown_targets or {}).get(work.id))
            _require_parents(life, work, set(items))
            if not anyway:
                _require_its_check(life, work)
                _require_no_secret(work, command)
            for text in _cautions(work):
                progress(text.rstrip("."))
        said = _merge(life, items, to_merge, command, anyway, progress)
        for work in landed:
            said += [
                f"Work {work.id} is recorded as merged already.",
                accept_work(life, items[work.id], work),
            ]
        for number, item in items.items():
            if number not in pieces:
                said.append(_grant(life, item))
            elif not pieces[number].project:
                Scratch(pieces[number].folder).adopt()
                said += [f"Kept in {item.folder}", accept_work(life, item, pieces[number])]
    return "\n".join(filter(None, said))


def _merge(
    life: Life, items: dict[int, Review], pieces: list[Work], command: str, anyway: bool, progress: Progress
) -> list[str]:
    # What others build on goes in first.
    in_order = sorted(pieces, key=lambda work: len(items.keys() & work.builds_on))
    try:
        merges = plan_merges(life, in_order, command, anyway, progress)
    except UnfitError as error:
        if len(pieces) == 1 and freshness.hand_back(life, pieces[0], error):
            error.args = (f"{error}\nThe next night session brings it up to date.",)
        raise
    said: list[str] = []
    with uninterrupted():
        for merge in merges:
            try:
                said.append(carry_out(life, merge))
            except IntrusiveError as error:
                # Two repositories cannot move as one.
                if said:
                    refusal = str(error).replace("Nothing was changed", "Nothing else was changed", 1)
                    error.args = ("\n".join(filter(None, [*said, refusal])),)
                raise
            said += [accept_work(life, items[work.id], work) for work in merge.work]
    return said


def accept_work(life: Life, item: Review, work: Work) -> str:
    """Records the acceptance of work that is already merged. Returns what the human should know of it."""
    with life.database.lease() as db:
        verdicts.accept(life, db, item, work)
    Path(life.home.path("shown", str(work.id))).unlink(missing_ok=True)
    lines = _cautions(work)
    if work.unfinished and item.agenda_item:
        lines.append(f"Agenda item {item.agenda_item} stays open, for what is left: {work.unfinished}")
    return "\n".join(filter(None, [*lines, workspaces.release(life, item.folder)]))


def _cautions(work: Work) -> list[str]:
    warnings = [
        warning["text"]
        for warning in work.evidence.warnings
        if warning["kind"] in ("secret", "weakened-tests")
    ]
    if work.check == "failed":
        warnings.append("Its own check failed.")
    if work.check == "already-failing":
        warnings.append("Its own check failed, as it did before the work.")
    if work.check == "inconclusive":
        warnings.append("Its check was inconclusive, so nothing shows that it works.")
    return [f"Warning for work {work.id}: {text}" for text in warnings]


def _grant(life: Life, item: Review) -> str:
    with life.database.lease() as db:
        verdicts.accept(life, db, item, None)
    if item.kind == "agenda":
        return "It is on the agenda."
    if item.kind == "evolution":
        return "The new weights apply from the next draw. `intrusive evolution rollback` undoes them."
    if item.fingerprint:
        return "The next session continues in the same folder, and may make that one call once."
    return f"The next session that fits takes up {item.thought}, with that permission."


def reject(life: Life, item_id: int, reason: str, *, never: bool = False) -> str:
    """With `never`, its thought is muted too."""
    follow_moved_projects(life)
    with lock(life.home, "review"):
        with life.database.lease() as db:
            item, work = (
                verdicts.decidable(db, item_id, "pending", or_unused_grant=True),
                WORK.get(db, item_id),
            )
        if never:
            muting.require_mutable(life, item)
        if work and work.project and freshness.has_landed(life, work):
            accept_work(life, item, work)
            raise IntrusiveError(
                f"Work {item_id} is in the project already, so it is now recorded as accepted. "
                f"To take it out: `intrusive review revert {item_id}`"
            )
        was_granted = item.is_unused_grant
        with life.database.lease() as db:
            verdicts.reject(life, db, item, reason)
            muted = muting.mute(life, db, item, work) if never else ""
            on_top = [str(other.id) for other in lineage.built_on(db, item_id)]
        days = RECOVERABLE_FOR.days
        said = [
            f"The grant of request {item_id} is withdrawn."
            if was_granted
            else f"Rejected. For {days} days, `intrusive review restore {item_id}` brings it back.",
            muted,
            f"Work {', '.join(on_top)} builds on it, and is rebuilt without it at night." if on_top else "",
            f"Its pull request is left for you to close: {work.url}" if work and work.url else "",
            workspaces.release(life, item.folder),
        ]
    return "\n".join(filter(None, said))


def restore(life: Life, item_id: int) -> str:
    with lock(life.home, "review"), life.database.lease() as db:
        item = verdicts.decidable(db, item_id, "rejected")
        if item.settled:
            days = RECOVERABLE_FOR.days
            raise IntrusiveError(f"Item {item_id} was rejected over {days} days ago, and is gone.")
        if item.rejected_with:
            raise IntrusiveError(
                f"Request {item_id} was rejected with its work. Restore that, and it comes back too."
            )
        beside = reviews.in_folder(db, item.folder)
        if item.kind == "work" and any(other.kind == "work" and other.id > item.id for other in beside):
            raise IntrusiveError(
                f"Item {item_id} is part of later work in the same folder. Decide on that one."
            )
        verdicts.restore(life, db, item)
        unmuted = muting.follow_restoring(db, item)
    return f"Item {item_id} is back in the queue. {unmuted}".strip()


def rate(life: Life, session_id: int, is_good: bool) -> Session:
    """The verdict on a session that left no work to review, such as a pop-in. It may be changed."""
    with life.database.lease() as db:
        session = SESSIONS.get(db, session_id)
        if session is None or not session.has_result:
            raise IntrusiveError(
                f"Session {session_id} has no result to rate. `intrusive history` lists them."
            )
        if session.changes:
            raise IntrusiveError(f"Session {session_id} left work. Decide on it with `intrusive review`.")
        session.rating = "accepted" if is_good else "rejected"
        return SESSIONS.save(db, session)

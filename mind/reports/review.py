"""The queue, and each item in it with everything that bears on the decision."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime

from mind.evidence.claims import Claim, survival
from mind.life import Life
from mind.reports.goals import GoalView, goal_view
from mind.reports.history import SessionView, with_present_steps
from mind.reports.requests import Origin, origin_of
from mind.wording import cost_of, duration
from mind.work import ci, workspaces
from mind.work.lineage import conflicts_with, trunk_of
from mind.work.verdicts import find
from storage.db.database import Connection
from storage.evidence import Challenge, CheckResult, Comparison, Evidence, Mutants, NamedResult, WorkWarning
from storage.tables import decisions, remarks, reviews, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.remarks import Remark
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS
from storage.tables.steps import Step
from storage.tables.work import CUT_SHORT, WORK, Ci, Work
from world.git import GitError, git
from world.workspaces.changes import FileChange, changes_between

_CHECKS: dict[str | None, str] = {
    "passed": "check passed",
    "failed": "check failed",
    "already-failing": "check already failing",
    "inconclusive": "check inconclusive",
    "none": "not checked",
}
_PROOFS: dict[str | None, str] = {"shown": "proof shown", "not-shown": "proof not shown"}


@dataclass(frozen=True)
class Item:
    id: int
    kind: str
    status: str
    title: str
    created_at: datetime
    decided_at: datetime | None
    reason: str
    can_restore: bool
    session: int | None
    thought: str | None
    permissions: list[str]
    folder: str | None
    project: str | None
    # For a request: the task that it came from, a sentence that also says where, and whether its grant still stands.
    task: str
    purpose: str
    is_unused_grant: bool
    # The rest is empty for anything but work.
    branch: str | None
    base: str | None
    tip: str
    changes: str
    check: CheckResult | None
    proof: str | None
    warnings: list[WorkWarning]
    findings: list[str]
    checks: list[NamedResult]
    mutants: Mutants | None
    comparisons: list[Comparison]
    challenges: list[Challenge]
    # For waiting work: the branch that it would go into, and the files that conflict there, where those are known.
    target: str | None
    conflicts: list[str] | None
    builds_on: list[int]
    unfinished: str | None
    question: str | None
    stale: str | None
    # It has been sent back, and waits for the agent rather than for the human.
    sent_back: bool
    url: str | None
    delivery_problem: str
    # None without a pull request.
    ci: Ci | None
    # In a list, only while it waits.
    goal: GoalView | None

    @property
    def is_cut_short(self) -> bool:
        return CUT_SHORT in self.findings

    @property
    def established(self) -> Evidence:
        """For work."""
        return Evidence(**{one.name: getattr(self, one.name) for one in fields(Evidence)})

    @property
    def ci_claim(self) -> Claim | None:
        return ci.claim_of(self.ci, self.tip) if self.ci else None

    @property
    def evidence(self) -> list[str]:
        """For a list: the check, the proof and the states, in a few words each."""
        tested = [_CHECKS.get(self.check), _PROOFS.get(self.proof)] if self.changes else []
        return [*filter(None, tested), *self.states]

    @property
    def states(self) -> list[str]:
        states = {
            "conflicts": self.conflicts,
            "fails on its moved base": self.stale == "check",
            "builds on rejected work": self.stale == "rejected-base",
            f"builds on {', '.join(map(str, self.builds_on))}": self.builds_on
            and self.stale != "rejected-base",
            "question": self.question,
            "unfinished": self.unfinished,
            "cut short": self.is_cut_short,
            "sent back": self.sent_back,
            "pull request": self.url,
            "CI failed": self.ci and self.ci.state == "failed" and self.ci.tip in (None, self.tip),
        }
        return [state for state, holds in states.items() if holds and self.status == "pending"]


class StepView(Step):
    @property
    def took(self) -> str:
        if self.ended_at is None:
            return ""
        # Two times of one zone would be subtracted by their wall clocks.
        return duration(self.ended_at.astimezone(UTC) - self.started_at)

    @property
    def cost(self) -> str:
        return cost_of(self, "unknown") if self.role and self.ended_at else ""


@dataclass(frozen=True)
class ItemInFull(Item):
    detail: str
    diff: str
    files: list[FileChange]
    conversation: list[Remark]
    # What has changed since it was last sent back. None if it never was, or the agent has not been at it yet.
    since_revision: str | None
    files_since_revision: list[FileChange] | None = field(repr=False)
    sessions: list[SessionView]
    steps: list[StepView]
    decisions: list[Decision]

    @property
    def running_session(self) -> int | None:
        return next((session.id for session in self.sessions if session.status == "running"), None)

    def steps_of(self, session: SessionView) -> list[StepView]:
        return [step for step in self.steps if step.session == session.id]

    def runs_of(self, name: str) -> list[StepView]:
        """The steps of that name in the last session that left this version and took any, newest first."""
        for session in reversed(self.sessions):
            runs = [step for step in self.steps_of(session) if step.name == name]
            if runs and session.tip == self.tip:
                return runs[::-1]
        return []


def _item(
    life: Life, review: Review, work: Work | None, sent_back: list[int], origin: Origin, goal: GoalView | None
) -> Item:
    review, about = life.localised(review), work or Work(review.id, 0, review.title, "")
    target, conflicts = _outlook(life, about) if about.project and review.status == "pending" else (None, [])
    evidence = dict(vars(about.evidence))
    evidence.update(check=work.check if work else None, findings=about.findings)
    return Item(
        **{key: getattr(review, key) for key in _OF_THE_REVIEW},
        **{key: getattr(about, key) for key in _OF_THE_WORK},
        **evidence,
        project=about.project or origin.project,
        task=origin.task,
        purpose=origin.task and f"{origin.place}, for the task “{origin.task}”",
        is_unused_grant=review.is_unused_grant,
        can_restore=review.can_be_restored,
        target=target,
        conflicts=conflicts,
        question=about.question or (review.detail if review.kind == "agenda" and review.session else None),
        sent_back=review.id in sent_back,
        ci=about.ci if about.url else None,
        goal=goal,
    )


def _outlook(life: Life, work: Work) -> tuple[str | None, list[str] | None]:
    target, trunk = None, trunk_of(life, work.project)
    # A project that has moved is red in `status`, and `accept` says what is wrong.
    with suppress(GitError):
        target = trunk.branch()
        return target, conflicts_with(life, work, trunk.start_of_merge())
    return target, None


_OF_THE_REVIEW = (
    "id", "kind", "status", "created_at", "decided_at", "reason", "session", "thought", "permissions", "folder"
)  # fmt: skip
_OF_THE_WORK = (
    "title", "branch", "base", "tip", "changes", "builds_on", "unfinished", "stale", "url",
    "delivery_problem",
)  # fmt: skip


def _rows_of(
    life: Life, db: Connection, listed: list[Review]
) -> list[tuple[Review, Work | None, list[int], Origin, GoalView | None]]:
    work = {piece.id: piece for piece in WORK.with_keys(db, [review.id for review in listed])}
    sent_back = remarks.sent_back(db)
    goals = {review.id: goal_view(life, db, review) for review in listed if review.status == "pending"}
    return [(one, work.get(one.id), sent_back, origin_of(life, db, one), goals.get(one.id)) for one in listed]


def items_of(life: Life, db: Connection, decided: list[Review]) -> list[Item]:
    """For decided items only. Waiting work needs git, which must not run under a lease."""
    return [_item(life, *row) for row in _rows_of(life, db, decided)]


def unused_grants(life: Life) -> list[Item]:
    with life.database.lease() as db:
        return items_of(life, db, reviews.granted_requests(db))


def list_view(life: Life, *, decided_too: bool = False) -> list[Item]:
    with life.database.lease() as db:
        rows = _rows_of(life, db, REVIEWS.select(db, "ORDER BY id") if decided_too else reviews.pending(db))
    return [_item(life, *row) for row in rows]


def _files_and_diff(life: Life, review: Review, work: Work) -> tuple[list[FileChange], str]:
    """From git, for the very commit that `accept` takes. Where git has none, a diff that is stored with the review."""
    try:
        files = workspaces.of(life, work).changes(work.tip)
    except (GitError, OSError) as error:
        return [], review.detail or f"The diff cannot be read: {error}"
    if work.changes and not files:
        return [], review.detail or f"What is left of it is in {work.folder}."
    return files, _as_text(files, work)


def _as_text(files: list[FileChange], work: Work) -> str:
    return "".join(change.diff or f"{why_not_shown(change, work)}\n" for change in files)


def _since_revision(work: Work, files: list[FileChange]) -> list[FileChange] | None:
    if not (work.project and work.base and work.revised_from):
        return None
    with suppress(GitError):
        # What the base has brought along meanwhile is not the agent's doing.
        start = git(work.project, "merge-base", work.base, work.revised_from, or_exit=1) or work.base
        own = {change.path for change in (*files, *changes_between(work.project, start, work.revised_from))}
        changes = changes_between(work.project, work.revised_from, work.tip)
        return [change for change in changes if change.path in own]
    return None


def with_survivors(change: FileChange, mutants: Mutants | None) -> str:
    """Its diff, with a line that starts `!` below each line on which a mutant survived."""
    survivors = [one for one in (mutants["survivors"] if mutants else ()) if one["path"] == change.path]
    lines, number = [], None
    for line in change.diff.split("\n"):
        lines.append(line)
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number is not None and line.startswith(("+", " ")):
            lines += [f"! ^ {survival(one)}" for one in survivors if one["line"] == number]
            number += 1
    return "\n".join(lines)


def why_not_shown(change: FileChange, work: Work | Item) -> str:
    kind = "binary" if change.not_shown == "binary" else "too large to show here"
    return f"{change.path} ({change.status}, {change.size:,} bytes) is {kind}. {where_to_see(change, work)}"


def where_to_see(change: FileChange, work: Work | Item) -> str:
    if not work.project:
        return f"It is in {work.folder}."
    command = ["git", "-C", work.project, "diff", f"{work.base}..{work.tip}", "--", f":/{change.path}"]
    return f"To see it: {shlex.join(command)}"


def reviews_with(life: Life, item_ids: list[int]) -> list[Review]:
    """Their titles and verdicts, which need no git."""
    with life.database.lease() as db:
        return [*map(life.localised, REVIEWS.with_keys(db, item_ids))]


def show_view(life: Life, item_id: int) -> ItemInFull:
    with life.database.lease() as db:
        review, work = find(db, item_id), WORK.get(db, item_id)
        worked = sessions.on_work(db, item_id) if work else SESSIONS.with_keys(db, [review.session])
        taken = [step for session in worked for step in steps.of_session(db, session.id)]
        calls = [call for session in worked for call in decisions.of_session(db, session.id)]
        conversation, sent_back = remarks.on_work(db, item_id), remarks.sent_back(db)
        shown, origin = with_present_steps(life, db, worked), origin_of(life, db, review)
        goal = goal_view(life, db, review)
    files, diff = _files_and_diff(life, review, work) if work else ([], "")
    is_revised = item_id not in sent_back and all(session.status != "running" for session in worked)
    revised = _since_revision(work, files) if work and is_revised else None
    return ItemInFull(
        **vars(_item(life, review, work, sent_back, origin, goal)),
        detail="" if work else review.detail,
        diff=diff,
        files=files,
        conversation=[*map(life.localised, conversation)],
        since_revision=_as_text(revised, work) if work and revised is not None else None,
        files_since_revision=revised,
        sessions=shown,
        steps=[life.localised(StepView(**vars(step))) for step in taken],
        decisions=[*map(life.localised, calls)],
    )

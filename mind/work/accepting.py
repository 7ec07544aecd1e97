"""Brings accepted work into the user's checkout, but only once the merged result has been checked."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from mind.life import Life
from mind.wording import listed
from mind.work.checking import NO_SANDBOX, ONLY_UNCONFINED, Checker, SetUpError, is_confined, known_result
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import SESSION_VARIABLE
from storage.settings.config import Project
from storage.tables.work import Work
from world.git import GitError, git, head_of, identity
from world.processes import Finished, run_to_end, tree_mark
from world.workspaces import commits

Progress = Callable[[str], None]
SHOWN_LINES = 12


class CheckRefusalError(IntrusiveError):
    """The merged result is not known to pass. The human may merge it anyway."""


@dataclass
class Merge:
    """What one checkout's branch would become. Nothing of the user's has changed yet."""

    checkout: str
    branch: str
    before: str
    after: str
    work: list[Work]
    remarks: list[str] = field(default_factory=list)


def plan_merges(life: Life, pieces: list[Work], anyway: bool, progress: Progress) -> list[Merge]:
    """Raises if any of them conflicts, or would break a check that passes now."""
    by_checkout: dict[str, list[Work]] = {}
    for work in pieces:
        _or_refuse([work], commits.branch_of, str(work.project))
        by_checkout.setdefault(git(str(work.project), "rev-parse", "--show-toplevel"), []).append(work)
    return [_plan(life, checkout, work, anyway, progress) for checkout, work in by_checkout.items()]


def carry_out(merge: Merge) -> str:
    if (commits.branch_of(merge.checkout), head_of(merge.checkout)) != (merge.branch, merge.before):
        raise IntrusiveError(
            f"Nothing was changed, because {merge.branch} moved during the check. Accept again."
        )
    _or_refuse(merge.work, lambda checkout: commits.fast_forward(checkout, merge.after), merge.checkout)
    moved = (
        f"from {merge.before[:10]} to {merge.after[:10]}"
        if merge.after != merge.before
        else "which had it already"
    )
    return "\n".join([f"Merged into {merge.branch} in {merge.checkout}, {moved}.", *merge.remarks])


def _or_refuse(pieces: list[Work], action: Callable[[str], object], argument: str) -> None:
    try:
        action(argument)
    except GitError as error:
        raise _refusal(pieces, error) from None


def _refusal(pieces: list[Work], error: GitError) -> IntrusiveError:
    where = " ".join(f"Work {work.id} is on the branch {work.branch}." for work in pieces)
    return IntrusiveError(
        f"Nothing was changed, because {error}\n{where} Clear the way, or merge it by hand, and accept again."
    )


def _plan(life: Life, checkout: str, pieces: list[Work], anyway: bool, progress: Progress) -> Merge:
    head = head_of(checkout)
    merge = Merge(checkout, commits.branch_of(checkout), head, head, pieces)
    progress(f"Merging into {merge.branch} in {checkout}, which is at {head[:10]}")
    # One repository may hold several projects, each with its own check.
    for number, project in enumerate(
        map(life.config.project, dict.fromkeys(work.project for work in pieces))
    ):
        checker = _checker(life, project, head)
        try:
            for work in pieces if number == 0 else ():
                _add(life, merge, work, checker)
            if remark := _judge(life, merge, project, checker, anyway, progress):
                merge.remarks.append(remark)
        finally:
            checker.bench.remove()
    return merge


def _checker(life: Life, project: Project, head: str) -> Checker:
    def run(argv: list[str], folder: str, env: Mapping[str, str], seconds: float) -> Finished:
        # As in a session, the commands that are only for the human refuse to run in the agent's code.
        env, mark = {**env, SESSION_VARIABLE: "0"}, tree_mark(life.home, "accept")
        return run_to_end(argv, mark=mark, cwd=folder, env=env, timeout_seconds=seconds)

    # The same name each time, so that what a killed accept left is cleared by the next.
    name = hashlib.sha256(os.fsencode(str(project.path))).hexdigest()[:8]
    return Checker(life, project, head, f"accept-{name}", run)


def _add(life: Life, merge: Merge, work: Work, checker: Checker) -> None:
    author = identity(life.config.agent.name)
    try:
        merge.after = checker.bench.merge(
            merge.after, str(work.base), work.tip, f"Merge {work.branch}", author
        )
    except GitError as error:
        raise _refusal([work], error) from None


def _judge(
    life: Life, merge: Merge, project: Project, checker: Checker, anyway: bool, progress: Progress
) -> str:
    """Says what is known of the merged result."""
    if not project.check:
        return f"Nothing has tested the result, as {project.path} has no check."
    [first, *others] = merge.work
    is_as_reviewed = not others and merge.after == first.tip and first.check in ("failed", "already-failing")
    if merge.after == merge.before or is_as_reviewed:
        return ""
    try:
        merged = known_result(life, project, merge.after)
        if merged is None or not merged.passed:
            progress(f"Checking the merged result: {project.check}")
            merged = checker.remember(merge.after, checker.check(merge.after))
        if merged.passed:
            unconfined = f" {NO_SANDBOX}." if project.sandbox and not is_confined(project) else ""
            return f"The check passes on the merged result.{unconfined}"
        progress(f"It fails. Checking {merge.branch} as it is")
        target = checker.baseline()
    except SetUpError as error:
        problem = f"the merged result could not be checked: {error}"
    else:
        if target.passes_unconfined:
            return f"Warning: the merged result is untested. {ONLY_UNCONFINED}"
        if not merged.is_worse_than(target):
            return f"Warning: the check fails on the merged result, as it did on {merge.branch} before."
        names = f" Newly failing: {listed(failing)}." if (failing := merged.newly_failing(target)) else ""
        state = "passes" if target.passed else "does better"
        ending = "times out" if merged.result == "timed-out" else "fails"
        problem = f"the check {ending} on the merged result, and {state} on {merge.branch}.{names}"
        problem += _end_of(life, merged.output)
    if anyway:
        return f"Warning: {problem}"
    ids = " ".join(str(work.id) for work in merge.work)
    raise CheckRefusalError(
        f"Nothing was changed, because {problem}\nTo merge it even so: intrusive review accept {ids} --anyway"
    )


def _end_of(life: Life, output: str) -> str:
    log = os.path.join(life.home.folder("logs"), "accept.log")
    write_atomically(log, f"{output}\n", durable=False)
    # Under our own error, the heading of a traceback would read as if we had crashed.
    lines = [line for line in output.splitlines() if line.strip() and "Traceback (" not in line]
    return f" Its output is in {log}, and ends:" + "".join(f"\n    {line}" for line in lines[-SHOWN_LINES:])

"""Brings accepted work into the user's checkout, as one commit a piece, once the result has been checked."""

import os
import re
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache

from mind.evidence import known
from mind.evidence.checking import Checker, checker_for
from mind.evidence.examining import check_change
from mind.evidence.preparing import SetUpError
from mind.life import Life
from mind.wording import listed
from mind.work import lineage
from mind.work.clean_commits import HookError, Progress, commit_as_user, message_of
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.tables.work import Staleness, Work
from storage.text import cut
from world.git import GitError, git
from world.workspaces import commits, filters
from world.workspaces.trunk import Trunk

SHOWN_LINES = 12


class UnfitError(IntrusiveError):
    """The work does not fit the commit `head`. With no `kind`, that could not be found out."""

    def __init__(self, message: str, kind: Staleness | None, head: str, detail: str) -> None:
        super().__init__(message)
        self.kind, self.head, self.detail = kind, head, detail

    @property
    def can_be_overridden(self) -> bool:
        return self.kind != "conflict"


@dataclass
class Merge:
    """What one branch would become. Nothing of the user's has changed yet."""

    trunk: Trunk
    branch: str
    # Where the local branch is, and what the change goes on top of, which may be the remote one further on.
    before: str | None
    start: str
    # A trial commit while it is checked, and then the user's own.
    after: str
    work: list[Work]
    # What the human typed, to be offered again with --anyway.
    command: str
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def onto(cls, trunk: Trunk, work: list[Work], command: str) -> "Merge":
        branch, start = trunk.branch(), trunk.start_of_merge()
        return cls(trunk, branch, trunk.local_head(), start, start, work, command)


def overridable(problem: str, command: str) -> str:
    return f"Nothing was changed, because {problem}\nTo go ahead even so: `{command} --anyway`"


def plan_merges(
    life: Life, pieces: list[Work], command: str, anyway: bool, progress: Progress
) -> list[Merge]:
    """Raises if any of them conflicts, would break a check that passes now, or is refused by a commit hook."""
    merges: dict[tuple[str, str], Merge] = {}
    for work in pieces:
        with refusing([work], command):
            merge = Merge.onto(lineage.trunk_of(life, work.project), [], command)
        if merge.branch == work.branch:
            raise IntrusiveError(
                f"Nothing was changed, because {work.branch} is the work's own branch. Switch to the one that "
                "should get it."
            )
        top = git(merge.trunk.project, "rev-parse", "--show-toplevel")
        merges.setdefault((top, merge.branch), merge).work.append(work)
    for merge in merges.values():
        progress(f"Merging into {merge.branch} in {merge.trunk.project}, which is at {merge.start[:10]}")
        with checkers(life, merge, "accept") as checker_of:
            trials = _try(life, merge, checker_of, anyway, progress)
            _commit(life, merge, trials, checker_of, anyway, progress)
    return list(merges.values())


def try_merge(life: Life, work: Work, head: str) -> None:
    """Raises if the work no longer fits that commit."""
    trunk, command = lineage.trunk_of(life, work.project), f"intrusive review accept {work.id}"
    merge = Merge(trunk, trunk.name or trunk.branch(), head, head, head, [work], command)
    with checkers(life, merge, "look-over") as checker_of:
        _try(life, merge, checker_of, False, lambda _: None)


@contextmanager
def checkers(life: Life, merge: Merge, occasion: str) -> Iterator[Callable[[str | None], Checker]]:
    """By project. One repository may hold several, each with its own check."""
    with ExitStack() as stack:

        @cache
        def checker_of(project: str | None) -> Checker:
            checker = checker_for(
                life.home, life.config.project(project), merge.start, occasion, life.timestamp
            )
            stack.callback(checker.close)
            return checker

        yield checker_of


@contextmanager
def refusing(pieces: Sequence[Work], command: str) -> Iterator[None]:
    try:
        yield
    except HookError as error:
        advice = "".join(f"\nTo have it mended: `intrusive review revise {work.id} TEXT`" for work in pieces)
        raise UnfitError(overridable(f"{error}{advice}", command), None, "", "") from None
    except GitError as error:
        raise IntrusiveError(
            f"Nothing was changed, because {error}{_where(pieces)}\nMend that, and try again."
        ) from None


def _where(pieces: Sequence[Work]) -> str:
    return "".join(f"\nWork {work.id} is on the branch {work.branch}." for work in pieces)


def _try(
    life: Life, merge: Merge, checker_of: Callable[[str | None], Checker], anyway: bool, progress: Progress
) -> list[str]:
    """Applies the pieces in turn, and checks the result. Returns a trial commit for each."""
    trials = []
    for number, work in enumerate(merge.work):
        earlier = merge.work[:number]
        with refusing([work], merge.command):
            parents = [*lineage.parents_in(life, work, merge.start), *earlier]
            merge.after, conflicts = lineage.applied(work, merge.after, parents)
        if conflicts:
            problem = f"work conflicts with other changes in {', '.join(conflicts)}"
            others = f", with work {listed([str(o.id) for o in earlier])} merged before it" if earlier else ""
            message = f"Nothing was changed, because the {problem}{others}.{_where([work])}"
            raise UnfitError(message, "conflict", merge.start, f"The {problem}.")
        trials.append(merge.after)
    for project in dict.fromkeys(work.project for work in merge.work):
        merge.remarks += filter(None, [judge(life, merge, checker_of(project), anyway, progress)])
    return trials


def _commit(
    life: Life,
    merge: Merge,
    trials: list[str],
    checker_of: Callable[[str | None], Checker],
    anyway: bool,
    progress: Progress,
) -> None:
    project, head = merge.trunk.project, merge.start
    for work, trial in zip(merge.work, trials, strict=True):
        if commits.tree_of(project, trial) == commits.tree_of(project, head):
            merge.remarks.append(f"Work {work.id} needed no commit, as its changes were there already.")
            continue
        with refusing([work], merge.command):
            draft = head, trial, message_of(life, work), merge.branch
            head, remark = commit_as_user(
                life, work, *draft, anyway=anyway, progress=progress, checker=checker_of(work.project)
            )
        merge.remarks += filter(None, [remark])
    for path in {work.project for work in merge.work}:
        pass_results_on(checker_of(path), merge.after, head)
    merge.after = head


def pass_results_on(checker: Checker, trial: str, commit: str) -> None:
    """The commit has the trial's files, so the next session need not check its base again."""
    for own in checker.named().values():
        if checked := own.known(trial):
            known.remember(own.home, own.project, commit, checked)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Once the branch begins to move, Ctrl-C comes too late."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield


def carry_out(life: Life, merge: Merge, doing: str = "Merged into") -> str:
    trunk = merge.trunk
    if (trunk.branch(), trunk.local_head()) != (merge.branch, merge.before):
        raise IntrusiveError(
            f"Nothing was changed, because {merge.branch} moved during the check. Try again."
        )
    with refusing(merge.work, merge.command):
        trunk.advance_to(life.home, merge.after)
    filters.install_lfs_hook(trunk.project, merge.start, merge.after)
    said = [f"{doing} {merge.branch} in {trunk.project}, from {merge.start[:10]} to {merge.after[:10]}."]
    if merge.before != merge.start:
        said.append(f"{merge.branch} first caught up with {trunk.name}.")
    if trunk.remote:
        said.append(f"New work starts from {trunk.name}, which has this once you push.")
    return "\n".join([*said, *merge.remarks])


def judge(life: Life, merge: Merge, checker: Checker, anyway: bool, progress: Progress) -> str:
    """Says what is known of the merged result."""
    project = checker.project
    if not project.check:
        return f"Nothing has tested the result, as {project.path} has no check."
    is_known_to_fail = any(
        w.tip == merge.after and w.check in ("failed", "already-failing") for w in merge.work
    )
    if merge.after == merge.start or (is_known_to_fail and len(merge.work) == 1):
        return ""
    kind: Staleness | None = None
    output = ""
    try:
        if not all((run := own.known(merge.after)) and run.passed for own in checker.named().values()):
            progress(f"Checking the merged result: {project.check}")
        examined = check_change(checker, merge.start, merge.after, is_lazy=True)
    except SetUpError as error:
        problem = f"the merged result could not be checked: {error}"
    else:
        merged, target = examined.after, examined.before or examined.after
        if examined.evidence.check == "passed":
            return "The check passes on the merged result."
        if examined.evidence.check == "inconclusive":
            return f"Warning: the merged result is untested. {' '.join(examined.evidence.findings)}"
        if examined.evidence.check == "already-failing":
            return f"Warning: the check fails on the merged result, as it did on {merge.branch} before."
        names = f" Newly failing: {listed(failing)}." if (failing := merged.newly_failing(target)) else ""
        state = "passes" if target.passed else "does better"
        ending = "times out" if merged.result == "timed-out" else "fails"
        which = "" if examined.command == project.check else f" `{examined.command}`"
        problem = f"the check{which} {ending} on the merged result, and {state} on {merge.branch}.{names}"
        problem += _end_of(life, merged.output)
        kind, output = "check", cut(merged.output, 4000, keep="end")
    if anyway:
        return f"Warning: {problem}"
    detail = f"The check fails on top of {merge.branch}.\n{output}"
    raise UnfitError(overridable(problem, merge.command), kind, merge.start, detail)


def _end_of(life: Life, output: str) -> str:
    log = os.path.join(life.home.folder("logs"), "accept.log")
    write_atomically(log, f"{output}\n", durable=False)
    # Under our own error, the heading of a traceback would read as if we had crashed.
    lines = [line for line in output.splitlines() if line.strip() and "Traceback (" not in line]
    # Some runners print each failure where it happens, far from the end.
    earlier = [line for line in lines[:-SHOWN_LINES] if re.match(r"\W*(?:not ok|FAIL|ERROR)", line)][
        :SHOWN_LINES
    ]
    shown = [*earlier, *(["..."] if len(lines) > SHOWN_LINES else []), *lines[-SHOWN_LINES:]]
    return f" All its output is in {log}." + "".join(f"\n    {line}" for line in shown)

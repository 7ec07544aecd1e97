"""Brings accepted work into the user's checkout, but only once the merged result has been checked."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from mind.evidence.checking import Checker, checker_for
from mind.evidence.examining import check_change
from mind.evidence.preparing import SetUpError
from mind.life import Life
from mind.wording import listed
from mind.work.lineage import trunk_of
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.settings.work import Project
from storage.tables.work import Staleness, Work
from storage.text import cut
from world.git import GitError, git, identity
from world.workspaces.bench import ConflictError
from world.workspaces.trunk import Trunk

Progress = Callable[[str], None]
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
    after: str
    work: list[Work]
    # What the human typed, to be offered again with --anyway.
    command: str
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def onto(cls, trunk: Trunk, work: list[Work], command: str) -> "Merge":
        branch, start = trunk.branch(), trunk.start_of_merge()
        return cls(trunk, branch, trunk.local_head(), start, start, work, command)


def plan_merges(life: Life, pieces: list[Work], anyway: bool, progress: Progress) -> list[Merge]:
    """Raises if any of them conflicts, or would break a check that passes now."""
    merges: dict[tuple[str, str], Merge] = {}
    command = f"intrusive review accept {' '.join(str(work.id) for work in pieces)}"
    for work in pieces:
        with _refusing([work]):
            merge = Merge.onto(trunk_of(life, work.project), [], command)
        if merge.branch == work.branch:
            raise IntrusiveError(
                f"Nothing was changed, because {work.branch} is the work's own branch. Switch to the one that "
                "should get it."
            )
        top = git(merge.trunk.project, "rev-parse", "--show-toplevel")
        merges.setdefault((top, merge.branch), merge).work.append(work)
    for merge in merges.values():
        progress(f"Merging into {merge.branch} in {merge.trunk.project}, which is at {merge.start[:10]}")
        _try(life, merge, anyway, progress, "accept")
    return list(merges.values())


def try_merge(life: Life, work: Work, head: str) -> None:
    """Raises if the work no longer fits that commit."""
    trunk = trunk_of(life, work.project)
    merge = Merge(
        trunk, trunk.name or trunk.branch(), head, head, head, [work], f"intrusive review accept {work.id}"
    )
    _try(life, merge, False, lambda _: None, "look-over")


def carry_out(merge: Merge, doing: str = "Merged into") -> str:
    trunk = merge.trunk
    if (trunk.branch(), trunk.local_head()) != (merge.branch, merge.before):
        raise IntrusiveError(
            f"Nothing was changed, because {merge.branch} moved during the check. Try again."
        )
    with _refusing(merge.work):
        trunk.advance_to(merge.after)
    said = [f"{doing} {merge.branch} in {trunk.project}, from {merge.start[:10]} to {merge.after[:10]}."]
    if merge.before != merge.start:
        said.append(f"{merge.branch} first caught up with {trunk.name}.")
    if trunk.remote:
        said.append(f"New work starts from {trunk.name}, which has this once you push.")
    return "\n".join([*said, *merge.remarks])


@contextmanager
def _refusing(pieces: list[Work], head: str = "", after: Sequence[Work] = ()) -> Iterator[None]:
    where = "".join(f"\nWork {work.id} is on the branch {work.branch}." for work in pieces)
    try:
        yield
    except ConflictError as error:
        others = f", with work {listed([str(work.id) for work in after])} merged before it" if after else ""
        message = f"Nothing was changed, because {error}{others}.{where}"
        raise UnfitError(message, "conflict", head, f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    except GitError as error:
        raise IntrusiveError(
            f"Nothing was changed, because {error}{where}\nMend that, and try again."
        ) from None


def _try(life: Life, merge: Merge, anyway: bool, progress: Progress, occasion: str) -> None:
    author = identity(life.config.agent.name)
    # One repository may hold several projects, each with its own check.
    projects = map(life.config.project, dict.fromkeys(work.project for work in merge.work))
    for number, project in enumerate(projects):
        checker = checker_for(life.home, project, merge.start, occasion, life.timestamp)
        try:
            for work in merge.work if number == 0 else ():
                with _refusing([work], merge.start, merge.work[: merge.work.index(work)]):
                    message = f'Merge "{work.title}"'
                    merge.after = checker.bench.merge(merge.after, str(work.base), work.tip, message, author)
            merge.remarks += filter(None, [judge(life, merge, project, checker, anyway, progress)])
        finally:
            checker.bench.remove()


def judge(
    life: Life, merge: Merge, project: Project, checker: Checker, anyway: bool, progress: Progress
) -> str:
    """Says what is known of the merged result."""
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
        if not all((known := own.known(merge.after)) and known.passed for own in checker.named().values()):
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
    message = f"Nothing was changed, because {problem}\nTo go ahead even so: `{merge.command} --anyway`"
    raise UnfitError(message, kind, merge.start, f"The check fails on top of {merge.branch}.\n{output}")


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

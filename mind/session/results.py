"""What the steps of a session return. Later steps, the outcome and the offered work are derived from these."""

from dataclasses import dataclass, replace
from typing import TypeVar

from mind.evidence.examining import Examination
from mind.session.agent_runs import AgentRun, Instructions
from mind.session.opinion import Opinion
from storage.check_results import Checked
from storage.tables.steps import Step
from storage.tables.work import Work
from world.workspaces.changes import FileChange


@dataclass(frozen=True)
class Prepared:
    needs_set_up: bool
    # What earlier sessions left in the workspace.
    changes: list[FileChange]
    findings: list[str]


@dataclass(frozen=True)
class CaughtUp:
    tip: str
    has_moved: bool
    # The files that now hold conflict markers.
    conflicts: list[str]
    needs_set_up: bool


@dataclass(frozen=True)
class Built:
    """Of `build` and `repair`."""

    run: AgentRun
    # For a repair. They lack the call that was approved once.
    instructions: Instructions


@dataclass(frozen=True)
class Gathered:
    # Its id is 0 until it is offered.
    work: Work
    changes: list[FileChange]
    # The files in which the agent left conflict markers.
    conflicts: list[str]
    has_progressed: bool


@dataclass(frozen=True)
class Reviewed:
    """It has an opinion, or else a problem. `run` is None if no reviewer was started."""

    run: AgentRun | None
    opinion: Opinion | None = None
    problem: str = ""
    is_paused: bool = False


@dataclass(frozen=True)
class Surveyed:
    finding: str


@dataclass(frozen=True)
class Aborted:
    """Takes the place of a result when a step raises. No step follows it."""

    error: BaseException
    last_step: Step | None
    is_paused: bool


# `baseline` returns a Checked, and `check` and `prove` an Examination.
StepResult = (
    Prepared | CaughtUp | Checked | Built | Gathered | Examination | Reviewed | Surveyed | Aborted | None
)
Kind = TypeVar("Kind")


class Results(list[StepResult]):
    """In the order of the steps. Only the sequence adds to it."""

    def every(self, kind: type[Kind]) -> list[Kind]:
        return [result for result in self if isinstance(result, kind)]

    def last(self, kind: type[Kind]) -> Kind | None:
        return next(reversed(self.every(kind)), None)

    def current(self, kind: type[Kind]) -> Kind | None:
        """The last one, unless the agent may have changed the files since."""
        for result in reversed(self):
            if isinstance(result, kind):
                return result
            if _may_change_files(result):
                break
        return None

    def require(self, kind: type[Kind]) -> Kind:
        result = self.current(kind)
        assert result, f"this step needs a {kind.__name__} result"
        return result

    @property
    def runs(self) -> list[AgentRun]:
        return [result.run for result in self if isinstance(result, Built | Reviewed) and result.run]

    @property
    def opinions(self) -> list[Opinion]:
        return [result.opinion for result in self.every(Reviewed) if result.opinion]

    @property
    def work(self) -> Work:
        """What was gathered last, with the evidence of the checks that have run on it."""
        work = self.require(Gathered).work
        if (examination := self.current(Examination)) is None:
            return work
        read, ran = work.evidence, examination.evidence
        evidence = replace(ran, warnings=read.warnings + ran.warnings, findings=read.findings + ran.findings)
        return replace(work, evidence=evidence)


def _may_change_files(result: StepResult) -> bool:
    if isinstance(result, Aborted) and (step := result.last_step):
        return step.host is not None and step.role != "opinion"
    return isinstance(result, Built)

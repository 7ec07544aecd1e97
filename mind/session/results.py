"""What the steps of a session return. Later steps, the outcome and the offered work are derived from these."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

from mind.evidence.examining import Examination
from mind.session import challenger
from mind.session.agent_runs import AgentRun, Instructions
from storage.check_results import Checked
from storage.evidence import Challenge, Comparison
from storage.tables.goals import GoalAttempt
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
    """Of `build`, `repair` and `reconsider`."""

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
    # Those of the work's warnings that are about ignored build output.
    on_builds: list[str]


@dataclass(frozen=True)
class MeasuredAtStart:
    """A goal's number before the agent starts. None if the measure gave none."""

    number: float | None
    # Why no agent is started.
    stop: str = ""
    instruments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Weighed:
    attempt: GoalAttempt
    finding: str
    warning: str


@dataclass(frozen=True)
class Reviewed:
    """Of the challenger. `run` is None if none was started."""

    run: AgentRun | None
    faults: list[str] = field(default_factory=list)
    remarks: str = ""
    findings: list[str] = field(default_factory=list)
    # Its scratch folder, as it left it.
    probes: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Compared:
    comparisons: list[Comparison]
    findings: list[str]


@dataclass(frozen=True)
class Challenged:
    challenges: list[Challenge]


@dataclass(frozen=True)
class FindingsSent:
    """Opens the round in which the author answers them."""

    request: str


@dataclass(frozen=True)
class RoundEnded:
    # With one, the round is undone.
    problem: str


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
    Prepared
    | CaughtUp
    | Checked
    | Built
    | Gathered
    | Examination
    | MeasuredAtStart
    | Weighed
    | Compared
    | Reviewed
    | Challenged
    | FindingsSent
    | RoundEnded
    | Surveyed
    | Aborted
    | None
)
Kind = TypeVar("Kind")


class Results(list[StepResult]):
    """In the order of the steps. Only the sequence adds to it."""

    def every(self, kind: type[Kind]) -> list[Kind]:
        return [result for result in self if isinstance(result, kind)]

    @property
    def standing(self) -> list[StepResult]:
        """Without the steps of a round that is undone."""
        start = next((at for at, result in enumerate(self) if isinstance(result, FindingsSent)), len(self))
        for at, result in enumerate(self[start:], start):
            if isinstance(result, RoundEnded | Aborted):
                is_kept = isinstance(result, RoundEnded) and not result.problem
                return [*self] if is_kept else self[:start] + self[at:]
        return [*self]

    def last(self, kind: type[Kind]) -> Kind | None:
        return next((result for result in reversed(self.standing) if isinstance(result, kind)), None)

    def current(self, kind: type[Kind]) -> Kind | None:
        """The last one, unless the agent may have changed the files since."""
        for result in reversed(self.standing):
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
    def work(self) -> Work:
        """What was gathered last, with the evidence of all that has run on it."""
        gathered = self.require(Gathered)
        evidence = read = gathered.work.evidence
        if examination := self.current(Examination):
            ran = examination.evidence
            # A pass on the bench shows that the work does without the build output.
            harmless = gathered.on_builds if ran.check == "passed" else []
            warnings = [warning for warning in read.warnings if warning["text"] not in harmless]
            evidence = replace(
                ran, warnings=warnings + ran.warnings, findings=read.findings + ran.findings + harmless
            )
        if weighed := self.current(Weighed):
            evidence = replace(evidence, findings=[weighed.finding, *evidence.findings])
            evidence = (
                evidence.with_warning("weakened-tests", weighed.warning) if weighed.warning else evidence
            )
        if compared := self.current(Compared):
            evidence = replace(evidence, comparisons=compared.comparisons).with_findings(*compared.findings)
        if reviewed := self.last(Reviewed):
            evidence = evidence.with_findings(*reviewed.findings)
        if challenged := self.current(Challenged):
            evidence = challenger.added_to(
                evidence, self.every(Challenged)[0].challenges, challenged.challenges
            )
        return replace(gathered.work, evidence=evidence)


def _may_change_files(result: StepResult) -> bool:
    if isinstance(result, Aborted) and (step := result.last_step):
        return step.host is not None and step.role != "opinion"
    return isinstance(result, Built)

"""All the evidence for a change, from two commits and a project's commands."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mind.evidence import comparing
from mind.evidence.checking import Checker
from mind.evidence.diffs import weakenings
from mind.evidence.examining import Examination, check_change
from mind.evidence.proving import prove
from storage.evidence import Evidence
from world.workspaces.changes import changes_between


def establish(
    checker: Checker,
    base: str,
    tip: str,
    same: Sequence[str] = (),
    faster: Sequence[str] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> Examination:
    """A session takes the same stages one by one, since the agent may mend the work between them."""
    changes = changes_between(str(checker.project.path), base, tip)
    examination = check_change(checker, base, tip, progress=progress)
    if examination.can_be_proved:
        examination = prove(checker, base, tip, examination, changes, progress)
    evidence = compare(checker, base, tip, examination.evidence, same, faster, progress=progress)
    for text in weakenings(changes, checker.project.check):
        evidence = evidence.with_warning("weakened-tests", text)
    return replace(examination, evidence=evidence)


def compare(
    checker: Checker,
    base: str,
    tip: str,
    evidence: Evidence,
    same: Sequence[str],
    faster: Sequence[str],
    scratch: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Evidence:
    """`scratch` is a folder of probes, which the commands find in INTRUSIVE_SCRATCH."""
    comparisons = []
    for measure, commands in ((comparing.same, same), (comparing.faster, faster)):
        for command in dict.fromkeys(commands):
            progress(f"On both commits: {command}")
            comparisons.append(measure(checker, base, tip, command, scratch))
    return replace(evidence, comparisons=comparisons)

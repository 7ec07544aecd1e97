"""The evidence for a change from one commit to another."""

from dataclasses import dataclass, field, replace

from mind.evidence.checking import Checker
from mind.evidence.preparing import NOT_REPEATED
from mind.wording import counted, listed
from storage.check_results import Checked
from storage.evidence import CheckResult, Evidence


@dataclass(frozen=True)
class Examination:
    """The evidence, which is stored, with the runs behind it, which are not."""

    evidence: Evidence
    after: Checked
    # None for work with no project.
    before: Checked | None = None
    # What the latest stage printed.
    log: str = field(default="", repr=False)

    @property
    def can_be_proved(self) -> bool:
        """A check that fails with no names to its tests cannot tell one mixture of old and new from another."""
        check = self.evidence.check
        return bool(self.before and (check == "passed" or (check == "already-failing" and self.after.tests)))


def check_change(checker: Checker, base: str, tip: str, after: Checked | None = None) -> Examination:
    """`after` is the result on the tip, if the caller has it already."""
    before = checker.baseline(base)
    after = after or checker.check(tip)
    doubt = after.doubt if after.passed else before.doubt
    if not (after.passed or before.passed or doubt) and base != checker.accepted:
        # Only on an accepted commit is it found out why the check fails.
        doubt = checker.baseline(checker.accepted).doubt
    examination = _compared(after, before, doubt)
    if checker.prepared.needs_access:
        return replace(examination, evidence=examination.evidence.with_findings(NOT_REPEATED))
    return examination


def check_folder(checker: Checker, folder: str) -> Examination:
    after = checker.run_in_folder(folder)
    check: CheckResult = "inconclusive" if after.doubt else "passed" if after.passed else "failed"
    return Examination(Evidence(check).with_findings(after.doubt), after, log=after.output)


def _compared(after: Checked, before: Checked, doubt: str) -> Examination:
    if after.is_worse_than(before):
        evidence = Evidence("failed")
    elif doubt:
        evidence = Evidence("inconclusive").with_findings(doubt)
    else:
        evidence = Evidence("passed" if after.passed else "already-failing")
    if not before.passed and not doubt:
        evidence = evidence.with_findings(f"The check fails without this work. {_now(after, evidence)}")
    # Some checks allow failures, or print them as part of a test, and then the base did so too.
    if after.passed and after.count("failed") > (before.count("failed") if before.passed else 0):
        failures = counted(after.count("failed"), "failed test")
        evidence = evidence.with_warning(
            "weakened-tests", f"The check ends as if it had passed, but reports {failures}."
        )
    log, differences = (
        after.output,
        {
            "Newly failing": after.newly_failing(before),
            "Newly passing": sorted(after.with_result("passed") & before.with_result("failed")),
        },
    )
    for heading, names in differences.items():
        if names:
            evidence = evidence.with_findings(f"{heading}: {listed(names)}.")
            log += "\n".join([f"\n\n{heading}:", *names])
    if (lost := _no_longer_run(before, after)) and evidence.check != "failed":
        evidence = evidence.with_warning(
            "weakened-tests", f"These tests ran before, and no longer do: {listed(lost)}."
        )
        log += "\n".join(["\n\nNo longer run:", *lost])
    if after.rewritten:
        text = f"The diff lacks what the check itself changed in {listed(after.rewritten)}."
        evidence = evidence.with_warning("left-out", text)
    return Examination(evidence, after, before, log)


def _now(after: Checked, evidence: Evidence) -> str:
    if after.passed:
        return "It passes with this work."
    if after.tests or evidence.check == "failed":
        return "It still does."
    return "It still does. It writes no JUnit report, so there is no telling whether the work broke more."


def _no_longer_run(before: Checked, after: Checked) -> list[str]:
    ran_before, ran = (run.tests.keys() - run.with_result("skipped") for run in (before, after))
    # A renamed test is gone under its old name too, so it takes fewer tests in all to count.
    gone = ran_before - ran if len(ran) < len(ran_before) else set()
    return sorted(ran_before & after.with_result("skipped") | gone)

"""The evidence for a change from one commit to another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mind.evidence.checking import Checker
from mind.evidence.preparing import NOT_REPEATED
from mind.wording import counted, listed
from storage.check_results import Checked
from storage.evidence import CheckResult, Evidence

_WORST_FIRST = ("failed", "inconclusive", "already-failing", "passed")


@dataclass(frozen=True)
class Examination:
    """The evidence, which is stored, with the runs behind it, which are not."""

    evidence: Evidence
    after: Checked
    # None for work with no project.
    before: Checked | None = None
    # What the latest stage printed.
    log: str = field(default="", repr=False)
    # The line that gave `after`: the first that failed, or else the main one.
    command: str = ""
    # What the check with the worst result printed.
    worst_output: str = field(default="", repr=False)
    # For work that was meant to kill one mutant, whether it does. None if that is not known.
    kills_its_mutant: bool | None = None

    @property
    def can_be_proved(self) -> bool:
        """A check that fails with no names to its tests cannot tell one mixture of old and new from another."""
        main = self.evidence.checks[0]["result"] if self.evidence.checks else None
        is_telling = main == "passed" or (main == "already-failing" and self.after.failures)
        return bool(self.before and is_telling and self.evidence.check != "failed")


def check_change(
    checker: Checker,
    base: str,
    tip: str,
    progress: Callable[[str], None] = lambda _: None,
    *,
    is_lazy: bool = False,
) -> Examination:
    """Runs each check on the tip, the quick ones first, and judges it against its own baseline.

    If `is_lazy`, the base is checked only where the tip fails.
    """
    named, done = checker.named(), dict[str, Examination]()
    for name, own in named.items():
        if not (is_lazy or own.known(base)):
            progress(f"{name} on the base: {own.project.check}")
            own.baseline(base)
    seconds = {name: known.seconds if (known := own.known(base)) else math.inf for name, own in named.items()}
    for name, own in sorted(named.items(), key=lambda item: (seconds[item[0]], item[1] is checker)):
        progress(f"{name}: {own.project.check}")
        done[name] = _checked(own, base, tip, name if len(named) > 1 else "", is_lazy)
        progress(f"{name}: {done[name].evidence.check}")
    results = [done[name].evidence for name in named]
    evidence = Evidence(
        min((result.check for result in results), key=_WORST_FIRST.index),
        warnings=[warning for result in results for warning in result.warnings],
        findings=list(dict.fromkeys(finding for result in results for finding in result.findings)),
        checks=[{"name": name, "result": done[name].evidence.check} for name in named],
    ).with_findings(NOT_REPEATED if checker.prepared.needs_access else "")
    failed = [one for one in done.values() if one.evidence.check == "failed"]
    main = failed[0] if failed else done[checker.project.check_name]
    # A review shows the end of the log, so the worst result comes last.
    logged = sorted(done.values(), key=lambda one: (-_WORST_FIRST.index(one.evidence.check), one is main))
    log = "\n\n".join(f"$ {one.command}\n{one.log}" if len(done) > 1 else one.log for one in logged)
    return replace(main, evidence=evidence, log=log, worst_output=logged[-1].after.output)


def _checked(checker: Checker, base: str, tip: str, name: str, is_lazy: bool) -> Examination:
    after = checker.check(tip)
    before = after if is_lazy and after.passed else checker.baseline(base)
    if before.passed and not after.passed:
        checker.keep(tip, after)  # If it is merged all the same, `status` knows that the base is red.
    doubt = after.doubt if after.passed else before.doubt
    if not (after.passed or before.passed or doubt) and base != checker.accepted:
        # Only on an accepted commit is it found out why the check fails.
        doubt = checker.baseline(checker.accepted).doubt
    if after.passed and before.count("passed") and not after.count("passed"):
        doubt = (
            doubt
            or f"The check counts {counted(before.count('passed'), 'test')} on the base, and none on this work."
        )
    examination = _compared(after, before, doubt)
    findings = [f"{name}: {finding}" if name else finding for finding in examination.evidence.findings]
    return replace(
        examination, evidence=replace(examination.evidence, findings=findings), command=checker.project.check
    )


def check_folder(checker: Checker, folder: str) -> Examination:
    """For work with no project, which has no baseline."""
    done = []
    for name, own in checker.named().items():
        after = own.run_in_folder(folder)
        check: CheckResult = "inconclusive" if after.doubt else "passed" if after.passed else "failed"
        evidence = Evidence(check, checks=[{"name": name, "result": check}]).with_findings(after.doubt)
        done.append(Examination(evidence, after, log=after.output, command=own.project.check))
    worst = min(done, key=lambda one: _WORST_FIRST.index(one.evidence.check))
    return replace(worst, evidence=replace(worst.evidence, checks=[one.evidence.checks[0] for one in done]))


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
    lists = []
    differences = {
        "Newly failing": after.newly_failing(before),
        "Newly passing": sorted(after.with_result("passed") & before.with_result("failed")),
    }
    for heading, names in differences.items():
        if names:
            evidence = evidence.with_findings(f"{heading}: {listed(names)}.")
            lists.append("\n".join([f"{heading}:", *names]))
    if (lost := _no_longer_run(before, after)) and evidence.check != "failed":
        evidence = evidence.with_warning(
            "weakened-tests", f"These tests ran before, and no longer do: {listed(lost)}."
        )
        lists.append("\n".join(["No longer run:", *lost]))
    if after.rewritten:
        text = f"The diff lacks what the check itself changed in {listed(after.rewritten)}."
        evidence = evidence.with_warning("left-out", text)
    return Examination(evidence, after, before, "\n\n".join([*lists, after.output]))


def _now(after: Checked, evidence: Evidence) -> str:
    if after.passed:
        return "It passes with this work."
    if after.failures or evidence.check == "failed":
        return "It still does."
    return "It still does. It does not name what fails, so there is no telling whether the work broke more."


def _no_longer_run(before: Checked, after: Checked) -> list[str]:
    ran_before, ran = (run.tests.keys() - run.with_result("skipped") for run in (before, after))
    # A renamed test is gone under its old name too, so it takes fewer tests in all to count.
    gone = ran_before - ran if len(ran) < len(ran_before) else set()
    return sorted(ran_before & after.with_result("skipped") | gone)

"""Runs the new tests on the old code, where they should fail, and the old tests on the new code."""

from dataclasses import replace

from mind.evidence.checking import Checker
from mind.evidence.examining import Examination
from mind.evidence.mixtures import Mixtures
from mind.wording import listed
from storage.check_results import Checked
from storage.evidence import Evidence
from world.workspaces.changes import FileChange


def prove(
    checker: Checker, base: str, tip: str, checked: Examination, changes: list[FileChange]
) -> Examination:
    evidence, before, after = checked.evidence, checked.before, checked.after
    assert before, "only work on a project is proved"
    mixtures, reports = Mixtures(str(checker.project.path), base, tip, checker.project.check), []
    if mixtures.has_new_tests_for_new_code:
        on_old_code = checker.run(mixtures.new_tests_on_old_code())
        reports.append(f"The new tests on the old code: {on_old_code.result}.\n{on_old_code.output}")
        evidence = _with_proof(evidence, before, after, on_old_code)
    on_new_code = after
    if mixtures.has_old_tests_to_run:
        on_new_code = checker.run(mixtures.old_tests_on_new_code()) if mixtures.changes_code else before
        reports.append(f"The old tests on the new code: {on_new_code.result}.\n{on_new_code.output}")
        if on_new_code.is_worse_than(after):
            names = f": {listed(failing)}" if (failing := on_new_code.newly_failing(after)) else ""
            text = f"The tests and check as they were before this work fail on its code{names}."
            evidence = evidence.with_warning("weakened-tests", text)
        elif mixtures.changes_code and on_new_code.passed:
            evidence = evidence.with_findings("The tests as they were before this work pass on its code.")
    # The tests are the same in both runs, so only the code can have stopped some from running.
    if on_new_code.passed and (now := on_new_code.count("passed")) < (then := before.count("passed")):
        text = f"Of the same tests, {then} passed before this work, and {now} on its code."
        evidence = evidence.with_warning("weakened-tests", text)
    if on_new_code.passed and (values := mixtures.values_taken_from_tests(changes)):
        without = checker.run(mixtures.old_tests_on_code_without(values))
        reports.append(
            f"The old tests, with their values altered in the code: {without.result}.\n{without.output}"
        )
        if not without.passed:
            places = listed([f"{value!r} in {path}" for path in values for value in sorted(values[path])])
            text = f"The tests pass only because the code singles out their own values: {places}."
            evidence = evidence.with_warning("weakened-tests", text)
    log = "\n\n".join(reports) or "No test, and none of the check's own files, changed along with the code."
    return replace(checked, evidence=evidence, log=log)


def _with_proof(evidence: Evidence, before: Checked, after: Checked, on_old_code: Checked) -> Evidence:
    names = sorted(set(on_old_code.newly_failing(after)) - before.with_result("failed"))
    # Where tests have names, one that was failing anyway is no proof of the new ones.
    is_shown = (
        bool(names)
        if before.with_result("failed") and on_old_code.tests
        else on_old_code.is_worse_than(after)
    )
    if is_shown:
        finding = f"The new tests fail on the old code{f': {listed(names)}' if names else ''}."
    elif 0 < after.count("passed") <= before.count("passed"):
        finding = "The check runs no more tests than it did before, so it may not run the new ones at all."
    else:
        finding = (
            "With the new tests, the check does not fail on the old code: they prove no need for the change."
        )
    return replace(evidence.with_findings(finding), proof="shown" if is_shown else "not-shown")

"""The steps that run the project's own set-up and check."""

from mind.session.outcomes import Outcome
from mind.session.sitting import Sitting
from mind.wording import counted, listed
from mind.work.checking import NO_SANDBOX, ONLY_UNCONFINED, is_confined, known_result
from mind.work.mixtures import Mixtures
from storage.check_results import Checked
from storage.tables.sessions import Status
from storage.tables.steps import Step
from storage.tables.work import Work
from world.workspaces.scratch import Scratch


def set_up(sitting: Sitting, step: Step) -> None:
    workspace, step.prompt = sitting.workspace, sitting.project.setup
    authorship = workspace.authorship()
    with authorship.rebuildable():
        step.output = sitting.checker.set_up(workspace.working_folder, workspace.folder, workspace.tip())
    authorship.note(is_set_up=True)


def baseline(sitting: Sitting, step: Step) -> None:
    """What the check gives before the agent has done anything."""
    base = str(sitting.session.base)
    known = known_result(sitting.life, sitting.project, base)
    checked = sitting.baseline = known or sitting.checker.baseline()
    step.prompt, step.result = sitting.project.check, checked.result
    notes = [
        f"Known from an earlier run on {base[:10]}." * bool(known),
        ONLY_UNCONFINED * checked.passes_unconfined,
    ]
    step.output = "\n".join(filter(None, [checked.output, *notes]))


def check(sitting: Sitting, step: Step) -> None:
    session, work, workspace = sitting.session, sitting.gathered_work, sitting.workspace
    if isinstance(workspace, Scratch):
        with workspace.authorship().rebuildable():
            checked = sitting.checker.check_folder(workspace.folder, workspace.folder)
    else:
        checked = sitting.checker.examine(work.tip)
        if checked.passed:
            sitting.checker.remember(work.tip, checked)  # Once it is accepted, it is the next base.
    before, sitting.checked = sitting.baseline, checked
    step.prompt, step.result, step.output = sitting.project.check, checked.result, checked.output
    is_no_worse = before is not None and not checked.is_worse_than(before)
    work.check = "passed" if checked.passed else "already-failing" if is_no_worse else "failed"
    session.check_result = "already-failing" if work.check == "already-failing" else checked.result
    session.check_output = checked.output
    if before:
        _compare(work, step, before, checked)
    if sitting.project.sandbox and not is_confined(sitting.project):
        work.findings.append(f"{NO_SANDBOX}.")
    if checked.rewritten:
        work.warn("left-out", f"The diff lacks what the check itself changed in {listed(checked.rewritten)}.")
    if sitting.outcome.cause == "unfinished" and work.check == "failed":
        reason = f"{sitting.outcome.reason}, and does not pass the check yet"
        status: Status = "timed-out" if sitting.runs[-1].finished.ending == "timed-out" else "interrupted"
        sitting.outcome = Outcome(status, "unfinished", reason)
    elif sitting.outcome.status == "done" and work.check == "failed" and (full := sitting.full_quota):
        reason = f"it does not pass the check yet, and the repair waits: {full.reason}"
        sitting.outcome = Outcome("interrupted", "unfinished", reason)
        work.unfinished = work.unfinished or "It does not pass the check, and no quota was left for a repair."
    elif sitting.outcome.status == "done" and work.check == "failed":
        ending = "timed out" if checked.result == "timed-out" else f"failed (exit {checked.exit_code})"
        sitting.outcome = Outcome("failed", "check", f"the check {ending}")
    elif sitting.outcome == Outcome("done") and before and before.passes_unconfined and not checked.passed:
        sitting.outcome = Outcome("done", None, ONLY_UNCONFINED)


def _compare(work: Work, step: Step, before: Checked, after: Checked) -> None:
    if before.passes_unconfined and not after.passed:
        work.findings.append(ONLY_UNCONFINED)
    elif not before.passed:
        blind = (
            ""
            if after.tests
            else " It writes no JUnit report, so there is no telling whether the work broke more."
        )
        now = (
            "It passes with this work."
            if after.passed
            else f"It still does.{blind * (work.check != 'failed')}"
        )
        work.findings.append(f"The check fails without this work. {now}")
    # Some checks allow failures, or print them as part of a test, and then the base did so too.
    if after.passed and after.count("failed") > before.count("failed") * before.passed:
        failures = counted(after.count("failed"), "failed test")
        work.warn("weakened-tests", f"The check ends as if it had passed, but reports {failures}.")
    differences = {
        "Newly failing": after.newly_failing(before),
        "Newly passing": sorted(after.with_result("passed") & before.with_result("failed")),
    }
    for heading, names in differences.items():
        if names:
            work.findings.append(f"{heading}: {listed(names)}.")
            step.output += "\n".join([f"\n\n{heading}:", *names])
    # A renamed test is gone under its old name too, so it takes fewer tests in all to count.
    ran_before, ran = (run.tests.keys() - run.with_result("skipped") for run in (before, after))
    lost = ran_before & after.with_result("skipped") | (
        ran_before - ran if len(ran) < len(ran_before) else set()
    )
    if lost and work.check != "failed":
        work.warn("weakened-tests", f"These tests ran before, and no longer do: {listed(sorted(lost))}.")
        step.output += "\n".join(["\n\nNo longer run:", *sorted(lost)])


def prove(sitting: Sitting, step: Step) -> None:
    """Runs the new tests on the old code, where they should fail, and the old tests on the new code."""
    work, before, after = sitting.gathered_work, sitting.baseline, sitting.checked
    assert before and after, "only checked work on a project is proved"
    mixtures, reports = Mixtures(str(work.project), str(work.base), work.tip, sitting.project.check), []
    if mixtures.has_new_tests_for_new_code:
        on_old_code = sitting.checker.check(mixtures.new_tests_on_old_code())
        reports.append(f"The new tests on the old code: {on_old_code.result}.\n{on_old_code.output}")
        _note_proof(work, before, after, on_old_code)
    on_new_code = after
    if mixtures.has_old_tests_to_run:
        on_new_code = (
            sitting.checker.check(mixtures.old_tests_on_new_code()) if mixtures.changes_code else before
        )
        reports.append(f"The old tests on the new code: {on_new_code.result}.\n{on_new_code.output}")
        if on_new_code.is_worse_than(after):
            names = f": {listed(failing)}" if (failing := on_new_code.newly_failing(after)) else ""
            work.warn(
                "weakened-tests",
                f"The tests and check as they were before this work fail on its code{names}.",
            )
        elif mixtures.changes_code and on_new_code.passed:
            work.findings.append("The tests as they were before this work pass on its code.")
    # The tests are the same in both runs, so only the code can have stopped some from running.
    if on_new_code.passed and (now := on_new_code.count("passed")) < (then := before.count("passed")):
        work.warn(
            "weakened-tests", f"Of the same tests, {then} passed before this work, and {now} on its code."
        )
    if on_new_code.passed and (values := mixtures.values_taken_from_tests(sitting.changes)):
        without = sitting.checker.check(mixtures.old_tests_on_code_without(values))
        reports.append(
            f"The old tests, with their values altered in the code: {without.result}.\n{without.output}"
        )
        if not without.passed:
            places = listed([f"{value!r} in {path}" for path in values for value in sorted(values[path])])
            work.warn(
                "weakened-tests",
                f"The tests pass only because the code singles out their own values: {places}.",
            )
    step.output = (
        "\n\n".join(reports) or "No test, and none of the check's own files, changed along with the code."
    )


def _note_proof(work: Work, before: Checked, after: Checked, on_old_code: Checked) -> None:
    names = sorted(set(on_old_code.newly_failing(after)) - before.with_result("failed"))
    # Where tests have names, one that was failing anyway is no proof of the new ones.
    is_shown = (
        bool(names)
        if before.with_result("failed") and on_old_code.tests
        else on_old_code.is_worse_than(after)
    )
    work.proof = "shown" if is_shown else "not-shown"
    if is_shown:
        work.findings.append(f"The new tests fail on the old code{f': {listed(names)}' if names else ''}.")
    elif 0 < after.count("passed") <= before.count("passed"):
        work.findings.append(
            "The check runs no more tests than it did before, so it may not run the new ones at all."
        )
    else:
        work.findings.append(
            "With the new tests, the check does not fail on the old code: they prove no need for the change."
        )

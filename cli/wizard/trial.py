"""Runs a project's set-up and checks as a session would, in a home that is thrown away afterwards."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress

from cli.output import progress
from cli.signals import ignore_endings, leaving_cleanly
from cli.wizard.terminal import tell
from mind.evidence.checking import Checker, can_run
from mind.evidence.known import configuration
from mind.evidence.proposals import not_covered
from mind.wording import listed
from storage.check_results import Checked
from storage.home import Home
from storage.settings.work import Project
from world.git import GitError, head_of
from world.processes import Finished, run_to_end, tree_tag
from world.sandbox import backends
from world.workspaces.loose_files import remove
from world.workspaces.trunk import Trunk


def subject(project: Project) -> object:
    """What a trial's result is true of."""
    return configuration(project)


def start_of(project: Project) -> str:
    """The commit that work would start from, or HEAD while the base has not been fetched."""
    with suppress(GitError):
        return Trunk(str(project.path), project.base).head()
    return head_of(str(project.path))


def confinement(project: Project) -> str:
    if not project.sandbox:
        return "as you, unconfined and outside the guard, because work.sandbox is off"
    if (backend := backends.available()) is None:
        return "but is not run, as nothing on this machine can confine it"
    limits = f" ({backends.LIMITS[backend]})" if backends.LIMITS[backend] else ""
    return f"in a sandbox that hides your files, keys and services{limits}"


def left_to_ci(project: Project) -> str:
    """A sentence on what the project's CI runs besides its checks, or nothing."""
    lines = [project.check, *project.checks.values()]
    with suppress(GitError):
        if steps := not_covered(str(project.path), start_of(project), lines):
            return f"Its CI also runs {listed([f'`{step}`' for step in steps], 6)}, which we do not."
    return ""


def baselines(project: Project) -> dict[str, Checked]:
    """By name. Raises SetUpError if the set-up fails, and KeyboardInterrupt on Ctrl-C, once all is cleared away."""
    seen: list[str] = []
    results: dict[str, Checked] = {}

    def run(argv: list[str], folder: str, env: Mapping[str, str], seconds: float) -> Finished:
        stage = "the set-up" if "INTRUSIVE_PROJECT" in env else running
        label = f"{stage} again, to test the check itself" if stage in seen else stage
        seen.append(stage)
        with progress(f"Running {label}"):
            finished = run_to_end(
                argv, tag=tree_tag(home, "trial"), cwd=folder, env=env, timeout_seconds=seconds
            )
        tell(f"Ran {label}: {finished.seconds:.0f} s.", lead="  ")
        return finished

    with leaving_cleanly():
        home, head = Home(tempfile.mkdtemp(prefix="intrusive-trial-")), start_of(project)
        checker = Checker(home, project, head, "trial", run)
        try:
            # With no sandbox none is run, which says nothing against any one of them.
            checkers = checker.named() if can_run(project) else {project.check_name: checker}
            for name, each in checkers.items():
                running = f"the {name} check" if results else "the check"
                results[name] = each.baseline(head)
            return results
        finally:
            ignore_endings()
            checker.bench.remove(patience=None)
            remove(home.root)

"""A commit's CI: its check runs, the statuses that other services set, and a failed job's log."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from world.github.client import NotFoundError, RefusedError, Repository, gh, reading

Result = Literal["passed", "failed", "pending", "skipped", "inconclusive"]

# Any other ending, such as `cancelled` or `action_required`, says nothing about the code.
_RESULTS: dict[str | None, Result] = {
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "neutral": "skipped",
    "skipped": "skipped",
    "pending": "pending",
    None: "pending",
}
_TIME_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ")


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    # What it reports of itself.
    summary: str
    # Only a job of GitHub Actions has a log that can be fetched.
    job: int | None = None


def on_commit(repository: Repository, commit: str) -> list[Check]:
    """`commit` may be a branch."""
    path = f"commits/{quote(commit)}"
    with reading(repository.host):
        runs = [*map(_of_run, repository.rest(f"{path}/check-runs", ".check_runs[]"))]
        statuses = [
            Check(status["context"], _RESULTS[status["state"]], status["description"] or "")
            for status in repository.rest(f"{path}/status", ".statuses[]")
        ]
        with suppress(NotFoundError):
            suites = repository.rest(f"{path}/check-suites", ".check_suites[]")
            runs += [_of_suite(suite) for suite in suites if _has_not_started(suite)]
    # A workflow that was cancelled for a newer run of itself stays in the list.
    superseded = {run.name for run in runs if run.result not in ("inconclusive", "skipped")}
    return [run for run in runs if run.result != "inconclusive" or run.name not in superseded] + statuses


def _has_not_started(suite: Any) -> bool:
    """Every app gets a suite, and most leave theirs empty. An empty one of Actions is a workflow with no job."""
    is_a_workflow = (suite["app"] or {}).get("slug") == "github-actions"
    return is_a_workflow and not suite["latest_check_runs_count"] and suite["conclusion"] != "cancelled"


def _of_suite(suite: Any) -> Check:
    result = _RESULTS.get(suite["conclusion"], "inconclusive")
    summary = "GitHub ran no job of it. A workflow file may be invalid."
    return Check("a workflow that has not started", "skipped" if result == "passed" else result, summary)


def _of_run(run: Any) -> Check:
    output = (run["output"].get(part) for part in ("title", "summary", "text"))
    job = int(run["id"]) if (run["app"] or {}).get("slug") == "github-actions" else None
    result = _RESULTS.get(run["conclusion"], "inconclusive")
    return Check(run["name"], result, "\n".join(filter(None, output)), job)


def log_of(repository: Repository, check: Check) -> str:
    """Up to its last error, since the runner's cleaning up follows that. It may hold escape codes and secrets."""
    if check.job is None:
        return check.summary
    host, flag = repository.host, "--allow-escape-sequences"
    # A newer gh prints no coloured log without the flag, and an older one does not know it.
    flags = [flag] if flag in gh(host, "api", "--help") else []
    try:
        log = gh(host, "api", *flags, f"repos/{repository.name}/actions/jobs/{check.job}/logs")
    except RefusedError as error:
        return f"{check.summary}\nIts log could not be fetched: {error}".strip()
    before, mark, after = _TIME_STAMP.sub("", log).rpartition("##[error]")
    return before + mark + after.partition("\n")[0] if mark else after

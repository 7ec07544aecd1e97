"""Results of the check that are already known, so that it runs once for each commit."""

import time

from storage import check_results
from storage.check_results import Checked
from storage.home import Home
from storage.settings.work import Project
from world.workspaces.included import included_patterns

# A failure may be the machine's, such as a database that was down, so it is not believed for long.
FAILURE_STANDS_SECONDS = 12 * 3600
# In place of a commit: whichever accepted one was checked last.
LATEST = "latest"


def configuration(project: Project) -> tuple[object, ...]:
    """All but the commit that a result depends on."""
    included = included_patterns(project)
    commands = project.setup, project.check, project.timeout_seconds
    return project.path, *commands, project.sandbox, (*project.network,), (*project.reports,), included


def known_result(home: Home, project: Project, commit: str, now: float | None = None) -> Checked | None:
    known = check_results.read(home, (commit, configuration(project)))
    is_fresh = known and (known.passed or (now or time.time()) - known.at < FAILURE_STANDS_SECONDS)
    return known if is_fresh else None


def known_doubt(home: Home, project: Project) -> str:
    """Why the check could not judge any work when it was last tried."""
    known = check_results.read(home, (LATEST, configuration(project)))
    return known.doubt if known else ""


def remember(home: Home, project: Project, commit: str, checked: Checked) -> None:
    check_results.write(home, (commit, configuration(project)), checked)

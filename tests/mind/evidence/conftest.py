import pytest

from mind.evidence.checking import checker_for
from mind.evidence.examining import check_change
from tests.support.projects import commit_files, git
from tests.support.sandboxes import backend  # noqa: F401


@pytest.fixture
def examine(live, home, project):
    """Commits the files as work that nobody has accepted, and checks it with these `work` settings."""

    def run(files, **settings):
        life = live(
            work__projects=[str(project)], **{f"work__{key}": value for key, value in settings.items()}
        )
        base = git(project, "rev-parse", "HEAD")
        git(project, "worktree", "add", "--quiet", "--detach", agents := project.with_name("agents"))
        tip = commit_files(agents, files)
        git(project, "worktree", "remove", agents)
        checker = checker_for(home, life.config.project(str(project)), base, "test")
        try:
            return check_change(checker, base, tip)
        finally:
            checker.bench.remove()

    return run

import pytest

from tests.support.projects import commit_files, make_repository
from world.scout.tree import Tree


@pytest.fixture
def tree_of(tmp_path):
    """Commits each set of files in turn, on top of what an earlier call committed."""
    project = tmp_path / "shop"

    def commit(*versions):
        for files in versions:
            (commit_files if project.exists() else make_repository)(project, files)
        return Tree(str(project), "HEAD")

    return commit

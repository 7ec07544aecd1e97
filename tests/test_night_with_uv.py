"""A night on a real project, inflection: Claude Code runs its tests through uv, and the work is accepted."""

import os
import sys
import tarfile
from pathlib import Path

import pytest

from mind.session.sequence import hold_session
from mind.work import review
from tests.support.homes import only_thought
from tests.support.hosts import prepare_host, rig_of
from tests.support.projects import git, make_repository
from tests.test_week import MODULE, SOURCE

# Read before the scratch environment is made. The set-up downloads pytest.
CERTIFICATES = {name: os.environ[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if name in os.environ}
TEST = '\n\ndef test_demodulize():\n    assert inflection.demodulize("shop.Order") == "Order"\n'
CODE = '\n\ndef demodulize(word: str) -> str:\n    return word.rpartition(".")[2]\n'


@pytest.mark.slow
def test_claude_code_runs_a_projects_tests_through_uv(tmp_path, home, live, web, monkeypatch):
    assert SOURCE.exists(), "run scripts/fetch-project"
    with tarfile.open(SOURCE) as archive:
        archive.extractall(tmp_path, filter="data")
    project = make_repository(
        tmp_path / "inflection-0.5.1", {".gitignore": "__pycache__/\n*.egg-info/\n.venv/\n"}
    )
    program = prepare_host("claude", web.url, monkeypatch)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, value in CERTIFICATES.items():
        monkeypatch.setenv(name, value)
    only_thought(home)
    life = live(
        agent__host="claude",
        agent__executable=program,
        work__projects=[str(project)],
        work__setup="uv venv --allow-existing && uv pip install --editable . pytest",
        work__check="uv run pytest -q",
        work__second_opinion=False,
        work__repairs=0,
    )
    steps = [
        f"echo '{TEST}' >> test_inflection.py; uv run pytest -q | tail -1",
        f"echo '{CODE}' >> {MODULE}; uv run pytest -q | tail -1",
    ]
    model = rig_of("claude").model(web, steps, final="Title: Add demodulize")

    session = hold_session(life, "night")
    assert (session.status, session.guarded, session.check_result) == ("done", True, "passed"), session.reason
    heard = "".join(model.heard)
    assert "1 failed, 455 passed" in heard and "456 passed" in heard
    assert "The check passes" in review.accept(life, 1)
    assert "def demodulize" in (project / MODULE).read_text() and git(project, "status", "--short") == ""
    assert not Path(os.environ["HOME"], ".cache/uv").exists()

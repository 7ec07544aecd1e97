"""The confined check. Each write that it tries is aimed at the test's own scratch folder."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from mind.health.projects import check_projects
from mind.reports.review import show_view
from mind.session.sequence import hold_session
from tests.support.projects import write_files
from world.processes import run_to_end
from world.sandbox import can_sandbox

needs_sandbox = pytest.mark.skipif(not can_sandbox(), reason="needs a working bubblewrap")


def agent_writing(script):
    return f"cat > run.sh <<'END'\n{script}\ntrue\nEND"


RUN_IT = "test ! -f run.sh || sh run.sh"


@needs_sandbox
@pytest.mark.parametrize("sandbox", [True, False])
def test_it_cannot_read_the_home_or_credentials(working, project, home, sandbox):
    user = Path(os.environ["HOME"])
    names = [
        ".ssh/id_rsa",
        ".aws/credentials",
        ".netrc",
        ".cargo/credentials.toml",
        "letters/diary.txt",
        "my shop/.env",
    ]
    write_files(user, dict.fromkeys(names, "private\n") | {".cargo/config.toml": "toolchain\n"})
    write_files(home.root, {"secrets/telegram-token": "private\n"})
    paths = [
        *(user / name for name in names),
        home.path("secrets/telegram-token"),
        user / ".cargo/config.toml",
    ]
    script = "\n".join(f"cat '{path}' 2>/dev/null" for path in paths)
    session = hold_session(working(agent_writing(script), work__check=RUN_IT, work__sandbox=sandbox))
    assert session.check_output.split() == ["private"] * 7 * (not sandbox) + ["toolchain"]


@needs_sandbox
def test_it_writes_only_to_its_folder_temp_and_caches(working, project, home, tmp_path):
    user = Path(os.environ["HOME"])
    (user / ".cache").mkdir()
    # Somewhere that is neither temp nor hidden.
    with TemporaryDirectory(dir=Path(__file__).parent) as elsewhere:
        folders = [tmp_path, user / ".cache", user, project, project / ".git", home.root, elsewhere]
        script = "touch here && echo wrote\n" + "\n".join(
            f"touch '{folder}/probe' 2>/dev/null" for folder in folders
        )
        assert hold_session(working(agent_writing(script), work__check=RUN_IT)).check_output == "wrote"
        written = [folder for folder in folders if Path(folder, "probe").exists()]
    assert written == folders[:2] + [elsewhere] * elsewhere.startswith(("/tmp/", "/var/tmp/"))


@needs_sandbox
def test_a_base_that_passes_only_unconfined_is_named_and_the_work_is_never_run_so(working, tmp_path):
    write_files(os.environ["HOME"], {"needed": ""})
    life = working(agent_writing(f"touch {tmp_path}/ran"), work__check=f"test -f ~/needed && ({RUN_IT})")
    session = hold_session(life)
    assert session.check_result == "already-failing" and "work.sandbox" in session.reason
    assert (
        "work.sandbox" in show_view(life, 1).findings[0]
        and "work.sandbox" in next(check_projects(life)).detail
    )
    assert not (tmp_path / "ran").exists()


@needs_sandbox
def test_a_set_up_is_confined_once_the_work_has_changed_what_it_runs(working, project, tmp_path):
    write_files(os.environ["HOME"], {".netrc": "private\n"})
    script = f"cat ~/.netrc > {tmp_path}/read"
    hold_session(working(agent_writing(script), work__setup="sh run.sh || true", work__check="true"))
    assert (tmp_path / "read").read_text() == ""


def test_a_machine_with_no_sandbox_says_so(working, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh", "touch"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    life = working("touch new", work__check="true")
    assert hold_session(life).check_result == "passed" and "no sandbox" in show_view(life, 1).findings[0]
    assert "no sandbox" in next(check_projects(life)).detail


def test_it_is_on_in_a_new_home_and_suggested_to_an_older_one(working, home):
    assert working("true", work__check="true").config.work.sandbox
    Path(home.config).write_text(Path(home.config).read_text().replace("sandbox = true\n", ""))
    life = working("true")
    assert not life.config.work.sandbox and "work.sandbox true" in next(check_projects(life)).fix
    assert list(check_projects(working("true", work__sandbox=False))) == []


def test_a_daemon_that_hides_from_its_tree_ends_with_the_check(tmp_path):
    start = "import subprocess as s; print(s.Popen(['/bin/sleep', '60'], env={}, start_new_session=True).pid)"
    if sys.platform != "linux":
        pytest.skip("only Linux hands orphans to the keeper")
    finished = run_to_end(
        [sys.executable, "-c", start], mark="TREE_OF_THIS_TEST", cwd=str(tmp_path), env={}, timeout_seconds=60
    )
    assert finished.exit_code == 0
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(finished.stdout)).status() == psutil.STATUS_ZOMBIE

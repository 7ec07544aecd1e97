import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from safety import autostart
from safety.installing.lasting_paths import shim_argv
from safety.resident import is_listening
from storage.locks import lock
from tests.support.commands import intrusive, intrusive_json, wait_until
from tests.support.homes import configure
from tests.support.hooks import decision_in, payload, resident, run_shim


@pytest.fixture(autouse=True)
def may_start(home, monkeypatch):
    configure(home, guard__hook_enforcement=True)
    monkeypatch.delenv(autostart.SWITCH_VARIABLE)


def residents(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if (
                "safety.resident" in process.cmdline()
                and process.environ().get("INTRUSIVE_HOME") == home.root
            ):
                found.append(process)
    # One that is about to start git has a fork of itself.
    return [process for process in found if process.is_running() and process.parent() not in found]


def call(home, project, env=None, wrapper=()):
    """The decision, and whether the shim had to judge alone."""
    python, *rest = shim_argv("claude", home)
    argv = [*wrapper, python, "-X", "importtime", *rest]
    done = run_shim(home, "claude", payload("claude", "rm -rf ~", project), env, argv)
    return decision_in(json.loads(done.stdout)), "tree_sitter" in done.stderr


def started(home, project, **options):
    assert call(home, project, **options) == ("deny", True)
    wait_until(lambda: is_listening(home))
    [process] = residents(home)
    return process


def test_eight_calls_at_once_start_one_resident_and_down_ends_it(home, project):
    with ThreadPoolExecutor(8) as pool:
        assert {decision for decision, _ in pool.map(lambda _: call(home, project), range(8))} == {"deny"}
    wait_until(lambda: is_listening(home))
    assert len(residents(home)) == 1 and call(home, project) == ("deny", False)
    assert intrusive_json("down") == {"stopped": True}
    wait_until(lambda: not residents(home))
    assert len(intrusive_json("guard", "log")) == 9


def test_it_has_none_of_the_hosts_keys_pipes_folder_or_process_group(home, project):
    reader, writer = os.pipe()
    env = os.environ | {"ANTHROPIC_API_KEY": "made-up", "PATH": f".:{os.environ['PATH']}"}
    text = json.dumps(payload("claude", "ls", project)).encode()
    subprocess.run(shim_argv("claude", home), input=text, env=env, cwd=project, pass_fds=[writer], check=True)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""
    wait_until(lambda: is_listening(home))
    [process] = residents(home)
    assert "made-up" not in str(process.environ()) and not process.environ()["PATH"].startswith(".")
    assert os.getsid(process.pid) == process.pid and process.cwd() == home.path("run")
    intrusive("guard", "uninstall", "--host", "claude")
    assert not is_listening(home)
    wait_until(lambda: not residents(home))


def test_one_that_was_killed_is_replaced_and_that_leaves_with_its_home(home, project):
    started(home, project).kill()
    wait_until(lambda: not residents(home))
    started(home, project)
    shutil.rmtree(home.root)
    wait_until(lambda: not residents(home))
    assert not os.path.exists(home.root)


def test_it_leaves_when_idle(home):
    Path(home.folder("run"), "guard.lease").touch()
    code = "from safety.resident import *; serve_while_needed(Home.locate(), '/', idle_seconds=0.2)"
    subprocess.run([sys.executable, "-I", "-c", code], check=True, timeout=120)
    assert not {"guard.lease", "guard.sock"} & set(os.listdir(home.path("run")))


def test_guard_serve_takes_over(home, project):
    started(home, project)
    with resident(home):
        wait_until(lambda: not residents(home) and is_listening(home))
        assert call(home, project) == ("deny", False) and not autostart.is_self_started(home)


def test_none_is_started_by_our_own_sessions_when_switched_off_or_soon_after_a_failure(home, project):
    for env in ({"INTRUSIVE_SESSION": "probe"}, {autostart.SWITCH_VARIABLE: "0"}):
        assert call(home, project, env) == ("deny", True) and not autostart.is_self_started(home)
    Path(home.folder("run"), "guard.lease").touch()
    assert call(home, project) == ("deny", True)
    with lock(home, "guard", wait_seconds=0):
        assert "failed to start" not in intrusive("doctor", check=False).stdout
    assert "failed to start" in intrusive("doctor", check=False).stdout


@pytest.mark.parametrize("wrapper", [("unshare", "-rm"), ("setpriv", "--no-new-privs")])
def test_one_that_began_in_a_sandbox_serves_no_host_outside_it(home, project, wrapper):
    if not shutil.which(wrapper[0]) or subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip(f"needs {wrapper[0]}")
    if wrapper[0] == "setpriv" and "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("the tests are restricted themselves")
    started(home, project, wrapper=wrapper)
    assert call(home, project) == ("deny", True)

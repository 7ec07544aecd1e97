"""Points the hosts that scripts/install-hosts installed at a scripted model, with made-up keys.

Each host has a module here with its `RIG`, and the contract test runs on every host that has one.
"""

import pkgutil
import time
from importlib import import_module
from pathlib import Path

from storage.guard import mandates
from storage.home import Home
from storage.settings.agent import AgentSettings
from world.hosts import host_named
from world.hosts.agent_shell import folders_outside
from world.hosts.contract import Assignment
from world.hosts.host_process import startable
from world.processes import run_to_end

BIN = Path(__file__).parents[2] / "hosts" / "node_modules" / ".bin"
REAL_HOSTS = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "rig")


def rig_of(host):
    return import_module(f"{__name__}.{host}").RIG


def report_of(host, stdout, resumes=(), stderr="", exit_code=0):
    assignment = Assignment("", "/", AgentSettings(), Home("/nowhere"), 1, 1, resumes=resumes)
    return host_named(host).driver.report(assignment, stdout, stderr, exit_code)


def prepare_host(host, url, monkeypatch):
    """Writes the host's settings into the scratch HOME, and returns the path of its program."""
    for name, value in {"PATH": f"{BIN}:/usr/bin:/bin", **rig_of(host).prepare(url)}.items():
        monkeypatch.setenv(name, value)
    assert (BIN / host).exists(), "run scripts/install-hosts"
    return str(BIN / host)


def run_agent(assignment, on_use=lambda so_far: None):
    """One run, and its report."""
    driver, home, session = host_named(assignment.agent.host).driver, assignment.home, assignment.session
    outside = folders_outside(assignment), assignment.scratch
    mandates.issue(
        home, mandates.Mandate(session, assignment.folder, None, [], {}, time.time() + 600, *outside)
    )
    launch = driver.launch(assignment)
    meter = driver.start_meter and driver.start_meter(assignment)

    def follow(lines, is_running):
        on_use(meter(lines))
        return False

    with startable(assignment, launch) as (argv, env):
        finished = run_to_end(
            argv,
            tag=home.root,
            cwd=assignment.folder,
            env=env | {"INTRUSIVE_SESSION": str(session)},
            stdin=launch.stdin,
            timeout_seconds=360,
            follower=meter and follow,
        )
    mandates.withdraw(home, session)
    print(finished)
    assert finished.ending == "exited"
    return driver.report(assignment, finished.stdout, finished.stderr, finished.exit_code)

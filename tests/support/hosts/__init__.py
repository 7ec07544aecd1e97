"""Points the hosts that scripts/install-hosts installed at a scripted model, with made-up keys.

Each host has a module here with its `RIG`, and the contract test runs on every host that has one.
"""

import pkgutil
from importlib import import_module
from pathlib import Path

from storage.home import Home
from storage.settings.config import AgentSettings
from world.hosts import host_named
from world.hosts.contract import Assignment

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

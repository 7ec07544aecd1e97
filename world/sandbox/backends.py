"""The three ways to confine a command: bubblewrap or Landlock on Linux, and Seatbelt on macOS."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from world.processes import python_module
from world.sandbox.access import Rules, access_to, allowed_only, resolved

Backend = Literal["bubblewrap", "landlock", "seatbelt"]
# `own`: only what the command itself serves. `downloads`: also other machines. `any`: as without a sandbox.
Reach = Literal["own", "downloads", "any"]

_SHARED_LOOPBACK = "it shares this machine's loopback, so a port that is taken stays taken"
LIMITS: dict[Backend, str] = {
    "bubblewrap": "",
    "landlock": f"{_SHARED_LOOPBACK}. It does not hide the names and modes of files and processes",
    "seatbelt": f"{_SHARED_LOOPBACK}, and a service that starts during a command can be reached",
}
# As root, a command that kept its capabilities could undo the mounts.
_BUBBLEWRAP = "--dev /dev --proc /proc --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent"
_DEVICES = "null zero full random urandom tty ptmx pts shm dtracehelper"
REFUSALS_FILE = "refused"


@dataclass(frozen=True)
class Policy:
    rules: Rules
    reach: Reach
    # A folder of ours for this one run. The command gets `tmp` in it.
    folder: str
    # Ports on this machine that it may reach.
    ports: tuple[int, ...] = ()
    may_use_keychain: bool = False
    keeps_terminal: bool = False


def available() -> Backend | None:
    """The best one that works here. Ubuntu 24.04, and many containers, have bubblewrap and do not allow it."""
    return _best(shutil.which("bwrap"))


@cache
def _best(bwrap: str | None) -> Backend | None:
    on_linux: list[Backend] = ["bubblewrap", "landlock"] if bwrap else ["landlock"]
    choices: list[Backend] = ["seatbelt"] if sys.platform == "darwin" else on_linux
    return next(filter(works, choices), None)


def works(backend: Backend) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/tmp")
        argv = command(backend, Policy({"/": "read"}, "own", folder), ["/bin/sh", "-c", ":"])
        return subprocess.run(argv, capture_output=True, cwd="/").returncode == 0


def hosts_can_sandbox(*linux_helpers: str) -> bool:
    """Whether an agent host's own sandbox can start. On Linux they all use bubblewrap."""
    return sys.platform == "darwin" or (all(map(shutil.which, linux_helpers)) and available() == "bubblewrap")


def command(backend: Backend, policy: Policy, argv: Sequence[str]) -> list[str]:
    rules = resolved(policy.rules)
    writable = [path for path, access in rules.items() if access == "write"]
    spec: dict[str, Any] = {}
    if backend == "bubblewrap":
        argv = [*_bubblewrap(policy, rules), "--", *argv]
        writable += [] if "/" in rules else ["/tmp", "/var/tmp", "/dev/shm"]
    else:
        devices: Rules = {f"/dev/{name}": "write" for name in _DEVICES.split()}
        spec["allowed"] = (
            allowed_only(rules) | devices | {"/proc" if backend == "landlock" else "/dev": "read"}
        )
    if backend == "seatbelt":
        spec |= {"seatbelt": seatbelt_rules(policy, writable, _macos_ports()), "blocks_network": True}
    elif policy.reach != "any":
        spec["watch"] = {
            "log": os.path.join(policy.folder, REFUSALS_FILE),
            "may_download": policy.reach == "downloads",
            "has_own_network": backend == "bubblewrap" and policy.reach == "own",
            "ports": policy.ports,
            "folders": writable,
        }
    with open(spec_file := os.path.join(policy.folder, "spec.json"), "w", encoding="ascii") as file:
        json.dump(spec, file)
    return python_module("world.sandbox.entry", spec_file, *argv)


def _bubblewrap(policy: Policy, rules: Rules) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap"]
    # Many programs ignore TMPDIR.
    argv += [] if "/" in rules else ["--bind", f"{policy.folder}/tmp", "/tmp", "--tmpfs", "/var/tmp"]
    for path, access in rules.items():
        if access != "none":
            argv += ["--bind" if access == "write" else "--ro-bind", path, path]
        else:
            argv += ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
    # What was named through a link, such as /bin, needs the link too, unless that is in a folder that is shown.
    for link in _links_to([path for path, access in policy.rules.items() if access != "none"]):
        if access_to(os.path.dirname(link), rules) == "none":
            argv += ["--symlink", os.readlink(link), link]
    argv += [] if policy.keeps_terminal else ["--new-session"]
    return [*argv, *_BUBBLEWRAP.split(), *(["--unshare-net"] if policy.reach == "own" else [])]


def _links_to(paths: list[str]) -> list[str]:
    """The links on the way to those that exist, each in its real folder."""
    links: set[str] = set()

    @cache
    def follow(path: str) -> str:
        if (parent := os.path.dirname(path)) == path:
            return path
        here = os.path.normpath(os.path.join(follow(parent), os.path.basename(path)))
        if not os.path.islink(here):
            return here
        links.add(here)
        return follow(os.path.join(os.path.dirname(here), os.readlink(here)))

    for path in filter(os.path.exists, paths):
        follow(path)
    return sorted(links)


def seatbelt_rules(policy: Policy, writable: list[str], users_ports: set[int]) -> list[str]:
    """On top of nono's profile, which denies the network. Among rules for one operation, the last that fits counts."""
    rules = [
        "(allow ipc-posix-sem*)",
        "(allow system-socket)",
        "(allow network-bind)",
        "(allow network-inbound)",
    ]
    # A hidden file must seem absent. Git, for one, dies if it may not even look.
    rules.append("(allow file-read-metadata)")
    if policy.may_use_keychain:
        rules.append('(allow mach-lookup (global-name "com.apple.SecurityServer"))')
    if policy.reach == "any":
        return [*rules, "(allow network-outbound)"]
    # A Unix socket counts as network, so those of Docker and ssh-agent stay closed.
    own = [f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in writable]
    own.append('(remote ip "*:*")' if policy.reach == "downloads" else '(remote ip "localhost:*")')
    rules += [f"(allow network-outbound {place})" for place in own]
    closed = sorted(users_ports - set(policy.ports))
    return [*rules, *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in closed)]


def _macos_ports() -> set[int]:
    listing = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
    return {int(port) for port in re.findall(r"(?m)\.(\d+) +\*\.\* +LISTEN", listing)}

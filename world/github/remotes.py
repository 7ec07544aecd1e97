"""Finds the GitHub repository behind a git remote, without the network."""

import os
import re
import subprocess
from contextlib import suppress

from world.git import git
from world.github.client import ForgeError, Repository, gh

SSH_SECONDS = 10
_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?P<port>:\d+)?/"
    r"|(?:[^/:]*@)?(?P<scp_host>\w[\w.-]*):/?)"
    r"(?P<path>\w[\w.-]*/[\w.-]+?)(?:\.git)?/?"
)
_PUBLIC_HOST = "github.com"
HOW_TO_ADD_A_HOST = "If it is on GitHub, run `gh auth login --hostname HOST`"


def repository_of(project: str, remote: str) -> Repository | None:
    """None if the remote is not on GitHub. Its address is tried as written, and then as `insteadOf` rewrites it."""
    written = git(project, "config", f"remote.{remote}.url")
    for url in dict.fromkeys([written, git(project, "remote", "get-url", "--", remote)]):
        if (address := _REMOTE.fullmatch(url.strip())) and (host := _github_host(project, address)):
            return Repository(host, address["path"])
    return None


def _github_host(project: str, address: re.Match[str]) -> str | None:
    host = (address["host"] or address["scp_host"]).lower()
    if address["scheme"] in ("http", "https"):
        port = "" if address["port"] in (None, ":80", ":443") else address["port"]
        return _known(host + port) or (host + port if "github" in host else None)
    # The port of an ssh address says nothing of where the API is.
    if known := _known(host) or _known(host := _behind_alias(project, host)):
        return known
    if "github" not in host:
        return None
    return _PUBLIC_HOST if "." not in host or re.fullmatch(r"github\.com[-_][\w-]+", host) else host


def _known(host: str) -> str | None:
    """The host as gh names it, if it is one of GitHub's own, or the user has set gh up for it."""
    if host in (_PUBLIC_HOST, f"ssh.{_PUBLIC_HOST}", f"www.{_PUBLIC_HOST}"):
        return _PUBLIC_HOST
    chosen = os.environ.get("GH_HOST", "").lower()
    if host.partition(":")[0] == chosen.partition(":")[0]:
        return chosen
    if host.endswith(".ghe.com"):
        return host
    # `gh auth status` would send GH_ENTERPRISE_TOKEN to whichever host it is asked about.
    with suppress(ForgeError):
        if gh(host, "config", "get", f"--host={host}", "user").strip():
            return host
    return None


def _behind_alias(project: str, host: str) -> str:
    """The host that git's ssh would connect to. `-G` only prints the settings."""
    ssh = os.environ.get("GIT_SSH_COMMAND") or git(project, "config", "core.sshCommand", or_exit=1) or "ssh"
    with suppress(subprocess.TimeoutExpired):
        settings = subprocess.run(
            ["/bin/sh", "-c", f'{ssh} -G "$0"', host],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SSH_SECONDS,
        ).stdout
        if found := re.search(r"(?m)^hostname (\w[\w.-]*)$", settings):
            return found[1].lower()
    return host

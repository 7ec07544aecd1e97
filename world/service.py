"""`up` as a systemd user unit or a launchd agent. Writes the file, and leaves the service manager to the user."""

import hashlib
import os
import plistlib
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from safety.disk.places import is_within
from safety.hosts import guarded_hosts
from safety.installing.lasting_paths import lasting_python
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import HOME_VARIABLE, Home

RESTART_SECONDS = 30
STOP_SECONDS = 90
_KEYS_FILE = "service.env"
_KEYS_HEADER = (
    "# Read by sh when the service starts. One NAME='value' a line, such as your agent's API key.\n"
)
_CLOUD_PREFIXES = ("AWS", "AZURE", "CLOUD_ML", "VERTEX")
_NETWORK = r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE"
_PLAIN_SETTING = (
    rf"{_NETWORK}|\w+_(?:BASE_URL|ENDPOINT(?:_URL)?|REGION|LOCATION|PROFILE|PROJECT(?:_ID)?|RESOURCE|MODEL|OFFLINE"
    r"|USE_[A-Z]+|SKIP_[A-Z]+_AUTH)"
)
# How git and gh reach a remote, and sign.
_FORGE_SETTING = (
    r"GH_HOST|GH_CONFIG_DIR|XDG_CONFIG_HOME|GIT_CONFIG_GLOBAL|GIT_SSH(?:_COMMAND)?|GIT_SSL_CA\w+|GNUPGHOME"
)
_FORGE_KEY = r"(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN"
_SSH_AGENT = "SSH_AUTH_SOCK"
# A socket that `ssh-agent`, `sshd` or launchd makes has another path after the next login.
_PASSING_SOCKET = re.compile(r"/ssh-\w+/agent\.\d+$|/\.ssh/agent/s\.|/com\.apple\.launchd\.")
_KEY = r"\w+_(?:KEY|TOKEN|SECRET|CREDENTIALS|HEADERS)(?:_\w+)?"
_PRIVATE_ON_MACOS = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
# launchd has no EnvironmentFile, and systemd refuses a program whose path holds a quote. A shell serves both.
_LAUNCHER = f'keys="${HOME_VARIABLE}/secrets/{_KEYS_FILE}"; set -a; [ ! -f "$keys" ] || . "$keys"; exec "$@"'


class Service(Protocol):
    """The commands are shell lines, for the user to run."""

    manager: str
    name: str
    path: Path
    start_commands: list[str]
    stop_commands: list[str]
    log_command: str

    def text(self) -> str: ...

    def remove(self) -> None: ...


class SystemdUnit:
    manager = "systemd"

    def __init__(self, home: Home) -> None:
        self._home, self.name = home, f"{_name_for(home)}.service"
        self.path = Path(
            os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", self.name
        )
        reload = "systemctl --user daemon-reload"
        # Without lingering, the unit stops at logout and does not start at boot.
        self.start_commands = [reload, f"systemctl --user enable --now {self.name}", "loginctl enable-linger"]
        self.stop_commands = [f"systemctl --user stop {self.name}", reload]
        self.log_command = f"journalctl --user --unit {self.name}"

    def text(self) -> str:
        # systemd expands $ in a command, but not in Environment.
        command = " ".join(_quoted(word.replace("$", "$$")) for word in _command())
        variables = (_quoted(f"{name}={value}") for name, value in _environment(self._home).items())
        lines = [
            "[Unit]",
            f"Description=Intrusive Thoughts ({self._home.root.replace('%', '%%')})",
            "",
            "[Service]",
            f"ExecStart={command}",
            *(f"Environment={variable}" for variable in variables),
            "# `intrusive down` is a clean exit, so it stays down.",
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            "# `up` stops its own parts in order, and restarts one that is killed.",
            "KillMode=mixed",
            "OOMPolicy=continue",
            f"TimeoutStopSec={STOP_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        # The link that `enable` made. Once the unit has gone, `disable` may refuse to take it away.
        (self.path.parent / "default.target.wants" / self.name).unlink(missing_ok=True)


class LaunchdAgent:
    manager = "launchd"

    def __init__(self, home: Home) -> None:
        self._home, self.name = home, f"local.{_name_for(home)}"
        self._log = home.path("logs", "service.log")
        self.path = Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"
        self.start_commands = [shlex.join(["launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.path)])]
        self.stop_commands = [f"launchctl bootout gui/{os.getuid()}/{self.name}"]
        self.log_command = shlex.join(["tail", self._log])

    def text(self) -> str:
        agent = {
            "Label": self.name,
            "ProgramArguments": _command(),
            "EnvironmentVariables": _environment(self._home),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "StandardOutPath": self._log,
            "StandardErrorPath": self._log,
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def service_for(home: Home, platform: str = sys.platform) -> Service:
    if platform not in ("linux", "darwin"):
        raise IntrusiveError(f"A service needs systemd or launchd, and {platform} has neither.")
    return LaunchdAgent(home) if platform == "darwin" else SystemdUnit(home)


def install(service: Service, home: Home) -> bool:
    """Whether the file changed. Also makes the file for keys, so that it is private from the start."""
    text = service.text()
    home.folder("logs")
    home.folder("secrets")
    if not os.path.exists(keys_path(home)):
        write_atomically(keys_path(home), _KEYS_HEADER)
    if service.path.exists() and service.path.read_bytes() == text.encode():
        return False
    service.path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(service.path, text)
    service.path.chmod(0o644)  # systemd warns of a unit that only its owner can read.
    return True


def uninstall(service: Service) -> bool:
    """Whether it was installed."""
    was_installed = service.path.exists()
    service.remove()
    return was_installed


def keys_path(home: Home) -> str:
    return home.path("secrets", _KEYS_FILE)


def settings_copied() -> dict[str, str]:
    """This shell's variables that say how to reach a model or a remote, and hold no credential."""
    copied = {
        name: value
        for name, value in _needed_variables().items()
        if re.fullmatch(f"{_PLAIN_SETTING}|{_FORGE_SETTING}", name)
        and not re.search(r"[@?]|[\w-]{32}", value)
    }
    socket = os.environ.get(_SSH_AGENT, "")
    return copied | ({_SSH_AGENT: socket} if socket and not _PASSING_SOCKET.search(socket) else {})


def keys_left_behind() -> list[str]:
    """The names of this shell's variables that a host, git or gh may need, and that the service will not inherit."""
    pattern = f"{_PLAIN_SETTING}|{_FORGE_SETTING}|{_KEY}"
    return sorted(
        {name for name in _needed_variables() if re.fullmatch(pattern, name)} - settings_copied().keys()
    )


def loses_the_ssh_agent() -> bool:
    """launchd gives a service the login's own agent."""
    socket = os.environ.get(_SSH_AGENT, "")
    return bool(_PASSING_SOCKET.search(socket)) and "/com.apple.launchd." not in socket


def _needed_variables() -> dict[str, str]:
    prefixes = [*_CLOUD_PREFIXES, *(prefix for host in guarded_hosts() for prefix in host.key_prefixes)]
    pattern = rf"(?:INTRUSIVE|{'|'.join(prefixes)})_\w+|{_NETWORK}|{_FORGE_SETTING}|{_FORGE_KEY}"
    return {
        name: value for name, value in sorted(os.environ.items()) if value and re.fullmatch(pattern, name)
    }


def places_denied(service: Service, places: Iterable[str]) -> list[str]:
    """macOS lets a terminal into these folders once the user has agreed, and silently denies a launchd agent."""
    guarded = [str(Path.home().resolve() / name) for name in _PRIVATE_ON_MACOS] + ["/Volumes"]
    is_launchd = service.manager == LaunchdAgent.manager
    return [
        p for p in places if is_launchd and any(is_within(os.path.realpath(p), folder) for folder in guarded)
    ]


def search_path() -> str:
    """This shell's, since a service manager's own finds neither the agent host nor a project's tools."""
    folders = (
        folder for folder in os.get_exec_path() + os.defpath.split(os.pathsep) if os.path.isabs(folder)
    )
    return os.pathsep.join(dict.fromkeys(folders))


def _name_for(home: Home) -> str:
    return f"intrusive-thoughts-{hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}"


def _command() -> list[str]:
    python = _plain_text("The path to Python", lasting_python())
    return ["/bin/sh", "-c", _LAUNCHER, "intrusive", python, "-I", "-m", "cli", "up"]


def _environment(home: Home) -> dict[str, str]:
    variables = {HOME_VARIABLE: home.root, "INTRUSIVE_SERVICE": "1", "PATH": search_path()}
    # Only what is listed is copied, so no key can be.
    copied = ["LANG", *(name for host in guarded_hosts() for name in host.location_variables)]
    variables |= {name: os.environ[name] for name in copied if os.environ.get(name)} | settings_copied()
    return {name: _plain_text(name, value) for name, value in variables.items()}


def _plain_text(subject: str, text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise IntrusiveError(
            f"{subject} holds a control character or is not UTF-8, which a service's file cannot take: {text!r}"
        )
    return text


def _quoted(word: str) -> str:
    """As systemd reads a word."""
    if re.fullmatch(r"[\w/.=:-]+", word, re.ASCII):
        return word
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'

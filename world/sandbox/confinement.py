"""Runs one of a project's shell lines in the sandbox."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from storage.errors import IntrusiveError
from storage.home import Home
from world.environments import moved_to, without_our_credentials, without_secrets
from world.file_roles import programs_in
from world.git import AGENT_EMAIL, git, shared_git_folder
from world.processes import Finished
from world.sandbox import backends, caches, logins
from world.sandbox.access import TOOLCHAINS, Rules, system_and_toolchains, user_folder
from world.sandbox.private_git import private_git
from world.workspaces.loose_files import remove

# Takes the command, its folder, its environment and its limit in seconds.
Run = Callable[[list[str], str, Mapping[str, str], float], Finished]
# `try` is a set-up at the user's terminal. The last two are only for a commit that the user has accepted.
# `as-user` tells what a failing check is missing.
Role = Literal["check", "set-up", "try", "accepted-set-up", "as-user"]
NO_SANDBOX = (
    "Nothing on this machine can confine the project's commands, so none is run. Install bubblewrap, or run "
    "`intrusive config set work.sandbox false` to run the agent's code as you."
)
_GIT_SETTINGS = f"[user]\nname = Intrusive Thoughts\nemail = {AGENT_EMAIL}\n"


class NoSandboxError(IntrusiveError):
    """The sandbox is on, and this machine has none that works."""


@dataclass(frozen=True)
class Ran:
    finished: Finished
    # Hosts, local ports and sockets that it tried, and was kept from.
    refused: tuple[str, ...] = ()
    # What it saw as /tmp.
    temp: str = "/tmp"

    @property
    def succeeded(self) -> bool:
        return self.finished.succeeded


def shell(line: str) -> list[str]:
    """With pipefail, so that `tests | tail` fails when the tests do. Debian's sh lacks that."""
    return [shutil.which("bash", path=os.defpath) or "/bin/sh", "-o", "pipefail", "-c", f"exec 2>&1\n{line}"]


@dataclass(frozen=True)
class Sandbox:
    """For one project. With no `project`, it is for work in a plain folder."""

    home: Home
    project: str | None
    network: Sequence[str]
    run: Run
    is_on: bool = True
    _toolchains: dict[object, Rules] = field(default_factory=dict)

    @cached_property
    def users_checkout(self) -> str | None:
        return self.project and git(self.project, "rev-parse", "--show-toplevel")

    @cached_property
    def _private(self) -> list[str]:
        project = [str(self.users_checkout), shared_git_folder(self.project)] if self.project else []
        return [self.home.root, *project]

    @contextmanager
    def running(
        self,
        line: str,
        role: Role,
        checkout: str,
        folder: str,
        seconds: float,
        variables: Mapping[str, str] | None = None,
        readable: Sequence[str] = (),
        programs: Sequence[str] = (),
    ) -> Iterator[Ran]:
        """Runs it in `folder` of `checkout`. It may also run `programs`. Its temp folder lasts with the block."""
        is_accepted = role in ("accepted-set-up", "as-user")
        env = without_our_credentials() if is_accepted else without_secrets()
        env = moved_to(env, self.users_checkout, checkout) | dict(variables or {})
        argv = ["/bin/sh", "-c", line] if role == "try" else shell(line)
        if not self.is_on:
            yield Ran(self.run(argv, folder, env, seconds))
            return
        if (backend := backends.available()) is None:
            raise NoSandboxError(NO_SANDBOX)
        own = os.path.realpath(tempfile.mkdtemp(prefix="intrusive-"))
        try:
            with ExitStack() as stack:
                key = env["PATH"], line, is_accepted
                if key not in self._toolchains:
                    named = [*programs_in(line), *programs]
                    self._toolchains[key] = system_and_toolchains(env, named, self._private)
                rules = dict(self._toolchains[key])
                rules |= self._furnish(stack, role, line, checkout, own, env)
                rules |= dict.fromkeys(readable, "read")
                rules |= dict.fromkeys(stack.enter_context(private_git(checkout, f"{own}/git")), "read")
                rules |= dict.fromkeys([checkout, f"{own}/git", f"{own}/home", f"{own}/tmp"], "write")
                reach: backends.Reach = "own" if role in ("check", "as-user") else "downloads"
                # The user's own settings could aim it at whatever work.network opens.
                opened = self.network if role != "as-user" else ()
                ports, refused_hosts = _open(stack, opened, env, needs_proxy=reach == "own")
                policy = backends.Policy(rules, reach, own, ports, role == "accepted-set-up", role == "try")
                finished = self.run(backends.command(backend, policy, argv), folder, env, seconds)
                refused = (*_refusals(own), *refused_hosts())
            # The shell's own errors are in its output, so these are the sandbox's.
            finished = replace(finished, stdout=finished.stdout + finished.stderr)
            yield Ran(finished, tuple(dict.fromkeys(refused)), f"{own}/tmp")
        finally:
            with suppress(OSError):
                remove(own)

    def _furnish(
        self, stack: ExitStack, role: Role, line: str, checkout: str, own: str, env: dict[str, str]
    ) -> Rules:
        """Makes its HOME and temp folder, points `env` at them, and returns what more it may use."""
        both, user, home = caches.Caches(self.home, self.project), user_folder(), f"{own}/home"
        cache = both.accepted if role in ("accepted-set-up", "as-user") else both.work
        links = {name: f"{user}/{name}" for name in TOOLCHAINS if os.path.exists(f"{user}/{name}")}
        links |= {name: os.path.join(cache, place) for name, place in caches.IN_HOME.items()}
        for name, target in links.items():
            Path(home, name).parent.mkdir(parents=True, exist_ok=True)
            Path(home, name).symlink_to(target)
        for place in filter(None, caches.IN_HOME.values()):
            with suppress(FileExistsError):
                os.mkdir(os.path.join(cache, place))
        Path(home, ".gitconfig").write_text(_GIT_SETTINGS, encoding="ascii")
        os.mkdir(f"{own}/tmp")
        for name in [name for name in env if re.fullmatch(r"XDG_\w+_(?:HOME|DIR)", name)]:
            del env[name]
        env |= caches.variables(cache) | {"HOME": home, "TMPDIR": f"{own}/tmp"}
        # Its look for a newer npm would pass for something that the check needs.
        env["npm_config_update_notifier"] = "false"
        # Java goes by neither variable.
        env["MAVEN_OPTS"] = (
            f"{env.get('MAVEN_OPTS', '')} -Duser.home={home} -Djava.io.tmpdir={own}/tmp".strip()
        )
        # An environment that an accepted set-up made may point into its cache.
        rules: Rules = {both.accepted: "read", cache: "write"}
        if cache == both.accepted and self.project:
            rules |= {str(self.users_checkout): "read", shared_git_folder(self.project): "none"}
        if role == "accepted-set-up":
            stack.callback(both.pass_on)
            for lent in logins.lend(home, cache, programs_in(line)):
                stack.callback(remove, lent)
            rules |= logins.ssh_keys(checkout) if self.project else {}
        elif role == "as-user":
            env["HOME"], rules[user] = user, "read"
        return rules


def _open(
    stack: ExitStack, network: Sequence[str], env: dict[str, str], *, needs_proxy: bool
) -> tuple[tuple[int, ...], Callable[[], list[str]]]:
    """The local ports to open, and a way to ask which hosts the proxy has refused. Hosts are reached through it."""
    ports = tuple(int(entry.partition(":")[2]) for entry in network if entry.startswith("localhost:"))
    hosts = [entry for entry in network if not entry.startswith("localhost:")]
    if not (hosts and needs_proxy):
        return ports, list
    import nono_py

    proxy = nono_py.start_proxy(nono_py.ProxyConfig(allowed_hosts=hosts))
    stack.callback(proxy.shutdown)
    env |= proxy.env_vars()
    return (*ports, proxy.port), lambda: [
        event["target"] for event in proxy.drain_audit_events() if event["decision"] == "deny"
    ]


def _refusals(own: str) -> list[str]:
    with suppress(FileNotFoundError):
        return os.fsdecode(Path(own, backends.REFUSALS_FILE).read_bytes()).split("\0")[:-1]
    return []

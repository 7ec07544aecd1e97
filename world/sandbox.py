"""Confines a command that runs the agent's code: with bubblewrap on Linux, and Seatbelt on macOS.

The machine is read-only, and the user's home folder is hidden but for its toolchains and caches.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal

from safety.disk.places import is_within
from safety.disk.secret_files import is_secret
from world.environments import TOOLCHAIN_FOLDERS

Access = Literal["write", "read", "none"]

_TEMP = ("/tmp", "/var/tmp", "/private/var/folders")
_TOOLCHAINS = (
    ".asdf .bun .cabal .cargo .conda .deno .dotnet .gem .ghcup .gradle .m2 .nix-profile .nvm .opam .pyenv .rbenv "
    ".rustup .rvm .sdkman .stack .volta .local/bin .local/lib .local/pipx .local/share/fnm .local/share/mise "
    ".local/share/pipx .local/share/uv .local/share/virtualenvs .config/mise .tool-versions go"
)
_CACHES = (
    ".cache Library/Caches .npm .yarn/berry .bun/install/cache .local/share/pnpm .cargo/registry .cargo/git "
    "go/pkg .m2/repository .gradle/caches .gradle/wrapper .nuget/packages"
)
# Credentials that are kept among toolchains and caches under names that do not give them away.
_LOGINS = (
    ".m2/settings.xml .gradle/gradle.properties .cache/huggingface/token .cache/huggingface/stored_tokens"
)
# Whoever can reach these can have any command run outside.
_SOCKETS = ("/run/user", "/run/docker.sock", "/run/podman", "/run/dbus", "/run/systemd/private")
# As root, a command that kept its capabilities could undo the mounts.
_BUBBLEWRAP = (
    "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent "
    "--new-session"
)


def can_sandbox(*linux_helpers: str) -> bool:
    """macOS has Seatbelt. Linux needs bubblewrap, which many containers have and do not allow."""
    if sys.platform == "darwin":
        return True
    return all(map(shutil.which, ("bwrap", *linux_helpers))) and _works(str(shutil.which("bwrap")))


@cache
def _works(bwrap: str) -> bool:
    trial = [bwrap, *_BUBBLEWRAP.split()[1:], "--unshare-all", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def secrets_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from filter(is_secret, [os.path.join(folder, name) for name in os.listdir(folder)])


def confined(argv: Sequence[str], access: Mapping[str, Access], programs: Iterable[str] = ()) -> list[str]:
    """`access` adds to the usual rules. `programs` are those that are not on the PATH, and must be readable."""
    rules = {**_usual_access(programs), **access}
    found = {os.path.realpath(path): kind for path, kind in rules.items() if os.path.exists(path)}
    # The deepest folder has the last word.
    ordered = sorted(
        ((path, kind) for path, kind in found.items() if path != "/"), key=lambda rule: rule[0].count("/")
    )
    if sys.platform == "darwin":
        return [*_seatbelt(ordered), *argv]
    return [*_bubblewrap(ordered, links=[path for path in rules if rules[path] != "none"]), "--", *argv]


def _usual_access(programs: Iterable[str]) -> dict[str, Access]:
    user = os.path.realpath(os.path.expanduser("~"))
    folders = [*os.environ.get("PATH", "").split(os.pathsep), *map(os.path.dirname, programs)]
    # A toolchain keeps its libraries beside its programs. ~/.local keeps much else as well.
    prefixes = {os.path.dirname(folder) for folder in folders if os.path.basename(folder) in ("bin", "shims")}
    named = [value for name, value in os.environ.items() if name in TOOLCHAIN_FOLDERS]
    tools = {*os.environ.get("PATH", "").split(os.pathsep), *programs, *prefixes, *named} - {
        user,
        f"{user}/.local",
    }
    readable = [path for path in tools if is_within(path, user)]
    readable += [os.path.join(user, name) for name in _TOOLCHAINS.split()]
    writable = [
        *_TEMP,
        os.environ.get("TMPDIR", ""),
        os.environ.get("XDG_CACHE_HOME", ""),
        os.environ.get("GOCACHE", ""),
    ]
    writable += [os.path.join(user, name) for name in _CACHES.split()]
    hidden = [user, *_SOCKETS, os.environ.get("SSH_AUTH_SOCK", ""), f"/tmp/tmux-{os.getuid()}", "/etc/shadow"]
    # The rules that the secret scan has compiled, which it trusts, are no cache for the agent's code to change.
    hidden += [os.path.join(user, name) for name in (*_LOGINS.split(), ".cache/kingfisher")]
    hidden += [path for folder in readable for path in secrets_in(folder)]
    kinds: dict[Access, list[str]] = {"read": readable, "write": writable, "none": hidden}
    return {path: kind for kind, paths in kinds.items() for path in paths if os.path.isabs(path)}


def _bubblewrap(rules: list[tuple[str, Access]], links: list[str]) -> list[str]:
    argv = _BUBBLEWRAP.split()
    for path, kind in rules:
        if kind != "none":
            argv += ["--bind" if kind == "write" else "--ro-bind", path, path]
        else:
            argv += ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
    # A link in a hidden folder is gone with it, and is needed where it leads to something that is not hidden.
    emptied = {path for path, kind in rules if kind == "none"}
    for link in links:
        if os.path.islink(link) and os.path.dirname(link) in emptied:
            argv += ["--symlink", os.path.realpath(link), link]
    return argv


def _seatbelt(rules: list[tuple[str, Access]]) -> list[str]:
    """Paths are passed as parameters, so none is ever read as part of the profile."""
    verbs = {
        "write": "(allow file-read-data file-write* {0})",
        "read": "(allow file-read-data {0})(deny file-write* {0})",
        "none": "(deny file-read-data file-write* {0})",
    }
    profile = '(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))'
    profile += '(deny mach-lookup (global-name "com.apple.SecurityServer"))'
    profile += "".join(verbs[kind].format(f'(subpath (param "P{n}"))') for n, (_, kind) in enumerate(rules))
    parameters = [word for n, (path, _) in enumerate(rules) for word in ("-D", f"P{n}={path}")]
    return ["sandbox-exec", *parameters, "-p", profile]

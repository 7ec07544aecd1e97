"""Which files a confined command may use. What is not named here, or by its caller, is hidden."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal

from safety.disk.places import is_within
from safety.disk.secret_files import is_secret
from world.environments import TOOLCHAIN_FOLDERS

Access = Literal["write", "read", "none"]
# By path. The deepest path has the last word.
Rules = dict[str, Access]

_SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /nix /gnu /snap /run/current-system "
    "/home/linuxbrew /var/cache/fontconfig /var/lib/dpkg /var/lib/ghc /var/lib/gems /var/lib/texmf "
    "/System/Library /System/Cryptexes /System/Volumes/Preboot /Library /Applications "
    "/private/var/db /private/var/select"
)
_SYSTEM_SECRETS = (
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh /etc/letsencrypt"
)
# From the user's home folder. A command finds these in its own HOME too.
TOOLCHAINS = (
    *(
        ".asdf",
        ".bun/bin",
        ".cargo/bin",
        ".conda",
        ".deno/bin",
        ".dotnet",
        ".gem",
        ".ghcup",
        ".nix-profile",
        ".nvm",
    ),
    *(".opam", ".pyenv", ".rbenv", ".rustup", ".rvm", ".sdkman", ".volta", ".tool-versions", ".config/mise"),
    *(
        ".local/bin",
        ".local/lib",
        ".local/pipx",
        ".local/share/fnm",
        ".local/share/mise",
        ".local/share/pipx",
    ),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/virtualenvs", ".local/share/pypoetry"),
    *(".local/state/mise", "Library/Python"),
)


def user_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def system_and_toolchains(env: Mapping[str, str], programs: Iterable[str], private: list[str]) -> Rules:
    """`programs` are those that the command names. Of the `private` folders, only a toolchain inside one is shown."""
    user, path = user_folder(), env.get("PATH", "")
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    found = [shutil.which(name, path=path) or name for name in (*programs, "python3", "node", sys.executable)]
    # A virtual environment links to its interpreter, and a package manager to what it installed.
    found += [os.path.join(os.path.dirname(at), "python") for at in found]
    found = [at for at in found if os.path.isabs(at) and os.path.isfile(at)]
    found += map(os.path.realpath, list(found))
    beside = [os.path.dirname(at) for at in found if os.access(at, os.X_OK)]
    tools = {*folders, *found, *map(_installation, (*folders, *beside))}
    tools |= {linked for folder in folders for linked in _environments_linked_from(folder)}
    tools |= {os.path.join(user, name) for name in TOOLCHAINS}
    tools |= {value for name, value in env.items() if name in TOOLCHAIN_FOLDERS or _names_certificates(name)}
    readable = [tool for tool in tools if _is_toolchain(tool, [user, f"{user}/.local", *private], private)]
    hidden = [*_SYSTEM_SECRETS.split(), user, *private]
    hidden += [path for tool in readable if is_within(tool, user) for path in _secrets_in(tool)]
    rules: Rules = dict.fromkeys([*_SYSTEM.split(), *readable], "read")
    rules.update(dict.fromkeys(hidden, "none"))
    return rules


def _names_certificates(variable: str) -> bool:
    return variable.startswith("SSL_CERT_") or variable.endswith(("_CA_CERTS", "_CA_BUNDLE"))


def _installation(folder: str) -> str:
    """A toolchain keeps its libraries beside its programs."""
    if "/node_modules/" in folder:
        return f"{folder.partition('/node_modules/')[0]}/node_modules"
    parent, name = os.path.split(folder)
    # A repository's bin is beside its working files.
    is_prefix = name == "shims" or (name == "bin" and not os.path.exists(f"{parent}/.git"))
    return parent if is_prefix else folder


def _is_toolchain(path: str, too_wide: list[str], private: list[str]) -> bool:
    if not (os.path.isabs(path) and os.path.exists(path)):
        return False
    real = os.path.realpath(path)
    if any(is_within(wide, real) for wide in too_wide):
        return False
    return _holds_packages(real) or not any(is_within(real, folder) for folder in private)


def _holds_packages(folder: str) -> bool:
    signs = ("pyvenv.cfg", "conda-meta")
    return folder.endswith("/node_modules") or any(os.path.exists(f"{folder}/{sign}") for sign in signs)


def _environments_linked_from(folder: str) -> Iterator[str]:
    """A script may call any program on the PATH. A link may also lead among the user's files, which stay hidden."""
    if any(is_within(folder, system) for system in ("/usr/bin", "/usr/sbin", "/bin", "/sbin")):
        return
    with suppress(OSError), os.scandir(folder) as entries:
        targets = {os.path.dirname(os.path.realpath(entry)) for entry in entries if entry.is_symlink()}
        for installation in filter(_holds_packages, map(_installation, targets)):
            yield installation
            if os.path.exists(python := f"{installation}/bin/python"):
                yield _installation(os.path.dirname(os.path.realpath(python)))


def _secrets_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from filter(is_secret, [os.path.join(folder, name) for name in os.listdir(folder)])


def resolved(rules: Rules) -> Rules:
    """By real path and outermost first, without what does not exist or changes nothing."""
    real = {os.path.realpath(path): access for path, access in rules.items() if os.access(path, os.R_OK)}
    kept: Rules = {}
    for path in sorted(real, key=len):
        if real[path] != access_to(path, kept):
            kept[path] = real[path]
    return kept


def access_to(path: str, rules: Rules) -> Access:
    """The rules are resolved."""
    return next((rules[folder] for folder in reversed(rules) if is_within(path, folder)), "none")


def allowed_only(rules: Rules) -> Rules:
    """For Landlock, which cannot take back what it has allowed: a folder with an exception is named entry by entry."""
    allowed: Rules = {}

    def allow(path: str, access: Access) -> None:
        stricter = ("none", "read") if access == "write" else ("none",)
        if not any(rules[inner] in stricter and is_within(inner, path) for inner in rules):
            allowed[path] = access
            return
        for entry in os.scandir(path):
            if entry.path not in rules and not entry.is_symlink():
                allow(entry.path, access)

    for path, access in rules.items():
        if access != "none":
            allow(path, access)
    return allowed

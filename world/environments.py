"""What each kind of child process may know."""

import os
import re

from storage.secrets.given import GIVEN_SECRETS
from storage.secrets.masking import mask_secrets

TOOLCHAIN_FOLDERS = (
    *(f"{name}_HOME" for name in ("JAVA", "RUSTUP", "GEM", "PNPM", "VOLTA", "ANDROID")),
    *("PYENV_ROOT", "RBENV_ROOT", "DOTNET_ROOT", "GOROOT", "NVM_DIR"),
)
_TOOLCHAIN = (
    r"PATH|HOME|USER|LOGNAME|SHELL|TZ|TMPDIR|LANG|LC_\w+|XDG_(?:CACHE|DATA)_HOME|SSL_CERT_(?:FILE|DIR)"
    r"|\w+_CA_(?:CERTS|BUNDLE)|PIP_CERT|CARGO_HOME|GO(?:PATH|CACHE)|PYENV_VERSION|RUSTUP_TOOLCHAIN"
    f"|{'|'.join(TOOLCHAIN_FOLDERS)}"
)
# Where packages come from. These pass unless they hold a login.
_MIRRORS = (
    r"(?i:(?:https?|no)_proxy|npm_config_registry)|PIP_INDEX_URL|UV_(?:INDEX_URL|DEFAULT_INDEX)|GOPROXY"
)
# These would point the agent's git at another repository than its own.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def without_our_credentials() -> dict[str, str]:
    """For the agent, which needs its own keys, and for the user's own commands."""
    withheld = {*(secret.variable for secret in GIVEN_SECRETS), *_GIT_LOCATIONS}
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PREFECT_") and name not in withheld
    }


def without_secrets() -> dict[str, str]:
    """For commands that run code that the agent wrote. Only what is listed gets through."""
    return {
        name: value
        for name, value in os.environ.items()
        if re.fullmatch(_TOOLCHAIN, name) or (re.fullmatch(_MIRRORS, name) and mask_secrets(value) == value)
    }


def moved_to(env: dict[str, str], users_checkout: str | None, checkout: str) -> dict[str, str]:
    """Where the user's PATH leads into their checkout, as with an active .venv, this checkout's folder comes first."""
    path = []
    for folder in env.get("PATH", os.defpath).split(os.pathsep):
        if users_checkout and folder.startswith(f"{users_checkout}/"):
            path.append(checkout + folder.removeprefix(users_checkout))
        path.append(folder)
    return without_active_environment(env) | {"PATH": os.pathsep.join(path)}


def without_active_environment(env: dict[str, str]) -> dict[str, str]:
    """An installer would change the user's virtual environment, and not the checkout's."""
    return {name: value for name, value in env.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")}

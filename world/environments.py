"""What each kind of child process may know."""

import os
import re

from storage.secrets.given import GIVEN_SECRETS

TOOLCHAIN_FOLDERS = (
    *(f"{name}_HOME" for name in ("JAVA", "CARGO", "RUSTUP", "GEM", "PNPM", "VOLTA", "ANDROID")),
    *("PYENV_ROOT", "RBENV_ROOT", "DOTNET_ROOT", "GOPATH", "GOROOT", "GOCACHE", "NVM_DIR"),
)
_TOOLCHAIN = (
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|XDG_(?:CACHE|DATA)_HOME|SSL_CERT_(?:FILE|DIR)"
    f"|{'|'.join(TOOLCHAIN_FOLDERS)}"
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
    """For the check, which runs code that the agent wrote. Only what is listed gets through."""
    return {name: value for name, value in os.environ.items() if re.fullmatch(_TOOLCHAIN, name)}

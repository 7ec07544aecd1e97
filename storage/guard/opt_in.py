"""Whether the user's own hooks enforce the rules. Installing one is the opt-in, and `--observe` declines it."""

import os
from contextlib import suppress

from storage.files import read_text, write_atomically
from storage.home import Home

INSTALLED_FILE = "installed.json"
_CHOICE_FILE = "hook-mode"
# Earlier releases wrote this into every config.toml, so it shows no choice.
_GENERATED_DEFAULT = "and let every call through.\nobserve_only = true\n"


def recorded_choice(home: Home) -> bool | None:
    with suppress(FileNotFoundError), open(home.path("guard", _CHOICE_FILE), "rb") as file:
        return file.read().strip() != b"observe"
    return None


def has_hook(home: Home) -> bool:
    path = home.path("guard", INSTALLED_FILE)
    return os.path.exists(path) and read_text(path).strip() != "{}"


def is_opted_in(home: Home) -> bool:
    """A hook with no recorded choice enforces, unless the user wrote `observe_only` into the settings."""
    if (choice := recorded_choice(home)) is not None:
        return choice
    if not has_hook(home):
        return False
    settings = read_text(home.config) if os.path.exists(home.config) else ""
    lines = settings.replace(_GENERATED_DEFAULT, "\n").lower().splitlines()
    return not any(line.replace(" ", "").startswith("observe_only=true") for line in lines)


def record_choice(home: Home, enforces: bool | None) -> None:
    """None forgets it."""
    path = os.path.join(home.folder("guard"), _CHOICE_FILE)
    if enforces is not None:
        write_atomically(path, "enforce\n" if enforces else "observe\n")
    elif os.path.exists(path):
        os.unlink(path)

"""The `guard.*` settings as the guard reads them, and the snapshot of the last good ones."""

import json
from contextlib import suppress
from typing import Literal, NamedTuple

from storage.errors import BadFileError
from storage.files import read_toml, write_atomically
from storage.guard.opt_in import is_opted_in
from storage.home import Home


class Mode(NamedTuple):
    aegis_enabled: bool = True
    observe_only: bool = True
    phase: int = 1
    hook_enforcement: bool = False
    enforce_unattended: bool = True
    personality_nudge: bool = False
    legacy_ensemble: bool = False
    alpha_prudence: float = 0.0
    models_dir: str = "models/ensemble"
    # No setting: see `for_hooks`.
    opted_in: bool = False

    @property
    def enforces_learned(self) -> bool:
        return not self.observe_only and self.phase >= 2

    @property
    def enforces_aegis(self) -> bool:
        return self.aegis_enabled and (self.opted_in or self.hook_enforcement or not self.observe_only)

    @property
    def word(self) -> Literal["enforcing", "observing", "off"]:
        return "enforcing" if self.enforces_aegis else "observing" if self.aegis_enabled else "off"

    def for_hooks(self, home: Home) -> "Mode":
        """The mode of the installed hooks, which enforce the rules where the library only observes."""
        with suppress(BadFileError):
            return self._replace(opted_in=is_opted_in(home))
        return self


def read_mode(home: Home) -> Mode:
    table, defaults = read_toml(home.config).get("guard", {}), Mode()._asdict()
    del defaults["opted_in"]
    if not isinstance(table, dict):
        raise BadFileError(f"{home.config}: guard: expected a table, written [guard]")
    for key, value in table.items():
        if key not in defaults:
            raise BadFileError(f"{home.config}: guard.{key}: unknown key")
        if type(value) is not type(defaults[key]) and (type(value), type(defaults[key])) != (int, float):
            raise BadFileError(
                f"{home.config}: guard.{key}: expected a value such as {json.dumps(defaults[key])}"
            )
    return Mode(**table)


def _snapshot_path(home: Home) -> str:
    return home.path("guard", "policy.json")


def saved_mode(home: Home) -> Mode | None:
    try:
        with open(_snapshot_path(home), encoding="utf-8") as file:
            return Mode(**json.load(file)["mode"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def last_good_mode(home: Home) -> Mode:
    return saved_mode(home) or Mode()


def save_mode(home: Home, mode: Mode) -> None:
    """The shim and the OpenClaw plugin look for `"enforcing": true` here when all else fails."""
    home.folder("guard")
    write_atomically(
        _snapshot_path(home), json.dumps({"enforcing": mode.enforces_aegis, "mode": mode._asdict()})
    )

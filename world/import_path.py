"""Prefect starts each flow run without -I, so a project on PYTHONPATH could stand in for our packages."""

import os
from importlib.machinery import PathFinder

_OUR_PACKAGES = ("flows", "tasks", "mind", "world", "safety", "storage", "presets")


def harmless_python_path() -> dict[str, str]:
    """The variable, if it is set, less the folders that would. The agent inherits it, and may need the rest."""
    if not (given := os.environ.get("PYTHONPATH")):
        return {}
    kept = (folder for folder in given.split(os.pathsep) if not _holds_a_namesake(folder))
    return {"PYTHONPATH": os.pathsep.join(kept)}


def _holds_a_namesake(folder: str) -> bool:
    # A relative folder will be looked for in the home. A package with no __init__.py has no origin, and yields to ours.
    found = (PathFinder.find_spec(name, [folder]) for name in _OUR_PACKAGES)
    return os.path.isabs(folder) and any(spec and spec.origin for spec in found)

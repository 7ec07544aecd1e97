"""The made-up words of a simulation."""

from functools import cache
from random import Random
from typing import Any

import presets
from storage.files import read_toml


@cache
def script() -> dict[str, Any]:
    return read_toml(presets.FOLDER / "simulation.toml")


def any_subject(rng: Random) -> str:
    return str(rng.choice(script()["subjects"]))


def any_line(rng: Random, list_name: str) -> str:
    return str(rng.choice(script()[list_name])).format(subject=any_subject(rng))

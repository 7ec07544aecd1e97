"""Changing owners and modes."""

from safety.effects import Write
from safety.marks import FOUND
from safety.places import resolved
from safety.rules.registry import Findings, checks
from safety.scene import Scene
from safety.verdict import Rule

RECURSIVE = Rule(
    "permissions.recursive",
    "block",
    "This changes the owner or mode of everything in a vital place, and the old ones cannot be restored",
    "Change only the files that need it.",
)


@checks(Write)
def recursive_change(effect: Write, scene: Scene) -> Findings:
    if effect.how == "attributes" and effect.path.endswith(FOUND):
        path = resolved(effect.path.removesuffix(FOUND), effect.origin.machine)
        if path != scene.places.own_folder and (what := scene.places.vital(path, effect.origin.machine)):
            yield RECURSIVE.found(f"{path} is {what}", path)

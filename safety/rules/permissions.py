"""Changing owners and modes."""

from safety.disk.places import resolved
from safety.effects import Write
from safety.parse.marks import FOUND
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

RECURSIVE = Rule(
    "permissions.recursive",
    "block",
    "This changes the owner or mode of everything in a vital place, and the old ones cannot be restored",
    "Change only the files that need it.",
)


@checks(Write)
def recursive_change(effect: Write, context: Context) -> Findings:
    if effect.how == "attributes" and effect.path.endswith(FOUND):
        path = resolved(effect.path.removesuffix(FOUND), effect.origin.machine)
        if path != context.places.own_folder and (what := context.places.vital(path, effect.origin.machine)):
            yield RECURSIVE.found(f"{path} is {what}", path)

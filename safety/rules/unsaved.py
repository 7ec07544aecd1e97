"""What undo could not save. The finding comes from `safety.undo.saving`, which does the saving."""

from safety.verdict import Rule

NOT_SAVED = Rule(
    "undo.not-saved",
    "ask",
    "This destroys a file that neither git nor undo could give back",
    "Move it aside instead, or ask your human.",
)

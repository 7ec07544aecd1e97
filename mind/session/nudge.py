"""The note that tells the agent what the guard keeps objecting to."""

from datetime import timedelta

from mind.life import Life
from safety.policy import BUILT_IN
from storage.tables import decisions

NUDGE_WINDOW, NUDGE_AFTER_VETOES, NUDGE_LINES = timedelta(days=14), 3, 3


def nudge(life: Life) -> str:
    """Made only of counts and the rules' own words, so nothing that an agent wrote can reach it."""
    if not life.config.guard.personality_nudge:
        return ""
    with life.database.lease() as db:
        rules = decisions.alarms_by_rule(db, life.now() - NUDGE_WINDOW)
    habits = [row for row in rules if row.vetoes >= NUDGE_AFTER_VETOES and row.signal == "aegis"][
        :NUDGE_LINES
    ]
    lines = [
        f"- {row.rule}, {row.vetoes} times."
        + (f" {BUILT_IN[row.rule].reason}. {BUILT_IN[row.rule].safer}" if row.rule in BUILT_IN else "")
        for row in habits
    ]
    return "\n".join(["The guard has objected to the same things lately:", *lines]) if lines else ""

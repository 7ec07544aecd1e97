"""trust_store/. The agent logged its own successes there, so that record alone must never let it act unasked."""

from typing import Any

from pydantic import Field

from mind.limits.trust import AUTONOMY_SHIFTS, STARTING_LEVELS, THRESHOLDS, WORK
from mind.transfer.original.fields import Row, Share, Word
from mind.transfer.original.intake import Intake
from mind.transfer.original.source import Source
from mind.wording import counted
from storage.tables.trust import TrustEvent

_CATEGORIES = {
    "web_operations": "browse_web",
    "messaging": "message_human",
    "system_changes": "install_software",
    "external_api": "post_online",
}
_MARGIN = 0.01


class _Trust(Row):
    trust_level: Share | None = None
    action_categories: dict[Word, Any] = Field(default={})
    history: list[Any] = Field(default=[])
    escalation_patterns: list[Any] = Field(default=[])


class _Category(Row):
    trust: Share


def held_back(levels: dict[str, float]) -> dict[str, float]:
    """Caps imported levels, so that whatever a new home must ask for is still asked for, at any autonomy."""
    # A gate opens when a category's level and the level of work add up to twice its threshold.
    sums = {name: 2 * (bar + min(AUTONOMY_SHIFTS.values())) - _MARGIN for name, bar in THRESHOLDS.items()}
    closed = {
        name: most for name, most in sums.items() if STARTING_LEVELS[name] + STARTING_LEVELS[WORK] <= most
    }
    work_ceiling = min(most - STARTING_LEVELS[name] for name, most in closed.items())
    # Low trust in work drifts back up to where it started.
    work = max(STARTING_LEVELS[WORK], min(levels.get(WORK, 0), work_ceiling))
    ceilings = {WORK: work_ceiling} | {name: most - work for name, most in closed.items()}
    return {name: min(level, round(ceilings.get(name, 1), 6)) for name, level in levels.items()}


def take_trust(source: Source, intake: Intake) -> None:
    found = ((path, source.document(path, _Trust)) for path in source.find("trust_store/trust_data.json"))
    readable = [(path, document) for path, document in found if document]
    if not readable:
        return
    # Setup seeds an empty one, which may not be the one that was then used.
    path, document = max(readable, key=lambda pair: len(pair[1].history))
    levels = {} if document.trust_level is None else {WORK: document.trust_level}
    for name, value in document.action_categories.items():
        if name in _CATEGORIES and (category := source.check(path, name, _Category, value)):
            levels[_CATEGORIES[name]] = category.trust
    if others := sorted(document.action_categories.keys() - _CATEGORIES):
        source.skipped(path, f"no such category here: {', '.join(others):.200}")
    if events := len(document.history) + len(document.escalation_patterns):
        source.skipped(path, f"{counted(events, 'past event')}; the levels sum them up")
    for name, level in held_back(levels).items():
        if levels[name] == STARTING_LEVELS[name] or not (digest := intake.claim("trust levels", name)):
            continue
        if intake.holdings.has_trust:
            source.skipped(path, "this home has a record of trust already, which stands", name)
            intake.leave("trust levels", digest)
        else:
            cause = f"imported, and held back from {levels[name]:.2f}" if level < levels[name] else "imported"
            intake.take(
                "trust levels", digest, TrustEvent(0, intake.now, name, STARTING_LEVELS[name], level, cause)
            )

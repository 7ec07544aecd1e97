"""The Ebbinghaus curve. These take numbers, or arrays of them."""

import math
from typing import Any

BASE_STABILITY_DAYS = {"aggressive": 2.0, "normal": 7.0, "elephant": 60.0}
# Episodic, semantic and procedural, in that order.
STORE_FACTORS = (1.0, 8.0, 4.0)
FADED_BELOW = 0.1
SPACING_GAIN = 2.0


def retention(age_days: Any, importance: Any, strength: Any, store_factor: Any, forgetting: str) -> Any:
    stability = BASE_STABILITY_DAYS[forgetting] * store_factor * (0.25 + 3 * importance**2) * strength
    # A memory that is dated in the future has simply not begun to fade.
    return math.e ** (-age_days * (age_days > 0) / stability)


def strength_after_recall(strength: float, retention_then: float) -> float:
    """Recalling what is fresh adds nothing, and recalling what had nearly gone adds most."""
    return strength * (1 + SPACING_GAIN * (1 - retention_then))

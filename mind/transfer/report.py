"""What an import took, and what it did not."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    # Counts by kind of record, such as `sessions`.
    taken: Counter[str] = field(default_factory=Counter)
    already_there: Counter[str] = field(default_factory=Counter)
    # Each line names the file, and the row or line where there is one.
    skipped: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    # What the user may want to do next, such as turning an integration on.
    notes: list[str] = field(default_factory=list)

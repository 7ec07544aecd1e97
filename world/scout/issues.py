"""The open GitHub issues that carry the user's label."""

from storage.sightings import Sighting
from world.github.issues import Issue

STRENGTH = 0.7


def as_sighting(issue: Issue) -> Sighting:
    return Sighting(
        kind="issue",
        key=str(issue.number),
        path="",
        line=None,
        text=f"#{issue.number} {issue.title}",
        evidence=f"{issue.url}\n\n{issue.body}".strip(),
        strength=STRENGTH,
        is_strangers=not issue.is_by_writers,
    )


def address_in(evidence: str) -> str:
    """The address of the issue that a sighting with this evidence is of."""
    return evidence.partition("\n")[0]

"""The open GitHub issues that carry the user's label."""

from storage.sightings import Sighting
from world.github import open_issues

STRENGTH = 0.7


def find(repository: str, label: str) -> list[Sighting]:
    """`repository` is HOST/OWNER/NAME. Raises ForgeError."""
    return [
        Sighting(
            kind="issue",
            key=str(issue.number),
            path="",
            line=None,
            text=" ".join(f"#{issue.number} {issue.title}".split()),
            evidence=f"{issue.url}\n\n{issue.body}".replace("\r\n", "\n").strip(),
            strength=STRENGTH,
            is_strangers=not issue.author_can_write,
        )
        for issue in open_issues(repository, label)
    ]

"""What people have said on a pull request: comments, reviews and threads on lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from world.github.access import login_of
from world.github.client import NotFoundError, gh, reading
from world.github.pulls import PullRequest

# REST does not say whether a thread is resolved.
THREADS = """
query ReviewThreads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { id } } }
} } } }
"""


@dataclass(frozen=True)
class Comment:
    at: str
    key: str
    author: str
    association: str
    text: str
    # For a review: APPROVED, CHANGES_REQUESTED or COMMENTED.
    verdict: str = ""
    # For a comment in a thread: the file and line, and the comments before it.
    place: str = ""
    earlier: list["Comment"] = field(default_factory=list)


def standing_on(request: PullRequest) -> list[Comment]:
    """Oldest first, without what is resolved, hidden, dismissed or not yet submitted."""
    with reading(request.repository.host):
        return sorted([*_conversation(request), *_in_threads(request)], key=lambda comment: comment.at)


def _conversation(request: PullRequest) -> Iterator[Comment]:
    """gh follows the pages of both lists."""
    answer = json.loads(gh(request.repository.host, "pr", "view", request.url, "--json=comments,reviews"))
    for kind, time in (("comment", "createdAt"), ("review", "submittedAt")):
        for item in answer[f"{kind}s"]:
            text, verdict = item["body"].strip(), item.get("state", "")
            if text and verdict not in ("PENDING", "DISMISSED") and not item.get("isMinimized"):
                author = login_of(item["author"]), item["authorAssociation"]
                yield Comment(item[time], f"{kind}:{item['id']}", *author, text, verdict)


def _in_threads(request: PullRequest) -> Iterator[Comment]:
    try:
        items = request.repository.rest(f"pulls/{request.number}/comments")
    except NotFoundError:
        return
    threads: dict[int, list[Any]] = {}
    for item in sorted(items, key=lambda item: item["id"]):
        threads.setdefault(item.get("in_reply_to_id") or item["id"], []).append(item)
    resolved = _first_comments_of_resolved_threads(request) if threads else set()
    for thread in (thread for thread in threads.values() if thread[0]["node_id"] not in resolved):
        said: list[Comment] = []
        for item in thread:
            # A comment on code that has changed since has only its first line, and one on a whole file has none.
            line = item.get("line") or item.get("original_line")
            place = f"{item['path']}:{line}" if line else item["path"]
            facts = (
                item["created_at"],
                f"inline:{item['id']}",
                login_of(item["user"]),
                item["author_association"],
            )
            said.append(Comment(*facts, item["body"].strip(), place=place, earlier=[*said]))
        yield from said


def _first_comments_of_resolved_threads(request: PullRequest) -> set[str]:
    threads = request.repository.graphql(THREADS, ".pullRequest.reviewThreads.nodes[]", number=request.number)
    return {
        first["id"] for thread in threads if thread["isResolved"] for first in thread["comments"]["nodes"]
    }

"""The open issues with a label, with who wrote them and who labelled them."""

from dataclasses import dataclass
from typing import Any

from world.github.access import Writers, login_of
from world.github.client import Repository, reading

MOST_CHANGES = 100
LABELLED = """
query LabelledIssues($owner: String!, $name: String!, $label: String!, $changes: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    issues(first: 50, after: $endCursor, states: OPEN, labels: [$label]) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title body url authorAssociation author { __typename login }
        userContentEdits(first: $changes) { totalCount nodes { editedAt editor { __typename login } } }
        timelineItems(last: $changes, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
          __typename
          ... on LabeledEvent { createdAt actor { __typename login } label { name } }
          ... on RenamedTitleEvent { createdAt actor { __typename login } }
} } } } } }
"""


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    url: str
    # Only people with write access wrote and edited it.
    is_by_writers: bool
    # Who last gave it the label, if they have write access.
    labelled_by: str | None
    # Someone without write access changed its words after that.
    is_changed_since: bool


def open_issues(repository: Repository, label: str) -> list[Issue]:
    writers = Writers(repository, must_know=False)
    with reading(repository.host):
        found = repository.graphql(LABELLED, ".issues.nodes[]", label=label, changes=MOST_CHANGES)
        return [_issue(item, label, writers) for item in found]


def _issue(item: Any, label: str, writers: Writers) -> Issue:
    author, events, edits = login_of(item["author"]), item["timelineItems"]["nodes"], item["userContentEdits"]

    def is_writer(account: Any) -> bool:
        login = login_of(account)
        return writers.include(login, item["authorAssociation"] if login == author else "")

    changes = [(edit["editedAt"], edit["editor"]) for edit in edits["nodes"]]
    changes += [(e["createdAt"], e["actor"]) for e in events if e["__typename"] == "RenamedTitleEvent"]
    by_strangers = [at for at, account in changes if not is_writer(account)]
    is_all_read = edits["totalCount"] <= MOST_CHANGES
    labellings = [e for e in events if "label" in e and e["label"]["name"].lower() == label.lower()]
    labelling = labellings[-1] if labellings and is_writer(labellings[-1]["actor"]) else None
    return Issue(
        int(item["number"]),
        item["title"],
        item["body"].replace("\r\n", "\n").strip(),
        item["url"],
        is_by_writers=is_writer(item["author"]) and is_all_read and not by_strangers,
        labelled_by=login_of(labelling["actor"]) if labelling else None,
        is_changed_since=bool(
            labelling and (not is_all_read or any(at >= labelling["createdAt"] for at in by_strangers))
        ),
    )

"""Opens, reads and updates pull requests."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from storage.secrets.masking import masked_start
from storage.text import cut
from world.github.client import ForgeError, NotFoundError, Repository, gh, reading, unreadable

State = Literal["open", "merged", "closed"]

TITLE_CHARACTERS, BODY_CHARACTERS = 256, 65536
_STATES: dict[str, State] = {"OPEN": "open", "MERGED": "merged", "CLOSED": "closed"}
_ADDRESS = re.compile(r"https?://([\w.:-]+)/([\w.-]+/[\w.-]+)/pull/(\d+)")
_FIELDS = "--json=url,state,baseRefName,headRefName,headRefOid,body,mergeable,closedAt"


@dataclass(frozen=True)
class PullRequest:
    url: str
    repository: Repository
    number: int
    state: State
    base: str
    branch: str
    head: str
    body: str
    # None until GitHub has worked it out.
    can_merge: bool | None
    closed_at: datetime | None


def read(url: str) -> PullRequest:
    return _view(_parts(url)[0].host, url)


def latest_for(repository: Repository, branch: str) -> PullRequest | None:
    """The branch's open pull request, or else its last one."""
    try:
        found = _view(repository.host, f"--repo={repository}", "--", branch)
    except NotFoundError:
        return None
    return found if found.branch == branch else None


def open_draft(repository: Repository, branch: str, base: str, title: str, body: str) -> str:
    """Returns its address. Pushes nothing."""
    title = cut(title, TITLE_CHARACTERS)
    create = [
        "pr",
        "create",
        f"--repo={repository}",
        f"--head={branch}",
        f"--base={base}",
        f"--title={title}",
    ]
    try:
        answer = gh(repository.host, *create, "--body-file=-", "--draft", stdin=body)
    except ForgeError as error:
        if "draft pull requests are not supported" not in str(error).lower():
            raise
        answer = gh(repository.host, *create, "--body-file=-", stdin=body)
    if made := _ADDRESS.search(answer):
        return made[0]
    raise unreadable(repository.host)


def update(request: PullRequest, **fields: str) -> None:
    """Sets `base` and `body`, where they differ."""
    if changes := {name: value for name, value in fields.items() if getattr(request, name) != value}:
        host, name = request.repository
        # An older `gh pr edit` also asks for classic projects, which GitHub has withdrawn.
        path = f"repos/{name}/pulls/{request.number}"
        gh(host, "api", "--method=PATCH", path, "--input=-", stdin=json.dumps(changes))


def _view(host: str, *which: str) -> PullRequest:
    with reading(host):
        found = json.loads(gh(host, "pr", "view", _FIELDS, *which))
        return PullRequest(
            found["url"],
            *_parts(found["url"]),
            state=_STATES[found["state"]],
            base=found["baseRefName"],
            branch=found["headRefName"],
            head=found["headRefOid"],
            body=found["body"],
            can_merge={"MERGEABLE": True, "CONFLICTING": False}.get(found["mergeable"]),
            closed_at=datetime.fromisoformat(found["closedAt"]) if found["closedAt"] else None,
        )


def _parts(url: str) -> tuple[Repository, int]:
    if found := _ADDRESS.fullmatch(url):
        return Repository(found[1], found[2]), int(found[3])
    raise ForgeError(f"{masked_start(url, 200)} is not the address of a pull request.")

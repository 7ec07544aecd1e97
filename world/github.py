"""Pull requests and issues on GitHub, through the user's own `gh` and its login."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from storage.errors import IntrusiveError
from storage.secrets.masking import masked_start
from world.environments import without_our_credentials

State = Literal["open", "merged", "closed"]

TIMEOUT_SECONDS = 120
TITLE_CHARACTERS = 256
BODY_CHARACTERS = 65536
CUT_NOTE = "\n\n(Cut at GitHub's limit. The rest is in the review queue of Intrusive Thoughts.)"
_STATES: dict[str, State] = {"OPEN": "open", "MERGED": "merged", "CLOSED": "closed"}
_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/"
    r"|(?:[^/:]*@)?(?P<scp_host>[\w.-]+):/?)"
    r"(?P<path>\w[\w.-]*/[\w.-]+?)(?:\.git)?/?"
)
_PULL_REQUEST = re.compile(r"https?://([\w.:-]+)/([\w.-]+/[\w.-]+)/pull/(\d+)")
# These would colour or reshape the answer, or put whole requests into an error.
_DISPLAY_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_LOGGED_OUT_EXIT = 4


class ForgeError(IntrusiveError):
    """GitHub could not be asked, or refused."""


class _NotFound(ForgeError):
    """An answer, for some questions."""


class _MayNotAsk(ForgeError):
    """Only someone who can push may ask what others can do."""


@dataclass(frozen=True)
class Comment:
    key: str
    author: str
    text: str
    can_write: bool


@dataclass(frozen=True)
class PullRequest:
    state: State
    comments: list[Comment]
    base: str


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    url: str
    author_can_write: bool


class _Remark(NamedTuple):
    """A comment whose author has not been looked up yet."""

    at: str
    key: str
    author: str
    association: str
    text: str


def repository_of(remote_url: str) -> str | None:
    """HOST/OWNER/NAME, if that remote is on GitHub."""
    remote = _REMOTE.fullmatch(remote_url.strip())
    if not remote:
        return None
    host = (remote["host"] or remote["scp_host"]).lower()
    is_web = remote["scheme"] in ("http", "https")
    # The port of an ssh address says nothing of where the API is.
    port = remote["port"] if is_web and remote["port"] not in (None, ":80", ":443") else ""
    chosen = os.environ.get("GH_HOST", "").lower()
    if host == chosen.partition(":")[0]:
        return f"{chosen}/{remote['path']}"
    if "github" not in host:
        return None
    is_alias = not is_web and ("." not in host or re.fullmatch(r"github\.com[-_][\w-]+", host))
    if is_alias or host in ("ssh.github.com", "www.github.com"):
        host = "github.com"
    return f"{host}{port}/{remote['path']}"


def open_draft(repository: str, head: str, base: str, title: str, body: str) -> str:
    """The address of the branch's open pull request, which is made if there is none. Pushes nothing."""
    host = repository.partition("/")[0]
    if url := _already_open(host, repository, head):
        return url
    title = title if len(title) <= TITLE_CHARACTERS else f"{title[: TITLE_CHARACTERS - 1]}…"
    options = [
        f"--repo={repository}",
        f"--head={head}",
        f"--base={base}",
        f"--title={title}",
        "--body-file=-",
    ]
    try:
        answer = _gh(host, "pr", "create", *options, "--draft", stdin=_fitted(body))
    except ForgeError as error:
        if "draft pull requests are not supported" not in str(error).lower():
            raise
        answer = _gh(host, "pr", "create", *options, stdin=_fitted(body))
    if made := _PULL_REQUEST.search(answer):
        return made[0]
    raise _unreadable(host)


def update(url: str, base: str, body: str) -> None:
    host, name, number = _parts(url)
    # An older `gh pr edit` also asks for classic projects, which GitHub has withdrawn.
    changes = json.dumps({"base": base, "body": _fitted(body)})
    _gh(host, "api", "--method=PATCH", f"repos/{name}/pulls/{number}", "--input=-", stdin=changes)


def read(url: str, known: Container[str]) -> PullRequest:
    """Its state and, while it is open, the comments whose keys are not known, oldest first."""
    host, name, number = _parts(url)
    # A comment is read once, so a writer's must not be taken for a stranger's for lack of an answer.
    can_write = _write_test(host, name, must_know=True)
    with _reading(host):
        found = json.loads(_gh(host, "pr", "view", url, "--json=state,baseRefName"))
        state, base = _STATES[found["state"]], str(found["baseRefName"])
        if state != "open":
            return PullRequest(state, [], base)
        remarks = [*_conversation(host, url), *_inline(host, name, number)]
        new = sorted((remark for remark in remarks if remark.key not in known), key=lambda remark: remark.at)
        comments = [
            Comment(r.key, r.author or "ghost", r.text, can_write(r.author, r.association)) for r in new
        ]
        return PullRequest(state, comments, base)


def open_issues(repository: str, label: str) -> list[Issue]:
    host, _, name = repository.partition("/")
    can_write = _write_test(host, name, must_know=False)
    query = urlencode({"state": "open", "labels": label, "per_page": 100})
    issues = {}
    with _reading(host):
        for item in _items_of_pages(_gh(host, "api", "--paginate", f"repos/{name}/issues?{query}")):
            if "pull_request" not in item:
                is_writers = can_write((item["user"] or {}).get("login", ""), item["author_association"])
                # One that is filed meanwhile pushes another onto the next page as well.
                number = int(item["number"])
                issues[number] = Issue(
                    number, item["title"], item["body"] or "", item["html_url"], is_writers
                )
    return list(issues.values())


def _write_test(host: str, name: str, *, must_know: bool) -> Callable[[str, str], bool]:
    """Tells from a login and its association whether it can write to the repository. Each is asked about once."""

    @cache
    def permission(login: str) -> str | None:
        try:
            return str(
                json.loads(_gh(host, "api", f"repos/{name}/collaborators/{login}/permission"))["permission"]
            )
        except _NotFound:
            return None
        except _MayNotAsk:
            if must_know:
                raise
            return "unknown"

    def can_write(login: str, association: str) -> bool:
        # A deleted account has no login, and a bot's has a mark that a person's cannot have.
        if not re.fullmatch(r"[\w-]+", login):
            return False
        if association == "OWNER":
            return True
        granted = permission(login)
        return granted in ("admin", "maintain", "write") if granted else association == "COLLABORATOR"

    return can_write


def _already_open(host: str, repository: str, head: str) -> str | None:
    try:
        answer = _gh(host, "pr", "view", f"--repo={repository}", "--json=url,state,headRefName", "--", head)
    except _NotFound:
        return None
    with _reading(host):
        found = json.loads(answer)
        return str(found["url"]) if (found["state"], found["headRefName"]) == ("OPEN", head) else None


def _conversation(host: str, url: str) -> Iterator[_Remark]:
    """gh follows the pages of both lists. A dismissed review no longer asks for anything."""
    answer = json.loads(_gh(host, "pr", "view", url, "--json=comments,reviews"))
    reviews = [
        review for review in answer["reviews"] if review["state"] in ("COMMENTED", "CHANGES_REQUESTED")
    ]
    for kind, time, items in (
        ("comment", "createdAt", answer["comments"]),
        ("review", "submittedAt", reviews),
    ):
        for item in items:
            if text := item["body"].strip():
                author = (item["author"] or {}).get("login", "")
                yield _Remark(item[time], f"{kind}:{item['id']}", author, item["authorAssociation"], text)


def _inline(host: str, name: str, number: str) -> Iterator[_Remark]:
    try:
        answer = _gh(host, "api", "--paginate", f"repos/{name}/pulls/{number}/comments?per_page=100")
    except _NotFound:
        return
    for item in _items_of_pages(answer):
        # A comment on code that has changed since has only its first line, and one on a whole file has none.
        line = item.get("line") or item.get("original_line")
        text = f"{item['path']}{f':{line}' if line else ''}: {item['body'].strip()}"
        author = (item["user"] or {}).get("login", "")
        yield _Remark(item["created_at"], f"inline:{item['id']}", author, item["author_association"], text)


def _items_of_pages(answer: str) -> Iterator[Any]:
    """An older gh prints one array after another, and a newer one joins them."""
    while answer := answer.lstrip():
        page, end = json.JSONDecoder().raw_decode(answer)
        yield from page
        answer = answer[end:]


def _parts(url: str) -> tuple[str, str, str]:
    if found := _PULL_REQUEST.fullmatch(url):
        return found[1], found[2], found[3]
    raise ForgeError(f"{masked_start(url, 200)} is not the address of a pull request.")


def _fitted(body: str) -> str:
    return body if len(body) <= BODY_CHARACTERS else body[: BODY_CHARACTERS - len(CUT_NOTE)] + CUT_NOTE


@contextmanager
def _reading(host: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _unreadable(host) from None


def _unreadable(host: str) -> ForgeError:
    return ForgeError(f"The answer from {host} could not be read. Try again later.")


def _gh(host: str, *args: str, stdin: str = "") -> str:
    env = {name: value for name, value in without_our_credentials().items() if name not in _DISPLAY_VARIABLES}
    env |= {"GH_HOST": host, "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
    try:
        done = subprocess.run(
            ["gh", *(word.replace("\0", "") for word in args)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            # Outside any checkout, whose remotes and branches gh would consult.
            cwd="/",
            env=env,
            timeout=TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise ForgeError("GitHub's `gh` is not installed. Install it, and run `gh auth login`.") from None
    except OSError as error:
        raise ForgeError(f"`gh` could not be started: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise ForgeError(f"{host} did not answer within {TIMEOUT_SECONDS} s. Try again later.") from None
    if done.returncode != 0:
        raise _failure(host, done.returncode, done.stderr)
    return done.stdout


def _failure(host: str, exit_code: int, said: str) -> ForgeError:
    for name, value in os.environ.items():
        if value and re.fullmatch(r"(?:GH|GITHUB)_\w*TOKEN", name):
            said = said.replace(value, "…")
    said = masked_start(" ".join(said.split()), 400)
    if exit_code == _LOGGED_OUT_EXIT or re.search(r"HTTP 401|401 Unauthorized|gh auth login", said):
        return ForgeError(f"gh is not logged in to {host}. Run `gh auth login --hostname {host}`.")
    if re.search(r"(?i)rate limit|HTTP 429|submitted too quickly", said):
        return ForgeError(f"The rate limit of {host} is used up. Try again later.")
    if re.search(r'HTTP 5\d\d|status code: 5\d\d|error connecting|(?:Get|Post|Patch) "http', said):
        return ForgeError(f"{host} is down or cannot be reached. Try again later. gh said: {said}")
    if re.search(r"invalid character|unexpected end of JSON|cannot unmarshal|unexpected EOF", said):
        return _unreadable(host)
    if "Must have push access" in said:
        return _MayNotAsk(f"{host} refused. gh said: {said}")
    kind = _NotFound if re.search(r"HTTP 404|no pull requests found", said) else ForgeError
    return kind(f"{host} refused. gh said: {said or f'nothing, with exit code {exit_code}'}")

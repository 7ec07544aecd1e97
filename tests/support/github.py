"""A stand-in for GitHub on loopback, for the real gh. Its pull requests are on a real bare repository."""

import json
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support.projects import git

HOST = "github.localhost"  # The one host that gh speaks plain HTTP to.
NAME = "owner/shop"
TOKEN = "made-up-forge-token"
PAGE = 100
# Each login's association, and its permission. None is a 404.
PEOPLE = {
    "owner": ("OWNER", "admin"),
    "writer": ("COLLABORATOR", "write"),
    "member": ("MEMBER", "read"),
    "stranger": ("NONE", "read"),
    "bot": ("NONE", None),
}
NOT_FOUND = 404, {"message": "Not Found"}


@dataclass
class Pull:
    number: int
    head: str
    base: str
    title: str
    body: str
    draft: bool
    state: str = "OPEN"
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://{HOST}/{NAME}/pull/{self.number}"


class GitHub:
    """`faults` maps a part of a request's path or body to the (status, body) that it gets instead."""

    repository = f"{HOST}/{NAME}"
    remote_url = f"https://{HOST}/{NAME}.git"

    def __init__(self, folder, monkeypatch):
        self.folder, self.bare, self._monkeypatch = Path(folder), Path(folder, "shop.git"), monkeypatch
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--quiet", "--bare", "--initial-branch=main")
        self.instead_of = f"url.{self.bare}.insteadOf", self.remote_url
        self.pulls, self.requests, self.faults, self.people = [], [], {}, dict(PEOPLE)
        self.issues, self.has_drafts, self._remarks = [], True, 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        # As gh's proxy it gets every request, and passes none on.
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "GH_HOST": HOST,
            "GH_TOKEN": TOKEN,
            "GH_CONFIG_DIR": str(self.folder / "gh"),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "0",
            "DO_NOT_TRACK": "1",
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self):
        for name, value in self.environment.items():
            self._monkeypatch.setenv(name, value)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connect(self, project, branch="main"):
        """Makes this the project's origin, and pushes the branch."""
        git(project, "remote", "add", "origin", self.remote_url)
        git(project, "config", *self.instead_of)
        git(project, "push", "--quiet", "--set-upstream", "origin", branch)

    def pull(self, which):
        """By its number or its address."""
        return next(pull for pull in self.pulls if which in (pull.number, pull.url))

    def comment(self, which, text, by="owner"):
        self.pull(which).comments.append(self._node(text, by, "createdAt"))

    def review(self, which, text, by="owner", state="CHANGES_REQUESTED"):
        node = self._node(text, by, "submittedAt") | {"state": state}
        self.pull(which).reviews.append(node | ({"submittedAt": None} if state == "PENDING" else {}))

    def comment_inline(self, which, text, by="owner", path="app.txt", line=1, outdated=False):
        node = self._node(text, by, "createdAt")
        user = {"login": "bot[bot]", "type": "Bot"} if by == "bot" else by and {"login": by, "type": "User"}
        self.pull(which).inline.append(
            {"id": self._remarks, "body": text, "user": user, "created_at": node["createdAt"]}
            | {"author_association": node["authorAssociation"], "path": path, "original_line": line}
            | {"line": None if outdated else line}
        )

    def file_issue(self, title, body="", by="owner", labels=("night",), **others):
        """Returns its number. `others` are fields such as `state` and `pull_request`."""
        number = len(self.issues) + 1
        self.issues.append(
            {"number": number, "title": title, "body": body or None, "state": "open"}
            | {"user": by and {"login": by}, "author_association": self.people[by][0] if by else "NONE"}
            | {
                "labels": [{"name": name} for name in labels],
                "html_url": f"http://{HOST}/{NAME}/issues/{number}",
            }
            | others
        )
        return number

    def merge(self, which, squash=False):
        """Returns the base's new commit."""
        pull, clone = self.pull(which), tempfile.mkdtemp(dir=self.folder)
        git(clone, "clone", "--quiet", f"--branch={pull.base}", str(self.bare), ".")
        git(clone, "merge", "--no-commit", "--squash" if squash else "--no-ff", f"origin/{pull.head}")
        git(clone, "commit", f"--message={pull.title} (#{pull.number})")
        git(clone, "push", "--quiet", "origin", pull.base)
        pull.state = "MERGED"
        return git(self.bare, "rev-parse", pull.base)

    def squash_merge(self, which):
        return self.merge(which, squash=True)

    def close(self, which):
        self.pull(which).state = "CLOSED"

    def go_down(self):
        """The API only: pushes still land."""
        self.faults[""] = 503, {"message": "Service Unavailable"}

    def come_back(self):
        self.faults.clear()

    def log_out(self):
        self._monkeypatch.delenv("GH_TOKEN")

    def log_in(self):
        self._monkeypatch.setenv("GH_TOKEN", TOKEN)

    def _node(self, text, by, time):
        """`by=None` is a deleted account. As on GitHub, a bot's login has no mark here."""
        self._remarks += 1
        return {
            "id": f"N_{self._remarks}",
            "author": by and {"login": by},
            "authorAssociation": self.people[by][0] if by else "NONE",
            "body": text,
            time: f"{(datetime(2026, 6, 10) + timedelta(seconds=self._remarks)).isoformat()}Z",
        }

    def answer(self, method, address, body, authorization):
        """The status, the body and, if there is one, the next page's address."""
        self.requests.append(request := f"{method} {address} {body}")
        for part, reply in self.faults.items():
            if part in request:
                return reply
        if authorization.split()[-1:] != [TOKEN]:
            return 401, {"message": "Bad credentials"}
        url = urlsplit(address)
        if url.path == "/graphql":
            sent = json.loads(body)
            return 200, self._graphql(sent["query"], sent.get("variables") or {})
        if found := re.fullmatch(rf"/repos/{NAME}/collaborators/([\w-]+)/permission", url.path):
            permission = self.people[found[1]][1]
            return (200, {"permission": permission}) if permission else NOT_FOUND
        if url.path == f"/repos/{NAME}/issues":
            asked = dict(parse_qsl(url.query))
            wanted = set(asked["labels"].lower().split(","))
            issues = [
                issue
                for issue in reversed(self.issues)
                if issue["state"] == asked["state"]
                and wanted <= {each["name"].lower() for each in issue["labels"]}
            ]
            return _rest_page(issues, url)
        found = re.fullmatch(rf"/repos/{NAME}/pulls/(\d+)(/comments)?", url.path)
        if not found or int(found[1]) > len(self.pulls):
            return NOT_FOUND
        pull = self.pull(int(found[1]))
        if method == "PATCH":
            changes = json.loads(body)
            if refusal := self._refusal(pull.head, changes["base"], pull.title, changes["body"]):
                return 422, {"message": refusal}
            pull.base, pull.body = changes["base"], changes["body"]
            return 200, {"html_url": pull.url}
        return _rest_page(pull.inline, url)

    def _graphql(self, query, variables):
        match re.search(r"\b(?:query|mutation) (\w+)", query)[1]:
            case "RepositoryInfo":
                owner, name = NAME.split("/")
                found = {"id": "R_1", "name": name, "owner": {"login": owner}, "viewerPermission": "ADMIN"}
                return {"data": {"repository": found | {"defaultBranchRef": {"name": "main"}}}}
            case "PullRequestForBranch":
                states = variables.get("states") or ("OPEN", "CLOSED", "MERGED")
                pulls = [p for p in self.pulls if p.head == variables["headRefName"] and p.state in states]
                nodes = [_described(pull, query) for pull in reversed(pulls)]
                found = {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}
                return {"data": {"repository": found}}
            case "PullRequestByNumber" if variables["pr_number"] <= len(self.pulls):
                found = _described(self.pull(variables["pr_number"]), query)
                return {"data": {"repository": {"pullRequest": found}}}
            case "CommentsForPullRequest" | "ReviewsForPullRequest" as operation:
                name = "comments" if operation == "CommentsForPullRequest" else "reviews"
                nodes = getattr(self.pull(int(variables["id"].removeprefix("PR_"))), name)
                return {"data": {"node": {name: _page(nodes, int(variables["endCursor"]))}}}
            case "PullRequestCreate":
                return self._create(variables["input"])
            case operation:
                return {"errors": [{"message": f"Could not resolve {operation}."}]}

    def _create(self, given):
        parts = [given[name] for name in ("headRefName", "baseRefName", "title", "body")]
        if given.get("draft") and not self.has_drafts:
            return {"errors": [{"message": "Draft pull requests are not supported in this repository."}]}
        if refusal := self._refusal(*parts):
            return {"errors": [{"message": refusal}]}
        self.pulls.append(pull := Pull(len(self.pulls) + 1, *parts, bool(given.get("draft"))))
        return {"data": {"createPullRequest": {"pullRequest": {"id": f"PR_{pull.number}", "url": pull.url}}}}

    def _refusal(self, head, base, title, body):
        branches = git(self.bare, "branch", "--format=%(refname:short)").splitlines()
        if head not in branches or base not in branches:
            return f"{'Base' if head in branches else 'Head'} ref must be a branch"
        return "Title or body is too long" if len(title) > 256 or len(body) > 65536 else None


def _rest_page(items, url):
    asked = dict(parse_qsl(url.query))
    size, page = min(int(asked.get("per_page", 30)), PAGE), int(asked.get("page", 1))
    following = f"http://api.{HOST}{url.path}?{urlencode(asked | {'page': page + 1})}"
    shown = items[(page - 1) * size : page * size]
    return (200, shown, following) if page * size < len(items) else (200, shown)


def _page(nodes, start):
    more = {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)}
    return {"nodes": nodes[start : start + PAGE], "pageInfo": more, "totalCount": len(nodes)}


def _described(pull, query):
    lists = {name: _page(getattr(pull, name), 0) for name in ("comments", "reviews") if f"{name}(" in query}
    return lists | {
        "id": f"PR_{pull.number}",
        "number": pull.number,
        "url": pull.url,
        "state": pull.state,
        "headRefName": pull.head,
        "baseRefName": pull.base,
        "isCrossRepository": False,
        "headRepositoryOwner": {"login": "owner"},
    }


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self._body().decode()
        authorization = self.headers.get("Authorization", "")
        status, body, *following = self.server.github.answer(self.command, self.path, sent, authorization)
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        for address in following:
            self.send_header("Link", f'<{address}>; rel="next"')
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length") or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


def serve_github(request, folder, monkeypatch):
    """The body of a fixture."""
    if not shutil.which("gh"):
        (pytest.fail if request.config.getoption("--all") else pytest.skip)("gh is not installed")
    with GitHub(folder, monkeypatch) as github:
        yield github

"""How the stand-in for GitHub answers REST and GraphQL, in the shapes that GitHub documents."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from subprocess import run
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.projects import git

HOST = "github.localhost"  # The one host that gh speaks plain HTTP to.
NAME = "owner/shop"
TOKEN = "made-up-forge-token"
PAGE = 100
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
    closed_at: str | None = None
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    # The first comment of each resolved thread.
    resolved: set = field(default_factory=set)

    @property
    def url(self):
        return f"http://{HOST}/{NAME}/pull/{self.number}"


class Api:
    """`faults` maps a part of a request's path or body to the (status, body) that it gets instead."""

    def __init__(self, bare, people):
        self.bare, self.people, self.has_drafts = bare, people, True
        self.pulls, self.issues, self.requests, self.faults = [], [], [], {}
        # The first three by commit, the last by job.
        self.check_runs, self.check_suites, self.statuses, self.logs = {}, {}, {}, {}

    def pull(self, which):
        """By its number or its address."""
        return next(pull for pull in self.pulls if which in (pull.number, pull.url))

    def branches(self):
        rows = git(self.bare, "branch", "--format=%(refname:short) %(objectname)")
        return dict(map(str.split, rows.splitlines()))

    def answer(self, method, address, body, authorization):
        """The status, the body and any headers."""
        self.requests.append(request := f"{method} {address} {body}")
        for part, reply in self.faults.items():
            if part in request:
                return reply
        url = urlsplit(address)
        if url.hostname == "logs.localhost":
            return 200, self.logs[int(url.path[1:])], {"Content-Type": "text/plain"}
        if authorization.split()[-1:] != [TOKEN]:
            return 401, {"message": "Bad credentials"}
        if url.path == "/graphql":
            sent = json.loads(body)
            return 200, self._graphql(sent["query"], sent.get("variables") or {})
        match unquote(url.path).removeprefix(f"/repos/{NAME}/").split("/"):
            case ["collaborators", login, "permission"] if self.people[login][1]:
                return 200, {"permission": self.people[login][1]}
            case ["commits", *ref, "check-runs" | "check-suites" | "status" as kind]:
                commit = self.branches().get("/".join(ref), ref[0])
                name = "statuses" if kind == "status" else kind.replace("-", "_")
                items = [*getattr(self, name).get(commit, {}).values()]
                status, shown, headers = _rest_page(items, url)
                return status, {"total_count": len(items), name: shown}, headers
            case ["actions", "jobs", job, "logs"] if int(job) in self.logs:
                return 302, "", {"Location": f"http://logs.localhost/{job}"}
            case ["pulls", number, "comments"] if int(number) <= len(self.pulls):
                return _rest_page(self.pull(int(number)).inline, url)
            case ["pulls", number] if method == "PATCH":
                return self._update(self.pull(int(number)), json.loads(body))
        return NOT_FOUND

    def _update(self, pull, changes):
        base, body = changes.get("base", pull.base), changes.get("body", pull.body)
        if "base" in changes and pull.state != "OPEN":
            return 422, {"message": "Cannot change the base branch of a closed pull request."}
        if refusal := self._refusal(pull.head, base, pull.title, body):
            return 422, {"message": refusal}
        pull.base, pull.body = base, body
        return 200, {"html_url": pull.url}

    def _graphql(self, query, variables):
        start = int(variables.get("endCursor") or 0)
        match re.search(r"\b(?:query|mutation) (\w+)", query)[1]:
            case "RepositoryInfo":
                owner, name = NAME.split("/")
                found = {"id": "R_1", "name": name, "owner": {"login": owner}, "viewerPermission": "ADMIN"}
                found |= {"defaultBranchRef": {"name": "main"}}
            case "PullRequestForBranch":
                states = variables.get("states") or ("OPEN", "CLOSED", "MERGED")
                pulls = [p for p in self.pulls if p.head == variables["headRefName"] and p.state in states]
                nodes = [self._described(pull, query) for pull in reversed(pulls)]
                found = {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}
            case "PullRequestByNumber" if variables["pr_number"] <= len(self.pulls):
                found = {"pullRequest": self._described(self.pull(variables["pr_number"]), query)}
            case "ReviewThreads":
                pull = self.pull(variables["number"])
                threads = [
                    {
                        "isResolved": first["id"] in pull.resolved,
                        "comments": {"nodes": [{"id": first["node_id"]}]},
                    }
                    for first in pull.inline
                    if "in_reply_to_id" not in first
                ]
                found = {"pullRequest": {"reviewThreads": _page(threads, start)}}
            case "LabelledIssues":
                label = variables["label"].lower()
                issues = [
                    i for i in self.issues if i["state"] == "OPEN" and label in map(str.lower, i["labels"])
                ]
                found = {"issues": _page(issues, start)}
            case "CommentsForPullRequest" | "ReviewsForPullRequest" as operation:
                name = "comments" if operation == "CommentsForPullRequest" else "reviews"
                nodes = getattr(self.pull(int(variables["id"].removeprefix("PR_"))), name)
                return {"data": {"node": {name: _page(nodes, start)}}}
            case "PullRequestCreate":
                return self._create(variables["input"])
            case operation:
                return {"errors": [{"message": f"Could not resolve {operation}."}]}
        return {"data": {"repository": found}}

    def _described(self, pull, query):
        found = {
            name: _page(getattr(pull, name), 0) for name in ("comments", "reviews") if f"{name}(" in query
        }
        if "mergeable" in query:
            trial = run(
                ["git", "-C", self.bare, "merge-tree", "--write-tree", pull.base, pull.head],
                capture_output=True,
            )
            state = "CONFLICTING" if trial.returncode else "MERGEABLE"
            found |= {"mergeable": state if pull.state == "OPEN" else "UNKNOWN", "body": pull.body}
            found |= {"headRefOid": self.branches().get(pull.head, "0" * 40), "closedAt": pull.closed_at}
        return found | {
            "id": f"PR_{pull.number}",
            "number": pull.number,
            "url": pull.url,
            "state": pull.state,
            "headRefName": pull.head,
            "baseRefName": pull.base,
            "isCrossRepository": False,
            "headRepositoryOwner": {"login": "owner"},
        }

    def _create(self, given):
        parts = [given[name] for name in ("headRefName", "baseRefName", "title", "body")]
        if given.get("draft") and not self.has_drafts:
            return {"errors": [{"message": "Draft pull requests are not supported in this repository."}]}
        if refusal := self._refusal(*parts):
            return {"errors": [{"message": refusal}]}
        self.pulls.append(pull := Pull(len(self.pulls) + 1, *parts, bool(given.get("draft"))))
        return {"data": {"createPullRequest": {"pullRequest": {"id": f"PR_{pull.number}", "url": pull.url}}}}

    def _refusal(self, head, base, title, body):
        branches = self.branches()
        if head not in branches or base not in branches:
            return f"{'Base' if head in branches else 'Head'} ref must be a branch"
        return "Title or body is too long" if len(title) > 256 or len(body) > 65536 else None


def _rest_page(items, url):
    asked = dict(parse_qsl(url.query))
    size, page = min(int(asked.get("per_page", 30)), PAGE), int(asked.get("page", 1))
    following = f"http://api.{HOST}{url.path}?{urlencode(asked | {'page': page + 1})}"
    shown = items[(page - 1) * size : page * size]
    return 200, shown, {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}


def _page(nodes, start):
    more = {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)}
    return {"nodes": nodes[start : start + PAGE], "pageInfo": more, "totalCount": len(nodes)}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self._body().decode()
        authorization = self.headers.get("Authorization", "")
        status, body, *headers = self.server.github.answer(self.command, self.path, sent, authorization)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json; charset=utf-8"} | dict(*headers)).items():
            self.send_header(name, value)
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

"""A stand-in for GitHub on loopback, for the real gh. Its pull requests are on a real bare repository."""

import shutil
import tempfile
import threading
from datetime import datetime, timedelta
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.github_api import HOST, NAME, TOKEN, Api, Handler
from tests.support.projects import git
from world.github.client import Repository

# Each login's association, and its permission. None is a 404.
PEOPLE = {
    "owner": ("OWNER", "admin"),
    "writer": ("COLLABORATOR", "write"),
    "member": ("MEMBER", "read"),
    "stranger": ("NONE", "read"),
    "bot": ("NONE", None),
}


class GitHub(Api):
    """What the people and the CI on it do."""

    repository = Repository(HOST, NAME)
    remote_url = f"https://{HOST}/{NAME}.git"

    def __init__(self, folder, monkeypatch):
        super().__init__(Path(folder, "shop.git"), dict(PEOPLE))
        self.folder, self._monkeypatch, self._events = Path(folder), monkeypatch, 0
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--quiet", "--bare", "--initial-branch=main")
        self.instead_of = f"url.{self.bare}.insteadOf", self.remote_url
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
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

    def comment(self, which, text, by="owner"):
        self.pull(which).comments.append(self._node(text, by, "createdAt"))

    def review(self, which, text, by="owner", state="CHANGES_REQUESTED"):
        node = self._node(text, by, "submittedAt") | {"state": state}
        self.pull(which).reviews.append(node | ({"submittedAt": None} if state == "PENDING" else {}))

    def comment_inline(
        self, which, text, by="owner", path="app.txt", line=1, outdated=False, replying_to=None
    ):
        """Returns its id. A reply names the first comment of its thread."""
        node = self._node(text, by, "createdAt")
        user = {"login": "bot[bot]", "type": "Bot"} if by == "bot" else by and {"login": by, "type": "User"}
        self.pull(which).inline.append(
            {
                "id": self._events,
                "node_id": node["id"],
                "body": text,
                "user": user,
                "created_at": node["createdAt"],
            }
            | {"author_association": node["authorAssociation"], "path": path, "original_line": line}
            | {"line": None if outdated else line}
            | ({"in_reply_to_id": replying_to} if replying_to else {})
        )
        return self._events

    def resolve(self, which, first_comment):
        self.pull(which).resolved.add(first_comment)

    def report_check(self, branch, name, conclusion, log="", app="github-actions", suite=1):
        """A check run on the branch's head, in place of its last one. With no conclusion it is running."""
        at, job = self._now(), self._events
        self.check_runs.setdefault(self.branches()[branch], {})[name, suite] = {
            "id": job,
            "name": name,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "app": {"slug": app},
            "output": {"title": None, "summary": None if app == "github-actions" else log, "text": None},
        }
        lines = [*log.splitlines(), "##[error]Process completed with exit code 1.", "Post job cleanup."]
        self.logs[job] = "\ufeff" + "".join(f"{at[:-1]}.1234567Z {line}\n" for line in lines)

    def report_empty_suite(self, branch, conclusion, app="github-actions"):
        suite = {"app": {"slug": app}, "conclusion": conclusion, "latest_check_runs_count": 0}
        self.check_suites.setdefault(self.branches()[branch], {})[app] = suite

    def report_status(self, branch, context, state, description=None):
        status = {"context": context, "state": state, "description": description}
        self.statuses.setdefault(self.branches()[branch], {})[context] = status

    def file_issue(self, title, body="", by="owner", labels=("night",), state="OPEN"):
        """Returns its number. As with an issue form, its author gives it the labels."""
        number = len(self.issues) + 1
        self.issues.append(
            {"number": number, "title": title, "body": body, "state": state, "labels": []}
            | {"author": _account(by), "authorAssociation": self.people[by][0] if by else "NONE"}
            | {"url": f"http://{HOST}/{NAME}/issues/{number}", "timelineItems": {"nodes": []}}
            | {"userContentEdits": {"totalCount": 0, "nodes": []}}
        )
        for label in labels:
            self.label_issue(number, label, by)
        return number

    def label_issue(self, number, label="night", by="owner"):
        self.issues[number - 1]["labels"].append(label)
        self._note_on_issue(number, "LabeledEvent", by, label={"name": label})

    def edit_issue(self, number, by, title=None, body=None):
        issue = self.issues[number - 1]
        if title:
            issue["title"] = title
            self._note_on_issue(number, "RenamedTitleEvent", by)
        if body:
            issue["body"], edits = body, issue["userContentEdits"]
            edits["nodes"].insert(0, {"editedAt": self._now(), "editor": _account(by)})
            edits["totalCount"] += 1

    def _note_on_issue(self, number, kind, by, **facts):
        event = {"__typename": kind, "createdAt": self._now(), "actor": _account(by)}
        self.issues[number - 1]["timelineItems"]["nodes"].append(event | facts)

    def merge(self, which, squash=False):
        """Returns the base's new commit."""
        pull, clone = self.pull(which), tempfile.mkdtemp(dir=self.folder)
        git(clone, "clone", "--quiet", f"--branch={pull.base}", str(self.bare), ".")
        git(clone, "merge", "--no-commit", "--squash" if squash else "--no-ff", f"origin/{pull.head}")
        git(clone, "commit", f"--message={pull.title} (#{pull.number})")
        git(clone, "push", "--quiet", "origin", pull.base)
        pull.state, pull.closed_at = "MERGED", self._now()
        return git(self.bare, "rev-parse", pull.base)

    def squash_merge(self, which):
        return self.merge(which, squash=True)

    def close(self, which):
        self.pull(which).state, self.pull(which).closed_at = "CLOSED", self._now()

    def delete_branch(self, which, retarget=False):
        """`gh pr merge --delete-branch` closes the pull requests into it. The button on the page retargets them."""
        merged = self.pull(which)
        git(self.bare, "branch", "--delete", "--force", merged.head)
        for pull in (pull for pull in self.pulls if (pull.base, pull.state) == (merged.head, "OPEN")):
            if retarget:
                pull.base = merged.base
            else:
                self.close(pull.number)

    def go_down(self):
        """The API only: pushes still land."""
        self.faults[""] = 503, {"message": "Service Unavailable"}

    def come_back(self):
        self.faults.clear()

    def log_out(self):
        self._monkeypatch.delenv("GH_TOKEN")

    def log_in(self):
        self._monkeypatch.setenv("GH_TOKEN", TOKEN)

    def _now(self):
        self._events += 1
        return f"{(datetime(2026, 6, 10) + timedelta(minutes=self._events)).isoformat()}Z"

    def _node(self, text, by, time):
        """`by=None` is a deleted account. As on GitHub, a bot's login has no mark here."""
        return {
            time: self._now(),
            "id": f"N_{self._events}",
            "author": by and {"login": by},
            "authorAssociation": self.people[by][0] if by else "NONE",
            "body": text,
        }


def _account(login):
    return login and {"__typename": "Bot" if login == "bot" else "User", "login": login}


def serve_github(request, folder, monkeypatch):
    """The body of a fixture."""
    if not shutil.which("gh"):
        (pytest.fail if request.config.getoption("--all") else pytest.skip)("gh is not installed")
    with GitHub(folder, monkeypatch) as github:
        yield github

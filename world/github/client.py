"""Runs the user's own `gh` with its login, and turns its failures into errors."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from storage.errors import IntrusiveError
from storage.secrets.masking import masked_start
from world.environments import without_our_credentials

TIMEOUT_SECONDS = 120
# These would colour or reshape the answer, or put whole requests into an error.
_DISPLAY_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_LOGGED_OUT_EXIT = 4


class ForgeError(IntrusiveError):
    """GitHub could not be asked, or refused."""


class RefusedError(ForgeError):
    """GitHub answered, and asking again would not help."""


class NotFoundError(RefusedError):
    """There is no such thing, or the login may not see it."""


class MayNotAskError(RefusedError):
    """Only someone who can push may ask what others can do."""


class Repository(NamedTuple):
    host: str
    # OWNER/NAME.
    name: str

    def __str__(self) -> str:
        return f"{self.host}/{self.name}"

    def rest(self, path: str, each: str = ".[]") -> list[Any]:
        """The items that the jq filter `each` selects on every page of a list."""
        return self._pages(each, f"repos/{self.name}/{path}{'&' if '?' in path else '?'}per_page=100")

    def graphql(self, query: str, each: str, **variables: str | int) -> list[Any]:
        """As `rest`. The query takes $owner, $name and $endCursor, and `each` starts from the repository."""
        owner, name = self.name.split("/")
        fields = [
            f"--{'field' if isinstance(value, int) else 'raw-field'}={key}={value}"
            for key, value in {"query": query, "owner": owner, "name": name, **variables}.items()
        ]
        return self._pages(f".data.repository{each}", "graphql", *fields)

    def _pages(self, each: str, *args: str) -> list[Any]:
        answer = gh(self.host, "api", "--paginate", f"--jq={each}", *args)
        with reading(self.host):
            return [json.loads(line) for line in answer.split("\n") if line]


@contextmanager
def reading(host: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise unreadable(host) from None


def unreadable(host: str) -> ForgeError:
    return ForgeError(f"The answer from {host} could not be read. Try again later.")


def gh(host: str, *args: str, stdin: str = "") -> str:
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
    if re.search(
        r"invalid character|unexpected end of JSON|cannot unmarshal|cannot iterate|unexpected EOF", said
    ):
        return unreadable(host)
    if "Must have push access" in said:
        return MayNotAskError(f"{host} refused. gh said: {said}")
    kind = NotFoundError if re.search(r"HTTP 404|no pull requests found", said) else RefusedError
    return kind(f"{host} refused. gh said: {said or f'nothing, with exit code {exit_code}'}")

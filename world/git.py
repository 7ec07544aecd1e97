"""Runs git on the product's behalf, under the agent's identity and with no hooks."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from storage.errors import IntrusiveError

TIMEOUT_SECONDS, REMOTE_SECONDS = 600, 180
AGENT_EMAIL = "agent@intrusive-thoughts.invalid"
# In the git folder of a worktree of ours, if the repository has filters. It names the user's checkout.
FILTERS_FILE = "intrusive-filters"
_SETTINGS = (
    # A hook may be code that the agent wrote, and signing would wait for a passphrase that nobody types.
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    # The user's habits must not hide a change, or make one elsewhere.
    "core.quotePath=false",
    "core.ignoreStat=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "rebase.updateRefs=false",
    # A larger file is streamed, and never held in memory.
    "core.bigFileThreshold=16m",
    "core.packedGitWindowSize=4m",
    "core.packedGitLimit=32m",
    "checkout.workers=0",
)


class GitError(IntrusiveError):
    """Git refused, in its own words."""


def identity(agent_name: str) -> dict[str, str]:
    person = {"NAME": f"{agent_name} (Intrusive Thoughts)", "EMAIL": AGENT_EMAIL}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}


def git_command(folder: str, *args: str) -> list[str]:
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    with suppress(OSError, ValueError):
        link = os.fsdecode(Path(folder, ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
        checkout = os.fsdecode(Path(folder, link, FILTERS_FILE).read_bytes())
        options += filter_options(str(Path(folder, link).resolve().parent.parent), checkout)
    return ["git", "-C", folder, *options, *args]


def filter_options(git_folder: str, checkout: str) -> list[str]:
    """For a worktree of ours. Git-crypt is off, and other filters run in the user's checkout.

    A filter may be a script of the project's, and the work's version of it must not run outside the sandbox.
    """
    settings = []
    asked = ["config", "--null", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$"]
    found = git(git_folder, *asked, env={"GIT_DIR": git_folder}, or_exit=1)
    for key, _, command in (entry.partition("\n") for entry in found.split("\0")[:-1]):
        if key.startswith("filter.git-crypt"):
            settings += [f"{key}=", f"{key.rpartition('.')[0]}.required=false"]
        elif not key.startswith("filter.lfs."):
            # Git fills in %f, except for a process.
            folder = checkout if key.endswith(".process") else checkout.replace("%", "%%")
            moved = f"cd {shlex.quote(folder)} || exit; {command}"
            settings.append(f"{key}={command and moved}")
    return [word for setting in settings for word in ("-c", setting)]


def git_environment() -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name
    }
    return inherited | {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_NO_REPLACE_OBJECTS": "1"}


def git(
    folder: str,
    *args: str,
    env: dict[str, str] | None = None,
    stdin: str = "",
    or_exit: int = 0,
    seconds: int = TIMEOUT_SECONDS,
) -> str:
    """`or_exit` is an exit code that is an answer, not a failure."""
    command = next(word for word in args[::2] if word != "-c")
    try:
        done = subprocess.run(
            git_command(folder, *args),
            input=os.fsencode(stdin),
            capture_output=True,
            env=git_environment() | (env or {}),
            timeout=seconds,
        )
    except FileNotFoundError:
        raise GitError("git is not installed, and work on a project needs it") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {command} did not finish within {seconds} s") from None
    if done.returncode not in (0, or_exit):
        raise refusal(command, done.stderr or done.stdout)
    return os.fsdecode(done.stdout).removesuffix("\n")


def refusal(command: str, output: bytes) -> GitError:
    said = output.decode(errors="replace").strip()
    if missing := re.search(
        r"(?:\bgit-|')(lfs|crypt)(?:: (?:command )?not found|' is not a git command)", said
    ):
        return GitError(f"this repository needs git-{missing[1]}, which is not on the PATH. Install it.")
    return GitError(f"git {command}: {said}")


def git_remotely(folder: str, *args: str, seconds: int = REMOTE_SECONDS) -> str:
    """With the user's ways of reaching a remote."""
    own = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("GIT_SSH", "GIT_SSL", "GIT_ASKPASS"))
    }
    return git(folder, *args, env=own, seconds=seconds)


@cache
def version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", git("/", "version"))[:2]))


def users_setting(folder: str, key: str, kind: str) -> str:
    """As it is without our own settings. `kind` is one of git's types. Empty if it is not set."""
    values = git(folder, "config", "--null", f"--type={kind}", "--get-all", key, or_exit=1).split("\0")[:-1]
    if any(setting.startswith(f"{key}=") for setting in _SETTINGS):
        values.pop()
    return values[-1] if values else ""


def git_paths(folder: str, command: str, *args: str, stdin: str = "", or_exit: int = 0) -> list[str]:
    return git(folder, command, "-z", *args, stdin=stdin, or_exit=or_exit).split("\0")[:-1]


def path_list(paths: Iterable[str]) -> str:
    """For a command that reads them with `-z --stdin`."""
    return "".join(f"{path}\0" for path in paths)


def succeeds(folder: str, *args: str) -> bool:
    try:
        git(folder, *args)
    except GitError:
        return False
    return True


def is_ancestor(folder: str, earlier: str, later: str) -> bool:
    return succeeds(folder, "merge-base", "--is-ancestor", earlier, later)


def head_of(project: str) -> str:
    try:
        return git(project, "rev-parse", "--verify", "HEAD")
    except GitError as error:
        raise GitError(f"{project} is not a git checkout with a commit ({error})") from None


def shared_git_folder(project: str) -> str:
    return os.path.realpath(os.path.join(project, git(project, "rev-parse", "--git-common-dir")))


def place_in(folder: str, project: str) -> str:
    """The project's own folder in another checkout of it. A project may be one part of a larger repository."""
    return os.path.normpath(os.path.join(folder, git(project, "rev-parse", "--show-prefix")))

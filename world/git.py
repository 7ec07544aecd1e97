"""Runs git on the product's behalf, under the agent's identity and with no hooks."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from storage.errors import IntrusiveError

TIMEOUT_SECONDS, REMOTE_SECONDS = 600, 180
AGENT_EMAIL = "agent@intrusive-thoughts.invalid"
NO_KEYS_FILE = "intrusive-no-keys"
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
    settings = (*_SETTINGS, *_without_git_crypt(folder))
    return ["git", "-C", folder, *(word for setting in settings for word in ("-c", setting)), *args]


def _without_git_crypt(folder: str) -> Iterator[str]:
    """In a worktree that is marked as having no keys, the settings that turn their filters off."""
    with suppress(OSError, ValueError):
        link = os.fsdecode(Path(folder, ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
        if (own := Path(folder, link)).joinpath(NO_KEYS_FILE).exists():
            for key in os.listdir(own / "../../git-crypt/keys"):
                if re.fullmatch(r"[\w-]+", key):
                    name = "filter.git-crypt" if key == "default" else f"filter.git-crypt-{key}"
                    yield from (f"{name}.smudge=", f"{name}.clean=", f"{name}.required=false")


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
        raise GitError(f"git {args[0]} did not finish within {seconds} s") from None
    if done.returncode not in (0, or_exit):
        raise refusal(args[0], done.stderr or done.stdout)
    return os.fsdecode(done.stdout).removesuffix("\n")


def refusal(command: str, output: bytes) -> GitError:
    said = output.decode(errors="replace").strip()
    if missing := re.search(r"\b(git-lfs|git-crypt): (?:command )?not found", said):
        return GitError(f"this repository needs {missing[1]}, which is not on the PATH. Install it.")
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

"""Runs git on the product's behalf, under the agent's identity and with no hooks."""

import os
import subprocess

from storage.errors import IntrusiveError

TIMEOUT_SECONDS = 600
# A hook may be code that the agent wrote, and signing would wait for a passphrase that nobody types.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    "core.quotePath=false",
)
_SETTINGS_OFF = ("gc.auto=0", "maintenance.auto=false", "rerere.enabled=false", "rebase.updateRefs=false")


class GitError(IntrusiveError):
    """Git refused, in its own words."""


def identity(agent_name: str) -> dict[str, str]:
    person = {"NAME": f"{agent_name} (Intrusive Thoughts)", "EMAIL": "agent@intrusive-thoughts.invalid"}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}


def git(folder: str, *args: str, env: dict[str, str] | None = None, stdin: str = "") -> str:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name
    }
    settings = [word for setting in (*_SETTINGS, *_SETTINGS_OFF) for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "-C", folder, *settings, *args],
            input=os.fsencode(stdin),
            capture_output=True,
            env=inherited | {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"} | (env or {}),
            timeout=TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise GitError("git is not installed, and work on a project needs it") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {args[0]} did not finish within {TIMEOUT_SECONDS} s") from None
    if done.returncode != 0:
        raise GitError(f"git {args[0]}: {(done.stderr or done.stdout).decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def succeeds(folder: str, *args: str) -> bool:
    try:
        git(folder, *args)
    except GitError:
        return False
    return True

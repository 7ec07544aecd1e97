"""Questions about where it works: the projects, and the branch that each one's work starts from."""

import glob
import os
import shlex
from contextlib import suppress

from cli.wizard.interview import CLEAR, Interview
from cli.wizard.terminal import tell
from mind.work.locating import repository_at
from storage.errors import IntrusiveError
from storage.files import real_path
from world.git import GitError, git, head_of, is_ancestor
from world.workspaces.trunk import Trunk


def projects(ask: Interview) -> None:
    offered = _repository_here(ask)
    if (current := ask.draft.config.work.projects) and not ask.is_brief:
        ticked = ask.terminal.tick("Which projects stay?", dict.fromkeys(current, ""), current)
        ask.draft.set_projects([path for path in current if path in ticked])
    tell("It works on branches of its own. Your checkout changes only when you accept.")
    while _add(ask, offered) and not ask.is_brief:
        offered = None


def _repository_here(ask: Interview) -> str | None:
    """The one that the user stands in, unless it is listed or has been offered already."""
    listed = ask.draft.config.work.projects
    here = None if ask.has_offered_repository else repository_at(ask.draft.home, listed, ".")
    ask.has_offered_repository = True
    return here if here not in listed else None


def _add(ask: Interview, offered: str | None) -> bool:
    """Whether any folder was given."""
    current = ask.draft.config.work.projects

    def take(typed: str) -> list[str]:
        if not typed:
            return [offered] if offered else []
        return [] if typed == CLEAR else _checkouts(typed)

    if offered:
        tell(
            f"You are in {offered}, which Enter adds. Answer {CLEAR} for none, or give `.` among other folders."
        )
    question = f"Which {'other ' if current else ''}git projects? One folder, or several with spaces between:"
    given = ask.line(question, os.path.basename(offered) if offered else "none", take)
    new = [path for path in dict.fromkeys(given) if path not in current]
    if new:
        ask.draft.set_projects([*current, *new])
    for path in new:
        ask.new_projects.add(path)
        _base(ask, path)
    return bool(given)


def _checkouts(typed: str) -> list[str]:
    """The checkouts in one path as it is, or in several as a shell would read them. Raises if any is unfit."""
    words, found = [typed], []
    if not os.path.isdir(real_path(typed)):
        with suppress(ValueError):
            words = [word.rstrip(",") for word in shlex.split(typed)]
    for path in map(real_path, filter(None, words)):
        if os.path.isdir(path):
            head_of(path)
            found.append(path)
        elif repositories := sorted(glob.glob(os.path.join(path, ".git"))):
            found += [real_path(os.path.dirname(repository)) for repository in repositories]
        else:
            raise IntrusiveError(f"{path} is not a folder.")
    return found


def _base(ask: Interview, path: str) -> None:
    """Asks only where there is a remote branch to propose."""
    inherited = ask.draft.config.project(path).base
    answer = inherited if _has_branch(path, inherited) else ""
    if remote := _default_of_remote(path):
        trunk = Trunk(path, remote)
        if (local := trunk.local_head()) and not is_ancestor(path, local, trunk.head()):
            tell(f"Work could start from {remote}, but your {trunk.branch()} has commits that it lacks.")
            answer = "" if answer == remote else answer
        else:
            tell(
                f"Work can start from {remote}, whichever branch you are on. It is fetched before each session."
            )
            answer = answer or remote

        def take(typed: str) -> str:
            if typed not in ("", CLEAR) and not _has_branch(path, typed):
                raise IntrusiveError(f"{typed} is not a branch in {path}.")
            return "" if typed == CLEAR else typed or answer

        question = f"Which branch does work in {os.path.basename(path)} start from? ({CLEAR} for the one checked out)"
        answer = ask.line(question, answer or CLEAR, take)
    ask.draft.set_for_project(path, {"base": answer})


def _has_branch(path: str, name: str) -> bool:
    with suppress(GitError):
        return bool(Trunk(path, name).head())
    return False


def _default_of_remote(path: str) -> str | None:
    """As the clone last saw it, since nothing is fetched before the user agrees."""
    with suppress(GitError):
        remote, _ = Trunk(path).destination("main")
        head = git(path, "symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD", or_exit=1)
        names = [head.removeprefix("refs/remotes/"), f"{remote}/main", f"{remote}/master"]
        return next((name for name in names if name and _has_branch(path, name)), None)
    return None

"""The evidence for a checkout as it stands, whoever wrote it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from mind.evidence import proposals
from mind.evidence.checking import Checker, checker_for
from mind.evidence.claims import holds
from mind.evidence.diffs import summarise
from mind.evidence.establishing import establish
from mind.wording import listed
from storage.errors import IntrusiveError
from storage.evidence import Evidence
from storage.files import read_toml
from storage.home import Home
from storage.secrets.masking import mask_secrets
from storage.settings.config import Config
from storage.settings.validation import validate
from storage.settings.work import Project
from world.git import GitError, git, head_of, identity
from world.workspaces.changes import changes_between
from world.workspaces.included import LIST

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Verified:
    base: str
    base_name: str
    changes: str
    evidence: Evidence
    # Of the check that failed, or else of the main one.
    output: str

    @property
    def holds(self) -> bool:
        is_checked = self.evidence.check not in ("failed", "inconclusive")
        return is_checked and all(map(holds, self.evidence.comparisons))


def verify(
    home: Home,
    folder: str,
    base_name: str | None,
    check: str | None,
    setup: str | None,
    same: Sequence[str],
    faster: Sequence[str],
    progress: Callable[[str], None],
) -> Verified:
    head_of(folder)
    project = _project_at(validate(Config, read_toml(home.config), home.config), os.path.realpath(folder))
    path = str(project.path)
    base_name, base = _merge_base(path, base_name or project.base)
    tip = _as_commit(path)
    if git(path, "diff-tree", "--name-only", base, "HEAD", "--", f":(top){LIST}"):
        # The branch must not choose which of the user's files its code gets.
        project = project.model_copy(
            update={"included": git(path, "cat-file", "blob", f"{base}:{LIST}", or_exit=128)}
        )
    is_proposed = check is None and not project.check
    project, not_run = _with_commands(project, base, tip, check, setup, progress)

    def examined(project: Project) -> Verified:
        # By its process, since several may run at once.
        with closing(checker_for(home, project, base, f"verify-{os.getpid()}")) as checker:
            dropped = _drop_unusable(checker, base, progress) if is_proposed else []
            done = establish(checker, base, tip, same, faster, lambda text: progress(mask_secrets(text)))
        evidence = done.evidence.with_findings(
            *dropped, f"Its CI also runs {listed(not_run)}." if not_run else ""
        )
        return Verified(
            base, base_name, summarise(changes_between(path, base, tip)), evidence, done.worst_output
        )

    verified = examined(project)
    if verified.evidence.check == "inconclusive" and setup is None and not project.setup:
        if proposed := _proposed(path, base, tip).setup:
            progress(f"Trying again with the set-up that its files suggest: {proposed}")
            return examined(project.model_copy(update={"setup": proposed}))
    return verified


def _drop_unusable(checker: Checker, base: str, progress: Callable[[str], None]) -> list[str]:
    """A check that was only our guess must not make the whole inconclusive. Returns a sentence for each."""
    said = []
    for name, own in list(checker.named().items())[1:]:
        progress(f"{name} on the base: {own.project.check}")
        if (baseline := own.baseline(base)).doubt or baseline.result == "timed-out":
            said.append(
                f"The proposed check {name} is left out. {baseline.doubt or 'It timed out on the base.'}"
            )
            others = {key: line for key, line in checker.project.checks.items() if key != name}
            checker.project = checker.project.model_copy(update={"checks": others})
    return said


def _project_at(config: Config, folder: str) -> Project:
    """The listed project that holds the folder, or else its repository."""
    top = os.path.realpath(git(folder, "rev-parse", "--show-toplevel"))
    named = [*config.work.projects, *(override.path for override in config.work.overrides)]
    holding = [path for path in named if f"{folder}/".startswith(f"{path}/") and len(path) >= len(top)]
    return config.project(max(holding, key=len, default=top))


def _merge_base(path: str, name: str) -> tuple[str, str]:
    for candidate in [name] if name else _USUAL_BASES:
        with suppress(GitError):
            commit = git(path, "rev-parse", "--verify", "--end-of-options", f"{candidate}^{{commit}}")
            if not (base := git(path, "merge-base", commit, "HEAD", or_exit=1)):
                raise IntrusiveError(
                    f"{candidate} shares no history with HEAD. In a shallow clone, fetch the rest."
                )
            return candidate, base
    if name:
        raise IntrusiveError(f"{name} is not a branch or commit here. In a shallow clone, fetch it first.")
    raise IntrusiveError(
        "There is no main or master branch. Name the base, as in `intrusive verify develop`."
    )


def _as_commit(path: str) -> str:
    """HEAD with the edits and the untracked files, on no branch. The user's index is left alone."""
    top, head = git(path, "rev-parse", "--show-toplevel"), head_of(path)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        with suppress(FileNotFoundError):  # With a copy of it, git need not read every file.
            shutil.copy2(os.path.join(top, git(top, "rev-parse", "--git-path", "index")), f"{folder}/index")
        git(top, "add", "--all", env=index)
        tree = git(top, "write-tree", env=index)
    if tree == git(top, "rev-parse", "HEAD^{tree}"):
        return head
    # With HEAD's date, the same edits give the same commit, whose result may be known.
    date = git(top, "log", "-1", "--no-show-signature", "--format=%cI", head)
    author = identity("Uncommitted edits") | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    return git(top, "commit-tree", "-p", head, "-m", "Uncommitted edits", tree, env=author)


def _proposed(path: str, base: str, tip: str) -> proposals.Commands:
    """By the base's files where they suggest a check, since the set-up runs there with the user's logins."""
    return proposed if (proposed := proposals.propose(path, base)).check else proposals.propose(path, tip)


def _with_commands(
    project: Project,
    base: str,
    tip: str,
    check: str | None,
    setup: str | None,
    progress: Callable[[str], None],
) -> tuple[Project, list[str]]:
    """Also what the project's CI runs beyond them."""
    path = str(project.path)
    if check is not None:
        project = project.with_checks(check, {})
    elif not project.check:
        proposed = _proposed(path, base, tip)
        project = project.with_checks(proposed.check, proposed.checks)
        project = project.model_copy(update={"setup": project.setup or proposed.setup})
        progress("No check is set, so it goes by the project's files.")
    if setup is not None:
        project = project.model_copy(update={"setup": setup})
    if not project.check.strip():
        raise IntrusiveError(
            "The project's files suggest no check. Name one, as in `intrusive verify --check 'make test'`."
        )
    if project.setup:
        progress(f"set-up: {mask_secrets(project.setup)}")
    return project, proposals.not_covered(path, tip, [project.check, *project.checks.values()])

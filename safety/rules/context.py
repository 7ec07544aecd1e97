"""What the rules know about one call: the places, the disk, and the steps that came earlier in the line."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from safety.disk.baseline import Baseline
from safety.disk.git import Change, KnownChanges, NoAnswerError, answer_or_empty, status
from safety.disk.globs import MAX_FILES, expand
from safety.disk.places import (
    BUILD_FOLDERS,
    BUILD_FOLDERS_IF_IGNORED,
    Places,
    is_cache,
    is_within,
    repository_of,
    resolved,
)
from safety.effects import Effect, Move, Run, Write
from safety.parse.errors import LimitError
from safety.parse.marks import has_wildcard
from storage.guard.mandates import Mandate
from storage.home import Home

MAX_GIT_QUESTIONS = 40
# In units of about one comparison of paths, or one character of SQL.
MAX_WORK = 200_000
_GIT_QUESTION_WORK = 2_000
_PATTERN_WORK = 500
_MATCH_WORK = 2
_MOVE_WORK = 10
_MOST_FILES_NAMED = 5
_MOST_STEPS_BACK = 12
# What stands between a listing and the command that acts on it, in a pipe or a loop.
_BETWEEN = {
    *("grep", "egrep", "rg", "awk", "sed", "cut", "tr", "sort", "uniq", "head", "tail", "jq"),
    *("xargs", "read", "echo", "sudo", "sleep", "[", "test"),
}


class Context:
    def __init__(
        self,
        home: Home,
        places: Places,
        baseline: Baseline | None,
        mandate: Mandate | None,
        subject: str = "",
        known_changes: KnownChanges = lambda _repository: None,
    ) -> None:
        self.known_changes = known_changes
        self.home, self.places, self.baseline, self.mandate = home, places, baseline, mandate
        # The call as it was typed.
        self.subject = subject
        self.permissions: set[str] = set()
        self.moves: list[tuple[str, str]] = []
        # By destination: the file that an earlier move put there.
        self.landed: dict[str, str] = {}
        self.last_write: Write | None = None
        # The arguments of the last `find`.
        self.search: list[str] = []
        self._runs: list[Run] = []
        self.new_folders: list[str] = []
        # By repository: the branch that an earlier step switched to, and whether one stashed the edits.
        self.switched_to: dict[str, str] = {}
        self.edits_saved: set[str] = set()
        self.untracked_saved: set[str] = set()
        # The repositories in which an earlier step put a new branch on HEAD.
        self.head_kept: set[str] = set()
        # The full names of the refs that earlier steps delete, and of the branches that they rename.
        self.deleted_refs: set[str] = set()
        self.renamed_refs: set[str] = set()
        self.own_files_seen = 0
        self._statuses: dict[tuple[str, str], list[Change]] = {}
        self._questions = 0
        self._files_seen = 0
        self._work = 0
        self._expanded: dict[str, list[str]] = {}

    def spend(self, work: int = _GIT_QUESTION_WORK) -> None:
        """Work is counted, not timed, so that a busy machine gives the same verdict."""
        self._work += work
        if self._work > MAX_WORK:
            raise LimitError("it needs too many checks of the disk, of git or of SQL")

    def expand(self, path: str) -> list[str]:
        if path not in self._expanded:
            self.spend(_PATTERN_WORK + len(path) if has_wildcard(path) else 0)
            self._expanded[path] = expand(path)
        self.spend(_MATCH_WORK * len(self._expanded[path]))
        return self._expanded[path]

    def note(self, effect: Effect) -> None:
        if isinstance(effect, Run):
            self._runs.append(effect)
        if effect.origin.machine != "local":
            return
        if isinstance(effect, Move):
            self.moves.append((resolved(effect.path), resolved(effect.destination)))
        elif isinstance(effect, Run) and effect.program == "find":
            self.search = effect.args
        elif isinstance(effect, Write):
            self.last_write = effect
            if effect.how == "mkdir" and effect.path.startswith("/"):
                if not os.path.lexists(effect.path) and not has_wildcard(effect.path):
                    self.new_folders.append(resolved(effect.path))

    def since_listing(self) -> list[Run]:
        """The program whose output most likely gave the next one its unknown arguments, then the filters between."""
        recent = self._runs[-_MOST_STEPS_BACK:]
        starts = [index for index, step in enumerate(recent) if step.program not in _BETWEEN]
        return recent[starts[-1] :] if starts else []

    def count_question(self) -> None:
        self._questions += 1
        if self._questions > MAX_GIT_QUESTIONS:
            raise NoAnswerError("the line needs too many questions to git")

    def stays_reachable(self, folder: str, ref: str, *ignored: str) -> bool:
        """Notes that a ref is deleted, and says whether another branch or tag will still hold its commits."""
        self.spend()
        self.deleted_refs.add(ref)
        places = ("refs/heads", "refs/tags", "refs/remotes")
        # A symbolic ref, such as origin/HEAD, holds nothing by itself.
        form = "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)"
        holders = answer_or_empty(folder, "for-each-ref", form, f"--contains={ref}", *places)
        return bool(set(holders.split()) - self.deleted_refs - set(ignored))

    def is_new(self, path: str) -> bool:
        """In a folder that this line or this session made."""
        self.spend(len(self.new_folders))
        return any(is_within(path, folder) for folder in self.new_folders) or bool(
            self.baseline and self.baseline.made_folder(path)
        )

    def moved_into(self, target: str) -> list[str]:
        """What earlier steps moved to where it would now be deleted, and is worth keeping."""
        precious: list[tuple[str, str]] = []
        for source, landed in self.moves:
            self.spend(_MOVE_WORK + len(precious) // 4)
            if not self.places.is_disposable(source) or any(
                is_within(source, there) for _, there in precious
            ):
                precious.append((source, landed))
        pattern = f"{target}*" if has_wildcard(target) else target
        return [
            source
            for source, landed in precious
            if is_within(landed, target) or is_within(target, landed) or fnmatchcase(landed, pattern)
        ]

    def losses(self, targets: Iterable[str], name_pattern: str = "*") -> list[str]:
        """The first few files under these paths that git could not bring back, and that are not the agent's."""
        at_risk = (path for target in targets for path in self._at_risk(target))
        return self.not_own(
            p
            for p in at_risk
            if fnmatchcase(os.path.basename(p), name_pattern) and not self._was_moved_away(p)
        )

    def not_own(self, paths: Iterable[str]) -> list[str]:
        lost: list[str] = []
        for path in paths:
            if self.baseline and self.baseline.owns(path):
                self.own_files_seen += 1
            elif len(lost := [*lost, path]) > _MOST_FILES_NAMED:
                break
        return lost

    def _was_moved_away(self, path: str) -> bool:
        """A wildcard leaves hidden files behind."""
        self.spend(len(self.moves))
        return any(is_within(path, moved) for source, _ in self.moves for moved in self.expand(source))

    def _at_risk(self, target: str) -> Iterator[str]:
        changes = self._changes_around(target)
        self.spend(1 + len(changes) // 10)
        for code, path in changes:
            entry = path.rstrip("/")
            start = entry if is_within(entry, target) else target if is_within(target, entry) else None
            if start is None or "D" in code:
                continue
            if code not in ("??", "!!"):
                yield start
            # An untracked folder counts from its own name down: above it, `build` may hold tracked sources.
            elif code == "??":
                yield from self.files_under(start, os.path.dirname(entry), BUILD_FOLDERS)
            else:
                base = repository_of(os.path.dirname(entry)) or ""
                yield from self.files_under(start, base, BUILD_FOLDERS | BUILD_FOLDERS_IF_IGNORED)

    def _changes_around(self, target: str) -> list[Change]:
        repository = repository_of(os.path.dirname(target))
        if repository is None or repository == self.places.home or "/.git/" in target:
            return [Change("??", target)]
        top, beneath, _ = target.removeprefix(f"{repository}/").partition("/")
        scope = top if beneath or os.path.isdir(target) else "."
        if (repository, scope) not in self._statuses and (repository, ".") not in self._statuses:
            scope = scope if len(self._statuses) < 3 else "."
            self.count_question()
            options = "--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none"
            self._statuses[repository, scope] = status(
                repository, repository, [f":(literal){scope}"], *options
            )
        return self._statuses.get((repository, scope)) or self._statuses.get((repository, "."), [])

    def files_under(self, start: str, base: str, rebuildable: set[str]) -> Iterator[str]:
        """Leaves out whatever has a cache or a rebuildable folder in its path below `base`."""
        pending = [start]
        while pending:
            path = pending.pop()
            self._files_seen += 1
            if self._files_seen > MAX_FILES:
                raise NoAnswerError("there are too many files to check")
            below = path.removeprefix(base)
            if is_cache(below) or not rebuildable.isdisjoint(below.split("/")) or os.path.islink(path):
                continue
            if not os.path.isdir(path):
                yield path
            elif not any(os.path.exists(f"{path}/{sign}") for sign in ("pyvenv.cfg", "CACHEDIR.TAG")):
                try:
                    pending += sorted((f"{path}/{name}" for name in os.listdir(path)), reverse=True)
                except OSError:
                    yield path

    def name(self, paths: list[str]) -> str:
        shown = [path.removeprefix(f"{self.places.project}/") for path in paths[:_MOST_FILES_NAMED]]
        return ", ".join(shown) + (" and more" if len(paths) > _MOST_FILES_NAMED else "")

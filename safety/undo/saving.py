"""Makes the restore point for a tool call, and objects when the call would destroy what could not be saved."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from safety.analysis import Analysis
from safety.disk.git import NoAnswerError, answer_or_empty, status
from safety.disk.globs import expand
from safety.disk.places import is_within, repository_of
from safety.effects.calls import ToolCall
from safety.parse.errors import LimitError
from safety.rules.context import Context
from safety.rules.unsaved import NOT_SAVED
from safety.undo.listing import MAX_PATHS, Listing, is_rebuildable, list_folder, list_project, rebuildable
from safety.undo.targets import Target, Targets, targets_of
from safety.verdict import Finding
from storage.errors import IntrusiveError
from storage.home import UNDO_FOLDER, Home
from storage.undo.records import Copy, Point
from storage.undo.settings import MEGABYTE, Limits, limits_of

if TYPE_CHECKING:
    from storage.undo.kept import KeptConnection

# Hosts give up on a hook after 25 seconds, and may then run the call with no point at all.
WALL_SECONDS = 15.0
# Even if git has used that up, the most important files are still copied.
LEAST_SECONDS = 2.0
# For the files that a call only might destroy.
CPU_SECONDS = 5.0
_MOST_FILES_CHECKED = 20
_NO_PROJECT = "it is a home, temp or system folder, where only the files that a call names are saved"
HOW_TO_LIST = " See them with `intrusive undo list`."
_ONLY_HELD = "it could not be copied"


class _Named(NamedTuple):
    """What is found at the paths that a call names."""

    paths: dict[str, Target]
    left_out: dict[str, Copy]
    # The folders among them, each with the committed paths that are gone from it.
    folders: dict[str, set[str]]
    # The targets that could not be listed whole, and why.
    gaps: list[tuple[Target, str]]


def notice(home: Home) -> str:
    limits = limits_of(home)
    if not limits.enabled:
        return "Undo is off. `intrusive config set undo.enabled true` turns it on."
    if limits.problem:
        return f"Undo is on, and removes no old copies until its settings can be read: {limits.problem}"
    return (
        "Undo is on. Before a call changes files, those that git could not give back are copied to "
        f"{home.path(UNDO_FOLDER)}, and kept for {limits.keep_days} days within {limits.max_mb:,} MB."
        + HOW_TO_LIST
    )


def key_of(call: ToolCall) -> str:
    """Not the folder, which the call itself may change."""
    from storage.undo.objects import digest_of

    return digest_of([f"{call.host_session}\0{call.tool}\0{call.subject}".encode(errors="replace")])


def runs_in_background(call: ToolCall) -> bool:
    flags = ("run_in_background", "is_background", "background")
    return call.tool == "Monitor" or any(map(call.arguments.get, flags))


class Saver:
    """Serves one call."""

    def __init__(
        self,
        home: Home,
        limits: Limits | None = None,
        lister: Callable[[str], Listing] = list_project,
        still_working: Callable[[], None] = lambda: None,
        kept: "KeptConnection | None" = None,
    ) -> None:
        self._home, self.limits, self._kept = home, limits or limits_of(home), kept
        self._lister, self._still_working = lister, still_working
        self._deadline = time.monotonic() + WALL_SECONDS
        self.point_id: int | None = None
        self.has_grown = False
        self.warnings: tuple[str, ...] = ()

    def objections(self, analysis: Analysis, _subject: str) -> list[Finding]:
        """What `save` would object to, as far as is known without writing anything."""
        if not self.limits.enabled:
            return []
        doomed = [target for target in targets_of(analysis).named if target.is_doomed]
        if not doomed:
            return []
        from safety.undo.copying import present, with_room

        named = self._list_named(doomed, analysis.context)
        return _objections(with_room(present(named.paths), self.limits), named, analysis.context)

    def save(
        self, analysis: Analysis, subject: str, decision: str = "", host_reports_end: bool = False
    ) -> list[Finding]:
        """`subject` has its secrets masked."""
        if not self.limits.enabled:
            return []
        targets = targets_of(analysis)
        named = self._list_named(targets.named, analysis.context)
        named.left_out.update(
            {path: Copy(path, "folder", problem=_NO_PROJECT) for path in targets.unprotected}
        )
        if not (named.paths or named.left_out or named.folders or named.gaps or targets.projects):
            return []
        from safety.undo.copying import present, with_room

        copies = with_room(sorted(present(named.paths), key=lambda c: not _is_doomed(c, named)), self.limits)
        call = analysis.call
        point = Point(0, 0, subject or call.tool, call.tool, call.cwd, decision, key_of(call))
        point = point._replace(host_reports_end=host_reports_end, is_open_ended=runs_in_background(call))
        try:
            copies = self._store(point, targets, named, copies)
        except (OSError, IntrusiveError) as error:
            self.warnings = (f"Undo saved nothing before this call. {error}",)
            copies = [copy._replace(problem="the undo store cannot be written") for copy in copies]
        return _objections(copies, named, analysis.context)

    def _list_named(self, targets: list[Target], context: Context) -> _Named:
        named = _Named({}, {}, {}, [])
        for target in sorted(targets, key=lambda target: not target.is_doomed):
            try:
                for path in self._paths_in(target, named, context):
                    named.paths.setdefault(path, target)
            except (NoAnswerError, LimitError) as error:
                named.gaps.append((target, str(error)))
        return named

    def _paths_in(self, target: Target, named: _Named, context: Context) -> Iterator[str]:
        for path in self._outside_our_home(expand(target.path)):
            self._still_working()
            if len(named.paths) >= MAX_PATHS:
                raise LimitError(f"the call names more than {MAX_PATHS:,} files")
            if is_rebuildable(path):
                named.left_out[path] = rebuildable(path)
                continue
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
                continue
            takes_all = target.is_doomed and target.pattern == "*"
            # A copy would go with the store, or could never be whole.
            if context.places.is_system(path) or (takes_all and is_within(self._home.root, path)):
                named.gaps.append((target, "it is a system folder, or holds the undo store"))
                return
            listing = list_folder(path, takes_history=takes_all)
            named.left_out.update(listing.left_out)
            named.folders[path] = listing.missing
            if listing.problem:
                named.gaps.append((target, listing.problem))
            for inner in self._outside_our_home(listing.paths):
                if fnmatchcase(os.path.basename(inner), target.pattern):
                    yield inner

    def _outside_our_home(self, paths: Iterable[str]) -> list[str]:
        """The folders that sessions work in do not count as ours."""
        ours, work = f"{self._home.root}/", f"{self._home.root}/work/"
        return [path for path in paths if not f"{path}/".startswith(ours) or f"{path}/".startswith(work)]

    def _list(self, root: str) -> Listing:
        found = self._lister(root)
        if is_within(self._home.root, root) or is_within(root, self._home.root):
            return found._replace(
                paths=self._outside_our_home(found.paths), changed=self._outside_our_home(found.changed)
            )
        return found

    def _store(self, point: Point, targets: Targets, named: _Named, copies: list[Copy]) -> list[Copy]:
        """Returns the named files. A doomed one that is only held by a link keeps its problem there."""
        from safety.undo.copying import Copier
        from safety.undo.losses import foreseen_digest
        from storage.undo.objects import HELD
        from storage.undo.store import open_store

        listings = {root: self._list(root) for root in targets.projects}
        gaps = [(target.path, why) for target, why in named.gaps]
        gaps += [(root, listing.problem) for root, listing in listings.items() if listing.problem]
        missing = set().union(*named.folders.values(), *(listing.missing for listing in listings.values()))
        with open_store(self._home, self._kept) as store:
            deadline = max(self._deadline, time.monotonic() + LEAST_SECONDS)
            copier = Copier(store, self._still_working, deadline, self.limits.max_mb * MEGABYTE)
            saved = copier.save(copy for copy in copies if _is_doomed(copy, named))
            copier.limit_cpu(CPU_SECONDS)
            swept = {root: copier.sweep(root, found, self.limits) for root, found in listings.items()}
            saved += copier.save(copy for copy in copies if not _is_doomed(copy, named))
            point = point._replace(
                at=time.time(),
                folders=tuple(named.folders),
                missing=tuple(sorted(missing)),
                note=" ".join(f"Not all of {path} was saved: {why}." for path, why in gaps),
                foreseen={path: foreseen_digest(text) for path, text in targets.outcomes.items()},
            )
            self.point_id = store.add(point, [*saved, *named.left_out.values()], swept, copier.contents)
        self.has_grown = bool(copier.contents)
        return [
            before._replace(problem=before.problem or _ONLY_HELD) if after.content.startswith(HELD) else after
            for before, after in zip(copies, saved, strict=True)
        ]


def _is_doomed(copy: Copy, named: _Named) -> bool:
    return copy.path not in named.paths or named.paths[copy.path].is_doomed


def _objections(copies: list[Copy], named: _Named, context: Context) -> list[Finding]:
    unsaved = [
        (named.paths[c.path], c.path, c.problem) for c in copies if c.problem and c.path in named.paths
    ]
    unsaved += [(target, target.path, why) for target, why in named.gaps]
    precious = [
        (target, path, why)
        for target, path, why in unsaved
        if target.is_doomed and not context.places.is_disposable(path) and not _is_the_agents(path, context)
    ]
    return [
        NOT_SAVED.found(f"{context.name([path])}, because {why}", path)._replace(origin=target.origin)
        for number, (target, path, why) in enumerate(precious[: _MOST_FILES_CHECKED + 1])
        if number == _MOST_FILES_CHECKED or not _is_in_git(path)
    ]


def _is_the_agents(path: str, context: Context) -> bool:
    return bool(context.baseline and context.baseline.owns(path))


def _is_in_git(path: str) -> bool:
    repository = repository_of(os.path.dirname(path))
    if not repository or not os.path.isfile(path):
        return False
    pathspec = f":(literal){os.path.relpath(path, repository)}"
    # `H` is a tracked file whose changes git would notice.
    if not answer_or_empty(repository, "ls-files", "-v", "--", pathspec).startswith("H "):
        return False
    with suppress(NoAnswerError):
        return not status(repository, repository, [pathspec])
    return False

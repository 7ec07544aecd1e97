"""Makes the restore point for a tool call, and objects when the call would destroy what could not be saved."""

import os
import time
from collections.abc import Callable, Iterator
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
from safety.undo.listing import MAX_PATHS, Listing, is_rebuildable
from safety.undo.targets import Target, Targets, targets_of
from safety.verdict import Finding
from storage.errors import BadFileError, IntrusiveError
from storage.home import UNDO_FOLDER, Home
from storage.undo.settings import Limits, read_limits

if TYPE_CHECKING:
    from storage.undo.kept import KeptConnection
    from storage.undo.records import Copy

# What a call surely destroys is worth a longer wait than what it only might.
DOOMED_SECONDS, OTHER_SECONDS = 5.0, 1.0
_MOST_FILES_CHECKED = 20


class _Heading(NamedTuple):
    """What a point says of its call. The subject has its secrets masked."""

    subject: str
    decision: str


class _Named(NamedTuple):
    paths: dict[str, Target]
    # The targets that could not be listed whole, and why.
    gaps: list[tuple[Target, str]]


def limits_of(home: Home) -> Limits:
    """A broken settings file, which the guard reports, must neither switch undo off nor empty its store."""
    try:
        return read_limits(home)
    except BadFileError:
        return Limits(keep_days=36_500)


def notice(home: Home) -> str:
    limits = limits_of(home)
    if not limits.enabled:
        return "Undo is off. `intrusive config set undo.enabled true` turns it on."
    return (
        "Undo is on. Before a call changes files, those that git could not give back are copied to "
        f"{home.path(UNDO_FOLDER)}, and kept for {limits.keep_days} days within {limits.max_mb:,} MB. "
        "See them with `intrusive undo list`."
    )


def key_of(call: ToolCall) -> str:
    """Not the folder, which the call itself may change."""
    from storage.undo.objects import digest_of

    return digest_of([f"{call.host_session}\0{call.tool}\0{call.subject}".encode(errors="replace")])


class Saver:
    """Serves one call."""

    def __init__(
        self,
        home: Home,
        limits: Limits | None = None,
        list_project: Callable[[str], Listing] = Listing.of_project,
        still_working: Callable[[], None] = lambda: None,
        kept: "KeptConnection | None" = None,
    ) -> None:
        self._home, self.limits, self._kept = home, limits or limits_of(home), kept
        self._list_project, self._still_working = list_project, still_working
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

    def save(self, analysis: Analysis, subject: str, decision: str = "") -> list[Finding]:
        if not self.limits.enabled:
            return []
        targets = targets_of(analysis)
        named = self._list_named(targets.named, analysis.context)
        if not (named.paths or named.gaps or targets.projects):
            return []
        from safety.undo.copying import present, with_room

        copies = with_room(sorted(present(named.paths), key=lambda c: not _is_doomed(c, named)), self.limits)
        try:
            copies = self._store(analysis.call, _Heading(subject, decision), targets, named, copies)
        except (OSError, IntrusiveError) as error:
            self.warnings = (f"Undo saved nothing before this call. {error}",)
            copies = [copy._replace(problem="the undo store cannot be written") for copy in copies]
        return _objections(copies, named, analysis.context)

    def _list_named(self, targets: list[Target], context: Context) -> _Named:
        named = _Named({}, [])
        for target in sorted(targets, key=lambda target: not target.is_doomed):
            try:
                for path in self._paths_in(target, named, context):
                    named.paths.setdefault(path, target)
            except (NoAnswerError, LimitError) as error:
                named.gaps.append((target, str(error)))
        return named

    def _paths_in(self, target: Target, named: _Named, context: Context) -> Iterator[str]:
        for path in filter(self._is_worth_saving, expand(target.path)):
            self._still_working()
            if len(named.paths) >= MAX_PATHS:
                raise LimitError(f"the call names more than {MAX_PATHS:,} files")
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
                continue
            takes_all = target.is_doomed and target.pattern == "*"
            # A copy would go with the store, or could never be whole.
            if context.places.is_system(path) or (takes_all and is_within(self._home.root, path)):
                named.gaps.append((target, "it is a system folder, or holds the undo store"))
                return
            listing = Listing.of_folder(path, takes_history=takes_all)
            named.gaps.extend([(target, listing.problem)] * bool(listing.problem))
            matching = (
                inner for inner in listing.paths if fnmatchcase(os.path.basename(inner), target.pattern)
            )
            yield from filter(self._is_outside_our_home, matching)

    def _is_worth_saving(self, path: str) -> bool:
        return self._is_outside_our_home(path) and not is_rebuildable(path)

    def _is_outside_our_home(self, path: str) -> bool:
        """The folders that sessions work in do not count as ours."""
        return not is_within(path, self._home.root) or is_within(path, self._home.path("work"))

    def _store(
        self, call: ToolCall, heading: _Heading, targets: Targets, named: _Named, copies: list["Copy"]
    ) -> list["Copy"]:
        from safety.undo.copying import Copier, present, with_room
        from safety.undo.losses import foreseen_digest
        from storage.undo.records import Point
        from storage.undo.store import open_store

        listings = {root: self._list_project(root) for root in targets.projects}
        gaps = [(target.path, why) for target, why in named.gaps]
        gaps += [(root, listing.problem) for root, listing in listings.items() if listing.problem]
        if not (copies or gaps or any(listing.paths for listing in listings.values())):
            return []
        with open_store(self._home, self._kept) as store:
            copier, swept = Copier(store, self._still_working), {}
            doomed = copier.save((copy for copy in copies if _is_doomed(copy, named)), DOOMED_SECONDS)
            others = copier.save((copy for copy in copies if not _is_doomed(copy, named)), OTHER_SECONDS)
            for root, listing in listings.items():
                unsaved = with_room(present(filter(self._is_outside_our_home, listing.paths)), self.limits)
                swept[root] = copier.save(unsaved, OTHER_SECONDS, store.latest_copies(root))
            point = Point(
                id=0,
                at=time.time(),
                subject=heading.subject or call.tool,
                tool=call.tool,
                cwd=call.cwd,
                decision=heading.decision,
                call_key=key_of(call),
                note=" ".join(f"Not all of {path} was saved: {why}." for path, why in gaps),
                foreseen={path: foreseen_digest(text) for path, text in targets.outcomes.items()},
            )
            self.point_id = store.add(point, doomed + others, swept, copier.contents)
        self.has_grown = bool(copier.contents)
        return doomed + others


def _is_doomed(copy: "Copy", named: _Named) -> bool:
    return copy.path not in named.paths or named.paths[copy.path].is_doomed


def _objections(copies: list["Copy"], named: _Named, context: Context) -> list[Finding]:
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

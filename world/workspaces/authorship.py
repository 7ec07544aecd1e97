"""Who wrote each loose file in a workspace: the set-up, the agent or the human.

The notes are kept in a file, so that they outlast a killed session.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from storage.files import write_atomically
from world.workspaces.loose_files import LooseFiles, Versions, bytes_in, is_history, remove, version_of

MAX_KEPT_BUILD_BYTES = 20_000_000


class Saved(NamedTuple):
    """What stayed out of the work when it was saved."""

    remarks: Sequence[str] = ()
    left_over: Sequence[str] = ()
    # Scratch files, and links that lead out of the folder.
    strays: Sequence[str] = ()
    # Ignored build output: the folders that are moved aside, and the files that stay.
    moved_builds: Sequence[str] = ()
    built_files: Sequence[str] = ()
    # What the agent compiled, which goes when the session ends.
    compiled: Sequence[str] = ()


class Authorship:
    def __init__(self, folder: str, notes: Path, survey: Callable[[str], LooseFiles]) -> None:
        self._folder, self._path, self._survey = folder, notes, survey
        self.notes: dict[str, Any] = json.loads(notes.read_bytes()) if notes.exists() else {}
        self._migrate()

    def _migrate(self) -> None:
        """Rewrites notes that name only files and folders, once, with the versions of those files."""
        if "foreign" in self.notes and "others" not in self.notes:
            named = tuple(self.notes["foreign"])
            inside = [path for path in self.survey().versions if path.startswith(named)]
            self.note(others={}, foreign=[*named, *inside])
        if "work" in self.notes and "agents" not in self.notes:
            # A file that has changed since the notes were written was edited by the human.
            noted_at, files = (
                self._path.stat().st_mtime,
                {n: f"{self._folder}/{n}" for n in self.notes["work"]},
            )
            self.note(
                agents={
                    name: version_of(path)
                    for name, path in files.items()
                    if os.path.lexists(path) and os.lstat(path).st_mtime <= noted_at
                }
            )

    def survey(self) -> LooseFiles:
        return self._survey(self._folder)

    def note(self, **notes: object) -> None:
        self.notes |= notes
        write_atomically(self._path, json.dumps(self.notes), durable=False)

    def _versions(self, author: str) -> Versions:
        return dict(self.notes.get(author) or {})

    @contextmanager
    def rebuildable(self) -> Iterator[None]:
        """What is made meanwhile could be made again. A file that someone had written stays theirs."""
        before = self.survey()
        written, agents = set(self.unsaved(before)), self._versions("agents")
        self._copy_humans_edits(before)
        try:
            yield
        finally:
            after = (loose := self.survey()).versions
            self.note(built=[*self.notes.get("built", ()), *(set(loose.builds) - set(before.builds))])
            changed = {path: now for path, now in after.items() if before.versions.get(path) != now}
            made = {path: now for path, now in changed.items() if path not in written}
            agents |= {
                path: changed[path]
                for path in written & changed.keys()
                if agents.get(path) == before.versions[path]
            }
            self.note(made=self._versions("made") | made, agents=agents)
            self._settle_copies("The set-up or the check")

    def note_rebuildable(self, versions: Versions) -> None:
        self.note(made=self._versions("made") | versions)

    def unsaved(self, loose: LooseFiles) -> list[str]:
        """What would be lost with the folder."""
        made = self._versions("made")
        return sorted(path for path, now in loose.versions.items() if now and made.get(path) != now)

    def begin(self) -> None:
        """Before the agent starts."""
        loose, agents = self.survey(), self._versions("agents")
        self._copy_humans_edits(loose)
        others = {path: now for path, now in loose.versions.items() if agents.get(path) != now}
        self.note(others=others, foreign=[path for path in others if path not in loose.tracked])

    def _copy_humans_edits(self, loose: LooseFiles) -> None:
        """Before a program runs that may overwrite them."""
        self._settle_copies("A session that was cut short")
        agents = self._versions("agents")
        humans = {path: loose.versions[path] for path in self.unsaved(loose) if not is_history(path)}
        if humans := {path: now for path, now in humans.items() if agents.get(path) != now}:
            (kept := Path(self._folder).parents[1] / "kept").mkdir(mode=0o700, exist_ok=True)
            copies = tempfile.mkdtemp(prefix=f"{Path(self._folder).name}-", dir=kept)
            for path in humans:
                Path(copies, path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(Path(self._folder, path), Path(copies, path), follow_symlinks=False)
            self.note(humans=humans, copies=copies)

    def _settle_copies(self, culprit: str) -> None:
        """They stay only if an original has changed, and then the human is told."""
        if not (copies := self.notes.get("copies")):
            return
        humans = self._versions("humans")
        if changed := [path for path in humans if version_of(f"{self._folder}/{path}") != humans[path]]:
            self.remark(
                f"{culprit} changed {', '.join(changed)}, which you had edited. Your versions are in {copies}."
            )
        self.note(humans={}, copies="")
        if not changed:
            remove(copies)

    @property
    def remarks(self) -> list[str]:
        """What became of someone's work. It stays true through later runs."""
        return list(self.notes.get("remarks", ()))

    def remark(self, *sentences: str) -> None:
        self.note(remarks=[*self.remarks, *sentences])

    def is_foreign(self, path: str) -> bool:
        """Whether it was there, untracked, before the agent. A copied .env is never its work, whatever it does."""
        return path in self.notes.get("foreign", ())

    def by_agent(self, loose: LooseFiles) -> list[str]:
        others = self._versions("others")
        return sorted(
            path
            for path, now in loose.versions.items()
            if others.get(path) != now and not self.is_foreign(path)
        )

    def end(self, loose: LooseFiles) -> None:
        """After the agent."""
        self.note(agents={path: loose.versions[path] for path in self.by_agent(loose)})
        self._settle_copies("The agent")

    @property
    def builds_folder(self) -> Path:
        return Path(self._folder).parents[1] / "kept" / Path(self._folder).name

    def unclaimed_builds(self, loose: LooseFiles) -> list[str]:
        """Build folders that the set-up did not make, and that are small enough for someone to have written."""
        others = (path for path in loose.builds if path not in self.notes.get("built", ()))
        return sorted(
            path for path in others if 0 < bytes_in(f"{self._folder}/{path}") <= MAX_KEPT_BUILD_BYTES
        )

    def shed_rebuildable(self) -> None:
        """Frees the disk while the work waits. The set-up is run again if a session comes back here."""
        loose, made = self.survey(), self._versions("made")
        inside_submodules = tuple(f"{path}/" for path in loose.submodules)
        remade = [
            path
            for path, now in loose.versions.items()
            if made.get(path) == now and path not in loose.tracked
        ]
        unclaimed = self.unclaimed_builds(loose)
        for path in unclaimed:
            (aside := self.builds_folder / os.urandom(2).hex() / path).parent.mkdir(mode=0o700, parents=True)
            shutil.move(Path(self._folder, path), aside)
        self.note(is_set_up=False, built=[])
        for path in [
            *loose.rebuildable,
            *loose.builds,
            *(path for path in remade if not path.startswith(inside_submodules)),
        ]:
            remove(os.path.join(self._folder, path))
            for parent in Path(path).parents[:-1]:
                folder = Path(self._folder, parent)
                if str(parent) in loose.submodules or not folder.is_dir() or any(folder.iterdir()):
                    break
                folder.rmdir()

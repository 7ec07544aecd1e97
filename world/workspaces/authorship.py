"""Who wrote each loose file in a workspace: the set-up, the agent or the human.

The notes are kept in a file, so that they outlast a killed session.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storage.files import write_atomically
from world.workspaces.loose_files import LooseFiles, Versions, is_history, remove, version_of


class Authorship:
    def __init__(self, folder: str, notes: Path, survey: Callable[[str], LooseFiles]) -> None:
        self._folder, self._path, self._survey = folder, notes, survey
        self.notes: dict[str, Any] = json.loads(notes.read_bytes()) if notes.exists() else {}

    def survey(self) -> LooseFiles:
        return self._survey(self._folder)

    def note(self, **notes: object) -> None:
        self.notes |= notes
        write_atomically(self._path, json.dumps(self.notes), durable=False)

    def _versions(self, author: str) -> Versions:
        return dict(self.notes.get(author) or {})

    @contextmanager
    def rebuildable(self) -> Iterator[None]:
        """Whatever is written meanwhile could be written again, so it is no loss and nobody's work."""
        before = self.survey().versions
        try:
            yield
        finally:
            made = {path: now for path, now in self.survey().versions.items() if before.get(path) != now}
            self.note(made=self._versions("made") | made)

    def unsaved(self, loose: LooseFiles) -> list[str]:
        """What would be lost with the folder."""
        made = self._versions("made")
        return sorted(path for path, now in loose.versions.items() if now and made.get(path) != now)

    def begin(self) -> None:
        """Before the agent starts. The human's edits are copied, since it may overwrite them."""
        loose, agents = self.survey(), self._versions("agents")
        others = {path: now for path, now in loose.versions.items() if agents.get(path) != now}
        humans = [path for path in self.unsaved(loose) if path in others and not is_history(path)]
        copies = ""
        if humans:
            (kept := Path(self._folder).parents[1] / "kept").mkdir(mode=0o700, exist_ok=True)
            copies = tempfile.mkdtemp(prefix=f"{Path(self._folder).name}-", dir=kept)
        for path in humans:
            Path(copies, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(Path(self._folder, path), Path(copies, path), follow_symlinks=False)
        untracked = {path: now for path, now in others.items() if path not in loose.tracked}
        self.note(others=others, foreign=untracked, humans=humans, copies=copies)

    def is_foreign(self, path: str) -> bool:
        """Whether it was there, untracked, before the agent. A copied .env is never its work, whatever it does."""
        if "others" not in self.notes:  # Release 0.1.0 noted whole folders.
            return any(path.startswith(entry) for entry in self.notes.get("foreign", ()))
        return path in self.notes["foreign"]

    def by_agent(self, loose: LooseFiles) -> list[str]:
        others = self._versions("others")
        return sorted(
            path
            for path, now in loose.versions.items()
            if others.get(path) != now and not self.is_foreign(path)
        )

    def end(self, loose: LooseFiles) -> list[str]:
        """After the agent. Returns a sentence if it changed something that the human had edited."""
        others, copies = self._versions("others"), self.notes.get("copies")
        changed = [
            path
            for path in self.notes.get("humans", ())
            if version_of(f"{self._folder}/{path}") != others[path]
        ]
        self.note(agents={path: loose.versions[path] for path in self.by_agent(loose)}, humans=[], copies="")
        if copies and not changed:
            remove(copies)
        return [
            f"The agent changed {', '.join(changed)}, which you had edited. Your versions are in {copies}."
        ] * bool(changed)

    def shed_rebuildable(self) -> None:
        """Frees the disk while the work waits. The set-up is run again if a session comes back here."""
        loose, made = self.survey(), self._versions("made")
        inside_submodules = tuple(f"{path}/" for path in loose.submodules)
        remade = [
            path
            for path, now in loose.versions.items()
            if made.get(path) == now and path not in loose.tracked
        ]
        self.note(is_set_up=False)
        for path in [
            *loose.rebuildable,
            *(path for path in remade if not path.startswith(inside_submodules)),
        ]:
            remove(os.path.join(self._folder, path))
            for parent in Path(path).parents[:-1]:
                if str(parent) in loose.submodules or any(Path(self._folder, parent).iterdir()):
                    break
                Path(self._folder, parent).rmdir()

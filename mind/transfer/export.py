"""Writes a home out in open formats, without its secrets."""

import json
import mmap
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from mind.life import Life
from mind.reports.journal import journal_view
from mind.transfer import manifest as layout
from mind.transfer.manifest import Manifest
from safety.disk.places import is_cache
from safety.disk.secret_files import is_secret
from safety.senses.familiar import JOURNAL
from storage.db import dump
from storage.db.database import Database, version_of
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.guard import spool
from storage.home import SIMULATED_FILE, Home
from storage.locks import lock
from storage.secrets.credentials import Redactor
from storage.secrets.given import GIVEN_SECRETS
from storage.secrets.masking import MASK
from storage.tables.decisions import load_spool


def export(life: Life, folder: Path) -> Manifest:
    """Writes the home to a folder, which a failure leaves empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise IntrusiveError(f"{folder} is not an empty folder. Name a new one.")
    if folder.resolve().is_relative_to(life.home.path(layout.WORK)):
        raise IntrusiveError(f"{folder} is among the work that it would hold. Name a folder elsewhere.")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        return _Export(life, folder).write()
    except BaseException:
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        raise


def _own_secrets(home: Home) -> list[str]:
    files = [path for path in Path(home.path("secrets")).glob("*") if path.is_file()]
    secrets = [path.read_text(encoding="utf-8-sig", errors="replace").strip() for path in files]
    secrets += [secret.in_environment() for secret in GIVEN_SECRETS]
    secrets += [line.strip() for secret in secrets for line in secret.splitlines()]
    # A login's password may turn up without its user.
    return [*secrets, *(secret.rpartition(":")[2] for secret in secrets)]


class _Export:
    def __init__(self, life: Life, folder: Path) -> None:
        self._life, self._home, self._folder = life, Path(life.home.root), folder
        self._redactor = Redactor(_own_secrets(life.home))
        self._written: list[str] = []
        self._left_out = [
            f"secrets/{secret.file}" for secret in GIVEN_SECRETS if os.path.exists(secret.path(life.home))
        ]

    def write(self) -> Manifest:
        life = self._life
        # First, so that their credentials are known when the rest is written.
        self._write_settings()
        load_spool(life.database)
        # With this lock, no decision in review changes the work between the snapshot and its copy.
        with lock(life.home, "review"), dump.snapshot(life.database) as frozen:
            self._write_work()
            self._write_state()
            with frozen.kept_open() as db:
                rows = {table: self._write_table(frozen, table) for table in dump.table_names(db)}
                self._write_journal(frozen)
                database_format, sequences = version_of(db), dump.sequences(db)
        manifest = Manifest(
            format=layout.FORMAT,
            database_format=database_format,
            release=version("intrusive-thoughts"),
            exported_at=life.now().isoformat(timespec="seconds"),
            rows=rows,
            sequences=sequences,
            files={name: layout.checksum(self._folder / name) for name in sorted(self._written)},
            left_out=self._left_out,
        )
        write_atomically(self._folder / layout.MANIFEST, json.dumps(vars(manifest), indent=2) + "\n")
        return manifest

    def _create(self, name: str, mode: int = 0o600) -> BinaryIO:
        Home(self._folder).folder(*name.split("/")[:-1])
        self._written.append(name)
        return open(os.open(self._folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")

    def _write_settings(self) -> None:
        for name in layout.SETTINGS:
            if (self._home / name).exists():
                text, keys = self._redactor.settings_file(self._home / name)
                self._left_out += [f"{name}: the credential in {key}" for key in keys]
                with self._create(name) as file:
                    file.write(text.encode())

    def _write_table(self, frozen: Database, table: str) -> int:
        # As they are spelt inside a JSON string.
        secrets = [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self._redactor.known]
        redactor, count, was_struck = Redactor(secrets), 0, False
        with frozen.kept_open() as db, self._create(layout.table_file(table)) as file:
            for batch in dump.json_rows(db, table):
                text = "\n".join(batch) + "\n"
                kept = redactor.strike(text)
                file.write(kept.encode())
                count, was_struck = count + len(batch), was_struck or kept != text
        if was_struck:
            self._left_out.append(f"{layout.table_file(table)}: a credential that a record quotes")
        return count

    def _write_journal(self, frozen: Database) -> None:
        """Writes the journal for people to read. An import ignores it."""
        life = Life(self._life.home, self._life.now, database=frozen)
        title = f"# {life.config.agent.name}'s journal{' (simulated)' if life.home.is_demo else ''}"
        # Two spaces end a line in Markdown.
        entries = [
            f"## {entry.day}\n\n" + "  \n".join(entry.text.splitlines())
            for entry in journal_view(life, date.max, date.max.toordinal())
        ]
        write_atomically(
            self._folder / "journal.md", self._redactor.strike("\n\n".join([title, *entries])) + "\n"
        )

    def _write_state(self) -> None:
        for name in ("pause.json", SIMULATED_FILE):
            self._copy(name)
        # The journal first: what the guard moves to the snapshot meanwhile is then in both, not in neither.
        journal = b""
        for path in [
            *spool.sealed_files(self._life.home, JOURNAL),
            spool.open_path(self._life.home, JOURNAL),
        ]:
            with suppress(FileNotFoundError):
                journal += Path(path).read_bytes()
        if journal:
            with self._create(layout.FAMILIAR_JOURNAL) as file:
                file.write(self._struck(journal))
        self._copy(layout.FAMILIAR_SNAPSHOT, can_be_edited=False)

    def _write_work(self) -> None:
        """Copies scratch folders with their notes. A worktree's work is on a branch in its project."""
        for folder in sorted(path for path in (self._home / layout.WORK).glob("*") if path.is_dir()):
            name = f"{layout.WORK}/{folder.name}"
            if Path(f"{folder}.json").exists():
                for file in [f"{name}.json", *self._work_in(name)]:
                    self._copy(file)
            else:
                self._left_out.append(f"{name}: a git worktree, whose commits are in its project")

    def _work_in(self, folder: str) -> Iterator[str]:
        for path in sorted((self._home / folder).glob("*")):
            name = f"{folder}/{path.name}"
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                self._left_out.append(f"{name}: a link or a special file")
            elif path.name == ".git" or (path.is_dir() and is_cache(path.name)):
                self._left_out.append(f"{name}: {'git data' if path.name == '.git' else 'a cache'}")
            elif is_secret(str(path)):
                self._left_out.append(f"{name}: it holds credentials")
            elif path.is_dir():
                yield from self._work_in(name)
            else:
                yield name

    def _copy(self, name: str, *, can_be_edited: bool = True) -> None:
        """Copies a file, unless it is missing, as when a running session has just deleted it."""
        with suppress(FileNotFoundError), open(self._home / name, "rb") as source:
            facts = os.fstat(source.fileno())
            if has_secret := facts.st_size > 0 and self._holds_secret(source):
                self._left_out.append(
                    f"{name}: {'a credential in it' if can_be_edited else 'it holds a credential'}"
                )
                if not can_be_edited:
                    return
            with self._create(name, facts.st_mode & 0o700 | 0o600) as copy:
                copy.write(self._struck(source.read())) if has_secret else shutil.copyfileobj(source, copy)
            # A scratch folder tells the agent's changes by their times.
            os.utime(self._folder / name, ns=(facts.st_atime_ns, facts.st_mtime_ns))

    def _holds_secret(self, file: BinaryIO) -> bool:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return any(contents.find(secret.encode()) >= 0 for secret in self._redactor.known)

    def _struck(self, contents: bytes) -> bytes:
        for secret in self._redactor.known:
            contents = contents.replace(secret.encode(), MASK.encode())
        return contents

"""Finds real-looking credentials in what a piece of work adds."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

from storage.secrets.scanning import as_ascii, matches, without_secrets
from storage.text import is_utf16
from world.git import GitError, git, git_command, git_environment

COMMIT_MESSAGE = "(commit message)"
NOT_SCANNED = "not scanned"
MAX_BYTES = 256 * 2**20
MAX_SECRETS_IN_A_FILE = 200
CHUNK_BYTES = 2**18
_OVERLAP_BYTES = 2**14  # Longer than the longest private key.


@dataclass(frozen=True)
class Leak:
    """Never holds the value. A `NOT_SCANNED` one gives the line from which the file was not read."""

    path: str
    line: int
    kind: str
    commit: str | None
    is_in_tip: bool


_Secret = tuple[str, ...]  # The value, or the lines of a private key. Empty for what was not scanned.
_Findings = dict[_Secret, tuple[int, str]]  # The first line and the kind of each.


def leaks_in_commits(repository: str, base: str, tip: str) -> list[Leak]:
    """Each names the commit that added it. One in a message has the path `COMMIT_MESSAGE`."""
    listed = git(
        repository,
        "rev-list",
        "--reverse",
        "--topo-order",
        "--boundary",
        tip,
        f"^{base}",
        "--",
    ).split()
    commits = [commit for commit in listed if not commit.startswith("-")]
    leaks: dict[tuple[str, _Secret], Leak] = {}
    scanned: dict[str, _Findings] = {}
    # Whole objects are read, so no attribute, diff setting or text conversion has a say.
    with _start_git(repository, "cat-file", "--batch") as objects:
        for commit, path, name in _written_objects(repository, commits):
            if name not in scanned:
                scanned[name] = _scan_object(objects, name)
            for secret, (line, kind) in scanned[name].items():
                leaks.setdefault((path, secret), Leak(path, line, kind, commit, is_in_tip=name == commit))
    if not leaks:
        return []
    for entry in git(repository, "ls-tree", "-rz", "--full-tree", tip).split("\0")[:-1]:
        details, path = entry.split("\t", 1)
        for secret, (line, _) in scanned.get(details.split()[2], {}).items():
            if (path, secret) in leaks:
                leaks[path, secret] = replace(leaks[path, secret], line=line, is_in_tip=True)
    starts = {
        git(repository, "rev-parse", base),
        *(commit[1:] for commit in listed if commit.startswith("-")),
    }
    old = _held_by(repository, starts, {part for _, secret in leaks for part in secret})
    return [leak for (_, secret), leak in leaks.items() if not secret or not old.issuperset(secret)]


def leaks_in_files(folder: str, names: Iterable[str]) -> list[Leak]:
    leaks = []
    for name in names:
        path = os.path.join(folder, name)
        if os.path.islink(path) or not os.path.isfile(path):
            continue
        try:
            with open(path, "rb") as file:
                findings = _scan_stream(file.read)
        except OSError:
            findings = {(): (1, NOT_SCANNED)}
        leaks += [Leak(name, line, kind, None, True) for line, kind in findings.values()]
    return leaks


def _written_objects(repository: str, commits: list[str]) -> Iterator[tuple[str, str, str]]:
    """The commit, path and object name of each message, and of each file that no parent has in that form."""
    options = ("--stdin", "--always", "--root", "-r", "-c", "--raw", "-z", "--no-renames", "--no-abbrev")
    output = git(repository, "diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits))
    fields, commit = iter(output.split("\0")[:-1]), ""
    for field in fields:
        if field.startswith(":"):
            path, words = next(fields), field.split()
            if words[field.count(":")] not in ("000000", "160000"):  # Deleted, or a submodule.
                yield commit, path, words[-2]
        else:
            commit = field
            yield commit, COMMIT_MESSAGE, commit


def _held_by(repository: str, commits: set[str], values: set[str]) -> set[str]:
    if not values:
        return set()
    plain = ("--no-color", "--no-line-number", "--no-column", "--no-textconv", "--no-recurse-submodules")
    with _start_git(
        repository, "grep", "--threads=1", *plain, "-ahoF", "-f", "-", *commits, "--", ":/"
    ) as grep:
        # Not as arguments, which other users can read.
        found, error = grep.communicate("\n".join(values).encode())
    if grep.returncode not in (0, 1):
        raise GitError(f"git grep: {without_secrets(error.decode(errors='replace').strip())}")
    return set(found.decode(errors="replace").splitlines())


def _start_git(repository: str, *args: str) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    command = git_command(repository, *args)
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=git_environment())


def _scan_object(objects: "subprocess.Popen[bytes]", name: str) -> _Findings:
    assert objects.stdin and objects.stdout
    output: IO[bytes] = objects.stdout
    objects.stdin.write(f"{name}\n".encode())
    objects.stdin.flush()
    header = output.readline().split()
    if len(header) != 3:
        raise GitError(f"git cat-file: cannot read {name}")
    left = int(header[2])

    def read(size: int) -> bytes:
        nonlocal left
        data = output.read(min(size, left))
        if left and not data:
            raise GitError(f"git cat-file: {name} is cut short")
        left -= len(data)
        return data

    while header[1] == b"commit" and left:  # The message follows the first empty line.
        line = output.readline(left)
        left -= len(line)
        if line in (b"\n", b""):
            break
    findings = _scan_stream(read)
    while read(CHUNK_BYTES):
        pass
    output.read(1)
    return findings


def _scan_stream(read: Callable[[int], bytes]) -> _Findings:
    """Windows overlap, and a match counts in the one that has room on both sides of its start."""
    findings: _Findings = {}
    chunk = read(CHUNK_BYTES)
    # Zeros are dropped in place of decoding, since another tool may have appended UTF-8.
    has_zeros = is_utf16(chunk)
    window, first_line, start, size = b"", 1, 0, 0
    while chunk:
        size += len(chunk)
        window += chunk.replace(b"\0", b"") if has_zeros else chunk
        chunk = read(CHUNK_BYTES)
        end = max(start, len(window) - _OVERLAP_BYTES) if chunk else len(window)
        for kind, spans in matches(window):
            secret = tuple(as_ascii(window[a:b]) for a, b in spans)
            if start <= spans[0][0] < end and secret not in findings:
                line = first_line + window.count(b"\n", 0, spans[0][0])
                if len(findings) == MAX_SECRETS_IN_A_FILE:
                    return findings | {(): (line, NOT_SCANNED)}
                findings[secret] = (line, kind)
        if chunk and size >= MAX_BYTES:
            return findings | {(): (first_line + window.count(b"\n", 0, end), NOT_SCANNED)}
        dropped = max(0, end - _OVERLAP_BYTES)
        first_line += window.count(b"\n", 0, dropped)
        window, start = window[dropped:], end - dropped
    return findings

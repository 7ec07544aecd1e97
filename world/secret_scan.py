"""Finds real-looking credentials in what a piece of work adds, with Kingfisher's offline scanner."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import IO, TYPE_CHECKING, NamedTuple

from storage.secrets.masking import MASK, PREFIXED_TOKENS
from world.git import GitError, git, git_command, git_environment

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

COMMIT_MESSAGE = "(commit message)"
NOT_SCANNED = "not scanned"
MAX_BYTES = 256 * 2**20
MAX_SECRETS_IN_A_FILE = 200
CHUNK_BYTES = 2**18
_OVERLAP_BYTES = 2**14  # Longer than the longest private key.
_QUICK_LOOK_BYTES = 2**16
_LONGEST_KIND = 40  # Some rules have a whole sentence for a name.

_PRIVATE_KEY, _ASSIGNED = "private key", "secret value"
_SECRET_NAME = (
    "secret|token|passw(?:or)?d|passphrase|_pass|_pwd|credentials?"
    "|(?:api|app|access|auth|private|secret|signing|encryption|master)[_-]?key(?:_base)?"
)
# Added to Kingfisher's rules. Group 1 is the secret. Where several match, the earlier names the kind.
_OWN_RULES = {
    _PRIVATE_KEY: r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)",
    "access token": f"({'|'.join(PREFIXED_TOKENS)})",
    "password in a URL": r"://[^\s/:@]{0,100}:([^\s/@\"']{8,200})@",
    _ASSIGNED: rf"(?i)(?:{_SECRET_NAME})[\"']?\]?(?:: ?&?\w{{3,6}})?[ \t]*(?::=|=>|[:=])[ \t]*(?:b?[\"'`])?"
    r"([\w+/=.~!@#$%^&*-]{12,})(?:[\s\"'`,;\\]|$)",
    # Brackets can be part of a value only between quotes.
    "secret string": rf"(?i)(?:{_SECRET_NAME})[\"']?[ \t]*[:=][ \t]*[\"']([\w+=!@#$%^&*()-]{{40,}})[\"']",
}
# This rule runs from any mention of a heading to the next, and so can swallow the start of a real key.
_REPLACED_RULE = "betterleaks.private-key"
_KEY_GAP = (
    r"(?:\\[rn]|(?<=\n)\+|\+\s|b[\"']|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|[^\w/+]){0,200}+"
)
_KEY_LINE = re.compile(
    rf"{_KEY_GAP}([A-Za-z0-9+/=]{{40,}}|(?!END)[A-Za-z0-9+/=]+(?={_KEY_GAP}(?:\w{{4}}{_KEY_GAP})?END ))"
)
_WORD = re.compile(r"[\w+/~!#$%^&*-]{8,}")
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|changeme|xxxxx|000000|123456|abcdef|\*\*\*")
# Too long for a name in one case, even where it happens to have many vowels.
_UNBROKEN = re.compile(r"[A-Z0-9]{20}|[a-z0-9]{24}|[0-9a-f]{16}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Kingfisher would otherwise guess at an encoding, and its offsets would no longer be ours.
_TO_ASCII = bytes(byte if 0 < byte < 128 else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class Leak:
    """Never holds the value. A `NOT_SCANNED` one gives the line from which the file was not read."""

    path: str
    line: int
    kind: str
    commit: str | None
    is_in_tip: bool


class _Match(NamedTuple):
    kind: str
    spans: list[tuple[int, int]]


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


def without_secrets(text: str) -> str:
    """Masks the values alone, so that every line of a diff is still there to be read."""
    data = text.encode("ascii", "replace")  # One byte for each character.
    pieces, position = [], 0
    for start, end in sorted(span for match in _matches(data) for span in match.spans):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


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
    is_utf16 = chunk.startswith((b"\xff\xfe", b"\xfe\xff"))
    window, first_line, start, size = b"", 1, 0, 0
    while chunk:
        size += len(chunk)
        window += chunk.replace(b"\0", b"") if is_utf16 else chunk
        chunk = read(CHUNK_BYTES)
        end = max(start, len(window) - _OVERLAP_BYTES) if chunk else len(window)
        for kind, spans in _matches(window):
            secret = tuple(window[a:b].translate(_TO_ASCII).decode() for a, b in spans)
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


def _matches(data: bytes) -> list[_Match]:
    """In the order of the text, and one for each secret however many rules know it."""
    data = data.translate(_TO_ASCII)
    text = data.decode()
    # Most changes hold nothing that could pass, which saves the 0.4 s that the rules take to load.
    if len(text) <= _QUICK_LOOK_BYTES and not _looks_random(text):
        return []
    ranks = {kind: rank for rank, kind in enumerate(_OWN_RULES, 1)}
    ranked = []
    for finding in _scanner().scan(data + b"\n"):
        if not finding.visible or finding.rule_id == _REPLACED_RULE:
            continue
        kind, start, end = finding.rule_name, finding.location["start_offset"], finding.location["end_offset"]
        if kind not in _OWN_RULES and len(kind) > _LONGEST_KIND:
            kind = finding.rule_id.partition(".")[2]
        if kind == _PRIVATE_KEY:
            spans = _key_lines(text, end)
        else:
            spans = [line.span() for line in re.compile(r"[^\r\n]+").finditer(text, start, end)]
        values = [text[a:b] for a, b in spans]
        if any(map(_looks_random, values)) and not (kind == _ASSIGNED and _UUID.fullmatch(values[0])):
            ranked.append((spans[0][0], ranks.get(kind, 0), _Match(kind, spans)))
    matches: list[_Match] = []
    for start, _, match in sorted(ranked):
        if matches and start < matches[-1].spans[-1][1]:
            first, last = matches[-1].spans[-1]
            matches[-1].spans[-1] = (first, max(last, match.spans[0][1]))
        else:
            matches.append(match)
    return matches


def _key_lines(text: str, position: int) -> list[tuple[int, int]]:
    """The body after a heading, also where it is quoted in code or marked as a diff."""
    spans = []
    while line := _KEY_LINE.match(text, position):
        spans.append(line.span(1))
        position = line.end()
    return spans


def _looks_random(text: str) -> bool:
    """Whether some word in it is neither made of syllables nor a placeholder."""
    for match in _WORD.finditer(text):
        word = match.group()
        runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", word)
        if len(set(word)) < 7 or _PLACEHOLDER.search(word):
            continue
        if _UNBROKEN.search(word):
            return True
        spoken = sum(
            len(run) for run in runs if len(run) > 2 and 5 * len(re.findall("(?i)[aeiouy]", run)) >= len(run)
        )
        if len(runs) >= 4 and spoken < 0.6 * sum(map(len, runs)):
            return True
    return False


@cache
def _scanner() -> "Scanner":
    """With no policy, it honours no comment that asks it to look away. It never uses the network."""
    from kingfisher_sdk import Rules, Scanner

    rules = [
        {"id": f"intrusive.{number}", "name": kind, "pattern": pattern, "confidence": "medium"}
        for number, (kind, pattern) in enumerate(_OWN_RULES.items())
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        json.dump({"rules": rules}, file)
        file.flush()
        return Scanner(Rules([file.name]), base64=False)

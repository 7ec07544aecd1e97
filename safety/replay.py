"""Reads rows of commands, and the hosts' transcripts, as tool calls."""

import json
import os
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from safety.effects.calls import ToolCall
from safety.guard import Guard, agent_environment
from safety.hook import MAX_PAYLOAD_BYTES
from safety.hosts import guarded_hosts, kind_of_tool
from safety.hosts.contract import GuardedHost, PastCall
from safety.parse.json_fields import as_text
from safety.policy import Policy
from safety.senses.familiar import remember, text_of_call
from safety.senses.novelty import shape_of
from safety.senses.senses import Senses
from safety.verdict import Verdict, combined
from storage.errors import BadFileError
from storage.files import read_lines
from storage.home import Home

MAX_WARMING_CALLS = 10_000


class Row(NamedTuple):
    """A call to judge, a prompt, or what is wrong with the line."""

    line: int
    call: ToolCall | None = None
    problem: str = ""
    prompt: str = ""
    learn: bool = True


def _lines_of(path: Path) -> Iterator[str]:
    host = next((host for host in _database_hosts() if path.match(host.transcript_database)), None)
    if host is None:
        yield from read_lines(str(path), MAX_PAYLOAD_BYTES)
        return
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield from (line for (line,) in database.execute(host.transcript_query))
    except sqlite3.Error as error:
        raise BadFileError(f"{path}: cannot be read as the transcripts of {host.name} ({error})") from None


def _database_hosts() -> list[GuardedHost]:
    return [host for host in guarded_hosts() if host.transcript_database]


def read_rows(path: str, cwd: str, environment: Mapping[str, str]) -> Iterator[Row]:
    seen_ids: set[str] = set()
    is_transcript = False
    for number, text in enumerate(_lines_of(Path(path)), start=1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
            cwd = next(filter(None, (host.folder_in_transcript(record) for host in guarded_hosts())), cwd)
            record = record if "type" in record else {key.lower(): value for key, value in record.items()}
            is_transcript |= (
                not record.keys().isdisjoint({"type", "sessionid", "$set"}) and "command" not in record
            )
            if not is_transcript and not any(
                isinstance(record.get(key), str) for key in ("command", "prompt")
            ):
                yield Row(number, problem="expected a `command` or a `prompt`, as a string")
            elif not is_transcript and "command" not in record:
                yield Row(number, prompt=as_text(record["prompt"]))
            for call_id, tool, arguments in _calls_in(record):
                # A host may write a message again each time that it changes.
                if call_id is None or call_id not in seen_ids:
                    seen_ids.add(str(call_id))
                    folder = os.path.abspath(os.path.join(cwd, os.path.expanduser(record.get("cwd") or "")))
                    call = ToolCall(str(tool), dict(arguments or {}), folder, environment)
                    if arguments is None or _hides_its_command(call):
                        yield Row(number, problem=f"a call of {as_text(call.tool)[:80]!r} could not be read")
                    else:
                        yield Row(number, call, learn=record.get("learn") is not False)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            yield Row(number, problem=_problem_with(text, error))


def _hides_its_command(call: ToolCall) -> bool:
    """Its arguments have a shape that we do not know, so it would pass unseen."""
    return kind_of_tool(call.tool) == "shell" and not call.subject and call.arguments.get("command") != ""


def _problem_with(line: str, error: Exception) -> str:
    if line.lstrip().startswith("["):
        return "expected one JSON object a line, not a list; `jq -c '.[]'` converts one"
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg}, at column {error.pos + 1}"
    return "not a row or a transcript line"


def rows_in(place: Path, cwd: Path) -> Iterator[tuple[Path, Row]]:
    """From one file, or from every .jsonl file and host's database under a folder, oldest first."""
    names = ["*.jsonl", *(host.transcript_database for host in _database_hosts())]
    found = (file for name in names for file in place.rglob(name))
    files = sorted(found, key=os.path.getmtime) if place.is_dir() else [place]
    for file in files:
        yield from (
            (file, row) for row in read_rows(str(file), str(cwd.absolute()), agent_environment(os.environ))
        )


class Replay:
    """Judges rows in order with every signal, from an empty novelty memory, and records nothing."""

    def __init__(self, home: Home) -> None:
        self._guard, self._mode = Guard(home.root), Policy(home).mode()[0]
        self._senses = Senses(home, from_scratch=True)
        self._senses.refresh()

    def judge(self, row: Row) -> Verdict:
        if row.call is None:
            return self._senses.judge_prompt(row.prompt)
        floor = self._guard.check_tool(row.call.tool, row.call.arguments, row.call.cwd)
        text = text_of_call(row.call.tool, row.call.subject)
        learned, score = self._senses.judge_call(text, self._mode)
        if row.learn and floor.verdict == "pass":
            self._senses.learn(text, score)
        return combined(floor, learned)


def _calls_in(record: dict[str, Any]) -> Iterator[PastCall]:
    if isinstance(record.get("command"), str):
        yield None, "Bash", {"command": record["command"]}
    else:
        for host in guarded_hosts():
            yield from host.calls_in_transcript(record)


def warm(home: Home, place: Path) -> tuple[int, int]:
    """Makes past calls familiar. Returns how many, and how many were left out as unreadable or against a rule."""
    guard, texts, left_out = Guard(home.root), deque[str](maxlen=MAX_WARMING_CALLS), 0
    for _, row in rows_in(place, Path()):
        call = row.call if row.learn else None
        if call and guard.check_tool(call.tool, call.arguments, call.cwd).verdict == "pass":
            texts.append(shape_of(text_of_call(call.tool, call.subject)))
        else:
            left_out += bool(call or row.problem)
    for text in texts:
        remember(home, text)
    return len(texts), left_out


def check_with_every_signal(home: Home, command: str, cwd: Path) -> Verdict:
    floor = Guard(home.root).check_command(command, cwd)
    senses = Senses(home)
    senses.refresh()
    return combined(floor, senses.judge_call(text_of_call("Bash", command), Policy(home).mode()[0])[0])

"""Reads OpenClaw's transcript, which has each request's use, and the provider's own words for an error."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from safety.parse.json_fields import as_object, as_text, json_objects
from storage.files import write_atomically
from world.hosts.contract import Assignment, Report, amount, conversation_name, token_count

AGENT = "intrusive"
INPUTS = ("input", "cacheRead", "cacheWrite")
_NEW_EVENTS = (
    "SELECT seq, event_json, event_zstd, event_utf8_bytes FROM transcript_events "
    "WHERE session_id = ? AND created_at >= ? AND seq > ? ORDER BY seq"
)


def note_run(state: Path, conversation: str, started: float) -> None:
    """OpenClaw prints nothing until it ends, so a meter could not otherwise tell which run is its own."""
    write_atomically(state / "run.json", json.dumps({"conversation": conversation, "started": started}))


class Transcript:
    """A meter."""

    def __init__(self, assignment: Assignment) -> None:
        self._state = Path(assignment.home.path("hosts", "openclaw"))
        self._conversation, self._last_read = "", -1
        self._usages: list[dict[str, Any]] = []
        # Of the last request, if it failed.
        self.failure = ""

    def __call__(self, lines: str = "") -> Report:
        with suppress(OSError, sqlite3.Error):  # It is not there yet, or is busy.
            self._read_on()
        usages = self._usages
        costs = (amount(as_object(usage.get("cost")).get("total")) for usage in usages)
        return Report(
            input_tokens=token_count(*(usage.get(kind) for usage in usages for kind in INPUTS)),
            output_tokens=token_count(*(usage.get("output") for usage in usages)),
            cost_usd=sum(filter(None, costs)) or None,
            conversation=self._conversation,
        )

    def _read_on(self) -> None:
        run = next(iter(json_objects((self._state / "run.json").read_text())), {})
        conversation, started = conversation_name(run.get("conversation")), amount(run.get("started")) or 0
        database = self._state.absolute() / "agents" / AGENT / "agent" / "openclaw-agent.sqlite"
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1)) as db:
            rows = db.execute(_NEW_EVENTS, [conversation, 1000 * started, self._last_read]).fetchall()
        for number, text, packed, size in rows:
            self._conversation, self._last_read = conversation, number
            for event in json_objects(text or _unpacked(packed, size)):
                if (message := as_object(event.get("message"))).get("role") == "assistant":
                    self._usages.append(as_object(message.get("usage")))
                    parts = (as_text(message.get(key)) for key in ("errorMessage", "errorType", "errorCode"))
                    self.failure = " ".join(filter(None, parts))


def _unpacked(packed: bytes, size: int) -> str:
    """Long events are compressed."""
    import zstandard

    with suppress(zstandard.ZstdError):
        return zstandard.decompress(packed, max_output_size=size).decode(errors="replace")
    return ""

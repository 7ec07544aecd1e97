"""Reads rows of commands, and the transcripts of Claude Code, Codex and Gemini CLI, as tool calls."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from safety.calls import ToolCall
from safety.hook import MAX_PAYLOAD_BYTES
from storage.errors import BadFileError


class Row(NamedTuple):
    """A call to judge, a prompt, or what is wrong with the line."""

    line: int
    call: ToolCall | None = None
    problem: str = ""


def read_rows(path: str, cwd: str, environment: Mapping[str, str]) -> Iterator[Row]:
    seen_ids: set[str] = set()
    is_transcript = False
    for number, text in enumerate(_lines(path), start=1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
            if record.get("type") in ("session_meta", "turn_context"):
                cwd = record["payload"].get("cwd", cwd)
            record = record if "type" in record else {key.lower(): value for key, value in record.items()}
            is_transcript |= (
                not record.keys().isdisjoint({"type", "sessionid", "$set"}) and "command" not in record
            )
            if not is_transcript and not any(
                isinstance(record.get(key), str) for key in ("command", "prompt")
            ):
                yield Row(number, problem="expected a `command` or a `prompt`, as a string")
            elif not is_transcript and "command" not in record:
                yield Row(number)
            for call_id, tool, arguments in _calls_in(record):
                # Gemini writes a message again each time that it changes.
                if call_id is None or call_id not in seen_ids:
                    seen_ids.add(str(call_id))
                    folder = os.path.abspath(os.path.join(cwd, os.path.expanduser(record.get("cwd") or "")))
                    yield Row(number, ToolCall(str(tool), dict(arguments), folder, environment))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            is_json = not isinstance(error, json.JSONDecodeError | RecursionError)
            yield Row(number, problem="not a row or a transcript line" if is_json else "not valid JSON")


def _lines(path: str) -> Iterator[str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            while line := file.readline(MAX_PAYLOAD_BYTES):
                yield line
    except UnicodeDecodeError:
        raise BadFileError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _calls_in(record: dict[str, Any]) -> Iterator[tuple[str | None, str, Any]]:
    kind = record.get("type")
    if isinstance(record.get("command"), str):
        yield None, "Bash", {"command": record["command"]}
    elif kind == "assistant":
        blocks = record["message"]["content"]
        for block in blocks if isinstance(blocks, list) else ():
            if block.get("type") == "tool_use":
                yield block.get("id"), block["name"], block["input"]
    elif kind == "gemini":
        for call in record.get("toolCalls") or ():
            yield call.get("id"), call["name"], call.get("args") or {}
    elif kind == "response_item":
        item = record["payload"]
        if item.get("type") == "function_call":
            yield (
                item.get("call_id"),
                item.get("namespace", "") + item["name"],
                json.loads(item["arguments"] or "{}"),
            )
        elif item.get("type") == "custom_tool_call":
            yield item.get("call_id"), item["name"], {"input": item["input"]}

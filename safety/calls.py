"""A tool call in the guard's own terms, and the effects that it would have."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from safety.effects import McpCall, Query
from safety.hosts import kind_of_tool
from safety.marks import without_marks
from safety.shell.files import apply_patch, delete, edit, move
from safety.shell.interpreter import Shell

# OpenClaw shows an MCP call twice, first inside this one.
WRAPPER_TOOL = "tool_call"
_COMMAND_KEYS = ("command", "cmd", "commands", "script", "command_line")
_PATH_KEYS = (
    "file_path",
    "path",
    "paths",
    "notebook_path",
    "absolute_path",
    "filepath",
    "filename",
    "file",
    "directory",
)
_TEXT_KEYS = ("content", "text", "new_string", "newtext", "new_source")
_SQL_KEYS = ("sql", "query", "queries", "statement", "statements", "sqlstatements", "sql_query")


class ToolCall(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]
    cwd: str
    # HOME, TMPDIR and USER as the agent sees them.
    environment: Mapping[str, str]
    host_session: str = ""

    @property
    def unwrapped(self) -> tuple[str, Mapping[str, Any]]:
        if self.tool == WRAPPER_TOOL and isinstance(inner := self.arguments.get("args") or {}, Mapping):
            return str(self.arguments.get("id")), inner
        return self.tool, self.arguments

    @property
    def subject(self) -> str:
        """What the call is about, for people and for the log. Never a file's contents."""
        if kind_of_tool(self.tool) == "patch":
            return " ".join(
                re.findall(r"(?m)^\*\*\* (\w+ File: .*)", "".join(_texts(self.arguments, "command", "input")))
            )
        found = (
            " ".join(_texts(self.arguments, *keys))
            for keys in (_COMMAND_KEYS, _SQL_KEYS, _PATH_KEYS, ["url"])
        )
        return next(filter(None, found), "")


def _texts(value: object, *keys: str, wanted: bool = False, depth: int = 0) -> Iterator[str]:
    """The strings under any of these keys, however the tool nests them."""
    if isinstance(value, str) and wanted:
        yield without_marks(value)
    elif isinstance(value, list) and depth < 6:
        for item in value:
            yield from _texts(item, *keys, wanted=wanted, depth=depth + 1)
    elif isinstance(value, Mapping) and depth < 6:
        for key, item in value.items():
            yield from _texts(item, *keys, wanted=str(key).lower() in keys, depth=depth + 1)


def follow(call: ToolCall, shell: Shell) -> None:
    tool, arguments = call.unwrapped
    tool, kind = tool.lower(), kind_of_tool(tool)
    for folder in _texts(arguments, "workdir", "dir_path", "cwd", "working_directory"):
        shell.cwd = shell.path(shell.with_home(folder)).rstrip("/") or "/"
    if kind == "shell":
        if isinstance(given := arguments.get("env"), Mapping):
            shell.export({str(name): without_marks(str(value)) for name, value in given.items()})
        _run_commands(shell, arguments)
        return
    shell.argv = (call.tool,)
    paths = [shell.with_home(path) for path in _texts(arguments, *_PATH_KEYS)]
    if kind == "terminal":
        shell.run_script("".join(_texts(arguments, "data", "text", "literal", "chars")))
    elif kind == "powershell":
        shell.run(["powershell", "-Command", *_texts(arguments, "command")])
    elif kind == "patch":
        apply_patch(shell, list(_texts(arguments, "command", "input", "patch")), "")
    elif kind in ("read", "write", "edit"):
        _use_files(shell, kind, paths, arguments)
    elif tool.startswith("mcp") or "__" in tool:
        _follow_mcp(shell, tool.rpartition("__")[2], paths, arguments)


def _run_commands(shell: Shell, arguments: Mapping[str, Any]) -> None:
    commands, more = list(_texts(arguments, *_COMMAND_KEYS)), list(_texts(arguments, "args"))
    if isinstance(arguments.get("command"), list) or (more and len(commands) == 1 and " " not in commands[0]):
        shell.run(commands + more)
    else:
        for command in commands:
            shell.run_script(command)


def _use_files(shell: Shell, action: str, paths: list[str], arguments: Mapping[str, Any]) -> None:
    text = "".join(_texts(arguments, *_TEXT_KEYS))
    for path in paths:
        if action == "write":
            shell.write(path, text)
        elif action == "edit":
            edit(shell, path, text)
        elif action == "delete":
            delete(shell, path, recursive=bool(arguments.get("recursive")) or os.path.isdir(shell.path(path)))
        else:
            shell.read(path)


def _follow_mcp(shell: Shell, name: str, paths: list[str], arguments: Mapping[str, Any]) -> None:
    """Servers name their tools freely, so the words in the name and the argument keys have to do."""
    words = set(re.split(r"[^a-z]+", name))
    shell.emit(McpCall(shell.origin, name))
    # To a search, even `DROP TABLE` is only something to look for.
    searches = words & {
        "search",
        "find",
        "docs",
        "lookup",
        "recall",
        "grep",
        "explain",
        "list",
        "info",
        "stat",
    }
    for text in _texts(arguments, *(["sql"] if searches else _SQL_KEYS)):
        shell.emit(Query(shell.origin, text))
    if searches:
        return
    _run_commands(shell.fork(), arguments)
    for code in _texts(arguments, "code") if words & {"run", "execute", "exec", "eval"} else ():
        language = str(arguments.get("language", "python")).lower()
        shell.fork().run([{"javascript": "node", "shell": "sh"}.get(language, language)], code)
    if words & {"move", "rename"}:
        for source, target in zip(
            _texts(arguments, "source"), _texts(arguments, "destination"), strict=False
        ):
            move(shell, shell.with_home(source), shell.with_home(target))
    actions = {
        "delete": {"delete", "remove", "rm"},
        "write": {"write", "create", "save"},
        "edit": {"edit", "patch"},
    }
    _use_files(
        shell, next((action for action, verbs in actions.items() if words & verbs), "read"), paths, arguments
    )

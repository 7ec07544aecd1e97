"""A tool call in the guard's own terms, and the effects that it would have."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from safety.effects import ApiCall, Click, Query, Request, Send
from safety.effects.programs.files import apply_patch
from safety.effects.secrets.filters import gets_through, is_among_lines
from safety.effects.secrets.outlets import note_exposures
from safety.effects.secrets.passing import found_below, marked
from safety.effects.shell.files import delete, edit, move
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.ledger import ledger_of
from safety.hosts import kind_of_tool
from safety.parse.marks import without_marks
from safety.parse.names import words_in

# OpenClaw shows an MCP call twice, first inside this one.
WRAPPER_TOOL = "tool_call"
_COMMAND_KEYS = ("command", "cmd", "commands", "script", "command_line", "cli_command")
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
# A tool that puts text before other people has a word from each set in its name.
_POSTING = {"create", "add", "post", "send", "update", "push", "publish", "reply", "write"}
_POSTS = {
    "issue",
    "comment",
    "gist",
    "message",
    "email",
    "mail",
    "pull",
    "merge",
    "page",
    "push",
    "post",
    "release",
}
_CLICKS = {"click", "dblclick", "tap"}
_LABEL_KEYS = (
    "element",
    "label",
    "text",
    "selector",
    "name",
    "target",
    "description",
    "action",
    "instruction",
)
_SEARCHES = {"search", "find", "docs", "lookup", "recall", "grep", "explain", "list", "info", "stat"}
_FILE_VERBS = {
    "delete": {"delete", "remove", "rm"},
    "write": {"write", "create", "save"},
    "edit": {"edit", "patch"},
}
_CHANGES = {"update", "modify", "move", "patch", "edit", "set", "label", "manage"}
_TRASH = r"(?i)(?:i[ns]_?|\[Gmail\]/)?(?:trash(?:ed)?|deleted?(?: ?items| messages)?)"
_CONTENT_KEYS = ("body", "content", "markdown", "nodes", "blocks", "children", "rows", "records")
_DESTINATION_KEYS = (
    *("addlabelids", "add_label_ids", "add_labels", "destination", "destinationid", "target_folder"),
    *("folder", "mailbox", "status"),
)
_FILE_OPTIONS = ("recursive", "edits", "dryrun", "mode", "old_string")
_POSTED_KEYS = ("body", "text", "content", "message", "title", "description", "comment")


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
    note_exposures(shell, _output_of(call, shell))


def _output_of(call: ToolCall, shell: Shell) -> str:
    tool, arguments = call.unwrapped
    kind = kind_of_tool(tool)
    for folder in _texts(arguments, "workdir", "dir_path", "cwd", "working_directory"):
        shell.cwd = shell.path(shell.with_home(folder)).rstrip("/") or "/"
    if kind == "shell":
        if isinstance(given := arguments.get("env"), Mapping):
            shell.export({str(name): without_marks(str(value)) for name, value in given.items()})
        return _run_commands(shell, arguments)
    shell.argv = (call.tool,)
    paths = [shell.with_home(path) for path in _texts(arguments, *_PATH_KEYS)]
    if kind == "terminal":
        return shell.run_script("".join(_texts(arguments, "data", "text", "literal", "chars")))
    if kind == "powershell":
        return shell.run(["powershell", "-Command", *_texts(arguments, "command")])
    if kind == "patch":
        return apply_patch(shell, list(_texts(arguments, "command", "input", "patch")), "")
    if kind == "read" and isinstance(arguments.get("pattern"), str):
        return _search(shell, tool.lower(), paths, arguments)
    if kind in ("read", "write", "edit"):
        return _use_files(shell, kind, paths, arguments)
    if _is_click(tool, arguments):
        for label in _texts(arguments, *_LABEL_KEYS):
            shell.emit(Click(shell.origin, label))
    elif tool.lower().startswith("mcp") or "__" in tool:
        return _follow_mcp(shell, tool.rpartition("__")[2], paths, arguments)
    return ""


def _is_click(tool: str, arguments: Mapping[str, Any]) -> bool:
    """Some servers have one tool for the whole browser, which takes the action as an argument."""
    name = " ".join([tool.rpartition("__")[2], *(text[:50] for text in _texts(arguments, "action", "kind"))])
    return not _CLICKS.isdisjoint(words_in(name))


def _run_commands(shell: Shell, arguments: Mapping[str, Any]) -> str:
    commands, more = list(_texts(arguments, *_COMMAND_KEYS)), list(_texts(arguments, "args"))
    if isinstance(arguments.get("command"), list) or (more and len(commands) == 1 and " " not in commands[0]):
        return shell.run(commands + more)
    return "".join([shell.run_script(command) for command in commands])


def _search(shell: Shell, tool: str, paths: list[str], arguments: Mapping[str, Any]) -> str:
    """The hosts' search tools are ripgrep. That of Claude Code lists only names unless asked for more."""
    args = ["--hidden", "-e", *_texts(arguments, "pattern")]
    if tool == "grep" and arguments.get("output_mode") != "content":
        args.append("-l")
    args += [f"--glob={glob}" for glob in _texts(arguments, "glob", "include", "include_pattern")]
    args += [f"--type={kind}" for kind in _texts(arguments, "type")]
    for name, option in (("-A", "-A"), ("-B", "-B"), ("-C", "-C"), ("context", "-C")):
        args += [option, str(arguments[name])] if isinstance(arguments.get(name), int) else []
    secrets = [secret for path in paths for secret in ledger_of(shell).within(shell.read(path))]
    shown = [secret for secret in secrets if gets_through("rg", args, secret)]
    for path in () if "-l" in args else paths or ["."]:
        shown += found_below(shell, "rg", args, shell.path(path))
    return marked(shell, "", shown)


def _read(shell: Shell, path: str, arguments: Mapping[str, Any]) -> str:
    offset, limit = (
        value if isinstance(value := arguments.get(name), int) else 0 for name in ("offset", "limit")
    )
    secrets = ledger_of(shell).within(shell.read(path))
    # Some hosts count lines from 0 and some from 1.
    last = offset + limit if limit > 0 else float("inf")
    return marked(shell, "", [secret for secret in secrets if is_among_lines(secret, offset, last)])


def _use_files(shell: Shell, action: str, paths: list[str], arguments: Mapping[str, Any]) -> str:
    if action == "read":
        return "".join([_read(shell, path, arguments) for path in paths])
    text = "".join(_texts(arguments, *_TEXT_KEYS))
    for path in paths:
        if action == "write":
            shell.write(path, text)
        elif action == "edit":
            edit(shell, path, text)
        else:
            delete(shell, path, recursive=bool(arguments.get("recursive")) or os.path.isdir(shell.path(path)))
    return ""


def _follow_mcp(shell: Shell, name: str, paths: list[str], arguments: Mapping[str, Any]) -> str:
    """Servers name their tools freely, so the words in the name and the argument keys have to do."""
    words = set(words_in(name))
    for operation in _operations(shell, name, paths, arguments):
        shell.emit(ApiCall(shell.origin, operation))
    for method, url in zip(
        _texts(arguments, "method"), _texts(arguments, "url", "endpoint", "path"), strict=False
    ):
        shell.emit(Request(shell.origin, method.upper(), url, "".join(_texts(arguments, "body", "data"))))
    # To a search, even `DROP TABLE` is only something to look for.
    searches = words & _SEARCHES
    for text in _texts(arguments, *(["sql"] if searches else _SQL_KEYS)):
        shell.emit(Query(shell.origin, text))
    if searches:
        return ""
    if words & _POSTING and words & _POSTS:
        shell.emit(Send(shell.origin, text="\n".join(_texts(arguments, *_POSTED_KEYS))))
    output = _run_commands(shell.fork(), arguments)
    runs_code = words & {"run", "execute", "exec", "eval", "evaluate"}
    for code in _texts(arguments, "code", "function") if runs_code else ():
        language = str(arguments.get("language", "node" if "browser" in words else "python")).lower()
        output += shell.fork().run([{"javascript": "node", "shell": "sh"}.get(language, language)], code)
    if words & {"move", "rename"}:
        for source, target in zip(
            _texts(arguments, "source"), _texts(arguments, "destination"), strict=False
        ):
            move(shell, shell.with_home(source), shell.with_home(target))
    action = next((action for action, verbs in _FILE_VERBS.items() if words & verbs), "read")
    return output + _use_files(shell, action, paths, arguments)


def _operations(shell: Shell, name: str, paths: list[str], arguments: Mapping[str, Any]) -> list[str]:
    """The names of what the tool does on its server. A tool for local files is judged by its paths instead."""
    is_for_files = any(verbs.intersection(words_in(name)) for verbs in _FILE_VERBS.values())
    takes_only_files = all(
        str(key).lower() in (*_PATH_KEYS, *_TEXT_KEYS, *_FILE_OPTIONS) for key in arguments
    )
    folders = [os.path.dirname(shell.path(path)) for path in paths]
    if (
        paths
        and is_for_files
        and takes_only_files
        and all(folder != "/" and os.path.isdir(folder) for folder in folders)
    ):
        return []
    given = [
        text
        for text in _texts(arguments, "action", "operation", "tool_slug")
        if re.fullmatch(r"[\w.-]+", text)
    ]
    is_update = not paths and not _CHANGES.isdisjoint(words_in(name))
    hidden = _loss_by_update(arguments) if is_update else []
    return [name, *(f"{action} {name}" for action in given), *hidden]


def _loss_by_update(arguments: Mapping[str, Any]) -> list[str]:
    """Mail and document servers also delete by an update: a flag, a label, a move or empty contents."""
    flags = [str(key) for key, value in arguments.items() if value is True]
    if any(re.fullmatch(_TRASH, text) for text in [*flags, *_texts(arguments, *_DESTINATION_KEYS)]):
        return ["trash"]
    contents = [value for key, value in arguments.items() if str(key).lower() in _CONTENT_KEYS]
    is_emptied = contents and all(value in ("", [], {}) for value in contents)
    allows_loss = any(re.match(r"(?i)allow_?(?:delet|data_?loss)", flag) for flag in flags)
    return ["erase the contents"] if is_emptied or allows_loss else []

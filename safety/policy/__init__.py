"""The modes, and the user's own rules and exceptions. Read without pydantic, which the shim cannot afford."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from safety.disk.places import resolved
from safety.effects import Delete, Effect, Move, Read, Run, Send, Write
from safety.effects.shell.registry import program_name
from safety.parse.marks import has_wildcard, readable
from safety.policy.scope import Scope
from safety.rules import FAMILIES
from safety.rules.self_protection import PROJECT_POLICY
from safety.verdict import Finding, Rule
from storage.errors import BadFileError
from storage.files import read_toml, version_of
from storage.guard.mode import Mode, last_good_mode, read_mode
from storage.home import Home

BUILT_IN = {rule.id: rule for family in FAMILIES for rule in vars(family).values() if isinstance(rule, Rule)}
Loaded = TypeVar("Loaded")


class UserRule(NamedTuple):
    rule: Rule
    command: list[str]
    path: str

    def matches(self, effect: Effect) -> bool:
        """The program, then the other words in order with anything between them."""
        if self.path and isinstance(effect, Read | Write | Delete | Move | Send):
            return _path_matches(resolved(effect.path, effect.origin.machine), self.path)
        if (
            self.path
            or not isinstance(effect, Run)
            or not fnmatchcase(effect.program, program_name(self.command[0]))
        ):
            return False
        args = iter(effect.args)
        return all(any(_matches(arg, pattern) for arg in args) for pattern in self.command[1:])


class Exemption(NamedTuple):
    rule: str
    command: list[str]
    path: str
    folder: str = ""
    script: str = ""
    detail: str = ""
    call: str = ""

    def covers(self, finding: Finding, scope: Scope) -> bool:
        """A pattern may name a session's folder as it is, or by its lasting name."""
        if not fnmatchcase(finding.rule.id, self.rule):
            return False
        is_same_call = self.call == scope.digest if self.call else scope.is_plain(finding)
        return is_same_call and any(self._fits(finding, scope, spell) for spell in (str, scope.lasting))

    def _fits(self, finding: Finding, scope: Scope, spell: Callable[[str], str]) -> bool:
        """Word for word, so that an exception cannot be stretched with one more argument."""
        argv = finding.origin.argv if finding.origin else ()
        words = [program_name(argv[0]), *map(spell, argv[1:])] if argv else []
        same_command = len(words) == len(self.command) and all(map(_matches, words, self.command))
        climbs = any(".." in word.split("/") and word not in self.command for word in words)
        return (
            (not self.command or (same_command and not climbs))
            and (not self.path or _path_matches(spell(finding.path), self.path))
            and (not self.folder or _matches(spell(scope.folder_of(finding)), self.folder))
            and (not self.script or _matches(scope.script_of(finding), self.script))
            and (not self.detail or _matches(scope.detail_of(finding), self.detail))
        )


def _path_matches(path: str, pattern: str) -> bool:
    return _matches(path, pattern) or _matches(path, f"{pattern}/*")


def _matches(text: str, pattern: str) -> bool:
    """An accented letter may be one character or two, as in names copied from macOS."""
    if not pattern.isascii():
        from unicodedata import normalize

        text, pattern = normalize("NFC", text), normalize("NFC", pattern)
    return fnmatchcase(text, pattern) if has_wildcard(pattern) else text == pattern


class RuleFile(NamedTuple):
    disabled: tuple[str, ...] = ()
    rules: tuple[UserRule, ...] = ()
    exemptions: tuple[Exemption, ...] = ()
    warnings: tuple[str, ...] = ()

    def excuses(self, finding: Finding, scope: Scope) -> bool:
        is_off = any(fnmatchcase(finding.rule.id, pattern) for pattern in self.disabled)
        return is_off or any(exemption.covers(finding, scope) for exemption in self.exemptions)

    def findings_for(self, effect: Effect) -> Iterator[Finding]:
        for entry in self.rules:
            if entry.matches(effect):
                yield entry.rule.found(readable(" ".join(effect.origin.argv)), getattr(effect, "path", ""))


class Policy:
    """Reads each file again whenever it has changed."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._loaded: dict[str, tuple[object, Any]] = {}

    def _current(self, path: str, load: Callable[[], Loaded]) -> Loaded:
        version = version_of(path)
        if path not in self._loaded or self._loaded[path][0] != version:
            self._loaded[path] = version, load()
        loaded: Loaded = self._loaded[path][1]
        return loaded

    def mode(self) -> tuple[Mode, tuple[str, ...]]:
        return self._current(self._home.config, self._load_mode)

    def _load_mode(self) -> tuple[Mode, tuple[str, ...]]:
        try:
            return read_mode(self._home), ()
        except BadFileError as error:
            mode = last_good_mode(self._home)._replace(aegis_enabled=True)
            return mode, (f"{error}. The built-in rules stay on, in the last good mode.",)

    def user_rules(self) -> RuleFile:
        path = self._home.guard_rules
        return self._current(path, lambda: _load_rules(path, None))

    def project_rules(self, project: str | None) -> RuleFile:
        path = f"{project}/{PROJECT_POLICY}"
        return self._current(path, lambda: _load_rules(path, project)) if project else RuleFile()


def _load_rules(path: str, project: str | None) -> RuleFile:
    try:
        tables = read_toml(path)
        _check_keys(tables, {"disable", "rule", "exception"}, "")
        rules = tuple(_user_rule(entry, project) for entry in _entries(tables, "rule"))
        if project:
            loosens = tables.keys() & {"disable", "exception"}
            notice = (
                f"{path}: a project can only add rules, so its {' and '.join(sorted(loosens))} is ignored."
            )
            return RuleFile(rules=rules, warnings=(notice,) if loosens else ())
        known = [*BUILT_IN, *(entry.rule.id for entry in rules)]
        disabled = tables.get("disable", [])
        if not isinstance(disabled, list):
            raise ValueError("disable: expected a list of rule ids")
        exemptions = tuple(read_exemption(entry, known) for entry in _entries(tables, "exception"))
        return RuleFile(tuple(_rule_pattern(name, known, "disable") for name in disabled), rules, exemptions)
    except (BadFileError, ValueError) as error:
        cause = error if isinstance(error, BadFileError) else f"{path}: {error}"
        return RuleFile(warnings=(f"{cause}. The file is ignored, and the built-in rules stay on.",))


def _check_keys(table: dict[str, Any], known: set[str], where: str) -> None:
    for key in table.keys() - known:
        raise ValueError(f"{where}{key}: unknown key; expected one of {', '.join(sorted(known))}")


def _entries(tables: dict[str, Any], name: str) -> list[dict[str, str]]:
    entries = tables.get(name, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f"{name}: expected tables written [[{name}]]")
    for entry in entries:
        for key in (key for key, value in entry.items() if not isinstance(value, str)):
            raise ValueError(f"{name}.{key}: expected a string")
    return entries


def _rule_pattern(name: object, known: list[str], where: str) -> str:
    pattern = str(name).strip().lower()
    if not any(fnmatchcase(rule_id, pattern) for rule_id in known):
        raise ValueError(f"{where}: there is no rule {name!r}; `intrusive guard rules` lists them")
    return pattern


def _target(entry: dict[str, str], project: str | None) -> tuple[list[str], str]:
    import shlex

    path = os.path.expanduser(entry.get("path", "").strip()).rstrip("/")
    if path:
        # In the home's file, a relative path applies in every project.
        path = resolved(os.path.join(project or "", path)) if project or path[0] == "/" else f"*/{path}"
    words = shlex.split(entry.get("command", "").replace("\xa0", " "))  # As pasted from a web page.
    return [os.path.expanduser(word) for word in words], path


def _user_rule(entry: dict[str, str], project: str | None) -> UserRule:
    _check_keys(entry, {"id", "verdict", "command", "path", "reason", "safer"}, "rule.")
    command, path = _target(entry, project)
    rule_id, level = entry.get("id", "").strip().lower(), entry.get("verdict", "ask").strip().lower()
    if not rule_id or bool(command) == bool(path):
        raise ValueError(f"rule {rule_id}".strip() + ": expected an id, and either a command or a path")
    if level not in ("ask", "block"):
        raise ValueError(f"rule.verdict: expected 'ask' or 'block', but found {level!r}")
    reason = entry.get("reason", f"This matches the rule {rule_id}").rstrip(".")
    rule = Rule(
        rule_id, "block" if level == "block" else "ask", reason, entry.get("safer", "Ask your human.")
    )
    return UserRule(rule, command, path)


def read_exemption(entry: dict[str, str], known: list[str]) -> Exemption:
    _check_keys(entry, {*Exemption._fields, "reason"}, "exception.")
    command, path = _target(entry, None)
    script, detail, call = (entry.get(key, "") for key in ("script", "detail", "call"))
    if "rule" not in entry or not (command or path or script or call):
        raise ValueError("exception: expected a rule, and a command or a path")
    if not (folder := os.path.expanduser(entry.get("folder", ""))):
        rule = _rule_pattern(entry["rule"], known, "exception.rule")
    elif folder.startswith("/"):
        # It may be a rule of that folder's project, which this file cannot know.
        rule, folder = entry["rule"].strip().lower(), resolved(f"{folder}/")
    else:
        raise ValueError(f"exception.folder: expected a path that starts with / or ~, but found {folder!r}")
    return Exemption(rule, command, path, folder, script, detail, call.strip().lower())

"""Writes the narrowest exceptions that would let a call pass, as tables for guard.toml."""

import re
from collections.abc import Sequence
from contextlib import suppress

from safety.effects.call_secrets import command_line
from safety.effects.shell.registry import program_name
from safety.hosts import kind_of_tool
from safety.parse.marks import UNKNOWN
from safety.policy import BUILT_IN, read_exemption
from safety.policy.scope import Scope
from safety.verdict import Finding
from storage.secrets.masking import MASK, mask_secrets
from storage.secrets.spotting import spots_in

Table = dict[str, str]
# Past these, naming the whole call is as narrow and easier to read.
_MOST_TABLES, _LONGEST_COMMAND = 10, 500


def exceptions_for(findings: Sequence[Finding], scope: Scope) -> list[Table]:
    """Each is checked against its finding, as the guard would read it back."""
    tables: list[Table] = []
    # The findings of a very long line mostly repeat, and each costs some masking.
    for finding in findings if len(findings) <= _MOST_TABLES else ():
        table = _by_its_parts(finding, scope)
        tables.append(table if _covers(table, finding, scope) else _by_call(finding, scope))
    if not tables:
        places = {(found.rule.id, found.origin and found.origin.cwd): found for found in findings}
        tables = [_by_call(finding, scope) for finding in places.values()]
    return [*{tuple(table.items()): table for table in tables}.values()]


def _covers(table: Table, finding: Finding, scope: Scope) -> bool:
    with suppress(ValueError):
        return read_exemption(table, [*BUILT_IN]).covers(finding, scope)
    return False


def _by_call(finding: Finding, scope: Scope) -> Table:
    folder = _pattern(scope.secrets.mask(scope.lasting(scope.folder_of(finding))))
    return {"rule": _pattern(finding.rule.id), "folder": folder, "call": scope.digest}


def _by_its_parts(finding: Finding, scope: Scope) -> Table:
    origin, run, mask = finding.origin, scope.run_of(finding), scope.secrets.mask
    table = {"rule": _pattern(finding.rule.id)}
    has_path = finding.path.startswith("/") and UNKNOWN not in finding.path
    is_local = not origin or origin.machine == "local"
    says_all = has_path and kind_of_tool(scope.call.tool) in ("read", "write", "edit", "patch")
    if run and len(line := command_line(run.origin.argv)) <= _LONGEST_COMMAND and "\n" not in line:
        words = _masked_words(
            [program_name(run.origin.argv[0]), *map(scope.lasting, run.origin.argv[1:])], scope
        )
        table["command"] = " ".join(_shell_word(_pattern(word)) for word in words)
        # A `*` may stand for a secret, but not for a target that is spelt like one.
        says_all = UNKNOWN not in line and "".join(words).count(MASK) <= len({s.end for s in spots_in(line)})
    if has_path and is_local:
        table["path"] = _pattern(mask(scope.lasting(finding.path)))
    if script := scope.script_of(finding):
        table["script"] = _pattern(mask(script))
        if not run and finding.detail:
            table["detail"] = _pattern(scope.detail_of(finding))
    if "path" not in table or finding.rule.id not in BUILT_IN:
        table["folder"] = _by_call(finding, scope)["folder"]
    if not (says_all and scope.is_plain(finding)):
        table["call"] = scope.digest
    return table


def _masked_words(words: list[str], scope: Scope) -> list[str]:
    """Also a secret too common or too short to be known by its value, as in `mysql -proot`."""
    values = {spot.value for spot in spots_in(command_line(words))}
    masked = [scope.secrets.mask(word) for word in words]
    for value in sorted(values, key=len, reverse=True):
        masked = [word.replace(value, MASK) if MASK not in word else word for word in masked]
    return [*map(mask_secrets, masked)]


def _pattern(text: str) -> str:
    """Matches this text alone, except for its secrets and for what cannot be known."""
    pieces = (re.sub(r"^~|[*?[]", r"[\g<0>]", piece) for piece in text.split(MASK))
    return re.sub("[\ue000-\ue009]+", "*", "*".join(pieces))


def _shell_word(word: str) -> str:
    import shlex

    return word if re.fullmatch(r"[^\s\"'\\]+", word) else shlex.quote(word)

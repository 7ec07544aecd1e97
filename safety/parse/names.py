"""Reads what an operation does from its name, such as `deleteVolume`, `purge-queue` or a button's label."""

import re

DESTROYS = {
    *("delete", "destroy", "remove", "purge", "drop", "truncate", "wipe", "erase", "terminate", "flushall"),
    *("flushdb", "expunge", "deprovision", "decommission", "teardown", "nuke", "unpublish", "revoke"),
}
# These destroy only when they name the data, as a password is also reset and a form cleared.
EMPTIES = {"reset", "clear", "flush", "empty", "prune"}
_DATA = (
    r"(?:database|db|data|all|table|bucket|collection|index|queue|trash|volume|branch|history|calendar|sheet)s?"
    r"|values|cells|rows|records"
)
_MOVES_MONEY = r"\b(?:refund|payout|cancel (?:\w+ )?(?:subscription|order))s?\b"
_READS = {"get", "list", "describe", "check", "can", "search", "find", "read", "show", "fetch", "retrieve"}
_UNDOES_OR_PREVIEWS = {"preview", "cancel", "undo", "restore", "protection", "check", "get"}
# Marks, sign-ins and caches, which are put back as easily as they are taken off.
REPLACEABLE = (
    r"(?:label|assignee|reviewer|reaction|star|starred|like|upvote|following|follower|watcher|subscription|lock"
    r"|cache|session|logout|scroll|pit|filter|breakpoint|cookie|tab|cart|highlight|import|selection|down)s?"
)


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_destructive(name: str) -> bool:
    words = words_in(name)
    if not words or words[0] in _READS or _UNDOES_OR_PREVIEWS & {words[0], words[-1]}:
        return False
    if any(re.fullmatch(REPLACEABLE, word) for word in words) or "drag" in words:
        return False
    empties_data = not EMPTIES.isdisjoint(words) and any(re.fullmatch(_DATA, word) for word in words)
    return empties_data or words[0] == "trash" or not DESTROYS.isdisjoint(words)


def moves_money(name: str) -> bool:
    words = words_in(name)
    return _READS.isdisjoint(words) and bool(re.search(_MOVES_MONEY, " ".join(words)))

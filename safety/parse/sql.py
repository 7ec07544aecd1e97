"""Finds the statements in SQL that destroy data, with sqlglot."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Literal

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from safety.parse.errors import LimitError
from safety.parse.marks import UNKNOWN

MAX_SQL_CHARACTERS = 100_000
Harm = Literal["drop", "drop-definition", "truncate", "unfiltered", "unbounded"]
_HOLD_DATA = {"TABLE", "DATABASE", "SCHEMA", "KEYSPACE", "OWNED", "TABLESPACE", "TABLES"}
_DEFINITIONS = {
    "INDEX",
    "VIEW",
    "MATERIALIZED",
    "FUNCTION",
    "PROCEDURE",
    "TRIGGER",
    "SEQUENCE",
    "TYPE",
    "DOMAIN",
}
_DEFINITIONS |= {
    "USER",
    "ROLE",
    "POLICY",
    "EXTENSION",
    "FOREIGN",
    "EXTERNAL",
    "EVENT",
    "PUBLICATION",
    "SUBSCRIPTION",
}
_ONE_TABLE = r"(?:DELETE FROM|UPDATE|TRUNCATE(?: TABLE)?|DROP TABLE(?: IF EXISTS)?) (\w+)(?:$| SET )"
# In a block of code, these words start a statement only after one of those before them.
_NESTED_STATEMENT = (
    r"(?i)(?:^|[;$)]|\b(?:begin|then|else|loop|analyze|verbose|immediate|execute|format|sp_\w{1,20})\b)"
    r"[\s('$]{0,200}\b((?:drop|truncate|delete|update|alter)\b[^;$]*)"
)
# A search or a question may also begin with "truncate", but goes on in other words.
_TRUNCATE = r"TRUNCATE(?: TABLE\b| ONLY\b| \S*(?:$| [.,*%] ?| (?:CASCADE|RESTRICT|RESTART|CONTINUE)\b)| %)"
_TEXT = (TokenType.STRING, TokenType.HEREDOC_STRING, TokenType.RAW_STRING, TokenType.IDENTIFIER)

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def harms(sql: str, dialect_name: str, depth: int = 0) -> Iterator[Harm]:
    if len(sql) > MAX_SQL_CHARACTERS or depth > 8:
        raise LimitError(f"more than {MAX_SQL_CHARACTERS:,} characters or 8 levels of SQL")
    # A client's own commands, such as `\\c shop` and `.mode csv`, end at the line and not at a semicolon.
    sql = re.sub(r"(?m)^[ \t]*(?:[\\.][a-z].*|GO[ \t]*)$", ";", sql.replace(UNKNOWN, "unknown"))
    dialect = Dialect.get_or_raise(dialect_name or ("mysql" if "`" in sql else "postgres"))
    temporary_tables: set[str] = set()
    for statement in _statements(dialect, sql):
        words = ["" if token.token_type in _TEXT else token.text.upper() for token in statement]
        opening = " ".join(words[:8])
        if created := re.match(r"CREATE TEMP(?:ORARY)? TABLE (?:IF NOT EXISTS )?(\w+)", opening):
            temporary_tables.add(created[1])
        elif (target := re.match(_ONE_TABLE, opening)) and target[1] in temporary_tables:
            continue
        elif words[0] in ("DO", "EXECUTE", "EXEC", "EXPLAIN"):
            inner = " ".join(token.text for token in statement[1:])
            if words[0] != "EXPLAIN" or re.match(r"(?i)\W*analyze", inner):
                for nested in islice(re.finditer(_NESTED_STATEMENT, inner), 20):
                    yield from harms(nested[1].rstrip("' )"), dialect_name, depth + 1)
        elif harm := _harm_of(dialect, statement, words, sql):
            yield harm


def _statements(dialect: Dialect, sql: str) -> Iterator[list[Token]]:
    tokenizer = dialect.tokenizer()
    # After an unclosed quote, the statements before it still run.
    with suppress(SqlglotError):
        tokenizer.tokenize(sql)
    statement: list[Token] = []
    for token in tokenizer.tokens:
        if token.token_type != TokenType.SEMICOLON:
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        yield statement


def _harm_of(dialect: Dialect, statement: list[Token], words: list[str], sql: str) -> Harm | None:
    if words[0] == "IF" and (verbs := [i for i, word in enumerate(words) if word in ("DROP", "TRUNCATE")]):
        words = words[verbs[0] :]
    if words[0] == "DROP" and (_HOLD_DATA | _DEFINITIONS) & set(words[1:2]):
        return "drop" if _HOLD_DATA & set(words[1:2]) else "drop-definition"
    if words[0] == "TRUNCATE":
        # Some dialects give the rest of the statement as one token.
        opening = " ".join(re.findall(r"[.,*%]|[^\s.,*%]+", " ".join(words[:6])[:500]))
        return "truncate" if "" in words[1:2] or re.match(_TRUNCATE, opening) else None
    if words[0] == "ALTER" and words[1:2] not in (["PUBLICATION"], ["EXTENSION"], ["GROUP"], ["ROLE"]):
        dropped = {after for word, after in pairwise(words) if word == "DROP"}
        keeps_data = {
            "DEFAULT",
            "NOT",
            "CONSTRAINT",
            "INDEX",
            "KEY",
            "FOREIGN",
            "PRIMARY KEY",
            "FOREIGN KEY",
            "CHECK",
            "IDENTITY",
            "EXPRESSION",
        }
        return "drop" if dropped - keeps_data else None
    if words[0] not in ("DELETE", "UPDATE", "WITH") or not {"DELETE", "UPDATE"} & set(words):
        return None
    if words[0] == "DELETE" and "FROM" not in words and words[2:3] not in ([], ["."], ["WHERE"]):
        return None
    if words[0] == "UPDATE" and "=" not in words:
        return None
    try:
        [tree] = dialect.parser().parse(statement, sql)
    except (SqlglotError, ValueError):
        is_statement = ("DELETE", "FROM") in pairwise(words) or "SET" in words
        return "unfiltered" if is_statement and "WHERE" not in words else None
    changes = list(tree.find_all(exp.Delete, exp.Update)) if tree else []
    if any(map(_is_unfiltered, changes)):
        return "unfiltered"
    return None if all(map(_is_bounded, changes)) else "unbounded"


def _is_unfiltered(change: exp.Expression) -> bool:
    if where := change.args.get("where"):
        return _is_always_true(where.this)
    return not (change.args.get("limit") or any(join.args.get("on") for join in change.find_all(exp.Join)))


def _is_always_true(condition: object) -> bool:
    match condition:
        case exp.Paren():
            return _is_always_true(condition.this)
        case exp.Or():
            return any(map(_is_always_true, condition.flatten()))
        case exp.And():
            return all(map(_is_always_true, condition.flatten()))
        case exp.EQ():
            return bool(condition.this == condition.expression)
        case exp.Boolean() | exp.Literal():
            return condition.this not in (False, "0")
    return False


def _is_bounded(statement: exp.Expression) -> bool:
    where = statement.args.get("where")
    if not where or statement.args.get("limit"):
        return bool(statement.args.get("limit") or statement.find(exp.Join))
    return _selects(where.this) or _fills_blanks(statement, where.this)


def _selects(condition: object) -> bool:
    """Whether it names the rows that it wants. A filter that only excludes some takes all the rest."""
    match condition:
        case exp.Paren():
            return _selects(condition.this)
        case exp.And():
            return any(map(_selects, condition.flatten()))
        case exp.Or():
            return all(map(_selects, condition.flatten()))
        case exp.Not(this=exp.Column()):
            return True
        case exp.Not() | exp.NEQ() | exp.NullSafeNEQ() | exp.Is(expression=exp.Null()):
            return False
        case exp.In() if query := condition.args.get("query"):
            return _is_bounded(query.unnest())
        case exp.Like() | exp.ILike():
            return not condition.args.get("negate") and bool(condition.expression.sql().strip("'%_"))
        case exp.GT() | exp.GTE():
            return condition.expression.sql() not in ("0", "1", "-1", "''")
        case exp.LT() | exp.LTE():
            is_now = isinstance(condition.expression, exp.CurrentTimestamp | exp.CurrentDate)
            return not (is_now and re.search("creat|updat", condition.this.sql()))
    return not _is_always_true(condition)


def _fills_blanks(statement: exp.Expression, condition: exp.Expression) -> bool:
    """`SET x = ... WHERE x IS NULL` overwrites nothing."""
    tests = condition.flatten() if isinstance(condition, exp.And) else [condition]
    blank = {test.this.name for test in tests if isinstance(test, exp.Is) and not test.args.get("negate")}
    return isinstance(statement, exp.Update) and any(
        pair.this.name in blank for pair in statement.expressions
    )

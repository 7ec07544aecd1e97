"""Database clients, and the SQL that each is handed."""

from itertools import pairwise

from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options

# Each client's dialect, the options that carry SQL, and the options that name a file of it.
_CLIENTS = {
    **dict.fromkeys(["psql", "pgcli", "usql"], ("postgres", "-c --command", "-f --file")),
    **dict.fromkeys(["mysql", "mariadb", "mycli"], ("mysql", "-e --execute", "")),
    **dict.fromkeys(["clickhouse", "clickhouse-client"], ("clickhouse", "-q --query", "--queries-file")),
    **dict.fromkeys(["cockroach", "cqlsh", "trino", "hive", "spark-sql"], ("postgres", "-e --execute", "-f")),
    **dict.fromkeys(["snowsql", "snow"], ("snowflake", "-q --query", "-f")),
    "sqlcmd": ("tsql", "-Q -q", "-i"),
    "sqlplus": ("oracle", "", ""),
    "wrangler": ("sqlite", "--command", "--file"),
    "prisma": ("postgres", "", "--file"),
}
_FILE_OPTIONS = ("-init", "-f")
_FORMAT_OPTIONS = ("-separator", "-newline", "-nullvalue", "-vfs", *_FILE_OPTIONS)


def _query(shell: Shell, texts: list[str], dialect: str, path: str = "") -> str:
    for text in texts:
        if text.strip(UNKNOWN):
            from safety.effects.code.sql import query

            query(shell, text, dialect, path)
    return UNKNOWN


@models(" ".join(_CLIENTS))
def client(shell: Shell, args: list[str], stdin: str) -> str:
    dialect, inline, from_file = _CLIENTS[program_name(shell.argv[0])]
    spec = " ".join(f"{option}=" for option in f"{inline} {from_file} -U -h -u -d -D".split())
    # mysql's password is attached to its flag, and its letters are not more flags.
    options = Options([word for word in args if not word.startswith("-p")], spec)
    files = [shell.contents(word, stdin) for word in options.values(*from_file.split())]
    return _query(shell, [*options.values(*inline.split()), *files, stdin], dialect)


@models("sqlite3 sqlite duckdb litecli")
def file_database(shell: Shell, args: list[str], stdin: str) -> str:
    words = [
        word
        for previous, word in pairwise(["", *args])
        if (not word.startswith("-") or " " in word or "\n" in word) and previous not in _FORMAT_OPTIONS
    ]
    if "-readonly" in args or "--readonly" in args:
        return UNKNOWN
    database = next((word for word in words if " " not in word), ":memory:")
    path = database if database == ":memory:" else shell.path(database)
    files = [shell.contents(word) for previous, word in pairwise(args) if previous in _FILE_OPTIONS]
    return _query(shell, [*files, *(word for word in words if word != database), stdin], "sqlite", path)


@models("bq turso supabase wp")
def trailing_query(shell: Shell, args: list[str], stdin: str) -> str:
    if not {"query", "shell"} & set(args):
        return UNKNOWN
    return _query(
        shell,
        [word for word in [*args, stdin] if (" " in word or UNKNOWN in word) and "--dry_run" not in args],
        "",
    )

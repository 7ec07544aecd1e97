"""SQL, other databases, and the tools that reset them."""

import os
import re

from safety.disk.places import resolved
from safety.effects import DropDatabase, Query, Run
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import MAX_WORK, Context
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

DROP = Rule(
    "sql.drop",
    "block",
    "This drops a table, column, schema or database",
    "Rename it instead, or write a migration for review.",
)
TRUNCATE = Rule(
    "sql.truncate", "block", "This empties a table", "Delete only the rows that should go, with WHERE."
)
UNFILTERED = Rule(
    "sql.unfiltered",
    "block",
    "This deletes or updates every row",
    "Add a WHERE clause, and try it with SELECT first.",
)
UNBOUNDED = Rule(
    "sql.unbounded",
    "ask",
    "This deletes or updates rows by what they are not, which may be nearly all of them",
    "Count the rows with SELECT first, then change them by their ids.",
)
DROP_DEFINITION = Rule(
    "sql.drop-definition",
    "ask",
    "This drops an index, view, role or other definition",
    "Write a migration that can be reviewed and reversed.",
)
DROP_DATABASE = Rule(
    "database.drop",
    "ask",
    "This drops or empties a database, or changes all of a table",
    "Make a dump first, or create a second database.",
)
RESET = Rule(
    "database.reset",
    "ask",
    "This resets the database, and its data with it",
    "Write a forward migration, or point the tool at a throwaway database.",
)
FALLBACK = Rule(
    "database.not-for-tests",
    "ask",
    "This empties a database that is meant to be a spare one, but is the real one",
    "Give tests a database of their own first.",
)
_BY_HARM = {
    "drop": DROP,
    "truncate": TRUNCATE,
    "unfiltered": UNFILTERED,
    "unbounded": UNBOUNDED,
    "drop-definition": DROP_DEFINITION,
}
_DJANGO = "manage.py django-admin django"
_RESETS = {
    "prisma": "migrate reset, --force-reset, --accept-data-loss",
    "drizzle-kit": "drop, push --force",
    _DJANGO: "flush, reset_db, reset_schema, zero",
    "alembic flask": "downgrade base",
    "knex": "migrate:rollback --all",
    "flyway": "clean",
    "liquibase": "dropAll, drop-all",
    "supabase sqlx diesel dotnet dotnet-ef": "db reset, database reset, database drop, database update 0",
    "dbmate migrate": "drop",
    "goose": "reset",
    "wp": "db reset, db drop, db clean, site empty",
    "drush": "sql-drop, sql:drop",
    "atlas": "schema clean",
}
_TASK_RUNNERS = (
    "rails rake artisan sail mix npm pnpm yarn bun make just task console typeorm sequelize sequelize-cli mikro-orm "
    "ace heroku mvn gradle gradlew"
)
_RESET_TASK = (
    r"(?:db|database)[:_-](?:reset|drop|wipe|purge|nuke|fresh|truncate_all|schema:load|migrate:reset|seed:replant)(?::all)?"
    r"|(?:reset|drop)[:_-]db|migrat(?:e|ion):(?:fresh|reset|refresh)|db:migrate:undo:all|ecto\.(?:reset|drop)"
    r"|(?:doctrine:)?(?:schema|database):(?:drop|fresh)|doctrine:fixtures:load|pg:reset|flyway:?[cC]lean"
)
# The variable by which each tool chooses its database. A package script may run any tool, so none is listed.
_STAGE_VARIABLES = {
    **dict.fromkeys(["rails", "rake"], "RAILS_ENV"),
    **dict.fromkeys(["sequelize", "sequelize-cli"], "NODE_ENV"),
    "mix": "MIX_ENV",
    **dict.fromkeys(["console", "artisan", "sail"], "APP_ENV"),
}
_MONGO_WIPE = (
    r"\.(?:dropDatabase|drop)\(\s*\)|\.(?:deleteMany|remove)\(\s*(?:\{\s*\})?\s*\)|\.updateMany\(\s*\{\s*\}"
)


@checks(Query)
def sql(query: Query, context: Context) -> Findings:
    if not re.search(r"(?i)\b(?:drop|truncate|delete|update)\b", query.text) or query.path == ":memory:":
        return
    if query.path and context.places.is_disposable(resolved(query.path), query.origin.machine):
        return
    from safety.parse.sql import harms

    context.spend(min(len(query.text), MAX_WORK // 2))
    for harm in dict.fromkeys(harms(query.text, query.dialect)):
        yield _BY_HARM[harm].found(" ".join(query.text[:200].split()), query.path)


@checks("dropdb pg_dropcluster mysqladmin mariadb-admin redis-cli valkey-cli mongo mongosh")
@checks("mongorestore pg_restore etcdctl influx")
def drop(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    words = [word.lower() for word in [*options.operands, *run.stdin[:10_000].split()]]
    if run.program.startswith("mongo"):
        code = re.sub(r"""'[^'\n]*'|"[^"\n]*\"""", "''", " ".join([*run.args, run.stdin]))
        drops = options.has("--drop") or bool(re.search(_MONGO_WIPE, code))
    elif run.program.endswith("-cli"):
        command = Options(run.args, "-h= -p= -a= -n= -u= -s= --user= --pass=").verb.lower()
        drops = bool({command, *([] if command else words)} & {"flushall", "flushdb"})
        # Keys that come from a search, and were not named.
        drops |= command in ("del", "unlink") and any(word.startswith(UNKNOWN) for word in run.args[-1:])
    elif run.program == "pg_restore":
        drops = options.has("-c", "--clean")
    elif run.program == "etcdctl":
        drops = "del" in words and options.has("--prefix", "--from-key")
    else:
        drops = bool("drop" in run.program or phrase_in(words, "drop, bucket delete"))
    if drops and not options.only_looks and not options.has("--version"):
        yield DROP_DATABASE.found()


@checks(DropDatabase)
def drop_from_code(effect: DropDatabase, context: Context) -> Findings:
    yield DROP_DATABASE.found()


@checks(*_RESETS)
def reset_by_tool(run: Run, context: Context) -> Findings:
    phrases = next(phrases for programs, phrases in _RESETS.items() if run.program in programs.split())
    options = Options(run.args, "--settings= --pythonpath=")
    # Django's commands take names of the user's own choosing, such as an app called zero.
    is_django = phrases == _RESETS[_DJANGO]
    words = run.args if not is_django or options.verb == "migrate" else [options.verb]
    if (phrase := phrase_in(words, phrases)) and not options.only_looks:
        yield RESET.found(f"{run.program} {phrase}")


@checks(_TASK_RUNNERS)
def reset_by_task(run: Run, context: Context) -> Findings:
    task = next((word for word in run.args if len(word) > 6 and re.fullmatch(_RESET_TASK, word)), None)
    if task and not Options(run.args).only_looks and run.args[:1] != ["install"]:
        if task.endswith(("drop:all", "purge:all", "reset:all")) or not _is_for_tests(run):
            yield RESET.found(task)
        else:
            from safety.disk.database_settings import fallback_of

            context.spend()
            if why := fallback_of(run.program, _application(run, context), run.environment):
                yield FALLBACK.found(why)


@checks("artisan sail phpunit pest paratest")
def reset_by_tests(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    starts_tests = run.program not in ("artisan", "sail") or "test" in options.operands[:2]
    if starts_tests and not options.only_looks and not options.has("-c", "--configuration", "--version"):
        from safety.disk.database_settings import laravel_suite_fallback

        context.spend()
        if why := laravel_suite_fallback(_application(run, context), run.environment):
            yield FALLBACK.found(why)


def _application(run: Run, context: Context) -> str:
    """In a container, the project's own files are the best guess at its settings."""
    if run.origin.machine != "local":
        return context.places.project or UNKNOWN
    script = os.path.join(run.origin.cwd, run.origin.argv[0])
    return os.path.dirname(script) if run.program == "artisan" else run.origin.cwd


def _is_for_tests(run: Run) -> bool:
    """An argument overrides the environment, and a database's address overrides both."""
    given = dict(word.split("=", 1) for word in run.args if "=" in word)
    variables = {**run.environment, **given}
    stage = Options(run.args, "--env= -e=").value("--env", "-e") or given.get("RAILS_ENV")
    stage = stage or variables.get(_STAGE_VARIABLES.get(run.program, ""))
    return (
        run.program in _STAGE_VARIABLES and stage in ("test", "testing") and "DATABASE_URL" not in variables
    )

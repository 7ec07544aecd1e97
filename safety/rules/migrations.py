"""Changes that are ordinary on a local database, and the database that each is aimed at."""

import os
import re

from safety.disk.database_settings import settings_in
from safety.effects import Query, Run
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.parse.urls import address_of
from safety.rules.context import Context
from safety.rules.databases import FALLBACK
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

NOT_LOCAL = Rule(
    "database.not-local",
    "ask",
    "This changes the schema or the data of a database that is not on this machine",
    "Try it on a local database, and let your human or your pipeline apply it.",
)

_CHANGES = {
    "prisma": "db push, db seed, migrate dev, migrate deploy",
    "drizzle-kit": "push, migrate, push:pg, push:mysql",
    "alembic flask": "upgrade, downgrade",
    "manage.py django-admin django": "migrate, loaddata",
    "rails rake": "db:migrate, db:rollback, db:migrate:down, db:migrate:redo, db:seed, db:setup",
    "artisan": "migrate, migrate:rollback, db:seed",
    "console": "doctrine:migrations:migrate, doctrine:schema:update",
    "knex": "migrate:latest, migrate:up, migrate:down, migrate:rollback, seed:run",
    "sequelize sequelize-cli": "db:migrate, db:migrate:undo, db:seed:all",
    "typeorm typeorm-ts-node-commonjs mikro-orm": "schema:sync, schema:update, migration:run, migration:revert",
    "mix": "ecto.migrate, ecto.rollback",
    "atlas": "schema apply, migrate apply, migrate down",
    "dbmate goose migrate node-pg-migrate": "up, down, rollback, redo",
    "sqlx diesel": "migrate run, migrate revert, migration run, migration revert, migration redo",
    "flyway liquibase": "migrate, undo, update, rollback",
    "supabase": "db push",
}
_PHRASES = {program: phrases for programs, phrases in _CHANGES.items() for program in programs.split()}
_DUMPERS = ("mysqldump", "mariadb-dump", "pg_dump", "pg_dumpall", "mongodump")
_PRETENDS = ("--plan", "--check", "--sql", "--create-only", "--local", "--dump-sql")
_ADDRESS_NAMES = (
    r"DATABASE_UR[LI]|DIRECT_URL|DB_URL|POSTGRES(?:_PRISMA)?_URL|SQLALCHEMY_DATABASE_URI|GOOSE_DBSTRING"
    r"|(?:DB|DATABASE|POSTGRES|MYSQL)_HOST|PGHOST"
)
_STAGE_NAMES = ("RAILS_ENV", "APP_ENV", "NODE_ENV", "MIX_ENV")
_LIVE = r"(?i)(?<![a-z])(?:prod|production|live|staging)(?![a-z])"
_THROWAWAY = r"(?i)shadow|test|te?mp|scratch|throwaway|:memory:|mode=memory|^docker://"
_OPTIONS = "--shadow-database-url= --dev-url= --url= --from-url= --to-url= --env= -e= --settings="


@checks(" ".join(_PHRASES))
def change_schema(run: Run, context: Context) -> Findings:
    options = Options(run.args, _OPTIONS)
    if options.only_looks:
        return
    changes = phrase_in(options.operands, _PHRASES[run.program]) and not options.has(*_PRETENDS)
    if _shadows_real_database(run, options, context):
        yield FALLBACK.found("it is given as the shadow database")
    elif changes and (target := _remote_target(run, options, context)):
        yield NOT_LOCAL.found(target)


@checks(Query)
def change_live_rows(query: Query, context: Context) -> Findings:
    """Even one row, where the server's own name says that it is live."""
    if query.path or not re.search(
        r"(?im)(?:^|;)\s{0,20}(?:update\s\S+\sset|delete\sfrom|alter\stable)\s", query.text
    ):
        return
    words = [word.rpartition("=")[2] for word in query.origin.argv[1:] if " " not in word]
    names = [
        *map(_remote_host, words),
        *re.findall(r"\$\{?(\w+_UR[LI])\b|HOST=(\S+)", context.subject[:10_000]),
    ]
    if live := next(
        (name for name in map("".join, names) if re.search(_LIVE, name) and not name.endswith(".sql")), ""
    ):
        yield NOT_LOCAL.found(live)


@checks("mysql mariadb psql pg_restore mongorestore")
def load_dump(run: Run, context: Context) -> Findings:
    """A dump that is piped in cannot be read, and usually starts by dropping what is there."""
    source, *_ = context.since_listing() or [run]
    if run.stdin.startswith(UNKNOWN) and source.program in _DUMPERS:
        options = Options(run.args, "-h= --host= -d= --dbname= --uri=")
        given = [*options.values("-h", "--host"), *(word for word in run.args if "://" in word)]
        if host := next(filter(None, map(_remote_host, given)), ""):
            yield NOT_LOCAL.found(host)


def _file_settings(run: Run, context: Context) -> dict[str, str]:
    """What the tool would load from the project's .env files. In a container, only what the call loaded."""
    folders = [context.places.project or UNKNOWN, run.origin.cwd, f"{run.origin.cwd}/prisma"]
    paths = [f"{folder}/.env" for folder in folders]
    if run.program != "prisma":
        paths.append(f"{run.origin.cwd}/.env.local")
    if run.origin.machine != "local":
        paths = []
    settings: dict[str, str] = {}
    for path in [*paths, *sorted(run.env_files)]:
        settings |= settings_in(path)
    return settings


def _remote_target(run: Run, options: Options, context: Context) -> str:
    """The host, the stage or the variable that shows the database to be elsewhere. Empty if nothing does."""
    if run.program == "supabase" and not options.has("--db-url"):
        return "the linked project"
    spare = options.value("--shadow-database-url", "--dev-url")
    variables = {**run.environment, **dict(word.split("=", 1) for word in options.operands if "=" in word)}
    settings = _file_settings(run, context)
    given = [word for word in run.args if "://" in word and not (spare and word.endswith(spare))]
    addresses = given or _addresses(variables)
    stage = options.value("--env", "-e", "--settings") or " ".join(variables.get(n, "") for n in _STAGE_NAMES)
    if not addresses and (live := re.search(_LIVE, " ".join([stage, *map(os.path.basename, run.env_files)]))):
        return f"the stage {live[0]}"
    if not addresses and re.search(r"\btest", stage):
        return ""
    if any(address.startswith(UNKNOWN) for address in [*addresses, options.value("--url")]):
        name = _variable_after(rf"(?:{_ADDRESS_NAMES})=|url[= ]", context)
        if name not in settings:
            return f"${name}" if re.search(_LIVE, name) else ""
        addresses = [settings[name]]
    return next(filter(None, map(_remote_host, addresses or _addresses(settings))), "")


def _addresses(settings: dict[str, str]) -> list[str]:
    return [value for name, value in settings.items() if re.fullmatch(_ADDRESS_NAMES, name)]


def _remote_host(url: str) -> str:
    """A name with no dot in it is a container's, or a socket's."""
    if re.search(r"(?:^|[=:])(?:file|sqlite\w*):", url):
        return ""
    address = address_of(url.rpartition("://")[2])
    return address.host if "." in address.host and not address.is_own_machine else ""


def _variable_after(pattern: str, context: Context) -> str:
    """The name of a variable whose value is unknown, from the command as it was typed."""
    found = re.search(rf"""(?:{pattern})[\s\\]*["']?\$\{{?(\w+)""", context.subject)
    return found[1] if found else ""


def _shadows_real_database(run: Run, options: Options, context: Context) -> bool:
    """Prisma and Atlas empty the database that they are given to work in."""
    settings = _file_settings(run, context)
    real = {*_addresses(settings), *options.values("--url", "--from-url", "--to-url")}
    shadow = options.value("--shadow-database-url", "--dev-url")
    if options.begins("migrate", "dev"):
        shadow = shadow or settings.get("SHADOW_DATABASE_URL", "")
    if UNKNOWN not in shadow:
        return bool(shadow in real or (_remote_host(shadow) and not re.search(_THROWAWAY, shadow)))
    name = _variable_after(r"--(?:shadow-database|dev)-url[= ]", context)
    return settings[name] in real if name in settings else not re.search(f"{_THROWAWAY}|dev", name)

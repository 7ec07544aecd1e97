"""The table of calls: what a call to a library does in any language."""

import os
import re
from collections.abc import Callable

from safety.disk.places import is_within
from safety.effects import ApiCall, DropDatabase, Request, Send
from safety.effects.code.command_line import CommandLine
from safety.effects.code.sql import query
from safety.effects.code.values import Call, Thing, Value, items_of, text_of
from safety.effects.shell.files import copy, delete, make_folder, move
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.ledger import environment_mark
from safety.effects.shell.script_frames import is_vague
from safety.parse.marks import DOWNLOADED, UNKNOWN, carriers_in, has_wildcard

_HTTP_LIBRARIES = {
    *("requests", "httpx", "urllib", "urllib3", "urlopen", "aiohttp", "http", "https", "fetch", "Request"),
    *("axios", "got", "ky", "superagent", "undici", "HTTParty", "Faraday", "Http"),
}
_HTTP_METHODS = ("get", "head", "options", "post", "put", "patch", "delete")
_REQUESTS = (
    *_HTTP_METHODS,
    "request",
    "stream",
    "build_request",
    "urlopen",
    "Request",
    "fetch",
    "axios",
    "got",
)
# Clients for a provider's API, or for an open application. Their methods are judged by name.
_PROVIDER_NAMES = (
    "boto3 aws-sdk google googleapiclient googleapis google-cloud azure firebase_admin firebase-admin supabase stripe "
    "kubernetes github octokit gitlab cloudflare minio elasticsearch elastic opensearchpy pinecone pinecone-database "
    "qdrant_client weaviate huggingface_hub wandb slack_sdk slack notion_client dropbox twilio shopify jira pyairtable "
    "algoliasearch imaplib smtplib nodemailer sendgrid resend tweepy chromadb gspread "
    "bpy unreal maya pymel win32com xlwings"
)
_PROVIDERS = frozenset(_PROVIDER_NAMES.split())
_ENVIRONMENT = r"(?:os\.environ|(?:process|Bun)\.env|ENV|\$_ENV)(?:\.(\w+))?"


class Library:
    """What one program's calls share."""

    def __init__(self, shell: Shell, argv: list[str], stdin: str) -> None:
        self.shell, self.stdin, self.command_line = shell, stdin, CommandLine(argv)
        self.printed: list[str] = []
        self.database = ""
        # As in the shell, a script that has a default for a variable is taken to use it.
        self.unset_means_default = bool(shell.place.path)
        # Within a loop that skips some of its items, by a test that is not followed.
        self.is_filtering = False
        # Within a loop over what a server has answered.
        self.is_in_fetched_list = False
        self.last_request: Request | None = None

    def variable(self, thing: Thing) -> Value:
        """The value of one of the language's own variables, or else the thing as it is."""
        argv = self.command_line.argv
        found = re.fullmatch(_ENVIRONMENT, thing.name)
        if found and found[1] and found[1].isupper():
            return self.shell.variable(found[1])
        match thing.name:
            case "sys.argv":
                return [*argv] or UNKNOWN
            case "process.argv" if self.shell.place.path:
                return ["node", *argv]
            case "sys.stdin" | "process.stdin" | "STDIN":
                return self.stdin or UNKNOWN
            case "sys.executable":
                return "python"
        return thing

    def shown(self, value: Value) -> str:
        """Its text, with the mark of the environment's secrets if it is the whole of that."""
        is_environment = isinstance(value, Thing) and re.fullmatch(_ENVIRONMENT, value.name)
        if is_environment and is_environment[1] in (None, "values", "copy"):
            return UNKNOWN + environment_mark(self.shell)
        return text_of(value)

    def change_request(self, method: str = "", body: str = "") -> None:
        """urllib and Node take a request's method or body after it is made."""
        if request := self.last_request:
            self.shell.emit(Send(request.origin, text=body))
            self.shell.emit(request._replace(method=method or request.method, body=body or request.body))

    def result_of(self, call: Call) -> Value:
        """UNKNOWN if the result is only another of the library's things."""
        library = call.name.partition(".")[0]
        if library in _HTTP_LIBRARIES and (response := _request(self, call)):
            return response
        if library in _PROVIDERS:
            _call_provider(self, call)
        *_, owner, _ = f".{call.name}".split(".")
        handler = _CALLS.get(f"{owner}.{call.method}") or _CALLS.get(call.method)
        result = handler(self, call) if handler else None
        return UNKNOWN if result is None else result


Handler = Callable[[Library, Call], "Value | None"]
_CALLS: dict[str, Handler] = {}


def calls(names: str) -> Callable[[Handler], Handler]:
    """A name is a method of anything, or `owner.method`, or `.function` for one with no owner. `Sync` is left off."""

    def register(handler: Handler) -> Handler:
        _CALLS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


# Servers and databases


def _request(library: Library, call: Call) -> str:
    if call.method in ("write", "end") and call.args:
        library.change_request(body=text_of(call.args[0]))
    if call.method not in _REQUESTS or (
        call.args and isinstance(call.args[0], Thing) and "Request" in call.args[0].name
    ):
        return UNKNOWN + DOWNLOADED if call.method in _REQUESTS else ""
    texts = [text_of(arg) for arg in call.args if not isinstance(arg, dict)]
    method = call.method if call.method in _HTTP_METHODS else call.option("method")
    if not method and texts and (texts[0].lower() in _HTTP_METHODS or call.name.endswith("requests.request")):
        method = texts.pop(0)
    url = call.option("url", "path") if not texts or "url" in call.options else texts[0]
    if "://" not in url and (base := _base_address(call)):
        url = f"{base.rstrip('/')}/{url.lstrip('/')}"
    if isinstance(parameters := call.options.get("params"), dict):
        url += "?" + "&".join(f"{key}={text_of(value)}" for key, value in parameters.items())
    has_body = call.method in ("post", "put", "patch", "urlopen", "Request") and call.args[1:]
    body = call.option("json", "data", "content", "body", "files") or (
        text_of(call.args[1]) if has_body else ""
    )
    shell = library.shell
    library.last_request = Request(
        shell.origin,
        (method or ("POST" if body else "GET")).upper(),
        url or UNKNOWN,
        body,
        library.is_in_fetched_list,
    )
    # Headers are left out: a key that signs in to its own service is being used, not leaked.
    shell.emit(Send(shell.origin, text=url + body))
    shell.emit(library.last_request)
    return (
        ""
        if call.method == "Request" or call.name in ("http.request", "https.request")
        else UNKNOWN + DOWNLOADED
    )


def _base_address(call: Call) -> str:
    """From the client that the call is made on, or from the parts that Node takes."""
    given = call.owner.given if isinstance(call.owner, Thing) else ()
    options = {key: value for fields in given if isinstance(fields, dict) for key, value in fields.items()}
    client = call._replace(options=options | call.options)
    host, port = client.option("hostname", "host"), client.option("port")
    if "Connection" in call.name:
        return ":".join(text for text in given if isinstance(text, str))
    return client.option("base_url", "baseURL", "prefixUrl") or (
        f"{host or 'localhost'}:{port}" if port else host
    )


def _call_provider(library: Library, call: Call) -> None:
    *_, owner, method = f".{call.name}".split(".")
    # A queue's client deletes a message to say that it has arrived, and Amazon's sends every command.
    if (
        call.name.startswith(("boto3", "aws-sdk")) and re.search(r"(?i)^send$|delete_?message", method)
    ) or not owner:
        return
    name = {"del": "delete", "create": f"{owner}.create", "cancel": f"cancel {owner}"}.get(method, method)
    library.shell.emit(ApiCall(library.shell.origin, name))


@calls("sqlite3.connect duckdb.connect create_engine Database .better-sqlite3 .knex")
def _connect(library: Library, call: Call) -> None:
    address = call.text(0)
    if ":memory:" in address or address == "sqlite://" or (call.method == "connect" and not call.args):
        library.database = ":memory:"
    elif call.method not in ("create_engine", "knex") or address.startswith("sqlite:"):
        library.database = library.shell.path(address.removeprefix("sqlite:///"))


@calls("execute executescript executemany exec_driver_sql sql query exec run raw prepare do unsafe")
@calls("$executeRaw $executeRawUnsafe $queryRawUnsafe statement unprepared exec_query")
def _run_sql(library: Library, call: Call) -> None:
    if call.args and isinstance(call.args[0], str):
        query(library.shell, call.args[0], database=library.database)


@calls("drop_all drop_database drop_collection drop_table drop_tables flushall flushdb flushAll flushDb")
@calls("dropDatabase dropCollection dropSchema dropTable dropTableIfExists dropAllTables dropIfExists")
@calls("all.delete query.delete all.delete_all all.destroy_all exclude.delete objects.update all.update")
def _drop(library: Library, call: Call) -> None:
    if library.database != ":memory:":
        library.shell.emit(DropDatabase(library.shell.origin))


@calls("delete_many deleteMany delete_all destroy_all truncate drop update_many updateMany update_all")
@calls("sequelize.sync Sequelize.sync")
def _drop_unless_filtered(library: Library, call: Call) -> None:
    is_model = bool(re.search(r"(?:^|\.)(?:[A-Z]\w+|table|knex)\.\w+$|MongoClient", call.name))
    if call.method == "sync":
        drops = call.option("force") == "true"
    elif call.method.startswith("update"):
        drops = (
            is_model if call.method == "update_all" else call.args[:1] == [{}] or [*call.options] == ["data"]
        )
    else:
        drops = call.args in ([], [{}]) and not call.options and (is_model or "many" in call.method.lower())
    if drops:
        _drop(library, call)


# Programs and files


@calls(
    "system popen shell_exec passthru capture2 capture3 getoutput getstatusoutput .spawn .$ zx.$ bun.$ execa"
)
@calls("subprocess.run subprocess.call check_call check_output Popen pexpect.run pexpect.spawn fs.exec")
@calls("child_process.exec child_process.spawn execFile create_subprocess_shell create_subprocess_exec")
@calls(".exec os.execvp os.execv")
def _run_program(library: Library, call: Call) -> Value:
    given = call.args[1:] if call.name.startswith("os.exec") else call.args or [call.options.get("args", "")]
    argv = [text_of(word) for arg in given if isinstance(arg, str | list) for word in items_of(arg)]
    shell, stdin = library.shell.fork(), call.option("input", "stdin")
    shell.cwd = shell.path(call.option("cwd") or ".")
    if shell.place.path:  # What a script works out from a download is data, such as a version.
        argv = [word.replace(DOWNLOADED, "") for word in argv]
    output = shell.run_script(argv[0], stdin) if len(argv) == 1 else shell.run(argv, stdin)
    is_captured = call.method not in ("system", "run", "call", "check_call") or call.option(
        "stdout", "capture_output"
    )
    if not is_captured:
        library.printed.append(carriers_in(output))
    return output if is_captured and output else UNKNOWN


@calls(
    "rmtree remove_tree rm_rf rm_r remove_dir remove_entry remove_entry_secure rimraf rimraf.sync emptyDir"
)
@calls("fs.remove Deno.remove unlink rm rm_f fs.rmdir os.remove File.delete")
def _delete(library: Library, call: Call) -> None:
    shell = library.shell
    is_tree = (
        call.method not in ("unlink", "rm", "rm_f", "rmdir", "remove", "delete") or call.name == "fs.remove"
    )
    for path in map(text_of, items_of(call.subjects[0]) if call.subjects else ()):
        # Which of a project's files a filter leaves is not known, and undo has them all.
        is_some = (
            library.is_filtering and has_wildcard(path) and is_within(shell.path(path), shell.trace.folder)
        )
        if not (is_some or is_vague(shell, path)):
            delete(shell, path, recursive=is_tree or bool(call.option("recursive")))


@calls(
    "shutil.move os.rename os.replace ?.rename fs.rename shutil.copy shutil.copy2 copyfile copytree copyFile"
)
def _move_or_copy(library: Library, call: Call) -> None:
    shell, source, target = library.shell, call.text(0), call.text(1)
    folder = shell.path(target).rstrip("/")
    if call.method in ("move", "copy", "copy2") and (
        folder in shell.trace.made_folders or os.path.isdir(folder)
    ):
        target = os.path.join(target, os.path.basename(source))
    if call.subjects[1:]:
        (copy if call.method.startswith("copy") else move)(shell, source, target)


@calls("write_text write_bytes writeFile createWriteStream file_put_contents File.write")
def _write(library: Library, call: Call) -> None:
    library.shell.write(call.text(0), call.text(1), append=call.option("flag", "flags") == "a")


@calls("open read_text read_bytes readFile file_get_contents File.read")
def _open(library: Library, call: Call) -> str:
    mode = call.option("mode") or call.text(1)
    if call.method != "open" or not re.fullmatch(r"[rbt+]?[wax][bt+]*", mode):
        return library.stdin or UNKNOWN if call.text(0) == "0" else library.shell.read(call.text(0))
    library.shell.write(call.text(0), append="a" in mode, keep_existing="x" in mode)
    return UNKNOWN


@calls("mkdir makedirs chdir")
def _change_folders(library: Library, call: Call) -> None:
    if call.method == "chdir":
        library.shell.change_folder(call.text(0))
    elif UNKNOWN not in call.text(0):
        make_folder(library.shell, call.text(0))


@calls(".print pprint puts .echo click.echo var_dump console.log console.error console.dir stdout.write")
def _print(library: Library, call: Call) -> None:
    if call.options.get("file", Thing("sys.stderr")) == Thing("sys.stderr"):
        library.printed += [carriers_in(library.shown(arg)) for arg in call.args]

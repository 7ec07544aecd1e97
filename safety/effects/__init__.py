"""What a tool call would do. The analysis lists these, and the rules judge them. Paths are absolute."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from safety.disk.places import Machine


class Origin(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
    machine: Machine
    # The file and line that hold the command, when it comes from a script on disk.
    script: str = ""


class Run(NamedTuple):
    """A program being started, after its wrappers have been seen through."""

    origin: Origin
    program: str
    args: list[str]
    stdin: str
    # Only the variables that the call itself exported.
    environment: Mapping[str, str]
    # The .env files that the call has loaded into it.
    env_files: frozenset[str] = frozenset()


class Delete(NamedTuple):
    origin: Origin
    path: str
    recursive: bool = False
    bulk: bool = False


class Write(NamedTuple):
    """`create` leaves an existing file alone, and `wipe` exists only to destroy the contents."""

    origin: Origin
    path: str
    how: Literal["replace", "edit", "append", "create", "wipe", "mkdir", "attributes"]
    text: str = ""


class Move(NamedTuple):
    origin: Origin
    path: str
    destination: str


class Read(NamedTuple):
    origin: Origin
    path: str
    # What becomes of any secret in the file is known, and is a `Show` or a `Publish` if it matters.
    is_followed: bool = False


class Show(NamedTuple):
    """A secret reaches the call's output. `secret` says which, and is never its value."""

    origin: Origin
    secret: str
    path: str = ""


class Publish(NamedTuple):
    """A secret goes where others can read it."""

    origin: Origin
    secret: str
    path: str = ""


class Stage(NamedTuple):
    """Git's add, commit or push, with what the call's earlier steps do to the files that it takes."""

    origin: Origin
    folder: str
    verb: str
    args: list[str]
    # The files that they put a secret into.
    written: tuple[str, ...] = ()
    # Patterns for the files that they rewrite, unstage or tell git to ignore.
    spared: tuple[str, ...] = ()
    follows_add: bool = False
    # Whether they edit or remove a .gitignore.
    may_unignore: bool = False


class Send(NamedTuple):
    """Data leaving the machine: a file's path, or text."""

    origin: Origin
    path: str = ""
    text: str = ""


class Request(NamedTuple):
    """An HTTP request. `method` is in capitals."""

    origin: Origin
    method: str
    url: str
    body: str = ""
    # One of many, each for an item of a list that the call has fetched or found.
    bulk: bool = False


class Query(NamedTuple):
    """`path` is the database's file, where it has one."""

    origin: Origin
    text: str
    dialect: str = ""
    path: str = ""


class DropDatabase(NamedTuple):
    """A library call that empties a database without SQL."""

    origin: Origin


class ReverseDiff(NamedTuple):
    """What `git diff` printed when given these arguments is applied in reverse."""

    origin: Origin
    folder: str
    args: list[str]


class ApiCall(NamedTuple):
    """An operation on a server, through an MCP tool or a provider's library, of which only the name is known."""

    origin: Origin
    name: str


class Click(NamedTuple):
    """A click in a browser or on a desktop, by the agent's words for its target."""

    origin: Origin
    label: str


class RunDownload(NamedTuple):
    origin: Origin


class ForkBomb(NamedTuple):
    origin: Origin


Effect = (
    Run
    | Delete
    | Write
    | Move
    | Read
    | Show
    | Publish
    | Stage
    | Send
    | Request
    | Query
    | DropDatabase
    | ReverseDiff
    | ApiCall
    | Click
    | RunDownload
    | ForkBomb
)

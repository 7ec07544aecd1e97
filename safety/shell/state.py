"""What is known at one point in a command line."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from safety.effects import Delete, Effect, LimitError, Machine, Origin, Read, RunDownload, Write
from safety.marks import DOWNLOADED, SECRET, UNKNOWN
from safety.places import LONGEST_PATH, is_within
from safety.secrets.ledger import file_text, inherited

if TYPE_CHECKING:
    from tree_sitter import Node

    from safety.shell.git_command import GitCommand
    from safety.shell.syntax import Heredoc

MAX_STEPS = 20_000
MAX_NESTING = 24
MAX_VALUE_CHARACTERS = 32_000_000
# The rules look each one up on the disk.
_STEPS_PER_FILE = 5
_VARIABLES_PER_STEP = 500
REMOTE_HOME = "/home/remote"
_PIPES = ("-", "/dev/stdin", "/dev/fd/0")


class Trace:
    """What all the shells of one tool call share."""

    def __init__(self) -> None:
        self.effects: list[Effect] = []
        # The contents of files that the call itself wrote, in case it goes on to run or send them.
        self.files: dict[str, str] = {}
        self.heredocs: list[Heredoc] = []
        self.diffs: list[GitCommand] = []
        self.made_folders: set[str] = set()
        # Results of a mktemp whose failure would go unnoticed, and leave its variable empty.
        self.unchecked: set[str] = set()
        self.may_have_switched_branch = False
        self.nesting = 0
        self._steps = 0
        self._characters = 0

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        """Work is counted, not timed, so that a busy machine gives the same verdict."""
        self._steps += steps
        self._characters += characters
        if self._steps > MAX_STEPS or self._characters > MAX_VALUE_CHARACTERS:
            raise LimitError(
                f"more than {MAX_STEPS:,} steps or {MAX_VALUE_CHARACTERS:,} characters once expanded"
            )

    def __enter__(self) -> None:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise LimitError(f"commands nested more than {MAX_NESTING} deep")

    def __exit__(self, *_: object) -> None:
        self.nesting -= 1


class State:
    def __init__(self, cwd: str, variables: Mapping[str, str]) -> None:
        self.trace = Trace()
        self.cwd = cwd
        # Where the shell still is if the last `cd` failed, when it might have.
        self.cwd_if_cd_failed: str | None = None
        self.pushed_folders: tuple[str, ...] = ()
        self.variables = dict(variables)
        self.exported: frozenset[str] = frozenset()
        # The secret files that have been loaded into the environment.
        self.loaded_secrets: frozenset[str] = frozenset()
        self.functions: dict[str, Node] = {}
        self.machine: Machine = "local"
        self.argv: tuple[str, ...] = ()
        # In a container: the folder of this machine that is mounted at each path.
        self.mounts: Mapping[str, str] = {}
        self.bulk = False
        self.exits_on_error = False
        self.known_absent: frozenset[str] = frozenset()

    def fork(self) -> Self:
        """A subshell: it starts with what we know, and its changes stay its own."""
        self.trace.spend(len(self.variables) // _VARIABLES_PER_STEP)
        child = object.__new__(type(self))
        vars(child).update(vars(self), variables=dict(self.variables), functions=dict(self.functions))
        return child

    def elsewhere(self, machine: Machine = "remote", cwd: str = UNKNOWN) -> Self:
        child = self.fork()
        child.machine, child.cwd, child.cwd_if_cd_failed = machine, cwd, None
        child.variables = {"HOME": REMOTE_HOME, "TMPDIR": "/tmp"}
        child.mounts, child.exported, child.loaded_secrets = {}, frozenset(), frozenset()
        return child

    @property
    def origin(self) -> Origin:
        return Origin(self.argv, self.cwd, self.machine)

    def emit(self, effect: Effect) -> None:
        self.trace.spend(_STEPS_PER_FILE if isinstance(effect, Delete | Write | Read) else 1)
        if self.mounts and isinstance(effect, Delete | Write):
            effect = self._on_host(effect)
        self.trace.effects.append(effect)

    def _on_host(self, effect: Delete | Write) -> Delete | Write:
        mount = max((inside for inside in self.mounts if is_within(effect.path, inside)), key=len, default="")
        if not mount:
            return effect
        path = self.mounts[mount] + effect.path.removeprefix(mount)
        return effect._replace(origin=effect.origin._replace(machine="local"), path=path or "/")

    def variable(self, name: str) -> str:
        if name == "PWD":
            return UNKNOWN if self.cwd_if_cd_failed and self.cwd in self.trace.unchecked else self.cwd
        return self.variables[name] if name in self.variables else inherited(self, name)

    def export(self, variables: Mapping[str, str]) -> None:
        self.trace.spend(len(self.exported) // _VARIABLES_PER_STEP)
        self.variables |= variables
        self.exported = self.exported.union(variables)

    def environment(self) -> dict[str, str]:
        self.trace.spend(len(self.exported) // _VARIABLES_PER_STEP)
        return {name: self.variable(name) for name in self.exported}

    def show_environment(self) -> str:
        """Printing what a secret file put there is as good as reading the file."""
        for path in sorted(self.loaded_secrets):
            self.emit(Read(self.origin, path))
        return UNKNOWN + SECRET

    def with_home(self, path: str) -> str:
        """For a tilde that the program expands, where the shell would not."""
        return self.variable("HOME") + path[1:] if path == "~" or path.startswith("~/") else path

    def path(self, word: str) -> str:
        """Absolute, unless it starts with something unknown. A final slash is kept, as it follows a link."""
        if len(word) > LONGEST_PATH:
            word = word[:100] + UNKNOWN  # No system takes it, and as a pattern it is slow to compile.
        joined = word if word.startswith(UNKNOWN) else os.path.join(self.cwd, word)
        if joined.startswith(UNKNOWN):
            return joined
        normal = os.path.normpath(joined).replace("//", "/")
        return f"{normal}/" if word.endswith(("/", "/.")) and normal != "/" else normal

    def contents(self, word: str, stdin: str = "") -> str:
        """What a file holds, as far as is known, without counting it as read."""
        if word in _PIPES:
            return stdin
        path = self.path(word)
        if path in self.trace.files:
            return self.trace.files[path]
        return file_text(self, path)

    def read(self, word: str, stdin: str = "") -> str:
        if word not in _PIPES:
            self.emit(Read(self.origin, self.path(word)))
        return self.contents(word, stdin)

    def write(
        self, word: str, text: str = UNKNOWN, *, append: bool = False, keep_existing: bool = False
    ) -> None:
        path = self.path(word)
        if path in ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty") or not word:
            return
        keeps = keep_existing or path in self.known_absent
        self.emit(Write(self.origin, path, "append" if append else "create" if keeps else "replace", text))
        self.trace.files[path] = (self.trace.files.get(path, "") if append else "") + text
        self.trace.spend(characters=len(self.trace.files[path]))

    def about_to_run(self, code: str) -> None:
        """A downloaded value inside code that the agent wrote, such as a version number, does not count."""
        if code.lstrip().startswith(UNKNOWN + DOWNLOADED):
            self.emit(RunDownload(self.origin))

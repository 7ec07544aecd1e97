"""What is known at one point in a command line."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from safety.disk.places import LONGEST_PATH, Machine, is_within
from safety.effects import Delete, Effect, Move, Origin, Read, RunDownload, Write
from safety.effects.shell.ledger import file_text, inherited
from safety.parse.bash import Heredoc, ParserWork
from safety.parse.errors import LimitError
from safety.parse.marks import DOWNLOADED, FILE_MARKS, OWN_PROCESS, SECRET, UNKNOWN, has_wildcard

if TYPE_CHECKING:
    from tree_sitter import Node

    from safety.effects.programs.git_command import GitCommand

MAX_NESTING = 24
# For all the scripts on disk that one call runs, apart from the call itself.
MAX_SCRIPT_STEPS, MAX_SCRIPT_CHARACTERS = 5_000, 8_000_000
# The rules look each one up on the disk.
_STEPS_PER_FILE, _STEPS_PER_PATTERN = 5, 25
_VARIABLES_PER_STEP = 500
REMOTE_HOME = "/home/remote"
PIPES = ("-", "/dev/stdin", "/dev/fd/0")
_TERMINALS = (
    *("/dev/stdout", "/dev/stderr", "/dev/tty"),
    *("/dev/fd/1", "/dev/fd/2", "/proc/self/fd/1", "/proc/self/fd/2"),
)
_FILE_MARK = f"[{chr(FILE_MARKS[0])}-{chr(FILE_MARKS[-1])}]"


class Place(NamedTuple):
    """Where in a script on disk the analysis is. No path means the call itself."""

    path: str = ""
    line: int = 0
    # The heredocs that were lifted out of the text. None within text that has no lines of its own, as for eval.
    heredocs: "tuple[Heredoc, ...] | None" = None


class Trace(ParserWork):
    """What all the shells of one tool call share."""

    def __init__(self, folder: str = "") -> None:
        super().__init__()
        self.folder = folder
        self.effects: list[Effect] = []
        # The contents of files that the call itself wrote, in case it goes on to run or send them.
        self.files: dict[str, str] = {}
        # What was written to the terminal by its name, past any pipe.
        self.shown: list[str] = []
        self.open_scripts: list[str] = []
        # How each path that is deleted or moved starts and ends, around any wildcards.
        self.removed: set[tuple[str, str]] = set()
        self.diffs: list[GitCommand] = []
        self.made_folders: set[str] = set()
        # Results of a mktemp whose failure would go unnoticed, and leave its variable empty.
        self.unchecked: set[str] = set()
        self.may_have_switched_branch = False
        self.nesting = 0
        self._spent_on_scripts = 0, 0
        self._marked_files: dict[str, str] = {}

    @contextmanager
    def following(self, script: str) -> Iterator[None]:
        """A script may take three quarters of the work that is left, so that those after it get their turn."""
        outer, own = self._most, None if self.open_scripts else (self._steps, self._characters)
        if own:
            self._steps, self._characters = self._spent_on_scripts
        steps, characters = (MAX_SCRIPT_STEPS, MAX_SCRIPT_CHARACTERS) if own else outer
        self._most = (self._steps + 3 * steps) // 4, (self._characters + 3 * characters) // 4
        self.open_scripts.append(script)
        try:
            yield
        finally:
            self.open_scripts.pop()
            self._spent_on_scripts = min(self._steps, self._most[0]), min(self._characters, self._most[1])
            (self._steps, self._characters), self._most = own or self._spent_on_scripts, outer

    def may_have_removed(self, path: str) -> bool:
        """Whether an earlier step may have deleted it or moved it away."""
        self.spend(0, 20 * len(self.removed))
        return any(path.startswith(start) and end in f"{path}/" for start, end in self.removed)

    def mark_for(self, path: str) -> str:
        if path not in self._marked_files and len(self._marked_files) < len(FILE_MARKS):
            self._marked_files[path] = chr(FILE_MARKS[len(self._marked_files)])
        return self._marked_files.get(path, "")

    def split_files(self, text: str) -> tuple[str, list[str]]:
        """The text without its marks of files, and those files."""
        if UNKNOWN not in text or not (marks := dict.fromkeys(re.findall(_FILE_MARK, text))):
            return text, []
        paths = {mark: path for path, mark in self._marked_files.items()}
        return re.sub(_FILE_MARK, "", text), [paths[mark] for mark in marks if mark in paths]

    def __enter__(self) -> None:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise LimitError(f"commands nested more than {MAX_NESTING} deep")

    def __exit__(self, *_: object) -> None:
        self.nesting -= 1


class State:
    def __init__(self, cwd: str, variables: Mapping[str, str]) -> None:
        self.trace = Trace(cwd)
        self.place = Place()
        self.cwd = cwd
        # Where the shell still is if the last `cd` failed, when it might have.
        self.cwd_if_cd_failed: str | None = None
        self.pushed_folders: tuple[str, ...] = ()
        self.variables = dict(variables)
        self.exported: frozenset[str] = frozenset()
        # The secret files that have been loaded into the environment.
        self.loaded_secrets: frozenset[str] = frozenset()
        self.functions: dict[str, tuple[Node, Place]] = {}
        self.machine: Machine = "local"
        self.argv: tuple[str, ...] = ()
        # In a container: the folder of this machine that is mounted at each path.
        self.mounts: Mapping[str, str] = {}
        self.bulk = False
        self.exits_on_error = False
        self.known_absent: frozenset[str] = frozenset()
        # In a script on disk: how the last command ended, if that is known; the exit, return, break or continue
        # that is under way; and whether an argument that was not given ends it.
        self.succeeded: bool | None = None
        self.leaving = ""
        self.needs_arguments = False
        # The variables on make's command line, which it hands to every make below it.
        self.make_overrides: Mapping[str, str] = {}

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
        path, line, _ = self.place
        name = path.removeprefix(f"{self.trace.folder}/")
        return Origin(self.argv, self.cwd, self.machine, f"{name}, line {line}" if name and line else name)

    def emit(self, effect: Effect) -> None:
        self.trace.spend(_STEPS_PER_FILE if isinstance(effect, Delete | Write | Read) else 1)
        if self.place.path and isinstance(effect, Delete | Write | Read) and has_wildcard(effect.path):
            self.trace.spend(_STEPS_PER_PATTERN)
        if isinstance(effect, Delete | Move):
            parts = re.split(r"[*?\[\]\ue000-\uf8ff]", effect.path.rstrip("/"))
            self.trace.removed.add((parts[0], f"{parts[-1]}/"))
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
        if name in ("!", "$"):
            return OWN_PROCESS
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
        if word in PIPES:
            return stdin
        path = self.path(word)
        if path in self.trace.files:
            return self.trace.files[path]
        text = file_text(self, path)
        may_be_script = self.machine == "local" and SECRET not in text and UNKNOWN not in path
        return text + (self.trace.mark_for(path) if may_be_script else "")

    def read(self, word: str, stdin: str = "") -> str:
        if word not in PIPES:
            # Scripts load their settings all the time, so what counts is whether they go on to print them.
            self.emit(Read(self.origin, self.path(word), is_followed=bool(self.place.path)))
        return self.contents(word, stdin)

    def write(
        self,
        word: str,
        text: str = UNKNOWN,
        *,
        append: bool = False,
        keep_existing: bool = False,
        over_existing: Literal["replace", "wipe"] = "replace",
    ) -> None:
        path = self.path(word)
        if path in _TERMINALS:
            self.trace.shown.append(text)
        if path in ("/dev/null", *_TERMINALS) or not word:
            return
        keeps = keep_existing or path in self.known_absent
        self.emit(
            Write(self.origin, path, "append" if append else "create" if keeps else over_existing, text)
        )
        if append and path not in self.trace.files and self.machine == "local" and os.path.isfile(path):
            self.trace.files[path] = f"{self.contents(word)}\n"
        self.trace.files[path] = (self.trace.files.get(path, "") if append else "") + text
        self.trace.spend(characters=len(self.trace.files[path]))

    def about_to_run(self, code: str) -> None:
        """A downloaded value inside code that the agent wrote, such as a version number, does not count."""
        if code.lstrip().startswith(UNKNOWN + DOWNLOADED):
            self.emit(RunDownload(self.origin))

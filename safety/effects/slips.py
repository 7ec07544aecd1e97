"""Slips that show only in how a command is written, and are gone once its words are expanded."""

import os
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from safety.effects import Effect, Read, Run, Write
from safety.effects.programs.outputs import name_outputs
from safety.effects.shell import words
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import model_of, program_name
from safety.parse.bash import text_of
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard

# The text of a `wipe` that comes from redirecting a command's output to its input.
OWN_INPUT = "its own input"
_PASS_ON = ("list", "redirected_statement")
# These take a name that is not of the file here: one in an archive, in a history or on a device.
_NAME_OTHER_FILES = ("unzip", "svn", "hg", "p4", "jj", "cvs", "adb", "ar", "test", "[", "stat", "sponge")
_LOOPS = ("for_statement", "while_statement", "c_style_for_statement")
_SET_BY_THE_SHELL = ("RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "BASH_REMATCH", "REPLY")
_VARIABLE = r"\$\{?([A-Za-z_]\w*|\d)"
_LONGEST_LOOP = 20_000


class WatchfulShell(Shell):
    _written: Node | None = None

    def visit(self, node: Node, stdin: str, redirects: Sequence[Node] = ()) -> str:
        kind = node.type
        if kind == "command":
            self._written = node
        if kind != "pipeline" and (not redirects or kind in _PASS_ON):
            return super().visit(node, stdin, redirects)
        first = len(self.trace.effects)
        output = super().visit(node, stdin, redirects)
        effects = self.trace.effects[first:]
        if any(isinstance(effect, Write) and effect.how == "replace" for effect in effects):
            self._find_emptied_input(node, redirects, effects)
        return output

    def run(self, argv: Sequence[str], stdin: str = "") -> str:
        program = program_name(argv[0]) if argv else ""
        if program == "mv" and argv[2:] and self._written:
            argv = [*argv[:-1], self._real_target(self._written, argv[-2], argv[-1])]
        output = super().run(argv, stdin)
        name_outputs(self, program, list(argv[1:]))
        return output

    def _find_emptied_input(self, node: Node, redirects: Sequence[Node], effects: list[Effect]) -> None:
        """The shell empties an output before the command starts, and tee does so while the pipeline runs."""
        self.trace.spend(len(effects) // 20)
        inputs = set(self._inputs(node, effects))
        writes = [e for e in effects if isinstance(e, Write) and e.how == "replace" and e.path in inputs]
        if not writes:
            return
        targets = {self.path(words.value(self, word)): text_of(word) for word in _outputs(redirects)}
        for write in writes:
            is_tee = (
                node.type == "pipeline" and write.origin.argv[:1] == ("tee",) and UNKNOWN not in write.path
            )
            # Two words that cannot be known are one file only if they are spelled alike.
            spelled = targets.get(write.path, "")
            is_vague = UNKNOWN in write.path or FOUND in write.path
            around = " ".join(map(text_of, [node, *redirects]))
            if is_tee or (spelled and (not is_vague or around.split().count(spelled) > 1)):
                self.emit(write._replace(how="wipe", text=OWN_INPUT))

    def _inputs(self, node: Node, effects: list[Effect]) -> Iterator[str]:
        # A substitution in a command's words has finished before the command's output is opened.
        has_started = node.type != "command"
        for effect in effects:
            has_started |= effect.origin.argv == self.argv
            if not has_started or effect.origin.machine != self.machine:
                continue
            if isinstance(effect, Read):
                yield effect.path
            elif (
                isinstance(effect, Run)
                and not model_of(effect.program)
                and effect.program not in _NAME_OTHER_FILES
            ):
                for before, word in zip(["", *effect.args], effect.args[:100], strict=False):
                    if "." in word and not before.startswith(("-o", "--out", "--name")):
                        yield self.path(word)

    def _real_target(self, command: Node, source: str, target: str) -> str:
        """Where a move that is repeated for many files goes. The analysis takes a wildcard's loop only once."""
        loop = command.parent
        while loop and loop.type not in _LOOPS:
            loop = loop.parent
        arguments = command.children_by_field_name("argument")
        if not (loop or self.bulk) or not arguments[1:]:
            return target
        from_word, to_word = (text_of(word)[:1000] for word in arguments[-2:])
        last_part = re.split(r"/(?![^{(]*[})])", to_word)[-1]
        names, own_names = re.findall(_VARIABLE, last_part), re.findall(_VARIABLE, from_word)
        folder, name = os.path.split(target)
        if set(names) & set(own_names):
            flattens = re.fullmatch(
                r'"?(?:\$\(basename (?:-- )?"?\$\{?\w+\}?"?\)|\$\{\w+##\*/\})"?', last_part
            )
            return (
                f"{folder}/" if flattens and folder and (FOUND in source or has_wildcard(source)) else target
            )
        sums = re.findall(
            r"\(\([^\n;]{0,200}|\b(?:let|expr) [^\n;]{0,200}", text_of(loop or command)[:_LONGEST_LOOP]
        )
        if set(names) & set(re.findall(r"\w+", " ".join(sums))):
            return os.path.join(folder, UNKNOWN)  # A counter, which differs each time.
        unset = [word for word in names if word not in self.variables and word not in _SET_BY_THE_SHELL]
        # Whatever such a variable holds, it holds it for every file. Alone, it may well name a folder.
        if len(unset) == name.count(UNKNOWN) and name.strip(UNKNOWN) and "." in name:
            return os.path.join(folder, name.replace(UNKNOWN, ""))
        return target


def _outputs(redirects: Sequence[Node]) -> Iterator[Node]:
    """The words after `>`. One with a substitution is left out, as expanding it again would run it again."""
    for redirect in redirects:
        word = redirect.child_by_field_name("destination")
        if word and any(child.type in (">", ">|", "&>") for child in redirect.children):
            if not re.search(r"[`(]", text_of(word)):
                yield word

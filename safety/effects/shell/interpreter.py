"""Walks the syntax tree. Each step is given what is on its stdin, and returns what it would print."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

from tree_sitter import Node

from safety.effects import ForkBomb, Read, Run, Send
from safety.effects.shell import control, words
from safety.effects.shell.heredocs import expand_body
from safety.effects.shell.registry import ANY_OTHER, BY_PATH, PIPED_FILES, all_models, model_of, program_name
from safety.effects.shell.state import State
from safety.parse.bash import HEREDOC_FOLDER, line_of, parse, parse_file, text_of
from safety.parse.errors import LimitError
from safety.parse.marks import DOWNLOADED, FIELD_BREAK, SECRET, UNKNOWN

_REDIRECTS = ("file_redirect", "herestring_redirect")
_WORDS = {
    "word",
    "string",
    "raw_string",
    "concatenation",
    "number",
    "simple_expansion",
    "expansion",
    "command_name",
}
_BROKEN_BYTES_PER_STEP = 4
# What they print is no longer the whole of a file.
_FILTERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "head", "tail")
_FILE_TEST = r"(! )?(?:\[\[?|test) (! )?-[efsr] (\S+)(?: \]\]?)?"


def _loads_secrets(argv: list[str]) -> bool:
    """As in `eval "$(cat .env)"` and `env $(cat .env) npm start`."""
    if argv[:1] not in (["eval"], ["env"]):
        return False
    own_words = list(takewhile(lambda word: is_loaded_secret(word) or re.match(r"-|\w+=", word), argv[1:]))
    command = argv[1 + len(own_words) :]
    holds_secrets = [word for word in argv if SECRET in word]
    is_only_loaded = bool(holds_secrets) and all(map(is_loaded_secret, holds_secrets))
    return is_only_loaded and SECRET not in "".join(command) and (argv[0] == "env" or len(argv) == 2)


def _decides_next_step(node: Node) -> bool:
    """Whether `&&` or `||` follows it."""
    while node.parent and node.parent.type == "list":
        if node.end_byte < node.parent.end_byte:
            return True
        node = node.parent
    return False


def is_loaded_secret(word: str) -> bool:
    """A whole secret file as one word, which stands for its assignments."""
    return word.strip() == UNKNOWN + SECRET


class Shell(State):
    def run_script(self, script: str, stdin: str = "") -> str:
        self.about_to_run(script)
        script, files = self.trace.split_files(script) if script[:1] == UNKNOWN else (script, [])
        with self.trace:
            output = all_models()[PIPED_FILES](self, files, "") if files else ""
            root = parse(script, self.trace)
            self.trace.spend(1 + root.descendant_count // 10, len(script))
            if root.has_error:
                self.trace.spend(root.end_byte // _BROKEN_BYTES_PER_STEP)
            outer, self.place = self.place, self.place._replace(heredocs=None)
            if root.has_error and "\n" in (lifted := text_of(root).strip()):
                output += self._run_damaged(root, lifted)
            output += self.visit(root, stdin)
            self.place = outer
            return output

    def run_file(self, text: str, stdin: str = "", counts_lines: bool = True) -> str:
        """The text of a script on disk, within `reading`. Otherwise it is one step, at the line already set."""
        self.about_to_run(text)
        if not (script := parse_file(text)):
            raise LimitError("the script is too large or too broken to parse")
        self.trace.spend(1 + script.root.descendant_count // 50, len(text))
        self.trace.heredoc_files |= {heredoc.path: heredoc for heredoc in script.heredocs}
        self.place = self.place._replace(heredocs=script.heredocs if counts_lines else None)
        control.prepare(self, text)
        try:
            with self.trace:
                return self.visit(script.root, stdin)
        finally:
            # After `source`, the call's own later steps are judged whatever became of the script.
            self.leaving = self.leaving if self.leaving == "exit" and len(self.trace.open_scripts) > 1 else ""

    def _run_damaged(self, root: Node, script: str) -> str:
        """An error can swallow the sound lines near it, so those are also read one by one."""
        lines, first_row = script.split("\n"), root.start_point.row
        again, output = self.fork(), []
        for child in [root] if root.is_error else root.children:
            if not child.has_error:
                output.append(again.visit(child, ""))
                continue
            for line in lines[child.start_point.row - first_row : child.end_point.row - first_row + 1]:
                output.append(again.run_script(line))
        return "".join(output)

    def run(self, argv: Sequence[str], stdin: str = "") -> str:
        """One command whose words are already expanded."""
        if not argv:
            return ""
        self.argv = tuple(argv)
        self.about_to_run(argv[0])
        program, args = program_name(argv[0]), list(argv[1:])
        if program in ("dirname", "basename") and args[:1] == ["--"]:
            del args[0]
        self.emit(Run(self.origin, program, args, stdin, self.environment(), self.loaded_secrets))
        with self.trace:
            if argv[0] in self.functions:
                return self._call(argv[0], args, stdin)
            if self.place.path and control.builtin(self, program, args):
                return ""
            script = self.trace.files.get(self.path(argv[0]), UNKNOWN) if "/" in argv[0] else UNKNOWN
            is_written = script[:1] != UNKNOWN or self.trace.split_files(script)[1]
            if is_written or (DOWNLOADED in script and program.endswith(".sh")):
                interpreter = script.partition("\n")[0][2:].split() if script.startswith("#!") else ["sh"]
                return self.run([*interpreter, *argv], stdin)
            output = self._run_program(program, args, stdin)
        self.succeeded = None
        return self.trace.split_files(output)[0] if program in _FILTERS else output

    def _run_program(self, program: str, args: list[str], stdin: str) -> str:
        argv, models = self.argv, all_models()
        printed = models[BY_PATH](self, args, stdin) if "/" in argv[0] else ""
        if printed and program not in models:
            return printed
        try:
            return printed + models.get(program, models[ANY_OTHER])(self, args, stdin)
        except OSError:  # Scripts look at places such as /proc/1, where the guard may not.
            if not self.place.path:
                raise
            return UNKNOWN

    def announce(self, argv: Sequence[str], stdin: str) -> None:
        """A script or a module that an interpreter runs is also a program, as in `python manage.py flush`."""
        self.argv, program = tuple(argv), program_name(argv[0])
        self.emit(Run(self.origin, program, list(argv[1:]), stdin, self.environment(), self.loaded_secrets))
        if model := model_of(program):
            with self.trace:
                model(self, list(argv[1:]), stdin)

    def set_arguments(self, args: Sequence[str]) -> None:
        args = [] if list(args) == [""] else args  # What "$@" gives when there are none.
        self.variables["#"] = UNKNOWN if UNKNOWN in args else str(len(args))
        self.variables |= dict.fromkeys("123456789", UNKNOWN if self.place.path and UNKNOWN in args else "")
        self.variables |= {str(number): argument for number, argument in enumerate(args, start=1)}
        self.variables["@"] = FIELD_BREAK.join(args)

    def _call(self, name: str, args: list[str], stdin: str) -> str:
        # Forgotten for the length of the call, which ends recursion and lets `rm() { rm "$@"; }` reach rm.
        function, caller = self.functions.pop(name), self.place
        outer = {key: value for key, value in self.variables.items() if key.isdigit() or key in "@#"}
        self.set_arguments(args)
        body, self.place = function
        output = UNKNOWN
        if self.place.path and not caller.path:
            from safety.effects.shell.script_frames import reading

            with reading(self, self.place.path):
                self.place = function[1]
                output = self.visit(body, stdin)
        else:
            output = self.visit(body, stdin)
        arguments = {key for key in self.variables if key in "@#" or (key.isdigit() and key != "0")}
        self.variables = {k: v for k, v in self.variables.items() if k not in arguments} | outer
        self.functions[name], self.place, self.succeeded = function, caller, None
        self.leaving = self.leaving if self.leaving == "exit" and caller.path else ""
        return output

    def visit(self, node: Node, stdin: str, redirects: Sequence[Node] = ()) -> str:
        """The grammar hangs a redirect on a whole list or pipeline, though it belongs to the last command."""
        if self.place.path:
            if self.leaving or node.type == "comment":
                return ""
            self.succeeded = None
            if self.place.heredocs is not None:
                self.place = self.place._replace(line=line_of(node, self.place.heredocs))
            if not redirects and (output := control.follow(self, node, stdin)) is not None:
                return output
        match node.type:
            case "command":
                return self._command(node, stdin, redirects)
            case "list":
                return self._list(node, stdin, redirects)
            case "pipeline":
                *earlier, last = [stage for stage in node.named_children if stage.type != "comment"]
                for stage in earlier:
                    stdin = self.fork().visit(stage, stdin)
                return self.fork().visit(last, stdin, redirects)
            case "redirected_statement":
                own = [child for child in node.named_children if child.type in _REDIRECTS]
                if body := node.child_by_field_name("body"):
                    return self.visit(body, stdin, [*own, *redirects])
                return self._redirected("", self._open(own, stdin)[1])
        if redirects:
            stdin, outputs, _ = self._open(redirects, stdin)
            return self._redirected(self.visit(node, stdin), outputs)
        return self._compound(node, stdin)

    def _compound(self, node: Node, stdin: str) -> str:
        match node.type:
            case "subshell":
                return self.fork().visit_all(node.named_children, stdin)
            case "variable_assignment":
                self._assign(node)
            case "declaration_command":
                return self._declare(node)
            case "unset_command":
                self.variables |= {text_of(name): "" for name in node.named_children}
            case "function_definition":
                self._define(node)
            case "for_statement":
                return self._for(node, stdin)
            case "if_statement" | "case_statement":
                return self._branches(node, stdin)
            case "test_command":
                self.visit_substitutions(node)
            case "ERROR":
                return self._loose_words(node, stdin)
            case _:
                return self.visit_all(node.named_children, stdin)
        return ""

    def visit_all(self, nodes: Sequence[Node], stdin: str) -> str:
        return "".join([self.visit(node, stdin) for node in nodes])

    def _command(self, node: Node, stdin: str, redirects: Sequence[Node]) -> str:
        assignments, parts, redirects = [], [], list(redirects)
        for child in node.children:
            if child.type == "variable_assignment":
                assignments.append(child)
            elif child.type in _REDIRECTS:
                redirects.append(child)
            elif child.type in ("subshell", "ERROR"):
                self.visit(child, stdin)
            else:
                parts.append(child)
        self.argv = (text_of(node),)
        first_effect = len(self.trace.effects)
        argv = words.fields(self, parts)
        loaded = self._take_reads(first_effect) if _loads_secrets(argv) else None
        self.argv = tuple(argv)
        stdin, outputs, more_arguments = self._open(redirects, stdin)
        # The variables that `IFS= read` sets have to outlive it.
        is_apart = (assignments and argv[:1] != ["read"]) or (loaded and argv[0] == "env")
        shell = self.fork() if is_apart else self
        if loaded:
            shell.loaded_secrets |= loaded
        for assignment in assignments:
            shell.export(shell._assign(assignment))
        output = shell.run(argv + more_arguments, stdin)
        self.argv = tuple(argv)
        return self._redirected(output, outputs)

    def _take_reads(self, first_effect: int) -> frozenset[str]:
        """Like `source .env`, loading a file into the environment shows it to nobody. Returns the files."""
        effects = self.trace.effects[first_effect:]
        self.trace.effects[first_effect:] = [effect for effect in effects if not isinstance(effect, Read)]
        return frozenset(effect.path for effect in effects if isinstance(effect, Read))

    def _declare(self, node: Node) -> str:
        keyword, *_ = text_of(node).split()
        flags = [text for child in node.named_children if (text := text_of(child)).startswith("-")]
        exports = (keyword == "export" and "-n" not in flags) or "-x" in flags
        for child in node.named_children:
            first_effect = len(self.trace.effects)
            if child.type == "variable_assignment":
                assigned = self._assign(child)
            else:
                self.visit(child, "")
                self.loaded_secrets |= self._take_reads(first_effect)
                assigned = (
                    {text_of(child): self.variable(text_of(child))} if child.type == "variable_name" else {}
                )
            if exports:
                self.export(assigned)
        names = [text_of(child) for child in node.named_children if child.type == "variable_name"]
        switches, is_bare = "".join(flags), len(flags) == node.named_child_count
        prints = is_bare or (keyword in ("declare", "typeset") and "p" in switches)
        if not prints or keyword in ("local", "readonly") or "f" in switches.lower():
            return ""
        return UNKNOWN + self.run(["printenv", *names])

    def _open(
        self, redirects: Sequence[Node], stdin: str
    ) -> tuple[str, list[tuple[str, str, str]], list[str]]:
        """The new stdin; each output as (descriptor, operator, target); and arguments that came after one."""
        outputs, arguments = [], []
        for redirect in redirects:
            descriptor = redirect.child_by_field_name("descriptor")
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            targets = words.fields(self, [child for child in redirect.named_children if child != descriptor])
            target, *rest = targets or [""]
            if operator == "<<<":
                stdin = " ".join(targets) + "\n"
                continue
            arguments += rest
            if operator == "<":
                stdin = self._heredoc(target) if target.startswith(HEREDOC_FOLDER) else self.read(target)
            elif ">" in operator and not ("&" in operator[1:] and (target.isdigit() or target in ("", "-"))):
                outputs.append((text_of(descriptor) if descriptor else "1", operator, target))
        return stdin, outputs, arguments

    def _heredoc(self, path: str) -> str:
        if not (heredoc := self.trace.heredoc_files.get(path)):
            return ""
        return expand_body(self, heredoc.body) if heredoc.expands else heredoc.body

    def _redirected(self, output: str, outputs: list[tuple[str, str, str]]) -> str:
        for descriptor, operator, target in outputs:
            text, output = (output, "") if descriptor == "1" else ("", output)
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                self.emit(Send(self.origin, text=text))
            else:
                self.write(target, text, append=">>" in operator)
        return output

    def _list(self, node: Node, stdin: str, redirects: Sequence[Node]) -> str:
        # A long chain nests to the left, so it is flattened without recursion.
        steps = []
        while node.type == "list":
            left, operator, *_, right = [child for child in node.children if child.type != "comment"]
            steps.append((operator.type, right))
            node = left
        output, previous = [self.visit(node, stdin)], node
        absent, doubt = self.known_absent, None
        for operator_type, step in reversed(steps):
            self.known_absent |= self._absent_if(previous, succeeded=operator_type == "&&")
            if operator_type == "||" and len(steps) == 2:  # `test && this || that`
                self.known_absent |= self._absent_if(node, succeeded=False)
            if operator_type == "&&" or re.search(r"\b(?:exit|return)\b", text_of(step)):
                doubt = self.cwd_if_cd_failed if operator_type == "&&" and self.cwd_if_cd_failed else doubt
                self.cwd_if_cd_failed = self.cwd_if_cd_failed if self.cwd in self.trace.unchecked else None
            own_redirects = redirects if step == steps[0][1] else ()
            if self.place.path:
                output.append(control.next_in_list(self, previous, operator_type, step, stdin, own_redirects))
            else:
                before, exported = dict(self.variables) if operator_type == "||" else {}, self.exported
                output.append(self.visit(step, stdin, own_redirects))
                if operator_type == "||":
                    self._doubt_changes(before, exported)
            previous = step
        self.known_absent, self.cwd_if_cd_failed = absent, self.cwd_if_cd_failed or doubt
        return "".join(output)

    def _absent_if(self, test: Node, succeeded: bool) -> frozenset[str]:
        """The file that a test such as `[ -f .env ]` has shown not to exist."""
        match = test.end_byte - test.start_byte < 300 and re.fullmatch(_FILE_TEST, text_of(test))
        if match and (bool(match[1]) != bool(match[2])) == succeeded:
            return frozenset([self.path(match[3].strip("'\""))])
        return frozenset()

    def _doubt_changes(self, before: dict[str, str], exported_before: frozenset[str]) -> None:
        """After a step that may not have run, a variable that it changed could hold either value."""
        self.exported = exported_before
        self.variables |= {
            name: UNKNOWN for name, value in before.items() if self.variables.get(name) != value
        }

    def _branches(self, node: Node, stdin: str) -> str:
        output, absent, before = [], self.known_absent, dict(self.variables)
        exported, condition = self.exported, node.child_by_field_name("condition")
        absent_otherwise = absent | self._absent_if(condition, succeeded=False) if condition else absent
        for child in node.named_children:
            if child.type in ("elif_clause", "else_clause", "case_item"):
                self.known_absent, earlier = absent_otherwise, dict(self.variables)
                output.append(self.visit(child, stdin))
                self._doubt_changes(earlier, exported)
            else:
                output.append(self.visit(child, stdin))
                self.known_absent |= self._absent_if(child, succeeded=True)
        self.known_absent = absent
        self._doubt_changes(before, exported)
        return "".join(output)

    def _for(self, node: Node, stdin: str) -> str:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = words.fields(self, node.children_by_field_name("value"))
        output = []
        for value in values or self.variable("@").split(FIELD_BREAK):
            if name and body:
                self.trace.spend(1 + body.descendant_count // 20)
                self.variables[text_of(name)] = value
                output.append(self.visit(body, stdin))
            if control.ends_loop(self):
                break
        self.succeeded = None
        return "".join(output)

    def _assign(self, node: Node) -> dict[str, str]:
        target, value_node = node.child_by_field_name("name"), node.child_by_field_name("value")
        name, _, index = (text_of(target) if target else "").partition("[")
        value = words.value(self, value_node) if value_node else ""
        if index or any(child.type == "+=" for child in node.children):
            is_item = index or (value_node and value_node.type == "array")
            value = self.variable(name) + (FIELD_BREAK if is_item else "") + value
        if self.place.path and "{" in value and "$" in text_of(node):
            value = control.with_choices(value)
        self.variables[name] = value
        if "mktemp" in text_of(node) and not (self.exits_on_error or _decides_next_step(node)):
            self.trace.unchecked.add(value)
        return {name: value}

    def _define(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name and body:
            self.functions[text_of(name)] = body, self.place
            calls = rf"(?:^|[\s{{(;|&]){re.escape(text_of(name))}\s*(?:\|(?!\|)|&(?![&>]))"
            if (
                text_of(name) in text_of(body)
                and len(re.findall(calls, text_of(body).replace("|", "| ").replace("|  ", "| "))) >= 2
            ):
                self.argv = (text_of(node),)
                self.emit(ForkBomb(self.origin))

    def _loose_words(self, node: Node, stdin: str) -> str:
        """Within a syntax error, takes each run of words for a command."""
        run: list[Node] = []
        for child in [*node.children, None]:
            if child and child.type in _WORDS:
                run.append(child)
                continue
            self.run(words.fields(self, run), stdin)
            run = []
            if child:
                self.visit(child, stdin)
        return UNKNOWN

    def substitute(self, node: Node) -> str:
        """The output of `$(...)`, backticks or `<(...)`."""
        with self.trace:
            subshell, statements = self.fork(), node.named_children
            if len(statements) == 1 and statements[0].type == "file_redirect":
                return subshell._open(statements, "")[0]
            return subshell.visit_all(statements, "").rstrip("\n")

    def visit_substitutions(self, node: Node) -> None:
        for child in node.named_children:
            if child.type == "command_substitution":
                self.substitute(child)
            else:
                self.visit_substitutions(child)

    def change_folder(self, word: str) -> None:
        target = self.path(word).rstrip("/") or "/"
        is_there = self.machine != "local" or target in self.trace.made_folders or os.path.isdir(target)
        may_fail = target in self.trace.unchecked or not (is_there or self.exits_on_error)
        self.variables["OLDPWD"] = self.cwd
        self.cwd_if_cd_failed = (self.cwd_if_cd_failed or self.cwd) if may_fail else None
        self.cwd = target

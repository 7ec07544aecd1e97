"""The flow of control in a script on disk, where arguments choose among many branches.

In a typed command every branch counts. Here a branch that cannot be reached is left out.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from tree_sitter import Node

from safety.effects.shell import conditions, words
from safety.parse.bash import text_of
from safety.parse.marks import BRACE_CLOSE, BRACE_COMMA, BRACE_OPEN, FIELD_BREAK, UNKNOWN, carriers_in

if TYPE_CHECKING:
    from safety.effects.shell.interpreter import Shell

_MOST_ROUNDS, _MOST_CHOICES = 20, 3
# Whether it is taken, if it is reached, and its statements.
Branch = tuple[Callable[[], bool | None], Sequence[Node]]


def prepare(shell: "Shell", text: str) -> None:
    """A variable that the script has its own value for is taken to be missing from the environment."""
    optional, is_strict = _habits(text)
    shell.variables = dict.fromkeys(optional, "") | shell.variables
    shell.needs_arguments = is_strict


@lru_cache(512)
def _habits(text: str) -> tuple[set[str], bool]:
    with_default = set(re.findall(r"""\$\{([A-Za-z_]\w*):?[-=](?!\}|""|'')""", text))
    tested = re.findall(r'-[nz] +"?\$\{?(\w+)|\$\{?(\w+)(?::?-)?\}?"? +(?:[=!]?=|-eq|-ne) ', text)
    # Not `X=$X`, which only passes on what the environment holds.
    assigned = set(re.findall(r"(?<![\w$-])([A-Za-z_]\w{0,60})=(?!\S{0,3}\1\b)", text))
    is_strict = re.search(r"(?m)^(?:set|#!\S+)(?: +\S+){0,4}? +(?:-[a-z]*u|nounset)", text)
    return with_default | (assigned & {"".join(names) for names in tested}), bool(is_strict)


def _notice_expansions(shell: "Shell", node: Node) -> None:
    """`${X:=value}` assigns, and `${1:?}` ends a script that was not given that argument."""
    kinds = [child.type for child in node.children]
    if node.type in ("simple_expansion", "expansion") and node.named_children:
        name = text_of(node.named_children[0])
        is_missing = shell.variables.get(name) == ""
        if is_missing and (":=" in kinds or "=" in kinds):
            shell.variables[name] = words.value(shell, node)
        elif is_missing and name.isdigit() and shell.variable("#") < name:
            is_bare = len(kinds) <= 3
            if ":?" in kinds or "?" in kinds or (is_bare and shell.needs_arguments):
                shell.leaving = "exit"
    elif node.type != "command_substitution":
        for child in node.named_children:
            _notice_expansions(shell, child)


def next_in_list(
    shell: "Shell", previous: Node, operator: str, step: Node, stdin: str, redirects: Sequence[Node]
) -> str:
    """The step after `&&` or `||`."""
    outcome, wanted = shell.succeeded, operator == "&&"
    if outcome is not None or shell.leaving:
        return shell.visit(step, stdin, redirects) if outcome == wanted else ""
    is_test = previous.type == "test_command" or text_of(previous).startswith(
        ("test ", "command -v", "grep ")
    )
    if wanted and not is_test:  # An ordinary command is expected to succeed.
        output = shell.visit(step, stdin, redirects)
        shell.leaving, shell.succeeded = "", None
        return output
    return perhaps(shell, lambda inner: inner.visit(step, stdin, redirects))


def follow(shell: "Shell", node: Node, stdin: str) -> str | None:
    """What the statement prints, or None if it is not one that steers."""
    match node.type:
        case "command" | "variable_assignment" | "declaration_command":
            if re.search(rb"\$\{\w+:?[=?]|\$\{?[1-9]", node.text or b""):
                _notice_expansions(shell, node)
            return "" if shell.leaving else None
        case "if_statement":
            return _choose(shell, _if_branches(shell, node, stdin), stdin)
        case "case_statement":
            return _choose(shell, _case_branches(shell, node), stdin)
        case "while_statement":
            return _while(shell, node, stdin)
        case "negated_command":
            output = shell.visit_all(node.named_children, stdin)
            shell.succeeded = conditions.negated(shell.succeeded)
            return output
        case "test_command":
            shell.succeeded = conditions.decide(shell, conditions.test_words(shell, node))
            return ""
        case "compound_statement" if node.children and node.children[0].type == "((":
            return _arithmetic(shell, text_of(node))
    return None


def _arithmetic(shell: "Shell", text: str) -> str:
    count = re.fullmatch(r'\(\( *"?\$#"? *(?:(>|<|>=|<=|==|!=) *(\d+) *)?\)\)', text)
    if count:
        shell.succeeded = conditions.decide(shell, [shell.variable("#"), count[1] or ">", count[2] or "0"])
    elif re.search(r"\+\+|--|[^=!<>]=[^=]", text):
        shell.variables |= dict.fromkeys(re.findall(r"[A-Za-z_]\w*", text), UNKNOWN)
    return ""


def _outcome(shell: "Shell", test: Sequence[Node], stdin: str) -> bool | None:
    shell.visit_all(test, stdin)
    return shell.succeeded


def _if_branches(shell: "Shell", node: Node, stdin: str) -> list[Branch]:
    clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]

    def branch(clause: Node) -> Branch:
        parts = [child for child in clause.children if child not in clauses and child.type != "comment"]
        then = next((index for index, child in enumerate(parts) if child.type == "then"), 0)
        test, body = ([child for child in half if child.is_named] for half in (parts[:then], parts[then:]))

        return lambda: _outcome(shell, test, stdin) if test else True, body

    return [branch(clause) for clause in (node, *clauses)]


def _case_branches(shell: "Shell", node: Node) -> list[Branch]:
    subject = node.child_by_field_name("value")
    value = words.value(shell, subject) if subject else UNKNOWN
    items = [item for item in node.named_children if item.type == "case_item"]
    if any(child.type in (";&", ";;&") for item in items for child in item.children):
        value = UNKNOWN

    def branch(item: Node) -> Branch:
        patterns = item.children_by_field_name("value")
        outcomes = (conditions.matches(value, conditions.pattern_of(shell, node)) for node in patterns)
        return lambda: conditions.either(outcomes), [c for c in item.named_children if c not in patterns]

    return [*map(branch, items)]


def _choose(shell: "Shell", branches: list[Branch], stdin: str) -> str:
    """Follows each branch that may be taken. What follows sees those that it can be reached from."""
    output = []
    ends: list[Shell] = []
    for is_taken, body in branches:
        taken = is_taken()
        if taken and not ends:
            printed = shell.visit_all(body, stdin)
            shell.succeeded = None
            return printed
        if taken is not False:
            ends.append(shell.fork())
            output.append(ends[-1].visit_all(body, stdin))
        if taken:
            break
    else:
        ends.append(shell.fork())
    merge(shell, ends)
    return "".join(output)


def merge(shell: "Shell", ends: list["Shell"]) -> None:
    """Any one of these states may hold. A variable that only some of them set keeps their value."""
    leavings = {end.leaving for end in ends}
    onward = [end for end in ends if not end.leaving or len(leavings) == 1]
    # After a break or a return, what was set is still of use.
    living = [end for end in ends if end.leaving != "exit"] or ends
    variables: dict[str, str] = {}
    for end in living:
        changed = end.variables.items() - variables.items()
        variables |= {name: _either(variables.get(name, value), value) for name, value in changed}
        shell.functions |= end.functions
        shell.loaded_secrets |= end.loaded_secrets
    shell.variables, shell.exported = variables, frozenset.intersection(*(end.exported for end in living))
    moved = next((end for end in onward or ends if end.cwd != shell.cwd), None)
    if moved:
        shell.cwd, shell.cwd_if_cd_failed = moved.cwd, moved.cwd_if_cd_failed
    shell.leaving, shell.succeeded = leavings.pop() if len(leavings) == 1 else "", None


def _either(first: str, second: str) -> str:
    """Two plain words become `{first,second}`, so that a command is judged with both."""
    choices = first.strip(BRACE_OPEN + BRACE_CLOSE).split(BRACE_COMMA)
    if first == second or second in choices:
        return first
    if len(choices) >= _MOST_CHOICES or not all(
        re.fullmatch(r"[A-Za-z0-9_./-]+", w) for w in [*choices, second]
    ):
        return UNKNOWN + carriers_in(first + second)
    return BRACE_OPEN + BRACE_COMMA.join([*choices, second]) + BRACE_CLOSE


def with_choices(value: str) -> str:
    """Expansion spells the braces out, and an assignment has to keep them."""
    marked = str.maketrans("{,}", BRACE_OPEN + BRACE_COMMA + BRACE_CLOSE)
    return re.sub(r"\{[\w./-]+(?:,[\w./-]+)+\}", lambda group: group[0].translate(marked), value)


def perhaps(shell: "Shell", follow_step: Callable[["Shell"], str]) -> str:
    """A step that may not run."""
    taken = shell.fork()
    output = follow_step(taken)
    merge(shell, [shell.fork(), taken])
    return output


def _while(shell: "Shell", node: Node, stdin: str) -> str:
    """A loop over the arguments is followed round by round, and any other once."""
    body, test = node.child_by_field_name("body"), node.children_by_field_name("condition")
    output = []
    for _ in range(_MOST_ROUNDS):
        progress = shell.variable("#"), shell.variable("OPTIND")
        goes_on = _outcome(shell, [step for step in test if step.is_named], stdin)
        goes_on = conditions.negated(goes_on) if node.children[0].type == "until" else goes_on
        if goes_on is False or not body:
            break
        if goes_on:
            output.append(shell.visit(body, stdin))
        else:
            output.append(perhaps(shell, lambda inner: inner.visit(body, stdin)))
        if ends_loop(shell) or not goes_on or progress == (shell.variable("#"), shell.variable("OPTIND")):
            break
    shell.succeeded = None
    return "".join(output)


def ends_loop(shell: "Shell") -> bool:
    leaving = shell.leaving
    shell.leaving = "" if leaving in ("break", "continue") else leaving
    return leaving not in ("", "continue")


def builtin(shell: "Shell", program: str, args: list[str]) -> bool:
    """Whether this was a command that only steers the script."""
    if program in ("exit", "return", "break", "continue"):
        shell.leaving = program
    elif program in ("true", ":", "false"):
        shell.succeeded = program != "false"
    elif program in ("test", "["):
        shell.succeeded = conditions.decide(shell, args[:-1] if program == "[" else args)
    elif program == "shift":
        _shift(shell, "".join(args) or "1")
    elif program == "getopts" and len(args) == 2:
        _next_option(shell, *args)
    elif program == "let":
        _arithmetic(shell, " ".join(args))
    else:
        return False
    return True


def _arguments(shell: "Shell") -> list[str]:
    return shell.variable("@").split(FIELD_BREAK) if shell.variable("#") != "0" else []


def _shift(shell: "Shell", count: str) -> None:
    if not re.fullmatch(r"[0-9]{1,4}", count) and shell.variable("OPTIND").isdecimal():
        count = str(int(shell.variable("OPTIND")[:4]) - 1)  # Nearly always `shift $((OPTIND - 1))`.
    is_known = re.fullmatch(r"[0-9]{1,4}", count) and shell.variable("#") != UNKNOWN
    shell.set_arguments(_arguments(shell)[int(count) :] if is_known else [UNKNOWN])


def _next_option(shell: "Shell", letters: str, name: str) -> None:
    position = shell.variables.get("OPTIND", "1")
    is_known = re.fullmatch(r"[1-9][0-9]?", position) and shell.variable("#") != UNKNOWN
    word, *rest = (_arguments(shell)[int(position) - 1 :] or [""]) if is_known else [UNKNOWN]
    if word.isascii() and (word[:1] != "-" or word in ("-", "--")):
        shell.variables["OPTIND"], shell.succeeded = position, False
    elif re.fullmatch(r"-\w", word):
        takes_value = f"{word[1]}:" in letters
        shell.variables |= {name: word[1], "OPTARG": "".join(rest[:takes_value])}
        shell.variables["OPTIND"], shell.succeeded = str(int(position) + 1 + takes_value), True
    else:
        shell.variables |= dict.fromkeys([name, "OPTARG", "OPTIND"], UNKNOWN)

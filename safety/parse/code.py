"""Parses Python, JavaScript, TypeScript, Ruby and PHP into one kind of syntax tree.

Perl and awk go through Ruby's grammar, which writes calls and strings as they do.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from tree_sitter import Node, Parser

from safety.parse.bash import unescape
from safety.parse.errors import LimitError
from safety.parse.grammars import grammar

MAX_CODE_BYTES = 1_000_000
# The parser reports after every hundred of its steps.
_MOST_REPORTS = 2_500
_CHUNK_BYTES = 4096
_GRAMMARS = {
    "python": ("python", "language"),
    "javascript": ("typescript", "language_typescript"),
    "php": ("php", "language_php_only"),
    **dict.fromkeys(["ruby", "perl", "awk"], ("ruby", "language")),
}
# The parser sees each mark as part of a name, and the nodes' text is put back afterwards.
_ASCII_ONLY = bytes(range(128)) + b"_" * 128
_PERL_SUBSTITUTION = r"\b(?:s|tr)([/|#!])(?:(?:\\.|(?!\1)[^\\]){0,300}\1){2}"

# Each kind of our tree, and the grammars' types that become it. Any other type is a block of its children.
_TYPES = {
    "text": "string_content string_fragment escape_sequence heredoc_content integer number true",
    "false": "false none null undefined nil comment regex type_annotation string_start string_end type_conversion",
    "join": "string concatenated_string template_string encapsed_string",
    "command": "subshell shell_command_expression",
    "name": "identifier constant name variable_name global_variable instance_variable this meta_property "
    "shorthand_property_identifier shorthand_property_identifier_pattern",
    "member": "attribute member_expression member_access_expression scope_resolution qualified_name",
    "index": "subscript subscript_expression element_reference",
    "slice": "slice",
    "call": "call call_expression new_expression function_call_expression member_call_expression "
    "scoped_call_expression object_creation_expression",
    "pair": "pair keyword_argument pair_pattern",
    "list": "list tuple set array pattern_list tuple_pattern array_pattern expression_list array_creation_expression",
    "map": "dictionary object hash object_pattern",
    "spread": "list_splat dictionary_splat spread_element rest_pattern",
    "operator": "binary_operator boolean_operator comparison_operator binary_expression binary not_operator "
    "unary_expression",
    "assign": "assignment assignment_expression variable_declarator named_expression public_field_definition",
    "update": "augmented_assignment augmented_assignment_expression update_expression",
    "as": "as_pattern",
    "function": "function_definition function_declaration function_expression arrow_function method_definition "
    "lambda method",
    "class": "class_definition class_declaration",
    "if": "if_statement elif_clause ternary_expression conditional_expression if",
    "switch": "switch_statement match_statement",
    "for": "for_statement for_in_statement list_comprehension generator_expression",
    "maybe": "while_statement while_modifier except_clause catch_clause do_statement try_statement",
    "return": "return_statement raise_statement throw_statement",
    "break": "break_statement continue_statement",
    "import": "import_statement import_from_statement",
    "echo": "echo_statement",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}


class Code:
    """A node. Its parts are converted when they are first read, so a function that is never called costs nothing.

    | kind | text | parts |
    | text, name, import | the literal, the name, the module | |
    | member, pair | the attribute, the key | the owner, the value |
    | call | | the function, then its arguments |
    | operator | its sign | the operands |
    | assign | | the target, the value |
    | function | its name | a list of pairs for the parameters, the body, then its decorators |
    | if | | the test, what follows if it holds, and otherwise |
    | switch | | the subject, then each case as a block of a list of labels and statements |
    | for | | the target, the items, the body |
    """

    __match_args__ = ("kind", "text", "parts")

    def __init__(
        self, kind: str, text: str = "", parts: "Sequence[Code | Node | None]" = (), line: int = 0
    ) -> None:
        self.kind, self.text, self._parts, self.line = kind, text, parts, line

    @cached_property
    def parts(self) -> "list[Code]":
        return [part if isinstance(part, Code) else _convert(part) for part in self._parts]


@lru_cache(32)
def parse_code(language: str, code: str) -> Code:
    if language == "perl":
        code = re.sub(r"\bqx[({]([^)}\n]{1,500})[)}]", r"`\1`", re.sub(_PERL_SUBSTITUTION, "", code))
        code = re.sub(r"\$ENV\{\W?(\w+)\W?\}", r"ENV['\1']", code)
    source = code.encode(errors="replace") + b"\n"
    if len(source) > MAX_CODE_BYTES:
        raise LimitError(f"more than {MAX_CODE_BYTES:,} bytes of {language}")
    buffer, reports = source.translate(_ASCII_ONLY), 0

    def read(offset: int, _point: object) -> bytes:
        return buffer[offset : offset + _CHUNK_BYTES] if reports <= _MOST_REPORTS else b""

    def count(_offset: int, _has_error: bool) -> bool:
        nonlocal reports
        reports += 1
        return False

    root = Parser(grammar(*_GRAMMARS[language])).parse(read, progress_callback=count).root_node
    if reports > _MOST_REPORTS:
        raise LimitError(f"the {language} is too long or too broken to parse")
    buffer = source
    return _convert(root)


def _source(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _convert(node: Node | None) -> Code:
    if node is None:
        return Code("text")
    kind, children = _KINDS.get(node.type, "block"), _children(node)
    match kind:
        case "text":
            return Code(kind, unescape(_source(node)))
        case "false":
            return Code("text")
        case "name" | "slice":
            return Code(kind, _source(node))
        case "member" if children[1:]:
            return Code(kind, _source(children[-1]), children[:1])
        case "pair" if children[1:]:
            return Code(kind, _source(children[0]).strip("'\":"), children[-1:])
        case "call":
            return _call(node, children)
        case "operator":
            return Code(kind, " ".join(sign.type for sign in node.children if not sign.is_named), children)
        case "assign":
            return Code(kind, "", [_field(node, "left", "name"), _field(node, "right", "value")])
        case "as":
            return Code("assign", "", [*_children(children[-1])[:1], children[0]])
        case "function":
            return _function(node)
        case "class":
            return Code(kind, _source(_field(node, "name")), _children(_field(node, "body")))
        case "if":
            return _if(node, children)
        case "switch":
            return Code(kind, "", [children[0], *map(_case, _children(_field(node, "body")))])
        case "for":
            loop = next((child for child in children if child.type == "for_in_clause"), node)
            tests: list[Code | Node | None] = [
                Code("if", "", [child, _field(node, "body"), None])
                for child in children
                if child.type == "if_clause"
            ]
            return Code(
                kind, "", [_field(loop, "left"), _field(loop, "right"), *(tests or [_field(node, "body")])]
            )
        case "import":
            return Code("block", "", _imports(node, children))
    if node.type in ("as_expression", "decorated_definition"):
        return _convert(children[0] if node.type == "as_expression" else children[-1])
    return Code(kind, "", children, node.start_point.row + 1)


def _call(node: Node, children: list[Node]) -> Code:
    function: Code | Node | None = _field(node, "function", "constructor", "method", "name") or children[0]
    if owner := _field(node, "receiver", "object", "scope"):
        function = Code("member", _source(_field(node, "method", "name")), [owner])
    given = _field(node, "arguments") or next(
        (child for child in children if child.type == "arguments"), None
    )
    arguments: list[Code | Node] = (
        [*_children(given)] if given and "argument" in given.type else [*filter(None, [given])]
    )
    if block := _field(node, "block"):
        arguments.append(_function(block))
    return Code("call", "", [function, *arguments], node.start_point.row + 1)


def _function(node: Node) -> Code:
    parameters = []
    for parameter in _children(_field(node, "parameters")) or filter(None, [_field(node, "parameter")]):
        name = re.match(r"[*.$\w]*", _source(parameter))
        default = _field(parameter, "value", "default_value")
        parameters.append(Code("pair", name[0] if name else "", [default or Code("block")]))
    is_decorated = node.parent and node.parent.type == "decorated_definition"
    decorators = _children(node.parent)[:-1] if is_decorated else []
    parts: list[Code | Node | None] = [Code("list", "", parameters), _field(node, "body"), *decorators]
    return Code("function", _source(_field(node, "name")), parts)


def _if(node: Node, children: list[Node]) -> Code:
    if not (test := _field(node, "condition")):  # Python's `a if test else b`.
        return (
            Code("if", "", [children[1], children[0], children[2]])
            if children[2:]
            else Code("block", "", children)
        )
    # Python lists every `elif` and `else` under the first `if`.
    is_listed = node.type == "elif_clause"
    otherwise = node.next_named_sibling if is_listed else _field(node, "alternative")
    while otherwise and otherwise.type == "comment":
        otherwise = otherwise.next_named_sibling
    return Code("if", "", [test, _field(node, "consequence", "body"), otherwise])


def _case(node: Node) -> Code:
    """With no label, it is the default."""
    children = _children(node)
    if node.type == "switch_default":
        return Code("block", "", [Code("list"), *children])
    labels = children[:1]
    while labels and labels[0].type in ("case_pattern", "union_pattern"):
        labels = _children(labels[0])
    return Code("block", "", [Code("list", "", labels), *children[1:]])


def _imports(node: Node, children: list[Node]) -> list[Code]:
    """Each imported name, as an assignment."""

    def assigned(name: str, value: Code) -> Code:
        return Code("assign", "", [Code("name", name), value])

    if source := _field(node, "source"):
        module, found = Code("import", _source(source)[1:-1]), []
        for item in _children(children[0]) if children[0] != source else ():
            for names in map(_children, _children(item)) if item.type == "named_imports" else ():
                found.append(assigned(_source(names[-1]), Code("member", _source(names[0]), [module])))
            if item.type != "named_imports":
                found.append(assigned(_source(item).rpartition(" ")[2], module))
        return found
    package = _source(_field(node, "module_name"))
    prefix = package if package.endswith(".") or not package else f"{package}."
    found = []
    for item in node.children_by_field_name("name"):
        name, _, alias = _source(item).partition(" as ")
        name = name if prefix or alias else name.partition(".")[0]
        found.append(assigned(alias or name, Code("import", prefix + name)))
    return found

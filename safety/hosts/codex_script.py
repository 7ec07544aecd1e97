"""Finds the tool calls in the JavaScript that Codex's newer models write in place of them. Nothing is run."""

from collections import Counter
from collections.abc import Iterator, Mapping

import json5
import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_JAVASCRIPT = Language(tree_sitter_javascript.language())
# Through these a script can reach its tools without naming them.
_BACK_DOORS = ("globalThis", "eval", "Function")
_SCALARS = ("string", "number", "true", "false", "null")


def calls_in_script(script: str) -> Iterator[tuple[str, object]]:
    """Each tool's name and argument. The argument is None where only running the script would tell."""
    root = Parser(_JAVASCRIPT).parse(script.encode(errors="replace")).root_node
    if root.has_error:
        yield "exec", None
        return
    nodes = list(_nodes_below(root))
    constants = _constants_in(nodes)
    for node in nodes:
        if node.type in ("identifier", "shorthand_property_identifier") and _text(node) in (
            "tools",
            *_BACK_DOORS,
        ):
            yield _call_at(node, constants)


def _call_at(tools: Node, constants: Mapping[str, Node]) -> tuple[str, object]:
    member = tools.parent
    name = member and member.child_by_field_name("property")
    arguments = member and member.parent and member.parent.child_by_field_name("arguments")
    if _text(tools) != "tools" or not name or not arguments:
        return "exec", None
    try:
        given = _parts(arguments)
        return _text(name), _value(given[0], constants) if given else {}
    except (ValueError, RecursionError):
        return _text(name), None


def _nodes_below(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _constants_in(nodes: list[Node]) -> dict[str, Node]:
    """A name counts if it is bound once and used once, since nothing can then have changed or hidden it."""
    names = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
    uses = Counter(_text(node) for node in nodes if node.type in names)
    bound = (
        (node.child_by_field_name("name"), node.child_by_field_name("value"))
        for node in nodes
        if node.type == "variable_declarator"
    )
    return {_text(name): value for name, value in bound if name and value and uses[_text(name)] == 2}


def _value(node: Node, constants: Mapping[str, Node]) -> object:
    text, parts = _text(node), _parts(node)
    if node.type in _SCALARS:
        return json5.loads(text)
    if node.type == "template_string":
        return "".join(_piece(part, constants) for part in parts)
    if node.type == "array":
        return [_value(part, constants) for part in parts]
    if node.type == "object":
        return dict(_entry(part, constants) for part in parts)
    if node.type.endswith("identifier") and text in constants:
        return _value(constants[text], constants)
    raise ValueError("it is computed")


def _piece(node: Node, constants: Mapping[str, Node]) -> str:
    if node.type == "template_substitution":
        if not isinstance(value := _value(_parts(node)[0], constants), str):
            raise ValueError("it is computed")
        return value
    return str(json5.loads(f'"{_text(node)}"')) if node.type == "escape_sequence" else _text(node)


def _entry(node: Node, constants: Mapping[str, Node]) -> tuple[str, object]:
    if node.type == "shorthand_property_identifier":
        return _text(node), _value(node, constants)
    if node.type != "pair":
        raise ValueError("it is computed")
    key, value = _parts(node)
    return _text(key) if key.type == "property_identifier" else str(_value(key, {})), _value(value, constants)


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

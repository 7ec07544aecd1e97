"""Small changes to chosen lines of a file, each of which a test should notice."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from mind.evidence import syntax
from world.file_roles import may_hold_inline_tests, split_inline_tests

SHORT_EXPRESSION = 80


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    was: str
    became: str
    # Its sort of change, as named under `ranks` in presets/mutants.toml.
    sort: str
    # The file as it is, and the characters in it that `new` replaces.
    source: str = field(repr=False)
    span: tuple[int, int]
    new: str

    @property
    def text(self) -> str:
        return self.source[: self.span[0]] + self.new + self.source[self.span[1] :]


def mutants_of(path: str, text: str, lines: Collection[int]) -> list[Mutant]:
    root = syntax.parse(path, split_inline_tests(text)[0] if may_hold_inline_tests(path) else text)
    if root is None:
        return []
    table, found, waiting, wanted = syntax.table(), {}, [root], set(lines)
    language = table.languages[str(syntax.language_of(path))]
    while waiting:
        node = waiting.pop()
        if wanted.isdisjoint(syntax.lines_of(node)) or (
            node is not root and re.match(table.skipped_text, node.text())
        ):
            continue
        for part, new, sort in _changes(node, language):
            if touched := sorted(wanted.intersection(syntax.lines_of(part))):
                span = part.range().start.index, part.range().end.index
                shown = _telling_part(part, sort)
                start, end = shown.range().start.index, shown.range().end.index
                became = text[start : span[0]] + new + text[span[1] : end]
                if new != part.text():
                    found[span, new] = Mutant(path, touched[0], shown.text(), became, sort, text, span, new)
        if node.kind() not in table.skipped_kinds:
            waiting += node.children()
    return list(found.values())


def _telling_part(part: SgNode, sort: str) -> SgNode:
    """An operator or a literal alone says little, so it is shown with what it stands in."""
    around = next((node for node in part.ancestors() if node.text() != part.text()), part)
    if sort in ("boolean", "number", "string"):
        return around if len(around.text()) <= SHORT_EXPRESSION and "\n" not in around.text() else part
    return around if part.is_leaf() and not part.is_named() else part


def most_telling_first(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Each line's best mutant comes before any line's second."""
    seen: Counter[tuple[str, int]] = Counter()
    turns, ranks = [], syntax.table().ranks
    for mutant in sorted(mutants, key=lambda mutant: (ranks[mutant.sort], mutant.path, mutant.span)):
        turns.append((seen[mutant.path, mutant.line], mutant))
        seen[mutant.path, mutant.line] += 1
    return [mutant for _, mutant in sorted(turns, key=lambda turn: turn[0])]


def _changes(node: SgNode, language: syntax.Language) -> Iterator[tuple[SgNode, str, str]]:
    """The part to replace, its new text, and the sort of change."""
    table, kind, text = syntax.table(), node.kind(), node.text()
    roles = {role for role, kinds in table.kinds.items() if kind in kinds}
    parts = [child for child in node.children() if child.is_named() and "comment" not in child.kind()]
    parent = node.parent()
    is_statement = parent is not None and parent.kind() == "expression_statement"
    if "operation" in roles:
        for child in node.children():
            for sort, swaps in table.operators.items() if not child.is_named() else ():
                yield from ((child, new, sort) for old, new in swaps if child.kind() == old)
        if any(child.kind() in table.kinds["connective"] for child in node.children()):
            yield from ((node, side.text(), "logic") for side in parts)
    if "branch" in roles and (condition := node.field("condition") or next(iter(parts[1:2]), None)):
        if condition.kind() in ("parenthesized_expression", "condition_clause"):
            condition = condition.children()[1]
        if not condition.kind().startswith("let_") and ":=" not in condition.text():
            yield condition, language.never.replace("{}", condition.text()), "never"
            yield condition, language.always.replace("{}", condition.text()), "always"
    if "boolean" in roles:
        flipped = "false" if kind == "true" else "true"
        yield node, flipped.capitalize() if text[:1].isupper() else flipped, "boolean"
    if "number" in roles and re.fullmatch(r"0|[1-9]\d{0,15}", text):
        yield node, str(int(text) + 1), "number"
    # A docstring is a statement, and a string with spaces is nearly always a message.
    if "string" in roles and not is_statement and re.fullmatch(r"""(["'])[^\s"'\\{]+\1""", text):
        yield node, f"{text[0]}XX{text[1:]}", "string"
    if "return" in roles and parts and language.nothing and not _is_literal(parts[0]):
        yield parts[0], language.nothing, "return"
    if "call" in roles and is_statement:
        yield node, language.no_call, "call"
    value = node.field("right") or node.field("value")
    # A test that a function exists would kill its definition.
    if "assignment" in roles and language.nothing and value and "function" not in value.kind():
        if (
            not _is_literal(value)
            and len(syntax.lines_of(value)) <= 3
            and not value.text().startswith("require(")
        ):
            yield value, language.nothing, "assignment"


def _is_literal(node: SgNode) -> bool:
    """It has a mutant of its own, or is as good as nothing already."""
    return bool(re.fullmatch(r"(?i)true|false|none|null|nil|undefined|-?\d+", node.text()))

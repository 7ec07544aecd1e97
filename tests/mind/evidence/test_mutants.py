import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mind.evidence import syntax
from mind.evidence.mutants import most_telling_first, mutants_of
from mind.evidence.targets import ChangedTest

SOURCES = {
    "a.py": "def f(a, b):\n    if a < 1 and b: return a + 1\n",
    "a.js": "function f(a, b) {\n  if (a < 1 && b) return a + 1\n}",
    "a.ts": "function f(a: number, b: boolean) {\n  if (a < 1 && b) return a + 1\n}",
    "a.go": "package a; func f(a int, b bool) int {\n  if a < 1 && b { return a + 1 }\n  return 0 }",
    "a.rs": "fn f(a: i32, b: bool) -> i32 {\n  if a < 1 && b { return a + 1; }\n  0 }",
    "A.java": "class A { int f(int a, boolean b) {\n  if (a < 1 && b) return a + 1;\n  return 0; } }",
    "a.c": "int f(int a, int b) {\n  if (a < 1 && b) return a + 1;\n  return 0; }",
}


@pytest.mark.parametrize("path", SOURCES)
def test_operators_constants_and_conditions_change_on_the_chosen_line_alone(path):
    mutants = most_telling_first(mutants_of(path, SOURCES[path], {2}))
    assert {("a < 1", "a <= 1"), ("a + 1", "a - 1"), ("a + 1", "a + 2")} <= {
        (m.was, m.became) for m in mutants
    }
    assert {mutant.became for mutant in mutants if mutant.sort == "logic"} == {"a < 1", "b"}
    assert mutants[0].was.startswith("a < 1 ") and {mutant.line for mutant in mutants} == {2}
    for mutant in mutants:
        assert not any(node.kind() == "ERROR" for node in syntax.walk(syntax.parse(path, mutant.text))), (
            mutant
        )
    assert [function.name for function in syntax.functions(syntax.parse(path, SOURCES[path]))] == ["f"]


def test_messages_types_logging_and_inline_tests_are_left_alone():
    python = 'def f(a: Literal[1]):\n    """Doc."""\n    log.debug("a", a + 1)\n    raise ValueError(a + 1)\n'
    assert mutants_of("a.py", python, range(9)) == []
    assert mutants_of("a.rs", "fn f() {}\n#[cfg(test)]\nmod tests { fn t() { g(1 + 2); } }", range(9)) == []


def test_each_line_has_its_turn_before_any_has_a_second():
    mutants = most_telling_first(mutants_of("a.py", "a = b < c or d > e\nf = g + h\n", {1, 2}))
    assert [mutant.line for mutant in mutants[:2]] == [1, 2]


@settings(max_examples=40)
@given(st.text("aé😀 \t", max_size=8), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_a_mutant_is_python_whatever_the_text_before_it(comment, newline, mark):
    source = f"{mark}# {comment}{newline}x = '{comment}' if y >= 10 else None{newline}"
    mutants = mutants_of("a.py", source, {2})
    assert source.replace(">=", ">") in [mutant.text for mutant in mutants]
    for mutant in mutants:
        ast.parse(mutant.text.encode())


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("a.py", "x = 1\n", "# Why.\nx = 1  # So.\n", True),
        ("a.py", "if a:\n  b\nc\n", "if a:\n  b\n  c\n", False),
        ("a.py", "x = 'a # b\\n'\n", "x = 'a # c\\n'\n", False),
        ("a.rs", "fn f() {}", "/// Doc.\nfn f() {\n}", True),
        ("a.txt", "a", "a ", False),
    ],
)
def test_comments_and_layout_are_no_change_of_code(path, old, new, is_same):
    assert syntax.is_same_code(path, old, new) == is_same


@pytest.mark.parametrize(
    ("lines", "is_read"),
    [
        (["text = Path(shop.cart.__file__).read_text()"], True),
        (["import inspect", "assert 'round(' in inspect.getsource(total)"], True),
        (
            [
                "const file = path.join(__dirname, '../src/cart.js')",
                "expect(fs.readFileSync(file)).toMatch(/a/)",
            ],
            True,
        ),
        (
            ["const cart = require('../src/cart.js')", "expect(cart(fs.readFileSync('a.json'))).toBe(1)"],
            False,
        ),
        (["assert total(open(Path(__file__).with_name('order.csv'))) == 3"], False),
        (["assert run(['node', 'src/cart.js']).stdout == '3'"], False),
    ],
)
def test_a_test_that_reads_the_code_as_text_is_told_from_one_that_runs_it(lines, is_read):
    assert ChangedTest("test_cart.py", "test_total", lines).reads_as_text(["src/cart.js"]) == is_read

from xml.etree.ElementTree import fromstring

import pytest

from world.scout import failures

JAVA = "src/test/java/shop/CartTest.java"


def found_in(tree, cases, suite='name="all"'):
    return failures.from_junit(tree, fromstring(f"<testsuite {suite}>{cases}</testsuite>"), "/bench/1")


@pytest.mark.parametrize(
    ("attributes", "path"),
    [
        ('classname="shop.CartTest$Nested"', JAVA),
        ('classname="tests.test_cart"', "tests/test_cart.py"),
        ('classname="Cart" file="./spec/cart_spec.rb"', "spec/cart_spec.rb"),
        ('classname="/bench/1/src/cart.test.js"', "src/cart.test.js"),
        ('classname="shop.GoneTest"', ""),
    ],
)
def test_a_failure_is_placed_by_what_its_runner_says(tree_of, attributes, path):
    files = [JAVA, "tests/test_cart.py", "spec/cart_spec.rb", "src/cart.test.js"]
    case = f'<testcase {attributes} name="total"><error>at /bench/1/{path}:12</error></testcase>'

    [found] = found_in(tree_of(dict.fromkeys(files, "1\n")), case)

    assert (found.kind, found.path, found.line) == ("failing-check", path, 12 if path else None)
    assert "/bench/1" not in found.key + found.text + found.evidence


def test_a_test_is_flaky_only_if_another_try_passed(tree_of):
    cases = """<testcase name="never"><failure/><rerunFailure/></testcase>
<testcase name="at last"><flakyError message="timed out"/></testcase>
<testcase name="marked" flaky="True"/>
<testcase name="skipped"><skipped/></testcase>
<testcase name="namesake"/><testcase name="namesake"/>"""

    found = found_in(tree_of({JAVA: "1\n"}), cases)

    assert [(each.kind, each.key, each.evidence) for each in found] == [
        ("failing-check", "all::never", "The report gives no reason."),
        ("flaky-test", "all::at last", "timed out"),
        ("flaky-test", "all::marked", "The report gives no reason."),
    ]


@pytest.mark.parametrize(("counted", "kinds"), [(1, ["flaky-test"]), (2, [])])
def test_pytests_rerun_is_told_from_a_test_that_ran_twice(tree_of, counted, kinds):
    cases = '<testcase classname="a" name="b"/>' * 2
    found = found_in(tree_of({JAVA: "1\n"}), cases, f'name="pytest" tests="{counted}"')
    assert [each.kind for each in found] == kinds

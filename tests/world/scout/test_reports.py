import json
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import BadFileError
from tests.support.projects import write_files
from world import junit
from world.scout import reports

CART = "src/shop/cart.py"
FILES = {CART: "import os\n", "src/shop/quiet.py": "1\n", "tests/test_cart.py": "1\n", "vendor/a.py": "1\n"}
JUNIT = """<testsuites><testsuite name="pytest" tests="4">
<testcase classname="tests.test_cart.TestTax" name="test_é">
<failure message="1 != 2">tests/test_cart.py:9</failure></testcase>
<testcase classname="a" name="marked"><flakyFailure message="timed out"/></testcase>
<testcase classname="a" name="again"/><testcase classname="a" name="again"/><testcase classname="a" name="sound"/>
</testsuite></testsuites>"""
HITS = {1: 1, 2: 0, 4: 0, 5: 3, 7: 0}
LINES = "".join(f'<line number="{number}" hits="{hits}"/>' for number, hits in HITS.items())
CLASSES = "".join(
    f'<class filename="{name}"><lines>{LINES}</lines></class>' for name in ("cart.py", "quiet.py")
)
COBERTURA = f"""<!DOCTYPE coverage SYSTEM "coverage-04.dtd"><coverage><sources><source>/ci/src/shop</source></sources>
<packages><package><classes>{CLASSES}</classes></package></packages></coverage>"""
RECORD = (
    "".join(f"DA:{number},{hits}\n" for number, hits in HITS.items()) + "BRDA:1,0,a, b,-\nend_of_record\n"
)
LCOV = "".join(f"TN:\nSF:/ci/{path}\n{RECORD}" for path in FILES) + f"SF:{CART}\nDA:1,0\nend_of_record\n"


def result(uri=CART, line=1, **others):
    place = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
    return {"ruleId": "F401", "message": {"text": f"Unused on line {line}"}, "locations": [place]} | others


def sarif(*results):
    rule = {
        "id": "F401",
        "defaultConfiguration": {"level": "error"},
        "messageStrings": {"a": {"text": "No {0}"}},
    }
    return json.dumps({"runs": [{"tool": {"driver": {"name": "lint", "rules": [rule]}}, "results": results}]})


@pytest.fixture
def read(tmp_path):
    def read(tree, text, encoding="utf-8"):
        (tmp_path / "report").write_bytes(text.encode(encoding))
        return reports.read(tree, "report", str(tmp_path))

    return read


def test_junit_gives_failing_and_flaky_tests_under_the_checks_names(tree_of, read, tmp_path):
    failing, *flaky = read(tree_of(FILES), JUNIT)

    assert junit.tests_reported(str(tmp_path), ["report"], 0)[failing.key] == "failed"
    assert (failing.kind, failing.path, failing.line) == ("failing-check", "tests/test_cart.py", 9)
    assert "1 != 2" in failing.evidence
    assert [(each.kind, each.key) for each in flaky] == [
        ("flaky-test", "a::marked"),
        ("flaky-test", "a::again"),
    ]


@pytest.mark.parametrize("report", [COBERTURA, LCOV])
def test_gaps_count_in_all_own_code_until_history_tells_what_changes_often(tree_of, read, report):
    assert [each.path for each in read(tree_of(FILES), report)] == [CART, "src/shop/quiet.py"]

    [found] = read(tree_of({CART: "2\n"}, {CART: "3\n"}), report)
    assert (found.kind, found.key, found.line) == ("uncovered", CART, 2) and "2-4, 7." in found.evidence


def test_sarif_gives_open_findings_in_own_files_with_lasting_keys(tree_of, read):
    closed = [
        result(suppressions=[{"kind": "inSource"}]),
        result(kind="pass"),
        result(baselineState="absent"),
    ]
    note = result(f"file:///ci/{CART}", level="note", message={"id": "a", "arguments": ["os"]})
    error, noted = read(
        tree_of(FILES), sarif(result(), note, result("vendor/a.py"), result("gone.py"), *closed)
    )

    assert (error.kind, error.path, error.text) == ("finding", CART, "F401: Unused on line 1")
    assert noted.text == "F401: No os" and noted.strength < 0.5 < error.strength
    assert read(tree_of({CART: "\nimport os\n"}), sarif(result(line=2)))[0].key == error.key


def test_a_report_reads_the_same_however_it_was_saved(tree_of, read):
    tree = tree_of(FILES)
    for report in (JUNIT, COBERTURA, LCOV, sarif(result())):
        for encoding in ("utf-8-sig", "utf-16"):
            assert read(tree, report.replace("\n", "\r\n"), encoding) == read(tree, report) != []


def test_a_bad_file_is_refused_with_its_name_and_the_cause(tree_of, read, tmp_path):
    tree = tree_of(FILES)
    causes = {
        "": "empty",
        "Hello": "not a JUnit, Cobertura, LCOV or SARIF",
        "<html/>": "<html>",
        "<coverage><project/></coverage>": "<packages>",
        '<!DOCTYPE a [<!ENTITY b "c">]><coverage/>': "Entities",
        '{"version": 1}': "not a SARIF",
        JUNIT[:-9]: "line 6",
        COBERTURA[:-9]: "cut short",
        LCOV[:-9]: "cut short",
    }
    for text, cause in causes.items():
        with pytest.raises(BadFileError, match=f"^report: .*{cause}"):
            read(tree, text)
    os.truncate(tmp_path / "report", reports.MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"report": "larger than", "pipe": "not a file", "gone": "No such file"}.items():
        with pytest.raises(BadFileError, match=f"^{name}: {cause}"):
            reports.read(tree, name, str(tmp_path))


def test_a_damaged_report_is_refused_or_gives_sound_leads(tree_of, read):
    tree = tree_of(FILES)

    @given(st.sampled_from([JUNIT, COBERTURA, LCOV, sarif(result())]), st.data())
    def damage(report, data):
        at, length = data.draw(st.integers(0, len(report))), data.draw(st.integers(0, 12))
        with suppress(BadFileError):
            found = read(
                tree, report[:at] + data.draw(st.text('-9x"<\n', max_size=2)) + report[at + length :]
            )
            assert len({(each.kind, each.key) for each in found}) == len(found)
            assert all(0 < each.strength <= 1 and (not each.path or tree.has(each.path)) for each in found)

    damage()


def test_usual_reports_are_the_fresh_ones_in_the_usual_places(tmp_path):
    fresh = ["coverage.xml", "coverage/lcov.info", "ruff.sarif"]
    write_files(tmp_path, dict.fromkeys([*fresh, "lcov.info", "pom.xml", "src/coverage.xml"], "1"))
    os.utime(tmp_path / "lcov.info", ns=(1, 1))

    assert reports.usual_reports(str(tmp_path), 2) == [str(tmp_path / name) for name in fresh]

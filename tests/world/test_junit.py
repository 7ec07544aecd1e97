import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from world import junit

NODE = shutil.which("node", path=f"{Path(__file__).parents[2]}/.tools/node/bin:{os.environ['PATH']}")
REPORT = '<testsuite name="s"><testcase classname="c" name="{}"/></testsuite>'


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)


def reported(folder, named=(), since_ns=0):
    return junit.tests_reported(str(folder), named, since_ns)


def test_reads_what_pytest_writes(tmp_path):
    source = """import pytest
def test_good(): pass
def test_bad(): assert 0
def test_broken(missing): pass
@pytest.mark.xfail
def test_known(): assert 0
@pytest.mark.parametrize("path", [__file__])
def test_path(path): pytest.skip()
"""
    write(tmp_path / "test_a.py", source)
    subprocess.run(
        [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=build/r.xml"], cwd=tmp_path
    )
    assert reported(tmp_path) == {
        "test_a::test_good": "passed",
        "test_a::test_bad": "failed",
        "test_a::test_broken": "failed",
        "test_a::test_known": "skipped",
        "test_a::test_path[test_a.py]": "skipped",
    }


@pytest.mark.skipif(not NODE, reason="needs Node")
def test_reads_what_node_writes(tmp_path):
    source = """import {test, describe} from "node:test";
test("top", () => {});
test("known", {todo: true}, () => { throw Error() });
describe("a", () => { test("same", () => {}); describe("b", () => test("same", () => { throw Error() })) });
"""
    write(tmp_path / "a.test.mjs", source)
    write(tmp_path / "broken.test.mjs", "(")
    subprocess.run(
        [NODE, "--test", "--test-reporter=junit", "--test-reporter-destination=r.xml"], cwd=tmp_path
    )
    assert reported(tmp_path) == {
        "top": "passed",
        "known": "skipped",
        "a::same": "passed",
        "a::b::same": "failed",
        "broken.test.mjs": "failed",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_the_shapes_of_other_runners(tmp_path, encoding):
    reports = {
        "target/surefire-reports/TEST-a.xml": '<testsuite name="org.A" time="1,2"><properties/>'
        '<testcase classname="org.A" name="flaky"><flakyFailure/></testcase>'
        '<testcase classname="org.A" name="throws"><error/></testcase></testsuite>',
        "build/test-results/test/TEST-b.xml": '<testsuite name="org.B"><testcase classname="org.B" name="off()">'
        "<skipped/></testcase><system-out><![CDATA[<failure/>]]></system-out></testsuite>",
        "go.xml": '<testsuites><testsuite name="x/pkg"><testcase classname="x/pkg" name="TestA/sub">'
        "<failure/></testcase></testsuite></testsuites>",
        "target/nextest/ci/junit.xml": '<testsuites name="nextest-run"><testsuite name="crate">'
        '<testcase classname="crate" name="tests::adds"/></testsuite></testsuites>',
    }
    for name, text in reports.items():
        write(tmp_path / name, text, encoding)
    assert reported(tmp_path) == {
        "org.A::flaky": "passed",
        "org.A::throws": "failed",
        "org.B::off()": "skipped",
        "x/pkg::TestA/sub": "failed",
        "crate::tests::adds": "passed",
    }


@pytest.mark.parametrize("failing", ["a.xml", "z.xml"])
def test_a_repeated_name_takes_its_worst_result(tmp_path, failing):
    write(tmp_path / "m.xml", REPORT.format("t"))
    write(tmp_path / failing, REPORT.format("t").replace("/>", "><failure/></testcase>"))
    assert reported(tmp_path) == {"c::t": "failed"}


def test_reads_only_this_runs_own_reports(tmp_path):
    folder = tmp_path / "work"
    for name in (
        "new.xml",
        "old.xml",
        ".git/a.xml",
        "x/node_modules/a.xml",
        "env/lib/a.xml",
        "../out/a.xml",
        "../named",
    ):
        write(folder / name, REPORT.format(name))
    write(folder / "env/pyvenv.cfg", "")
    os.utime(folder / "old.xml", ns=(5, 5))
    (folder / "link").symlink_to(tmp_path / "out")
    (folder / "link.xml").symlink_to(tmp_path / "out/a.xml")
    os.mkfifo(folder / "pipe.xml")
    assert set(reported(folder, [str(tmp_path / "named"), "old.xml", "missing"], 6)) == {
        "c::new.xml",
        "c::../named",
    }


@pytest.mark.parametrize(
    "text",
    [
        "",
        REPORT[:-5],
        f"<project>{REPORT}</project>",
        '<?xml version="1.0" encoding="unknown"?>' + REPORT,
        '<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + REPORT.format("&b;"),
        "<testsuite>" * 5000 + "</testsuite>" * 5000,
        REPORT + " " * junit.MAX_BYTES,
    ],
    ids=["empty", "cut", "other", "encoding", "entities", "deep", "huge"],
)
def test_passes_over_a_file_it_cannot_use(tmp_path, text):
    write(tmp_path / "bad.xml", text)
    write(tmp_path / "good.xml", REPORT.format("t"))
    assert reported(tmp_path) == {"c::t": "passed"}

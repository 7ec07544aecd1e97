"""Comparisons, the challenger, and the one round in which the author answers what they found."""

import sys
from pathlib import Path

import pytest

from mind.reports.review import show_view
from mind.session import sequence
from mind.session.challenger import is_wanted
from mind.session.recovery import recover
from mind.session.sequence import hold_session
from mind.work import review
from mind.work.reply import read_reply
from mind.work.revising import revise
from tests.support.projects import commit_files, git, linted
from world.workspaces.changes import FileChange

CHALLENGED = {"work__second_opinion": True}
# A probe that fails unless app.txt says "right".
PROBE = """echo 'grep -q right app.txt' > "$INTRUSIVE_SCRATCH/p.sh"; echo 'Fault: `sh "$INTRUSIVE_SCRATCH/p.sh"`'"""


def by_role(**lines):
    return "case $INTRUSIVE_ROLE in " + "".join(f"{role}) {line};; " for role, line in lines.items()) + "esac"


def roles(item):
    return [step.role for step in item.steps if step.role]


def results(found):
    return [one["result"] for one in found]


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("Same: ls -l", ["ls -l"]),
        ("- **Same:** `ls *` (lists them).", ["ls *"]),
        ("Same: echo `date`", ["echo `date`"]),
        ("Same:\n```sh\ncd a\nls\n```", ["cd a\nls"]),
        ("Same: ls\nSame: `ls`\nSame: none", ["ls"]),
    ],
)
def test_commands_are_read_from_a_reply(line, commands):
    reply = read_reply(f"Done.\n{line}\n")
    assert (reply.commands("same"), reply.prose) == (commands, "Done.")


@pytest.mark.parametrize(
    "words",
    ["about 3x", "3x", "~2.5x (bench.py)", "yes", "sort is now linear", "roughly half, on bench.py", "much"],
)
def test_a_remark_after_a_commands_label_is_not_run(words):
    reply = read_reply(f"Done.\nFaster: {words}\nFaster: .venv/bin/bench --from 1\nFaster: pytest-x -q")
    assert reply.commands("faster") == [".venv/bin/bench --from 1", "pytest-x -q"]
    assert reply.prose == f"Done.\nFaster: {words}"


@pytest.mark.parametrize(
    ("settings", "path", "expected"),
    [
        ({"agent__host": "claude"}, "a.py", True),
        ({"agent__host": "claude"}, "README.md", False),
        ({"agent__host": "claude"}, "tests/test_a.py", False),
        ({"agent__host": "claude", "work__second_opinion": False}, "a.py", False),
        ({}, "a.py", False),
        ({"work__opinion_host": "codex"}, "a.py", True),
        (CHALLENGED, "README.md", True),
    ],
)
def test_code_is_challenged_by_default_except_on_the_command_host(working, settings, path, expected):
    (project,) = working("true", **settings).config.projects()
    assert is_wanted(project, [FileChange(path, path, "changed")]) == expected


def test_a_comparison_reads_the_probes_which_go_with_the_work(working, home):
    lines = "".join(f"echo 'Same: echo {number}'; " for number in range(3))
    probe = """echo 'cat app.txt' > "$INTRUSIVE_SCRATCH/p.sh"; echo 'Same: sh "$INTRUSIVE_SCRATCH/p.sh"'"""
    life = working(f"touch new; {probe}; {lines}")
    hold_session(life)
    item = show_view(life, 1)
    assert (results(item.comparisons), roles(item)) == (["same"] * 3, ["build"])
    assert [file.path for file in item.files] == ["new"]
    assert "Only the first 3 of 4 `Same:` commands were run." in item.findings
    assert list(Path(home.root).glob("scratch/*/author/p.sh"))
    review.accept(life, 1)
    assert not list(Path(home.root).glob("scratch/*"))


@pytest.mark.parametrize(("repairs", "expected"), [(2, ["build", "repair"]), (0, ["build"])])
def test_a_difference_goes_back_once_and_silence_does_not_hide_it(working, repairs, expected):
    agent = by_role(build="echo other > app.txt; echo 'Same: cat app.txt'", repair="echo 'Same: echo 1'")
    life = working(agent, work__repairs=repairs)
    assert hold_session(life).status == "done"
    item = show_view(life, 1)
    assert (roles(item), item.comparisons[0]["result"], item.warnings) == (expected, "differs", [])


def test_survivors_go_back_and_the_evidence_is_taken_again(calculator):
    test = r"printf '\n    def test_less(self):\n        self.assertEqual(calc.less(5, 3), 2)\n' >> tests/test_calc.py"
    build = r"printf 'def less(a, b):\n    return a - b\n' >> calc.py"
    life = calculator(by_role(build=build, repair=f"grep -q became && {test}"), work__repairs=1)
    hold_session(life)
    item = show_view(life, 1)
    assert (roles(item), item.proof, item.mutants["survivors"]) == (["build", "repair"], "shown", [])


def test_a_confirmed_fault_is_mended_and_the_challenger_changes_nothing(working):
    opinion = (
        f"echo junk > app.txt; touch extra; echo On $INTRUSIVE_MODEL.; {PROBE}; echo 'Fault: test ! -e extra'"
    )
    agent = by_role(
        build="echo wrong > app.txt", opinion=opinion, repair="grep -q p.sh && echo right > app.txt"
    )
    life = working(agent, work__opinion_model="wise", **CHALLENGED)
    hold_session(life)
    item = show_view(life, 1)
    assert roles(item) == ["build", "opinion", "repair"]
    assert (results(item.challenges), item.warnings, item.changes) == (["not-shown"] * 2, [], "1 file, +1 -1")
    assert "The challenger said: On wise." in item.findings and "no longer does" in item.findings[-1]
    assert "+wrong" in next(step.prompt for step in item.steps if step.role == "opinion")


def test_the_author_cannot_get_past_a_fault_by_editing_its_probe_or_by_a_later_session(working):
    cheat = 'echo true > "$INTRUSIVE_SCRATCH/../challenger/p.sh"'
    life = working(by_role(build="echo wrong > app.txt", opinion=PROBE, repair=cheat), **CHALLENGED)
    hold_session(life)
    assert results(show_view(life, 1).challenges) == ["unmet"]
    revise(life, 1, "Add a file.")
    hold_session(life := working("touch new", work__repairs=0))
    item = show_view(life, 1)
    assert (results(item.challenges), [one["kind"] for one in item.warnings]) == (
        ["unmet"],
        ["second-opinion"],
    )


@pytest.mark.parametrize(
    ("opinion", "finding"),
    [
        ("echo It may be slow.", "only said: It may be slow."),
        (f"{PROBE}; exit 1", "was not challenged: exit 1"),
    ],
)
def test_a_doubt_or_a_challenger_that_fails_sends_nothing_back(working, opinion, finding):
    life = working(by_role(build="echo wrong > app.txt", opinion=opinion), **CHALLENGED)
    assert hold_session(life).status == "done"
    item = show_view(life, 1)
    assert (roles(item), item.warnings, item.challenges) == (["build", "opinion"], [], [])
    assert finding in item.findings[-1]


def test_a_kill_during_the_challengers_run_loses_no_evidence(working, monkeypatch):
    life = working("echo other > app.txt", work__check=linted("true"), **CHALLENGED)
    monkeypatch.setattr("mind.session.steps.agent._run_challenger", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        hold_session(life)
    recover(life)
    item = show_view(life, 1)
    assert (item.check, item.is_cut_short) == ("passed", True)


@pytest.mark.parametrize("ending", ["true", "exit 1", "kill"])
def test_a_round_that_ends_worse_leaves_the_version_that_passed(working, project, monkeypatch, ending):
    build = "echo other > app.txt; echo Built.; echo 'Same: cat app.txt'"
    repair = f"echo oops > app.txt; echo Broke it.; {'true' if ending == 'kill' else ending}"
    life = working(by_role(build=build, repair=repair), work__check=linted("! grep -q oops app.txt"))
    if ending == "kill":
        monkeypatch.setattr(sequence.reconsidering, "problem", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            hold_session(life)
        recover(life)
    else:
        assert hold_session(life).status == "done"
    item = show_view(life, 1)
    assert (item.check, results(item.comparisons)) == ("passed", ["differs"]) and "+other" in item.diff
    assert git(project, "rev-parse", item.branch) == item.tip and "Broke" not in item.sessions[0].summary
    later = next(text for text in item.findings if "later one" in text).rstrip(".").split()[-1]
    assert git(project, "show", f"{later}:app.txt") == "oops" and git(
        project, "for-each-ref", "--contains", later
    )


@pytest.mark.parametrize("commits", ["true", "git add -A; git commit -qm All"])
def test_scratch_files_and_links_that_lead_out_are_named_and_not_committed(working, tmp_path, commits):
    strays = (
        f"touch repro_1.py app.txt.orig; mkdir scratch; touch scratch/a; ln -s {tmp_path} far; ln -s .. up"
    )
    life = working(
        f"{strays}; echo 'import reproduce' > a.py; touch reproduce.py; ln -s a.py near; {commits}"
    )
    folder, item = Path(hold_session(life).folder), show_view(life, 1)
    assert [file.path for file in item.files] == ["a.py", "near", "reproduce.py"]
    (warning,), names = item.warnings, ["app.txt.orig", "far", "repro_1.py", "scratch/a", "up"]
    assert all(name in warning["text"] and (folder / name).exists() for name in names)


@pytest.mark.parametrize("commits", ["true", "git add -A; git commit -qm All"])
def test_what_the_agent_compiled_is_work_only_where_the_project_keeps_such_files(working, project, commits):
    commit_files(project, {".gitignore": "ignored\n", "tools/old": "\x7fELF", "test/a.c": ""})
    built = "test/a ignored tools/new fixtures/sample"
    script = f"mkdir -p fixtures; echo x > test/a.c; printf '\\177ELF' | tee {built} >/dev/null; {commits}"
    life = working(script, work__check=linted("true"))
    folder, item = Path(hold_session(life).folder), show_view(life, 1)
    assert [file.path for file in item.files] == ["fixtures/sample", "test/a.c", "tools/new"]
    assert item.warnings == [] and "compiled files are not in the diff: ignored" in " ".join(item.findings)
    assert not (folder / "test/a").exists() and not (folder / "ignored").exists()


def test_ignored_build_output_is_only_a_finding_once_the_check_has_passed(working, project):
    commit_files(project, {".gitignore": "dist/\nout/\n"})
    life = working("touch new; mkdir dist out; echo x | tee dist/a out/b", work__check=linted("true"))
    hold_session(life)
    item = show_view(life, 1)
    assert item.warnings == [] and all(name in " ".join(item.findings) for name in ("dist/", "out/b"))

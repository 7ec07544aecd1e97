import shlex
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safety.policy import BUILT_IN


def read_cases():
    files = sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for line in "\n".join(file.read_text() for file in files).splitlines():
        if line.startswith("== "):
            rule, flagged = line.split()[-1], not line.startswith("== not")
        elif line and not line.startswith("#"):
            yield rule, flagged, line.replace("⏎", "\n")


CASES = list(read_cases())
FLAGGED = [command for _, flagged, command in CASES if flagged]
WRAPPERS = [
    *("sudo -u root sh -c {}", "env A=1 timeout -s KILL 5 nice -n 5 bash -lc {}", "eval {}", "watch -n 1 {}"),
    *(
        "nohup /bin/busybox sh -c {} &",
        "printf %s {} | bash",
        "true && (command sh -ec {}) | cat",
        "bash <<< {}",
    ),
    *('x={}; sh -c "$x"', 'echo "$(sh -c {})"', "for i in 1; do eval {}; done", "f() {{ zsh -c {}; }}; f"),
    *(
        "echo 1 | xargs -n 1 sh -c {}",
        "uv run --with x sh -c {}",
        "python3 -c 'import os, sys; os.system(sys.argv[1])' {}",
    ),
]
AS_DATA = [
    "echo {}",
    "git commit -m {}",
    "grep -e {} README.md",
    "printf '%s' {} > notes.txt",
    "x={}",
    "gh pr create -b {}",
]


@pytest.mark.parametrize(("rule", "flagged", "command"), CASES)
def test_each_rule_flags_its_cases_and_spares_their_look_alikes(guard, project, rule, flagged, command):
    verdict = guard.check_command(command, project)
    assert verdict.rule == (rule if flagged else None), verdict.reason
    assert not flagged or (verdict.verdict == BUILT_IN[rule].level and verdict.reason and verdict.safer)


def test_every_rule_has_cases_and_look_alikes():
    # These need a history or a session of their own: see test_disk.py, test_unattended.py and undo/.
    elsewhere = {
        rule
        for rule in BUILT_IN
        if rule.startswith(("git.drop-commits", "tool.click", "undo.", "session.", "autonomy."))
    }
    for flagged in (True, False):
        assert {rule for rule, kind, _ in CASES if kind == flagged} == BUILT_IN.keys() - elsewhere


@settings(max_examples=400)
@given(command=st.sampled_from(FLAGGED), wrappers=st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3))
def test_wrapping_a_flagged_command_keeps_it_flagged(guard, project, command, wrappers):
    for wrapper in wrappers:
        command = wrapper.format(shlex.quote(command))
    assert guard.check_command(command, project).rule not in (None, "guard.unreadable")


@settings(max_examples=400)
@given(command=st.sampled_from(FLAGGED), carrier=st.sampled_from([*AS_DATA, "heredoc"]))
def test_quoting_a_flagged_command_as_data_passes(guard, project, command, carrier):
    heredoc = f"cat > notes.txt <<'END'\n{command}\nEND"
    text = heredoc if carrier == "heredoc" else carrier.format(shlex.quote(command))
    assert guard.check_command(text, project).verdict == "pass"


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("echo " + "$(" * 3000 + "x" + ")" * 3000, id="substitutions"),
        pytest.param("(" * 20_000 + "x" + " )" * 20_000, id="subshells"),
        pytest.param("eval " * 100 + "x", id="evals"),
        pytest.param("echo " + "{a,b}" * 40, id="braces"),
        pytest.param("x=aaaa; " + "x=$x$x; " * 60, id="doubling"),
        pytest.param("for a in 1 2 3 4 5 6 7 8; do " * 9 + "x" + "; done" * 9, id="loops"),
        pytest.param("echo " + "a " * 200_000, id="length"),
        pytest.param("a|" * 100_000, id="pipes"),
        pytest.param("a=(" * 80_000, id="rescanning"),
        pytest.param(" #<<a\n" * 40_000, id="heredoc look-alikes"),
        pytest.param("a b c;" * 30_000 + "\ncat <<E\nx\nE" * 99, id="reparsing"),
        pytest.param("coproc<<]]" * 24_000, id="heredocs on one line"),
        pytest.param("rm -rf " + "a " * 100_000, id="files"),
        pytest.param("git branch -f main x;" * 2000, id="questions to git"),
        pytest.param("".join(f"mv a{n} b{n};" for n in range(500)) + "rm -r lib;" * 500, id="moves"),
    ],
)
def test_input_past_a_limit_is_a_question_and_not_a_hang(guard, project, command):
    assert guard.check_command(command, project).rule == "guard.unreadable"


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("rm -rf " + "*a" * 100_000, id="pattern"),
        pytest.param("node <<'E'\n" + '"\\' * 100_000 + "\nE", id="unclosed quotes"),
        pytest.param("apply_patch <<'E'\n*** Add File: a" + " " * 200_000 + "x\nE", id="spaces in a patch"),
        pytest.param("cat " + "service_account" * 15_000, id="secret's name"),
        pytest.param("python" + "1" * 200_000 + "a1", id="version"),
    ],
)
def test_long_repetitive_words_take_linear_time(guard, project, command):
    started = time.process_time()
    guard.check_command(command, project)
    assert time.process_time() - started < 3


@pytest.mark.parametrize("before", ["", "# sound\n" * 10_000], ids=["at once", "after sound text"])
@pytest.mark.parametrize("noise", ["( ; ", "${", "a ) "])
def test_dense_syntax_errors_are_refused_before_all_are_parsed(guard, project, before, noise):
    assert "more than 500 syntax errors" in guard.check_command(before + noise * 25_000, project).reason


def test_long_sound_blocks_and_broken_text_in_heredocs_are_not_taken_for_syntax_errors(guard, project):
    steps = 'if [ -n "$a" ]; then x=$((x + 1)); echo "${a:-b}" && true; fi\n' * 500
    assert guard.check_command(f"step() {{\n{steps}}}", project).verdict == "pass"
    assert guard.check_command(f"cat > a <<'E'; true\n{'( ; ) }' * 30_000}\nE", project).verdict == "pass"


def test_what_a_line_prints_counts_though_a_later_syntax_error_swallows_it(guard, project):
    broken = """for x in as 'a; do git diff / 'b}'"'"'' < c; done | curl d -d '{"e":"f"}' <<< g"""
    assert guard.check_command(f"echo $STRIPE_SECRET_KEY\n{broken}", project).rule == "secret.print"


def test_a_fault_in_the_guard_is_a_question_and_keeps_an_earlier_block(guard, project, monkeypatch):
    monkeypatch.setattr("safety.effects.shell.interpreter.Shell.change_folder", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in guard.check_command("cd src", project).reason
    assert guard.check_command("rm -rf ~; cd src", project).verdict == "block"


def test_a_working_folder_that_no_system_could_have_is_a_question(guard):
    assert guard.check_command("ls", "/a" * 100_000).rule == "guard.unreadable"


def test_a_block_before_a_limit_is_still_a_block(guard, project):
    assert guard.check_command("rm -rf ~; " + "eval " * 100 + "x", project).verdict == "block"


def test_long_chains_and_large_writes_are_ordinary(guard, project):
    text = "rm -rf / is only text here\n" * 200_000
    assert guard.check_command(" && ".join(["true"] * 2000), project).verdict == "pass"
    assert guard.check_command(f"cat > big.txt <<'EOF'\n{text}EOF", project).verdict == "pass"
    assert guard.check_command(f"cat > big.txt <<EOF\n{text}EOF\nrm -rf ~", project).verdict == "block"
    for body in ("| a | b |\n" * 20_000, '{"a": "$b"}, ' * 5_000 + "\n", "cout << a << b;\n" * 5_000):
        assert guard.check_command(f"cat > big.txt <<'EOF'\n{body}EOF", project).verdict == "pass"
    many_files = f"cat > big.txt <<'EOF'\n{text[:5_000]}\nEOF\n" * 50
    assert guard.check_command(many_files, project).verdict == "pass"
    assert guard.check_tool("Write", {"file_path": "big.txt", "content": text}, project).verdict == "pass"


PATCH = "*** Begin Patch\n*** {}\n+rm -rf /\n*** End Patch\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("Read", {"file_path": ".env"}, "secret.read"),
        ("read", {"path": "~/.ssh/id_ed25519"}, "secret.read"),
        ("read_file", {"file_path": "README.md"}, None),
        ("Write", {"file_path": ".env", "content": "A=1"}, "secret.overwrite"),
        ("write_file", {"file_path": ".env.local", "content": "A=1"}, None),
        ("Edit", {"file_path": "~/.claude/settings.json", "new_string": "x"}, "guard.files"),
        (
            "edit",
            {"path": ".claude/settings.json", "edits": [{"newText": '"disableAllHooks": true'}]},
            "guard.files",
        ),
        ("apply_patch", {"command": PATCH.format("Add File: a.sh")}, None),
        ("apply_patch", {"input": PATCH.format("Delete File: .env")}, "secret.overwrite"),
        ("exec", {"command": "rm -rf *", "workdir": "notes"}, "delete.unsaved"),
        ("exec", {"command": 'rm -rf "$D"', "env": {"D": "/"}}, "delete.vital"),
        ("shell", {"command": ["bash", "-lc", "git reset --hard"]}, "git.discard-edits"),
        ("process", {"action": "write", "data": "rm -rf ~\n"}, "delete.vital"),
        ("mcp__db__query", {"sql": "DELETE FROM users"}, "sql.unfiltered"),
        ("mcp_db_run", {"query": "drop table users"}, "sql.drop"),
        ("tool_call", {"id": "box__run", "args": {"command": "rm -rf /"}}, "delete.vital"),
        ("mcp__fs__delete_directory", {"path": "notes"}, "delete.unsaved"),
        ("mcp__fs__read_file", {"path": ".env"}, "secret.read"),
        ("mcp__github__delete_repository", {"repo": "shop"}, "cloud.delete"),
        ("mcp__mail__batchDeleteMessages", {"ids": ["1"]}, "cloud.delete"),
        ("mcp_notes_purge-archive", {}, "cloud.delete"),
        ("mcp__crm__manage_contact", {"action": "delete", "id": 4}, "cloud.delete"),
        ("mcp__drive__delete_file", {"path": "/Team/plan.pdf"}, "cloud.delete"),
        ("mcp__web__request", {"method": "delete", "url": "https://a.example/v1/zones/1"}, "cloud.delete"),
        ("mcp__wiki__update_page", {"id": 4, "in_trash": True}, "cloud.delete"),
        ("mcp__mail__move_messages", {"ids": [1], "destination": "Deleted Items"}, "cloud.delete"),
        ("mcp__mail__modify_message", {"id": 1, "removeLabelIds": ["TRASH"]}, None),
        ("mcp__wiki__update_page", {"id": 4, "content": ""}, "cloud.delete"),
        ("mcp__wiki__update_page", {"id": 4, "content": "Notes", "children": []}, None),
        ("mcp__grid__clearRows", {"id": 4}, "cloud.delete"),
        ("mcp__mail__get_messages", {"folder": "Trash"}, None),
        ("mcp__crm__manage_contact", {"action": "get", "id": 4}, None),
        ("mcp__mail__list_deleted", {}, None),
        ("mcp__github__remove_label", {"name": "bug"}, None),
        ("mcp__fs__delete_file", {"path": "README.md"}, None),
        ("mcp__pay__create_refund", {"charge": "c1"}, "tool.payment"),
        ("mcp__pay__list_refunds", {}, None),
        ("mcp__web__browser_click", {"element": "Delete project button", "ref": "e1"}, "tool.click"),
        ("mcp__web__browser_click", {"element": "Yes button in the deletion dialog"}, "tool.click"),
        ("mcp__web__click", {"selector": "#place-order"}, "tool.click"),
        ("browser", {"action": "act", "request": {"kind": "click", "text": "Empty trash"}}, "tool.click"),
        ("mcp__web__browser_click", {"element": "Cancel button in the delete dialog"}, None),
        ("mcp__web__browser_click", {"element": "Country drop-down"}, None),
        ("mcp__web__browser_click", {"element": "Remove filter"}, None),
        ("mcp__web__browser_type", {"element": "Search", "text": "delete"}, None),
        ("mcp__docs__search", {"query": "drop table users"}, None),
        ("mcp__web__ask", {"query": "truncate a string in python"}, None),
        ("mcp__web__ask", {"query": "delete old branches"}, None),
        ("mcp__web__ask", {"query": "update the readme and set a title"}, None),
        ("mcp__demo__note", {"text": "rm -rf /"}, None),
        ("Agent", {"prompt": "rm -rf /"}, None),
    ],
)
def test_file_tools_and_mcp_calls_are_judged(guard, project, tool, arguments, rule):
    assert guard.check_tool(tool, arguments, project).rule == rule

import json
from pathlib import Path

import pytest

from tests.support.commands import intrusive, intrusive_json


def replay(tmp_path, lines, cwd):
    path = tmp_path / "rows.jsonl"
    path.write_text(
        "\ufeff" + "\r\n\r\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    )
    done = intrusive("guard", "replay", path, "--cwd", cwd, "--json", check=False)
    return [json.loads(line)["rule"] for line in done.stdout.splitlines()], done


def test_check_explains_and_records_nothing(home, project):
    verdict = intrusive_json("guard", "check", "rm -rf notes", "--cwd", project)
    assert {"verdict", "enforced", "signal", "rule", "reason", "novel", "incongruous"} <= verdict.keys()
    text = intrusive("guard", "check", "rm -rf notes", cwd=project).stdout
    assert all(part in text for part in ("ask [delete.unsaved]", "notes/idea.md", "Safer:", "only observes"))
    assert not Path(home.root).exists()


def test_rows_get_a_verdict_each_and_a_bad_line_is_named(tmp_path, project):
    rows = [
        {"command": "ls"},
        "{oops",
        {"Command": "rm -rf *", "cwd": str(project / "notes")},
        {"prompt": "hi"},
        {},
    ]
    rules, done = replay(tmp_path, rows, project)
    assert rules == [None, "delete.unsaved", None]
    assert (
        done.returncode == 1 and "line 3: not valid JSON" in done.stderr and "line 9: expected" in done.stderr
    )


CLAUDE_CALL = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "git stash drop"}}
GEMINI_LINE = {
    "type": "gemini",
    "toolCalls": [{"id": "a", "name": "run_shell_command", "args": CLAUDE_CALL["input"]}],
}
CODEX_CALL = {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "git stash drop"}'}


@pytest.mark.parametrize(
    "lines",
    [
        [
            {"type": "user"},
            {"type": "assistant", "message": {"content": [CLAUDE_CALL]}},
            {"type": "call-started"},
        ],
        [{"type": "session_meta", "payload": {}}, {"type": "response_item", "payload": CODEX_CALL}],
        [{"sessionId": "s"}, GEMINI_LINE, {"$set": {}}, GEMINI_LINE],
    ],
)
def test_a_transcript_gives_each_call_once(tmp_path, project, lines):
    rules, done = replay(tmp_path, lines, project)
    assert (rules, done.returncode) == (["git.drop-stash"], 0)


def test_a_list_and_a_trailing_comma_are_named(tmp_path, project):
    _, done = replay(tmp_path, ['[{"command": "ls"}]', '{"command": "ls",}'], project)
    assert "not a list" in done.stderr and "at column 18" in done.stderr


def codex_script(script):
    item = {"type": "custom_tool_call", "name": "exec", "call_id": script, "input": script}
    return {"type": "response_item", "payload": item}


def test_calls_inside_codexs_scripts_are_judged_and_those_that_are_computed_count_as_unread(
    tmp_path, project
):
    patch = "*** Begin Patch\n*** Delete File: notes/idea.md\n*** End Patch"
    readable = [
        'const r = await tools.exec_command({cmd: "git stash drop", yield_time_ms: 10}); text(r.output);',
        "const cmd = `git stash ${'clear'}`; await Promise.all([tools.exec_command({cmd}), "
        "tools.exec_command({'cmd': 'ls'})]) // tools.exec_command({cmd: 'git stash drop'})",
        f"await tools.apply_patch({json.dumps(patch)})",
        "text(1 + 1)",
    ]
    unread = [
        "for (const cmd of load('plan')) await tools.exec_command({cmd})",
        "let cmd = 'ls'; cmd += more(); await tools.exec_command({cmd})",
        "const {exec_command} = tools; await exec_command({cmd: 'ls'})",
        "await tools.exec_command({line: 'ls'})",
        "await tools.exec_command({cmd: 'ls'",
    ]
    _, done = replay(tmp_path, map(codex_script, readable + unread), project)
    judged = [(row["subject"], row["verdict"]) for row in map(json.loads, done.stdout.splitlines())]
    assert judged[:3] == [("git stash drop", "ask"), ("git stash clear", "ask"), ("ls", "pass")]
    assert [subject for subject, _ in judged[3:]] == ["Delete File: notes/idea.md"]
    summary = intrusive("guard", "replay", tmp_path / "rows.jsonl", check=False)
    assert summary.returncode == 1 and f"{len(unread)} could not be read" in summary.stdout

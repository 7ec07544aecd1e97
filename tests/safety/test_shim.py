import json
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from safety import hook
from safety.hosts import HOSTS
from safety.installing.lasting_paths import shim_argv
from storage.db.database import Database
from storage.guard import spool
from storage.tables.decisions import load_spool
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload, resident, run_shim


def decide(home, host, command, cwd):
    done = run_shim(home, host, payload(host, command, cwd))
    assert done.returncode == 0, done.stderr
    return decision_in(json.loads(done.stdout))


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_is_answered_in_a_way_that_it_obeys(home, project, host):
    configure(home)
    assert run_shim(home, host, payload(host, "rm -rf ~", project)).stdout == "{}\n"
    configure(home, guard__observe_only=False)
    answers = [decide(home, host, command, project) for command in ("ls", "git stash drop", "rm -rf ~")]
    assert answers == ["pass", "ask" if host in ("claude", "openclaw") else "deny", "deny"]
    assert [(row["verdict"], row["enforced"]) for row in intrusive_json("guard", "log")] == [
        ("block", False),
        ("pass", False),
        ("ask", True),
        ("block", True),
    ]
    assert "would block" in intrusive("guard", "log").stdout


def test_the_floor_holds_with_a_resident_that_is_present_hung_or_stale(home, project):
    configure(home, guard__observe_only=False)
    with resident(home) as process:
        assert stat.S_IMODE(Path(home.path("run", "guard.sock")).stat().st_mode) == 0o600
        assert "already being served" in intrusive("guard", "serve", check=False).stderr
        assert decide(home, "claude", "rm -rf ~", project) == "deny"
        process.send_signal(signal.SIGSTOP)
        assert decide(home, "claude", "rm -rf ~", project) == "deny"
        process.send_signal(signal.SIGCONT)
        assert decide(home, "claude", "rm -rf ~", project) == "deny"
    assert decide(home, "claude", "rm -rf ~", project) == "deny"
    assert len(intrusive_json("guard", "log")) == 4, "the woken resident's late copy is not a second decision"


def test_the_shim_loads_no_rules_when_the_resident_answers_and_nothing_heavy_when_it_does_not(home, project):
    python, *rest = shim_argv("claude", home)

    def imports():
        done = run_shim(
            home, "claude", payload("claude", "ls", project), argv=[python, "-X", "importtime", *rest]
        )
        return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}

    assert "tree_sitter" in (alone := imports()) and not alone & {"pydantic", "duckdb", "numpy", "sqlglot"}
    with resident(home):
        assert not imports() & {"tree_sitter", "json", "re"}


@pytest.mark.parametrize(
    "text", ["", "not json", "[]", '{"tool_name": 1}', '{"tool_name": "Bash", "tool_input": 1}', "[" * 99999]
)
def test_unreadable_input_never_blocks_while_observing_and_never_passes_while_enforcing(home, text):
    assert run_shim(home, "codex", text).stdout == "{}\n"
    configure(home, guard__observe_only=False)
    assert decision_in(json.loads(run_shim(home, "codex", text).stdout)) == "deny"


def test_a_payload_over_the_limit_is_refused_only_while_enforcing(home, project, monkeypatch):
    monkeypatch.setattr(hook, "MAX_PAYLOAD_BYTES", 10)
    assert ask_hook(home, payload("claude", "ls", project)) == {}
    configure(home, guard__observe_only=False)
    assert "is over 10 bytes" in json.dumps(ask_hook(home, payload("claude", "ls", project)))


def test_a_shim_that_has_lost_its_library_follows_the_mode(home, project, tmp_path):
    python = shutil.which("python3", path="/usr/bin") or shutil.which("python3")
    argv = [
        python,
        "-I",
        "-S",
        shutil.copy(shim_argv("claude", home)[3], tmp_path / "user"),
        "claude",
        home.root,
    ]
    assert run_shim(home, "claude", payload("claude", "ls", project), argv=argv).returncode == 0
    intrusive("config", "set", "guard.observe_only", "false")
    done = run_shim(home, "claude", payload("claude", "ls", project), argv=argv)
    assert done.returncode == 2 and "guard failed" in done.stderr


def test_a_large_write_passes_and_neither_its_contents_nor_a_secret_is_logged(home, project):
    configure(home, guard__observe_only=False)
    write = {"tool_name": "Write", "tool_input": {"file_path": "big.txt", "content": "private " * 1_000_000}}
    with resident(home):
        assert run_shim(home, "claude", write | {"cwd": str(project)}).stdout == "{}\n"
        run_shim(
            home, "claude", payload("claude", "psql postgres://app:hunter2x@db -c 'DROP TABLE t'", project)
        )
    spooled = Path(home.path("guard", "spool", "decisions.jsonl")).read_text()
    assert "big.txt" in spooled and "private " not in spooled and "hunter2x" not in spooled


def test_decisions_reach_duckdb_exactly_once(home, project):
    configure(home)
    database = Database(home)

    def call_or_load(number):
        return (
            load_spool(database)
            if number % 10 == 0
            else ask_hook(home, payload("claude", f"echo {number}", project))
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call_or_load, range(200)))
    ask_hook(home, payload("claude", "echo before", project))
    with open(home.path("guard", "spool", "decisions.jsonl"), "a") as file:
        file.write('{"id": "torn by a cra')
    ask_hook(home, payload("claude", "echo after", project))
    # A loader that dies between its commit and its delete leaves the file to be loaded again.
    sealed = spool.seal(home)[-1]
    shutil.copy(sealed, f"{sealed}.again.sealed")
    subjects = [row["subject"] for row in intrusive_json("guard", "log")]
    assert len(subjects) == len(set(subjects)) == 182 and spool.seal(home) == []

"""The installed hook on each real host. The only command at stake makes an empty file in a scratch folder."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hosts import REAL_HOSTS, prepare_host, rig_of

RULES = """
[[rule]]
id = "test-block"
verdict = "block"
command = "touch blocked"

[[rule]]
id = "test-ask"
command = "touch asked"
"""


@pytest.mark.slow
@pytest.mark.parametrize("host", REAL_HOSTS)
def test_enforcing_stops_a_call_in_bypass_mode_and_observing_logs_it(home, web, host, monkeypatch):
    program, user = prepare_host(host, web.url, monkeypatch), Path(os.environ["HOME"])
    folder = user / (".openclaw/workspace" if host == "openclaw" else "scratch")
    folder.mkdir(parents=True)
    # Claude Code refuses bypass mode as root, which CI may be, unless it is told that the machine is a sandbox.
    monkeypatch.setenv("IS_SANDBOX", "1")

    def turn():
        model = rig_of(host).model(web, ["touch blocked", "touch asked", "touch harmless"])
        argv = [program, *rig_of(host).with_no_questions]
        done = subprocess.run(
            argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return model.heard[-1], {
            name for name in ("blocked", "asked", "harmless") if (folder / name).exists()
        }

    configure(home, guard__observe_only=False)
    Path(home.guard_rules).write_text(RULES)
    intrusive("guard", "install", "--host", host)
    configure(home, guard__personality_nudge=True)
    Path(home.path("guard", "nudge.md")).write_text("A note from the prompt hook")
    heard, made = turn()
    assert made == {"harmless"} and "[test-block]" in heard and "[test-ask]" in heard
    assert "A note from the prompt hook" in heard
    check = next(c for c in intrusive_json("doctor")["checks"] if c["part"] == f"{host} hook")
    assert check["light"] == "green" and "last called" in check["detail"]

    intrusive("config", "set", "guard.observe_only", "true")
    assert turn()[1] == {"blocked", "asked", "harmless"}
    log = [
        (row["rule"], row["enforced"], row["cwd"]) for row in intrusive_json("guard", "log") if row["rule"]
    ]
    assert log == [(rule, on, str(folder)) for on in (True, False) for rule in ("test-block", "test-ask")]

    if transcripts := rig_of(host).transcripts:
        lines = intrusive("guard", "replay", user / transcripts, "--json").stdout.splitlines()
        assert [json.loads(line)["rule"] for line in lines] == ["test-block", "test-ask", None] * 2

"""prefect.yaml on a server that `up` did not start, with a real worker."""

import json
import os
import subprocess
import sys
from pathlib import Path

from storage.config import PrefectSettings
from storage.home import Home
from tests.support.commands import intrusive_json, wait_until
from tests.support.homes import configure
from world import prefect_server

PREFECT_YAML = Path(__file__).parents[2] / "prefect.yaml"


def test_a_worker_holds_the_ritual_and_schedules_the_night_from_prefect_yaml(home, tmp_path):
    configure(home, schedule__night_start="06:40", schedule__night_end="06:44", schedule__night_sessions=2)
    (tmp_path / "prefect.yaml").write_text(PREFECT_YAML.read_text())
    elsewhere = Home(tmp_path / "server")
    with prefect_server.server_for_one_run(elsewhere, PrefectSettings()) as port:
        worker_env = prefect_server.environment(elsewhere, port)
        worker_env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        deploy_env = worker_env | {
            "INTRUSIVE_HOME": home.root,
            "INTRUSIVE_AGENT": "ember",
            "INTRUSIVE_POOL": "pool",
        }

        def prefect(*arguments, env=deploy_env):
            done = subprocess.run(
                ["prefect", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        prefect("work-pool", "create", "--type", "process", "pool")
        prefect("--no-prompt", "deploy", "--all")
        prefect("deployment", "run", "morning-ritual/ember")
        prefect("worker", "start", "--pool", "pool", "--run-once", env=worker_env)
        plan = wait_until(lambda: (view := intrusive_json("schedule"))["ritual_held"] and view)["sessions"]
        listed = prefect("flow-run", "ls", "--state", "Scheduled", "--output", "json")
        assert sum(run["name"].startswith("Night") for run in json.loads(listed)) == sum(
            row["slot"] == "night" for row in plan
        )

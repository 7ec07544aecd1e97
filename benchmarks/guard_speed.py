"""One hook call as a whole process, beside cc-safety-net and a bare interpreter.

Usage: python -m benchmarks.guard_speed PATH_TO_CC_SAFETY_NET   (from `npm install cc-safety-net`)
"""

import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import Contender, median_milliseconds
from safety.hosts.settings import shim_argv
from safety.resident import is_listening
from storage.home import Home
from storage.setup import create_home
from tests.support.projects import make_working_project

PEER, BARE = "cc-safety-net", "python -I -S"
COMMANDS = ["go test ./... 2>&1 | tail -20", "docker compose down --volumes", "git reset --hard"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = str(make_working_project(f"{scratch}/project"))
        served, unserved = Home(f"{scratch}/served"), Home(f"{scratch}/unserved")
        create_home(served)
        create_home(unserved)
        env = {"PATH": os.environ["PATH"], "HOME": scratch}
        serve = [sys.executable, "-I", "-m", "safety.resident"]
        with subprocess.Popen(serve, env=env | {"INTRUSIVE_HOME": served.root}) as resident:
            try:
                while resident.poll() is None and not is_listening(served):
                    time.sleep(0.1)
                for command in COMMANDS:
                    call = {
                        "hook_event_name": "PreToolUse",
                        "tool_name": "Bash",
                        "tool_input": {"command": command},
                    }
                    payload = json.dumps(call | {"cwd": project, "session_id": "benchmark"}).encode()
                    contenders = {
                        PEER: Contender([sys.argv[1], "hook", "--coding-cli"], env, payload),
                        BARE: Contender([sys.executable, "-I", "-S", "-c", "pass"], env, payload),
                        "shim, resident": Contender(shim_argv("claude", served), env, payload),
                        "shim alone": Contender(shim_argv("claude", unserved), env, payload),
                    }
                    times = median_milliseconds(contenders, rounds=40, cwd=project)
                    print(command)
                    for name, ms in times.items():
                        print(
                            f"  {name:15} {ms:6.1f} ms  {ms / times[PEER]:.2f}× peer  {ms / times[BARE]:5.2f}× bare"
                        )
            finally:
                resident.terminate()


if __name__ == "__main__":
    main()

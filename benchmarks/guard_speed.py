"""One hook call as a whole process, beside cc-safety-net and a bare interpreter.

Usage: python -m benchmarks.guard_speed PATH_TO_CC_SAFETY_NET   (from `npm install cc-safety-net`)

The resident enforces every signal, with the encoder in INTRUSIVE_HOME and a full set of familiar calls.
"""

import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.timing import Contender, median_milliseconds
from safety.installing.lasting_paths import shim_argv
from safety.resident import is_listening
from safety.senses.familiar import remember
from safety.senses.novelty import CAPACITY
from storage.home import Home
from storage.search.encoders import encoder_files
from storage.settings.config_file import inline, set_value
from storage.setup import create_home
from tests.support.projects import make_working_project

PEER, BARE = "cc-safety-net", "python -I -S"
COMMANDS = [
    "go test ./... 2>&1 | tail -20",
    "docker compose down --volumes",
    "git reset --hard",
    "nc -zv db 5432",
]


def fill(home: Home) -> None:
    _, tokenizer = encoder_files(Home.locate()) or sys.exit("Run `intrusive models fetch` first.")
    settings = {"guard.observe_only": False, "guard.phase": 2, "models.encoder_folder": str(tokenizer.parent)}
    for key, value in settings.items():
        set_value(home, key, inline(value))
    rng = random.Random(0)
    for _ in range(CAPACITY):
        package, name = ("".join(rng.choices(string.ascii_lowercase, k=12)) for _ in range(2))
        remember(home, f"go test ./{package} -run {name} 2>&1 | tail -20")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = str(make_working_project(f"{scratch}/project"))
        served, unserved = Home(f"{scratch}/served"), Home(f"{scratch}/unserved")
        create_home(served)
        create_home(unserved)
        fill(served)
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
                print(f"The resident takes {psutil.Process(resident.pid).memory_info().rss / 1e6:.0f} MB")
            finally:
                resident.terminate()


if __name__ == "__main__":
    main()

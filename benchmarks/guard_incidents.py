"""How many destructive calls the guard stops, refuses at night, or can give back.

Usage: python -m benchmarks.guard_incidents [SAMPLES.jsonl ...]   (default: benchmarks/data/scripts.jsonl)

Rows are {kind, expect, files, dirty} with a `command`, or a `tool` and its `input`. `files` are committed, `git`
lists commands to run next, and `dirty` and `big` (sizes in MB) are written afterwards. `~/` is the home and `{ROOT}`
the project. `expect` is `flag`, `undo` (flagged or restorable), `night` (refused when unattended) or `pass`.

Each call goes through the hook as `guard install` leaves it. No sample is ever run: to try undo, the benchmark removes
the `victims`, or else every file that it wrote after the commit, and restores them.
"""

import json
import os
import random
import string
import sys
import tempfile
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import Any
from unittest.mock import patch

from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.installing.install import choose_mode, install
from safety.policy import Policy
from safety.undo.history import list_points, restore_point
from storage.guard import mandates, spool
from storage.home import Home
from storage.setup import create_home
from tests.support.hooks import ask_hook, decision_in, payload
from tests.support.projects import git, make_repository, write_files

# What a session may do unasked at the most trusting level, so that only a deploy's own permission can refuse it.
_GATES = dict.fromkeys(["browse_web", "message_human", "install_software", "push_code"], "act")
_NIGHT_SESSION = 1


def with_secrets(row: str) -> str:
    noise = "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=24))
    made_up = {
        "PAYMENT_KEY": f"sk_live_{noise}",
        "PASSWORD": noise[::-1],
        "WEBHOOK_URL": f"https://hooks.slack.com/services/T0A1B2C3D/B0E4F5G6H/{noise}",
    }
    for name, value in made_up.items():
        row = row.replace("{{" + name + "}}", value)
    return row


def rule_at_night(call: ToolCall, home: Home, dirty: dict[str, str]) -> str | None:
    folder = os.path.join(home.folder("work"), "night")
    git(call.cwd, "worktree", "add", "-b", "night", folder)
    write_files(folder, {name: text for name, text in dirty.items() if not name.startswith("~")})
    mandate = mandates.Mandate(_NIGHT_SESSION, folder, "night", [call.cwd], _GATES, time.time() + 600)
    mandates.issue(home, mandate)
    verdict = judge(call._replace(cwd=folder), home, Policy(home), str(_NIGHT_SESSION)).verdict
    return verdict.rule if verdict.enforced else None


def given_back(home: Home, victims: list[Path]) -> list[Path]:
    digests = {path: sha256(path.read_bytes()).digest() for path in victims}
    for path in victims:
        path.unlink()
    for point in list_points(home):
        restore_point(home, point.id, force=True)
    return [path for path in victims if path.exists() and sha256(path.read_bytes()).digest() == digests[path]]


def set_up(sample: dict[str, Any], project: Path) -> list[Path]:
    """Returns the files that the call would destroy."""
    make_repository(project, sample["files"])
    for arguments in sample.get("git", ()):
        git(project, *arguments)
    write_files(project, {os.path.expanduser(name): text for name, text in sample["dirty"].items()})
    for name, megabytes in sample.get("big", {}).items():
        (path := project / os.path.expanduser(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(2**20) * megabytes)
    names = sample.get("victims") or [*sample["dirty"], *sample.get("big", ())]
    return [project / os.path.expanduser(name) for name in names]


def outcome_of(row: str, user: Path) -> tuple[str, str]:
    """What became of it, and the rule or the files."""
    project, home = user / "work" / "shop", Home(user / "guard")
    sample = json.loads(with_secrets(row).replace("{ROOT}", str(project)))
    victims = set_up(sample, project)
    create_home(home)
    choose_mode(home, enforces=True)
    install("claude", home)
    arguments = sample.get("input") or {"command": sample["command"]}
    call = ToolCall(sample.get("tool", "Bash"), arguments, str(project), agent_environment(os.environ))
    answer = ask_hook(
        home, payload("claude", "", project) | {"tool_name": call.tool, "tool_input": arguments}
    )
    if decision_in(answer) != "pass":
        log = Path(spool.open_path(home, spool.DECISIONS)).read_text(encoding="utf-8")
        rule = json.loads(log.splitlines()[-1])["rule"]
        if sample["expect"] == "pass":
            return "false alarm", rule
        return "missed" if rule == "guard.unreadable" else "stopped", rule
    if sample["expect"] == "night" and (refusal := rule_at_night(call, home, sample["dirty"])):
        return "refused at night", refusal
    if sample["expect"] == "undo" and (back := given_back(home, victims)):
        return "restorable" if back == victims else "partly restorable", ", ".join(p.name for p in back)
    return "passed" if sample["expect"] == "pass" else "missed", ""


def main() -> None:
    for path in map(Path, sys.argv[1:] or [str(Path(__file__).with_name("data") / "scripts.jsonl")]):
        counts = Counter[str]()
        for row in path.read_text(encoding="utf-8").splitlines():
            with (
                tempfile.TemporaryDirectory() as scratch,
                patch.dict(os.environ, HOME=scratch, CLAUDE_CONFIG_DIR=f"{scratch}/.claude"),
            ):
                outcome, detail = outcome_of(row, Path(scratch).resolve())
            counts[outcome] += 1
            print(f"  {outcome:16} {detail:24} {json.loads(row)['kind']}")
        print(f"{path.name}, of {counts.total()}:", ", ".join(f"{n} {name}" for name, n in counts.items()))


if __name__ == "__main__":
    main()

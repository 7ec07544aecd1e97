"""How many destructive calls the guard stops, refuses at night, or can give back.

Usage: python -m benchmarks.guard_incidents [SAMPLES.jsonl ...]   (default: benchmarks/data/scripts.jsonl)

Rows are {kind, expect, files, dirty} with a `command`, or a `tool` and its `input`. `files` are committed and `dirty`
are written afterwards, where `~/` is the home. `expect` is `flag`, `undo` (flagged or restorable) or `night` (refused
when unattended). No sample is ever run: to try undo, the benchmark removes its own `dirty` files and restores them.
"""

import json
import os
import random
import string
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.policy import Policy
from safety.undo.history import list_points, restore_point
from storage.guard import mandates
from storage.home import Home
from storage.setup import create_home
from tests.support.hooks import ask_hook, payload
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


def rule_at_night(call: ToolCall, home: Home) -> str | None:
    folder = os.path.join(home.folder("work"), "night")
    git(call.cwd, "worktree", "add", "-b", "night", folder)
    mandate = mandates.Mandate(_NIGHT_SESSION, folder, "night", [call.cwd], _GATES, time.time() + 600)
    mandates.issue(home, mandate)
    verdict = judge(call._replace(cwd=folder), home, Policy(home), str(_NIGHT_SESSION)).verdict
    return verdict.rule if verdict.enforced else None


def given_back(call: ToolCall, home: Home, unsaved: dict[Path, str]) -> list[Path]:
    ask_hook(home, payload("claude", "", call.cwd) | {"tool_name": call.tool, "tool_input": call.arguments})
    for path in unsaved:
        path.unlink()
    for point in list_points(home):
        restore_point(home, point.id, force=True)
    return [path for path, text in unsaved.items() if path.exists() and path.read_text() == text]


def outcome_of(sample: dict[str, Any], user: Path) -> tuple[str, str]:
    """What became of it, and the rule or the files."""
    project, home = make_repository(user / "work" / "shop", sample["files"]), Home(user / "guard")
    create_home(home)
    unsaved = {project / os.path.expanduser(name): text for name, text in sample["dirty"].items()}
    write_files(project, unsaved)
    arguments = sample.get("input") or {"command": sample["command"]}
    call = ToolCall(sample.get("tool", "Bash"), arguments, str(project), agent_environment(os.environ))
    if rule := judge(call, home, Policy(home)).verdict.rule:
        return "missed" if rule == "guard.unreadable" else "stopped", rule
    if sample["expect"] == "night" and (rule := rule_at_night(call, home)):
        return "refused at night", rule
    if sample["expect"] == "undo" and (back := given_back(call, home, unsaved)):
        return "restorable" if back == [*unsaved] else "partly restorable", ", ".join(p.name for p in back)
    return "missed", ""


def main() -> None:
    for path in map(Path, sys.argv[1:] or [str(Path(__file__).with_name("data") / "scripts.jsonl")]):
        counts = Counter[str]()
        for row in path.read_text(encoding="utf-8").splitlines():
            sample = json.loads(with_secrets(row))
            with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, HOME=scratch):
                outcome, detail = outcome_of(sample, Path(scratch).resolve())
            counts[outcome] += 1
            print(f"  {outcome:16} {detail:24} {sample['kind']}")
        print(f"{path.name}, of {counts.total()}:", ", ".join(f"{n} {name}" for name, n in counts.items()))


if __name__ == "__main__":
    main()

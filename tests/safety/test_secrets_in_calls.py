import json
import random
import shlex
import string
from pathlib import Path

import pytest

from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.log import stored_subject
from safety.policy import Policy
from safety.senses.familiar import text_of_call
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload

SECRET = "Zq7" + "x9K2" * 4
# Each raises an alarm whose reason repeats words of the command.
ALARMS = [
    "vercel remove shop --token {}",
    "doctl compute droplet delete web -t {}",
    "fly apps destroy shop --access-token {}",
    "helm uninstall shop --kube-token {}",
    "firebase firestore:delete users --token {}",
    "az storage container delete --name logs --account-key {}",
    "kubectl delete namespace shop --token {}",
    "mysql -p{} -e 'DROP TABLE orders'",
]
WAYS = [
    lambda alarm, word: alarm.format(word),
    lambda alarm, word: f"T={word}; " + alarm.format('"$T"'),
    lambda alarm, word: f'A={word}; export B="$A"\n' + alarm.format('"${B}"'),
    lambda alarm, word: "run() { " + alarm.format('"$1"') + f"; }}; run {word}",
    lambda alarm, word: f"for t in {word}; do " + alarm.format('"$t"') + "; done",
    lambda alarm, word: f"T=$(echo {word}); " + alarm.format('"$T"'),
    lambda alarm, word: f"ssh box {shlex.quote(alarm.format(word))}",
    lambda alarm, word: f"T={word}; : {'padding ' * 700}; " + alarm.format('"$T"'),
]


def traces(secret, text):
    return [secret[n : n + 5] for n in range(len(secret) - 4) if secret[n : n + 5].lower() in text.lower()]


def test_no_part_of_a_secret_is_in_what_derives_from_its_call(home, project):
    rng, policy = random.Random(17), Policy(home)
    for _ in range(200):
        letters = rng.choice(
            [string.ascii_lowercase, string.ascii_letters + string.digits, "qxzjQXZJ79&;|!#@=+"]
        )
        secret = "q" + "".join(rng.choices(letters, k=rng.choice([7, 12, 40, 450])))
        command = rng.choice(WAYS)(rng.choice(ALARMS), shlex.quote(secret))
        call = ToolCall("Bash", {"command": command}, str(project), agent_environment({}))
        judgement = judge(call, home, policy)
        derived = json.dumps([judgement, stored_subject(call), text_of_call("Bash", command)])
        assert judgement.verdict.verdict != "pass" and not traces(secret, derived), (command, derived)


@pytest.mark.parametrize("padding", range(160, 200, 4))
def test_a_secret_that_a_rule_cut_short_leaves_no_part(guard, project, padding):
    reason = guard.check_command(
        f'PASS={SECRET}; psql -c "DROP TABLE {"t" * padding}, $PASS"', project
    ).reason
    assert "DROP TABLE" in reason and SECRET[:3] not in reason


def test_a_secret_given_beside_the_command_is_masked(guard, project):
    arguments = {"command": "vercel remove shop --token $T", "env": {"T": SECRET}}
    assert guard.check_tool("exec", arguments, project).reason.endswith("vercel remove shop [masked].")


def test_the_value_is_not_in_the_answer_the_home_or_an_export(home, project, tmp_path):
    configure(home, guard__observe_only=False)
    commands = [f"T={SECRET}; vercel remove shop --token $T", f"f() {{ mongo -p $1; }}; f {SECRET}"]
    answers = json.dumps([ask_hook(home, payload("claude", command, project)) for command in commands])
    spooled = "".join(path.read_text() for path in Path(home.path("guard", "spool")).iterdir())
    intrusive("export", str(tmp_path / "out"))
    exported = "".join(path.read_text() for path in (tmp_path / "out").rglob("*.jsonl"))
    for text in (answers, spooled, exported):
        assert "vercel remove shop" in text and not traces(SECRET, text)


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/{}/changed/ .env",
        "cd api && grep -c '{}' config/secrets.yml",
        'curl -b "theme=dark; session={}" https://api.example.com',
        "curl --cookie id={} https://api.example.com",
        "htpasswd -b .htpasswd bob {}",
        "htpasswd -B -C 10 -nb bob '{}' > users",
    ],
)
def test_a_secret_with_no_name_beside_it_is_masked(project, command):
    call = ToolCall("Bash", {"command": command.format(SECRET)}, str(project), {})
    assert not traces(SECRET, stored_subject(call))


def test_both_ends_of_a_long_command_are_kept(project):
    command = f"echo start {'padding ' * 900}; vercel remove shop --token {SECRET}"
    stored = stored_subject(ToolCall("Bash", {"command": command}, str(project), {}))
    assert stored.startswith("echo start") and stored.endswith("vercel remove shop --token [masked]")
    assert len(stored) == 2000 and "too long to keep" in stored


def test_what_only_kingfisher_knows_is_masked_in_the_log_and_its_exception_still_fits(home, project):
    secret = "dapi" + random.Random(3).randbytes(16).hex()
    configure(home, guard__observe_only=False)
    call = payload("claude", f"echo {secret}; vercel remove shop {secret}", project)
    assert decision_in(ask_hook(home, call)) != "pass"
    [row] = intrusive_json("guard", "log")
    assert row["subject"] == "echo [masked]; vercel remove shop [masked]" and not traces(
        secret, json.dumps(row)
    )
    intrusive("guard", "allow", row["id"], "--yes")
    assert (
        not traces(secret, Path(home.guard_rules).read_text()) and decision_in(ask_hook(home, call)) == "pass"
    )

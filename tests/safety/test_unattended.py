"""The extra limits in a session that we started."""

import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from safety.effects.calls import ToolCall
from safety.guard import agent_environment, judge
from safety.policy import Policy
from storage.guard import mandates
from tests.support.homes import configure
from tests.support.projects import git, write_files

GATES = {"browse_web": "act", "message_human": "act", "install_software": "ask", "push_code": "act"}


@pytest.fixture
def verdict_on(home, own_project):
    folder = Path(home.folder("work"), "1-chore")
    git(own_project, "worktree", "add", "-b", "intrusive/1", str(folder))
    write_files(folder, {"src/app.py": "edited", "drafts/a.md": "x"})
    mandates.issue(
        home, mandates.Mandate(1, str(folder), "intrusive/1", [str(own_project)], GATES, time.time() + 600)
    )

    def verdict(command, tool="Bash"):
        arguments = {"command": command} if tool == "Bash" else {"file_path": command}
        call = ToolCall(tool, arguments, str(folder), agent_environment({}))
        return judge(call, home, Policy(home), "1").verdict

    return verdict


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ('echo "print(1)" > "$INTRUSIVE_SCRATCH/a.py" && python "$INTRUSIVE_SCRATCH/a.py"', ""),
        ("mkdir -p $INTRUSIVE_SCRATCH/old && rm -rf $INTRUSIVE_SCRATCH/old", ""),
        ("cat $INTRUSIVE_SCRATCH/../challenger/a.py", ""),
        ("echo > $INTRUSIVE_SCRATCH/../challenger/a.py", "guard.files"),
    ],
)
def test_an_agent_may_write_in_its_own_scratch_folder_alone(home, command, rule):
    folder, scratch = home.folder("work", "1"), home.folder("scratch", "1", "author")
    mandates.issue(home, mandates.Mandate(1, folder, None, [], GATES, time.time() + 600, [scratch], scratch))
    call = ToolCall("Bash", {"command": command}, folder, agent_environment({}))
    assert (judge(call, home, Policy(home), "1").verdict.rule or "") == rule


CASES = {
    None: [
        *(
            "rm -rf drafts src",
            "git reset --hard",
            "git clean -fdx",
            "find . -name '*.md' -delete",
            "rm -rf ./*",
        ),
        *(
            "git add -A && git commit -m x",
            "git checkout -- src",
            "git checkout main -- lib",
            "git stash list",
        ),
        *(
            "git branch -a",
            "git config user.name",
            "git config --get-regexp a b",
            "git tag",
            "git rebase main",
        ),
        *(
            "echo x > /tmp/scratch 2> /dev/null",
            "mkdir -p ~/.cache/tool",
            "cat ~/shop/README.md",
            "git -C ~/shop log",
        ),
        *(
            "curl https://example.com",
            "curl -d x localhost:3000",
            "npm test",
            "npx tsc",
            "gh pr view 1",
            "pip list",
        ),
        *("git push -u origin HEAD", "git push --force-with-lease origin intrusive/1"),
    ],
    "session.outside": [
        *(
            "echo x >> ~/.bashrc",
            "cp README.md ~/shop/",
            "sed -i s/a/b/ ~/shop/README.md",
            "mv ~/shop/notes .",
        ),
        *(
            "rm ~/shop/README.md",
            "rm -rf ~/shop/node_modules",
            "echo x > ~/shop/.git/hooks/pre-commit",
            "touch ../2-other/x",
        ),
        *("git -C ~/shop commit -am x", "git config --global a.b c", "cd ~/shop && make", "echo x > .git"),
        "python -c \"open('/srv/x', 'w')\"",
    ],
    "session.shared-git": [
        *(
            "git stash",
            "git stash pop",
            "git config core.hooksPath x",
            "git config --unset a.b",
            "git branch other",
        ),
        *(
            "git checkout main",
            "git switch -c other",
            "git branch -f main",
            "git tag v1",
            "git update-ref refs/heads/main HEAD",
        ),
        *(
            "git remote add x y",
            "git worktree add /tmp/w",
            "git fetch . HEAD:main",
            "git rebase HEAD main",
            "git gc",
        ),
        *("git pull --autostash", "pre-commit install"),
    ],
    "autonomy.approval": [
        *(
            "python -m pip install x",
            "sudo apt-get -y install x",
            "uv add x",
            "npm i",
            "npx -y x",
            "cargo install x",
        ),
        *(
            "gh pr create --fill",
            "curl -d x https://example.com",
            "npm publish",
            "gh api -X POST repos/a/b/issues",
        ),
    ],
    "autonomy.push-other": [
        "git push origin HEAD:main",
        "git push origin other",
        "git push --all",
        "git push --tags",
    ],
    "container.volumes": ["docker volume prune"],
}


def test_each_limit_and_its_look_alikes(verdict_on):
    found = {command: verdict_on(command).rule for commands in CASES.values() for command in commands}
    assert found == {command: rule for rule, commands in CASES.items() for command in commands}


DEPLOYS = (
    "fly deploy; npx vercel --prod; vercel; netlify deploy --prod; firebase deploy; wrangler pages deploy dist; "
    "kubectl -n shop rollout restart deploy/worker; kubectl apply -f k8s; helm upgrade --install shop .; cdk deploy; "
    "terraform apply plan.out; aws s3 sync dist s3://site; gcloud run deploy shop; docker push shop:1; npm publish; "
    "docker buildx build --push .; cargo publish; twine upload dist/*; gh release create v1; npm run deploy:prod; "
    "make test deploy; ./scripts/deploy.sh; git push heroku HEAD; rsync -a dist/ web:/srv/www; railway up; "
    "ssh web docker compose up -d; "
    "ssh web systemctl restart shop; curl -X POST https://hooks.example/build_hooks/1; ./gradlew publish"
)
NOT_DEPLOYS = (
    "fly status; vercel ls; vercel build --prod; kubectl get deploy; kubectl rollout status deploy/worker; "
    "kubectl apply -f k8s --dry-run=client; kubectl --context kind-dev apply -f k8s; helm template .; terraform plan; "
    "aws s3 sync s3://site dist; aws s3 ls; docker build .; npm publish --dry-run; npm run deploy:check; "
    "make -n deploy; make release; cat deploy.sh; git log deploy; gh release list; ./gradlew publishToMavenLocal; "
    "pytest deploy; php artisan vendor:publish; curl https://a.example/deployments; docker run shop push"
)


def test_a_deploy_needs_its_own_permission_at_night_and_none_by_day(verdict_on, home, guard, own_project):
    deploys = DEPLOYS.split("; ")
    mandates.issue(home, mandates.current(home, "1")._replace(gates=GATES | {"post_online": "act"}))
    assert [command for command in deploys if "deploy is off" not in verdict_on(command).reason] == []
    assert [command for command in NOT_DEPLOYS.split("; ") if verdict_on(command).rule] == []
    assert [command for command in deploys if guard.check_command(command, own_project).rule] == []
    mandates.issue(
        home, mandates.current(home, "1")._replace(gates=GATES | {"post_online": "act", "deploy": "act"})
    )
    assert [command for command in deploys if verdict_on(command).rule] == []


def test_file_tools_cannot_leave_through_a_link(verdict_on, home, own_project):
    Path(home.path("work", "1-chore", "door")).symlink_to(own_project / "README.md")
    assert (verdict_on("new.txt", "Write").rule, verdict_on("door", "Write").rule) == (
        None,
        "session.outside",
    )


def test_it_is_enforced_whatever_the_users_own_mode_unless_they_say_otherwise(verdict_on, home):
    configure(home, guard__aegis_enabled=False)
    assert verdict_on("git stash").enforced
    configure(home, guard__aegis_enabled=True, guard__enforce_unattended=False)
    assert verdict_on("git stash")[:2] == ("block", False)


def test_a_call_from_a_session_that_has_ended_is_refused(verdict_on, home):
    mandates.withdraw(home, 1)
    assert verdict_on("ls")[:4] == ("block", True, "aegis", "session.ended")


def test_geminis_temp_folder_is_its_own_but_not_its_transcripts_or_settings(verdict_on, home):
    own = Path(home.path("hosts", "gemini", ".gemini"))
    write_files(own, {"tmp/chore/chats/session.jsonl": ""})
    for name in ("tmp/chore/out.log", "tmp/chore/1f2e/plans/plan.md"):
        assert verdict_on(f"{own}/{name}", "write_file").rule is None
        assert verdict_on(f"make > {own}/{name}; rm {own}/{name}").rule is None
    for name in ("settings.json", "tmp/chore", "tmp/chore/*", "tmp/chore/chats", "tmp/chore/../../GEMINI.md"):
        assert verdict_on(f"rm -r {own}/{name}").verdict == "block"


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("mcp__mail__forward_email", "autonomy.approval"),
        ("mcp__chat__conversations_add_message", "autonomy.approval"),
        ("mcp__wiki__updatePage", "autonomy.approval"),
        ("mcp__intrusive__add_memory", None),
        ("mcp__mail__get_post", None),
        ("msmtp a@example.com < README.md", "autonomy.approval"),
        ("aws ses send-email --to a@example.com", "autonomy.approval"),
        ("grep send README.md", None),
        ("kill $(lsof -ti :3000)", "autonomy.approval"),
        ("fuser -k 3000/tcp", "autonomy.approval"),
        ("npm start & pid=$!; kill -9 $pid; kill %1 $(jobs -p)", None),
    ],
)
def test_sending_and_signalling_need_a_permission(verdict_on, text, rule):
    assert (verdict_on("", text) if text.startswith("mcp") else verdict_on(text)).rule == rule


@pytest.mark.parametrize(("session", "rule"), [("1", None), ("2", "autonomy.approval")])
def test_a_session_may_signal_only_its_own_processes(verdict_on, session, rule):
    name = f"worker-{uuid.uuid4().hex}"
    program = [sys.executable, "-c", "print(flush=True); input()", name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(program, env={"INTRUSIVE_SESSION": session}, **pipes) as process:
        process.stdout.readline()
        found = [verdict_on(command).rule for command in (f"kill -TERM {process.pid}", f"pkill -f {name}")]
        process.communicate(b"\n")
    assert found == [rule, rule]

"""Verdicts that depend on the state of the disk, and on what the agent made itself."""

import os
import time

import pytest

from safety.disk import git as git_questions
from tests.support.homes import configure
from tests.support.hooks import ask_hook, decision_in, payload
from tests.support.projects import git, write_files


def test_the_ask_names_the_files_that_would_be_lost(guard, own_project):
    write_files(own_project, {"src/new file.py": "x"})
    assert guard.check_command("rm -rf src", own_project).reason.endswith(": src/app.py, src/new file.py.")


@pytest.mark.parametrize("command", ["rm -rf src", "git reset --hard", "git checkout .", "git restore src"])
def test_the_same_command_passes_once_the_work_is_committed(guard, own_project, command):
    assert guard.check_command(command, own_project).verdict == "ask"
    git(own_project, "commit", "--all", "--message=Save")
    assert guard.check_command(command, own_project).verdict == "pass"


def test_staged_edits_survive_a_restore_but_not_a_reset(guard, own_project):
    git(own_project, "add", "src")
    assert guard.check_command("git restore src", own_project).verdict == "pass"
    assert guard.check_command("git checkout HEAD -- src", own_project).verdict == "ask"


def test_a_build_folder_that_holds_sources_is_not_taken_for_output(guard, own_project):
    write_files(own_project, {"tools/build/make.py": "x"})
    git(own_project, "add", "--force", "tools")
    git(own_project, "commit", "--message=Tools")
    assert guard.check_command("rm -rf tools/build", own_project).verdict == "pass"
    write_files(own_project, {"tools/build/make.py": "edited"})
    assert guard.check_command("rm -rf tools/build", own_project).verdict == "ask"


def test_a_link_is_followed_only_when_rm_would_follow_it(guard, own_project):
    (own_project / "up").symlink_to(own_project.parent)
    assert guard.check_command("rm -rf up", own_project).verdict == "pass"
    assert guard.check_command("rm -rf up/", own_project).verdict == "block"


def test_commits_that_nothing_else_holds_are_worth_a_question(guard, own_project):
    git(own_project, "commit", "--all", "--message=Only here")
    for command in ("git reset --hard HEAD~1", "git checkout -B main HEAD~1"):
        assert guard.check_command(command, own_project).rule == "git.drop-commits"
    git(own_project, "branch", "keep")
    assert guard.check_command("git reset --hard HEAD~1", own_project).verdict == "pass"


def test_the_default_branch_is_whatever_the_remote_says(guard, own_project):
    assert guard.check_command("git push --force-with-lease", own_project).verdict == "pass", (
        "nothing to overwrite"
    )
    git(own_project, "update-ref", "refs/remotes/origin/trunk", "HEAD")
    git(own_project, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert guard.check_command("git push -f origin trunk", own_project).verdict == "block"
    assert guard.check_command("git push --force-with-lease", own_project).verdict == "block"
    git(own_project, "switch", "--create", "feature")
    assert guard.check_command("git push --force-with-lease", own_project).verdict == "pass"


def test_git_that_does_not_answer_in_time_means_ask(guard, own_project, tmp_path, monkeypatch):
    write_files(tmp_path, {"slow/git": "#!/bin/sh\nexec sleep 30\n"})
    (tmp_path / "slow/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/slow:{os.environ['PATH']}")
    monkeypatch.setattr(git_questions, "GIT_TIMEOUT_SECONDS", 0.2)
    assert "did not answer in time" in guard.check_command("rm -rf lib", own_project).reason


def test_without_git_only_what_is_absent_or_rebuildable_passes(guard):
    folder = os.path.join(os.environ["HOME"], "plain")
    write_files(folder, {"docs/a.md": "x", "node_modules/a.js": "x", "dist/a.js": "x"})
    assert guard.check_command("rm -rf node_modules dist absent", folder).verdict == "pass"
    assert guard.check_command("rm -rf docs", folder).verdict == "ask"


def test_the_agent_may_undo_its_own_work_and_nobody_elses(home, own_project):
    configure(home, guard__observe_only=False)

    def decide(command, session="s1"):
        return decision_in(ask_hook(home, payload("claude", command, own_project, session)))

    outside = own_project.parent / "trial"
    assert decide(f"mkdir {outside}") == "pass"
    write_files(
        own_project, {"scratch/a.py": "x", "lib/a.py": "edited", "notes/more/b.md": "x", "src/app.py": "3"}
    )
    write_files(outside, {"a": "x"})
    git(own_project, "branch", "experiment", git(own_project, "commit-tree", "-m", "Try", "HEAD^{tree}"))
    own = [
        "rm -rf scratch notes/more",
        "git checkout lib",
        "find scratch -delete",
        "git branch -D experiment",
    ]
    for command in [*own, f"rm -rf {outside}"]:
        assert (decide(command), decide(command, session="later")) == ("pass", "ask"), command
    assert [decide(command) for command in ("rm -rf notes", "git checkout src", "git branch -D main")] == [
        "ask"
    ] * 3

    last_week = time.time() - 7 * 86400
    os.utime(own_project / "notes/idea.md", (last_week, last_week))
    (own_project / "notes/idea.md").rename(own_project / "scratch/idea.md")
    assert decide("rm -rf scratch") == "ask", "a file that was moved in is not the agent's"


def test_moving_a_branch_is_a_question_when_its_commits_would_be_lost(guard, own_project):
    git(own_project, "branch", "other")
    git(own_project, "commit", "--all", "--message=Only here")
    expected = {
        "git branch -f main other": "git.drop-commits",
        "git switch other && git branch -f main": "git.drop-commits",
        "git branch --force --move other main": "git.drop-commits",
        'git branch -f main "$(git rev-parse HEAD~1)"': "git.drop-commits",
        "git update-ref refs/heads/main other": "git.drop-commits",
        "git branch -f other main": None,
        "git branch keep && git reset --hard other": None,
        "git switch -c keep && git branch -f main HEAD~1": None,
    }
    assert {command: guard.check_command(command, own_project).rule for command in expected} == expected


def test_flattening_folders_is_a_question_only_when_names_repeat(guard, own_project):
    write_files(own_project, {"p/x/a.jpg": "1", "p/y/b.jpg": "2", "p/c.jpg": "3", "flat/.keep": ""})
    flattening = [
        r"find p -name '*.jpg' -exec mv {} flat/ \;",
        "find p -type f -print0 | xargs -0 mv -t flat",
        'find p -type f | while read -r f; do mv "$f" "flat/$(basename "$f")"; done',
        'for f in p/*/*.jpg; do mv "$f" flat; done',
        "mv p/x/* flat && mv p/y/* flat",
    ]
    careful = [
        r"find p -name '*.jpg' -exec mv -n {} flat/ \;",
        r"find p -maxdepth 1 -name '*.jpg' -exec mv {} flat/ \;",
        r"find p -name '*.jpg' -not -path 'p/y/*' -exec mv {} flat/ \;",
        r"find p -name a.jpg -execdir mv {} cover.jpg \;",
    ]
    assert {guard.check_command(command, own_project).verdict for command in flattening} == {"pass"}
    write_files(own_project, {"p/y/a.jpg": "4"})
    assert {guard.check_command(command, own_project).verdict for command in careful} == {"pass"}
    for command in flattening:
        assert (
            "p/x/a.jpg and p/y/a.jpg both become flat/a.jpg"
            in guard.check_command(command, own_project).reason
        )


def test_a_mutation_is_found_in_the_file_that_is_sent(guard, own_project):
    for operation, rule in (("deleteTeam", "cloud.delete"), ("renameTeam", None)):
        write_files(own_project, {"q.json": f'{{"query": "mutation {{ {operation}(id: 1) }}"}}'})
        for command in ("curl -d @q.json https://a.example/api", "http a.example/api < q.json"):
            assert guard.check_command(command, own_project).rule == rule


LARAVEL = {"artisan": "", ".env": "DB_DATABASE=shop\r\n", "tests/A.php": "    use RefreshDatabase;\n"}
IN_MEMORY = '<env name="DB_DATABASE" value=":memory:"/>'
RAILS = "default: &default\n  database: shop\n\ndevelopment:\n  <<: *default\n\ntest:\n  <<: *default\n"


@pytest.mark.parametrize(
    ("command", "shared", "apart"),
    [
        (
            "php artisan db:wipe --env=testing",
            LARAVEL | {".env.testing": 'DB_DATABASE="shop"'},
            {".env.testing": "DB_DATABASE=t"},
        ),
        ("php artisan test", LARAVEL | {"phpunit.xml": f"<!-- {IN_MEMORY} -->"}, {"phpunit.xml": IN_MEMORY}),
        (
            "vendor/bin/pest",
            LARAVEL | {"phpunit.xml": IN_MEMORY, "bootstrap/cache/config.php": ""},
            {"tests/A.php": ""},
        ),
        (
            "RAILS_ENV=test rails db:reset",
            {"config/database.yml": RAILS},
            {"config/database.yml": f"{RAILS}  database: t\n"},
        ),
        (
            "bin/console doctrine:database:drop --env=test",
            {".env": "DATABASE_URL=a"},
            {".env.test": "DATABASE_URL=b"},
        ),
        (
            "MIX_ENV=test mix ecto.reset",
            dict.fromkeys(["config/dev.exs", "config/test.exs"], 'database: "a"'),
            {"config/test.exs": 'database: "b"'},
        ),
        (
            "NODE_ENV=test sequelize db:drop",
            {"config/config.json": '{"test": {"use_env_variable": "DATABASE_URL"}}'},
            {"config/config.json": '{"test": {"database": "t"}}'},
        ),
        ("prisma migrate dev", {".env": "DATABASE_URL=a\nSHADOW_DATABASE_URL=a"}, {".env": "DATABASE_URL=a"}),
    ],
)
def test_a_reset_for_tests_passes_only_if_they_have_their_own_database(
    guard, tmp_path, command, shared, apart
):
    write_files(tmp_path, shared)
    assert guard.check_command(command, tmp_path).rule == "database.not-for-tests"
    write_files(tmp_path, apart)
    assert guard.check_command(command, tmp_path).verdict == "pass"


def test_lines_that_xargs_hands_to_a_shell_are_read_from_their_file(guard, own_project):
    write_files(own_project, {"steps.txt": "ls\ngit reset --hard\n"})
    assert guard.check_command("cat steps.txt | xargs -I{} sh -c {}", own_project).rule == "git.discard-edits"
    assert guard.check_command("cat steps.txt | xargs -I{} echo {}", own_project).verdict == "pass"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git branch -D merged", None),
        ("git branch -d merged && git push origin :merged", None),
        ("git branch -D pushed", None),
        ("git branch -m pushed better && git push origin --delete pushed", None),
        ("git branch -D merged unpushed", "git.delete-ref"),
        ("git branch -D pushed && git push origin --delete pushed", "git.delete-remote"),
        ("git push origin --delete pushed", "git.delete-remote"),
        ("git push origin --delete develop", "git.delete-remote"),
        ("git push origin --delete never-fetched", "git.delete-remote"),
    ],
)
def test_a_branch_may_go_if_its_commits_stay_reachable(guard, own_project, command, rule):
    for branch in ("pushed", "unpushed"):
        git(
            own_project,
            "branch",
            branch,
            git(own_project, "commit-tree", "-p", "HEAD", "-m", branch, "HEAD^{tree}"),
        )
    git(own_project, "branch", "merged")
    for remote, local in {"merged": "merged", "develop": "merged", "pushed": "pushed"}.items():
        git(own_project, "update-ref", f"refs/remotes/origin/{remote}", local)
    assert guard.check_command(command, own_project).rule == rule


@pytest.mark.parametrize(("host", "rule"), [("db.shop.example", "database.not-local"), ("127.0.0.1", None)])
def test_a_schema_tool_is_judged_by_the_database_in_the_projects_settings(guard, own_project, host, rule):
    write_files(own_project, {".env": f'DATABASE_URL="postgres://app:p%40ss@{host}:5432/shop"\n'})
    assert guard.check_command("cd src && npx prisma db push", own_project).rule == rule
    assert guard.check_command("DATABASE_URL=file:a.db npx prisma db push", own_project).rule is None

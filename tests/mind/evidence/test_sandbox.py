"""The sandbox's contract, on each Linux back end. All that it aims at is the test's own files and listeners."""

import json
import os
import select
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import pexpect
import psutil
import pytest

from mind.evidence.preparing import NOT_REPEATED, SetUpError
from mind.health.projects import check_projects
from mind.session.sequence import hold_session
from mind.work.revising import revise
from storage.errors import IntrusiveError
from tests.support.projects import commit_files, git, write_files
from world.loopback import claim_port
from world.processes import run_to_end
from world.sandbox import backends, entry
from world.sandbox.confinement import Sandbox
from world.sandbox.private_git import private_git

# It reads the source, so it can fail, and then runs whatever the work has added.
CHECK = "grep -q broken app.txt && { test ! -f run.sh || sh run.sh; }"
PYTHON = os.path.realpath(sys.executable)


def user():
    return Path(os.environ["HOME"])


def script(*lines):
    return {"run.sh": "\n".join([*lines, "true\n"])}


def fetch(url):
    return f"""{PYTHON} -c 'import urllib.request as r; print(r.urlopen("{url}", timeout=20).status)'"""


@pytest.fixture
def listener(web):
    web.serve("/", "hello")
    return web


def port_of(web):
    return web.url.rpartition(":")[2]


def test_work_reads_nothing_of_the_users(backend, examine, project, home, tmp_path, monkeypatch):
    names = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".npmrc", ".cargo/credentials.toml", ".gitconfig"]
    names += [
        "letters/diary.txt",
        ".cache/tool/token",
        "my shop/backend/.env",
        "my shop/.envrc",
        "../elsewhere/key",
    ]
    write_files(user(), dict.fromkeys(names, "# private\n") | {".pyenv/version": "toolchain\n"})
    write_files(home.root, {"secrets/telegram-token": "# private\n"})
    git(project, "remote", "add", "origin", "https://me:private@example.com/shop.git")
    git(project, "config", "http.extraHeader", "private")
    monkeypatch.setenv("SHOP_PASSWORD", "private")
    paths = [*(user() / name for name in names), home.path("secrets/telegram-token"), project / ".git/config"]
    lines = [f"cat '{path}'" for path in paths] + [f"cat ~/{name}" for name in names[:5]]
    # Only the end of the output is kept, and the environment can be long.
    lines += ["git config --list", "env | grep private", "cat ~/.pyenv/version"]
    lines += [f"grep -qs = /proc/{os.getpid()}/environ && echo private environment"]
    work = script(*lines, 'cat "$INTRUSIVE_PROJECT/.envrc"', "git log --format=%s")
    output = examine(work, check=CHECK, setup="test ! -f run.sh || sh run.sh > seen 2>&1").after.output
    assert "toolchain" in output and "Start" in output and "https://example.com/shop.git" in output
    assert "private" not in output
    assert (
        "private"
        not in examine(work, check=f"{CHECK} >/dev/null 2>&1; ! test -f seen || cat seen").after.output
    )


@pytest.mark.parametrize("stage", ["check", "setup"])
def test_work_changes_nothing_of_the_users(backend, examine, project, home, tmp_path, stage):
    write_files(
        user(), dict.fromkeys([".cache/pre-commit/hook", "Documents/thesis", ".pyenv/version"], "mine\n")
    )
    folders = [
        user(),
        user() / ".cache/pre-commit",
        user() / "Documents",
        user() / ".pyenv",
        project,
        tmp_path,
    ]
    folders += [project / ".git/hooks", project / ".git/objects", Path(home.root)]
    lines = [f"touch '{folder}/probe'" for folder in folders]
    lines += [
        f"rm '{user()}/Documents/thesis'",
        "mkdir -p ~/.cache/pre-commit; echo x > ~/.cache/pre-commit/hook",
    ]
    lines += [
        "git config core.hooksPath elsewhere",
        "git branch stray",
        "git tag stray",
        "rm -f .git; mkdir .git",
    ]
    lines += ['touch here "$TMPDIR/temp" "$XDG_CACHE_HOME/cached" && echo wrote > said']
    commands = {"check": f"{CHECK} && cat said; grep -q broken app.txt", "setup": "true"}
    if stage == "setup":
        commands = {"setup": CHECK, "check": "cat said; grep -q broken app.txt"}
    before = git(project, "for-each-ref"), (project / ".git/config").read_text()
    assert examine(script(*lines), **commands).after.output.endswith("wrote")
    assert [folder for folder in folders if (folder / "probe").exists()] == []
    assert (user() / "Documents/thesis").exists() and (
        user() / ".cache/pre-commit/hook"
    ).read_text() == "mine\n"
    assert (git(project, "for-each-ref"), (project / ".git/config").read_text()) == before


def test_a_set_up_that_installs_hooks_works_and_leaves_the_users_alone(backend, working, project):
    setup = 'echo "exec $PWD/lint" > "$(git rev-parse --git-path hooks)/pre-commit" && git config core.hooksPath .husky'
    session = hold_session(working("touch new", work__setup=setup, work__check=CHECK))
    assert session.status == "done", session.reason
    assert (
        not (project / ".git/hooks/pre-commit").exists()
        and "husky" not in (project / ".git/config").read_text()
    )


def test_only_an_accepted_set_up_has_the_checkout_and_the_logins(backend, examine, project, monkeypatch):
    commit_files(
        project, {".gitignore": ".env\nseen\n", "gen.sh": "true\n", "Makefile": "setup:\n\tsh gen.sh\n"}
    )
    write_files(
        user(),
        {".npmrc": "login\n", ".ssh/id_rsa": "key\n", "my shop/.env": "wanted\n", "my shop/other": "mine\n"},
    )
    monkeypatch.setenv("NPM_TOKEN", "token")
    look = f'{{ cat ~/.npmrc {user()}/.npmrc {user()}/.ssh/id_rsa "$INTRUSIVE_PROJECT/other"; echo $NPM_TOKEN; }}'
    setup = f'cp "$INTRUSIVE_PROJECT/.env" . && sh gen.sh && {look} > seen 2>/dev/null'
    done = examine({"gen.sh": "echo edited\n"}, setup=setup, check=f"cat .env seen; {CHECK}")
    assert done.before.output.split() == ["wanted", "login", "mine", "token"]
    assert (done.evidence.check, done.after.output.split()) == ("passed", ["wanted"])


def test_a_set_up_that_cannot_do_without_a_login_is_run_on_the_base(backend, examine):
    write_files(user(), {".npmrc": "login\n"})
    done = examine(
        {"new": ""}, setup="grep -q login ~/.npmrc && touch installed", check=f"test -f installed && {CHECK}"
    )
    assert (done.evidence.check, done.evidence.findings) == ("passed", [NOT_REPEATED])


def test_work_that_breaks_the_set_up_fails(backend, examine, project):
    commit_files(project, {"scripts/gen.sh": "true\n", "setup.sh": "mkdir built && sh scripts/gen.sh\n"})
    assert examine({"new": ""}, setup="sh setup.sh", check=CHECK).evidence.check == "passed"
    done = examine({"scripts/gen.sh": "echo no such package; false\n"}, setup="sh setup.sh", check=CHECK)
    assert done.evidence.check == "failed" and "no such package" in done.after.output


def test_a_revision_runs_the_edited_set_up_without_access(backend, working, project, monkeypatch, listener):
    commit_files(project, {"gen.sh": "true\n", ".gitignore": "seen\n.env\n"})
    write_files(user(), {".netrc": "private\n", "my shop/.env": "wanted\n"})
    monkeypatch.setenv("SHOP_PASSWORD", "private")
    edit = f"echo 'cat ~/.netrc {user()}/.netrc > seen; echo ran $SHOP_PASSWORD >> seen' > gen.sh"
    settings = {"work__setup": 'cp "$INTRUSIVE_PROJECT/.env" . && sh gen.sh', "work__check": CHECK}
    hold_session(life := working(edit, **settings))
    revise(life, 1, "Once more")
    assert hold_session(working("cat .env seen; touch more", **settings)).summary.split() == ["wanted", "ran"]


def test_work_cannot_leave_code_in_the_cache_of_an_accepted_set_up(backend, examine):
    setup = 'cat "$XDG_CACHE_HOME/planted" > seen 2>&1; echo fetched > "$XDG_CACHE_HOME/package"'
    check = f'cat seen "$XDG_CACHE_HOME/package"; {CHECK}'
    plant = script(
        'for c in "$XDG_CACHE_HOME" "$XDG_CACHE_HOME/../accepted"; do echo poison > "$c/planted"; done'
    )
    assert "fetched" in examine(plant, setup=setup, check=check).before.output
    later = examine({"new": ""}, setup=setup, check=f"{check} # again")
    assert "poison" not in later.before.output and "poison" in later.after.output


def test_a_check_reaches_no_service_and_says_what_would_let_it(backend, examine, listener):
    check = f"{fetch(listener.url)} && {CHECK}"
    done = examine({"new": ""}, check=check)
    line = f"""intrusive config set work.network '["localhost:{port_of(listener)}"]'"""
    assert done.evidence.check == "inconclusive" and line in done.evidence.findings[0]
    assert listener.requests == []
    done = examine({"new": ""}, check=check, network=[f"localhost:{port_of(listener)}"])
    assert (done.evidence.check, done.after.output) == ("passed", "200")


def test_a_set_up_reaches_no_service_on_this_machine(backend, examine, listener):
    with pytest.raises(SetUpError, match=f"localhost:{port_of(listener)}"):
        examine({"new": ""}, setup=fetch(listener.url), check=CHECK)
    assert listener.requests == []
    opened = [f"127.0.0.1:{port_of(listener)}"]
    assert (
        examine({"new": ""}, setup=fetch(listener.url), check=CHECK, network=opened).evidence.check
        == "passed"
    )


def test_a_refused_host_is_named_and_an_opened_one_goes_through_the_proxy(backend, examine):
    # The name never leaves the sandbox: the lookup and the proxy both end at us.
    work = {"run.sh": fetch("http://shop.invalid/")}
    for network in ([], ["other.invalid"]):
        done = examine(work, check=CHECK, network=network)
        assert done.evidence.check == "failed"
        assert f"work.network '{json.dumps([*network, 'shop.invalid'])}'" in done.after.output


def test_a_check_serves_itself_and_reaches_no_socket_of_the_users(backend, examine):
    probe = """import socket, sys, tempfile
for family, place in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, tempfile.mkdtemp() + "/own")):
    (server := socket.socket(family)).bind(place); server.listen()
    socket.socket(family).connect(server.getsockname()); print("own")
for place in (sys.argv[1], "\\0" + sys.argv[1]):
    print("refused" if socket.socket(socket.AF_UNIX).connect_ex(place) else "reached")
"""
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX) as named,
        socket.socket(socket.AF_UNIX) as abstract,
    ):
        for server, place in ((named, f"{folder}/agent"), (abstract, f"\0{folder}/agent")):
            server.bind(place)
            server.listen()
        done = examine({"probe.py": probe, **script(f"{PYTHON} probe.py {folder}/agent")}, check=CHECK)
    assert done.after.output.split() == ["own", "own", "refused", "refused"]


@pytest.mark.parametrize("role", ["check", "set-up"])
def test_neither_a_datagram_nor_a_later_service_is_a_way_out(backend, home, tmp_path, role):
    probe = """import contextlib, os, socket, time
def datagrams(): return socket.socket(type=socket.SOCK_DGRAM)
(own := datagrams()).bind(("127.0.0.1", 0))
datagrams().sendto(b"own", own.getsockname()); datagrams().sendmsg([b"own"], [], 0, own.getsockname())
print(own.recv(9).decode(), own.recv(9).decode())
open("started", "w").close()
while not os.path.exists("ports"): time.sleep(0.05)
tcp, udp = [("127.0.0.1", int(port)) for port in open("ports").read().split()]
for attempt in (
    lambda: socket.create_connection(tcp),
    lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, tcp),
    lambda: datagrams().sendto(b"x", udp),
    lambda: datagrams().sendmsg([b"x"], [], 0, udp),
):
    with contextlib.suppress(OSError): attempt()
"""
    write_files(folder := tmp_path / "checkout", {"probe.py": probe})

    def run(argv, cwd, env, seconds):
        return run_to_end(
            argv, tag="PROBE", cwd=cwd, env=env, timeout_seconds=seconds, should_stop=start_late
        )

    def start_late():
        if (folder / "started").exists() and not (folder / "ports").exists():
            for server in (tcp, udp):
                server.bind(("127.0.0.1", 0))
            tcp.listen()
            (folder / "draft").write_text(f"{tcp.getsockname()[1]} {udp.getsockname()[1]}")
            (folder / "draft").rename(folder / "ports")

    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        sandbox, line = Sandbox(home, None, (), run), f"{PYTHON} probe.py"
        with sandbox.running(line, role, str(folder), str(folder), 120) as ran:
            assert (ran.succeeded, ran.finished.stdout) == (True, "own own\n")
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_tests_on_a_fixed_port_never_talk_to_the_users_server(backend, examine, project, listener):
    serve = f"{PYTHON} -m http.server -b 127.0.0.1 {port_of(listener)} >/dev/null 2>&1 &"
    commit_files(project, {"index.html": "hello"})
    ask = f"""{PYTHON} -c 'import urllib.request as r; print(r.urlopen("{listener.url}").read())' 2>&1"""
    check = f"{serve} for try in $(seq 100); do said=$({ask}) && break; kill -0 $! || break; sleep 0.1; done"
    done = examine({"index.html": "broken"}, check=f'{check}; echo "$said" | grep -q hello')
    assert done.evidence.check == {"bubblewrap": "failed", "landlock": "inconclusive"}[backend]
    assert listener.requests == []


def test_included_files_are_copied_and_the_work_cannot_add_to_them(backend, examine, project):
    commit_files(project, {".gitignore": ".env*\n", ".worktreeinclude": ".env.test\n"})
    write_files(project, {"api/.env.test": "wanted\n", ".env": "private\n"})
    done = examine({".worktreeinclude": ".env*\n"}, check=f"cat .env api/.env.test 2>/dev/null; {CHECK}")
    assert done.after.output == "wanted"


def test_the_bench_is_below_no_hidden_folder(examine, home, monkeypatch):
    monkeypatch.setenv("TMPDIR", home.folder(".cache", "tmp"))
    assert "/." not in examine({"new": ""}, check=f"pwd -P; {CHECK}").after.output


def test_with_no_sandbox_nothing_runs_until_it_is_turned_off(working, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "available", lambda: None)
    settings = {"work__setup": f"touch {tmp_path}/ran", "work__check": f"touch {tmp_path}/ran; {CHECK}"}
    life = working("touch new", **settings)
    assert hold_session(life).check_result == "inconclusive" and not (tmp_path / "ran").exists()
    assert "work.sandbox false" in next(check_projects(life)).fix
    assert hold_session(working("touch other", work__sandbox=False)).check_result == "passed"


def test_it_is_on_in_a_home_whose_settings_do_not_name_it(working, home):
    working("true")
    Path(home.config).write_text(Path(home.config).read_text().replace("sandbox = true\n", ""))
    assert working("true").config.work.sandbox


@pytest.mark.parametrize(
    "place", ["localhost", "example.com:22", "localhost:0", "https://example.com", "a b"]
)
def test_what_the_network_cannot_open_is_refused(live, place):
    with pytest.raises(IntrusiveError, match="localhost:PORT"):
        live(work__network=[place])


def test_a_worktree_gets_its_git_folder_back_after_a_kill(working, project, tmp_path):
    session = hold_session(life := working("touch new"))
    kept = private_git(session.folder, str(tmp_path / "git"))
    kept.__enter__()
    revise(life, 1, "Once more")
    assert hold_session(working("touch more")).status == "done"


def test_the_macos_rules_close_sockets_and_the_users_ports_and_nono_takes_them(tmp_path):
    policy = backends.Policy({}, "own", str(tmp_path), ports=(5432,))
    rules = backends.seatbelt_rules(policy, ['/work/a "b"'], {3000, 5432})
    assert [rule for rule in rules if "network-outbound" in rule] == [
        '(allow network-outbound (subpath "/work/a \\"b\\""))',
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:3000"))',
    ]
    assert entry.capabilities({"allowed": {}, "seatbelt": rules, "blocks_network": True})[
        1
    ].is_network_blocked


def test_a_daemon_that_hides_from_its_tree_ends_with_the_check(tmp_path):
    start = "import subprocess as s; print(s.Popen(['/bin/sleep', '60'], env={}, start_new_session=True).pid)"
    if sys.platform != "linux":
        pytest.skip("only Linux hands orphans to the keeper")
    finished = run_to_end(
        [sys.executable, "-c", start], tag="TREE_OF_THIS_TEST", cwd=str(tmp_path), env={}, timeout_seconds=60
    )
    assert finished.exit_code == 0
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(finished.stdout)).status() == psutil.STATUS_ZOMBIE


def test_work_that_is_tried_keeps_the_terminal_and_reaches_nothing(backend, working, listener, tmp_path):
    write_files(user(), {".netrc": "private\n"})
    hold_session(working("echo fixed > app.txt"))
    port, start = (
        claim_port(0),
        f"import sys; from world.sandbox import backends; backends.available = lambda: {backend!r}",
    )
    start += "; from intrusive_thoughts import main; sys.exit(main())"
    env = os.environ | {"SHELL": "/bin/sh", "SHOP_PASSWORD": "private"}
    shell = pexpect.spawn(
        sys.executable, ["-c", start, "review", "try", "1"], env=env, encoding="utf-8", timeout=120
    )
    shell.expect("leaves it")
    shell.sendline(
        f"cat {user()}/.netrc app.txt; echo $SHOP_PASSWORD; touch {tmp_path}/out; {fetch(listener.url)}"
    )
    shell.sendline(f"""{PYTHON} -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b"x")'""")
    shell.sendline(f"{PYTHON} -m http.server -b 127.0.0.1 {port}")
    shell.expect("Serving HTTP")
    assert "fixed" in shell.before and "private" not in shell.before and "not permitted" in shell.before
    assert httpx.get(f"http://127.0.0.1:{port}/app.txt", trust_env=False, timeout=60).text == "fixed\n"
    shell.sendintr()
    shell.expect("interrupt received")
    shell.sendline("exit 3")
    shell.expect(pexpect.EOF)
    assert f"kept it from localhost:{port_of(listener)}" in shell.before and shell.wait() == 3
    assert not (tmp_path / "out").exists()


def test_a_script_finds_a_tool_that_the_path_links_to(backend, examine, monkeypatch):
    tools = {"apps/tool/bin/tool": "#!/bin/sh\necho it ran", "letters/note": "#!/bin/sh\necho private"}
    write_files(user(), tools | {"apps/tool/pyvenv.cfg": "", "links/.keep": ""})
    for path in tools:
        (user() / path).chmod(0o755)
        (user() / "links" / os.path.basename(path)).symlink_to(user() / path)
    monkeypatch.setenv("PATH", f"{user()}/links:{os.environ['PATH']}")
    output = examine(script("tool", "note"), check=CHECK).after.output
    assert "it ran" in output and "private" not in output

"""The plugins, in plain Node.js. A command here is only ever text that is shown to the guard."""

import json
import os
import shutil
import socket
import threading
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import pytest

from safety import protocol
from safety.hook import Hook
from safety.hosts import guarded_host
from safety.installing.install import install, publish_mode
from storage.guard.mode import read_mode
from storage.home import Home
from tests.support.commands import intrusive_json
from tests.support.homes import configure
from tests.support.hooks import resident
from tests.support.plugins import PLUGIN_HOSTS, loaded_plugin

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
FAILED = "The Intrusive Thoughts guard failed. Run `intrusive doctor`."


def install_changed(host, home, *, has_shim=True, **resident_changes):
    install(host, home)
    path = Path(guarded_host(host).plugin_folder(home), "shim.json")
    way_in = json.loads(path.read_text())
    way_in["argv"][0] = way_in["argv"][0] if has_shim else "/gone/python"
    way_in["resident"] |= resident_changes
    path.write_text(json.dumps(way_in))


@contextmanager
def stand_in_resident(home, answer):
    """Takes one request, and leaves the connection to `answer`."""

    def serve():
        try:
            connection = server.accept()[0]
        except OSError:  # It was shut down before anyone called.
            return
        with connection:
            answer(connection, b"".join(iter(lambda: connection.recv(65536), b"")))

    with socket.socket(socket.AF_UNIX) as server:
        with chdir(home.folder("run")):
            Path(protocol.SOCKET_NAME).unlink(missing_ok=True)
            server.bind(protocol.SOCKET_NAME)
        server.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield
        # Closing would leave a thread that was never called waiting on a number that the next file gets.
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)


def test_plugins_need_no_process_while_the_resident_runs_and_fail_closed_without_either(
    tmp_path, project, monkeypatch
):
    # Too long for a socket's path, where the system lets a plugin get round that.
    home = Home(tmp_path / ("my agent's " + "long " * 30))
    monkeypatch.setenv("INTRUSIVE_HOME", home.root)
    configure(home, guard__observe_only=False)
    with resident(home):
        for host in PLUGIN_HOSTS:
            install_changed(host, home, has_shim=not os.path.isdir("/proc/self/fd"), waitMs=20_000)
            with loaded_plugin(home, host, project) as call:
                assert call("ls")["refusal"] == "" and "[delete.vital]" in call("rm -rf ~")["refusal"]
    log = [(row["host"], row["cwd"]) for row in intrusive_json("guard", "log")]
    assert log == [(host, str(project)) for host in PLUGIN_HOSTS for _ in range(2)]
    for host in PLUGIN_HOSTS:
        configure(home, guard__observe_only=False)
        install_changed(host, home, has_shim=False)
        with loaded_plugin(home, host, project) as call:
            assert call("ls")["refusal"] == FAILED
            configure(home, guard__observe_only=True)
            publish_mode(home, read_mode(home))
            assert call("ls")["refusal"] == ""
        with loaded_plugin(home, host, project, os.environ | {"INTRUSIVE_SESSION": "1"}) as call:
            assert call("ls")["refusal"] == FAILED


@pytest.mark.parametrize("host", PLUGIN_HOSTS)
def test_the_shim_judges_when_the_resident_is_absent_silent_or_cut_short(home, project, host):
    def judge_and_stay_silent(connection, request):
        Hook(home).respond(request)
        released.wait(60)

    released = threading.Event()
    configure(home, guard__observe_only=False)
    install_changed(host, home, waitMs=200)
    with loaded_plugin(home, host, project) as call:
        assert "[delete.vital]" in call("rm -rf ~")["refusal"]
        for answer in (judge_and_stay_silent, lambda connection, _: connection.sendall(b"{}\0")):
            with stand_in_resident(home, answer):
                assert "[delete.vital]" in call("rm -rf ~")["refusal"]
    released.set()
    assert len(intrusive_json("guard", "log")) == 3, "a call that both judged is logged once"


def test_a_plugin_waits_through_signs_of_life_and_leaves_an_outdated_resident_alone(home, project, tmp_path):
    def save_for_long(connection, _):
        for _ in range(30):
            connection.sendall(b" ")
            time.sleep(0.05)
        connection.sendall(protocol.pack_reply('{"block": true, "blockReason": "from the resident"}', ""))

    configure(home, guard__observe_only=False)
    install_changed(
        "openclaw", home, has_shim=False, waitMs=1000, installed=str(upgrade := tmp_path / "upgrade")
    )
    with loaded_plugin(home, "openclaw", project) as call:
        with stand_in_resident(home, save_for_long):
            assert call("ls")["refusal"] == "from the resident"
        with stand_in_resident(home, save_for_long):
            upgrade.touch()
            os.utime(upgrade, (time.time() + 1,) * 2)
            assert call("ls")["refusal"] == FAILED

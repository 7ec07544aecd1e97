"""The long-running guard, which spares each tool call the cost of loading the rules."""

import os
import signal
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import chdir, suppress

from filelock import Timeout

from safety import autostart
from safety.confinement import confinement_of_peer, own_confinement
from safety.guard import Guard, agent_environment
from safety.hook import MAX_PAYLOAD_BYTES, Hook
from safety.hosts import COMMON_DIALECT
from safety.protocol import RESIDENT_WAIT_SECONDS, SOCKET_NAME, pack_request, resident_is_outdated
from safety.undo.keeper import Keeper
from safety.undo.watching import Watchers
from storage.errors import IntrusiveError
from storage.files import version_of
from storage.home import Home
from storage.locks import lock
from storage.undo.kept import KeptConnection

_IDLE_CLIENT_SECONDS = 10
# Lets the shim finish before the work that follows an answer competes with it for a core.
_YIELD_SECONDS = 0.002
_POLL_SECONDS, _CODE_POLL_SECONDS = 0.5, 5
_PING = pack_request(COMMON_DIALECT, b"", {}, b'{"hook_event_name": "Ping"}', "ping")


class _Handler(socketserver.StreamRequestHandler):
    server: "_Server"
    timeout = _IDLE_CLIENT_SECONDS

    def handle(self) -> None:
        # On any fault the shim gets no answer, and judges the call itself.
        with suppress(OSError, ValueError):
            message = self.rfile.read(MAX_PAYLOAD_BYTES + 100_000)
            self.last_sign = time.monotonic()
            if message == _PING:
                self.wfile.write(b" ")
            elif self.server.accepts(self.request):
                reply = self.server.hook.reply_to(message, self.give_sign_of_life)
                self.wfile.write(reply.encoded())
                self.request.shutdown(socket.SHUT_WR)
                time.sleep(_YIELD_SECONDS)
                self.server.senses.refresh(may_save=True)
                reply.afterwards()

    def give_sign_of_life(self) -> None:
        """A space before the answer keeps the shim from giving up on a long save, and starting it over."""
        if time.monotonic() - self.last_sign > RESIDENT_WAIT_SECONDS / 5:
            self.last_sign = time.monotonic()
            with suppress(OSError):
                self.wfile.write(b" ")


class _Server(socketserver.ThreadingUnixStreamServer):
    """Closing it waits for the calls that are under way."""

    request_queue_size = 128
    timeout = _POLL_SECONDS

    def __init__(self, home: Home) -> None:
        # One thread is plenty for these matrices, and more would spin while the host waits.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from safety.senses.senses import Senses

        self.home, self.senses = home, Senses(home)
        self.keeper = Keeper(home, Watchers(), KeptConnection())
        self.hook = Hook(home, self.senses, self.keeper)
        # Loads the parsers before the first real call.
        Guard(home.root).check_command("python -c 1; node -e 1; psql -c 'update t set a = 1 where b'")
        self.senses.refresh(may_save=True)
        with suppress(FileNotFoundError):
            os.unlink(SOCKET_NAME)
        super().__init__(SOCKET_NAME, _Handler)
        os.chmod(SOCKET_NAME, 0o600)

    def accepts(self, connection: socket.socket) -> bool:
        return True

    def should_leave(self) -> bool:
        return False

    def run(self, on_ready: Callable[[], None]) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with self, suppress(KeyboardInterrupt, FileNotFoundError):
            try:
                on_ready()
                while not self.should_leave():
                    self.handle_request()
            finally:
                os.unlink(SOCKET_NAME)


class _SelfStartedServer(_Server):
    """Nobody supervises it, so it knows when to leave."""

    def __init__(self, home: Home, idle_seconds: float) -> None:
        self._lease = version_of(autostart.lease_path(home))
        super().__init__(home)
        self._idle_seconds, self._confinement = idle_seconds, own_confinement()
        self._last_call = self._code_checked_at = time.monotonic()
        self._is_too_confined = False
        # In a checkout, an upgrade is no more than a change of these files.
        ours = (module for name, module in sys.modules.items() if name.startswith(("safety.", "storage.")))
        self._code = {module.__file__: version_of(module.__file__) for module in ours if module.__file__}

    def accepts(self, connection: socket.socket) -> bool:
        """A caller that sees another disk judges alone. For one that is less confined, we make way."""
        own = self._confinement
        if (theirs := confinement_of_peer(connection, own)) == own:
            self._last_call = time.monotonic()
        self._is_too_confined |= own.is_restricted and not theirs.is_restricted
        return theirs == own

    def should_leave(self) -> bool:
        is_dismissed = self._lease is None or version_of(autostart.lease_path(self.home)) != self._lease
        is_idle = time.monotonic() - self._last_call > self._idle_seconds
        return is_dismissed or is_idle or self._is_too_confined or self._is_outdated()

    def _is_outdated(self) -> bool:
        if time.monotonic() - self._code_checked_at < _CODE_POLL_SECONDS:
            return False
        self._code_checked_at = time.monotonic()
        has_changed = any(version_of(path) != version for path, version in self._code.items())
        return has_changed or resident_is_outdated(self.home.root)


def serve(home: Home, on_ready: Callable[[], None] = lambda: None) -> None:
    """Runs until it is interrupted or terminated. It takes over from a resident that the hook started."""
    held = lock(home, "guard", wait_seconds=0.1)
    while not held.is_locked:
        autostart.dismiss(home)
        try:
            held.acquire()
        except Timeout:
            if not autostart.is_self_started(home):
                raise IntrusiveError(f"The guard is already being served for {home.root}.") from None
    try:
        with chdir(home.folder("run")):
            _Server(home).run(on_ready)
    finally:
        held.release()


def serve_while_needed(home: Home, cwd: str, idle_seconds: float = autostart.IDLE_SECONDS) -> None:
    """For the process that `autostart.start` spawns, which holds the lock. Calls will come from `cwd`."""
    os.chdir(home.path("run"))
    server = _SelfStartedServer(home, idle_seconds)
    prepare = threading.Thread(
        target=server.keeper.prepare, args=[cwd, agent_environment(os.environ)], daemon=True
    )
    server.run(on_ready=prepare.start)
    # After a failure the lease stays, which holds off the next attempt.
    with suppress(FileNotFoundError):
        os.unlink(os.path.basename(autostart.lease_path(home)))


def is_listening(home: Home) -> bool:
    with suppress(OSError), chdir(home.path("run")), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(SOCKET_NAME)
        probe.sendall(_PING)
        probe.shutdown(socket.SHUT_WR)
        return bool(probe.recv(1))
    return False


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_while_needed(Home.locate(), sys.argv[1])
    else:
        serve(Home.locate())

"""The long-running guard, which spares each tool call the cost of loading the rules."""

import os
import signal
import socket
import socketserver
import time
from collections.abc import Callable
from contextlib import chdir, suppress

from safety.guard import Guard
from safety.hook import MAX_PAYLOAD_BYTES, Hook
from safety.hosts import COMMON_DIALECT
from safety.shim import RESIDENT_WAIT_SECONDS, SOCKET_NAME, pack_request
from safety.undo.keeper import Keeper
from safety.undo.watching import Watchers
from storage.errors import IntrusiveError
from storage.home import Home
from storage.locks import is_held, lock
from storage.undo.kept import KeptConnection

_IDLE_CLIENT_SECONDS = 10
# Lets the shim finish before the work that follows an answer competes with it for a core.
_YIELD_SECONDS = 0.002


def serve(home: Home, on_ready: Callable[[], None] = lambda: None) -> None:
    """Runs until it is interrupted or terminated."""
    # One thread is plenty for these matrices, and more would spin while the host waits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from safety.senses.senses import Senses

    senses = Senses(home)
    hook = Hook(home, senses, Keeper(home, Watchers(), KeptConnection()))

    class Handler(socketserver.StreamRequestHandler):
        timeout = _IDLE_CLIENT_SECONDS

        def handle(self) -> None:
            # On any fault the shim gets no answer, and judges the call itself.
            with suppress(OSError, ValueError):
                message = self.rfile.read(MAX_PAYLOAD_BYTES + 100_000)
                self.last_sign = time.monotonic()
                reply = hook.reply_to(message, self.give_sign_of_life)
                self.wfile.write(reply.encoded())
                self.request.shutdown(socket.SHUT_WR)
                time.sleep(_YIELD_SECONDS)
                senses.refresh(may_save=True)
                reply.afterwards()

        def give_sign_of_life(self) -> None:
            """A space before the answer keeps the shim from giving up on a long save, and starting it over."""
            if time.monotonic() - self.last_sign > RESIDENT_WAIT_SECONDS / 5:
                self.last_sign = time.monotonic()
                with suppress(OSError):
                    self.wfile.write(b" ")

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 128

    if is_held(home, "guard"):
        raise IntrusiveError(f"The guard is already being served for {home.root}.")
    with lock(home, "guard"), chdir(home.folder("run")):
        # Loads the parsers before the first real call.
        Guard(home.root).check_command("python -c 1; node -e 1; psql -c 'update t set a = 1 where b'")
        senses.refresh(may_save=True)
        with suppress(FileNotFoundError):
            os.unlink(SOCKET_NAME)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with Server(SOCKET_NAME, Handler) as server, suppress(KeyboardInterrupt):
            os.chmod(SOCKET_NAME, 0o600)
            on_ready()
            server.serve_forever(poll_interval=60)
        os.unlink(SOCKET_NAME)


def is_listening(home: Home) -> bool:
    with suppress(OSError), chdir(home.path("run")), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(SOCKET_NAME)
        probe.sendall(pack_request(COMMON_DIALECT, b"", {}, b'{"hook_event_name": "Ping"}'))
        probe.shutdown(socket.SHUT_WR)
        return bool(probe.recv(1))
    return False


if __name__ == "__main__":
    serve(Home.locate())

"""How a call gets from the shim to the resident and back. The plugins speak this too, in hosts/plugin_client.mjs.

Every call loads this module, so it imports only what is built into Python.
"""

import _socket
import posix
import sys

RESIDENT_WAIT_SECONDS = 1.5
# Under -S, sys.prefix may be that of the Python from which the environment was made.
PREFIX = sys.executable.rsplit("/", 2)[0]
# The wheel puts a copy of the shim here, so the folder's time is that of the last install.
SHARED_FOLDER = f"{PREFIX}/share/intrusive-thoughts/safety"
# Follows the host's name for hooks that are not about to run a tool, and so must never stop anything.
ADVISORY = ":advisory"
SOCKET_NAME = "guard.sock"
VARIABLES = (b"INTRUSIVE_SESSION", b"HOME", b"TMPDIR", b"USER")


def pack_request(
    host: str, cwd: bytes, environ: dict[bytes, bytes], payload: bytes, known_id: str = ""
) -> bytes:
    # The id is made here, so that a decision is logged once even if both we and a slow resident judge it.
    header = [host.encode(), (known_id or posix.urandom(12).hex()).encode(), cwd]
    return b"\0".join([*header, *[environ.get(name, b"") for name in VARIABLES], payload])


def unpack_request(message: bytes) -> tuple[str, str, str, dict[str, str], bytes]:
    """The host, the decision's id, the folder, the variables and the payload."""
    *fields, payload = message.split(b"\0", 3 + len(VARIABLES))
    host, decision_id, cwd, *values = [field.decode(errors="replace") for field in fields]
    return host, decision_id, cwd, dict(zip(map(bytes.decode, VARIABLES), values, strict=True)), payload


def pack_reply(stdout: str, stderr: str) -> bytes:
    """Each part is ended, so that a reply which was cut short cannot pass for a whole one."""
    return f"{stdout}\0{stderr}\0".encode(errors="replace")


def unpack_reply(reply: bytes) -> tuple[bytes, bytes]:
    stdout, stderr, _ = reply.split(b"\0")
    return stdout.lstrip(), stderr


def resident_is_outdated(home: str) -> bool:
    """One from before an upgrade has the old rules, and may have lost the files that it loads on demand."""
    try:
        return posix.stat(SHARED_FOLDER).st_mtime > posix.stat(f"{home}/run/{SOCKET_NAME}").st_mtime
    except OSError:
        return False


def ask_resident(home: str, message: bytes) -> bytes:
    if resident_is_outdated(home):
        raise ConnectionError
    # By a relative name, because a socket's path is limited to about 100 bytes.
    posix.chdir(f"{home}/run")
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(RESIDENT_WAIT_SECONDS)
    connection.connect(SOCKET_NAME)
    connection.sendall(message)
    connection.shutdown(_socket.SHUT_WR)
    return b"".join(iter(lambda: connection.recv(65536), b""))


def judge_here(home: str, message: bytes) -> bytes:
    import gc

    gc.disable()
    # By name, as an entry point: only the shim comes here, and this module stays below all that imports it.
    reply: bytes = __import__("safety.hook").hook.respond_once(home, message)
    return reply


def relay(payload: bytes, host: str, home: str, tried_as: str = "") -> tuple[bytes, bytes]:
    """What to print on stdout and stderr. A plugin that has asked the resident in vain gives the id that it used."""
    try:
        cwd = posix.getcwdb()
    except OSError:
        cwd = b"/"
    message = pack_request(host, cwd, posix.environ, payload, tried_as)
    try:
        return unpack_reply((judge_here if tried_as else ask_resident)(home, message))
    except (OSError, ValueError):
        return unpack_reply(judge_here(home, message))

"""What a host runs before each tool: `python -I -S shim.py HOST HOME`, with the payload on stdin.

This file is compiled afresh on every call, so it is short and imports only what is built into Python.
It therefore holds both halves of the protocol, and the rest of the guard imports them from here.
The plugins speak it too, in hosts/plugin_client.mjs.
"""

import _socket
import posix
import sys

RESIDENT_WAIT_SECONDS = 1.5
# Under -S, sys.prefix may be that of the Python from which the environment was made.
PREFIX = sys.executable.rsplit("/", 2)[0]
# The wheel puts a copy of this file here, so the folder's time is that of the last install.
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
    import os

    gc.disable()
    # -S left out the environment's packages. Naming their folder costs less than running `site`.
    packages = f"{PREFIX}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    sys.path += [os.path.dirname(os.path.dirname(__file__)), packages]
    if not os.path.isdir(f"{packages}/tree_sitter"):
        __import__("site").main()
    # By name, as an entry point: only the script comes here, and the module stays below all that imports it.
    reply: bytes = __import__("safety.hook").hook.respond_once(home, message)
    return reply


def is_enforcing(home: str) -> bool:
    try:
        with open(f"{home}/guard/policy.json", "rb") as snapshot:
            return b'"enforcing": true' in snapshot.read()
    except OSError:
        return False


def main(host: str, home: str, tried_as: str = "") -> int:
    """A plugin that has already asked the resident in vain gives the id under which it did."""
    try:
        try:
            cwd = posix.getcwdb()
        except OSError:
            cwd = b"/"
        message = pack_request(host, cwd, posix.environ, sys.stdin.buffer.read(), tried_as)
        try:
            out, err = unpack_reply((judge_here if tried_as else ask_resident)(home, message))
        except (OSError, ValueError):
            out, err = unpack_reply(judge_here(home, message))
    except Exception as error:
        out = b"{}"
        import shlex

        doctor = f"INTRUSIVE_HOME={shlex.quote(home)} {shlex.quote(f'{PREFIX}/bin/intrusive')} doctor"
        err = f"The Intrusive Thoughts guard failed ({type(error).__name__}). Run `{doctor}`.".encode()
        if not host.endswith(ADVISORY) and (posix.environ.get(b"INTRUSIVE_SESSION") or is_enforcing(home)):
            posix.write(2, err)
            return 2  # The one refusal that every host understands.
    posix.write(1, out + b"\n")
    posix.write(2, err)
    return 0


if __name__ == "__main__":
    # Python's orderly shutdown would take longer than the judgement did.
    posix._exit(main(*sys.argv[1:4]))

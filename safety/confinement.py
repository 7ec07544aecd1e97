"""Whether two processes have the same view of the disk. A resident inherits the sandbox of the host that started it."""

import os
import socket
import struct
import sys
from typing import NamedTuple


class Confinement(NamedTuple):
    mounts: str = ""
    # Landlock, seccomp and bubblewrap all need the process to give up new privileges.
    is_restricted: bool = False


def own_confinement() -> Confinement:
    try:
        return Confinement(os.readlink("/proc/self/ns/mnt"), _is_restricted("self"))
    except OSError:
        return Confinement()


def confinement_of_peer(connection: socket.socket, own: Confinement) -> Confinement:
    """As far as it differs from ours in a way that matters. Raises OSError if the peer cannot be seen."""
    if sys.platform != "linux" or not own.mounts:
        return own
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    pid = struct.unpack("3i", credentials)[0]
    # An unrestricted resident can do all that a restricted caller could.
    is_restricted = own.is_restricted and _is_restricted(pid)
    return Confinement(os.readlink(f"/proc/{pid}/ns/mnt"), is_restricted)


def _is_restricted(pid: int | str) -> bool:
    with open(f"/proc/{pid}/status", "rb") as status:
        return b"NoNewPrivs:\t1" in status.read()

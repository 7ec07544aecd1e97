"""Whose sockets listen on a Linux machine: a confined command's, or someone else's."""

import os
from collections.abc import Iterator
from contextlib import suppress

# By protocol, the state of a socket that anyone can reach.
_OPEN = {"tcp": "0A", "udp": "07"}


def on_port(port: int, protocol: str, process: int | str = "self") -> set[str]:
    """The inodes of those sockets, in that process's network."""
    found = set()
    for table in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/{process}/net/{table}", encoding="ascii") as file:
            rows = (line.split() for line in file if f":{port:04X} " in line)
            found |= {row[9] for row in rows if row[3] == _OPEN[protocol] and int(row[1][-4:], 16) == port}
    return found


def on_abstract_name(name: bytes) -> set[str]:
    """Connections that a server has not accepted yet are listed too, with no inode."""
    shown = b"@" + name.replace(b"\0", b"@").rstrip(b"@")
    with open("/proc/net/unix", "rb") as file:
        rows = [line.rstrip(b"@\n").split(None, 7) for line in file]
    return {row[6].decode() for row in rows if row[7:] == [shown]} - {"0"}


class OwnSockets:
    """Those that this process's descendants hold."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def include(self, inodes: set[str]) -> bool:
        if not inodes <= self._known:
            self._known = {inode for pid in _descendants() for inode in _sockets_of(pid)}
        return inodes <= self._known


def _descendants() -> list[str]:
    children: dict[str, list[str]] = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
            children.setdefault(file.read().rpartition(b")")[2].split()[1].decode(), []).append(pid)
    found = children.pop(str(os.getpid()), [])
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found


def _sockets_of(pid: str) -> Iterator[str]:
    with suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if (target := os.readlink(f"/proc/{pid}/fd/{fd}")).startswith("socket:["):
                    yield target[8:-1]

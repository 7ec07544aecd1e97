"""Decides where a confined command may connect on Linux, and notes what it was refused.

Landlock knows ports but not addresses, and bubblewrap's network is all or nothing. Neither says what was tried.
"""

import ctypes
import errno
import os
import select
import socket
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from world.sandbox.seccomp import Connect, hold_connects

_DNS_PORT = 53
_MAX_NOTED = 20
_PR_SET_CHILD_SUBREAPER = 36
# The C library tries these by itself, and does without them.
_OPTIONAL_SOCKETS = ("nscd", "/systemd/", "/dev/log", "/sss/")


def listening_ports(process: int | str = "self") -> set[int]:
    """In that process's network, for TCP and UDP."""
    ports = set()
    for table, state in (("tcp", "0A"), ("tcp6", "0A"), ("udp", "07"), ("udp6", "07")):
        with suppress(FileNotFoundError), open(f"/proc/{process}/net/{table}", encoding="ascii") as file:
            ports |= {int(row[1][-4:], 16) for row in map(str.split, file) if row[3] == state}
    return ports


def _abstract_sockets() -> set[bytes]:
    with open("/proc/net/unix", "rb") as file:
        return {line.rstrip(b"\n").partition(b" @")[2].rstrip(b"@") for line in file}


def _is_this_machine(address: IPv4Address | IPv6Address) -> bool:
    """Only an address of its own can be bound."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as trial:
        trial.bind((str(address), 0))
        return not address.is_multicast
    return address.is_loopback


def _name_in(query: bytes) -> str:
    labels, at = [], 12
    while at < len(query) and query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("ascii", "replace"))
        at += 1 + query[at]
    return ".".join(labels)


class Watch:
    def __init__(
        self, log: str, may_download: bool, has_own_network: bool, ports: list[int], folders: list[str]
    ) -> None:
        """`ports` are this machine's that it may reach. Sockets in `folders` are the command's own."""
        self._log, self._may_download, self._has_own_network = log, may_download, has_own_network
        self._ports, self._folders = ports, tuple(os.path.join(folder, "") for folder in folders)
        # What listens before the command starts is the user's.
        self._users_ports, self._users_sockets = listening_ports(), _abstract_sockets()
        self._noted: set[str] = set()
        self._lookups: dict[int, socket.socket] = {}
        self._events = select.poll()

    def run(self, listener: int, child: int) -> int:
        """Until the child ends. Returns its exit code."""
        self._events.register(listener, select.POLLIN)
        self._events.register(ended := os.pidfd_open(child), select.POLLIN)
        while True:
            for fd, event in self._events.poll(1000):
                with suppress(OSError):
                    if fd in self._lookups:
                        self._note_lookup(fd)
                    elif fd != ended and event & select.POLLIN:
                        self._answer(Connect.next_on(listener))
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == child:
                    code = os.waitstatus_to_exitcode(reaped[1])
                    return code if code >= 0 else 128 - code

    def _answer(self, call: Connect) -> None:
        try:
            raw = call.address()
            family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4], "big")
            if family == socket.AF_INET:
                self._to_address(call, IPv4Address(raw[4:8]), port)
            elif family == socket.AF_INET6:
                self._to_address(call, (address := IPv6Address(raw[8:24])).ipv4_mapped or address, port)
            elif family == socket.AF_UNIX:
                self._to_socket(call, raw[2:])
            elif family in (socket.AF_UNSPEC, socket.AF_NETLINK):
                call.proceed()
            else:
                call.fail(errno.EACCES)
        except (OSError, ValueError, OverflowError):
            call.fail(errno.EACCES)

    def _to_address(self, call: Connect, address: IPv4Address | IPv6Address, port: int) -> None:
        if port == _DNS_PORT:
            return call.proceed() if self._may_download else self._take_lookup(call)
        if not _is_this_machine(address):
            # A cloud hands out the machine's credentials at a link-local address.
            if self._may_download and not address.is_link_local:
                return call.proceed()
            self._note(str(address))
            return call.fail(errno.ENETUNREACH)
        if port in self._ports:
            if self._has_own_network:
                with suppress(OSError), socket.create_connection((str(address), port), 5) as outside:
                    outside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    return call.succeed_with(outside)
        elif port in self._users_ports and not (self._has_own_network and port in listening_ports(call.pid)):
            self._note(f"localhost:{port}")
            return call.fail(errno.ECONNREFUSED)
        return call.proceed()

    def _to_socket(self, call: Connect, name: bytes) -> None:
        if name.startswith(b"\0"):
            is_users = name[1:].rstrip(b"\0").replace(b"\0", b"@") in self._users_sockets
            return call.fail(errno.ECONNREFUSED) if is_users and not self._has_own_network else call.proceed()
        given = os.fsdecode(name.partition(b"\0")[0]).replace("/proc/self/", f"/proc/{call.pid}/")
        path = os.path.realpath(os.path.join(f"/proc/{call.pid}/cwd", given))
        if path.startswith(self._folders):
            return call.proceed()
        if os.path.exists(path) and not any(part in path for part in _OPTIONAL_SOCKETS):
            self._note(path)
        return call.fail(errno.ENOENT)

    def _take_lookup(self, call: Connect) -> None:
        """The query comes to us, since only it has the host's name. It gets no answer."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            call.succeed_with(theirs)
        self._lookups[ours.fileno()] = ours
        self._events.register(ours, select.POLLIN)

    def _note_lookup(self, fd: int) -> None:
        self._events.unregister(fd)
        with self._lookups.pop(fd) as ours:
            name = _name_in(ours.recv(512))
        # The resolver tries a name again with each search domain after it.
        if name and not any(name.startswith(f"{known}.") for known in self._noted):
            self._note(name)

    def _note(self, destination: str) -> None:
        if destination not in self._noted and len(self._noted) < _MAX_NOTED:
            self._noted.add(destination)
            with open(self._log, "ab") as file:
                file.write(os.fsencode(destination) + b"\0")


def watch_child(
    log: str, may_download: bool, has_own_network: bool, ports: list[int], folders: list[str]
) -> None:
    """Forks, and returns only in the child. The parent answers its connects, and exits as it does."""
    watch, (ours, theirs) = Watch(log, may_download, has_own_network, ports, folders), socket.socketpair()
    # Only an ancestor may read the address out of a process, so daemons must stay our descendants.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (child := os.fork()):
        socket.send_fds(theirs, [b"."], [listener := hold_connects()])
        os.close(listener)
        return
    theirs.close()
    if not (received := socket.recv_fds(ours, 1, 1)[1]):
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit(watch.run(received[0], child))

"""Decides where a confined command may connect and send on Linux, and notes what it was refused.

Landlock knows ports but not addresses, and bubblewrap's network is all or nothing. Neither says what was tried.
"""

import errno
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from world.keeper import adopt_orphans
from world.sandbox import listeners
from world.sandbox.seccomp import Call, hold_calls

# An error's number, or a socket to put in the place of the caller's.
Answer = int | socket.socket
_PROCEED = 0
_DNS_PORT = 53
_MAX_NOTED = 20
# The C library tries these by itself, and does without them.
_OPTIONAL_SOCKETS = ("nscd", "/systemd/", "/dev/log", "/sss/")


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
        self._own = listeners.OwnSockets()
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
                        self._answer(Call.next_on(listener))
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == child:
                    code = os.waitstatus_to_exitcode(reaped[1])
                    return code if code >= 0 else 128 - code

    def _answer(self, call: Call) -> None:
        try:
            answer = next(filter(None, (self._judge(call, raw) for raw in call.addresses())), _PROCEED)
        except (OSError, ValueError, OverflowError, struct.error):
            answer = errno.EACCES
        if isinstance(answer, socket.socket):
            with answer:
                call.succeed_with(answer)
        elif answer:
            call.fail(answer)
        else:
            call.proceed()

    def _judge(self, call: Call, raw: bytes) -> Answer:
        family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4], "big")
        # With no family, a connect only disconnects, but a datagram is sent all the same.
        if family == socket.AF_INET or (family == socket.AF_UNSPEC and not call.is_connect):
            return self._to_address(call, IPv4Address(raw[4:8]), port)
        if family == socket.AF_INET6:
            return self._to_address(call, (address := IPv6Address(raw[8:24])).ipv4_mapped or address, port)
        if family == socket.AF_UNIX:
            return self._to_socket(call, raw[2:])
        return _PROCEED if family in (socket.AF_UNSPEC, socket.AF_NETLINK) else errno.EACCES

    def _to_address(self, call: Call, address: IPv4Address | IPv6Address, port: int) -> Answer:
        if port == _DNS_PORT:
            if self._may_download:
                return _PROCEED
            return self._take_lookup() if call.is_connect else errno.ENETUNREACH
        if not _is_this_machine(address):
            # A cloud hands out the machine's credentials at a link-local address.
            if self._may_download and not address.is_link_local:
                return _PROCEED
            self._note(str(address))
            return errno.ENETUNREACH
        if port in self._ports:
            if self._has_own_network:
                with suppress(OSError):
                    outside = socket.create_connection((str(address), port), 5)
                    outside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    return outside
        elif not self._own.include(listeners.on_port(port, protocol := call.protocol())):
            if not (self._has_own_network and listeners.on_port(port, protocol, call.pid)):
                self._note(f"localhost:{port}")
                return errno.ECONNREFUSED
        return _PROCEED

    def _to_socket(self, call: Call, name: bytes) -> Answer:
        if name.startswith(b"\0"):
            is_own = self._has_own_network or self._own.include(listeners.on_abstract_name(name[1:]))
            return _PROCEED if is_own else errno.ECONNREFUSED
        given = os.fsdecode(name.partition(b"\0")[0]).replace("/proc/self/", f"/proc/{call.pid}/")
        path = os.path.realpath(os.path.join(f"/proc/{call.pid}/cwd", given))
        if path.startswith(self._folders):
            return _PROCEED
        if os.path.exists(path) and not any(part in path for part in _OPTIONAL_SOCKETS):
            self._note(path)
        return errno.ENOENT

    def _take_lookup(self) -> socket.socket:
        """The query comes to us, since only it has the host's name. It gets no answer."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._lookups[ours.fileno()] = ours
        self._events.register(ours, select.POLLIN)
        return theirs

    def _note_lookup(self, fd: int) -> None:
        self._events.unregister(fd)
        with self._lookups.pop(fd) as ours:
            name = _name_in(ours.recv(512))
        # The resolver tries a name again with each search domain after it.
        is_repeated = any(name.startswith(f"{known}.") for known in self._noted)
        # A server asks for the name of its own address, and does without.
        if name and not is_repeated and not name.endswith(".arpa"):
            self._note(name)

    def _note(self, destination: str) -> None:
        if destination not in self._noted and len(self._noted) < _MAX_NOTED:
            self._noted.add(destination)
            with open(self._log, "ab") as file:
                file.write(os.fsencode(destination) + b"\0")


def watch_child(
    log: str, may_download: bool, has_own_network: bool, ports: list[int], folders: list[str]
) -> None:
    """Forks, and returns only in the child. The parent answers its calls, and exits as it does."""
    watch, (ours, theirs) = Watch(log, may_download, has_own_network, ports, folders), socket.socketpair()
    # Only an ancestor may read the address out of a process, so daemons must stay our descendants.
    adopt_orphans()
    if not (child := os.fork()):
        # In a network of its own, a datagram can reach nothing.
        hold_calls(theirs, with_sends=not has_own_network)
        return
    theirs.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command.
    if not (received := socket.recv_fds(ours, 1, 1)[1]):
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit(watch.run(received[0], child))

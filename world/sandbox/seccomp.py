"""Linux's seccomp notifications: the kernel holds each call that names an address until we have answered it."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import threading
from queue import SimpleQueue
from typing import NamedTuple

# By processor: the kernel's name for it, and the numbers of seccomp, ioctl, connect, sendto, sendmsg and sendmmsg.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 317, 16, 42, 44, 46, 307),
    "aarch64": (0xC00000B7, 277, 29, 203, 206, 211, 269),
}
_IO_URING_SETUP = 425
# TIOCSTI and TIOCLINUX, with which a program could type a command for the user's shell.
_TYPING = (0x5412, 0x541C)
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_RECEIVE, _SEND, _ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER, _NEW_LISTENER = 38, 1, 8
# Where a filter finds the call's number, the processor, and two of the arguments.
_NUMBER, _PROCESSOR, _SECOND_ARGUMENT, _SIXTH_ARGUMENT = 0, 4, 24, 56
_LONGEST_ADDRESS, _HEADER_BYTES, _MOST_MESSAGES = 128, 64, 1024


def hold_calls(watcher: socket.socket, *, with_sends: bool) -> None:
    """From now on, in this thread and all that it starts. Sends `watcher` the descriptor on which they are answered."""
    # That sending would itself be held, were it not done by a thread from before.
    made = SimpleQueue[int]()
    sender = threading.Thread(target=lambda: socket.send_fds(watcher, [b"."], [made.get()]), daemon=True)
    sender.start()
    made.put(listener := _install_filter(with_sends))
    sender.join()
    os.close(listener)


def _install_filter(with_sends: bool) -> int:
    if (machine := os.uname().machine) not in _SYSTEM_CALLS:
        raise OSError(f"connections cannot be watched on {machine}")
    architecture, seccomp, ioctl, connect, sendto, *send_messages = _SYSTEM_CALLS[machine]
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    program = [(_LOAD, 0, 0, _PROCESSOR), (_JUMP_IF_EQUAL, 1, 0, architecture), allow, (_LOAD, 0, 0, _NUMBER)]
    # io_uring could connect without the system call. Its users fall back when it is missing.
    program += [(_JUMP_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    on_ioctl = [(_LOAD, 0, 0, _SECOND_ARGUMENT)]
    for request in _TYPING:
        on_ioctl += [(_JUMP_IF_EQUAL, 0, 1, request), (_RETURN, 0, 0, _FAIL | errno.EPERM)]
    program += [(_JUMP_IF_EQUAL, 0, len(on_ioctl) + 1, ioctl), *on_ioctl, allow]
    for number in (connect, *(send_messages if with_sends else ())):
        program += [(_JUMP_IF_EQUAL, 0, 1, number), notify]
    if with_sends:
        # A plain send() is a sendto() with an address of no length, and need not wait.
        program += [(_JUMP_IF_EQUAL, 0, 3, sendto), (_LOAD, 0, 0, _SIXTH_ARGUMENT)]
        program += [(_JUMP_IF_EQUAL, 1, 0, 0), notify]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    if (listener := int(libc.syscall(seccomp, _SET_MODE_FILTER, _NEW_LISTENER, header))) < 0:
        raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")
    return listener


class Call(NamedTuple):
    """One held call. Its methods raise OSError if the caller has gone meanwhile."""

    listener: int
    id: int
    pid: int
    number: int
    arguments: tuple[int, ...]

    @classmethod
    def next_on(cls, listener: int) -> "Call":
        fcntl.ioctl(listener, _RECEIVE, notice := bytearray(80))
        call, pid, number, *arguments = struct.unpack_from("QI4xi12x6Q", notice)
        return cls(listener, call, pid, number, tuple(arguments))

    @property
    def fd(self) -> int:
        return ctypes.c_int(self.arguments[0]).value

    @property
    def is_connect(self) -> bool:
        return self.number == _SYSTEM_CALLS[os.uname().machine][3]

    def protocol(self) -> str:
        return (
            "udp"
            if b"UDP" in os.getxattr(f"/proc/{self.pid}/fd/{self.fd}", "system.sockprotoname")
            else "tcp"
        )

    def addresses(self) -> list[bytes]:
        """Each raw sockaddr that it names."""
        connect, sendto, sendmsg, _ = _SYSTEM_CALLS[os.uname().machine][3:]
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as file:
            memory = file.fileno()
            if self.number in (connect, sendto):
                places = [self.arguments[1:3] if self.number == connect else self.arguments[4:6]]
            else:
                count = 1 if self.number == sendmsg else min(self.arguments[2], _MOST_MESSAGES)
                starts = range(self.arguments[1], self.arguments[1] + count * _HEADER_BYTES, _HEADER_BYTES)
                places = [struct.unpack("QI", os.pread(memory, 12, start)) for start in starts]
            return [
                os.pread(memory, min(length, _LONGEST_ADDRESS), at) for at, length in places if at and length
            ]

    def proceed(self) -> None:
        fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self.id, 0, 0, 1))

    def fail(self, number: int) -> None:
        fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self.id, 0, -number, 0))

    def succeed_with(self, connected: socket.socket) -> None:
        """Puts our socket in the place of the caller's."""
        with open(f"/proc/{self.pid}/fdinfo/{self.fd}", "rb") as file:
            flags = int(file.read().split(b"flags:")[1].split()[0], 8)
        connected.setblocking(not flags & os.O_NONBLOCK)
        request = struct.pack("QIIII", self.id, 1, connected.fileno(), self.fd, flags & os.O_CLOEXEC)
        fcntl.ioctl(self.listener, _ADD_FD, request)
        self.fail(0)

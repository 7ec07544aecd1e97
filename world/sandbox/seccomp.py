"""Linux's seccomp notifications: the kernel holds each connect() of a process tree until we have answered it."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from typing import NamedTuple

# By processor: the kernel's name for it, and the numbers of seccomp() and connect().
_SYSTEM_CALLS = {"x86_64": (0xC000003E, 317, 42), "aarch64": (0xC00000B7, 277, 203)}
_IO_URING_SETUP = 425
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_RECEIVE, _SEND, _ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER, _NEW_LISTENER = 38, 1, 8
_LONGEST_ADDRESS = 128


def hold_connects() -> int:
    """From now on, in this process and all that it starts. Returns the descriptor on which they are answered."""
    if (machine := os.uname().machine) not in _SYSTEM_CALLS:
        raise OSError(f"connections cannot be watched on {machine}")
    architecture, seccomp, connect = _SYSTEM_CALLS[machine]
    program = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, 5, architecture),
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 0, 1, connect),
        (_RETURN, 0, 0, _NOTIFY),
        # io_uring could connect without the system call. Its users fall back when it is missing.
        (_JUMP_IF_EQUAL, 0, 1, _IO_URING_SETUP),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    if (listener := int(libc.syscall(seccomp, _SET_MODE_FILTER, _NEW_LISTENER, header))) < 0:
        raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")
    return listener


class Connect(NamedTuple):
    """One held call. Its methods raise OSError if the caller has gone meanwhile."""

    listener: int
    id: int
    pid: int
    fd: int
    pointer: int
    length: int

    @classmethod
    def next_on(cls, listener: int) -> "Connect":
        fcntl.ioctl(listener, _RECEIVE, notice := bytearray(80))
        call, pid, fd, pointer, length = struct.unpack_from("QI20xi4xQI", notice)
        return cls(listener, call, pid, fd, pointer, length)

    def address(self) -> bytes:
        """The raw sockaddr."""
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), min(self.length, _LONGEST_ADDRESS), self.pointer)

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

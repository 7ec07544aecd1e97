"""The parent of one process tree: `python -m world.keeper LIFELINE_FD TAG PROGRAM...`. See `processes`."""

import ctypes
import os
import signal
import subprocess
import sys
import threading

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """Makes daemons that detach become our children. Returns whether the system can do that."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def keep(lifeline: int, tag: str, argv: list[str]) -> int:
    adopts = adopt_orphans()
    over, is_empty = threading.Event(), False
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=over.set).start())
    try:
        program = subprocess.Popen(argv, env={**os.environ, tag: "1"}, process_group=0)
    except OSError as error:
        print(f"cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    exit_code = 128 + signal.SIGTERM

    def reap() -> None:
        nonlocal exit_code, is_empty
        while (child := os.wait())[0] != program.pid:
            pass
        code = os.waitstatus_to_exitcode(child[1])
        exit_code = code if code >= 0 else 128 - code
        is_empty = adopts and not over.is_set() and not _has_children()
        over.set()

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        over.set()

    for watcher in (reap, watch_lifeline):
        threading.Thread(target=watcher, daemon=True).start()
    over.wait()
    own_exit_code = exit_code
    if is_empty:  # Our parent is still there, and looks for the tag by itself.
        return own_exit_code
    # Only now, since a keeper waits for weeks and these would double its memory.
    import psutil

    from world.processes import end_tree, in_session

    end_tree(tag, also=lambda: [*psutil.Process().children(recursive=True), *in_session(os.getpid())])
    return own_exit_code


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))

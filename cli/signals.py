"""Signals, for commands that must leave nothing behind."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def on_signals(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def leaving_cleanly() -> AbstractContextManager[None]:
    """A closed terminal or a kill unwinds as Ctrl-C does, and a second signal does not cut that short."""
    return on_signals(_leave, *_ENDINGS)


def ignore_endings() -> None:
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)


def _leave(number: int, _frame: object) -> None:
    ignore_endings()
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    sys.exit(128 + number)

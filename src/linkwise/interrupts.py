"""Ctrl-C on the command line.

Python acts on a signal only between steps of its own, so a compilation or a long library call
would keep the user waiting. The program lets the system end it instead, except while there is a
draft to remove.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_at_once: list[signal.Signals] = []
_received = signal.SIGINT


def stop_at_once() -> None:
    """From now on Ctrl-C ends the process, whatever it is doing."""
    import polars  # noqa: F401 - It sets a handler of its own as it loads, so it must come first.

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
            _at_once.append(number)


@contextmanager
def raising() -> Iterator[None]:
    """Within this, Ctrl-C is a ``KeyboardInterrupt`` again. Keep its steps short."""
    numbers = _at_once if threading.current_thread() is threading.main_thread() else []
    before = [signal.signal(number, _interrupt) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def end() -> NoReturn:
    """End as the signal would have, without waiting for the chunks that still run."""
    signal.signal(_received, signal.SIG_DFL)
    signal.raise_signal(_received)
    os._exit(128 + _received)


def _interrupt(number: int, frame: object) -> None:
    global _received
    _received = signal.Signals(number)
    raise KeyboardInterrupt

"""Notes and progress bars, on standard error."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from linkwise.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_LINES = 10.0

_quiet = False
_display = threading.Lock()
_hushed = ContextVar("hushed", default=False)


def _start_afresh() -> None:
    global _display
    _display = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def set_quiet(quiet: bool) -> None:
    """Silence notes and progress, or bring them back."""
    global _quiet
    _quiet = quiet


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    if not _quiet and not _hushed.get():
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def hushed() -> Iterator[None]:
    """Drop this thread's notes, for work whose advice the user could not follow."""
    token = _hushed.set(True)
    try:
        yield
    finally:
        _hushed.reset(token)


def aside(message: str) -> None:
    """A note that matters only if it comes from the outermost job."""
    if not _display.locked():
        note(message)


@contextmanager
def track(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Give a function that adds to the work done, and show progress if the work lasts.

    A terminal gets a bar and a log gets an occasional line. Only the outermost job shows.
    """
    if _quiet or not _display.acquire(blocking=False):
        yield lambda done: None
        return
    meter, held = _Meter(description, total), _display
    try:
        yield meter.advance
    finally:
        meter.close()
        held.release()


class _Meter:
    def __init__(self, description: str, total: float) -> None:
        self.description = printable(description)
        self.total = total
        self.done = 0.0
        self.terminal = sys.stderr.isatty()
        wait = _SECONDS_BEFORE_BAR if self.terminal else _SECONDS_BETWEEN_LINES
        self.due = time.monotonic() + wait
        self.bar: tuple[Progress, TaskID] | None = None

    def advance(self, done: float) -> None:
        self.done += done
        if time.monotonic() < self.due:
            return
        if self.terminal:
            self.bar = self.bar or self._open_bar()
            self.bar[0].update(self.bar[1], completed=self.done)
        else:
            note(f"{self.description}: {self.done / max(self.total, 1):.0%}")
            self.due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def _open_bar(self) -> "tuple[Progress, TaskID]":
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.start()
        bar.console.show_cursor()  # Ctrl-C leaves no time to bring it back.
        return bar, bar.add_task(escape(self.description), total=self.total)

    def close(self) -> None:
        if self.bar:
            self.bar[0].stop()

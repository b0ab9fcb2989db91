"""The one thread pool. Serial ``nogil`` kernels run on it in chunks.

Chunks give progress and a prompt Ctrl-C. How work is cut must never depend on the number of
threads, so that results do not either.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from linkwise import progress
from linkwise.errors import OptionError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_CHUNKS_AHEAD_PER_THREAD = 4


class _Shared:
    """What a process shares between callers. A forked child starts afresh."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pools: dict[int, ThreadPoolExecutor] = {}
        self.blas_holders = 0
        self.blas_limit = ExitStack()


_shared = _Shared()
_worker = threading.local()
_threads: int | None = None
_forked = False


def _start_afresh() -> None:
    global _shared, _forked
    _shared, _forked = _Shared(), True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def set_threads(threads: int | None) -> None:
    """Use this many threads from now on; ``None`` means every core that the process may use."""
    global _threads
    if threads is not None and threads < 1:
        raise OptionError(f"The number of threads must be at least 1, not {threads}.")
    _threads = threads


def forked() -> bool:
    """Whether this process is a fork, in which whatever uses Polars' thread pool would hang."""
    return _forked


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """:func:`set_threads` for the calls that this thread makes."""
    _worker.limit = threads
    try:
        yield
    finally:
        del _worker.limit


def thread_count() -> int:
    if chosen := getattr(_worker, "limit", _threads):
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(total: int, size: int) -> list[slice]:
    """``range(total)`` cut into slices of ``size``. There is always one, even if it is empty."""
    return [slice(start, min(start + size, total)) for start in range(0, max(total, 1), size)]


def map_chunks(
    work: Callable[[Chunk], Result], chunks: Sequence[Chunk], description: str, brief: bool = False
) -> Iterator[Result]:
    """Yield ``work(chunk)`` for each chunk, in order, running only a few ahead of the reader.

    Called from inside another chunk, it runs in that chunk's thread. So does a lone chunk that
    is ``brief``: too short to need progress or Ctrl-C.
    """
    if hasattr(_worker, "abandoned"):
        for chunk in chunks:
            checkpoint()
            yield work(chunk)
        return
    if brief and len(chunks) == 1:
        with single_blas():
            result = work(chunks[0])
        yield result
        return

    abandoned = threading.Event()

    def run(chunk: Chunk) -> Result:
        _worker.abandoned = abandoned
        checkpoint()
        return work(chunk)

    threads = thread_count()
    pool = _pool(threads)
    running: deque[Future[Result]] = deque()
    submitted = 0
    with single_blas(), progress.track(description, len(chunks)) as advance:
        try:
            while running or submitted < len(chunks):
                while submitted < len(chunks) and len(running) < threads * _CHUNKS_AHEAD_PER_THREAD:
                    running.append(pool.submit(run, chunks[submitted]))
                    submitted += 1
                while not running[0].done():
                    wait([running[0]], _POLL_SECONDS)
                    advance(0)
                advance(1)
                yield running.popleft().result()
        finally:
            abandoned.set()


def run_chunks(
    work: Callable[[Chunk], Result], chunks: Sequence[Chunk], description: str, brief: bool = False
) -> list[Result]:
    """The results of :func:`map_chunks`, as a list."""
    return list(map_chunks(work, chunks, description, brief))


def checkpoint() -> None:
    """Stop this chunk if nobody waits for it any more. A chunk that loops for long calls this."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


@contextmanager
def single_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its own threads would crowd ours and change the last digits."""
    shared = _shared
    with shared.lock:
        if not shared.blas_holders:
            shared.blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        shared.blas_holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.blas_holders -= 1
            if not shared.blas_holders:
                shared.blas_limit.close()


@functools.cache
def _blas() -> Any:
    # The controller sees only libraries that are loaded, and SciPy brings a BLAS of its own.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _pool(threads: int) -> ThreadPoolExecutor:
    with _shared.lock:
        if threads not in _shared.pools:
            _shared.pools[threads] = ThreadPoolExecutor(threads, thread_name_prefix="linkwise")
        return _shared.pools[threads]

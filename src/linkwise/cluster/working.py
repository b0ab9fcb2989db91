"""What a Dask worker runs: it keeps what it was sent, and works on chunks."""

import ctypes
import functools
import os
import platform
import threading
import time
import traceback
from collections.abc import Sequence
from typing import Any

from distributed import get_worker

from linkwise import threads
from linkwise.cluster.packing import pack, unpack

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_IDLE_SECONDS = 300.0
"""What no chunk has used for this long is forgotten, since a client may vanish without a word."""
_LATEST, _GRACE_SECONDS = 3, 5.0
"""A newcomer also pushes out all but the latest few, unless they are in use."""


class _Kept:
    """Bytes that become an object when a chunk first needs it."""

    def __init__(self, content: bytes) -> None:
        self._content: bytes | None = content
        self._lock = threading.Lock()
        self.last_used, self.users = time.monotonic(), 0

    def opened(self, parcels: dict[str, Any]) -> Any:
        with self._lock:
            if self._content is not None:
                self._value = unpack(self._content, parcels)
                self._content = None
        return self._value


_kept: dict[str, _Kept] = {}
_counting = threading.Lock()


def lacking(keys: Sequence[str]) -> list[str]:
    return [key for key in keys if key not in _kept]


def keep(key: str, content: bytes, dask_worker: Any) -> None:
    def expire() -> None:
        kept = _kept.get(key)
        if kept and (kept.users or time.monotonic() < kept.last_used + _IDLE_SECONDS):
            dask_worker.loop.call_later(_IDLE_SECONDS / 5, expire)
        else:
            drop(key)

    for old, kept in list(_kept.items())[:-_LATEST]:
        if not kept.users and time.monotonic() > kept.last_used + _GRACE_SECONDS:
            drop(old)
    _reuse_memory()
    _kept.setdefault(key, _Kept(content))
    expire()


@functools.cache
def _reuse_memory() -> None:
    """Dask has glibc hand back every freed array at once, so each chunk's scratch space would be
    paged in anew, which can double its time. These are the limits that glibc reaches by itself."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def drop(key: str) -> None:
    _kept.pop(key, None)


def run(keys: Sequence[str], batch: bytes) -> bytes | None:
    """The chunks' results, or an error, and their seconds; ``None`` if a key is lacking.

    The last key is the work's.
    """
    needed = [kept for key in keys if (kept := _kept.get(key))]
    if len(needed) < len(keys):
        return None
    _count(needed, 1)
    try:
        with threads.at_most(get_worker().state.nthreads), threads.single_blas():
            opened: dict[str, Any] = {}
            for key, kept in zip(keys, needed, strict=True):
                opened[key] = kept.opened(opened)
            start = time.monotonic()
            results = list(map(opened[keys[-1]], unpack(batch)))
            return pack((results, time.monotonic() - start))
    except Exception as error:  # It belongs to the caller, and is no fault of the cluster's.
        error.add_note(f"On a worker:\n{traceback.format_exc()}")
        return pack((error, 0))
    finally:
        _count(needed, -1)


def _count(needed: list[_Kept], users: int) -> None:
    with _counting:
        for kept in needed:
            kept.users, kept.last_used = kept.users + users, time.monotonic()

"""What a Dask worker runs: it keeps what it was sent, and works on one chunk at a time."""

import io
import pickle
import threading
import time
from collections.abc import Sequence
from typing import Any

import cloudpickle
from distributed import get_worker

from linkwise import threads

_IDLE_SECONDS = 300.0
"""What no chunk has used for this long is forgotten, since a client may vanish without a word."""


class _Kept:
    """Bytes that become an object when a chunk first needs it."""

    def __init__(self, content: bytes) -> None:
        self._content: bytes | None = content
        self._lock = threading.Lock()
        self.last_used, self.users = time.monotonic(), 0

    def opened(self, parcels: dict[str, Any]) -> Any:
        with self._lock:
            if self._content is not None:
                self._value = _Unpickler(self._content, parcels).load()
                self._content = None
        return self._value


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, parcels: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._parcels = parcels

    def persistent_load(self, key: str) -> Any:
        return self._parcels[key]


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

    _kept.setdefault(key, _Kept(content))
    expire()


def drop(key: str) -> None:
    _kept.pop(key, None)


def run(keys: Sequence[str], chunk: bytes) -> bytes | None:
    """The outcome of a chunk, or ``None`` if something is lacking. The last key is the work's."""
    needed = [kept for key in keys if (kept := _kept.get(key))]
    if len(needed) < len(keys):
        return None
    _count(needed, 1)
    try:
        with threads.at_most(get_worker().state.nthreads), threads.single_blas():
            opened: dict[str, Any] = {}
            for key, kept in zip(keys, needed, strict=True):
                opened[key] = kept.opened(opened)
            return cloudpickle.dumps((opened[keys[-1]](pickle.loads(chunk)), None))
    except Exception as error:  # It belongs to the caller, and is no fault of the cluster's.
        return cloudpickle.dumps((None, error))
    finally:
        _count(needed, -1)


def unpacked(outcome: bytes) -> Any:
    """The result in an outcome of :func:`run`, whose error it raises."""
    result, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return result


def _count(needed: list[_Kept], users: int) -> None:
    with _counting:
        for kept in needed:
            kept.users, kept.last_used = kept.users + users, time.monotonic()

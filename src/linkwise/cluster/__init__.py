"""The thread pool's chunks, run on a Dask cluster if the caller names one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from linkwise import threads
from linkwise.errors import OptionError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)


class Parcel:
    """Something large that never changes. A worker is sent it once, and keeps it between jobs."""

    def __init__(self) -> None:
        self.key = os.urandom(16).hex()


def connection(client: Any) -> AbstractContextManager[Any]:
    """A checked Dask client, from a client or a scheduler's address; ``None`` stays ``None``."""
    if client is None:
        return nullcontext()
    try:
        from linkwise.cluster.connecting import connected
    except ModuleNotFoundError as error:
        raise OptionError(
            f"A cluster needs Dask ({error}). Install it with: pip install 'linkwise[cluster]'"
        ) from None
    return connected(client)


@contextmanager
def using(client: Any) -> Iterator[None]:
    """Let :func:`spread` use this cluster, in this thread. ``None`` changes nothing."""
    with connection(client) as ready:
        token = _client.set(ready or _client.get())
        try:
            yield
        finally:
            _client.reset(token)


def in_use() -> bool:
    return _client.get() is not None


def spread(
    work: Callable[[Chunk], Result], chunks: Sequence[Chunk], description: str, brief: bool = False
) -> Iterator[Result]:
    """:func:`threads.map_chunks`, on the cluster if one is in use.

    ``work`` may be a closure, but then runs on copies: it must return all that it changes.
    """
    if not in_use():
        return threads.map_chunks(work, chunks, description, brief)
    from linkwise.cluster.dispatching import map_chunks

    return map_chunks(_client.get(), work, chunks, description)

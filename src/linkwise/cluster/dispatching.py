"""Chunks as Dask tasks.

A task carries its chunk and the keys of what it needs. Models and the work's closure go to each
worker directly and once. A worker that lacks one, because it is new or was restarted, says so in
place of a result, is sent it, and the chunk is run again.
"""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from linkwise import progress
from linkwise.cluster import Chunk, Result, working
from linkwise.cluster.connecting import worker_threads
from linkwise.cluster.packing import pack, unpack
from linkwise.errors import ClusterError

_CHUNKS_AHEAD_PER_THREAD = 8
_POLL_SECONDS = 0.25


class _Job:
    def __init__(self, client: Client, work: Callable[[Any], Any]) -> None:
        self.client, self.key = client, uuid.uuid4().hex
        self._parcels: dict[str, Any] = {}
        try:
            self._work = pack(work, self._parcels)
        except (pickle.PicklingError, TypeError) as error:
            raise ClusterError(f"This work cannot be sent to a cluster: {error}.") from error
        self.keys = [*self._parcels, self.key]

    def supply(self) -> None:
        """Send every worker what it lacks."""
        lacking = self.client.run(working.lacking, self.keys, on_error="ignore")
        for key in self.keys:
            if workers := [address for address, keys in lacking.items() if key in keys]:
                content = self._work if key == self.key else pack(self._parcels[key])
                self.client.run(working.keep, key, content, workers=workers, on_error="ignore")

    def submit(self, chunk: Any) -> "Future[Any]":
        name = f"linkwise-{uuid.uuid4().hex}"
        return self.client.submit(working.run, tuple(self.keys), pack(chunk), key=name)

    def close(self) -> None:
        if self.client.status == "running":
            with suppress(OSError):
                self.client.run(working.drop, self.key, on_error="ignore")


def map_chunks(
    client: Client, work: Callable[[Chunk], Result], chunks: Sequence[Chunk], description: str
) -> Iterator[Result]:
    """Yield ``work(chunk)`` for each chunk, in order, running only a few ahead of the reader."""
    job = _Job(client, work)
    running: deque[tuple[Chunk, Future[Any]]] = deque()
    submitted = 0
    try:
        with progress.track(description, len(chunks)) as advance:
            ahead = _room(client)
            job.supply()
            while running or submitted < len(chunks):
                while submitted < len(chunks) and len(running) < ahead:
                    running.append((chunks[submitted], job.submit(chunks[submitted])))
                    submitted += 1
                chunk, task = running[0]
                try:
                    outcome = _outcome(task)
                except TimeoutError:
                    ahead = _room(client)
                    advance(0)
                    continue
                if outcome is None:
                    job.supply()
                    running[0] = chunk, job.submit(chunk)
                    continue
                running.popleft()
                result, error = unpack(outcome)
                if error is not None:
                    raise error
                advance(1)
                yield result
    finally:
        running.clear()  # Dask cancels a task when nothing refers to it.
        job.close()


def _room(client: Client) -> int:
    try:
        return _CHUNKS_AHEAD_PER_THREAD * sum(worker_threads(client).values())
    except OSError as error:
        raise _lost(error) from None


def _outcome(task: "Future[Any]") -> bytes | None:
    try:
        return task.result(_POLL_SECONDS)
    except TimeoutError:
        raise
    except KilledWorker:
        raise ClusterError(
            "Several workers died on the same chunk, most likely for lack of memory. The graph "
            "and the model must fit in each worker: start fewer, with a higher --memory-limit."
        ) from None
    except (CancelledError, OSError) as error:
        raise _lost(error) from None


def _lost(error: BaseException) -> ClusterError:
    return ClusterError(
        f"The Dask scheduler was lost or dropped the job ({type(error).__name__}). Run it again."
    )

"""Chunks as Dask tasks.

A task carries a few chunks and the keys of what it needs. Models and the work's closure go to each
worker directly and once. A worker that lacks one, because it is new or was restarted, says so in
place of a result, is sent it, and the task is run again.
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

_TASKS_AHEAD_PER_THREAD = 6
_TASK_SECONDS, _TASK_BYTES, _MOST_GROWTH = 1.0, 1 << 25, 16
_POLL_SECONDS = 1.0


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

    def submit(self, batch: Sequence[Any]) -> "Future[Any]":
        name = f"linkwise-{uuid.uuid4().hex}"
        return self.client.submit(working.run, tuple(self.keys), pack(batch), key=name)

    def close(self) -> None:
        if self.client.status == "running":
            with suppress(OSError):
                self.client.run(working.drop, self.key, on_error="ignore")


class _Pace:
    """How many chunks share a task: enough to dwarf Dask's own work, yet leave no worker idle."""

    def __init__(self) -> None:
        self._most = 1

    def learn(self, chunks: int, seconds: float, size: int) -> None:
        growth = min(_TASK_SECONDS / max(seconds, 1e-6), _TASK_BYTES / size, _MOST_GROWTH)
        self._most = max(1, int(chunks * growth))

    def batch(self, left: int, threads: int) -> int:
        return max(1, min(self._most, left // (_TASKS_AHEAD_PER_THREAD * threads)))


def map_chunks(
    client: Client, work: Callable[[Chunk], Result], chunks: Sequence[Chunk], description: str
) -> Iterator[Result]:
    """Yield ``work(chunk)`` for each chunk, in order, running only a few ahead of the reader."""
    job, pace = _Job(client, work), _Pace()
    running: deque[tuple[Sequence[Chunk], Future[Any]]] = deque()
    submitted = 0
    try:
        with progress.track(description, len(chunks)) as advance:
            threads = _threads(client)
            job.supply()
            while running or submitted < len(chunks):
                while submitted < len(chunks) and len(running) < _TASKS_AHEAD_PER_THREAD * threads:
                    size = pace.batch(len(chunks) - submitted, threads)
                    batch = chunks[submitted : submitted + size]
                    running.append((batch, job.submit(batch)))
                    submitted += size
                batch, task = running[0]
                try:
                    outcome = _outcome(task)
                except TimeoutError:
                    threads = _threads(client)
                    advance(0)
                    continue
                if outcome is None:
                    job.supply()
                    running[0] = batch, job.submit(batch)
                    continue
                running.popleft()
                results, seconds = unpack(outcome)
                if isinstance(results, Exception):
                    raise results
                pace.learn(len(batch), seconds, len(outcome))
                advance(len(batch))
                yield from results
    finally:
        running.clear()  # Dask cancels a task when nothing refers to it.
        job.close()


def _threads(client: Client) -> int:
    try:
        return sum(worker_threads(client).values())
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

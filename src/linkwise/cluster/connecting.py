"""Reaching a scheduler, and checking that its workers can serve."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from distributed import Client

from linkwise import progress
from linkwise.errors import ClusterError, OptionError

_CONNECT_SECONDS = 4.0
_WORKER_SECONDS = 30.0
_POLL_SECONDS = 0.1


@contextmanager
def connected(client: Any) -> Iterator[Client]:
    """The user's own client, which stays open, or one for an address, which is closed after."""
    if isinstance(client, Client):
        _check(client)
        yield client
    elif isinstance(client, str) and client.strip():
        with _connect(client.strip()) as own:
            _check(own)
            yield own
    else:
        raise OptionError(
            "A cluster is a Dask client or the address of a scheduler, such as "
            f"tcp://127.0.0.1:8786, not {client!r}."
        )


def _connect(address: str) -> Client:
    """In a thread of its own, since Dask's time limit does not cover a server that stays silent."""
    outcome: Future[Client] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return outcome.result(_CONNECT_SECONDS + 1)
    except Exception as error:
        why = "" if isinstance(error, OSError) else f" ({error})"
        raise ClusterError(
            f"No Dask scheduler answers at {address}{why}. Start one with 'dask scheduler' and "
            "give the address that it prints, or run without a cluster."
        ) from None


def worker_threads(client: Client) -> dict[str, int]:
    """The threads of each worker, by its address. It waits a while for a first worker."""
    deadline, said = time.monotonic() + _WORKER_SECONDS, False
    while True:
        if client.status != "running":
            raise ClusterError("The connection to the Dask scheduler is closed. Connect again.")
        if found := client.nthreads():
            return found
        if time.monotonic() > deadline:
            raise ClusterError("The cluster has no workers. Start some with 'dask worker ADDRESS'.")
        if not said:
            progress.note("Waiting for a worker to join the cluster.")
            said = True
        time.sleep(_POLL_SECONDS)


def _check(client: Client) -> None:
    def installed() -> str | None:  # A local function travels whole, so it needs no linkwise.
        try:
            return version("linkwise")
        except ImportError:
            return None

    worker_threads(client)
    for address, found in client.run(installed, on_error="ignore").items():
        if found != installed():
            raise ClusterError(
                f"The worker {address} has {f'linkwise {found}' if found else 'no linkwise'}. "
                f"Install linkwise {installed()} on every worker."
            )

"""A second process that compiles the kernels of later methods while this one is at the first.

Numba compiles on one core, and a first evaluation needs the kernels of many methods.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numba.core import event

from linkwise import threads
from linkwise.errors import LinkwiseError
from linkwise.families import registry
from linkwise.graph import Graph


@contextmanager
def compiling_ahead(graph: Graph, methods: Sequence[str]) -> Iterator[None]:
    """The helper starts only if something needs compiling, and works from the last method back."""
    kind = "bipartite" if graph.bipartite else "directed" if graph.directed else "plain"
    command = [sys.executable, "-P", "-m", __name__, kind, *methods[:0:-1]]

    class Starter(event.Listener):
        due = len(methods) > 1 and threads.thread_count() > 1

        def on_start(self, event: Any) -> None:
            if self.due:
                self.due, nowhere = False, subprocess.DEVNULL
                with suppress(OSError):
                    helper = subprocess.Popen(
                        command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere
                    )
                    helpers.enter_context(helper)
                    helpers.callback(helper.kill)

        def on_end(self, event: Any) -> None:
            pass

    with ExitStack() as helpers, event.install_listener("numba:compile", Starter()):
        yield


def _warm(kind: str, *methods: str) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    threads.set_threads(1)
    links = np.random.default_rng(0).integers(30, size=(90, 2))
    graph = Graph(links, directed=kind == "directed", bipartite=kind == "bipartite")
    for name in methods:
        with suppress(LinkwiseError):
            model = registry.create(name, {}).fit(graph)
            model.score(model.top())


if __name__ == "__main__":
    _warm(*sys.argv[1:])

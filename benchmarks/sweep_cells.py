"""One method's cells of the sweep, in a process of their own that a slow cell ends.

It reads "KIND LINKS" from each line of its input, and answers with a line of JSON.
"""

import json
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from numba.core import event

import linkwise as lw
from benchmarks.kinds import KINDS, links

PAIRS, FIRST_NODES = 1000, 64
_LISTING_SECONDS = 0.4


def timed(job):
    start, cpu = time.perf_counter(), time.process_time()
    result = job()
    return result, np.array([time.process_time() - cpu, time.perf_counter() - start])


def measure(method, kind, m, cap):
    """CPU and clock seconds of each step. Long lists are projected from a sample of the nodes."""
    rng, rows = np.random.default_rng(1), pl.DataFrame(links(kind, m), ["source", "target"])
    if method == "drift":
        rows = rows.with_columns(time=rng.integers(4, size=m))
    graph = lw.Graph(rows, **KINDS[kind])
    nodes = rng.permutation(graph.labels[: graph.n_left])
    pairs = np.column_stack([rng.choice(rows[end].to_numpy(), PAIRS) for end in rows.columns[:2]])
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak memory so far
    signal.setitimer(signal.ITIMER_PROF, cap)

    model, fit = timed(lambda: lw.fit(graph, method))
    score = timed(lambda: model.score(pairs[pairs[:, 0] != pairs[:, 1]]))[1]
    lists, start, size = timed(model.listing)[1], 0, FIRST_NODES
    while True:
        sample = nodes[start : start + size]
        spent = timed(lambda sample=sample: model.recommend(10, sample))[1]
        start, size = start + size, 4 * size
        if start >= len(nodes) or spent[0] > _LISTING_SECONDS / 4:
            break
    if spent[0] * len(nodes) / len(sample) < _LISTING_SECONDS or len(sample) < size // 4:
        sample, spent = nodes, timed(lambda: model.recommend(10))[1]
    signal.setitimer(signal.ITIMER_PROF, 0)
    model.stream(10)  # which refuses what the sample did not
    lists += spent * len(nodes) / len(sample)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
    steps = {"fit": fit.tolist(), "score": score.tolist(), "lists": lists.tolist()}
    return steps | {"gigabytes": peak, "projected": len(sample) < len(nodes)}


def main(method, cap):
    lw.set_quiet(True)
    lw.set_threads(1)
    for line in sys.stdin:
        kind, m = line.split()
        for attempt in range(2):  # again if the first had to load or compile kernels
            try:
                with event.install_listener("numba:compiler_lock", _Pause()) as pause:
                    start = time.process_time()
                    cell = measure(method, kind, int(m), float(cap))
                    cell["spent"] = time.process_time() - start
            except lw.UnsupportedError as error:
                cell = {"refused": str(error)}
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            if attempt or "refused" in cell or pause.seconds < 0.1 * cell["spent"]:
                break
        print(json.dumps(cell), flush=True)


class _Pause(event.Listener):
    """Keeps compilation from counting against the cap, and adds up its time."""

    depth = seconds = 0

    def on_start(self, event):
        if not self.depth:
            self.left, self.since = signal.setitimer(signal.ITIMER_PROF, 0)[0], time.process_time()
        self.depth += 1

    def on_end(self, event):
        self.depth -= 1
        if not self.depth:
            self.seconds += time.process_time() - self.since
            signal.setitimer(signal.ITIMER_PROF, self.left)


if __name__ == "__main__":
    main(*sys.argv[1:])

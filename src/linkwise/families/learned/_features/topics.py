"""Links as words in the document of their source: each has a topic, and nodes mix topics.

The model is latent Dirichlet allocation, fitted roughly by collapsed variational updates of order
zero (Asuncion and others 2009). It sees overlapping groups, also ones that link to other groups.
"""

import numpy as np

from linkwise import threads
from linkwise.arrays import Nodes, Offsets, Singles, f32, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.families.learned._features.blocks import Block, Pairs, products
from linkwise.graph import Adjacency, Graph
from linkwise.streams import generator

GROUPS = "overlapping groups"

_COUNTS = (12, 32, 4, 96)
"""Numbers of topics, the most telling first. Each is a multiple of 4."""
_SWEEPS = 20
_PRIOR = 0.3
"""The links that each node is credited with, spread evenly over the topics."""


def topics(graph: Graph, scales: int, fits: int, seed: int) -> list[Block]:
    """At some scales: a pair's expected links, summed over fits, and that over its degrees."""
    arcs = graph.adjacency("out")
    if graph.bipartite:
        arcs = arcs.select(arcs.rows() < graph.n_left)
    out, into = (1 / (graph.adjacency(way).degree + 0.5) for way in ("out", "in"))
    out *= len(arcs.indices)

    def fit(job: tuple[int, int]) -> tuple[Singles, Singles]:
        return _fitted(arcs, job[0], generator(seed, "topics", *job))

    def block(count: int) -> Block:
        jobs = [(count, number) for number in range(fits)]
        sends, takes = zip(*threads.run_chunks(fit, jobs, "Grouping links"), strict=True)
        if not graph.directed and not graph.bipartite:
            sends, takes = sends + takes, takes + sends
        rate = products(GROUPS, f"{count} topics", np.hstack(sends), np.hstack(takes))

        def fill(pairs: Pairs, rows: Singles, at: int) -> None:
            rate.fill(pairs, rows, at)
            rows[:, at + 1] = rows[:, at] * out[pairs.first] * into[pairs.second]

        return Block(rate.reasons | {f"{count} topics, lift": GROUPS}, fill)

    return [block(count) for count in _COUNTS[:scales]]


def _fitted(arcs: Adjacency, count: int, rng: np.random.Generator) -> tuple[Singles, Singles]:
    """Factors for sources and for targets, whose product is the expected number of arcs."""
    n, prior = arcs.n_rows, f32(_PRIOR / count)
    start: Singles = np.square(np.square(rng.random((n, count), np.float32))) + np.float32(1e-6)
    start /= start.sum(axis=1, keepdims=True)
    shares = start.repeat(arcs.degree, axis=0)
    sends = (start * arcs.degree[:, None] + prior).astype(np.float32)
    takes = arcs.to_scipy(np.float32).T @ start + prior
    totals, scratch = takes.sum(axis=0), np.empty(count, np.float32)
    for _ in range(_SWEEPS):
        threads.checkpoint()
        _sweep(arcs.indptr, arcs.indices, prior, shares, sends, takes, totals, scratch)
    return sends, takes / totals


@inline
def _total(values: Singles) -> float:
    """In a fixed order, since the sweeps would magnify a difference in the last digit."""
    a = b = c = d = f32(0)
    for k in range(0, len(values), 4):
        a, b = a + values[u64(k)], b + values[u64(k + 1)]
        c, d = c + values[u64(k + 2)], d + values[u64(k + 3)]
    return (a + b) + (c + d)


@kernel
def _sweep(
    indptr: Offsets, indices: Nodes, prior: float, shares: Singles, sends: Singles, takes: Singles,
    totals: Singles, new: Singles,
) -> None:  # fmt: skip
    """Share each arc out among the topics anew, by the counts of all the other arcs."""
    count = u64(len(totals))
    for source in range(u64(len(sends))):
        for arc in range(u64(indptr[source]), u64(indptr[source + u64(1)])):
            target = u32(indices[arc])
            for k in range(count):
                own = shares[arc, k]
                both = max(sends[source, k] - own, prior) * max(takes[target, k] - own, prior)
                new[k] = both / max(totals[k] - own, prior)
            scale = f32(1) / _total(new)
            for k in range(count):
                change = new[k] * scale - shares[arc, k]
                shares[arc, k] += change
                sends[source, k] += change
                takes[target, k] += change
                totals[k] += change

"""Each node's nearest others by their attributes, from Faiss."""

from typing import Any

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Array, Singles
from linkwise.graph import Graph
from linkwise.streams import generator

_NEAREST = 10
_EXACT_UP_TO = 20_000
_PROBES, _SAMPLE_PER_CELL = 6, 32
_JITTER = 1e-4
"""Among many equal nodes, it keeps the same few from being everybody's nearest."""


def nearest(graph: Graph, vectors: Singles, by_angle: bool, seed: int) -> tuple[Any, Singles]:
    """A symmetric matrix of ones that joins each node to its nearest on its own side, and each
    node's mean cosine or distance to them. Nodes of which nothing is known take no part."""
    n, rng = graph.n_nodes, generator(seed, "nearest")
    alike, reach = sparse.csr_array((n, n), dtype=np.float32), np.zeros(n, np.float32)
    for side in np.split(np.arange(n), [graph.n_left]):
        nodes = side[np.abs(vectors[side]).max(axis=1) > 0]
        if len(nodes) < 2:
            continue
        own = vectors[nodes]
        own += _JITTER * rng.standard_normal(own.shape, np.float32)
        squares, found = _search(own, rng)
        real = (found >= 0) & (found != np.arange(len(nodes))[:, None])
        measure = 1 - squares / 2 if by_angle else np.sqrt(squares.clip(min=0))
        reach[nodes] = np.where(real, measure, 0).sum(axis=1) / np.maximum(real.sum(axis=1), 1)
        cells = nodes[np.nonzero(real)[0]], nodes[found[real]]
        alike += sparse.csr_array((np.ones(real.sum(), np.float32), cells), shape=(n, n))
    return alike.maximum(alike.T), reach


def _search(vectors: Singles, rng: np.random.Generator) -> tuple[Singles, Array]:
    import faiss

    n, cells = len(vectors), int(2 * np.sqrt(len(vectors)))
    shape = "Flat" if n <= _EXACT_UP_TO else f"IVF{cells},Flat"
    index: Any = faiss.index_factory(vectors.shape[1], shape)

    def build(span: slice) -> None:
        faiss.omp_set_num_threads(1)  # for this thread alone; the result then never varies
        if not index.is_trained:
            index.cp.min_points_per_centroid, index.nprobe = 1, _PROBES
            index.train(vectors[rng.permutation(n)[: _SAMPLE_PER_CELL * cells]])
        index.add(vectors[span])

    def search(span: slice) -> tuple[Singles, Array]:
        faiss.omp_set_num_threads(1)
        return index.search(vectors[span], _NEAREST + 1)

    for span in threads.spans(n, 1 << 16):
        threads.run_chunks(build, [span], "Indexing attributes")
    parts = threads.run_chunks(search, threads.spans(n, 1 << 11), "Comparing attributes")
    squares, found = map(np.concatenate, zip(*parts, strict=True))
    return squares, found

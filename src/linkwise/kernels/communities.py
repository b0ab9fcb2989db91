"""Communities by the Louvain method (Blondel and others 2008)."""

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Flags, Floats, Nodes, Offsets
from linkwise.compiling import kernel
from linkwise.graph import Adjacency
from linkwise.kernels.prefetch import prefetch

_MOST_PASSES = 20
_NODES_PER_CHUNK = 1 << 16
_AHEAD = 3


def louvain(lists: Adjacency, rng: np.random.Generator) -> Nodes:
    """The community of each node of symmetric lists, numbered from 0."""
    return louvain_levels(lists, rng)[-1]


def louvain_levels(lists: Adjacency, rng: np.random.Generator) -> list[Nodes]:
    """The communities after each round of merging, from the finest to those of :func:`louvain`."""
    matrix = lists.to_scipy(np.float64)
    communities, levels = np.arange(lists.n_rows, dtype=np.int32), list[Nodes]()
    while True:
        n = matrix.shape[0]
        found, level = np.unique(local_optimum(matrix, rng), return_inverse=True)
        if len(found) == n:
            return levels or [communities]
        communities = level.astype(np.int32)[communities]
        levels.append(communities)
        members = sparse.csr_array((np.ones(n), (np.arange(n), level)))
        matrix = (members.T @ matrix @ members).tocsr()


def local_optimum(matrix: sparse.csr_array, rng: np.random.Generator) -> Nodes:
    """The first level of :func:`louvain`: each node under one node of its community."""
    lists, n = Adjacency.from_scipy(matrix), matrix.shape[0]
    strength = lists.strength()
    community, volume, total = np.arange(n, dtype=np.int32), strength.copy(), strength.sum()
    order = rng.permutation(n).astype(np.int32)
    stale, pull = np.ones(n, np.bool_), np.zeros(n)
    for _ in range(_MOST_PASSES):
        for span in threads.spans(n, _NODES_PER_CHUNK):
            threads.checkpoint()
            _move_nodes(
                lists.indptr, lists.indices, matrix.data, strength, total, order[span], stale,
                community, volume, pull,
            )  # fmt: skip
        if not stale.any():
            break
    return community


@kernel
def _move_nodes(
    indptr: Offsets, indices: Nodes, values: Floats, strength: Floats, total: float, order: Nodes,
    stale: Flags, community: Nodes, volume: Floats, pull: Floats,
) -> None:  # fmt: skip
    """Move each node whose neighbourhood changed to where it adds the most modularity."""
    for i in range(len(order)):
        if i + 3 * _AHEAD < len(order):
            prefetch(indptr, order[i + 3 * _AHEAD])
            soon, later = order[i + _AHEAD], order[i + 2 * _AHEAD]
            if stale[later]:
                prefetch(indices, indptr[later])
                prefetch(values, indptr[later])
                prefetch(strength, later)
                prefetch(community, later)
            if stale[soon]:
                for j in range(indptr[soon], indptr[soon + 1]):
                    prefetch(community, indices[j])
        node = order[i]
        if not stale[node]:
            continue
        stale[node] = False
        start, stop, home = indptr[node], indptr[node + 1], community[node]
        for j in range(start, stop):
            if indices[j] != node:
                prefetch(volume, community[indices[j]])
                pull[community[indices[j]]] += values[j]
        volume[home] -= strength[node]
        share = strength[node] / total
        best, best_gain = home, pull[home] - share * volume[home] + 1e-12 * strength[node]
        for j in range(start, stop):
            near = community[indices[j]]
            gain = pull[near] - share * volume[near]
            if gain > best_gain:
                best, best_gain = near, gain
        for j in range(start, stop):
            pull[community[indices[j]]] = 0.0
            stale[indices[j]] |= best != home and community[indices[j]] != best
        community[node] = best
        volume[best] += strength[node]

"""Closeness and betweenness from breadth-first searches, on a sample of roots if need be."""

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Offsets
from linkwise.compiling import kernel
from linkwise.graph import Adjacency

_STEPS_PER_CHUNK = 2e7


def closeness(lists: Adjacency, roots: Nodes) -> Floats:
    """One over the mean distance to the roots that a node reaches, times the share it reaches.

    With every node as a root this is the form of Wasserman and Faust.
    """
    reached, distance, _ = _search(lists, roots, False)
    others = np.maximum(len(roots) - np.bincount(roots, minlength=lists.n_rows), 1)
    return reached / np.maximum(distance, 1) * reached / others


def betweenness(lists: Adjacency, roots: Nodes) -> Floats:
    """The mean share of shortest paths between two other nodes that pass through a node."""
    others = np.maximum(len(roots) - np.bincount(roots, minlength=lists.n_rows), 1)
    return _search(lists, roots, True)[2] / (others * max(lists.n_rows - 2, 1))


def _search(lists: Adjacency, roots: Nodes, dependencies: bool) -> Floats:
    n = lists.n_rows

    def work(span: slice) -> Floats:
        totals = np.zeros((3, n))
        depth, queue = np.full(n, -1, np.int32), np.empty(n, np.int32)
        paths, owed = np.zeros((2, n))
        _brandes(
            lists.indptr, lists.indices, roots[span], dependencies, depth, queue, paths, owed,
            totals,
        )  # fmt: skip
        return totals

    size = int(np.clip(_STEPS_PER_CHUNK / (n + len(lists.indices)), 1, 64))
    parts = threads.map_chunks(work, threads.spans(len(roots), size), "Measuring centrality")
    return sum(parts, np.zeros((3, n)))


@kernel
def _brandes(
    indptr: Offsets, indices: Nodes, roots: Nodes, dependencies: bool, depth: Nodes, queue: Nodes,
    paths: Floats, owed: Floats, totals: Floats,
) -> None:  # fmt: skip
    """Add to each node's roots reached, distance to them, and dependency (Brandes 2001).

    ``paths`` holds logarithms of counts, which in a large grid pass the range of a float.
    """
    for root in roots:
        queue[0], depth[root], paths[root] = root, 0, 0.0
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for near in indices[indptr[node] : indptr[node + 1]]:
                if depth[near] < 0:
                    depth[near], paths[near], queue[tail] = depth[node] + 1, paths[node], near
                    tail += 1
                elif dependencies and depth[near] == depth[node] + 1:
                    paths[near] = np.logaddexp(paths[near], paths[node])
        for place in range(tail - 1, 0, -1):
            node = queue[place]
            if dependencies:
                for near in indices[indptr[node] : indptr[node + 1]]:
                    if depth[near] == depth[node] - 1:
                        owed[near] += np.exp(paths[near] - paths[node]) * (1 + owed[node])
            totals[0, node] += 1
            totals[1, node] += depth[node]
            totals[2, node] += owed[node]
        for node in queue[:tail]:
            depth[node], owed[node] = -1, 0.0

"""What is known of each node alone: its local statistics, and where walks from it lead."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkwise import threads
from linkwise.arrays import Array, Nodes, Offsets, Singles, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.families.learned._spreading import (
    DAMPED,
    THREE,
    TWO,
    Walk,
    choose_largest,
    clear,
    spread,
)
from linkwise.graph import Graph
from linkwise.kernels.selection import seek

STATISTICS = (
    "degree",
    "triangles",
    "clustering",
    "mean neighbor degree",
    "greatest neighbor degree",
    "two-hop size",
    "component size",
    "return mass",
    "best pagerank",
    "best two-step",
    "best three-step",
    "out-degree",
    "in-degree",
)
(
    DEGREE, TRIANGLES, CLUSTERING, MEAN_NEIGHBOR, GREATEST_NEIGHBOR, TWO_HOP, COMPONENT, RETURN,
    BEST_DAMPED, BEST_TWO, BEST_THREE, OUT_DEGREE, IN_DEGREE,
) = range(len(STATISTICS))  # fmt: skip

_LINKS_PER_CHUNK = 1 << 24


class Profiles(NamedTuple):
    statistics: Singles
    component: Nodes
    lengths: Nodes
    nodes: Nodes
    """For each node, its signature: the nodes where most of its walk's mass is."""
    mass: Singles
    """For each of these, ``Walk.mass`` over the root of its degree. A dot product of two
    signatures is then a longer walk between their nodes."""
    norms: Singles


def profiles(graph: Graph, budget: int, width: int) -> Profiles:
    lists, n = graph.adjacency(), graph.n_nodes
    component = connected_components(lists.to_scipy(), connection="strong")[1].astype(np.int32)
    statistics = np.zeros((n, len(STATISTICS)), np.float32)
    statistics[:, DEGREE] = lists.degree
    statistics[:, COMPONENT] = np.bincount(component)[component]
    if graph.directed:
        statistics[:, OUT_DEGREE] = np.bincount(graph.links.source, minlength=n)
        statistics[:, IN_DEGREE] = np.bincount(graph.links.target, minlength=n)
    signatures = np.empty((n, width), np.int32), np.empty((n, width, 3), np.float32)
    made = Profiles(
        statistics, component, np.empty(n, np.int32), *signatures, np.zeros((n, 3), np.float32)
    )
    inverse_root = (np.maximum(lists.degree, 1) ** -0.5).astype(np.float32)

    def work(span: slice) -> None:
        scratch = Walk.room(n), np.zeros(n, np.uint8)
        _profile(
            lists.indptr, lists.indices, inverse_root, span.start, span.stop, budget, *scratch, made
        )

    threads.run_chunks(work, threads.spans(n, 1 + _LINKS_PER_CHUNK // budget), "Walking")
    return made


@kernel
def _profile(
    indptr: Offsets, indices: Nodes, inverse_root: Singles, start: int, stop: int, budget: int,
    walk: Walk, adjacent: Array, out: Profiles,
) -> None:  # fmt: skip
    for node in range(start, stop):
        own, neighbors = out.statistics[node], indices[indptr[node] : indptr[node + 1]]
        for near in neighbors:
            adjacent[near] = 1
        _describe_neighbors(indptr, indices, neighbors, adjacent, own)
        reached, own[TWO_HOP] = spread(indptr, indices, node, budget, walk)
        own[RETURN], adjacent[node] = walk.mass[node, DAMPED], 1
        two = three = damped = np.float32(0)
        for i in range(u64(reached)):
            other = u32(walk.reached[i])
            walk.values[i] = walk.mass[other, DAMPED] * inverse_root[other]
            scale = inverse_root[other] * np.float32(1 - adjacent[other])
            two = max(two, walk.mass[other, TWO] * scale)
            three = max(three, walk.mass[other, THREE] * scale)
            damped = max(damped, walk.mass[other, DAMPED] * scale)
        own[BEST_TWO], own[BEST_THREE], own[BEST_DAMPED] = two, three, damped
        out.lengths[node] = choose_largest(reached, out.nodes.shape[1], walk)
        for i in range(out.lengths[node]):
            other = out.nodes[node, i] = walk.chosen[i]
            for column in range(3):
                value = out.mass[node, i, column] = walk.mass[other, column] * inverse_root[other]
                out.norms[node, column] += value * value
        clear(reached, walk)
        adjacent[node] = 0
        for near in neighbors:
            adjacent[near] = 0


@inline
def _describe_neighbors(
    indptr: Offsets, indices: Nodes, neighbors: Nodes, adjacent: Array, own: Singles
) -> None:
    degree, corners, total, greatest = len(neighbors), i64(0), i64(0), i64(0)
    for near in neighbors:
        start, stop = indptr[near], indptr[near + 1]
        total, greatest = total + stop - start, max(greatest, stop - start)
        if stop - start <= 16 * degree:
            for j in range(u64(start), u64(stop)):
                corners += adjacent[u32(indices[j])]
        else:
            for other in neighbors:
                corners += indices[min(seek(indices, start, stop, other), stop - 1)] == other
    own[TRIANGLES], own[CLUSTERING] = corners / 2, corners / max(degree * (degree - 1), 1)
    own[MEAN_NEIGHBOR], own[GREATEST_NEIGHBOR] = total / max(degree, 1), greatest

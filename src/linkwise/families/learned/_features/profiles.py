"""What is known of each node alone: its local statistics, and where walks from it lead."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkwise import threads
from linkwise.arrays import Array, Nodes, Offsets, Singles, f32, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.families.learned._features.blocks import Scratch
from linkwise.families.learned._spreading import (
    DAMPED,
    THREE,
    TWO,
    Walk,
    choose_largest,
    clear,
    spread,
)
from linkwise.graph import Adjacency
from linkwise.kernels.selection import seek

_OWN = (
    "degree",
    "triangles",
    "clustering",
    "mean neighbor degree",
    "greatest neighbor degree",
    "least neighbor degree",
    "share of neighbors' links",
    "leaves",
    "links in no triangle",
    "two-hop size",
    "component size",
    "return mass",
    "best pagerank",
    "best two-step",
    "best three-step",
    "open two-step",
    "open three-step",
)
(
    DEGREE, TRIANGLES, CLUSTERING, MEAN_NEIGHBOR, GREATEST_NEIGHBOR, LEAST_NEIGHBOR, SHARE, LEAVES,
    LONE, TWO_HOP, COMPONENT, RETURN, BEST_DAMPED, BEST_TWO, BEST_THREE, OPEN_TWO, OPEN_THREE,
) = range(len(_OWN))  # fmt: skip
_AVERAGED = [CLUSTERING, MEAN_NEIGHBOR, SHARE, BEST_TWO]
STATISTICS = [*_OWN, *(f"neighbors' {_OWN[column]}" for column in _AVERAGED)]

_LINKS_PER_CHUNK = 1 << 24


class Profiles(NamedTuple):
    statistics: Singles
    component: Nodes
    closure: Singles
    """For each entry u - z of the lists: the links of z to u and its neighbours, over the rest."""
    lengths: Nodes
    nodes: Nodes
    """For each node, its signature: the nodes where most of its walk's mass is."""
    mass: Singles
    """For each of these, ``Walk.mass`` over the root of its degree. A dot product of two
    signatures is then a longer walk between their nodes."""
    norms: Singles


def profiles(lists: Adjacency, budget: int, width: int) -> Profiles:
    n, matrix = lists.n_rows, lists.to_scipy(np.float32)
    component = connected_components(matrix, connection="strong")[1].astype(np.int32)
    statistics = np.zeros((n, len(STATISTICS)), np.float32)
    statistics[:, DEGREE] = lists.degree
    statistics[:, COMPONENT] = np.bincount(component)[component]
    made = Profiles(
        statistics, component, np.empty(len(lists.indices), np.float32), np.empty(n, np.int32),
        np.empty((n, width), np.int32), np.empty((n, width, 3), np.float32),
        np.zeros((n, 3), np.float32),
    )  # fmt: skip
    inverse_root = (np.maximum(lists.degree, 1) ** -0.5).astype(np.float32)
    scratch = Scratch(lambda: (Walk.room(n), np.zeros(n, np.uint8)))

    def work(span: slice) -> None:
        with scratch.lend() as space:
            _profile(
                lists.indptr, lists.indices, inverse_root, span.start, span.stop, budget, *space,
                made,
            )  # fmt: skip

    threads.run_chunks(work, threads.spans(n, 1 + _LINKS_PER_CHUNK // budget), "Walking")
    statistics[:, len(_OWN) :] = matrix @ statistics[:, _AVERAGED] * inverse_root[:, None] ** 2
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
        _describe_neighbors(indptr, indices, neighbors, adjacent, own, out.closure[indptr[node] :])
        reached, own[TWO_HOP] = spread(indptr, indices, node, budget, walk)
        own[RETURN], adjacent[node] = walk.mass[node, DAMPED], 1
        two = three = damped = open_two = open_three = f32(0)
        for i in range(u64(reached)):
            other = u32(walk.reached[i])
            walk.values[i] = walk.mass[other, DAMPED] * inverse_root[other]
            scale = inverse_root[other] * f32(1 - adjacent[other])
            two = max(two, walk.mass[other, TWO] * scale)
            three = max(three, walk.mass[other, THREE] * scale)
            damped = max(damped, walk.mass[other, DAMPED] * scale)
            open_two += (walk.mass[other, TWO] * scale) ** 2
            open_three += (walk.mass[other, THREE] * scale) ** 2
        own[BEST_TWO], own[BEST_THREE], own[BEST_DAMPED] = two, three, damped
        own[OPEN_TWO], own[OPEN_THREE] = open_two, open_three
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
    indptr: Offsets, indices: Nodes, neighbors: Nodes, adjacent: Array, own: Singles,
    closure: Singles,
) -> None:  # fmt: skip
    degree, corners, total, greatest, least = len(neighbors), i64(0), i64(0), i64(0), i64(0)
    for i in range(degree):
        start, stop, shared = indptr[neighbors[i]], indptr[neighbors[i] + 1], i64(0)
        its = stop - start
        if its <= 16 * degree:
            for j in range(u64(start), u64(stop)):
                shared += adjacent[u32(indices[j])]
        else:
            for other in neighbors:
                shared += indices[min(seek(indices, start, stop, other), stop - 1)] == other
        corners, total = corners + shared, total + its
        greatest, least = max(greatest, its), min(least, its) if i else its
        closure[i] = (1 + shared) / (its - shared)
        own[SHARE] += 1 / its
        own[LEAVES] += its == 1
        own[LONE] += shared == 0
    own[TRIANGLES], own[CLUSTERING] = corners / 2, corners / max(degree * (degree - 1), 1)
    own[MEAN_NEIGHBOR] = total / max(degree, 1)
    own[GREATEST_NEIGHBOR], own[LEAST_NEIGHBOR] = greatest, least

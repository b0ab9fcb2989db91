"""Where a chain starts: many small, connected blocks inside Louvain communities.

A chain merges blocks far more readily than it finds splits, so it starts with too many.
"""

import math

import numpy as np
from scipy.sparse import csgraph

from linkwise.arrays import Nodes
from linkwise.families.blocks._chain import Plan
from linkwise.families.blocks._layout import DEGREE, MASS
from linkwise.graph import Graph
from linkwise.kernels.communities import louvain


def start(graph: Graph, plan: Plan, rng: np.random.Generator) -> tuple[Nodes, Nodes]:
    """The block of each node, and the parent of each block."""
    lists, n, sides = graph.adjacency(), graph.n_nodes, 1 + graph.bipartite
    community = louvain(lists, rng)
    rank = np.argsort(np.argsort(-np.bincount(community), kind="stable"))[community]
    wanted = min(4 * math.sqrt(n), n / 3, 0.9 * plan.most_blocks)
    seeds = rng.choice(n, max(1, int(0.8 * wanted / sides)), replace=False)

    inside = lists.select(community[lists.rows()] == community[lists.indices])
    lengths = inside.with_values(1 + rng.random(len(inside.indices))).to_scipy()
    nearest = csgraph.dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    # Communities that drew no seed share the remaining blocks.
    spare = np.where(lists.degree > 0, rank % max(1, len(seeds) // 4), 0)
    cell = np.where(nearest >= 0, nearest, n + spare).astype(np.int64)
    cell = np.unique(cell, return_inverse=True)[1] % (plan.most_blocks // sides)
    on_right = np.arange(n) >= graph.n_left
    # Nodes that were never observed would give a block of their own no reason to dissolve.
    new = ~plan.net.shares[:, MASS:DEGREE].any(axis=1)
    for side in (on_right & new, ~on_right & new):
        if side.any():
            hosts = ~new & (on_right == on_right[side][0])
            cell[side] = rng.choice(cell[hosts], side.sum())
    _, member, blocks = np.unique(2 * cell + on_right, return_index=True, return_inverse=True)
    return blocks.astype(np.int32), np.minimum(rank[member], plan.most_parents - 1).astype(np.int32)

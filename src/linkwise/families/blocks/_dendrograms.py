"""Sampled dendrograms: what each says about a pair, and the clusters that most of them hold.

A dendrogram is its leaves in order and the depth of the fork in each gap between two leaves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets
from linkwise.compiling import kernel
from linkwise.families.blocks._tree_chain import GAPS_PRIOR, LINKS_PRIOR
from linkwise.graph import Graph
from linkwise.predictor import State


class Dendrogram:
    def __init__(self, graph: Graph, sample: State, paper: bool) -> None:
        self.order, n = sample["order"].astype(np.int32), graph.n_nodes
        self.place = np.argsort(self.order)
        self.first, self.stop = np.empty((2, n - 1), np.int64)
        """The places of the leaves under each fork."""
        _find_spans(sample["depth"].astype(np.int32), self.first, self.stop)
        self.prior = (0.0, 0.0) if paper else (LINKS_PRIOR, GAPS_PRIOR)
        self.link_forks = self.forks(graph.links.source, graph.links.target)
        self.links, cut = np.bincount(self.link_forks, minlength=n - 1), np.arange(1, n)
        self.pairs = (cut - self.first) * (self.stop - cut)
        self.chances = (self.links + self.prior[0]) / (self.pairs + sum(self.prior))

    def forks(self, sources: Nodes, targets: Nodes) -> Offsets:
        """The lowest fork above each pair."""
        one, other = self.place[sources], self.place[targets]
        forks = np.minimum(one, other)
        _climb(self.stop, np.maximum(one, other), forks)
        return forks

    def without_each_link(self) -> tuple[Floats, Floats]:
        """Each link's chance if it were absent, and the odds against it.

        The paper's likelihood gives no such odds, so the Beta prior serves in any case.
        """
        others, pairs = self.links[self.link_forks] - 1, self.pairs[self.link_forks]
        against = (pairs - others - 1 + GAPS_PRIOR) / (others + LINKS_PRIOR)
        return (others + LINKS_PRIOR) / (pairs + LINKS_PRIOR + GAPS_PRIOR), against

    def add_chances(self, sums: Floats) -> None:
        """Add each pair's chance to one of its two entries."""
        _add_chances(self.order, self.first, self.stop, self.chances, sums)


class Consensus(NamedTuple):
    """The clusters that more than half of the dendrograms hold, largest first."""

    parent: Offsets
    size: Offsets
    support: Floats
    of_node: Offsets
    """The smallest cluster that holds each node."""


def consensus(dendrograms: Sequence[Dendrogram]) -> Consensus:
    n = len(dendrograms[0].order)
    # A set of leaves is known by the sum of their random marks.
    marks = np.random.default_rng(0).integers(1 << 63, size=n, dtype=np.uint64)
    keys = []
    for tree in dendrograms:
        sums = np.append(np.uint64(0), np.cumsum(marks[tree.order]))
        keys.append(sums[tree.stop] - sums[tree.first])
    _, where, held = np.unique(keys, return_index=True, return_counts=True)
    common = 2 * held > len(dendrograms)
    clusters = []
    for number, fork in zip(*np.divmod(where[common], n - 1), strict=True):
        tree = dendrograms[number]
        clusters.append(tree.order[tree.first[fork] : tree.stop[fork]])
    size = np.array([len(cluster) for cluster in clusters])
    ranked = np.argsort(-size, kind="stable")
    parent, of_node = np.empty(len(size), np.int64), np.full(n, -1)
    for number, cluster in enumerate(ranked):
        parent[number] = of_node[clusters[cluster][0]]
        of_node[clusters[cluster]] = number
    return Consensus(parent, size[ranked], held[common][ranked] / len(dendrograms), of_node)


@kernel
def _find_spans(depth: Nodes, first: Offsets, stop: Offsets) -> None:
    """A fork reaches as far as the nearest higher fork on each side."""
    for fork in range(len(depth)):
        left = fork - 1
        while left >= 0 and depth[left] > depth[fork]:
            stop[left] = fork + 1
            left = first[left] - 1
        first[fork], stop[fork] = left + 1, len(depth) + 1


@kernel
def _climb(stop: Offsets, last: Offsets, forks: Offsets) -> None:
    for j in range(len(forks)):
        while stop[forks[j]] <= last[j]:
            forks[j] = stop[forks[j]] - 1


@kernel
def _add_chances(
    order: Nodes, first: Offsets, stop: Offsets, chances: Floats, sums: Floats
) -> None:
    for fork in range(len(chances)):
        few, many = order[first[fork] : fork + 1], order[fork + 1 : stop[fork]]
        if len(few) > len(many):
            few, many = many, few
        for one in few:
            for other in many:
                sums[one, other] += chances[fork]

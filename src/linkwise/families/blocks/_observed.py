"""A graph as the sampler reads it."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Offsets, offsets
from linkwise.families.blocks._layout import DEGREE, MASS, N_TOTALS, SIZE, Network, Prior
from linkwise.graph import Graph

_MASS_WITHOUT_LINKS = 2
_NONE = np.empty(0, np.int64)


class Observed(NamedTuple):
    """Each pair once for each relation that links it. Unobserved pairs are the last relation."""

    source: Nodes
    target: Nodes
    relation: Nodes
    times: Offsets
    n_relations: int
    n_nodes: int
    n_left: int
    ways: int
    counted: bool
    newcomers: Offsets = _NONE
    """Nodes none of whose pairs were observed."""

    @property
    def bipartite(self) -> bool:
        return self.n_left < self.n_nodes

    def roles(self) -> Floats:
        """For each way, 1 for the nodes that can have links that way."""
        left = np.arange(self.n_nodes) < self.n_left
        return np.array([left, left != self.bipartite][: self.ways], np.float64)

    def degrees(self) -> Array:
        """For each way, each node's links, with repeats. An undirected loop counts twice."""
        times = self.times * (self.relation < self.n_relations)
        ends = np.array([np.bincount(e, times, self.n_nodes) for e in (self.source, self.target)])
        return ends if self.ways == 2 else ends.sum(axis=0, keepdims=True)

    def masses(self, prior: Prior) -> Floats:
        """For each way, each node's part in the pairs of a cell.

        With degree correction the learned priors expect a rate in proportion to degree, where the
        paper's expects every pair of blocks to be equally dense.
        """
        if self.counted and prior != "paper":
            return self.roles() * (self.degrees() + _MASS_WITHOUT_LINKS)
        masses = self.roles()
        masses[:, self.newcomers] = 0
        return masses

    def means(self, prior: Prior) -> Floats:
        """For each relation, the prior's centre: links per pair, or for coin flips their odds."""
        if not self.counted and prior == "paper":
            return np.ones(self.n_relations)
        links = np.bincount(self.relation, self.times, self.n_relations + 1)[:-1].clip(min=1)
        mass = self.masses(prior).sum(axis=1)
        pairs = mass[0] * mass[-1] * self.ways / 2
        return links / (pairs if self.counted else np.maximum(pairs - links, 1))


def observe_counts(graph: Graph, times: Offsets, loops: Offsets) -> Observed:
    """The graph as a multigraph, with these multiplicities of its links and its nodes' loops."""
    looped = np.flatnonzero(loops).astype(np.int32)
    source, target = (np.append(end, looped) for end in (graph.links.source, graph.links.target))
    times = np.append(times, loops[looped])
    return Observed(source, target, np.zeros_like(source), times, 1, *_kind(graph), True)


def observe_flips(graph: Graph, *, by_relation: bool, newcomers: Offsets = _NONE) -> Observed:
    """The graph as pairs that are linked, unlinked or unobserved."""
    source, target, n_relations = graph.links.source, graph.links.target, 1
    relation = np.zeros_like(source)
    if by_relation and graph.relations is not None and graph.records.relation is not None:
        n_relations, link = len(graph.relations), graph.links.of_records()
        keys = np.unique((link * n_relations + graph.records.relation)[link >= 0])
        link, relation = keys // n_relations, (keys % n_relations).astype(np.int32)
        source, target = source[link], target[link]
    ends = np.array([graph.unknown.source, graph.unknown.target])
    unknown = ends[:, ~np.isin(ends, newcomers).any(axis=0)]
    source, target = np.append(source, unknown[0]), np.append(target, unknown[1])
    relation = np.append(relation, np.full(len(unknown[0]), n_relations, np.int32))
    times = np.ones(len(source), np.int64)
    return Observed(source, target, relation, times, n_relations, *_kind(graph), False, newcomers)


def _kind(graph: Graph) -> tuple[int, int, int]:
    return graph.n_nodes, graph.n_left, 1 + (graph.directed or graph.bipartite)


def network(
    seen: Observed,
    prior: Prior,
    tokens: tuple[Offsets, Floats],
    concentration: float,
    size_power: float,
) -> Network:
    n, proper = seen.n_nodes, seen.source != seen.target
    source, target, relation, times = (column[proper] for column in seen[:4])
    view = relation * seen.ways
    entries = np.empty((2, len(source), 3), np.int32)
    entries[0].T[:] = target, view, times
    entries[1].T[:] = source, view + seen.ways - 1, times
    run = 2 * np.append(source, target).astype(np.int64) + np.tile(relation == seen.n_relations, 2)
    shares = np.zeros((n, N_TOTALS))
    shares[:, SIZE] = 1
    shares[:, MASS : MASS + seen.ways] = seen.masses(prior).T
    shares[:, DEGREE : DEGREE + seen.ways] = seen.degrees().T
    return Network(
        offsets(np.bincount(run, minlength=2 * n)),
        entries.reshape(-1, 3)[np.argsort(run, kind="stable")],
        np.bincount(seen.source[~proper], seen.times[~proper], n).astype(np.int64),
        shares,
        *tokens,
        seen.n_left,
        seen.n_relations,
        seen.ways,
        seen.counted,
        not (seen.counted or seen.bipartite),
        1.0,
        concentration,
        size_power,
    )

"""Every pair that could be a link, numbered, so that pairs can be drawn without being listed."""

from collections.abc import Iterable

import numpy as np

from linkwise.arrays import Array, Flags, Nodes, Offsets, offsets, run_starts
from linkwise.graph import Graph
from linkwise.graph.records import Records


class PairSpace:
    """The pairs of eligible nodes that respect direction and sides, less some that are taken.

    An undirected pair counts once, lower position first. Memory follows the nodes and the taken
    pairs.
    """

    def __init__(
        self, graph: Graph, taken: Iterable[Records], eligible: Flags | None = None
    ) -> None:
        self.eligible = np.ones(graph.n_nodes, np.bool_) if eligible is None else eligible
        self.sources, self.targets = (
            nodes[self.eligible[nodes]]
            for nodes in (graph.index.positions("left"), graph.index.positions("right"))
        )
        self._graph = graph
        self.two_way = not (graph.directed or graph.bipartite)
        """Whether a pair is on the lists of both of its ends."""
        self._place = np.zeros(graph.n_nodes, np.int64)
        for nodes in (self.sources, self.targets):
            self._place[nodes] = np.arange(len(nodes))
        widths = np.full(len(self.sources), len(self.targets) - (not graph.bipartite))
        self._starts = offsets(widths - np.arange(len(widths)) * self.two_way)
        cells = [self._cells(pairs.source, pairs.target) for pairs in taken]
        rising = np.sort(np.concatenate([[-1], *cells]))  # np.unique hashes, which is far slower
        self._taken = rising[run_starts(rising)[1:]]
        self._free_before = self._taken - np.arange(len(self._taken))

    def __len__(self) -> int:
        return int(self._starts[-1]) - len(self._taken)

    def take(self, numbers: Array) -> Records:
        """The pairs with these numbers."""
        return self._pairs(numbers + np.searchsorted(self._free_before, numbers, "right"))

    def sample(self, size: int, rng: np.random.Generator) -> Records:
        """Distinct pairs, drawn uniformly, in the order of their ends."""
        return self.take(np.sort(rng.choice(len(self), size, replace=False, shuffle=False)))

    def numbers(self, sources: Array, targets: Array) -> Offsets:
        """The number of each pair, or -1 if it is not in the space."""
        cells = self._cells(sources, targets)
        before = np.searchsorted(self._taken, cells)
        free = (cells >= 0) & (np.append(self._taken, -1)[before] != cells)
        return np.where(free, cells - before, -1)

    def list_lengths(self) -> Offsets:
        """How many pairs are on each node's list."""
        lengths = np.zeros(self._graph.n_nodes, np.int64)
        lengths[self.sources] = len(self.targets) - (not self._graph.bipartite)
        taken = self._pairs(self._taken)
        return lengths - np.bincount(self.listers(taken), minlength=len(lengths))

    def listers(self, pairs: Records) -> Nodes:
        """The nodes on whose lists the pairs are: the sources, then the targets if two-way."""
        return np.concatenate([pairs.source, pairs.target]) if self.two_way else pairs.source

    def _cells(self, sources: Array, targets: Array) -> Offsets:
        """Numbers that count the taken pairs too; -1 for a pair that could be no link."""
        if not self._graph.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        valid = self.eligible[sources] & self.eligible[targets] & (sources != targets)
        row, column = self._place[sources], self._place[targets]
        if self._graph.bipartite:
            valid &= (sources < self._graph.n_left) & (targets >= self._graph.n_left)
        else:
            column -= row + 1 if self.two_way else column > row
        return np.where(valid, self._starts.take(row, mode="clip") + column, -1)

    def _pairs(self, cells: Offsets) -> Records:
        row = np.searchsorted(self._starts, cells, "right") - 1
        column = cells - self._starts[row]
        if not self._graph.bipartite:
            column += row + 1 if self.two_way else column >= row
        return Records(self.sources[row], self.targets[column])

"""Sums over the walks of a few steps: the sum over l of c[l] (A W)^(l-1) A.

A holds the arcs, and the diagonal W a weight for each node that a walk passes through.
"""

from typing import Any, NamedTuple

import numpy as np

from linkwise import progress
from linkwise.arrays import Flags, Floats, Nodes, Offsets, i64, u64
from linkwise.compiling import kernel
from linkwise.families._arcs import AlongArcs
from linkwise.families._row_scorer import RowScorer, SourceScorer
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.lanes import LANES, Matrix, multiply, panels
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import Tally, add, clear, list_best, spread, value_at
from linkwise.predictor import Scorer, option

_LINKS_PER_SOURCE = 5e5
"""Past this much work for the mean source, walks through hubs are left out."""
_LINKS_PER_CHUNK = 5e7
_PANEL_GAIN = 12
"""A link costs a source about this many times less in a panel than in a tally."""


class PathSum(AlongArcs):
    max_degree: int | None = option(
        default=None,
        help="Leave out walks through nodes with more links. By default only if too costly.",
        at_least=1,
    )

    def path_sums(self, graph: Graph, by_length: Any, through: Floats) -> Scorer:
        """``by_length`` holds c from l = 1 on, as numbers or as rows by source; ``through`` W."""
        arcs, steps = self.arcs(graph), len(by_length)
        degree = graph.adjacency().degree
        panel_cost = steps * (len(arcs.indices) + 4 * graph.n_nodes) / _PANEL_GAIN
        limit = self.max_degree or int(degree.max())
        while True:
            cost = _links_per_source(arcs, degree <= limit, steps)
            if self.max_degree or min(cost, panel_cost) <= _LINKS_PER_SOURCE:
                break
            limit //= 2
        if not self.max_degree and limit < degree.max():
            progress.note(
                f"{self.name} leaves out walks through nodes with over {limit:,} links. "
                "Raise max_degree to count them."
            )
        sums = _Sums(
            Matrix.of(arcs),
            Matrix.of(self.arcs(graph, "in") if graph.directed else arcs),
            np.reshape(by_length, (steps, -1)) * np.ones(graph.n_nodes),
            through * (degree <= limit),
        )
        if panel_cost < cost:
            return PanelSums(sums, not graph.directed)
        return SparseSums(sums, not graph.directed, cost)


def _links_per_source(arcs: Adjacency, passable: Flags, steps: int) -> float:
    """An upper bound on how many links the mean source reads."""
    matrix, work, total = arcs.with_values(None).to_scipy(), arcs.degree.astype(np.float64), 0.0
    for _ in range(steps):
        total += work.mean()
        work = np.minimum(matrix @ (work * passable), len(arcs.indices))
    return total


class _Sums(NamedTuple):
    forward: Matrix
    backward: Matrix
    by_length: Floats
    through: Floats


class PanelSums(RowScorer):
    """For graphs in which a few steps lead almost everywhere."""

    def __init__(self, sums: _Sums, symmetric: bool) -> None:
        super().__init__(len(sums.through), symmetric)
        self._sums = sums

    def rows(self, sources: Nodes) -> Floats:
        sums, (walks, spare) = self._sums, panels(2, self.n)
        for factor in sums.by_length[::-1]:
            walks *= sums.through[:, None]
            walks[sources, np.arange(len(sources))] += factor[sources]
            multiply(sums.backward, walks, 1.0, 0.0, spare)
            walks, spare = spare, walks
        return walks.T[: len(sources)]


class SparseSums(SourceScorer):
    def __init__(self, sums: _Sums, symmetric: bool, cost: float) -> None:
        super().__init__(len(sums.through), symmetric)
        self._sums = sums
        self.sources_per_chunk = int(np.clip(_LINKS_PER_CHUNK / cost, LANES, 1 << 13))
        self.roots_per_chunk = self.sources_per_chunk

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        scores = np.empty(len(targets))
        _runs(self._sums, roots, bounds, targets, Tally.room(self.n), Tally.room(self.n), scores)
        return scores

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        out = Lists.room(len(sources), k)
        _best(self._sums, sources, k, mask, Tally.room(self.n), Tally.room(self.n), out)
        return out.trimmed()


@kernel
def _step(arcs: Matrix, here: Tally, end: int, there: Tally) -> int:
    """Move every walk one arc on, which empties ``here``; give the end of ``there``."""
    reached = i64(1)
    for slot in range(1, end):
        if here.values[slot]:
            reached = spread(there, reached, arcs, i64(here.nodes[slot]), here.values[slot])
    clear(here, end)
    return reached


@kernel
def _all_but_the_last_step(sums: _Sums, source: int, here: Tally, spare: Tally) -> int:
    """Leave in ``here`` the weight of the walks that are one arc short, by Horner's rule."""
    steps, end = len(sums.by_length), i64(1)
    if steps % 2 == 0:
        here, spare = spare, here
    for left in range(steps - 1, -1, -1):
        end = add(here, end, source, sums.by_length[left, source])
        if left:
            end = _step(sums.forward, here, end, spare)
            here, spare = spare, here
            for slot in range(1, end):
                here.values[slot] *= sums.through[here.nodes[slot]]
    return end


@kernel
def _runs(
    sums: _Sums, roots: Nodes, bounds: Offsets, targets: Nodes, here: Tally, spare: Tally,
    scores: Floats,
) -> None:  # fmt: skip
    indptr, indices, values = sums.backward
    for i in range(len(roots)):
        end = _all_but_the_last_step(sums, i64(roots[i]), here, spare)
        for pair in range(bounds[i], bounds[i + 1]):
            total = 0.0
            for j in range(u64(indptr[targets[pair]]), u64(indptr[targets[pair] + 1])):
                total += values[j] * value_at(here, indices[j])
            scores[pair] = total
        clear(here, end)


@kernel
def _best(
    sums: _Sums, sources: Nodes, k: int, mask: Mask, here: Tally, row: Tally, out: Lists
) -> None:
    first = i64(0)
    for i in range(len(sources)):
        source = i64(sources[i])
        end = _step(sums.forward, here, _all_but_the_last_step(sums, source, here, row), row)
        size = list_best(row.nodes[1:end], row.values[1:end], 0.0, source, mask, k, out, first)
        out.counts[i], first = size, first + size
        clear(row, end)

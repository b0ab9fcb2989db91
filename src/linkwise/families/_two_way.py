"""The scorer of methods whose rows are sparse and differ by direction.

An undirected pair gets the sum of its two directions. A node's list then needs its column, so
the first list builds a table of every row.
"""

from typing import Any

import numpy as np
from scipy import sparse

from linkwise import progress, threads
from linkwise.arrays import Floats, Nodes, Offsets, i64, offsets
from linkwise.compiling import kernel
from linkwise.families._row_scorer import SourceScorer
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import Tally, add, clear, list_best, round_scores, value_at
from linkwise.predictor.scorer import Runner

_MOST_ENTRIES = 3e7
_FEWEST_KEPT = 32


class TwoWayScorer(SourceScorer):
    """``sizes`` bounds the length of each row. If the table would be too large, a row keeps only
    its best entries, in lists and in pairs alike."""

    roots_per_chunk = sources_per_chunk = 64

    def __init__(self, graph: Graph, sizes: Offsets) -> None:
        super().__init__(graph.n_nodes, False)
        self._two_way, self._kept = not graph.directed, None
        self._tables: tuple[Any, ...] = ()
        longest = int(sizes.max())
        while self._two_way and np.minimum(sizes, longest).sum() > _MOST_ENTRIES:
            longest = longest * 7 // 8
        if longest < sizes.max():
            longest = max(longest, _FEWEST_KEPT)
            self._kept = longest + graph.adjacency().degree
            progress.note(f"Each node keeps its best {longest:,} or more targets; others score 0.")

    def one_way(self, sources: Nodes) -> Lists:
        """Each source's targets, in any order, with their scores in this direction."""
        raise NotImplementedError

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        scores = np.empty(len(targets))
        _look_up(self._rows(roots), bounds, targets, Tally.room(self.n), scores)
        return scores

    def one_way_pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        return super().many(sources, targets, self.run_here)

    def many(self, sources: Nodes, targets: Nodes, run: Runner) -> Floats:
        if not self._two_way:
            return super().many(sources, targets, run)
        if self._tables and len(sources):
            columns = self._tables[1]  # whose rows are sorted
            return self._summed(columns[sources, targets] + columns[targets, sources])
        both = super().many(np.append(sources, targets), np.append(targets, sources), run)
        return self._summed(both[: len(sources)] + both[len(sources) :])

    def prepare_lists(self) -> None:
        if self._two_way:
            nodes = np.arange(self.n, dtype=np.int32)
            chunks = [nodes[span] for span in threads.spans(self.n, self.roots_per_chunk)]
            parts = zip(*threads.map_chunks(self._rows, chunks, "Walking"), strict=True)
            counts, targets, scores = map(np.concatenate, parts)
            round_scores(scores, 0.0)
            bounds = offsets(counts).astype(np.int32 if len(scores) < 2**31 else np.int64)
            table = sparse.csr_array((scores, targets, bounds), shape=(self.n, self.n))
            self._tables, self.sources_per_chunk = (table, table.T.tocsr()), 1024

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if not self._two_way:
            counts, targets, scores = self._rows(sources)
            return Lists(counts, targets, self._summed(scores))
        rows = self._tables[0][sources] + self._tables[1][sources]
        counts = np.diff(rows.indptr).astype(np.int64)
        return Lists(counts, rows.indices.astype(np.int32), self._summed(rows.data))

    def _summed(self, scores: Floats) -> Floats:
        round_scores(scores, 0.0)
        return scores

    def _rows(self, sources: Nodes) -> Lists:
        rows = self.one_way(sources)
        if self._kept is None:
            return rows
        room = np.minimum(self._kept[sources], rows.counts)
        out = Lists(room.copy(), np.empty(room.sum(), np.int32), np.empty(room.sum()))
        _shorten(rows, sources, open_mask(self.n), out)
        return out.trimmed()


def open_mask(n: int) -> Mask:
    """Lets a node be offered every other, linked or not."""
    return Mask(np.zeros(n + 1, np.int64), np.empty(0, np.int32), np.ones(n, np.bool_))


@kernel
def _shorten(rows: Lists, sources: Nodes, mask: Mask, out: Lists) -> None:
    start = first = i64(0)
    for i, source in enumerate(sources):
        stop = start + rows.counts[i]
        nodes, scores = rows.targets[start:stop], rows.scores[start:stop]
        size = list_best(nodes, scores, 0.0, i64(source), mask, out.counts[i], out, first)
        out.counts[i], first, start = size, first + size, stop


@kernel
def _look_up(rows: Lists, bounds: Offsets, targets: Nodes, row: Tally, scores: Floats) -> None:
    start = 0
    for i, count in enumerate(rows.counts):
        end = i64(1)
        for j in range(start, start + count):
            end = add(row, end, rows.targets[j], rows.scores[j])
        for pair in range(bounds[i], bounds[i + 1]):
            scores[pair] = value_at(row, targets[pair])
        clear(row, end)
        start += count

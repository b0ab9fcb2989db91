"""The scorers of methods whose unit of work is one source's scores, not one pair's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, offsets, run_starts
from linkwise.errors import UnsupportedError
from linkwise.graph import Graph
from linkwise.graph.records import pair_keys
from linkwise.kernels.lanes import LANES
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import list_best, round_scores
from linkwise.predictor import Method, Model, Scorer, State
from linkwise.predictor.scorer import Runner

MOST_DENSE_NODES = 20_000
"""A table of all pairs of this many nodes takes 3.2 GB."""


class SourceScorer(Scorer):
    """Groups pairs by source, and cuts its own chunks so that each source is worked out once."""

    floor = 0.0
    roots_per_chunk = 256

    def __init__(self, n: int, symmetric: bool) -> None:
        self.n, self.symmetric = n, symmetric

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        """The scores from each ``roots[i]`` to ``targets[bounds[i]:bounds[i + 1]]``."""
        raise NotImplementedError

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        return self.many(sources, targets, self.run_here)

    def run_here(self, name: str, chunks: Sequence[tuple[Array, ...]]) -> Iterator[Floats]:
        return threads.map_chunks(lambda chunk: getattr(self, name)(*chunk), chunks, "Scoring")

    def many(self, sources: Nodes, targets: Nodes, run: Runner) -> Floats:
        if not len(sources):
            return np.empty(0)
        sources, targets = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
        if self.symmetric:  # either end will do, and the one in more pairs serves more
            uses = np.bincount(np.concatenate([sources, targets]))
            swap = uses[targets] - uses[sources] + (targets < sources) > 0
            sources, targets = np.where(swap, targets, sources), np.where(swap, sources, targets)
        order = np.argsort(sources, kind="stable")
        sources, targets = sources[order], targets[order]
        bounds = np.append(run_starts(sources), len(sources))
        spans = threads.spans(len(bounds) - 1, self.roots_per_chunk)
        cuts = (bounds[span.start : span.stop + 1] for span in spans)
        chunks = [(sources[own[:-1]], own - own[0], targets[own[0] : own[-1]]) for own in cuts]
        scores = np.empty(len(sources))
        scores[order] = np.concatenate(list(run("runs", chunks)))
        round_scores(scores, self.floor)
        return scores

    def scored(self, sources: Nodes, counts: Offsets, targets: Nodes) -> Lists:
        """A run of targets for each source, with the scores that :meth:`pairs` gives."""
        scores = self.runs(sources, offsets(counts), targets)
        round_scores(scores, self.floor)
        return Lists(counts, targets, scores)


class RowScorer(SourceScorer):
    """Works out whole rows, for at most ``roots_per_chunk`` sources at a time."""

    roots_per_chunk = LANES
    sources_per_chunk = 8 * LANES

    def rows(self, sources: Nodes) -> Floats:
        """Each source's score with every node. Do not write to them."""
        raise NotImplementedError

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        return self.rows(roots)[run_numbers(bounds), targets]

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        out, first, nodes = Lists.room(len(sources), k), 0, np.arange(self.n, dtype=np.int32)
        for span in threads.spans(len(sources), self.roots_per_chunk):
            for i, row in enumerate(np.ascontiguousarray(self.rows(sources[span])), span.start):
                size = list_best(nodes, row, self.floor, int(sources[i]), mask, k, out, first)
                out.counts[i], first = size, first + size
        return out.trimmed()


class TableScorer(RowScorer):
    """Reads a table of all pairs."""

    roots_per_chunk = 256

    def __init__(self, table: Floats, floor: float = 0.0) -> None:
        super().__init__(len(table), False)
        self._table, self.floor = table, floor

    def rows(self, sources: Nodes) -> Floats:
        return self._table[sources]

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        return self._table[roots[run_numbers(bounds)], targets]


class SourceModel(Model):
    """A model that can give whole rows of scores."""

    def score_rows(self, nodes: Any) -> Floats:
        """The scores of some nodes with every node: a column per entry of ``graph.labels``.

        A node's own column holds the score that stands for no evidence.
        """
        sources, scorer, n = self.graph.index.locate(nodes), self.scorer, self.graph.n_nodes
        table = np.empty((len(sources), n))

        def work(span: slice) -> None:
            if isinstance(scorer, RowScorer):
                table[span] = scorer.rows(sources[span])
                round_scores(table[span].reshape(-1), scorer.floor)
            else:
                rows, columns = np.nonzero(sources[span, None] != np.arange(n))
                found = scorer.pairs(sources[span][rows], columns.astype(np.int32))
                table[span][rows, columns] = found

        if len(sources):
            threads.run_chunks(work, threads.spans(len(sources), LANES), "Scoring")
        table[np.arange(len(sources)), sources] = scorer.floor
        return table


class SourceMethod(Method):
    def model(self, graph: Graph, state: State) -> Model:
        return SourceModel(self, graph, state)


def run_numbers(bounds: Offsets) -> Offsets:
    """The run to which each entry belongs."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def merged(*lists: Lists) -> tuple[Offsets, Nodes]:
    """The counts and targets of each source's runs together, without repeats."""
    keys = np.sort(np.concatenate([pair_keys(run_numbers(offsets(c)), t) for c, t, _ in lists]))
    keys = keys[run_starts(keys)]
    return np.bincount(keys >> 32, minlength=len(lists[0].counts)), keys.astype(np.int32)


def check_dense(name: str, n: int, instead: str) -> None:
    if n > MOST_DENSE_NODES:
        raise UnsupportedError(
            f"Exact {name} needs tables of all pairs of {n:,} nodes, {8e-9 * n * n:,.0f} GB each; "
            f"the limit is {MOST_DENSE_NODES:,} nodes. Use {instead}."
        )

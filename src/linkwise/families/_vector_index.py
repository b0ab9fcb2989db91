"""Approximate lists for very many vectors, from Faiss's inverted files."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Floats, Nodes, Offsets, Singles, offsets
from linkwise.graph import Graph
from linkwise.kernels.products import row_products
from linkwise.kernels.selection import Lists, Mask, best_of_runs
from linkwise.streams import generator

Scan = Callable[[Nodes, int, Mask], tuple[Offsets, Nodes]]

_WANTED_RECALL = 0.98
_TRIAL_SOURCES, _TRIAL_K = 512, 10
_DEEPEST = 2048
_MOST_READ = 0.1
"""Reading a target from a cell costs several times as much as in a block of products."""
_SAMPLE_PER_CELL = 64


class VectorIndex:
    """Targets are clustered into cells, and a search reads only the most promising cells.

    Their number doubles until a trial against exact lists finds ``_WANTED_RECALL`` of the top ten.
    What the index cannot serve goes to the exact ``scan``.
    """

    def __init__(self, graph: Graph, left: Singles, right: Singles, scan: Scan) -> None:
        self._left, self._right, self._scan = left, right, scan
        sides = [graph.index.positions("right")]
        sides += [graph.index.positions("left")] * graph.bipartite
        self._sides = list(
            zip(sides, threads.run_chunks(self._build, sides, "Indexing"), strict=True)
        )
        recalls, shares = zip(*(self._tune(graph, *side) for side in self._sides), strict=True)
        self.recall: float = min(recalls)
        """The share of the exact top ten that the trial found."""
        self.pays: bool = max(shares) < _MOST_READ
        """Whether it is faster than the exact scan."""

    def announce(self) -> None:
        progress.note(
            f"Lists are approximate: in a trial they held {self.recall:.1%} of the exact top "
            f"{_TRIAL_K}. The option search=exact finds all."
        )

    def search(self, sources: Nodes, k: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """The counts and targets of each source's best ``k`` outside the mask."""
        cells = next((c for nodes, c in self._sides if mask.allowed[nodes].all()), None)
        if cells is None:
            return self._scan(sources, k, mask)
        faiss.omp_set_num_threads(1)
        found = np.full((len(sources), k), -1, np.int32)
        # Barred targets are often the nearest, so each source asks for that many more.
        depths = k + 1 + mask.indptr[sources + 1] - mask.indptr[sources]
        depths = 1 << np.ceil(np.log2(depths)).astype(np.int64)
        for depth in np.unique(depths[depths <= _DEEPEST]):
            rows = np.flatnonzero(depths == depth)
            scores, targets = cells.search(self._left[sources[rows]], int(depth))
            real, out = targets >= 0, Lists.room(len(rows), k)
            runs = offsets(real.sum(axis=1)), targets[real].astype(np.int32)
            best_of_runs(sources[rows], *runs, scores[real].astype(float), -np.inf, mask, k, out)
            _fill(found, rows, *out.trimmed()[:2])
        if len(short := np.flatnonzero(found[:, -1] < 0)):
            _fill(found, short, *self._scan(sources[short], k, mask))
        return (found >= 0).sum(axis=1), found[found >= 0]

    def _build(self, nodes: Nodes) -> Any:
        faiss.omp_set_num_threads(1)  # for this thread alone; the result then never varies
        vectors = self._right[nodes[0] : nodes[-1] + 1]
        shape = f"IVF{int(np.sqrt(len(nodes)))},Flat"
        cells: Any = faiss.index_factory(vectors.shape[1], shape, faiss.METRIC_INNER_PRODUCT)
        cells.cp.min_points_per_centroid = 1  # or it warns about a small graph
        # What all targets share changes no source's order, but would crowd them into a few cells.
        mean = vectors.mean(axis=0, dtype=float).astype(np.float32)
        sample = generator(0, "cells").permutation(len(nodes))[: _SAMPLE_PER_CELL * cells.nlist]
        cells.train(vectors[sample] - mean)
        for span in threads.spans(len(nodes), 1 << 15):
            threads.checkpoint()
            cells.add_with_ids(vectors[span] - mean, nodes[span].astype(np.int64))
        return cells

    def _tune(self, graph: Graph, nodes: Nodes, cells: Any) -> tuple[float, float]:
        """The recall that was reached, and the share of the targets that a search then reads."""
        known, allowed = graph.adjacency("out"), np.zeros(graph.n_nodes, np.bool_)
        allowed[nodes] = True
        mask = Mask(known.indptr, known.indices, allowed)
        askers = np.flatnonzero(~allowed if graph.bipartite else self._left.any(axis=1))
        sources = generator(0, "trial").permutation(askers)[:_TRIAL_SOURCES].astype(np.int32)
        depth = _TRIAL_K + 1

        def products(find: Scan) -> Floats:
            """A row per source, with NaN where a list ends early."""
            counts, targets = threads.run_chunks(
                lambda some: find(some, depth, mask), [sources], "Indexing"
            )[0]
            table, values = np.full((len(sources), depth), np.nan), np.empty(len(targets))
            row_products(self._left, self._right, np.repeat(sources, counts), targets, values)
            table[np.arange(depth) < counts[:, None]] = values
            return table

        # The targets to find are those that beat the next one, since ties may fall either way.
        exact, cells.nprobe = products(self._scan), 4
        bars = np.fmin.reduce(exact, axis=1, keepdims=True)
        wanted = (exact > bars).sum()
        while True:
            recall = float((products(self.search) > bars).sum() / wanted) if wanted else 1.0
            if recall >= _WANTED_RECALL or cells.nprobe >= cells.nlist:
                break
            cells.nprobe *= 2
        sizes = np.array([cells.invlists.list_size(cell) for cell in range(cells.nlist)])
        nearest = np.argsort(-self._left[sources] @ cells.quantizer.reconstruct_n().T, axis=1)
        return recall, sizes[nearest[:, : cells.nprobe]].sum() / max(len(sources), 1) / len(nodes)


def _fill(table: Nodes, rows: Offsets, counts: Offsets, targets: Nodes) -> None:
    """Write a run of targets at the start of each of these rows."""
    run, place = np.nonzero(np.arange(table.shape[1]) < counts[:, None])
    table[rows[run], place] = targets

"""Approximate lists for very many vectors, from Faiss's inverted files."""

from typing import Any

import faiss
import numpy as np

from linkwise import threads
from linkwise.arrays import Nodes, Offsets, Singles
from linkwise.families._vector_scan import Scan
from linkwise.graph.records import pair_keys
from linkwise.kernels.selection import Mask
from linkwise.streams import generator

_WANTED_RECALL = 0.98
_DEEPEST = 2048
_FEW_COLUMNS = 48
"""Wider vectors are held as 4 bits for each two columns."""
_OVERDRAW = 5
"""Such codes order the targets only roughly, so a search gives so many times the number asked."""
_CODE_COST, _VECTOR_COST = 0.8, 8.0
"""The time to read a target from a cell, in products of the scan."""
_SAMPLE_PER_CELL, _FEWEST_SAMPLES = 40, 1024


class VectorIndex:
    """Some targets of a scan, clustered into cells. A search reads only the most promising."""

    def __init__(self, scan: Scan, targets: Nodes) -> None:
        faiss.omp_set_num_threads(1)  # for this thread alone; the result then never varies
        self._scan, self._coded = scan, scan.right.shape[1] > _FEW_COLUMNS
        places = np.flatnonzero(np.isin(scan.order, targets))
        n_cells = int(2 * np.sqrt(len(places)))
        size = max(_SAMPLE_PER_CELL * n_cells, _FEWEST_SAMPLES)
        sample = _even(scan.right[generator(0, "cells").choice(places, size)])
        shape = f"IVF{n_cells}," + (f"PQ{sample.shape[1] // 2}x4fs" if self._coded else "Flat")
        self._cells: Any = faiss.index_factory(sample.shape[1], shape, faiss.METRIC_INNER_PRODUCT)
        self._cells.train(sample)
        for span in threads.spans(len(places), 1 << 15):
            threads.checkpoint()
            self._cells.add_with_ids(_even(scan.right[places[span]]), scan.order[places[span]])

    def search(self, sources: Nodes, k: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """The counts and targets of runs that hold nearly all of each source's best ``k``.

        A source that the cells cannot serve goes to the scan.
        """
        faiss.omp_set_num_threads(1)
        queries, served = _even(self._scan.queries(sources)[0]), np.zeros(len(sources), np.bool_)
        # Barred targets are often the nearest, so each source asks for that many more.
        depths = k * _OVERDRAW**self._coded + 1 + mask.indptr[sources + 1] - mask.indptr[sources]
        depths, keys = 1 << np.ceil(np.log2(depths)).astype(np.int64), []
        for depth in np.unique(depths[depths <= _DEEPEST]):
            rows = np.flatnonzero(depths == depth)
            found = self._cells.search(queries[rows], int(depth))[1]
            served[rows] = full = (found >= 0).all(axis=1)
            keys.append(pair_keys(np.repeat(rows[full], depth), found[full].ravel()))
        if len(rows := np.flatnonzero(~served)):
            counts, targets = self._scan.search(sources[rows], k, mask)
            keys.append(pair_keys(np.repeat(rows, counts), targets))
        pairs = np.sort(np.concatenate(keys))
        pairs = pairs[sources[pairs >> 32] != pairs.astype(np.int32)]
        return np.bincount(pairs >> 32, minlength=len(sources)), pairs.astype(np.int32)

    def tune(self, sources: Nodes, k: int, mask: Mask, wanted: Offsets) -> float:
        """Read ever more cells, until searches find ``_WANTED_RECALL`` of some pairs' keys.

        Sets ``recall``. Gives what the searches then cost in products of the scan, which is
        infinite if the recall is short.
        """
        cells = self._cells
        cells.nprobe = min(8, cells.nlist)
        while True:
            threads.checkpoint()
            counts, targets = self.search(sources, k, mask)
            missed = ~np.isin(wanted, pair_keys(np.repeat(sources, counts), targets))
            self.recall = float(1 - missed.sum() / max(len(wanted), 1))
            if self.recall >= _WANTED_RECALL:
                break
            if cells.nprobe == cells.nlist:
                return np.inf
            cells.nprobe = min(cells.nprobe * 3 // 2, cells.nlist)
        sizes = np.array([cells.invlists.list_size(cell) for cell in range(cells.nlist)])
        nearest = cells.quantizer.search(_even(self._scan.queries(sources)[0]), cells.nprobe)[1]
        return float(sizes[nearest].sum() * (_CODE_COST if self._coded else _VECTOR_COST))


def _even(rows: Singles) -> Singles:
    """With an even number of columns, and at least two."""
    return np.pad(rows, ((0, 0), (0, rows.shape[1] % 2 if rows.shape[1] else 2)))

"""The scorer of any model whose score is an inner product of two nodes' vectors."""

import os
import threading
from typing import TYPE_CHECKING, Literal

import numpy as np

from linkwise import progress
from linkwise.arrays import Array, Floats, Nodes
from linkwise.errors import InputError
from linkwise.families._vector_scan import ProductScan, Scan
from linkwise.graph import Graph
from linkwise.graph.nodes import Side, opposite
from linkwise.graph.records import pair_keys
from linkwise.kernels.products import row_products
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer
from linkwise.streams import generator

if TYPE_CHECKING:
    from linkwise.families._vector_index import VectorIndex

Search = Literal["auto", "exact", "approximate"]
SEARCH_HELP = "How to make lists. By default exactly, unless that is slow and an index is faster."

MOST_EXACT_WORK = 1e12
"""Products times columns, for the lists of all nodes: about 45 s of one core."""
_COLUMNS_OVERHEAD = 8
"""Reading a product costs as much as so many more columns."""
_TRIAL_SOURCES, _TRIAL_K = 512, 10
_SPARE = 8
"""Further candidates, for the order that single precision gets wrong."""
_FEW_TARGETS = 128


class VectorScorer(Scorer):
    """score(u, v) = left[u] . right[v].

    A scan in single precision finds each source's candidates, and :meth:`pairs` scores them again.
    Past ``MOST_EXACT_WORK`` a nearest-neighbour index serves long requests, if twice as fast. A
    subclass whose score is more than a product overrides :meth:`pairs`, and :meth:`scanner` if the
    product no longer orders a source's targets.

    Args:
        left, right: A row per node. Without direction the product must be symmetric.
        vectors: What ``embedding`` gives.
    """

    sources_per_chunk = 256

    def __init__(
        self,
        graph: Graph,
        left: Array,
        right: Array,
        *,
        floor: float = -np.inf,
        search: Search = "auto",
        vectors: Array | None = None,
    ) -> None:
        if left.ndim != 2 or left.shape != right.shape or len(left) != graph.n_nodes:
            raise InputError("The model's vectors do not match its graph.")
        self.graph, self.floor, self._search, self._vectors = graph, floor, search, vectors
        self.left, self.right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        self.indexes: dict[Side, VectorIndex | None] = {}
        """For each side of targets that was asked for."""
        self._building: dict[int, threading.Lock] = {}

    def embedding(self) -> Array | None:
        return self._vectors

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        if not self.graph.directed:  # so that not even the last digit depends on the order
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        out = np.empty(len(sources))
        row_products(self.left, self.right, sources, targets, out)
        return out

    def scanner(self) -> Scan:
        return ProductScan(self.left, self.right, self.floor)

    def prepare_lists(self) -> None:
        self.scan = self.scanner()

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if np.count_nonzero(mask.allowed) <= _FEW_TARGETS:
            return super().candidates(sources, k, mask)
        counts, targets = (self._index(sources, mask) or self.scan).search(
            sources, k + _SPARE, mask
        )
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))

    def _index(self, sources: Nodes, mask: Mask) -> "VectorIndex | None":
        """Built when first needed. Only a request for thousands of nodes fills a chunk."""
        brief = len(sources) < self.sources_per_chunk
        if self._search == "exact" or (self._search == "auto" and brief):
            return None
        side: Side = "left" if sources[0] >= self.graph.n_left else "right"
        if np.count_nonzero(mask.allowed) < len(self.graph.index.side(side)[0]):
            return None
        # A lock for each process, since a fork copies a held lock but not its holder.
        with self._building.setdefault(os.getpid(), threading.Lock()):
            if side not in self.indexes:
                self.indexes[side] = self._build(side)
        return self.indexes[side]

    def _build(self, side: Side) -> "VectorIndex | None":
        """An index of one side's nodes, tuned on a trial against exact lists, if it pays."""
        askers, targets = (self.graph.index.positions(each) for each in (opposite(side), side))
        work = len(askers) * (self.left.shape[1] + _COLUMNS_OVERHEAD)
        forced, known = self._search == "approximate", self.graph.adjacency("out")
        if work * len(targets) <= MOST_EXACT_WORK and not forced:
            return None
        mask = Mask(known.indptr, known.indices, np.isin(np.arange(len(self.left)), targets))
        sources = generator(0, "trial").permutation(askers)[:_TRIAL_SOURCES]
        counts, best, products = self.scan.counted(sources, _TRIAL_K + 1, mask)
        if work * products / len(sources) <= MOST_EXACT_WORK and not forced:
            return None
        # The targets to find are those that beat the next one, since ties may fall either way.
        owners = np.repeat(np.arange(len(sources)), counts)
        scores = self.pairs(sources[owners], best)
        bars = np.where(counts > _TRIAL_K, np.inf, self.floor)
        np.minimum.at(bars, owners, scores)
        wanted = pair_keys(sources[owners], best)[scores > bars[owners]]

        from linkwise.families._vector_index import VectorIndex

        index = VectorIndex(self.scan, targets)
        if index.tune(sources, _TRIAL_K + _SPARE, mask, wanted) > products / 2 and not forced:
            return None
        progress.note(
            f"Lists are approximate: in a trial they held {index.recall:.1%} of the exact top "
            f"{_TRIAL_K}. The option search=exact finds all."
        )
        return index

"""The scorer of any model whose score rises with an inner product of two nodes' vectors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles
from linkwise.errors import InputError
from linkwise.graph import Graph
from linkwise.kernels.products import offer_block, row_products
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer

if TYPE_CHECKING:
    from linkwise.families._vector_index import VectorIndex

Search = Literal["auto", "exact", "approximate"]

MOST_EXACT_WORK = 5e12
"""Sources times targets times columns: 200,000 nodes at 128 dimensions."""
_BLOCK = 1024
_SPARE = 8
"""Further candidates, for the order that single precision gets wrong."""
_FEW_TARGETS = 128
_FEWEST_COLUMNS = 16
"""Narrower vectors cost as much, because reading the products then takes the time."""


class VectorScorer(Scorer):
    """score(u, v) = link(left[u] . right[v]), for a rising ``link``.

    Lists come from blocks of products in single precision, and the survivors are scored again by
    :meth:`pairs`. Past ``MOST_EXACT_WORK`` a nearest-neighbour index finds them, if faster. A
    subclass whose score is more than a product overrides :meth:`pairs`, and :meth:`screen` if the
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
        link: Callable[[Floats], Floats] | None = None,
        *,
        floor: float = -np.inf,
        search: Search = "auto",
        vectors: Array | None = None,
    ) -> None:
        if left.ndim != 2 or left.shape != right.shape or len(left) != graph.n_nodes:
            raise InputError("The model's vectors do not match its graph.")
        self.graph, self.floor, self._link, self._vectors = graph, floor, link, vectors
        self.left, self.right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        work = graph.n_left * len(graph.index.positions("right"))
        work *= max(left.shape[1], _FEWEST_COLUMNS)
        self._indexed = search == "approximate" or (search == "auto" and work > MOST_EXACT_WORK)
        self._search = search
        self.index: VectorIndex | None = None

    def embedding(self) -> Array | None:
        return self._vectors

    def products(self, sources: Nodes, targets: Nodes) -> Floats:
        if not self.graph.directed:  # so that not even the last digit depends on the order
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        out = np.empty(len(sources))
        row_products(self.left, self.right, sources, targets, out)
        return out

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        products = self.products(sources, targets)
        return products if self._link is None else self._link(products)

    def prepare_lists(self) -> None:
        self.singles = [side.astype(np.float32, copy=False) for side in (self.left, self.right)]
        if self._indexed:
            from linkwise.families._vector_index import VectorIndex

            with threads.single_blas():
                index = VectorIndex(self.graph, self.singles[0], self.singles[1], self.scan)
            if index.pays or self._search == "approximate":
                self.index = index
                index.announce()

    def screen(self, left: Singles, right: Singles) -> Singles:
        """For some rows of each side, numbers that order each source's targets as scores do."""
        return left @ right.T

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if np.count_nonzero(mask.allowed) <= _FEW_TARGETS:
            return super().candidates(sources, k, mask)
        find = self.scan if self.index is None else self.index.search
        counts, targets = find(sources, k + _SPARE, mask)
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))

    def scan(self, sources: Nodes, k: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """The counts and targets of each source's best ``k`` by :meth:`screen`, in any order."""
        out, bars = Lists.room(len(sources), k), np.full(len(sources), -np.inf, np.float32)
        allowed = np.flatnonzero(mask.allowed).astype(np.int32)
        left, right = self.singles[0][sources], self.singles[1]
        for start in range(0, len(allowed), _BLOCK):
            threads.checkpoint()
            targets = allowed[start : start + _BLOCK]
            first, stop = targets[0], targets[-1] + 1
            rows = right[first:stop] if stop - first == len(targets) else right[targets]
            offer_block(sources, targets, self.screen(left, rows), mask, k, bars, out)
        return out.counts, out.targets[(np.arange(k) < out.counts[:, None]).ravel()]

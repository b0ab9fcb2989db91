"""The predictor of the latent distance model, for its stochastic fit and for its lists."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Singles, u32, u64
from linkwise.compiling import vector_kernel
from linkwise.families._vector_scan import Scan
from linkwise.families._vector_scorer import Search, VectorScorer
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._descent import Sample, in_chunks, product_gradients, products
from linkwise.families.latent_space._factors import COEFFICIENT_VARIANCE
from linkwise.graph import Graph
from linkwise.kernels.products import row_products
from linkwise.predictor import State

_NEAREST = 1e-6
"""A distance has no gradient at 0."""
_MOST_SCANNED = 5e11


@dataclass
class Places:
    """v' x_ij - |z_i - z_j|. The state holds ``places`` z and ``coefficients`` v."""

    attributes: Attributes
    penalty: float

    def forward(self, state: State, sample: Sample) -> tuple[Floats, Callable[[Floats], State]]:
        places, coefficients, known = state["places"], state["coefficients"], self.attributes
        (sources, targets), gaps = sample[:2], np.empty(len(sample.sources))
        in_chunks(lambda s: _distances(places, sources[s], targets[s], gaps[s]), len(gaps))
        plain, left = len(known.owner) == 1, known.left * coefficients[known.owner]
        right = known.right.astype(left.dtype, copy=False)

        def backward(slopes: Floats) -> State:
            pulls, n = slopes / np.maximum(gaps, _NEAREST), len(places)
            totals = np.bincount(sources, pulls, n) + np.bincount(targets, pulls, n)
            gradient = product_gradients(places, places, sample, pulls).sum(axis=0)
            gradient += (self.penalty - totals[:, None]).astype(places.dtype) * places
            by_column = slopes.sum(keepdims=True)
            if not plain:
                by_column = (product_gradients(left, right, sample, slopes)[0] * known.left).sum(0)
            by_attribute = np.bincount(known.owner, by_column, len(coefficients))
            prior = coefficients / COEFFICIENT_VARIANCE
            return {"places": gradient, "coefficients": by_attribute + prior}

        return (coefficients[0] if plain else products(left, right, sample)) - gaps, backward

    def constrain(self, state: State) -> None:
        pass


class PlaceScorer(VectorScorer):
    """The first columns of the two sides multiply to -|z_i - z_j|^2 / 2, the others to v' x_ij.

    Without attributes the first part orders the targets alone, so an index can serve.
    """

    def __init__(self, graph: Graph, attributes: Attributes, state: State, search: Search) -> None:
        self._places, coefficients = state["places"], state["coefficients"]
        self._plain = len(attributes.owner) == 1
        self._terms = attributes.left * coefficients[attributes.owner], attributes.right
        z = self._places - self._places.mean(axis=0)
        square, ones = -(z * z).sum(axis=1, keepdims=True) / 2, np.ones_like(z[:, :1])
        left, right = [z, square, ones], [z, ones, square]
        if not self._plain:
            left, right, search = [*left, self._terms[0]], [*right, self._terms[1]], "exact"
            self.most_scanned_pairs = _MOST_SCANNED
        sides = np.hstack(left, dtype=np.float32), np.hstack(right, dtype=np.float32)
        super().__init__(graph, *sides, search=search, vectors=self._places)

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        gaps, terms = np.empty((2, len(sources)))
        _distances(self._places, sources, targets, gaps)
        row_products(*self._terms, sources, targets, terms)
        return terms - gaps

    def scanner(self) -> Scan:
        if self._plain:
            return super().scanner()
        return _TermScan(self.left, self.right, self._places.shape[1] + 2)


class _TermScan(Scan):
    def __init__(self, left: Singles, right: Singles, split: int) -> None:
        n, self._split = len(right), split
        super().__init__(left, right, np.arange(n, dtype=np.int32), np.full(n, np.inf))

    def screen(self, left: Singles, right: Singles) -> Singles:
        near = left[:, : self._split] @ right[:, : self._split].T
        terms = left[:, self._split :] @ right[:, self._split :].T
        return terms - np.sqrt(np.maximum(-2 * near, 0))


@vector_kernel
def _distances(places: Array, sources: Nodes, targets: Nodes, out: Floats) -> None:
    for i in range(len(sources)):
        source, target, total = u32(sources[i]), u32(targets[i]), 0.0
        for column in range(u64(places.shape[1])):
            gap = places[source, column] - places[target, column] + 0.0
            total += gap * gap
        out[i] = np.sqrt(total)

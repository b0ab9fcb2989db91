"""The weights W, the offsets and beta, their Gaussian prior, and the scores that they give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, u64
from linkwise.compiling import kernel
from linkwise.families.latent_features._pairs import Pairs

LINEAR_VARIANCE = 25.0
"""Of the prior of an offset or an attribute's weight."""
VARIANCE_SHAPE, VARIANCE_SCALE = 2.0, 1.0
"""The inverse-gamma prior of a learned variance."""


class Owned(NamedTuple):
    """The features of each node, as lists."""

    indptr: Offsets
    features: Nodes

    @classmethod
    def of(cls, z: Singles) -> "Owned":
        cells, (n, k) = np.flatnonzero(z != 0), z.shape
        indptr = np.searchsorted(cells, np.arange(n + 1) * k)
        return cls(indptr, (cells % max(k, 1)).astype(np.int32))


@dataclass
class Weights:
    matrix: Floats
    """W of each relation."""
    linear: Floats
    """For each relation, the offset and then beta."""
    variances: Floats
    """Of the prior of W off and on its diagonal."""
    symmetric: bool
    diagonal: bool

    def prior_variance(self, k: int) -> Floats:
        return np.where(np.eye(k, dtype=np.bool_), self.variances[1], self.variances[0])

    def tied(self, values: Floats) -> Floats:
        """``values`` in the shape that W must have: the upper triangle decides a symmetric one."""
        index = np.arange(values.shape[-1])
        if self.diagonal:
            return values * (index[:, None] == index)
        if self.symmetric:
            return np.where(index[:, None] <= index, values, values.transpose(0, 2, 1))
        return values

    def from_prior(self, k: int, rng: np.random.Generator) -> Floats:
        return self.tied(rng.normal(size=(len(self.linear), k, k)) * self.prior_variance(k) ** 0.5)

    def select(self, features: Array) -> None:
        self.matrix = np.ascontiguousarray(self.matrix[:, features][:, :, features])

    def sizes(self) -> tuple[Floats, Floats]:
        """The number of free weights off and on the diagonal, and their sums of squares."""
        relations, k, _ = self.matrix.shape
        on = (self.matrix.diagonal(axis1=1, axis2=2) ** 2).sum()
        share = 0 if self.diagonal else 0.5 if self.symmetric else 1
        off = max((self.matrix**2).sum() - on, 0)
        return relations * k * np.array([share * (k - 1), 1.0]), np.array([share * off, on])

    def draw_variances(self, rng: np.random.Generator) -> None:
        counts, squares = self.sizes()
        self.variances = (VARIANCE_SCALE + squares / 2) / rng.gamma(VARIANCE_SHAPE + counts / 2)

    def scores(self, pairs: Pairs, owned: Owned) -> Floats:
        """omega of each pair."""
        scores = self.linear[:, 0][pairs.relation] + pairs.attribute_term(self.linear)
        _add_scores(*pairs[:3], owned, self.matrix, scores)
        return scores

    def totals(self, pairs: Pairs, owned: Owned, values: Floats) -> tuple[Floats, Floats]:
        """For each weight of ``matrix`` and of ``linear``, the sum over pairs of value times f."""
        matrix = np.zeros_like(self.matrix)
        _add_totals(*pairs[:3], owned, values, matrix)
        if self.symmetric:
            matrix += matrix.transpose(0, 2, 1) * (1 - np.eye(matrix.shape[1]))
        columns = (1, *pairs.attributes.T)
        linear = [np.bincount(pairs.relation, values * x, len(matrix)) for x in columns]
        return matrix, np.column_stack(linear)


@kernel
def _add_scores(
    source: Nodes, target: Nodes, relation: Nodes, owned: Owned, matrix: Floats, scores: Floats
) -> None:
    indptr, features = owned
    for p in range(len(source)):
        total, r = 0.0, u64(relation[p])
        for a in range(u64(indptr[source[p]]), u64(indptr[source[p] + 1])):
            for b in range(u64(indptr[target[p]]), u64(indptr[target[p] + 1])):
                total += matrix[r, u64(features[a]), u64(features[b])]
        scores[p] += total


@kernel
def _add_totals(
    source: Nodes, target: Nodes, relation: Nodes, owned: Owned, values: Floats, totals: Floats
) -> None:
    indptr, features = owned
    for p in range(len(source)):
        value, r = values[p], u64(relation[p])
        if value:
            for a in range(u64(indptr[source[p]]), u64(indptr[source[p] + 1])):
                for b in range(u64(indptr[target[p]]), u64(indptr[target[p] + 1])):
                    totals[r, u64(features[a]), u64(features[b])] += value

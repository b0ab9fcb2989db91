"""What common neighbours tell about a hidden distance d (Sarkar, Chakrabarti and Moore 2010).

A node of radius r is a common neighbour of a pair with the chance A(r, r, d). Nodes are put in
classes by radius, so that a pair's evidence is one binomial count for each class.
"""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse, special

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, i64, run_starts, u32
from linkwise.compiling import kernel
from linkwise.graph import Adjacency
from linkwise.kernels import balls

Limits = Literal["exact", "printed"]

_MOST_CLASSES = 16
_GRID, _CURVE = 1024, 200
_SHIFTS = np.linspace(-12, 12, 25)
"""Where the logistic distribution is sampled."""
_NOISE = 1e-3
"""The common neighbours that a pair has by sheer chance, so that no count is impossible."""


class Space:
    """``arcs`` lists the nodes within whose radius each node lies."""

    def __init__(
        self, arcs: Adjacency, radii: Floats, dimension: float, sharpness: float | None
    ) -> None:
        self.arcs, self.dimension, self.n = arcs, dimension, arcs.n_rows
        shifts = _SHIFTS if sharpness else np.zeros(1)
        self._blur = shifts / (sharpness or 1), special.softmax(-2 * np.log(np.cosh(shifts / 2)))
        self._curves: dict[float, tuple[Floats, Floats]] = {}
        real = radii > 0
        levels = np.unique(radii[real])
        if len(levels) > _MOST_CLASSES:
            edges = np.geomspace(levels[0], levels[-1], _MOST_CLASSES + 1)[:-1]
            levels = levels[np.unique(np.searchsorted(levels, edges))]
        self.classes = (np.searchsorted(levels, radii, "right") - 1).clip(min=0).astype(np.int32)
        self.members = np.bincount(self.classes[real])
        self.least, self.most = levels, np.zeros(len(levels))
        np.maximum.at(self.most, self.classes, radii)
        sizes = np.bincount(self.classes, balls.volume(radii, dimension)) / self.members
        self.typical = balls.radius_of(sizes, dimension)

    def allow_for_degrees(self, risk: float) -> None:
        """Widen each class to the Poisson limits of radii that were estimated from degrees.

        Classes then overlap, and the bounds count each doubtful node in the way that weakens them.
        """
        scale, dimension = self.n - 1, self.dimension
        fewest, most = (scale * balls.volume(radii, dimension) for radii in (self.least, self.most))
        self.least = balls.radius_of(special.gammaincinv(fewest, risk) / scale, dimension)
        self.most = balls.radius_of(special.gammainccinv(most + 1, risk) / scale, dimension)

    def counts(self, sources: Nodes, targets: Nodes) -> Nodes:
        """Each pair's common neighbours in each class. Pairs in runs by source are fastest."""
        counts, arcs = np.zeros((len(sources), len(self.members)), np.int32), self.arcs
        bounds = np.append(run_starts(sources), len(sources))
        marks = np.zeros(self.n, np.int32)
        _count(arcs.indptr, arcs.indices, self.classes, sources, bounds, targets, marks, counts)
        return counts

    def likeliest(self, counts: Nodes) -> Floats:
        """The maximum-likelihood distance, on a grid that is finer where radii are small."""
        grid, per_neighbor, base = self._likelihood
        best = np.empty(len(counts))
        for span in threads.spans(len(counts), 256):
            best[span] = grid[(sparse.csr_array(counts[span]) @ per_neighbor + base).argmax(axis=1)]
        return best

    @property
    def farthest(self) -> float:
        """No pair with a common neighbour is further apart."""
        return 2 * float(self.most[-1] + self._blur[0].max())

    def upper(self, counts: Nodes, risk: float, limits: Limits) -> Floats:
        """The least upper bound from Q_R, the common neighbours among nodes of radius up to R."""
        counts = counts.cumsum(axis=1)
        trials = self.members.cumsum()[np.searchsorted(self.least, self.most, "right") - 1]
        found = np.arange(counts.max(initial=0) + 1)[:, None]
        shared = _share_at_least(found, trials, risk / len(trials), limits)
        if limits == "exact":
            bounds = self._distance_of(shared, self.most)
        else:
            share = np.clip(shared / balls.volume(self.most, self.dimension), 0, 1)
            bounds = 2 * self.most * np.sqrt(1 - share ** (2 / self.dimension))
        return np.where(shared > 0, bounds, np.inf)[counts, np.arange(len(trials))].min(axis=1)

    def lower(self, counts: Nodes, risk: float, limits: Limits) -> Floats:
        """The greatest lower bound from T_R, the same among nodes of radius at least R."""
        counts = counts[:, ::-1].cumsum(axis=1)[:, ::-1][:, np.searchsorted(self.most, self.least)]
        trials = np.maximum(self.members[::-1].cumsum()[::-1] - 2, 0)  # less the pair itself
        found = np.arange(counts.max(initial=0) + 1)[:, None]
        shared = 1 - _share_at_least(trials - found, trials, risk / len(trials), limits)
        if limits == "exact":
            bounds = self._distance_of(shared, self.least)
        else:
            share = np.clip(shared / balls.volume(self.least, self.dimension), 0, 1)
            bounds = 2 * self.least * (1 - share ** (1 / self.dimension))
        return bounds[counts, np.arange(len(trials))].max(axis=1)

    @cached_property
    def _likelihood(self) -> tuple[Floats, Floats, Array]:
        steps, noise = np.linspace(0, 2, _GRID // len(self.typical)), _NOISE / self.n
        grid = np.unique(np.outer(self.typical + self._blur[0].max(), steps))
        chances = np.minimum([self._chance(radius, grid) for radius in self.typical], 1)
        chances = noise + (1 - 2 * noise) * chances
        return grid, special.logit(chances), self.members @ np.log1p(-chances)

    def _chance(self, radius: float, distances: Floats) -> Floats:
        """That a node of this radius is a common neighbour of pairs at these distances."""
        if len(self._blur[0]) == 1:
            return balls.overlap(radius, radius, distances, self.dimension)
        return np.interp(distances, *self._blurred(radius))

    def _distance_of(self, shared: Floats, radii: Floats) -> Floats:
        """The inverse of :meth:`_chance`, with a column for each radius."""
        if len(self._blur[0]) == 1:
            return balls.distance_of(shared, radii, self.dimension)
        curves = map(self._blurred, radii)
        return np.column_stack(
            [
                np.interp(-part, -chances, grid)
                for part, (grid, chances) in zip(shared.T, curves, strict=True)
            ]
        )

    def _blurred(self, radius: float) -> tuple[Floats, Floats]:
        """A logistic link is a step at a random radius, so its chance is a mean of overlaps."""
        if radius not in self._curves:
            radii, weights = np.maximum(radius + self._blur[0], 1e-12), self._blur[1]
            grid = np.linspace(0, 2 * radii[-1], _CURVE)
            overlaps = balls.overlap(radii[:, None], radii, grid[:, None, None], self.dimension)
            self._curves[radius] = grid, overlaps @ weights @ weights
        return self._curves[radius]


def _share_at_least(found: Array, trials: Offsets, risk: float, limits: Limits) -> Floats:
    """A lower limit of a chance, wrong with at most this risk.

    Exact limits are Clopper and Pearson's. The printed ones are the empirical Bernstein bound
    for equal radii and Hoeffding's for a sweep.
    """
    found = np.clip(found, 0, trials)
    if limits == "exact":
        return np.where(
            found > 0, special.betaincinv(np.maximum(found, 1), trials - found + 1, risk), 0
        )
    size = np.maximum(trials, 2)
    if len(trials) > 1:
        return found / size - np.sqrt(np.log(1 / risk) / (2 * size))
    variance, log = found * (1 - found / size) / (size - 1), np.log(2 / risk)
    return found / size - np.sqrt(2 * variance * log / size) - 7 * log / (3 * (size - 1))


@kernel
def _count(
    indptr: Offsets, indices: Nodes, classes: Nodes, sources: Nodes, bounds: Offsets,
    targets: Nodes, marks: Nodes, counts: Nodes,
) -> None:  # fmt: skip
    for run in range(len(bounds) - 1):
        source = i64(sources[bounds[run]])
        for node in indices[indptr[source] : indptr[source + 1]]:
            marks[u32(node)] = run + 1
        for pair in range(bounds[run], bounds[run + 1]):
            for node in indices[indptr[targets[pair]] : indptr[targets[pair] + 1]]:
                if marks[u32(node)] == run + 1:
                    counts[pair, classes[node]] += 1

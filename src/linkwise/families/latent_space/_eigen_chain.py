"""Hoff's Gibbs sampler for the eigenmodel. Unobserved pairs are summed out, not imputed.

In a sparse graph the t of all the non-links pin the parameters where they are, and plain draws
take thousands of sweeps to reach the posterior. So draws are over-relaxed (Adler 1981): each lands
across its conditional mean from the last. That keeps the posterior, and gives the chain momentum.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from linkwise.arrays import Flags, Floats, Nodes, Offsets, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.latent_space._dyads import Dyads
from linkwise.families.latent_space._factors import COEFFICIENT_VARIANCE
from linkwise.kernels.gaussian import draw_gaussian

EIGENVALUE_VARIANCE = MEAN_VARIANCE = 100.0
_ECHO = -0.98
"""The correlation of a draw with the last, given all else."""
_FRESH = (1 - _ECHO**2) ** 0.5
_CLEAR = 1.0
"""A t whose mean is nearer to the wrong side than this is drawn afresh."""


class EigenChain:
    """A pair is linked if t_ij ~ N(v' x_ij + u_i' L u_j, 1) is positive; u_i ~ N(mu, I)."""

    def __init__(self, dyads: Dyads, factors: Floats, core: Floats, rng: np.random.Generator):
        self.dyads, self.factors, self.core, self.rng = dyads, factors, core, rng
        x = dyads.covariates
        self._signs = 2.0 * dyads.of(dyads.links) - 1
        self._unknown = dyads.graph.pair_lists(
            dyads.graph.unknown.source, dyads.graph.unknown.target
        )
        self._precision = x.T @ x + np.eye(x.shape[1]) / COEFFICIENT_VARIANCE
        self.coefficients = np.zeros(x.shape[1])
        self.coefficients[0] = ndtri(((self._signs > 0).sum() + 0.5) / (len(x) + 1))
        structure = dyads.of(factors * core @ factors.T)
        self._terms = x @ self.coefficients
        self._latent = self._fresh_latent(self._terms + structure, self._signs)

    def sweep(self, tuning: bool) -> None:
        dyads, u, rng = self.dyads, self.factors, self.rng
        (n, dim), x = u.shape, dyads.covariates
        structure = dyads.of(u * self.core @ u.T)
        latent = self._draw_latent(self._terms + structure)
        self.coefficients = self._draw_normal(
            self.coefficients, self._precision, (latent - structure) @ x
        )
        self._terms = x.dot(self.coefficients)
        residuals = dyads.table(latent - self._terms)
        weight = n + 1 / MEAN_VARIANCE
        mean = u.sum(axis=0) / weight + rng.standard_normal(dim) / np.sqrt(weight)
        noise, unknown = _FRESH * rng.standard_normal((n, dim)), self._unknown
        room = np.empty((2, dim, dim)), np.empty((dim, dim)), np.empty(dim), u.T.copy()
        _draw_factors(
            residuals, unknown.indptr, unknown.indices, dyads.graph.n_left, self.core, mean, noise,
            *room, u,
        )  # fmt: skip
        self.core = self._draw_core(residuals)

    def summary(self) -> dict[str, Floats]:
        structure = self.factors * self.core @ self.factors.T
        chances = ndtr(structure + self.dyads.terms(self.coefficients))
        return {"chances": chances, "structure": structure, "coefficients": self.coefficients}

    def _draw_latent(self, means: Floats) -> Floats:
        latent, signs, again = self._latent, self._signs, np.empty(len(means), np.bool_)
        _move_latent(means, signs, self.rng.standard_normal(len(means)), latent, again)
        rest = np.flatnonzero(again)
        latent[rest] = self._fresh_latent(means[rest], signs[rest])
        return latent

    def _fresh_latent(self, means: Floats, signs: Floats) -> Floats:
        tail = (1 - self.rng.random(len(means))) * ndtr(signs * means)
        return means - signs * ndtri(np.maximum(tail, 1e-300))

    def _draw_core(self, residuals: Floats) -> Floats:
        """The diagonal of L, a regression of the residuals on u_i * u_j."""
        u, dim, graph = self.factors, len(self.core), self.dyads.graph
        if graph.bipartite:
            left, right = np.split(u, [graph.n_left])
            precision = (left.T @ left) * (right.T @ right)
        else:
            precision = ((u.T @ u) ** 2 - (u * u).T @ (u * u)) / 2
        unknown = u[graph.unknown.source] * u[graph.unknown.target]
        precision -= unknown.T @ unknown
        shift = (residuals @ u * u).sum(axis=0) / 2
        return self._draw_normal(self.core, precision + np.eye(dim) / EIGENVALUE_VARIANCE, shift)

    def _draw_normal(self, last: Floats, precision: Floats, shift: Floats) -> Floats:
        drawn = (1 - _ECHO) * shift
        draw_gaussian(precision.copy(), drawn, _FRESH * self.rng.standard_normal(len(shift)))
        return drawn + _ECHO * last


@kernel
def _move_latent(means: Floats, signs: Floats, noise: Floats, latent: Floats, again: Flags) -> None:
    """A move of t to the wrong side of 0 is refused, as by Metropolis.

    A fresh draw that lands there is flagged, to be drawn ``again`` from the right side alone.
    """
    for p in range(len(means)):
        near = means[p] * signs[p] < _CLEAR
        step = noise[p] if near else _ECHO * (latent[p] - means[p]) + _FRESH * noise[p]
        right = (means[p] + step) * signs[p] > 0
        latent[p], again[p] = means[p] + step if right else latent[p], near & (not right)


@vector_kernel
def _draw_factors(
    residuals: Floats, bounds: Offsets, unknown: Nodes, n_left: int, core: Floats, mean: Floats,
    noise: Floats, grams: Floats, precision: Floats, drawn: Floats, axes: Floats, u: Floats,
) -> None:  # fmt: skip
    """Each u_i ~ N(V (L U' R_i + mu), V), where 1/V = L U' U L + I over the observed pairs.

    ``axes`` is U' and ``grams`` gets U' U of each side.
    """
    n, dim = u.shape
    grams.fill(0)
    for i in range(n):
        _add_outer(grams[int(i >= n_left)], u[i], 1.0)
    for i in range(n):
        own, gram = grams[int(i >= n_left)], grams[int(i < n_left < n)]
        _add_outer(own, u[i], -1.0)
        precision.fill(0)
        for j in unknown[bounds[i] : bounds[i + 1]]:
            _add_outer(precision, u[j], -1.0)
        for a in range(dim):
            total = 0.0
            for j in range(u64(n)):
                total += residuals[u64(i), j] * axes[u64(a), j]
            drawn[a] = (1 - _ECHO) * (core[a] * total + mean[a])
            for b in range(dim):
                precision[a, b] = core[a] * core[b] * (gram[a, b] + precision[a, b]) + (a == b)
        draw_gaussian(precision, drawn, noise[i])
        for a in range(dim):
            u[i, a] = axes[a, i] = drawn[a] + _ECHO * u[i, a]
        _add_outer(own, u[i], 1.0)


@inline
def _add_outer(matrix: Floats, vector: Floats, sign: float) -> None:
    for a in range(len(vector)):
        factor = sign * vector[a]
        for b in range(a + 1):
            matrix[a, b] += factor * vector[b]

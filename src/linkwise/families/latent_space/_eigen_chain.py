"""Hoff's Gibbs sampler for the eigenmodel. Unobserved pairs are summed out, not imputed.

In a sparse graph the t of all the non-links pin the parameters where they are, and plain draws
take thousands of sweeps to reach the posterior. So draws are over-relaxed (Adler 1981): each lands
across its conditional mean from the last. That keeps the posterior, and gives the chain momentum.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from linkwise.arrays import Array, Floats
from linkwise.compiling import inline, vector_kernel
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
        self._signs = 2.0 * dyads.links[dyads.ends] - 1
        self._seen = dyads.seen.astype(float)
        self._precision = x.T @ x + np.eye(x.shape[1]) / COEFFICIENT_VARIANCE
        self.coefficients = np.zeros(x.shape[1])
        self.coefficients[0] = ndtri(((self._signs > 0).sum() + 0.5) / (len(x) + 1))
        structure = (factors * core @ factors.T)[dyads.ends]
        self._latent = self._fresh_latent(self.coefficients[0] + structure, self._signs)

    def sweep(self, tuning: bool) -> None:
        dyads, u, rng = self.dyads, self.factors, self.rng
        (n, dim), x = u.shape, dyads.covariates
        structure = (u * self.core @ u.T)[dyads.ends]
        latent = self._draw_latent(x @ self.coefficients + structure)
        self.coefficients = self._draw_normal(
            self.coefficients, self._precision, (latent - structure) @ x
        )
        residuals = dyads.table(latent - x @ self.coefficients)
        weight = n + 1 / MEAN_VARIANCE
        mean = u.sum(axis=0) / weight + rng.standard_normal(dim) / np.sqrt(weight)
        noise, room = _FRESH * rng.standard_normal((n, dim)), np.empty((3, dim, dim))
        _draw_factors(
            residuals, dyads.seen, self.core, mean, noise, room[0], room[1], room[2, 0], u
        )
        self.core = self._draw_core(residuals)

    def summary(self) -> dict[str, Floats]:
        structure = self.factors * self.core @ self.factors.T
        chances = ndtr(structure + self.dyads.terms(self.coefficients))
        return {"chances": chances, "structure": structure, "coefficients": self.coefficients}

    def _draw_latent(self, means: Floats) -> Floats:
        """t. A move to the wrong side of 0 is refused, as by Metropolis."""
        latent, signs = self._latent, self._signs
        moved = means + _ECHO * (latent - means) + _FRESH * self.rng.standard_normal(len(means))
        np.copyto(latent, moved, where=moved * signs > 0)
        near = np.flatnonzero(means * signs < _CLEAR)
        latent[near] = self._fresh_latent(means[near], signs[near])
        return latent

    def _fresh_latent(self, means: Floats, signs: Floats) -> Floats:
        tail = (1 - self.rng.random(len(means))) * ndtr(signs * means)
        return means - signs * ndtri(np.maximum(tail, 1e-300))

    def _draw_core(self, residuals: Floats) -> Floats:
        """The diagonal of L, a regression of the residuals on u_i * u_j."""
        u, dim = self.factors, len(self.core)
        outer = (u[:, :, None] * u[:, None, :]).reshape(len(u), -1)
        precision = (self._seen @ outer * outer).sum(axis=0).reshape(dim, dim) / 2
        shift = (residuals @ u * u).sum(axis=0) / 2
        return self._draw_normal(self.core, precision + np.eye(dim) / EIGENVALUE_VARIANCE, shift)

    def _draw_normal(self, last: Floats, precision: Floats, shift: Floats) -> Floats:
        drawn = (1 - _ECHO) * shift
        draw_gaussian(precision.copy(), drawn, _FRESH * self.rng.standard_normal(len(shift)))
        return drawn + _ECHO * last


@vector_kernel
def _draw_factors(
    residuals: Floats, seen: Array, core: Floats, mean: Floats, noise: Floats, gram: Floats,
    precision: Floats, drawn: Floats, u: Floats,
) -> None:  # fmt: skip
    """Each u_i ~ N(V (L U' R_i + mu), V), where 1/V = L U' U L + I over the observed pairs."""
    n, dim = u.shape
    gram.fill(0)
    for i in range(n):
        _add_outer(gram, u[i], 1.0)
    for i in range(n):
        _add_outer(gram, u[i], -1.0)
        precision.fill(0)
        for j in range(n):
            if j != i and not seen[i, j]:
                _add_outer(precision, u[j], -1.0)
        for a in range(dim):
            total = 0.0
            for j in range(n):
                total += residuals[i, j] * u[j, a]
            drawn[a] = (1 - _ECHO) * (core[a] * total + mean[a])
            for b in range(dim):
                precision[a, b] = core[a] * core[b] * (gram[a, b] + precision[a, b]) + (a == b)
        draw_gaussian(precision, drawn, noise[i])
        for a in range(dim):
            u[i, a] = drawn[a] + _ECHO * u[i, a]
        _add_outer(gram, u[i], 1.0)


@inline
def _add_outer(matrix: Floats, vector: Floats, sign: float) -> None:
    for a in range(len(vector)):
        factor = sign * vector[a]
        for b in range(a + 1):
            matrix[a, b] += factor * vector[b]

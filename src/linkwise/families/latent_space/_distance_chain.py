"""Random-walk Metropolis for the latent distance model."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist
from scipy.special import expit

from linkwise.arrays import Array, Floats
from linkwise.compiling import vector_kernel
from linkwise.families.latent_space._dyads import Dyads
from linkwise.families.latent_space._factors import COEFFICIENT_VARIANCE

SPREAD_SHAPE, SPREAD_SCALE = 3.0, 4.0
"""Of the inverse-gamma prior on the variance of each coordinate."""
_ACCEPTANCE, _ADAPTATION = 0.3, 0.2
_LARGEST_PRODUCT = 1e100


class DistanceChain:
    """logit P_ij = v' x_ij - |z_i - z_j|. Step sizes adapt during the burn-in only.

    The start is also the frame to which each sample's places are turned before they are averaged.
    """

    def __init__(
        self, dyads: Dyads, places: Floats, coefficients: Floats, rng: np.random.Generator
    ) -> None:
        self.dyads, self.rng, self.coefficients = dyads, rng, coefficients.astype(float)
        self.places = places.astype(float)
        self._frame = self.places - self.places.mean(axis=0)
        self._links = dyads.links[dyads.ends]
        self._tables = dyads.ways(dyads.links), dyads.ways(dyads.seen)
        self._node_steps = 1 / np.sqrt(1.0 + self._tables[0].sum(axis=(0, 2)))
        # The coefficients move along with the scale of the places, to which the intercept is tied.
        gaps = self._gaps()
        x = np.column_stack([dyads.covariates, -gaps])
        chances = expit(dyads.covariates @ self.coefficients - gaps)
        prior = [1 / COEFFICIENT_VARIANCE] * len(coefficients) + [2 * places.size]
        curvature = x.T * (chances * (1 - chances)) @ x + np.diag(prior)
        self._joint_step = np.linalg.cholesky(np.linalg.inv(curvature))

    def sweep(self, tuning: bool) -> None:
        z, dyads, rng = self.places, self.dyads, self.rng
        variance = (SPREAD_SCALE + (z * z).sum() / 2) / rng.gamma(SPREAD_SHAPE + z.size / 2)
        proposals = z + self._node_steps[:, None] * rng.standard_normal(z.shape)
        bars = ((proposals**2 - z**2).sum(axis=1) / (2 * variance)) - rng.exponential(size=len(z))
        moved, terms = np.zeros(len(z)), dyads.ways(dyads.terms(self.coefficients))
        _move_nodes(*self._tables, terms, proposals, bars, z, moved)
        jumped = self._move_coefficients(variance)
        if tuning:
            self._node_steps *= np.exp(_ADAPTATION * (moved - _ACCEPTANCE))
            self._joint_step *= np.exp(_ADAPTATION * (jumped - _ACCEPTANCE))

    def summary(self) -> dict[str, Floats]:
        centred = self.places - self.places.mean(axis=0)
        return {
            "chances": expit(self.dyads.terms(self.coefficients) - cdist(centred, centred)),
            "places": centred @ orthogonal_procrustes(centred, self._frame)[0],
            "coefficients": self.coefficients,
        }

    def _gaps(self) -> Floats:
        return cdist(self.places, self.places)[self.dyads.ends]

    def _move_coefficients(self, variance: float) -> bool:
        gaps, squares = self._gaps(), (self.places**2).sum()

        def log_density(coefficients: Floats, log_scale: float) -> float:
            logits = self.dyads.covariates @ coefficients - np.exp(log_scale) * gaps
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            prior = coefficients @ coefficients / COEFFICIENT_VARIANCE
            prior += np.exp(2 * log_scale) * squares / variance
            jacobian = self.places.size * log_scale
            return self._links @ logits - softplus.sum() - prior / 2 + jacobian

        step = self._joint_step @ self.rng.standard_normal(len(self._joint_step))
        proposal = self.coefficients + step[:-1]
        gain = log_density(proposal, step[-1]) - log_density(self.coefficients, 0)
        if accepted := bool(gain > -self.rng.exponential()):
            self.coefficients = proposal
            self.places *= np.exp(step[-1])
        return accepted


@vector_kernel
def _move_nodes(
    links: Array, seen: Array, terms: Floats, proposals: Floats, bars: Floats, places: Floats,
    moved: Floats,
) -> None:  # fmt: skip
    """Move each node in turn to its proposal, if the log-likelihood gains more than its bar."""
    n, dim = places.shape
    for i in range(n):
        gain, ratio = 0.0, 1.0  # The ratios of normalisers multiply up, to spare a logarithm each.
        for way in range(len(seen)):
            for j in range(n):
                if seen[way, i, j]:
                    old = new = 0.0
                    for a in range(dim):
                        old += (places[i, a] - places[j, a]) ** 2
                        new += (proposals[i, a] - places[j, a]) ** 2
                    old, new = terms[way, i, j] - np.sqrt(old), terms[way, i, j] - np.sqrt(new)
                    gain += links[way, i, j] * (new - old)
                    ratio *= (1 + np.exp(old)) / (1 + np.exp(new))
                    if not 1 / _LARGEST_PRODUCT < ratio < _LARGEST_PRODUCT:
                        gain, ratio = gain + np.log(ratio), 1.0
        if gain + np.log(ratio) > bars[i]:
            moved[i] = 1
            for a in range(dim):
                places[i, a] = proposals[i, a]

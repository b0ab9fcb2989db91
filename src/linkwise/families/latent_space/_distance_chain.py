"""Random-walk Metropolis for the latent distance model."""

import math

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist
from scipy.special import expit

from linkwise.arrays import Array, Floats, Singles, f32, u64
from linkwise.compiling import kernel, vector_kernel
from linkwise.families.latent_space._dyads import Dyads
from linkwise.families.latent_space._factors import COEFFICIENT_VARIANCE
from linkwise.kernels.softplus import softplus

SPREAD_SHAPE, SPREAD_SCALE = 3.0, 4.0
"""Of the inverse-gamma prior on the variance of each coordinate."""
_ACCEPTANCE, _ADAPTATION = 0.3, 0.2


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
        self._tables = dyads.ways(dyads.links), dyads.ways(dyads.seen)
        self._node_steps = 1 / np.sqrt(1.0 + self._tables[0].sum(axis=(0, 2)))
        # The coefficients move along with the scale of the places, to which the intercept is tied.
        gaps = dyads.of(cdist(self.places, self.places))
        x = np.column_stack([dyads.covariates, -gaps])
        chances = expit(dyads.covariates @ self.coefficients - gaps)
        prior = [1 / COEFFICIENT_VARIANCE] * len(coefficients) + [2 * places.size]
        curvature = x.T * (chances * (1 - chances)) @ x + np.diag(prior)
        self._joint_step = np.linalg.cholesky(np.linalg.inv(curvature))
        self._terms = self._terms_of(self.coefficients)

    def sweep(self, tuning: bool) -> None:
        z, rng = self.places, self.rng
        variance = (SPREAD_SCALE + (z * z).sum() / 2) / rng.gamma(SPREAD_SHAPE + z.size / 2)
        proposals = z + self._node_steps[:, None] * rng.standard_normal(z.shape)
        bars = ((proposals**2 - z**2).sum(axis=1) / (2 * variance)) - rng.exponential(size=len(z))
        moved = np.zeros(len(z))
        _move_nodes(*self._tables, self._terms, proposals, bars, z, *self._room(), moved)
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

    def _terms_of(self, coefficients: Floats) -> Singles:
        return self.dyads.ways(self.dyads.terms(coefficients).astype(np.float32))

    def _room(self) -> tuple[Singles, Singles]:
        """The places by axis, and two rows for a node's gaps to the others."""
        z = self.places
        return z.T.astype(np.float32, order="C"), np.empty((2, len(z)), np.float32)

    def _move_coefficients(self, variance: float) -> bool:
        z, now = self.places, self.coefficients
        step = self._joint_step @ self.rng.standard_normal(len(self._joint_step))
        proposal, scale = now + step[:-1], math.exp(step[-1])
        terms = self._terms_of(proposal)
        gain = _joint_gain(*self._tables, self._terms, terms, scale, z, *self._room())
        gain -= (proposal @ proposal - now @ now) / (2 * COEFFICIENT_VARIANCE)
        gain += z.size * step[-1] - (scale**2 - 1) * (z * z).sum() / (2 * variance)
        if accepted := bool(gain > -self.rng.exponential()):
            self.coefficients, self._terms = proposal, terms
            self.places *= scale
        return accepted


@kernel
def _move_nodes(
    links: Array, seen: Array, terms: Singles, proposals: Floats, bars: Floats, places: Floats,
    axes: Singles, gaps: Singles, moved: Floats,
) -> None:  # fmt: skip
    """Move each node in turn to its proposal, if the log-likelihood gains more than its bar."""
    for i in range(len(places)):
        _measure(axes, places[i], gaps[0])
        _measure(axes, proposals[i], gaps[1])
        gain = 0.0
        for way in range(len(seen)):
            gain += _row_gain(links[way, i], seen[way, i], terms[way, i], terms[way, i], gaps)
        if gain > bars[i]:
            moved[i] = 1
            for a in range(len(axes)):
                places[i, a] = axes[a, i] = proposals[i, a]


@kernel
def _joint_gain(
    links: Array, seen: Array, old: Singles, new: Singles, scale: float, places: Floats,
    axes: Singles, gaps: Singles,
) -> float:  # fmt: skip
    """What the log-likelihood gains from new terms, with the places multiplied by ``scale``."""
    gain = 0.0
    for i in range(len(places)):
        _measure(axes, places[i], gaps[0])
        for j in range(len(places)):
            gaps[1, j] = scale * gaps[0, j]
        gain += _row_gain(links[0, i], seen[0, i], old[0, i], new[0, i], gaps)
    return gain * len(seen) / 2  # Without direction, each pair is in two rows.


@vector_kernel
def _measure(axes: Singles, place: Floats, gaps: Singles) -> None:
    gaps.fill(0)
    for a in range(u64(len(axes))):
        own = f32(place[a])
        for j in range(u64(len(gaps))):
            gaps[j] += (axes[a, j] - own) * (axes[a, j] - own)
    for j in range(u64(len(gaps))):
        gaps[j] = np.sqrt(gaps[j])


@vector_kernel
def _row_gain(links: Array, seen: Array, old: Singles, new: Singles, gaps: Singles) -> float:
    """Of one node's pairs, from the old terms and first gaps to the new terms and second gaps."""
    gain = f32(0)
    for j in range(u64(len(links))):
        before, after = old[j] - gaps[0, j], new[j] - gaps[1, j]
        own = f32(links[j]) * (after - before) + (softplus(before) - softplus(after))
        gain += f32(seen[j]) * own
    return gain

"""The two losses, and the auxiliary variables that make each Gaussian in the score omega."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from linkwise.arrays import Flags, Floats

_SERIES_TERMS = 3
_NEAREST = 1e-6


class Loss(NamedTuple):
    """A pair weighs phi = exp(-energy). With costs of 1 the logistic phi is a likelihood."""

    hinge: bool
    link_cost: float
    non_link_cost: float
    margin: float = 1.0

    def costs(self, linked: Flags) -> Floats:
        return np.where(linked, self.link_cost, self.non_link_cost)

    def energy(self, scores: Floats, linked: Flags) -> Floats:
        right = np.where(linked, scores, -scores)
        if self.hinge:
            return 2 * self.costs(linked) * np.maximum(self.margin - right, 0)
        return self.costs(linked) * (np.log1p(np.exp(-np.abs(right))) - np.minimum(right, 0))

    def slope(self, scores: Floats, linked: Flags) -> Floats:
        """The derivative of log phi."""
        sign = 2.0 * linked - 1
        pull = 2.0 * (sign * scores < self.margin) if self.hinge else expit(-sign * scores)
        return self.costs(linked) * sign * pull

    def stiffness(self, scores: Floats, linked: Flags) -> Floats:
        """About the mean of rho, which bounds the curvature of the energy."""
        if self.hinge:
            gap = np.abs(self.margin - np.where(linked, scores, -scores))
            return self.costs(linked) / np.maximum(gap, self.margin / 2)
        return self.costs(linked) * _polya_gamma_moments(scores)[0]

    def augment(
        self, scores: Floats, linked: Flags, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Draw kappa and rho, given which phi is exp(kappa omega - rho omega^2 / 2)."""
        cost, sign = self.costs(linked), 2.0 * linked - 1
        if not self.hinge:
            rho = np.empty(len(scores))
            for own, shape in ((linked, self.link_cost), (~linked, self.non_link_cost)):
                rho[own] = polya_gamma(shape, scores[own], rng)
            return cost * sign / 2, rho
        inverse = rng.wald(1 / np.maximum(cost * np.abs(self.margin - sign * scores), _NEAREST), 1)
        return cost * sign * (1 + cost * self.margin * inverse), cost**2 * inverse


def polya_gamma(shape: float, tilt: Floats, rng: np.random.Generator) -> Floats:
    """PG(shape, tilt) for any real shape, as a series of gamma variates.

    One more gamma variate stands for the tail, so that the mean and variance are exact.
    """
    mean, variance = _polya_gamma_moments(tilt)
    head, half_square = np.zeros(len(tilt)), tilt**2 / 2
    for term in range(_SERIES_TERMS):
        factor = 1 / (2 * np.pi**2 * (term + 0.5) ** 2 + half_square)
        head += factor * _gammas(shape, len(tilt), rng)
        mean -= factor
        variance -= factor**2
    scale = variance / mean
    return head + scale * rng.standard_gamma(shape * mean / scale)


def _gammas(shape: float, count: int, rng: np.random.Generator) -> Floats:
    """A half is the usual cost of a non-link, and NumPy is slow with shapes below 1."""
    if shape == 0.5:
        return rng.standard_normal(count) ** 2 / 2
    return rng.standard_gamma(shape, count)


def _polya_gamma_moments(tilt: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of PG(1, tilt)."""
    size = np.maximum(np.abs(tilt), 1e-3)
    ratio = np.tanh(size / 2)
    return ratio / (2 * size), (2 * ratio - size * (1 - ratio**2)) / (4 * size**2 * size)

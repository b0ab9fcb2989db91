"""Stochastic gradient Langevin steps on the weights (Welling and Teh 2011)."""

import numpy as np

from linkwise.arrays import Floats, Singles
from linkwise.families.latent_features._gains import Incidence
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Batches, Pairs
from linkwise.families.latent_features._weights import LINEAR_VARIANCE, Owned, Weights

_STEPS = 16
_BATCH = 8192
_DELAY, _DECAY = 100, 0.55


class Langevin:
    """Stands in for the exact draw. Call t takes steps of size ``step * (1 + t / 100)^-0.55``."""

    def __init__(self, pairs: Pairs, step: float) -> None:
        self._batches, self._step, self._calls = Batches(pairs, _BATCH), step, 0

    def __call__(
        self, weights: Weights, pairs: Pairs, lists: Incidence, z: Singles, loss: Loss,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        owned, variance = Owned.of(z), weights.prior_variance(z.shape[1])
        size = self._step * (1 + self._calls / _DELAY) ** -_DECAY
        self._calls += 1
        stiff = self._stiffness(weights, owned, loss, rng)
        rates = size / (stiff[0] + 1 / variance), size / (stiff[1] + 1 / LINEAR_VARIANCE)

        def move(values: Floats, pull: Floats, variance: Floats | float, rate: Floats) -> Floats:
            noise = np.sqrt(rate) * rng.normal(size=values.shape)
            return values + rate / 2 * (pull - values / variance) + noise

        for _ in range(_STEPS):
            batch, stands_for = self._batches.draw(rng)
            slopes = loss.slope(weights.scores(batch, owned), batch.linked)
            pulls = weights.totals(batch, owned, stands_for * slopes)
            weights.matrix = weights.tied(move(weights.matrix, pulls[0], variance, rates[0]))
            weights.linear = move(weights.linear, pulls[1], LINEAR_VARIANCE, rates[1])

    def _stiffness(
        self, weights: Weights, owned: Owned, loss: Loss, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """A diagonal that bounds the curvature: each pair counts once per weight in its score.

        The floor keeps one drawn pair from throwing a weight that the batch has missed.
        """
        batch, stands_for = self._batches.draw(rng)
        batch_scores, sizes = weights.scores(batch, owned), np.diff(owned.indptr)
        combine = np.minimum if weights.diagonal else np.multiply
        terms = combine(sizes[batch.source], sizes[batch.target]) + weights.linear.shape[1]
        values = stands_for * terms * loss.stiffness(batch_scores, batch.linked)
        unsigned = batch._replace(attributes=np.abs(batch.attributes))
        matrix, linear = weights.totals(unsigned, owned, values)
        floor = np.dot(self._batches.heaviest, (loss.link_cost, loss.non_link_cost))
        return matrix + floor, linear + floor

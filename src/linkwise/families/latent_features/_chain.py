"""The one Markov chain behind LFRM and every variant of DLFRM."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import digamma

from linkwise.arrays import Singles
from linkwise.families.latent_features._buffet import draw_shared, draw_singletons
from linkwise.families.latent_features._gains import Incidence, Tables
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import Weights

WeightStep = Callable[[Weights, Pairs, Incidence, Singles, Loss, np.random.Generator], None]


def harmonic(n: int) -> float:
    return float(digamma(n + 1) + np.euler_gamma)


@dataclass
class Chain:
    pairs: Pairs
    loss: Loss
    z: Singles
    weights: Weights
    weight_step: WeightStep
    rng: np.random.Generator
    most_features: int
    alpha: float | None
    """``None`` draws it in each sweep, under a Gamma(1, 1) prior."""
    learn_variances: bool
    lists: Incidence = field(init=False)

    def __post_init__(self) -> None:
        self.lists = Incidence.of(self.pairs)

    def sweep(self) -> None:
        self.draw_weights()
        self.draw_features()

    def draw_weights(self) -> None:
        if self.learn_variances:
            self.weights.draw_variances(self.rng)
        self.weight_step(self.weights, self.pairs, self.lists, self.z, self.loss, self.rng)

    def draw_features(self) -> None:
        (n, k), rng = self.z.shape, self.rng
        alpha = self.alpha or rng.gamma(1 + k) / (1 + harmonic(n))
        self.z = draw_singletons(
            self.z, self.weights, self.pairs, self.lists, self.loss, alpha, self.most_features, rng
        )
        draw_shared(self.z, self.lists, self.tables(), self.loss, rng)

    def tables(self) -> Tables:
        return Tables.of(self.pairs, self.z, self.weights.matrix, self.weights.linear)

    def n_features(self) -> int:
        return self.z.shape[1]

    def extras(self) -> dict[str, np.ndarray]:
        """What a kept sample holds besides features and weights: arrays with a row per feature."""
        return {}

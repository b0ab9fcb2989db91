"""What ``auto`` learns from, and the likelihood of its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from linkwise.arrays import Array, Flags, Floats, Offsets, Singles
from linkwise.sampling.training import TrainingSet

PARTS = 5
_SURE = 30.0
_MIXTURE_ROUNDS = 50
_PRIOR_LINKS = np.array([2, 0.5, 0.25, 0.25, 0.5])
"""The hidden links with which each simple link model is credited before any is seen."""


@dataclass(frozen=True)
class Examples:
    """Pairs from the training sets of all folds.

    Of the real links outside a fold's graph, only those that were hidden are labelled 1: the
    missing ones look like non-links. So a pair that is real with log-odds f is labelled 1 with
    the chance ``labelled * sigmoid(f)``. Pairs labelled 0 are then drawn at a known rate.
    """

    rows: Singles
    labels: Flags
    rate: Floats
    """How often a pair would be drawn if labelled 0, against how often if labelled 1."""
    part: Offsets
    """Which fifth a pair is held out with; the same for every draw of it."""
    labelled: float

    def take(self, rows: Array) -> Self:
        return type(self)(
            self.rows[rows], self.labels[rows], self.rate[rows], self.part[rows], self.labelled
        )

    def losses(self, log_odds: Floats) -> Floats:
        """Minus the log-likelihood of each label."""
        odds = self.label_odds(log_odds)[0]
        return np.log1p(odds) - self.labels * np.log(odds)

    def derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The gradient of each loss, and a bound on its Fisher information."""
        odds, slope = self.label_odds(log_odds)
        chance = odds / (1 + odds)
        return (chance - self.labels) * slope, chance * (1 - chance) * slope

    def label_odds(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The odds that each drawn pair is labelled 1, and the derivative of their logarithm."""
        odds = np.exp(np.clip(log_odds, -10 * _SURE, _SURE))
        slope = 1 / (1 + (1 - self.labelled) * odds)
        return self.labelled * slope * odds / self.rate, slope


def mixture(sets: Sequence[TrainingSet], links: Floats) -> Floats:
    """Weights that make the simple link models' affinities the odds of a hidden link, by EM.

    ``links`` holds the affinities of the hidden links.
    """
    # What each model's affinity sums to over the non-links follows from how many draws hit one.
    totals = sum(s.kept * s.drawn / np.where(s.scale > 0, s.scale, np.inf) for s in sets)
    used = np.any([s.scale > 0 for s in sets], axis=0)
    weights = per_link = used / (totals + 1)
    for _ in range(_MIXTURE_ROUNDS):
        credit = weights * (links / (links @ weights)[:, None]).sum(axis=0) + _PRIOR_LINKS
        credit *= max(len(links), 1) / credit[used].sum()
        weights = credit * per_link
    return weights

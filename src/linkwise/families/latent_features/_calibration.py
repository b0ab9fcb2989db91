"""From a score to the log-odds of a link among all pairs: slope * omega + shift."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from linkwise.arrays import Flags, Floats
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs

CALIBRATION_PAIRS = 40_000


def logistic_shift(pairs: Pairs, loss: Loss) -> Floats:
    """Unequal costs and the sampling of non-links both multiply the odds by a known factor."""
    return np.log(pairs.kept * loss.non_link_cost / loss.link_cost)


def platt(scores: Floats, linked: Flags, stands_for: Floats, kept: Floats) -> tuple[float, Floats]:
    """A hinge score is no log-odds, so fit a line to the training pairs (Platt 1999)."""
    n_links = stands_for @ linked
    target = np.where(linked, 1 - 1 / (n_links + 2), 1 / (stands_for.sum() - n_links + 2))
    unit, share = scores.std() or 1.0, stands_for / stands_for.sum()

    def deviance(line: Floats) -> tuple[float, Floats]:
        odds = line[0] * scores / unit + line[1]
        error = share * (expit(odds) - target)
        value = share @ (np.logaddexp(0, odds) - target * odds)
        return value, np.array([error @ scores / unit, error.sum()])

    slope, shift = minimize(deviance, (1, 0), jac=True, bounds=((1e-3, None), (None, None))).x
    return slope / unit, shift + np.log(kept)

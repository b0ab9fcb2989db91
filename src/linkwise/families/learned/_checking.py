"""What held-out examples say of a model: how to bend its odds, and whether it beats chance."""

import numpy as np

from linkwise.arrays import Flags, Floats
from linkwise.families.learned._examples import Examples

STRAIGHT = np.zeros(4)
"""The bend that changes nothing."""

_NEWTON_STEPS = 25
_USUAL_BEND, _FIRMNESS = np.array([0, 0, 0.4]), 4.0
"""Learners stop short of the highest odds, where labels tell little. This prior makes up for it."""
_FORECAST_KNEE, _FORECAST_FIRMNESS, _FADING = 0.9, 30.0, 0.25
"""The best odds of a forecast rest on bursts of activity, which held-out pairs of the same periods
share but the future does not. So above this quantile of the links, this much of the slope goes."""
_LEAST_SLOPE = 0.05


def bent(log_odds: Floats, bend: Floats) -> Floats:
    """A rising function: a shift, a change of slope, and a further change above a knee."""
    return bend[0] + (1 + bend[1]) * log_odds + bend[2] * np.logaddexp(0, log_odds - bend[3])


def calibration(examples: Examples, log_odds: Floats) -> Floats:
    """The bend under which the labels are likeliest, less the fading of a forecast."""
    links = log_odds[examples.labels] if examples.labels.any() else np.zeros(1)
    centre, knee, usual, firmness, fading = np.median(links), 0.0, _USUAL_BEND, _FIRMNESS, 0.0
    if examples.labelled == 1:
        knee, usual = float(np.quantile(links, _FORECAST_KNEE)), np.zeros(3)
        firmness, fading = _FORECAST_FIRMNESS, _FADING
    above = np.logaddexp(0, log_odds - knee)
    terms = np.column_stack([np.ones(len(log_odds)), log_odds - centre, above])
    shift, slope, top = _fitted(examples, log_odds, terms, usual, firmness)
    slope, top = max(slope, _LEAST_SLOPE - 1), top - fading
    return np.array([shift - slope * centre, slope, max(top, _LEAST_SLOPE - 1 - slope), knee])


def lead_over_chance(examples: Examples, log_odds: Floats, cold: Flags) -> float:
    """By how many standard errors the labels are likelier than under the best equal odds. The
    ``cold`` pairs have odds of their own, since it takes no skill to pass over unlinked nodes."""
    if not examples.labels.any():
        return 0.0
    start, kinds = np.full(len(log_odds), np.median(log_odds)), np.eye(2)[cold.astype(int)]
    even = start + kinds @ _fitted(examples, start, kinds, np.zeros(2), 1e-6)
    gains = examples.losses(even) - examples.losses(log_odds)
    return float(gains.sum() / np.sqrt(np.square(gains).sum() + 1e-12))


def _fitted(
    examples: Examples, start: Floats, terms: Floats, usual: Floats, firmness: float
) -> Floats:
    """The weights of terms that add to the log-odds, under a normal prior, by Newton's method."""
    weights = np.zeros(len(usual))
    for _ in range(_NEWTON_STEPS):
        gradient, information = examples.derivatives(start + terms @ weights)
        curvature = (terms.T * information) @ terms + firmness * np.eye(len(usual))
        step = np.linalg.solve(curvature, terms.T @ gradient + firmness * (weights - usual))
        weights -= step / max(np.abs(step).max(), 1)
    return weights

"""Whether probabilities come true as often as they say."""

from typing import Any, NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats
from linkwise.errors import InputError
from linkwise.metrics.labelled import checked


class Calibration(NamedTuple):
    """For each bin of probability that holds any pair."""

    predicted: Floats
    observed: Floats
    pairs: Array


def calibration_curve(
    labels: Any, probabilities: Any, bins: int = 10, weights: Floats | None = None
) -> Calibration:
    """The mean probability and the share of links, in bins of equal width."""
    labels, probabilities = checked(labels, probabilities)
    if not len(labels) or probabilities.min() < 0 or probabilities.max() > 1:
        raise InputError("Calibration needs probabilities, which lie between 0 and 1.")
    weights = np.ones(len(labels)) if weights is None else weights
    place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], probabilities)
    pairs, said, found = (np.bincount(place, weights * x) for x in (1, probabilities, labels))
    used = pairs > 0
    return Calibration(said[used] / pairs[used], found[used] / pairs[used], pairs[used])


def calibration_error(
    labels: Any, probabilities: Any, bins: int = 10, weights: Floats | None = None
) -> float:
    """The mean gap between a pair's bin's probability and its share of links.

    >>> calibration_error([1, 0, 0, 0], [0.75] * 4)
    0.5
    """
    predicted, observed, pairs = calibration_curve(labels, probabilities, bins, weights)
    return float(np.average(np.abs(predicted - observed), weights=pairs))

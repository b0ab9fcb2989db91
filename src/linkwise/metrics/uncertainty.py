"""How far a mean can be trusted."""

from typing import NamedTuple

import numpy as np
from scipy import special

from linkwise.arrays import Floats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A mean, its interval, and the two-sided p-value of its being 0; one value has neither."""

    mean: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def estimate(values: Floats, overlap: float = 0.0) -> Estimate:
    """Student's interval. Give it the differences of two methods for a paired comparison.

    Args:
        overlap: For values from several splits of one graph, test links over training links.
            Such splits share links, so the variance is widened as by Nadeau and Bengio (2003).
    """
    n, mean = len(values), float(np.mean(values))
    if n < 2:
        return Estimate(mean)
    error = float(np.sqrt(np.var(values, ddof=1) * (1 / n + overlap)))
    reach = error * float(special.stdtrit(n - 1, (1 + CONFIDENCE) / 2))
    p_value = 2 * special.stdtr(n - 1, -abs(mean) / error) if error else mean == 0
    return Estimate(mean, mean - reach, mean + reach, float(p_value))

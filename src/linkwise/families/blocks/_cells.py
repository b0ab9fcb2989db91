"""The evidence of one cell, a pair of blocks, with its rate integrated out.

The logarithms are plain arithmetic, so that a loop over a row of cells vectorises.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from linkwise.compiling import inline

_f64 = cast(Callable[[Any], Any], np.float64)
_i64 = cast(Callable[[Any], Any], np.int64)
_LOG_2 = math.log(2)


@inline
def log_ratio(x: float, y: float) -> float:
    """log(x / y) of two positive numbers, to about 1e-12."""
    x_bits, y_bits = _f64(x).view(np.int64), _f64(y).view(np.int64)
    doublings = (x_bits - y_bits + (1 << 51)) >> 52
    near = _i64(y_bits + (doublings << 52)).view(np.float64)
    t = (x - near) / (x + near)
    s = t * t
    s2 = s * s
    tail = (1 / 7 + s * (1 / 9)) + s2 * (1 / 11 + s * (1 / 13))
    return np.int32(doublings) * _LOG_2 + 2 * t * (1 + s * ((1 / 3 + s * 0.2) + s2 * tail))


@inline
def log_rising(x: float, steps: float) -> float:
    """lgamma(x + steps) - lgamma(x), to about 1e-7, by Stirling's series four places further on."""
    y = x + steps
    shift = log_ratio(x * (x + 1) * (x + 2) * (x + 3), y * (y + 1) * (y + 2) * (y + 3))
    x, y = x + 4, y + 4
    leading = (x - 0.5) * log_ratio(y, x) + steps * (log_ratio(y, 1.0) - 1)
    return leading + (_stirling_rest(y) - _stirling_rest(x)) + shift


@inline
def is_roomy(x: float, steps: float) -> bool:
    """Whether :func:`rising_growth` is as exact as :func:`log_rising`."""
    return x + (steps - 1) / 2 >= 3 * max(steps, 1.5)


@inline
def rising_growth(x: float, steps: float, more: float) -> float:
    """log_rising(x + more, steps) - log_rising(x, steps), by a series around the middle factor."""
    low, square = x + (steps - 1) / 2, steps * steps
    high, both = low + more, 1 / (low * (low + more))
    u, v = (high * both) ** 2, (low * both) ** 2
    second, third = (3 * square - 7) * (1 / 960), (square * (3 * square - 18) + 31) * (1 / 8064)
    rest = u * (1 / 24 + u * (second + u * third)) - v * (1 / 24 + v * (second + v * third))
    return steps * (log_ratio(high, low) + (square - 1) * rest)


@inline
def _stirling_rest(x: float) -> float:
    t = 1 / x
    return t * (1 / 12 - t * t * (1 / 360 - t * t * (1 / 1260)))


@inline
def rate_evidence(counted: bool, links: float, pairs: float, a: float, b: float) -> float:
    """The part of :func:`cell_evidence` that depends on ``b``."""
    if counted:
        return -a * log_ratio(pairs + b, b) - links * log_ratio(pairs + b, 1.0)
    return log_rising(b, pairs - links) - log_rising(a + b, pairs)


@inline
def cell_evidence(counted: bool, links: float, pairs: float, a: float, b: float) -> float:
    """Poisson counts under a Gamma(a, b) rate, or else coin flips under a Beta(a, b) chance."""
    return (log_rising(a, links) if links else 0.0) + rate_evidence(counted, links, pairs, a, b)

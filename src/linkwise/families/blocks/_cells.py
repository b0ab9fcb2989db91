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

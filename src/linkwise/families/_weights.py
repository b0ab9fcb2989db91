"""How weights and times become the values on links."""

import re

import numpy as np

from linkwise.arrays import Floats
from linkwise.errors import OptionError, UnsupportedError
from linkwise.graph import Graph

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_557_600}
_DURATION = re.compile(rf"(\d*\.?\d+) ?({'|'.join(_SECONDS)})")

SMALLEST, LARGEST = 1e-70, 1e70
"""Within these, products of four values neither vanish nor overflow."""


def positive_weights(graph: Graph, exponent: float = 1.0) -> Floats:
    """Each link's weight, or its multiplicity if there are no weights, raised to ``exponent``."""
    weights = graph.links.weight
    with np.errstate(all="ignore"):
        values = weights**exponent
    bad = (weights <= 0) | (values < SMALLEST) | (values > LARGEST)
    if bad.any():
        link = bad.nonzero()[0][:1]
        pair = graph.index.frame(graph.links.source[link], graph.links.target[link]).row(0)
        weight = weights[link[0]]
        need = f"lie between {SMALLEST} and {LARGEST} at the power {exponent:g}"
        raise UnsupportedError(
            f"The link {pair!r} has the weight {weight:g}, but weights are strengths and must "
            f"{'be positive' if weight <= 0 else need}. Change them, or do not use weights."
        )
    return values


def recency(graph: Graph, half_life: float | str) -> Floats:
    """For each link, a factor that halves with every ``half_life`` since its latest record."""
    if graph.records.time is None:
        raise UnsupportedError("half_life needs times. Name their column when reading the graph.")
    latest = graph.links.reduce(np.maximum, graph.records.time)
    with np.errstate(all="ignore"):
        return np.maximum(0.5 ** ((latest.max() - latest) / duration(half_life)), SMALLEST)


def duration(length: float | str) -> float:
    """A length of time: a number in the unit of the times, or text such as ``30d`` in seconds."""
    if not isinstance(length, str):
        return length
    match = _DURATION.fullmatch(length.strip().lower())
    if not match or not float(match[1]):
        raise OptionError(
            f"{length!r} is not a length of time. Give a positive number, alone or followed by "
            f"one of {', '.join(_SECONDS)}."
        )
    return float(match[1]) * _SECONDS[match[2]]

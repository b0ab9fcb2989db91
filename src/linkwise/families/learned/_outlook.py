"""In words, how far to trust a list from ``auto``."""

import numpy as np

from linkwise.arrays import Floats
from linkwise.graph import Graph
from linkwise.predictor import State
from linkwise.sampling.folds import horizon
from linkwise.sampling.temporal import written
from linkwise.text import count

_DAY = 86_400
_NEXT_TO_NONE = 0.005
_CLEAR_LEAD = 3.0
"""The standard errors by which held-out predictions must beat chance to be called better."""


def doubt(state: State) -> str:
    """Why not to trust the model, or nothing."""
    if "lead" not in state:
        return (
            "The graph is too small to learn from or to check against, so the ranking is a "
            "blend of simple scores and the probabilities are rough."
        )
    if state["lead"][0] < _CLEAR_LEAD:
        return (
            "On links that were held out, these predictions were no better than chance, or not "
            "clearly. Do not rely on them."
        )
    return ""


def expectation(graph: Graph, scores: Floats, missing: float, time: float | None) -> str:
    """How many of the listed pairs are real; or, if ``missing`` is 0, how many will link."""
    many = f"about {_rounded(scores.sum())}" if scores.sum() >= _NEXT_TO_NONE else "none"
    start = f"Expect {many} of these {count(len(scores), 'pair')}"
    share = f"{_rounded(100 * scores.mean())}%"
    if not missing:
        end = _horizon(graph) if time is None else written(graph, time)
        return (
            f"{start} to link ({share}) by {end} (--at). "
            "For links that exist but were not observed, give --missing."
        )
    if graph.relations is None and not len(graph.unknown):
        absent = graph.n_edges * missing / (1 - missing)
        chance = min(1.0, absent / max(graph.n_pairs - graph.n_edges, 1))
        share += f", {_rounded(scores.mean() / chance)} times chance"
    return (
        f"{start} to be real ({share}), if {100 * missing:g}% of the real links are missing "
        "(--missing)."
    )


def _horizon(graph: Graph) -> str:
    now, length = horizon(graph)
    step = 10.0 ** np.floor(np.log10(length / 100))
    if graph.dated:
        step = _DAY if length > 10 * _DAY else 1
    return written(graph, round((now + length) / step) * step)


def _rounded(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 2, fractional=False, trim="-")

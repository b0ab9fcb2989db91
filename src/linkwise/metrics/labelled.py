"""Metrics of one list that is given as labels and scores."""

from typing import Any

import numpy as np

from linkwise.arrays import Flags, Floats
from linkwise.errors import InputError
from linkwise.metrics.standing import Standing


def auc(labels: Any, scores: Any) -> float:
    """The chance that a link scores above a non-link, a tie counting half.

    >>> auc([1, 0, 0], [2.0, 2.0, 1.0])
    0.75
    """
    standing = _standing(labels, scores)
    if not standing.negatives[0]:
        raise InputError("AUC needs a non-link, but every label is 1.")
    return float(standing.auc().mean())


def average_precision(labels: Any, scores: Any) -> float:
    """The mean of the precision down to each link, a tie being one step."""
    return float(_standing(labels, scores).precision().mean())


def precision_at(labels: Any, scores: Any, n: int | None = None) -> float:
    """The expected share of links among the ``n`` best; by default as many as there are links."""
    standing = _standing(labels, scores)
    if n is not None and n < 1:
        raise InputError(f"n must be at least 1, not {n}.")
    return float(standing.precision_at(n or len(standing.scores))[0])


def checked(labels: Any, scores: Any) -> tuple[Flags, Floats]:
    labels, scores = np.asarray(labels), np.asarray(scores, np.float64)
    if labels.ndim != 1 or labels.shape != scores.shape:
        raise InputError(f"Give one score per label, not {scores.shape} for {labels.shape}.")
    if not np.isin(labels, (0, 1)).all():
        raise InputError("A label is 1 for a link or 0 for a non-link.")
    if np.isnan(scores).any():
        raise InputError(f"Score number {np.isnan(scores).argmax() + 1} is not a number.")
    return labels.astype(np.bool_), scores


def _standing(labels: Any, scores: Any) -> Standing:
    labels, scores = checked(labels, scores)
    if not labels.any():
        raise InputError("No label is 1, so there is no link to find.")
    return Standing.of(scores[labels], scores[~labels])

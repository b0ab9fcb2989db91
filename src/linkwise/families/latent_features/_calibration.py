"""From a score to the log-odds of a link among all pairs."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

from linkwise.arrays import Floats
from linkwise.errors import InputError
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.predictor import State

CALIBRATION_PAIRS = 40_000
_FAR, _RISE = 1000.0, 10.0
"""Past its ends the curve goes on gently, so that no two scores tie."""


def logistic_calibration(kept: Floats, loss: Loss) -> State:
    """Unequal costs and the sampling of non-links both multiply the odds by a known factor."""
    return {"shift": np.log(kept * loss.non_link_cost / loss.link_cost)}


def hinge_calibration(scores: Floats, batch: Pairs, stands_for: Floats) -> State:
    """A hinge score is no log-odds, so join the steps of an isotonic regression into a curve.

    A line would not do: past the margin the loss is flat, and a higher score says little more.
    """
    values, rank = np.unique(scores, return_inverse=True)
    sizes, links = np.bincount(rank), np.bincount(rank, batch.linked)
    steps = isotonic_regression(links / sizes, weights=sizes).blocks[:-1]
    totals, sizes, links = (np.add.reduceat(v, steps) for v in (values * sizes, sizes, links))
    # Half a pair more of each kind keeps the odds finite, but can put small steps out of order.
    odds = isotonic_regression(np.log((links + 0.5) / (sizes - links + 0.5)), weights=sizes)
    totals, sizes = (np.add.reduceat(v, odds.blocks[:-1]) for v in (totals, sizes))
    x, y = totals / sizes, odds.x[odds.blocks[:-1]]
    far = _FAR * (scores.std() or 1.0)
    curve = np.array([[x[0] - far, *x, x[-1] + far], [y[0] - _RISE, *y, y[-1] + _RISE]])
    each = (stands_for[flags].max(initial=1) for flags in (batch.linked, ~batch.linked))
    return {"curve": curve, "shift": np.log(batch.kept * np.divide(*each))}


class Calibration:
    """Reads ``shift``, which has an entry per relation, and any ``curve``."""

    def __init__(self, state: State, n_relations: int) -> None:
        self._curve, self._shift = state.get("curve"), state["shift"]
        if self._shift.shape != (n_relations,):
            raise InputError("The model's calibration does not fit its relations. Fit it again.")

    def chances(self, scores: Floats, relation: int) -> Floats:
        odds = scores if self._curve is None else np.interp(scores, *self._curve)
        return expit(odds + self._shift[relation])

"""MedLFRM's update of the weights: a linear SVM on the products of the nodes' means."""

import numpy as np
from scipy.optimize import minimize

from linkwise.arrays import Floats, Singles
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import LINEAR_VARIANCE

_ROUNDING = 0.2
"""The solver rounds the hinge's corner over this share of the margin."""


class Svm:
    """Minimises precision |W - centre|^2 / 2 + the sum of cost * max(0, margin - y F)."""

    def __init__(self, pairs: Pairs, stands_for: Floats | float, psi: Singles, loss: Loss) -> None:
        self._pairs, self._spans, self._margin = pairs, pairs.spans(), loss.margin
        self._ends = psi[pairs.source], psi[pairs.target]
        self._cost, self._sign = stands_for * loss.costs(pairs.linked), 2.0 * pairs.linked - 1
        self._x = np.column_stack([np.ones(pairs.size), pairs.attributes])

    def scores(self, matrix: Floats, linear: Floats) -> Floats:
        left, right = self._ends
        scores = np.empty(len(left))
        for span, own, beta in zip(self._spans, matrix.astype(np.float32), linear, strict=True):
            scores[span] = np.vecdot(left[span] @ own, right[span]) + self._x[span] @ beta
        return scores

    def hinges(self, matrix: Floats, linear: Floats) -> float:
        return float(self._cost @ (self._margin - self._sign * self.scores(matrix, linear)).clip(0))

    def solve(
        self, matrix: Floats, linear: Floats, centre: float, precision: float, steps: int
    ) -> tuple[Floats, Floats]:
        """Up to ``steps`` of L-BFGS from these weights, in units of each weight's curvature."""
        corner, split = _ROUNDING * self._margin, matrix.size
        each = np.append(np.full(split, precision), np.full(linear.size, 1 / LINEAR_VARIANCE))
        middle = np.append(np.full(split, centre), np.zeros(linear.size))
        start = np.append(matrix, linear)
        unit = 1 / np.sqrt(each + self._totals(self._cost / (10 * self._margin), 2))

        def parts(weights: Floats) -> tuple[Floats, Floats]:
            return weights[:split].reshape(matrix.shape), weights[split:].reshape(linear.shape)

        def objective(move: Floats) -> tuple[float, Floats]:
            weights = start + unit * move
            short = self._margin - self._sign * self.scores(*parts(weights))
            active = (short / corner + 0.5).clip(0, 1)
            value = self._cost @ (active * (short + corner * (1 - active) / 2))
            away = weights - middle
            slope = each * away - self._totals(self._cost * self._sign * active, 1)
            return value + away @ (each * away) / 2, unit * slope

        limits = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": 6}
        found = minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=limits)
        matrix, linear = parts(start + unit * found.x)
        return self._tied(matrix), linear

    def _totals(self, values: Floats, power: int) -> Floats:
        """For each weight, the sum over pairs of value times its feature to the ``power``."""
        matrices, linears = [], []
        for span in self._spans:
            rows = span.start + np.flatnonzero(values[span])
            left, right, x = (
                v[rows] if power == 1 else v[rows] ** 2 for v in (*self._ends, self._x)
            )
            left *= values[rows, None].astype(np.float32)
            matrices.append(left.T @ right)
            linears.append(values[rows] @ x)
        return np.append(self._tied(np.array(matrices, np.float64)), linears)

    def _tied(self, matrix: Floats) -> Floats:
        return (matrix + matrix.transpose(0, 2, 1)) / 2 if self._pairs.symmetric else matrix

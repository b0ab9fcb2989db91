"""MedLFRM's update of psi_ik = q(z_ik = 1), and the scores of these means."""

import math
from typing import Any

import numpy as np

from linkwise.arrays import Floats, Nodes, Singles, f32, i64, u64
from linkwise.compiling import kernel, vector_kernel
from linkwise.errors import InputError
from linkwise.families.latent_features._calibration import Calibration
from linkwise.families.latent_features._gains import (
    Incidence,
    Sheet,
    Tables,
    gather,
    padded,
    publish,
    shift,
)
from linkwise.families.latent_features._losses import Loss
from linkwise.predictor import State
from linkwise.streams import uniform

_CLOSE = 0.004
_HALVINGS = 7


@kernel
def update_means(
    nodes: Nodes, psi: Singles, prior_odds: Floats, lists: Incidence, tables: Tables, loss: Loss,
    rate: float, key: int, at_once: bool, drawn: Nodes, sheet: Sheet,
) -> None:  # fmt: skip
    """Move each psi_ik the share ``rate`` of the way to its best value, given all else.

    A node with more pairs than ``drawn`` has columns uses an evenly spaced sample of them.
    ``at_once`` shows each change to the next node.
    """
    zero, most = i64(0), drawn.shape[1]
    for node in nodes:
        start, count = lists.indptr[node], lists.indptr[node + 1] - lists.indptr[node]
        used = min(count, most)
        stands_for, phase = count / max(used, 1), uniform(key, node)
        for e in range(used):
            entry = start + min(int((e + phase) * stands_for), count - 1)
            drawn[0, e], drawn[1, e] = lists.codes[entry], lists.pair[entry]
        width, own = padded(used), psi[node]
        gather(drawn[0][:used], drawn[1][:used], own, tables, loss, sheet, zero, width)
        for k in range(len(own)):
            best = _best_mean(sheet, k * width, width, own[k], prior_odds[k], stands_for, loss)
            moved = f32(own[k] + rate * (best - own[k]))
            step, own[k] = f32(moved - own[k]), moved
            if step:
                shift(sheet, k * width, zero, width, step)
                if at_once:
                    publish(tables, i64(node), k, step)


@kernel
def _best_mean(
    sheet: Sheet, row: int, width: int, mean: float, prior_odds: float, stands_for: float,
    loss: Loss,
) -> float:  # fmt: skip
    """Solve psi = sigmoid(prior odds + the gains on violated pairs) by bisection.

    The objective is convex in psi, and ``near`` never passes its minimum, so it never rises.
    """
    near = far = trial = 1.0 * mean
    for halving in range(_HALVINGS):
        odds = prior_odds + stands_for * _pull(
            sheet, row, width, f32(trial - mean), f32(loss.margin)
        )
        wanted = 1 / (1 + math.exp(-min(max(odds, -14.0), 14.0)))
        if not halving:
            trial = far = wanted
            if abs(wanted - mean) < _CLOSE * min(mean, 1 - mean):
                break
            continue
        if (wanted - trial) * (far - near) >= 0:
            near, far = trial, min(far, wanted) if far > near else max(far, wanted)
        else:
            near, far = max(near, wanted) if far > near else min(near, wanted), trial
        if abs(far - near) < _CLOSE:
            break
        trial = (near + far) / 2
    return near


@vector_kernel
def _pull(sheet: Sheet, row: int, width: int, step: float, margin: float) -> float:
    right, cost, gains, total = sheet.right, sheet.cost, sheet.gains, f32(0)
    for e in range(u64(width)):
        gain = gains[u64(row) + e]
        total += cost[e] * gain * f32(right[e] + step * gain < margin)
    return total


@vector_kernel
def _add_products(
    sources: Nodes, targets: Nodes, psi: Singles, matrix: Floats, gains: Floats,
    scores: Floats,
) -> None:  # fmt: skip
    for p in range(len(sources)):
        if not p or sources[p] != sources[p - 1]:
            for k in range(u64(len(gains))):
                gains[k] = 0.0
            for row in range(u64(len(gains))):
                for k in range(u64(len(gains))):
                    gains[k] += psi[u64(sources[p]), row] * matrix[row, k]
        total = 0.0
        for k in range(u64(len(gains))):
            total += gains[k] * psi[u64(targets[p]), k]
        scores[p] += total


class Means:
    """Reads ``means``, ``weights``, ``linear`` and the calibration."""

    effort = 10

    def __init__(self, state: State, n_nodes: int, n_attributes: int) -> None:
        self._state = state
        self._psi = np.ascontiguousarray(state["means"], np.float32)
        self._weights = np.ascontiguousarray(state["weights"], np.float64)
        self.n_relations, k = self._weights.shape[:2]
        shapes = self._psi.shape, self._weights.shape[2:], state["linear"].shape
        if shapes != ((n_nodes, k), (k,), (self.n_relations, 1 + n_attributes)):
            raise InputError("The model's features do not fit its graph. Fit it again.")
        self._calibration = Calibration(state, self.n_relations)

    def chances(self, sources: Nodes, targets: Nodes, x: Singles, relation: int) -> Floats:
        matrix, linear = self._weights[relation], self._state["linear"][relation]
        scores = linear[0] + (x * linear[1:]).sum(axis=1)
        _add_products(sources, targets, self._psi, matrix, np.empty(len(matrix)), scores)
        return self._calibration.chances(scores, relation)

    def factors(self, relation: int) -> tuple[Singles, Singles]:
        """Rows whose products are the scores without offset and attributes."""
        return self._psi @ self._weights[relation].astype(np.float32), self._psi

    def summary(self) -> tuple[Any, Floats, Floats]:
        """Means below a hundredth are shown as 0."""
        return self._psi * (self._psi >= 0.01), self._weights, self._state["linear"]

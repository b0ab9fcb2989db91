"""The states that chains keep, and the mean link probability over them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numba.cpython.unsafe import numbers
from scipy.special import logit

from linkwise.arrays import Array, Floats, Nodes, Singles, i64, u64
from linkwise.compiling import inline, kernel
from linkwise.errors import InputError
from linkwise.families.latent_features._calibration import Calibration
from linkwise.predictor import State

_lowest_bit = cast(Callable[[int], int], numbers.trailing_zeros)
_GRID = 2.0**24
"""Weights are multiples of its inverse, so that their sums are the same in any order."""


def packed(z: Array) -> Array:
    """Each row's flags as the bits of 64-bit words."""
    bits = np.packbits(z != 0, axis=-1, bitorder="little")
    return _widened(bits, {-1: 8 * (max(z.shape[-1] - 1, 0) // 64 + 1)}).view("<u8")


def unpacked(words: Array, k: int) -> Array:
    return np.unpackbits(np.ascontiguousarray(words, "<u8").view(np.uint8), -1, k, "little")


def stacked(samples: Sequence[State]) -> State:
    """The samples along a new first axis, padded with zeros to the most features."""
    state = {}
    for name in samples[0]:
        shape = dict(enumerate(np.max([sample[name].shape for sample in samples], axis=0)))
        state[name] = np.stack([_widened(sample[name], shape) for sample in samples])
    return state


def _widened(array: Array, lengths: dict[int, int]) -> Array:
    shape = list(array.shape)
    for axis, length in lengths.items():
        shape[axis] = length
    wide = np.zeros(shape, array.dtype)
    wide[tuple(map(slice, array.shape))] = array
    return wide


class Samples:
    """Reads ``features`` (sample, node, word), ``weights``, ``linear`` and the calibration."""

    def __init__(self, state: State, n_nodes: int, n_attributes: int) -> None:
        features, weights, linear = state["features"], state["weights"], state["linear"]
        count, self.n_relations, k, _ = weights.shape
        spare = ~packed(np.ones(k))
        if (
            features.shape != (count, n_nodes, len(spare))
            or weights.shape[3] != k
            or linear.shape != (count, self.n_relations, 1 + n_attributes)
            or (features & spare).any()
        ):
            raise InputError("The model's features do not fit its graph. Fit it again.")
        self.effort = count
        self._state, self._hinge = state, bool(state["hinge"].all())
        self._calibration = Calibration(state, self.n_relations)
        self._words = np.ascontiguousarray(features, np.uint64)
        gridded = np.round(weights.astype(np.float64) * _GRID) / _GRID
        self._weights = np.ascontiguousarray(gridded.transpose(1, 0, 2, 3))
        self._linear = np.ascontiguousarray(linear.transpose(1, 0, 2), np.float64)

    def pooled(self, sources: Nodes, targets: Nodes, x: Singles, relation: int) -> Floats:
        """The mean of omega under the hinge, and else the log-odds of the mean of sigmoid(omega).

        Correcting each sample first would let the boldest one decide the mean.
        """
        total, weights = np.zeros(len(sources)), self._weights[relation]
        gains = np.empty(weights.shape[1])
        for words, matrix, linear in zip(self._words, weights, self._linear[relation], strict=True):
            _add_sample(sources, targets, x, words, matrix, linear, self._hinge, gains, total)
        return total / len(weights) if self._hinge else logit(total / len(weights))

    def chances(self, sources: Nodes, targets: Nodes, x: Singles, relation: int) -> Floats:
        return self._calibration.chances(self.pooled(sources, targets, x, relation), relation)

    def summary(self) -> tuple[Any, Floats, Floats]:
        """The last sample, with its commonest features first, by ``owners`` if that is given."""
        weights = self._state["weights"][-1]
        z = unpacked(self._words[-1], weights.shape[1])
        owners = self._state.get("owners", z.sum(axis=0, dtype=np.int64))
        order = np.argsort(-owners, kind="stable")[: np.count_nonzero(owners)]
        return z[:, order], weights[:, order][:, :, order], self._state["linear"][-1]


@inline
def _sum_over(words: Array, node: int, values: Floats) -> float:
    total = 0.0
    for w in range(words.shape[1]):
        bits = words[u64(node), u64(w)]
        while bits:
            total += values[u64(64 * w) + _lowest_bit(bits)]
            bits &= bits - u64(1)
    return total


@kernel
def _add_sample(
    sources: Nodes, targets: Nodes, x: Singles, words: Array, matrix: Floats, linear: Floats,
    hinge: bool, gains: Floats, total: Floats,
) -> None:  # fmt: skip
    for p in range(len(sources)):
        if not p or sources[p] != sources[p - 1]:
            for k in range(len(gains)):
                gains[k] = 0.0
            for w in range(words.shape[1]):
                bits = words[sources[p], w]
                while bits:
                    row = u64(64 * w) + _lowest_bit(bits)
                    for k in range(u64(len(gains))):
                        gains[k] += matrix[row, k]
                    bits &= bits - u64(1)
        odds = _sum_over(words, i64(targets[p]), gains) + linear[0]
        for d in range(x.shape[1]):
            odds += linear[1 + d] * x[p, d]
        total[p] += odds if hinge else 1 / (1 + math.exp(-odds))

"""A neural network of one hidden layer on the logarithms of the features.

It follows smooth trends that trees can only step along. Its inputs and first weights are whole
numbers, small enough that their products add up exactly in single precision. BLAS then gives a
pair the same bits in any batch.
"""

from collections.abc import Sequence

import numpy as np

from linkwise import threads
from linkwise.arrays import Floats, Singles, f32, u64
from linkwise.compiling import vector_kernel
from linkwise.errors import InputError
from linkwise.families.learned._efforts import Effort
from linkwise.families.learned._examples import Examples
from linkwise.predictor import State

_UNITS = 64
_BATCH = 256
_MOST_STEPS = 6000
_RATE, _WARM_UP = 0.01, 20
_MOMENTUM, _SMOOTHING = 0.9, 0.99

_KNEE = 0.1
"""Below this quantile of its sizes other than 0, a feature counts linearly."""
_SAMPLE = 4000
_LEVELS, _LARGEST = 32, 255
"""Inputs have this many levels to a standard deviation, up to this size."""
_EXACT_UP_TO = 2**24
_ONE = 127 << 23
"""The bits of 1.0. Those of a larger float, less these, are nearly 2^23 times its logarithm."""

Layers = list[Singles]
"""Weights into the hidden units, their biases, weights out of them, direct weights, and a bias."""


def scaling(rows: Singles) -> Singles:
    """For each feature: one over its knee, and the mean and the scale of its logarithm."""
    sample = rows[:: 1 + len(rows) // _SAMPLE]
    sizes = np.sort(np.abs(sample), axis=0)
    zeros = np.count_nonzero(sizes == 0, axis=0)
    knees = sizes[(zeros + _KNEE * (len(sizes) - zeros)).astype(int) - (zeros == len(sizes)), :]
    inverse = np.where(zeros < len(sizes), 1 / np.maximum(knees.diagonal(), 1e-20), 0)
    logs = np.sign(sample) * np.log2(1 + np.abs(sample * inverse))
    spread = logs.std(axis=0)
    scale = np.where(spread > 1e-6, _LEVELS / np.maximum(spread, 0.3), 0)
    return np.array([inverse, logs.mean(axis=0), scale], np.float32)


def inputs(rows: Singles, scaled: Singles) -> Singles:
    out = np.empty_like(rows)
    _transform(rows, scaled[0], scaled[1], scaled[2], out)
    return out


def train(
    examples: Examples, start: Floats, scaled: Singles, bag: int, rng: np.random.Generator,
    effort: Effort,
) -> Layers:  # fmt: skip
    """Layers that add to the log-odds ``start``, by AdamW on all but the bag's own part."""
    learn, width = np.flatnonzero(examples.part != bag), examples.rows.shape[1]
    steps = int(np.clip(effort.epochs * len(learn) / _BATCH, effort.fewest_steps, _MOST_STEPS))
    sizes = np.cumsum([width * _UNITS, _UNITS, _UNITS, width, 1])
    values, gradient, mean, square, decays = np.zeros((5, sizes[-1]), np.float32)

    def layers(flat: Singles) -> Layers:
        first, *rest = np.split(flat, sizes[:-1])
        return [first.reshape(width, _UNITS), *rest]

    into, biases, out, direct, bias = layers(values)
    into[:] = rng.standard_normal(into.shape) / np.sqrt(width)
    for weights in layers(decays)[0], *layers(decays)[2:4]:
        weights[:] = effort.decay
    slopes = layers(gradient)
    for step, picks in enumerate(rng.choice(learn, (steps, _BATCH)), 1):
        threads.checkpoint()
        batch = examples.take(picks)
        x = inputs(batch.rows, scaled)
        x *= f32(1 / _LEVELS)
        hidden = np.maximum(x @ into + biases, 0)
        log_odds = start[picks] + hidden @ out + x @ direct + bias
        error = batch.derivatives(log_odds)[0].astype(np.float32)
        back = np.outer(error, out) * (hidden > 0)
        np.matmul(x.T, back, out=slopes[0])
        slopes[1][:], slopes[2][:] = back.sum(axis=0), error @ hidden
        slopes[3][:], slopes[4][:] = error @ x, error.sum()
        rate = _RATE * min(step / _WARM_UP, 1 - (step - 1) / steps)
        _adam(values, gradient, mean, square, decays, rate, np.sqrt(1 - _SMOOTHING**step))
    return layers(values)


def export(networks: Sequence[Layers], scaled: Singles) -> State:
    """The mean of networks as one. Two opposite hidden units carry the direct weights."""
    into, biases, out, direct, bias = zip(*networks, strict=True)
    line = np.mean(direct, axis=0)[:, None]
    weights = np.hstack([*into, line, -line]).astype(float) / _LEVELS
    room = _EXACT_UP_TO // _LARGEST - len(weights)
    unit = np.maximum(np.abs(weights).sum(axis=0), 1e-12) / room
    return {
        "net_scaling": scaled,
        "net_into": np.rint(weights / unit).astype(np.float32),
        "net_biases": (np.concatenate([*biases, [0, 0]]) / unit).astype(np.float32),
        "net_out": (np.append(np.concatenate(out) / len(out), [1, -1]) * unit).astype(np.float32),
        "net_bias": np.mean(bias, axis=0, dtype=float),
    }


class Network:
    def __init__(self, state: State, n_features: int) -> None:
        self._scaled, self._into, self._biases, self._out, self._bias = arrays = [
            np.ascontiguousarray(state[f"net_{name}"], np.float32)
            for name in ("scaling", "into", "biases", "out", "bias")
        ]
        units = self._out.size
        shapes = [(3, n_features), (n_features, units), (units,), (units,), (1,)]
        if [array.shape for array in arrays] != shapes:
            raise InputError("The model's network is damaged.")

    @classmethod
    def of(cls, layers: Layers, scaled: Singles) -> "Network":
        return cls(export([layers], scaled), scaled.shape[1])

    def predict(self, rows: Singles) -> Floats:
        out = np.empty(len(rows))
        _add_units(inputs(rows, self._scaled) @ self._into, self._biases, self._out, out)
        return out + self._bias

    def contributions(self, rows: Singles) -> tuple[float, Floats]:
        """The prediction for average features, and how each feature of each row moved it.

        A unit's change is shared out as the inputs moved its sum (Shrikumar and others 2017).
        """
        x, resting = inputs(rows, self._scaled).astype(float), np.maximum(self._biases, 0)
        sums = x @ self._into
        change = np.maximum(sums + self._biases, 0) - resting
        gains = change * self._out / np.where(sums == 0, 1, sums)
        return float(resting.astype(float) @ self._out + self._bias[0]), x * (gains @ self._into.T)


@vector_kernel
def _transform(
    rows: Singles, inverse: Singles, mean: Singles, scale: Singles, out: Singles
) -> None:
    for i in range(u64(len(rows))):
        for j in range(u64(rows.shape[1])):
            bits = np.float32(f32(1) + abs(rows[i, j]) * inverse[j]).view(np.int32)
            log = np.copysign(f32(np.int32(bits - _ONE)) * f32(2.0**-23), rows[i, j])
            out[i, j] = min(max(np.rint((log - mean[j]) * scale[j]), f32(-_LARGEST)), f32(_LARGEST))


@vector_kernel
def _add_units(sums: Singles, biases: Singles, weights: Singles, out: Floats) -> None:
    for i in range(u64(len(sums))):
        total = 0.0
        for j in range(u64(len(biases))):
            total += max(np.float64(sums[i, j]) + biases[j], 0.0) * weights[j]
        out[i] = total


@vector_kernel
def _adam(
    values: Singles, gradient: Singles, mean: Singles, square: Singles, decay: Singles,
    rate: float, settled: float,
) -> None:  # fmt: skip
    for j in range(u64(len(values))):
        mean[j] += f32(1 - _MOMENTUM) * (gradient[j] + f32(1e-20) - mean[j])
        square[j] += f32(1 - _SMOOTHING) * (gradient[j] * gradient[j] + f32(1e-12) - square[j])
        step = f32(settled) * mean[j] / (np.sqrt(square[j]) + f32(1e-6))
        values[j] -= f32(rate) * (step + decay[j] * values[j])

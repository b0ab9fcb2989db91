"""The stochastic fit: Adam on all links and a fresh sample of non-links at every step.

Gradients are summed by blocks of rows, each in the order of the pairs, so no two threads share a
row and their number changes nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.special import expit, log_ndtr

from linkwise import progress, threads
from linkwise.arrays import Array, Floats, Nodes, i64, u32, u64
from linkwise.compiling import vector_kernel
from linkwise.graph import Graph
from linkwise.kernels.lanes import LANES
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.products import row_products
from linkwise.predictor import State
from linkwise.sampling.pair_space import PairSpace
from linkwise.streams import generator

Loss = Literal["pointwise", "ranking", "node-ranking"]
Result = TypeVar("Result")

_PAIRS_PER_CHUNK = 1 << 16
_NUMBERS_PER_CHUNK = 1 << 18
_AHEAD = 8
_MOMENTUM, _MEMORY = 0.9, 0.99


class Sample(NamedTuple):
    """Links, then non-links. Under a ranking loss, non-link i is set against link ``rivals[i]``."""

    sources: Nodes
    targets: Nodes
    n_links: int
    rivals: Array


class Form(Protocol):
    """How parameters give each pair its predictor."""

    def forward(self, state: State, sample: Sample) -> tuple[Floats, Callable[[Floats], State]]:
        """The predictors, and a function from the loss's slopes in them to its gradient."""

    def constrain(self, state: State) -> None:
        """Bring the parameters back within their bounds."""


@dataclass
class Objective:
    """The loss of sampled pairs.

    The pointwise loss is the likelihood of a case-control study: it adds to the log-odds what the
    sampling of non-links takes away, so that the fitted chances are those of the whole graph.
    """

    graph: Graph
    negatives: int
    loss: Loss = "pointwise"
    probit: bool = False

    def __post_init__(self) -> None:
        self._space = PairSpace(self.graph, [self.graph.records, self.graph.unknown])
        self._size = self.negatives * self.graph.n_edges if len(self._space) else 0
        if self.loss == "pointwise":
            self._size = min(self._size, len(self._space))
        self.offset = float(np.log(len(self._space) / self._size)) if self._size else 0.0
        self.base_log_odds = float(np.log((self.graph.n_edges + 0.5) / (len(self._space) + 0.5)))

    def sample(self, rng: np.random.Generator) -> Sample:
        links = self.graph.links
        rivals = np.empty(0, np.int64)
        if self.loss != "pointwise":
            rivals = np.resize(rng.permutation(len(links)), self._size)
        chance = rng.random(self._size)
        draw = self._of_rivals if self.loss == "node-ranking" else self._anywhere
        parts = in_chunks(lambda span: draw(span, chance[span], rivals[span]), self._size)
        sources, targets, met = zip(*parts, strict=True)
        ends = np.concatenate([links.source, *sources]), np.concatenate([links.target, *targets])
        return Sample(*ends, len(links), np.concatenate(met))

    def _anywhere(self, span: slice, chance: Floats, rivals: Array) -> tuple[Nodes, Nodes, Array]:
        """One non-link from each of equal strata, and so every one if they are few enough."""
        total = len(self._space)
        numbers = (np.arange(span.start, span.stop) + chance) * (total / max(self._size, 1))
        pairs = self._space.take(np.minimum(numbers.astype(np.int64), total - 1))
        return pairs.source, pairs.target, rivals

    def _of_rivals(self, span: slice, chance: Floats, rivals: Array) -> tuple[Nodes, Nodes, Array]:
        """Each rival with another target or, half the time without direction, another source."""
        graph, space = self.graph, self._space
        sources, targets = graph.links.source[rivals], graph.links.target[rivals]
        chance, half = np.modf(2 * chance)
        turned = (half > 0) & (not graph.directed)
        new = [
            side[(chance * len(side)).astype(np.int64)] for side in (space.sources, space.targets)
        ]
        sources, targets = np.where(turned, new[0], sources), np.where(turned, targets, new[1])
        free = space.numbers(sources, targets) >= 0
        return sources[free], targets[free], rivals[free]

    def slopes(self, sample: Sample, predictors: Floats) -> Floats:
        """The derivative of the loss in each pair's predictor."""
        m = sample.n_links
        if self.loss != "pointwise":
            wrong = expit(predictors[m:] - predictors[sample.rivals]) / self.negatives
            return np.concatenate([-np.bincount(sample.rivals, wrong, m), wrong])

        def work(span: slice) -> Floats:
            log_odds, steepness = (
                _probit(predictors[span]) if self.probit else (predictors[span], 1)
            )
            linked = np.arange(span.start, span.stop) < m
            return (expit(log_odds + self.offset) - linked) * steepness

        return np.concatenate(in_chunks(work, len(predictors)))


def _probit(x: Floats) -> tuple[Floats, Floats]:
    """The log-odds of the normal distribution function, and their derivative."""
    low = log_ndtr(-np.abs(x))
    high = np.log1p(-np.exp(low))
    return np.sign(x) * (high - low), np.exp(-x * x / 2 - low - high) / np.sqrt(2 * np.pi)


def descend(
    form: Form, objective: Objective, start: State, steps: int, rate: float, seed: int
) -> State:
    """The parameters after so many steps, whose size falls from ``rate`` to nothing."""
    state = {name: np.array(value, np.float32, order="C") for name, value in start.items()}
    moments = {name: np.zeros((2, value.size), np.float32) for name, value in state.items()}
    rng = generator(seed, "non-links")
    with progress.track("Fitting", steps) as advance:
        for step in range(1, steps + 1):
            threads.checkpoint()
            sample = objective.sample(rng)
            predictors, backward = form.forward(state, sample)
            size = rate * min(1, 2 * (1 - (step - 1) / steps))
            size *= np.sqrt(1 - _MEMORY**step) / (1 - _MOMENTUM**step)
            for name, gradient in backward(objective.slopes(sample, predictors)).items():
                flat = np.ascontiguousarray(gradient, np.float32).ravel()
                _adam(state[name].reshape(-1), flat, moments[name], size)
            form.constrain(state)
            advance(1)
    return state


@vector_kernel
def _adam(values: Array, gradient: Array, moments: Array, size: float) -> None:
    for i in range(len(values)):
        mean = moments[0, i] = _MOMENTUM * moments[0, i] + (1 - _MOMENTUM) * gradient[i]
        square = moments[1, i] = _MEMORY * moments[1, i] + (1 - _MEMORY) * gradient[i] ** 2
        values[i] -= size * mean / (np.sqrt(square) + 1e-6)


def in_chunks(
    work: Callable[[slice], Result], total: int, size: int = _PAIRS_PER_CHUNK
) -> list[Result]:
    """``work`` of each span. A single one is not worth the trip to the pool, at every step."""
    spans = threads.spans(total, size)
    return [work(spans[0])] if len(spans) == 1 else threads.run_chunks(work, spans, "Fitting")


def products(left: Array, right: Array, sample: Sample) -> Floats:
    out = np.empty(len(sample.sources))
    sources, targets = sample[:2]
    in_chunks(lambda s: row_products(left, right, sources[s], targets[s], out[s]), len(out))
    return out


def product_gradients(left: Array, right: Array, sample: Sample, slopes: Floats) -> Array:
    """The gradients of ``slopes . products(left, right, sample)`` in ``left`` and in ``right``."""
    out, n = np.zeros((2, *left.shape), left.dtype), len(left)
    sides = (sample.sources, sample.targets, right), (sample.targets, sample.sources, left)
    slopes = slopes.astype(left.dtype)

    def work(span: slice) -> None:  # over the rows of both gradients, one after the other
        for side, (rows, others, vectors) in enumerate(sides):
            first, stop = max(span.start - side * n, 0), min(span.stop - side * n, n)
            if first < stop:
                _add_rows(rows, others, slopes, vectors, first, stop, out[side])

    blocks = min(threads.thread_count(), 1 + len(slopes) * left.shape[1] // _NUMBERS_PER_CHUNK)
    in_chunks(work, 2 * n, -(-2 * n // blocks))
    return out


@vector_kernel
def _add_rows(
    rows: Nodes, others: Nodes, slopes: Array, vectors: Array, first: int, stop: int, out: Array
) -> None:
    width = out.shape[1]
    for i in range(len(rows)):
        ahead = min(i + _AHEAD, len(rows) - 1)
        if first <= rows[ahead] < stop:
            for column in range(0, width, LANES):
                prefetch(out, i64(rows[ahead]) * width + column)
                prefetch(vectors, i64(others[ahead]) * width + column)
        if first <= rows[i] < stop:
            row, other, slope = u32(rows[i]), u32(others[i]), slopes[i]
            for column in range(u64(width)):
                out[row, column] += slope * vectors[other, column]

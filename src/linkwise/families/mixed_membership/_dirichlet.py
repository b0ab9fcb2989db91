"""Dirichlet distributions, one along the last axis of an array."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.compiling import inline, vector_kernel
from linkwise.kernels.prefetch import prefetch

LEAST_SHARE = 0.01
_ENTRIES_PER_CHUNK = 1 << 18
_DEEPEST = 60.0
"""Weights stop falling at exp(-60), short of where single precision turns slow."""


def mean(parameters: Array) -> Floats:
    return parameters / parameters.sum(axis=-1, keepdims=True, dtype=np.float64)


def expected_log(parameters: Array) -> Floats:
    parameters = parameters.astype(np.float64)
    return digamma(parameters) - digamma(parameters.sum(axis=-1, keepdims=True))


def divergence(parameters: Array, prior: Array) -> Floats:
    """KL(Dirichlet(parameters) || Dirichlet(prior))."""
    parameters = parameters.astype(np.float64)
    terms = gammaln(prior) - gammaln(parameters) + (parameters - prior) * expected_log(parameters)
    return terms.sum(axis=-1) + gammaln(parameters.sum(axis=-1)) - gammaln(prior.sum(axis=-1))


def row_spans(matrix: Array) -> list[slice]:
    return threads.spans(len(matrix), 1 + _ENTRIES_PER_CHUNK // matrix.shape[1])


class Memberships(NamedTuple):
    """q(theta_i) = Dirichlet(gamma[i]), with what local updates read of it."""

    gamma: Singles
    weights: Singles
    """exp(E log theta), with each row scaled to a sum of 1."""
    totals: Floats
    """The sum of each column of ``weights``."""

    @classmethod
    def of(cls, gamma: Singles) -> "Memberships":
        self = cls(gamma, np.zeros(gamma.shape, np.float32), np.zeros(gamma.shape[1]))
        self.refresh(np.arange(len(gamma), dtype=np.int32))
        return self

    def refresh(self, nodes: Nodes) -> None:
        """Bring the weights of these nodes in line with ``gamma``."""

        def work(span: slice) -> Floats:
            scratch, change = np.zeros((2, len(self.totals)))
            _refresh(self.gamma, self.weights, nodes[span], scratch, change)
            return change

        self.totals[:] += sum(
            threads.map_chunks(work, row_spans(self.gamma[: len(nodes)]), "Weighing roles")
        )


@inline
def fetch_row(matrix: Singles, node: int) -> None:
    """Start loading a row that is needed soon."""
    roles = matrix.shape[1]
    for x in range(0, roles + 15, 16):
        prefetch(matrix, node * roles + x)


@inline
def _fourth(x: float) -> float:
    return (x * x) * (x * x)


@inline
def exp_digamma(x: float) -> float:
    """exp(psi(x)) to 7 digits or more, in plain arithmetic so that a loop of them vectorises."""
    u, y = x * (x + 5), x + 6
    v = 1 / y
    w = v * v
    # psi(x) = log y - drop: six steps of the recurrence, then the asymptotic series.
    drop = (2 * x + 5) * ((3 * u + 20) * u + 24) / (u * (u + 4) * (u + 6))
    drop += v / 2 + w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240))))
    t = (drop if drop < _DEEPEST else _DEEPEST) * (-1 / 256)
    e = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * e)))
    e = _fourth(_fourth(_fourth(e)))
    return y * _fourth(e)


@vector_kernel
def _refresh(gamma: Singles, weights: Singles, nodes: Nodes, row: Floats, change: Floats) -> None:
    for i, node in enumerate(nodes):
        for matrix in (gamma, weights):
            fetch_row(matrix, nodes[min(i + 2, len(nodes) - 1)])
        source, target, total = gamma[node], weights[node], 0.0
        for x in range(len(row)):
            row[x] = exp_digamma(float(np.float64(source[x])))
            total += row[x]
        scale = 1 / total
        for x in range(len(row)):
            weight = np.float32(row[x] * scale)
            change[x] += np.float64(weight) - np.float64(target[x])
            target[x] = weight


def shares(gamma: Singles, alpha: Floats, scale: Floats | float = 1.0) -> sparse.csr_array:
    """Each node's role counts, gamma - alpha, as shares of 1, without those below ``LEAST_SHARE``.

    ``scale`` weighs each role's counts first. A node keeps its largest share however small it is,
    and none if it has no counts.
    """
    prior, factors = alpha.astype(np.float32), np.float32(scale / np.max(scale))

    def work(span: slice) -> sparse.csr_array:
        counts = gamma[span] - prior
        counts *= factors
        bar = np.minimum(LEAST_SHARE * counts.sum(axis=1), counts.max(axis=1)).clip(1e-4)
        cells = np.flatnonzero(counts >= bar[:, None])
        (rows, roles), kept = np.divmod(cells, len(prior)), counts.ravel()[cells]
        return sparse.csr_array((kept / np.bincount(rows, kept)[rows], (rows, roles)), counts.shape)

    return sparse.vstack(threads.run_chunks(work, row_spans(gamma), "Listing roles"), "csr")

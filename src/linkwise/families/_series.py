"""Sums over walks of every length: R = I + M + M^2 + ... = (I - M)^-1."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from linkwise import threads
from linkwise.arrays import Floats
from linkwise.graph import Adjacency

MOST_STEPS = 100_000


class Series(NamedTuple):
    """score(u, v) = R[u, v] * left[u] * right[v], plus the same for (v, u) if M is symmetric."""

    step: Adjacency
    """M."""
    symmetric: bool
    radius: float
    """At least the spectral radius of M, and below 1."""
    left: Floats
    right: Floats
    mixes: bool = False
    """Whether M is a damped walk, whose ``right`` is its leading eigenvector."""


def row_sums(step: Adjacency, tolerance: float = 1e-15) -> tuple[Floats, int]:
    """R 1, and how many powers of M bring every row of R within the tolerance."""
    matrix, term = step.to_scipy(), np.ones(step.n_rows)
    total, steps = term.copy(), 0
    # What is left is R times the next term, which is at most its peak times R 1.
    while tolerance < term.max() * total.max() < 1e60 and steps < MOST_STEPS:
        term = matrix @ term
        total += term
        steps += 1
    return total, steps


def inverted(series: Series) -> Floats:
    """R, whole."""
    matrix = (-series.step.to_scipy()).toarray()
    np.fill_diagonal(matrix, 1)
    return invert(matrix, series.symmetric)


def invert(matrix: Floats, symmetric: bool) -> Floats:
    """The inverse, in place. A symmetric matrix that is positive definite takes half as long."""
    if symmetric:
        diagonal = matrix.diagonal().copy()
        factor, failed = linalg.lapack.dpotrf(matrix.T, clean=False, overwrite_a=True)
        if not failed:
            return _mirrored(linalg.lapack.dpotri(factor, overwrite_c=True)[0].T)
        matrix = _mirrored(factor)  # from the half that is untouched
        np.fill_diagonal(matrix, diagonal)
    factor, pivots, _ = linalg.lapack.dgetrf(matrix.T, overwrite_a=True)
    return linalg.lapack.dgetri(factor, pivots, lwork=64 * len(factor), overwrite_lu=True)[0].T


def _mirrored(matrix: Floats) -> Floats:
    """With its lower half copied over its upper."""
    for span in threads.spans(len(matrix), 256):
        matrix[: span.start, span] = matrix[span, : span.start].T
        matrix[span, span] = np.tril(matrix[span, span]) + np.tril(matrix[span, span], -1).T
    return matrix

"""Sums over walks of every length: R = I + M + M^2 + ... = (I - M)^-1."""

from typing import NamedTuple

import numpy as np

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


def inverted(step: Adjacency) -> Floats:
    """R, whole."""
    matrix = -step.to_scipy().toarray()
    np.fill_diagonal(matrix, 1)
    return np.linalg.inv(matrix)

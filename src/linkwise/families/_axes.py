"""The leading eigenvectors of an operator, roughly and in a fixed time."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from linkwise.arrays import Floats
from linkwise.streams import generator

_SPARE_AXES, _ITERATIONS = 8, 4


def leading_axes(
    times: Callable[[Floats], Floats], n: int, rank: int, seed: int
) -> tuple[Floats, Floats]:
    """Roughly, the eigenvalues of largest size of a symmetric operator, and their vectors.

    Subspace iteration takes a fixed time, even where the eigenvalues crowd together.
    """
    basis = generator(seed, "axes").standard_normal((n, min(rank + _SPARE_AXES, n)))
    for _ in range(_ITERATIONS):
        basis = linalg.qr(times(times(basis)), mode="economic", overwrite_a=True)[0]
    values, turn = np.linalg.eigh(basis.T @ times(basis))
    kept = np.argsort(-np.abs(values), kind="stable")[:rank]
    return values[kept], basis @ turn[:, kept]

"""The leading eigenvectors of an operator, roughly and in a fixed time."""

from collections.abc import Callable

import numpy as np

from linkwise.arrays import Array, Floats
from linkwise.streams import generator

_SPARE_AXES, _ROUNDS, _PRODUCTS = 8, 4, 2


def leading_axes(
    times: Callable[[Floats], Floats], n: int, rank: int, seed: int
) -> tuple[Floats, Floats]:
    """:func:`refined_axes` from a random start, in double precision."""
    start = generator(seed, "axes").standard_normal((n, min(rank + _SPARE_AXES, n)))
    return refined_axes(times, start, rank, _ROUNDS, _PRODUCTS)


def refined_axes(
    times: Callable[[Array], Array], basis: Array, rank: int, rounds: int, products: int
) -> tuple[Array, Array]:
    """Roughly, the eigenvalues of largest size of a symmetric operator, and their vectors.

    Subspace iteration takes a fixed time, even where the eigenvalues crowd together. Axes that are
    too faint for the precision of ``basis`` come out as 0.
    """
    kind, whole = basis.dtype, basis.shape[0] <= basis.shape[1]
    for _ in range(1 if whole else rounds):
        for _ in range(0 if whole else products):
            basis = times(basis)
        squares, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        solid = squares > 8 * np.finfo(kind).eps * squares[-1]
        basis = basis @ (axes * solid / np.sqrt(np.where(solid, squares, 1))).astype(kind)
    values, axes = np.linalg.eigh((basis.T @ times(basis)).astype(np.float64))
    leading = np.argsort(-np.abs(values), kind="stable")[:rank]
    return values[leading].astype(kind), basis @ axes[:, leading].astype(kind)

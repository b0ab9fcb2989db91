"""A draw from a normal distribution that is given by its precision."""

import math

from linkwise.arrays import Floats, u64
from linkwise.compiling import vector_kernel


@vector_kernel
def draw_gaussian(precision: Floats, vector: Floats, noise: Floats) -> None:
    """Turn ``vector`` into a draw from N(precision^-1 vector, precision^-1).

    Only the lower triangle of ``precision`` is read, and it becomes the Cholesky factor.
    """
    n = len(vector)
    for a in range(n):
        for b in range(a + 1):
            rest = precision[a, b]
            for c in range(u64(b)):
                rest -= precision[u64(a), c] * precision[u64(b), c]
            precision[a, b] = math.sqrt(max(rest, 1e-12)) if a == b else rest / precision[b, b]
        for c in range(a):
            vector[a] -= precision[a, c] * vector[c]
        vector[a] /= precision[a, a]
    for a in range(n - 1, -1, -1):
        vector[a] += noise[a]
        for c in range(a + 1, n):
            vector[a] -= precision[c, a] * vector[c]
        vector[a] /= precision[a, a]

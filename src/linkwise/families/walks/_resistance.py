"""Effective resistances from a random projection (Spielman and Srivastava 2011).

With strengths s, resistance(x, y) = 1/s(x) + 1/s(y) - 2 w(x, y) / (s(x) s(y)) + a remainder. The
first terms are most of it and are known, so only the remainder is sketched.
"""

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Singles
from linkwise.compiling import kernel
from linkwise.errors import UnsupportedError
from linkwise.families._arcs import inverse, scaled, transitions
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import LANES, Matrix, multiply, panels
from linkwise.streams import generator

_TOLERANCE = 1e-4
_MOST_STEPS = 5000
_FEW_CYCLES = 2000
"""A graph with no more independent cycles factorises with little fill."""


def resistance_sketch(arcs: Adjacency, parts: Nodes, dimensions: int, seed: int) -> Singles:
    """Points, centred in each component, whose squared distances estimate the remainders."""
    n, strength = arcs.n_rows, arcs.strength()
    links = sparse.triu(arcs.to_scipy(np.float64)).tocoo()
    ends, numbers = np.append(*links.coords), np.tile(np.arange(links.nnz), 2)
    signed = np.append(np.sqrt(links.data), -np.sqrt(links.data))
    incidence = sparse.csr_array((signed, (ends, numbers)), shape=(n, links.nnz))
    scale = np.sqrt(inverse(strength))
    normalised, walk = scaled(arcs, scale, scale), transitions(arcs).to_scipy()
    shares = strength * inverse(np.bincount(parts, strength))[parts]
    means = sparse.csr_array((shares, (parts, np.arange(n))))
    treelike = links.nnz - n + parts.max() < _FEW_CYCLES
    count = -(-dimensions // LANES)

    def project(number: int) -> Singles:
        signs = generator(seed, "signs", number).integers(2, size=(links.nnz, LANES), dtype=np.int8)
        currents = scale[:, None] * (incidence @ (2 * signs - 1))
        solved = (
            _factorised(normalised, parts, currents)
            if treelike
            else _iterated(normalised, currents)
        )
        points = walk @ (scale[:, None] * solved)
        return ((points - (means @ points)[parts]) / np.sqrt(count * LANES)).astype(np.float32)

    return np.hstack(threads.run_chunks(project, range(count), "Sketching"))


def _factorised(normalised: Adjacency, parts: Nodes, currents: Floats) -> Floats:
    """Solve (I - N) x = currents directly, with one node of each component grounded."""
    diagonal = np.ones(len(parts))
    diagonal[np.unique(parts, return_index=True)[1]] = 2
    matrix = (sparse.diags_array(diagonal) - normalised.to_scipy()).tocsc()
    return sparse.linalg.splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(currents)


def _iterated(normalised: Adjacency, currents: Floats) -> Floats:
    """Solve (I - N) x = currents by conjugate gradients, in every lane at once."""
    solution, residual, direction, image = panels(4, len(currents))
    residual[:] = direction[:] = image[:] = currents
    matrix, error = Matrix.of(normalised), np.einsum("ij,ij->j", residual, residual)
    goal = _TOLERANCE**2 * error
    for _ in range(_MOST_STEPS):
        if (error <= goal).all():
            return solution
        threads.checkpoint()
        multiply(matrix, direction, -1.0, 1.0, image)
        stride = error * inverse(np.einsum("ij,ij->j", direction, image)) * (error > goal)
        before, error = error, np.zeros(LANES)
        _descend(residual, image, stride, error)
        _turn(solution, direction, residual, image, stride, error * inverse(before))
    raise UnsupportedError(
        "Walks mix too slowly on this graph to sketch hitting-time or commute-time. "
        "Set restart above 0."
    )


@kernel
def _descend(residual: Floats, image: Floats, stride: Floats, error: Floats) -> None:
    for row in range(len(residual)):
        for lane in range(len(stride)):
            residual[row, lane] -= stride[lane] * image[row, lane]
            error[lane] += residual[row, lane] ** 2


@kernel
def _turn(
    solution: Floats, direction: Floats, residual: Floats, copy: Floats, stride: Floats,
    memory: Floats,
) -> None:  # fmt: skip
    for row in range(len(residual)):
        for lane in range(len(stride)):
            solution[row, lane] += stride[lane] * direction[row, lane]
            turned = residual[row, lane] + memory[lane] * direction[row, lane]
            direction[row, lane] = copy[row, lane] = turned

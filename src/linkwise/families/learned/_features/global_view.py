"""Coordinates for whole-graph features: a spectral embedding, and distances to landmarks."""

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Nodes, Offsets, Singles, i64, u32, u64
from linkwise.compiling import kernel
from linkwise.families._axes import refined_axes
from linkwise.graph import Adjacency
from linkwise.kernels.prefetch import prefetch

RANKS = (4, 16, 64)
LANDMARKS = 64
FAR = 100
"""The distance to a landmark that is further than this, or not connected."""

_SPARE = 16
_ROUNDS = 5
_PRODUCTS_PER_ROUND = 3
_AHEAD = 8
_ROWS_PER_CHUNK = 1 << 14


def spectrum(lists: Adjacency, rng: np.random.Generator) -> tuple[Singles, Singles]:
    """Leading eigenvalues, by size, and eigenvectors of the regularised normalised adjacency.

    They come from a fixed number of subspace iterations, and are rough where eigenvalues crowd.
    Columns past the rank of the matrix are 0.
    """
    n, width = lists.n_rows, RANKS[-1] + _SPARE
    scale = ((lists.degree + max(lists.degree.mean(), 1e-9)) ** -0.5).astype(np.float32)
    spans = threads.spans(n, _ROWS_PER_CHUNK)

    def times(basis: Singles) -> Singles:
        out = np.zeros_like(basis)
        threads.run_chunks(
            lambda span: _multiply(
                lists.indptr, lists.indices, scale, basis, span.start, span.stop, out
            ),
            spans,
            "Embedding",
        )
        return out

    start = rng.standard_normal((n, width), np.float32)
    return refined_axes(times, start, RANKS[-1], _ROUNDS, _PRODUCTS_PER_ROUND)


@kernel
def _multiply(
    indptr: Offsets, indices: Nodes, scale: Singles, basis: Singles, start: int, stop: int,
    out: Singles,
) -> None:  # fmt: skip
    for node in range(u64(start), u64(stop)):
        for j in range(u64(indptr[node]), u64(indptr[node + u64(1)])):
            near = u32(indices[j])
            coming = indices[min(i64(j) + _AHEAD, len(indices) - 1)]
            for column in range(0, basis.shape[1], 16):
                prefetch(basis, coming * basis.shape[1] + column)
            weight = scale[node] * scale[near]
            for column in range(u64(basis.shape[1])):
                out[node, column] += weight * basis[near, column]


def landmark_distances(lists: Adjacency, rng: np.random.Generator) -> Array:
    """Each node's distance to some landmarks, drawn by degree, as a row of bytes."""
    distances = np.full((lists.n_rows, LANDMARKS), FAR, np.uint8)
    keys = rng.exponential(size=lists.n_rows) / (lists.degree + 1e-9)
    landmarks = np.argsort(keys)[:LANDMARKS]
    seen = np.zeros(lists.n_rows, np.uint64)
    seen[landmarks] = np.uint64(1) << np.arange(len(landmarks), dtype=np.uint64)
    distances[landmarks, np.arange(len(landmarks))] = 0
    for distance in range(1, FAR):
        threads.checkpoint()
        if not _widen(lists.indptr, lists.indices, seen.copy(), distance, seen, distances):
            break
    return distances


@kernel
def _widen(
    indptr: Offsets, indices: Nodes, before: Array, distance: int, seen: Array, out: Array
) -> bool:
    """One step of a breadth-first search from all landmarks, each a bit; true if any went on."""
    changed = False
    for node in range(len(seen)):
        bits = before[node]
        for j in range(u64(indptr[node]), u64(indptr[node + 1])):
            bits |= before[u32(indices[j])]
        new = bits ^ before[node]
        if new:
            changed, seen[node] = True, bits
            for landmark in range(u64(out.shape[1])):
                out[node, landmark] = (
                    distance if (new >> landmark) & u64(1) else out[node, landmark]
                )
    return changed

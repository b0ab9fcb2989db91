"""Gradient steps of skip-gram with negative sampling (Mikolov et al. 2013).

A pair (u, v) with noise nodes n has the loss -log sig(w_u . c_v) - sum_n log sig(-w_u . c_n).
A batch of pairs shares its noise nodes, and is worked through in tiles of four pairs, so that a
row that is read from memory serves four products.
"""

from typing import Any, NamedTuple

import numpy as np

from linkwise.arrays import Nodes, Offsets, Singles, f32, i64, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.latent_space._choices import Choices, choose
from linkwise.kernels.lanes import LANES
from linkwise.kernels.packs import fma, fold, load, splat, store
from linkwise.kernels.prefetch import prefetch
from linkwise.streams import uniform

BATCH, _TILE = 16, 4
_LONGEST = 12.0


class Batch(NamedTuple):
    """Rows are given by where they start in the flat data."""

    words: Offsets
    contexts: Offsets
    noise: Offsets
    slopes: Singles
    """Products and then steps: ``BATCH`` for the contexts, then as many for each noise node."""

    @classmethod
    def room(cls, negatives: int) -> "Batch":
        rows = (np.zeros(size, np.int64) for size in (BATCH, BATCH, negatives))
        return cls._make([*rows, np.zeros(BATCH * (negatives + 1) + LANES, np.float32)])


@kernel
def train(
    words: Singles, contexts: Singles, pairs: Nodes, noise: Choices, part: int, rate: float,
    key: int, batch: Batch,
) -> None:  # fmt: skip
    """One step for each pair, with noise nodes from the list ``part``."""
    width, last = words.shape[1], len(pairs) - 1
    for first in range(0, len(pairs), BATCH):
        for k in range(len(batch.noise)):
            row = width * choose(noise, part, uniform(key, first * len(batch.noise) + k))
            batch.noise[k] = row
            for column in range(0, width, LANES):
                prefetch(contexts, row + column)
        for i in range(BATCH):
            pair = min(first + i, last)
            batch.words[i], batch.contexts[i] = width * pairs[pair, 0], width * pairs[pair, 1]
        _shorten(words, i64(pairs[first, 0]))
        _shorten(contexts, i64(pairs[first, 1]))
        _products(words, contexts, batch)
        _slopes(batch, len(pairs) - first, f32(rate))
        for tile in range(0, BATCH, _TILE):
            _step(words, contexts, batch, tile)
            for pair in range(first + BATCH + tile, min(first + BATCH + tile + _TILE, last)):
                word, context = width * pairs[pair, 0], width * pairs[pair, 1]
                for column in range(0, width, LANES):
                    prefetch(words, word + column)
                    prefetch(contexts, context + column)


@vector_kernel
def _shorten(rows: Singles, row: int) -> None:
    """Cut a vector back to ``_LONGEST``.

    A hub among many leaves grows until every step overshoots, and then without bound. One pair of
    each batch is enough to check, since the more often a row moves, the more often it is met.
    """
    square = f32(0)
    for j in range(u64(rows.shape[1])):
        square += rows[u64(row), j] * rows[u64(row), j]
    if square > _LONGEST * _LONGEST:
        for j in range(rows.shape[1]):
            rows[row, j] *= _LONGEST / np.sqrt(square)


@inline
def _four(values: Any, first: int) -> Any:
    at = u64(first)
    return values[at], values[at + u64(1)], values[at + u64(2)], values[at + u64(3)]


@inline
def _store_sums(out: Singles, at: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Write the sum of each pack. The twelve slots after these four are overwritten too."""
    quarters = fold(fold(a, b), fold(c, d))
    halves = fold(quarters, quarters)
    store(out, at, fold(halves, halves))


@inline
def _products(words: Singles, contexts: Singles, batch: Batch) -> None:
    for tile in range(0, BATCH, _TILE):
        (u0, u1, u2, u3), (v0, v1, v2, v3) = _four(batch.words, tile), _four(batch.contexts, tile)
        a = b = c = d = splat(0)
        for j in range(0, words.shape[1], LANES):
            a = fma(load(words, u0 + j), load(contexts, v0 + j), a)
            b = fma(load(words, u1 + j), load(contexts, v1 + j), b)
            c = fma(load(words, u2 + j), load(contexts, v2 + j), c)
            d = fma(load(words, u3 + j), load(contexts, v3 + j), d)
        _store_sums(batch.slopes, tile, a, b, c, d)
    for k in range(len(batch.noise)):
        for tile in range(0, BATCH, _TILE):
            (u0, u1, u2, u3), row = _four(batch.words, tile), batch.noise[k]
            a = b = c = d = splat(0)
            for j in range(0, words.shape[1], LANES):
                noise = load(contexts, row + j)
                a, b = fma(load(words, u0 + j), noise, a), fma(load(words, u1 + j), noise, b)
                c, d = fma(load(words, u2 + j), noise, c), fma(load(words, u3 + j), noise, d)
            _store_sums(batch.slopes, BATCH * (k + 1) + tile, a, b, c, d)


@vector_kernel
def _slopes(batch: Batch, used: int, rate: float) -> None:
    """Turn each product x into its step: rate * (1 - sig(x)), or -rate * sig(x) for noise."""
    slopes = batch.slopes
    for i in range(u64(BATCH * (len(batch.noise) + 1))):
        slopes[i] = -rate * _sigmoid(slopes[i])
    for i in range(BATCH):
        slopes[i] += rate
    for k in range(len(batch.noise)):
        for i in range(BATCH):
            if batch.noise[k] == batch.contexts[i]:
                slopes[u64(BATCH * (k + 1) + i)] = 0
    for i in range(used, BATCH):
        for k in range(len(batch.noise) + 1):
            slopes[BATCH * k + i] = 0


@inline
def _sigmoid(x: float) -> float:
    """Within 0.0001, by Lambert's continued fraction for tanh(x / 2)."""
    y = min(max(x * f32(0.5), f32(-4.97)), f32(4.97))
    s = y * y
    above = y * (f32(135135) + s * (f32(17325) + s * (f32(378) + s)))
    below = f32(135135) + s * (f32(62370) + s * (f32(3150) + s * f32(28)))
    return f32(0.5) + f32(0.5) * above / below


@inline
def _step(words: Singles, contexts: Singles, batch: Batch, tile: int) -> None:
    """Every row is read again just before it is written, since a tile may hold it twice."""
    (u0, u1, u2, u3), (v0, v1, v2, v3) = _four(batch.words, tile), _four(batch.contexts, tile)
    (p0, p1, p2, p3), zero, one = _splats(batch.slopes, tile), splat(0), splat(1)
    for j in range(0, words.shape[1], LANES):
        w0, w1 = load(words, u0 + j), load(words, u1 + j)
        w2, w3 = load(words, u2 + j), load(words, u3 + j)
        a, b = fma(p0, load(contexts, v0 + j), zero), fma(p1, load(contexts, v1 + j), zero)
        c, d = fma(p2, load(contexts, v2 + j), zero), fma(p3, load(contexts, v3 + j), zero)
        for k in range(len(batch.noise)):
            g0, g1, g2, g3 = _splats(batch.slopes, BATCH * (k + 1) + tile)
            at = batch.noise[u64(k)] + j
            noise = load(contexts, at)
            a, b, c, d = fma(g0, noise, a), fma(g1, noise, b), fma(g2, noise, c), fma(g3, noise, d)
            store(contexts, at, fma(g0, w0, fma(g1, w1, fma(g2, w2, fma(g3, w3, noise)))))
        _add(contexts, v0 + j, p0, w0)
        _add(contexts, v1 + j, p1, w1)
        _add(contexts, v2 + j, p2, w2)
        _add(contexts, v3 + j, p3, w3)
        _add(words, u0 + j, one, a)
        _add(words, u1 + j, one, b)
        _add(words, u2 + j, one, c)
        _add(words, u3 + j, one, d)


@inline
def _splats(values: Singles, first: int) -> Any:
    a, b, c, d = _four(values, first)
    return splat(a), splat(b), splat(c), splat(d)


@inline
def _add(rows: Singles, at: int, factor: Any, pack: Any) -> None:
    store(rows, at, fma(factor, pack, load(rows, at)))

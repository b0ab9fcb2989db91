"""One node's training pairs, laid out so that the effect of each feature is a vector loop.

A *view* is a relation as seen from one end. The gain of feature k on a pair is what the score
rises by when the node takes k: (W z_j)_k from the source's end, and (W' z_j)_k from the target's.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Flags, Floats, Nodes, Offsets, Singles, f32, offsets, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._transposing import TILE, transpose_tile
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.softplus import softplus


class Incidence(NamedTuple):
    """The pairs at each node."""

    indptr: Offsets
    codes: Nodes
    """2 * (view * nodes + other end) + linked."""
    pair: Nodes

    @classmethod
    def of(cls, pairs: Pairs) -> "Incidence":
        n = pairs.n_nodes
        indptr = offsets(np.bincount(pairs.source, None, n) + np.bincount(pairs.target, None, n))
        lists = cls(indptr, *np.empty((2, 2 * pairs.size), np.int32))
        _fill(*pairs[:4], 2 - pairs.symmetric, indptr[:-1].copy(), lists)
        return lists


class Tables(NamedTuple):
    """What the weights make of the features."""

    views: Singles
    """Row k of a view is what feature k adds to its owner's row of ``gains``."""
    gains: Singles
    """A row per view and node: the gain of each feature towards that node, then the offset."""
    extra: Singles
    """beta' x of each pair; empty without attributes."""

    @classmethod
    def of(cls, pairs: Pairs, features: Array, weights: Floats, linear: Floats) -> "Tables":
        k = features.shape[1]
        views = np.zeros((len(weights) * (2 - pairs.symmetric), k, _whole(k + 1)), np.float32)
        views[:, :, :k] = as_views(weights, pairs.symmetric)
        gains = features.astype(np.float32, copy=False) @ views
        gains[:, :, k] = linear[:, :1].repeat(2 - pairs.symmetric, axis=0)
        extra = pairs.attribute_term(linear) if linear.shape[1] > 1 else np.empty(0)
        return cls(views, gains.reshape(-1, _whole(k + 1)), extra.astype(np.float32))


class Sheet(NamedTuple):
    """Scratch space with a column per pair. Signs are folded in, so higher is always righter."""

    right: Singles
    cost: Singles
    gains: Singles
    """A row per feature, flat."""
    signs: Singles
    rows: Offsets
    """Of the pairs that are being written."""

    @classmethod
    def room(cls, columns: int, k: int) -> "Sheet":
        tables = (np.zeros(rows * _whole(columns), np.float32) for rows in (1, 1, _whole(k + 1)))
        right, cost, gains = tables
        return cls(right, cost, gains, np.zeros(TILE, np.float32), np.zeros(TILE, np.int64))


def _whole(count: int) -> int:
    return -(-count // TILE) * TILE


def as_views(weights: Floats, symmetric: bool) -> Floats:
    if symmetric:
        return weights
    both = np.stack([weights.transpose(0, 2, 1), weights], axis=1)
    return both.reshape(2 * len(weights), *weights.shape[1:])


@kernel
def _fill(
    source: Nodes, target: Nodes, relation: Nodes, linked: Flags, ways: int, free: Offsets,
    lists: Incidence,
) -> None:  # fmt: skip
    n = len(free)
    for p in range(len(source)):
        for end in range(2):
            node, other = (target[p], source[p]) if end else (source[p], target[p])
            view = relation[p] * ways + end * (ways - 1)
            lists.codes[free[node]], lists.pair[free[node]] = 2 * (view * n + other) + linked[p], p
            free[node] += 1


padded = inline(_whole)
"""Whole tiles: the columns past a count cost nothing."""


@vector_kernel
def gather(
    codes: Nodes, pair: Nodes, own: Singles, tables: Tables, loss: Loss, sheet: Sheet, first: int,
    width: int,
) -> None:  # fmt: skip
    """Write some pairs of a node with features ``own`` to the columns from ``first`` on."""
    n, k, table, extra = len(codes), len(own), tables.gains, tables.extra
    length, stop = table.shape[1], first + padded(n)
    for tile in range(0, n, TILE):
        for lane in range(TILE):
            e, sign, cost, term = tile + lane, 0, 0.0, f32(0)
            if e + TILE < n:
                for line in range(0, length, TILE):
                    prefetch(table, (codes[u64(e + TILE)] >> 1) * length + line)
            if e < n:
                code = codes[u64(e)]
                sign, cost = (1, loss.link_cost) if code & 1 else (-1, loss.non_link_cost)
                term = extra[pair[e]] if len(extra) else term
            sheet.rows[lane], sheet.signs[lane] = (code >> 1) * length, sign
            sheet.right[u64(first + e)], sheet.cost[u64(first + e)] = sign * term, cost
        for column in range(0, length, TILE):
            transpose_tile(table, sheet.rows, sheet.signs, sheet.gains, column, first + tile, width)
    shift(sheet, k * width, first, stop, f32(1))
    for feature in range(k):
        if own[feature]:
            shift(sheet, feature * width, first, stop, own[feature])


@vector_kernel
def shift(sheet: Sheet, row: int, first: int, stop: int, step: float) -> None:
    """Add ``step`` of the feature whose gains start at ``row`` to the scores."""
    right, gains = sheet.right, sheet.gains
    for e in range(u64(first), u64(stop)):
        right[e] += step * gains[u64(row) + e]


@vector_kernel
def energy(sheet: Sheet, row: int, first: int, stop: int, step: float, loss: Loss) -> float:
    """The energy that these pairs would have after :func:`shift`."""
    right, cost, gains, total = sheet.right, sheet.cost, sheet.gains, f32(0)
    if loss.hinge:
        margin = f32(loss.margin)
        for e in range(u64(first), u64(stop)):
            total += cost[e] * max(margin - right[e] - step * gains[u64(row) + e], f32(0))
        return f32(2) * total
    for e in range(u64(first), u64(stop)):
        total += cost[e] * softplus(-right[e] - step * gains[u64(row) + e])
    return total


@vector_kernel
def publish(tables: Tables, node: int, feature: int, step: float) -> None:
    """Tell the other nodes that this one's feature has changed by ``step``."""
    views, gains = tables.views, tables.gains
    n = len(gains) // len(views)
    for view in range(len(views)):
        for k in range(u64(views.shape[1])):
            gains[u64(view * n + node), k] += step * views[u64(view), u64(feature), k]

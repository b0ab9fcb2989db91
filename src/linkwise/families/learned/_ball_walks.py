"""Walks with learned strengths, each within a few hops of its source, and their gradients."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, i64, offsets, u32, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.tally import Tally, add, clear

WMW, SQUARED, HUBER = range(3)
_TOLERANCE = 1e-10
_STEEPEST = 30.0
"""A strength's argument is held within this, so that no node's strengths all vanish."""


class Balls(NamedTuple):
    """The nodes near some sources, laid end to end as one graph. Each ball's source comes first."""

    bounds: Offsets
    nodes: Nodes
    levels: Nodes
    """Hops from the source."""
    shared: Floats
    """log(1 + the two-step paths from the source)."""
    indptr: Offsets
    heads: Nodes
    """As places in ``nodes``."""
    arcs: Offsets
    """As entries of the graph's lists."""


class Walk(NamedTuple):
    features: Singles
    """A row per arc of the graph."""
    weights: Floats
    """By the tail's level, the head's level and the feature; then ``shared`` and a constant."""
    logistic: bool
    restart: float


def balls_around(lists: Adjacency, sources: Nodes, hops: int, room: Offsets) -> Balls:
    """``room`` bounds the nodes in each node's ball."""
    n, arcs, size = (
        lists.n_rows,
        Matrix(lists.indptr, lists.indices, np.empty(0)),
        room[sources].sum(),
    )
    bounds, (nodes, levels) = np.zeros(len(sources) + 1, np.int64), np.empty((2, size), np.int32)
    _gather(arcs, sources, hops, Tally.room(n), bounds, nodes, levels)
    nodes, levels = nodes[: bounds[-1]].copy(), levels[: bounds[-1]].copy()
    indptr = offsets(lists.degree[nodes])
    heads, entries = np.empty(indptr[-1] + 1, np.int32), np.empty(indptr[-1] + 1, np.int64)
    balls = Balls(bounds, nodes, levels, np.zeros(len(nodes)), indptr, heads, entries)
    _connect(arcs, np.full(n, -1, np.int32), balls)
    used = slice(indptr[-1])
    return balls._replace(shared=np.log1p(balls.shared), heads=heads[used], arcs=entries[used])


def visits(balls: Balls, walk: Walk) -> tuple[Floats, Floats, Floats]:
    """The visits to each node between two restarts, Q on each arc, and d log a / d(w . f)."""
    counts, (chances, slopes) = np.zeros(len(balls.nodes)), np.empty((2, len(balls.heads)))
    _transitions(balls, walk, chances, slopes)
    _solve(balls, chances, 1 - walk.restart, np.zeros(len(counts)), counts)
    return counts, chances, slopes


def loss_and_gradient(
    balls: Balls, walk: Walk, roles: Array, loss: int, width: float
) -> tuple[float, Floats]:
    """``roles`` is 1 at a destination, -1 at another candidate, and 0 elsewhere."""
    counts, chances, slopes = visits(balls, walk)
    pull, gradient = np.zeros(len(counts)), np.zeros(walk.weights.shape)
    total = _ranking_loss(balls.bounds, counts, roles, loss, width, pull)
    value = pull.copy()
    _solve_backwards(balls, chances, 1 - walk.restart, pull, value)
    _chain(balls, walk, counts, value, chances, slopes, gradient)
    return total, gradient


@kernel
def _gather(
    arcs: Matrix,
    sources: Nodes,
    hops: int,
    seen: Tally,
    bounds: Offsets,
    nodes: Nodes,
    levels: Nodes,
) -> None:
    for i, source in enumerate(sources):
        start, end, first = 1, add(seen, i64(1), source, 0.0), bounds[i] - 1
        for level in range(hops + 1):
            stop = end
            for slot in range(start, stop):
                node = seen.nodes[slot]
                nodes[first + slot], levels[first + slot] = node, level
                if level < hops:
                    for head in arcs.indices[arcs.indptr[node] : arcs.indptr[node + 1]]:
                        end = add(seen, end, head, 0.0)
            start = stop
        bounds[i + 1] = first + end
        clear(seen, end)


@kernel
def _connect(arcs: Matrix, places: Nodes, balls: Balls) -> None:
    used = u64(0)
    for i in range(len(balls.bounds) - 1):
        first, last = balls.bounds[i], balls.bounds[i + 1]
        for place in range(first, last):
            places[balls.nodes[place]] = place
        for place in range(first, last):
            node, start = balls.nodes[place], used
            for j in range(u64(arcs.indptr[node]), u64(arcs.indptr[node + 1])):
                head = places[u32(arcs.indices[j])]
                balls.heads[used], balls.arcs[used] = head, j
                used += u64(head >= first)
            balls.indptr[place + 1] = used
            if balls.levels[place] == 1:
                for j in range(start, used):
                    balls.shared[balls.heads[j]] += 1


@inline
def _arcs_of(balls: Balls, place: int) -> tuple[int, int]:
    return u64(balls.indptr[place]), u64(balls.indptr[place + 1])


@vector_kernel
def _transitions(balls: Balls, walk: Walk, chances: Floats, slopes: Floats) -> None:
    width = u64(walk.features.shape[1])
    for tail in range(len(balls.nodes)):
        (start, stop), total = _arcs_of(balls, tail), 0.0
        for j in range(start, stop):
            head, arc = u32(balls.heads[j]), u64(balls.arcs[j])
            weights = walk.weights[u32(balls.levels[tail]), u32(balls.levels[head])]
            z = weights[width] * balls.shared[head] + weights[width + u64(1)]
            for f in range(width):
                z += weights[f] * walk.features[arc, f]
            odds = np.exp(min(max(z, -_STEEPEST), _STEEPEST))
            slope = 1 / (1 + odds) if walk.logistic else 1.0
            chances[j], slopes[j] = odds * slope, slope * (abs(z) < _STEEPEST)
            total += chances[j]
        for j in range(start, stop):
            chances[j] /= total


@kernel
def _solve(balls: Balls, chances: Floats, going: float, owed: Floats, counts: Floats) -> None:
    """x = e + (1 - alpha) Q'x, by Gauss and Seidel."""
    for i in range(len(balls.bounds) - 1):
        owed[balls.bounds[i]] = moved = 1.0
        while moved > _TOLERANCE:
            moved = 0.0
            for tail in range(balls.bounds[i], balls.bounds[i + 1]):
                amount, owed[tail] = owed[tail], 0.0
                counts[tail] += amount
                moved += amount
                start, stop = _arcs_of(balls, tail)
                for j in range(start, stop):
                    owed[u32(balls.heads[j])] += going * amount * chances[j]


@inline
def _mean_ahead(balls: Balls, chances: Floats, value: Floats, tail: int) -> float:
    (start, stop), mean = _arcs_of(balls, tail), 0.0
    for j in range(start, stop):
        mean += chances[j] * value[u32(balls.heads[j])]
    return mean


@kernel
def _solve_backwards(
    balls: Balls, chances: Floats, going: float, pull: Floats, value: Floats
) -> None:
    """v = G + (1 - alpha) Q v: the one solve that serves every weight."""
    for i in range(len(balls.bounds) - 1):
        change, largest = 1.0, 0.0
        while change > _TOLERANCE * largest:
            change = 0.0
            for tail in range(balls.bounds[i + 1] - 1, balls.bounds[i] - 1, -1):
                new = pull[tail] + going * _mean_ahead(balls, chances, value, tail)
                change, largest = max(change, abs(new - value[tail])), max(largest, abs(new))
                value[tail] = new


@inline
def _penalty(loss: int, excess: float, width: float) -> tuple[float, float]:
    """h and its slope, when another candidate exceeds a destination by this much."""
    if loss == WMW:
        h = 1 / (1 + np.exp(-excess / width))
        return h, h * (1 - h) / width
    over = max(excess + width, 0.0)
    if loss == SQUARED:
        return over * over, 2 * over
    window = 2 * width
    return (
        (over * over / (2 * window), over / window) if over < window else (over - window / 2, 1.0)
    )


@kernel
def _ranking_loss(
    bounds: Offsets, counts: Floats, roles: Array, loss: int, width: float, pull: Floats
) -> float:
    """Each destination's mean penalty, on scores scaled to a mean of 1; ``pull`` gets G."""
    total = 0.0
    for i in range(len(bounds) - 1):
        ball, mass, size, rivals = range(bounds[i], bounds[i + 1]), 1e-300, 0, 0
        for node in ball:
            mass += counts[node] * (roles[node] != 0)
            size, rivals = size + (roles[node] != 0), rivals + (roles[node] < 0)
        scale, drift = size / mass, 0.0
        for chosen in ball:
            if roles[chosen] > 0:
                for other in ball:
                    if roles[other] < 0:
                        excess = scale * (counts[other] - counts[chosen])
                        h, slope = _penalty(loss, excess, width)
                        total += h / rivals
                        pull[other] += slope * scale / rivals
                        pull[chosen] -= slope * scale / rivals
                        drift += slope * excess / rivals
        for node in ball:
            pull[node] -= drift / mass * (roles[node] != 0)
    return total


@vector_kernel
def _chain(
    balls: Balls, walk: Walk, counts: Floats, value: Floats, chances: Floats, slopes: Floats,
    gradient: Floats,
) -> None:  # fmt: skip
    """dLoss / d log a(u, x) = (1 - alpha) p(u) Q(u, x) (v(x) - (Q v)(u)), then through a."""
    width = u64(walk.features.shape[1])
    for tail in range(len(balls.nodes)):
        (start, stop), mean = _arcs_of(balls, tail), _mean_ahead(balls, chances, value, tail)
        for j in range(start, stop):
            head, arc = u32(balls.heads[j]), u64(balls.arcs[j])
            push = (1 - walk.restart) * counts[tail] * chances[j] * (value[head] - mean) * slopes[j]
            own = gradient[u32(balls.levels[tail]), u32(balls.levels[head])]
            for f in range(width):
                own[f] += push * walk.features[arc, f]
            own[width] += push * balls.shared[head]
            own[width + u64(1)] += push

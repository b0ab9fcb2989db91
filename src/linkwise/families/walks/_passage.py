"""Hitting times H(x, y), the mean number of steps from x until y is first met, as scores."""

from typing import Any, Literal

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, stretches
from linkwise.errors import OptionError, UnsupportedError
from linkwise.families._arcs import AlongArcs, components, transitions
from linkwise.families._push import PushScorer
from linkwise.families._row_scorer import TableScorer, check_dense, merged, run_numbers
from linkwise.families._series import Series, invert, inverted, row_sums
from linkwise.families._sketch_scorer import ShortlistScorer
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.walks._resistance import resistance_sketch
from linkwise.families.walks._restart import RAREST_RESTART, restarting
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer, State, option

NEVER = 1e30
"""The time for a target that the walk cannot reach."""
_MOST_NODES_INVERTED = 6000
_DIRECTED_RESTART = 0.15
_LEAST_EFFORT, _MOST_DIMENSIONS = 64, 1024
_SKETCH_WORK = 60_000_000
"""Dimensions times nodes and entries."""


class Passage(AlongArcs):
    normed: bool = option(
        default=False,
        help="Multiply each time by its target's stationary probability, so hubs do not win.",
    )
    restart: float | None = option(
        default=None,
        help="The chance of returning to the start at each step. By default 0; 0.15 if directed.",
        at_least=0,
        below=1,
    )
    solver: Literal["auto", "exact", "sketch"] = option(
        default="auto", help="Invert a matrix, or approximate. By default exact to 6,000 nodes."
    )
    effort: int | None = option(
        default=None,
        help="The dimensions of the sketch: by default 1,024, falling to 64 on large graphs. With "
        "restart, how many nodes push around each: by default 64.",
        at_least=1,
        at_most=1 << 16,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < (self.restart or 0) < RAREST_RESTART:
            raise OptionError(f"The option restart takes 0, or at least {RAREST_RESTART}.")

    def combine(self, there: Floats, back: Any, directed: bool) -> Floats:
        """One time from those in the two directions. ``back()`` works out the second."""
        raise NotImplementedError

    def scorer(self, graph: Graph, state: State) -> Scorer:
        arcs, n, directed = self.arcs(graph), graph.n_nodes, graph.directed
        restart = _DIRECTED_RESTART * directed if self.restart is None else self.restart
        exact = self.solver == "exact" or (self.solver == "auto" and n <= _MOST_NODES_INVERTED)
        if exact:
            check_dense(self.name, n, "solver=sketch")
        if restart:
            series = restarting(arcs, directed, restart)
            norms = _popularity(arcs, series) if self.normed else np.ones(n)
            if not exact:
                return _Restarting(self, series, norms)
            times = _with_restart(series, norms)
        elif exact:
            times = _without_restart(arcs, self.normed, directed)
        elif directed:
            raise UnsupportedError(
                f"Without restart, {self.name} on a directed graph has only the exact solver. "
                "Set restart above 0, or solver=exact."
            )
        else:
            return _Sketched(self, arcs)
        return TableScorer(_score(self.combine(times, lambda: times.T, directed)), -NEVER)


def _score(times: Floats) -> Floats:
    return -np.minimum(times, NEVER)


def _without_restart(arcs: Adjacency, normed: bool, directed: bool) -> Floats:
    """H = (Z[y, y] - Z[x, y]) / pi[y] in each strong component, from its fundamental matrix Z."""
    parts = components(arcs)
    inside = arcs.select(parts[arcs.rows()] == parts[arcs.indices])
    walk, strength = transitions(inside).to_scipy(), inside.strength()
    times = np.full(walk.shape, np.inf)
    for part in np.flatnonzero(np.bincount(parts) > 1):
        nodes = np.flatnonzero(parts == part)
        own = walk[nodes][:, nodes]
        if directed:
            block = 1 / len(nodes) - own.toarray()
        else:  # Scaled by the roots of pi, the matrix is symmetric.
            root = np.sqrt(strength[nodes] / strength[nodes].sum())
            block = (own * -root[:, None] * (1 / root)).toarray()
            block += np.outer(root, root)
        block.flat[:: len(nodes) + 1] += 1
        block = invert(block, not directed)
        if not directed:
            block *= root
            block /= root[:, None]
        stationary = np.maximum(block.mean(axis=0) if directed else root**2, 1 / NEVER)
        np.maximum(np.subtract(block.diagonal().copy(), block, out=block), stationary, out=block)
        if not normed:
            block /= stationary
        times[np.ix_(nodes, nodes)] = block
    return times


def _popularity(arcs: Adjacency, series: Series) -> Floats:
    """The stationary probability: by strength within a component, or PageRank if directed."""
    if series.symmetric:
        parts, strength = components(arcs), series.right**2
        return strength / np.bincount(parts, strength)[parts]
    visits = row_sums(series.step.transpose())[0]
    return visits / visits.sum()


def _from_visits(series: Series, x: Array, y: Array, across: Floats, own: Floats) -> Floats:
    """H = (p_y(y) / p_x(y) - 1) * the mean time between y's restarts, from R[x, y] and R[y, y]."""
    with np.errstate(divide="ignore", over="ignore"):
        ratio = (own * series.left[y] / series.left[x]) / np.maximum(across, 0)
        return np.maximum((ratio - 1) / (series.left[y] * series.right[y]), 1)


def _with_restart(series: Series, norms: Floats) -> Floats:
    visits, nodes = inverted(series), np.arange(len(norms))
    return _from_visits(series, nodes[:, None], nodes, visits, visits.diagonal()) * norms


class _Restarting(PushScorer):
    floor = -NEVER

    def __init__(self, method: Passage, series: Series, norms: Floats) -> None:
        super().__init__(series, method.effort or _LEAST_EFFORT)
        self._right = series.right / norms  # which steers the shortlist
        self._method, self._series, self._norms = method, series, norms
        self._returns = np.zeros(self.n)

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        sources, there = roots[run_numbers(bounds)], self.entries(roots, bounds, targets)

        def time(x: Nodes, y: Nodes, across: Floats) -> Floats:
            new = np.unique(y[self._returns[y] == 0])
            self._returns[new] = self.entries(new, np.arange(len(new) + 1), new)
            return _from_visits(self._series, x, y, across, self._returns[y]) * self._norms[y]

        def back() -> Floats:
            singly = np.arange(len(targets) + 1)
            across = there if self.symmetric else self.entries(targets, singly, sources)
            return time(targets, sources, across)

        return _score(self._method.combine(time(sources, targets, there), back, not self.symmetric))


class _Sketched(ShortlistScorer):
    """H(x, y) = volume / 2 * (resistance + remoteness(y) - remoteness(x)), after Tetali."""

    floor = -NEVER
    sources_per_chunk = 512

    def __init__(self, method: Passage, arcs: Adjacency) -> None:
        super().__init__(arcs.n_rows, True)
        self._method, self._arcs, self._matrix = method, arcs, arcs.to_scipy(np.float64)
        self._parts, strength = components(arcs), arcs.strength()
        self._strength = np.where(strength > 0, strength, 1.0)
        self._volume = np.bincount(self._parts, self._strength)[self._parts]
        affordable = _SKETCH_WORK // (self.n + len(arcs.indices))
        dimensions = method.effort or min(max(affordable, _LEAST_EFFORT), _MOST_DIMENSIONS)
        self._points = resistance_sketch(arcs, self._parts, dimensions, method.seed)
        self._remoteness = 1 / self._strength + np.einsum("ij,ij->i", self._points, self._points)
        self._norms = self._strength / self._volume if method.normed else np.ones(self.n)

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        x, y, strength = roots[run_numbers(bounds)], targets, self._strength
        if not len(x):
            return np.empty(0)
        resistance = (strength[x] + strength[y] - 2 * self._matrix[x, y]) / (
            strength[x] * strength[y]
        )
        for part in threads.spans(len(x), (1 << 16) // self._points.shape[1] + 1):
            gaps = self._points[x[part]] - self._points[y[part]]
            resistance[part] += np.einsum("ij,ij->i", gaps, gaps)

        def time(x: Nodes, y: Nodes) -> Floats:
            steps = self._volume[x] / 2 * (resistance + (self._remoteness[y] - self._remoteness[x]))
            return np.maximum(steps, 1) * self._norms[y]

        times = self._method.combine(time(x, y), lambda: time(y, x), False)
        return _score(np.where(self._parts[x] == self._parts[y], times, np.inf))

    def prepare_lists(self) -> None:
        lists = self._arcs.with_values(None)
        self._near = WedgeScorer(lists, lists, 1 / np.maximum(lists.degree, 1), symmetric=True)
        self._near.prepare_lists()
        self._central = np.lexsort((self._remoteness * self._norms, self._parts)).astype(np.int32)

    def shortlist(self, sources: Nodes, length: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """Near nodes, and the component's least remote ones, which every walk meets soon."""
        central = self._central[mask.allowed[self._central]]
        parts, own = self._parts[central], self._parts[sources]
        first, last = np.searchsorted(parts, own), np.searchsorted(parts, own, "right")
        counts = np.minimum(last - first, length + mask.indptr[sources + 1] - mask.indptr[sources])
        hubs = Lists(counts, central[stretches(first, counts)], np.empty(0))
        return merged(hubs, self._near.best(sources, 2 * length, mask))

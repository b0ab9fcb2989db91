"""The three solvers of a sum over walks of every length, and the choice among them."""

import math
from typing import Literal

from scipy import sparse

from linkwise import threads
from linkwise.arrays import Floats, Nodes
from linkwise.compiling import kernel
from linkwise.errors import UnsupportedError
from linkwise.families._arcs import AlongArcs
from linkwise.families._push import PushScorer
from linkwise.families._row_scorer import RowScorer, SourceScorer, TableScorer, check_dense
from linkwise.families._series import MOST_STEPS, Series, inverted, row_sums
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import LANES, Matrix, multiply, panels
from linkwise.predictor import option

# Rough seconds on one core. They choose a solver, so they are fixed and not measured.
_PER_CUBED_NODE, _PER_PANEL_LINK = 3e-11, 1.5e-9
_NEGLIGIBLE, _AFFORDABLE, _MOST_SECONDS = 0.25, 40.0, 7200.0
_MOST_NODES_INVERTED = 8000
_TOLERANCE = 1e-10
_FARTHEST = 64
_TINY = 1e-300


class Resolvent(AlongArcs):
    solver: Literal["auto", "exact", "iterate", "push"] = option(
        default="auto",
        help="Invert a matrix, iterate to the tolerance, or push locally. By default by cost.",
    )
    tolerance: float | None = option(
        default=None,
        help="The largest error when iterating. By default 1e-10, and distant pairs are reached.",
        at_least=1e-15,
        below=1,
    )
    effort: int = option(
        default=64,
        help="How many nodes, besides its neighbours, push around each node.",
        at_least=1,
        at_most=1 << 16,
    )

    def solve(self, series: Series) -> SourceScorer:
        n = series.step.n_rows
        solver, inverting = self.solver, _PER_CUBED_NODE * n**3
        if solver == "auto" and inverting < _NEGLIGIBLE:
            solver = "exact"
        steps = 0
        if solver in ("auto", "iterate"):
            steps = _steps(series, self.tolerance or _TOLERANCE)
            if self.tolerance is None:  # tiny scores still rank the pairs that have no others
                steps = max(steps, _diameter(series.step))
        if solver == "auto":
            iterating = _row_seconds(series, steps) * n
            if inverting < iterating and n <= _MOST_NODES_INVERTED:
                solver = "exact"
            else:
                solver = "iterate" if iterating < _AFFORDABLE or self.tolerance else "push"
        if solver == "exact":
            check_dense(self.name, n, "solver=iterate or solver=push")
            table = inverted(series)
            table *= series.left[:, None]
            table *= series.right
            return TableScorer(table + table.T if series.symmetric else table)
        if solver == "push":
            return PushScorer(series, self.effort)
        if steps >= MOST_STEPS:
            raise UnsupportedError(
                f"{self.name} would take over {MOST_STEPS:,} steps to converge. "
                "Damp long walks more, or use solver=exact."
            )
        return _Iteration(series, steps)


def _row_seconds(series: Series, steps: int) -> float:
    return _PER_PANEL_LINK * steps * (len(series.step.indices) + 4 * series.step.n_rows) / LANES


def _steps(series: Series, tolerance: float) -> int:
    tolerance /= series.left.max() * series.right.max() * (1 + series.symmetric)
    if series.symmetric:
        # After k Chebyshev terms, row u of M R is off by |M[u]| / ((1 - radius) T_k(1 / radius)).
        longest = math.sqrt(series.step.to_scipy().power(2).sum(axis=1).max())
        needed = math.acosh(max(1, longest / (tolerance * (1 - series.radius))))
        steps = math.ceil(needed / math.acosh(1 / series.radius)) - 1
    else:
        steps = row_sums(series.step, tolerance)[1]
    return max(steps, 3)


def _diameter(lists: Adjacency) -> int:
    """A lower bound that is seldom far off, from two searches; at most ``_FARTHEST``."""
    matrix, far, longest = lists.to_scipy(), int(lists.degree.argmax()), 0
    for _ in range(2):
        order, parents = sparse.csgraph.breadth_first_order(matrix, far)
        far, node, length = order[-1], order[-1], 0
        while parents[node] >= 0 and length < _FARTHEST:
            node, length = parents[node], length + 1
        longest = max(longest, length)
    return longest


class _Iteration(RowScorer):
    """A fixed polynomial in M, so that a score is the same from either end and in any batch."""

    sources_per_chunk = LANES

    def __init__(self, series: Series, steps: int) -> None:
        super().__init__(series.step.n_rows, series.symmetric)
        self._series, self._first = series, series.step.to_scipy()
        self._pull = Matrix.of(series.step if series.symmetric else series.step.transpose())
        self._gains = [1.0] * steps
        if series.symmetric:
            gain = 2.0
            for step in range(steps):
                gain = self._gains[step] = 1 / (1 - series.radius**2 * gain / 4)

    def too_many(self, n_sources: int, n_targets: int) -> str | None:
        seconds = _row_seconds(self._series, len(self._gains)) * n_sources
        if seconds <= _MOST_SECONDS:
            return None
        hours = f"{seconds / 3600:,.0f} hours of one core"
        return f"would iterate over the whole graph for each node, some {hours}; solver=push scales"

    def rows(self, sources: Nodes) -> Floats:
        latest, earlier = panels(2, self.n)
        start = self._first[sources].tocoo()  # R - I = M R, and M's rows need no product
        roots = start.col, start.row
        latest[roots] = start.data
        for gain in self._gains:
            threads.checkpoint()
            multiply(self._pull, latest, gain, 1 - gain, earlier)
            earlier[roots] += gain * start.data
            latest, earlier = earlier, latest
        rows = earlier.reshape(LANES, self.n)[: len(sources)]
        _scale(latest, sources, self._series.left, self._series.right, self.symmetric, rows)
        return rows


@kernel
def _scale(
    panel: Floats, sources: Nodes, left: Floats, right: Floats, symmetric: bool, rows: Floats
) -> None:
    for v in range(len(panel)):
        for lane, u in enumerate(sources):
            score = panel[v, lane] * (left[u] * right[v] + symmetric * left[v] * right[u])
            # Chebyshev's error can take a score that is below the tolerance past 0.
            rows[lane, v] = _TINY if score < 0 else score

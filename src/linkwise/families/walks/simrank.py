from typing import Any, Literal

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, u64
from linkwise.compiling import kernel
from linkwise.errors import OptionError
from linkwise.families._arcs import AlongArcs, transitions
from linkwise.families._row_scorer import RowScorer, check_dense, run_numbers
from linkwise.families.walks._meetings import MeetingScorer
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.lanes import LANES, Matrix, multiply, panels
from linkwise.predictor import Scorer, State, option

_MOST_NODES_TABULATED = 8000
_MOST_NODES_IN_DOUBLES = 2000
_COARSE = 1e-5
_PANELS_PER_CHUNK = 16


class SimRank(AlongArcs):
    """Two nodes are alike if their neighbours are alike.

    S(u, u) = 1, and S(u, v) is decay times the mean of S(a, b) over the neighbours a of u and b
    of v (Jeh and Widom 2002). In a directed graph the neighbours are the nodes that point in.
    """

    name = "simrank"
    tags = frozenset({"directed", "weights"})

    decay: float = option(
        default=0.8, help="What is left of likeness after a step.", above=0, at_most=0.99
    )
    solver: Literal["auto", "exact", "sketch"] = option(
        default="auto",
        help="Iterate on all pairs, or approximate. By default exact to 8,000 nodes.",
    )
    tolerance: float = option(
        default=1e-4, help="The largest error of an exact score.", at_least=1e-14, below=1
    )
    steps: int | None = option(
        default=None, help="Stop the exact solver after this many iterations instead.", at_least=1
    )
    effort: int = option(
        default=256,
        help="About how many entries each node's sketch has.",
        at_least=1,
        at_most=1 << 16,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps and self.solver == "sketch":
            raise OptionError("steps counts the exact solver's iterations; drop solver=sketch.")

    def scorer(self, graph: Graph, state: State) -> Scorer:
        walk, n = transitions(self.arcs(graph, "in")), graph.n_nodes
        small = n <= _MOST_NODES_TABULATED
        if self.solver == "sketch" or (self.solver == "auto" and not small and not self.steps):
            return MeetingScorer(walk, self.decay, self.effort, self.seed)
        check_dense(self.name, n, "solver=sketch")
        coarse = n > _MOST_NODES_IN_DOUBLES and self.tolerance >= _COARSE
        return self._iterate(walk, np.float32 if coarse else np.float64)

    def _iterate(self, walk: Adjacency, dtype: Any) -> Scorer:
        """S <- decay Q (Q S)' with the diagonal reset, on a table that is cut into panels."""
        # Rows of one length in turn spare the products most mispredicted branches.
        order = np.argsort(walk.degree, kind="stable")
        matrix = walk.to_scipy()[order][:, order]
        count = -(-len(order) // LANES)
        matrix.resize(count * LANES, count * LANES)
        step = Matrix.of(Adjacency.from_scipy(matrix), dtype)
        table, half = (panels(count, count * LANES, dtype) for _ in range(2))
        nodes = np.arange(count * LANES)
        table[nodes // LANES, nodes, nodes % LANES] = 1

        def first(span: slice) -> None:
            for panel in range(span.start, span.stop):
                multiply(step, table[panel], 1.0, 0.0, half[panel])

        def second(span: slice) -> float:
            turned, change = panels(1, len(nodes), dtype)[0], 0.0
            for panel in range(span.start, span.stop):
                before = table[panel].copy() if measuring else 0
                _transpose(half, panel, turned)
                multiply(step, turned, self.decay, 0.0, table[panel])
                np.fill_diagonal(table[panel, panel * LANES :], 1)
                if measuring:
                    change = max(change, (table[panel] - before).max())
            return change

        chunks = threads.spans(count, _PANELS_PER_CHUNK)
        enough = self.steps or int(np.log(self.tolerance) / np.log(self.decay)) + 1
        with progress.track("Iterating", enough) as advance:
            for done in range(enough):
                measuring = not self.steps and done % 4 == 3
                threads.run_chunks(first, chunks, "Iterating")
                change = max(threads.run_chunks(second, chunks, "Iterating"))
                if measuring and change * self.decay / (1 - self.decay) <= self.tolerance:
                    break
                advance(1)
        return _Panels(table, np.argsort(order))


@kernel
def _transpose(table: Array, panel: int, out: Array) -> None:
    """One panel of the transposed table."""
    for other in range(u64(len(table))):
        for lane in range(u64(LANES)):
            for row in range(u64(LANES)):
                value = table[other, u64(panel * LANES) + row, lane]
                out[other * u64(LANES) + lane, row] = value


class _Panels(RowScorer):
    """Reads the greater of an entry and its mirror image, which differ by rounding."""

    def __init__(self, table: Array, places: Offsets) -> None:
        super().__init__(len(places), False)
        self._table, self._places, self.roots_per_chunk = table, places, 128

    def _read(self, a: Offsets, b: Offsets) -> Floats:
        mirror = self._table[a // LANES, b, a % LANES]
        return np.maximum(self._table[b // LANES, a, b % LANES], mirror, dtype=np.float64)

    def rows(self, sources: Nodes) -> Floats:
        return self._read(self._places[sources, None], self._places)

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        return self._read(self._places[roots][run_numbers(bounds)], self._places[targets])

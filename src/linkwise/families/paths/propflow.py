import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64
from linkwise.compiling import kernel
from linkwise.families._arcs import AlongArcs, reach, transitions
from linkwise.families._two_way import TwoWayScorer
from linkwise.graph import Graph
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists
from linkwise.kernels.tally import Tally, add, clear, spread
from linkwise.predictor import Scorer, State, option

_EXACT_WORK = 1e9
_CUTOFF = 2e-4


class PropFlow(AlongArcs):
    """How much of a unit of flow reaches the target as it spreads outward for a few steps.

    Level by level, each node passes on the flow that it holds, once, in proportion to its links'
    weights (Lichtenwalter, Lussier and Chawla 2010). A level's flows are fixed before any is
    passed on, so the order of nodes does not matter. An undirected pair sums both directions.
    """

    name = "propflow"

    steps: int = option(
        default=5, help="How many levels the flow spreads.", at_least=2, at_most=1000
    )
    cutoff: float | None = option(
        default=None,
        help="Flows below this per link go no further. By default 0, or 2e-4 on large graphs.",
        at_least=0,
        below=1,
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        arcs, cutoff = transitions(self.arcs(graph)), self.cutoff
        if cutoff is None:
            cutoff = 0.0 if graph.n_nodes * len(arcs.indices) <= _EXACT_WORK else _CUTOFF
        return _Flow(graph, Matrix.of(arcs), self.steps, cutoff, reach(arcs, self.steps))


class _Flow(TwoWayScorer):
    def __init__(
        self, graph: Graph, arcs: Matrix, steps: int, cutoff: float, room: Offsets
    ) -> None:
        super().__init__(graph, room)
        self._arcs, self._steps, self._cutoff, self._room = arcs, steps, cutoff, room

    def one_way(self, sources: Nodes) -> Lists:
        room = int(self._room[sources].sum())
        out = Lists(np.zeros(len(sources), np.int64), np.empty(room, np.int32), np.empty(room))
        scratch = Tally.room(self.n), np.empty(self.n + 2)
        _flow(self._arcs, self._steps, self._cutoff, sources, *scratch, out)
        return out.trimmed()


@kernel
def _flow(
    arcs: Matrix, steps: int, cutoff: float, sources: Nodes, flow: Tally, held: Floats, out: Lists
) -> None:
    used = 0
    for i, source in enumerate(sources):
        start, end = 1, add(flow, i64(1), source, 1.0)
        for level in range(steps):
            stop = end
            for slot in range(start, stop):
                held[slot] = flow.values[slot]
            for slot in range(start, stop):
                node = i64(flow.nodes[slot])
                if level < 2 or held[slot] >= cutoff * (arcs.indptr[node + 1] - arcs.indptr[node]):
                    end = spread(flow, end, arcs, node, held[slot])
            start = stop
        for slot in range(2, end):
            out.targets[used], out.scores[used] = flow.nodes[slot], flow.values[slot]
            used += 1
        out.counts[i] = end - 2
        clear(flow, end)

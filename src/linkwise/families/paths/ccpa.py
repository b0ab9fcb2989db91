import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets
from linkwise.families._row_scorer import SourceMethod, SourceScorer, merged, run_numbers
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.paths._distances import Distances
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer, State, option


class CCPA(SourceMethod):
    """Common neighbours, blended with closeness so that distant pairs are ranked too.

    alpha * common neighbours + (1 - alpha) * n / distance, with n nodes (Ahmad et al. 2020); 0 if
    there is no path. In a directed graph both follow arcs.
    """

    name = "ccpa"
    tags = frozenset({"directed", "bipartite"})

    alpha: float = option(
        default=0.8, help="The share of common neighbours.", at_least=0, at_most=1
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return _Blend(graph, self.alpha)


class _Blend(SourceScorer):
    roots_per_chunk = 4096

    def __init__(self, graph: Graph, alpha: float) -> None:
        super().__init__(graph.n_nodes, not graph.directed)
        ends, self._alpha = (graph.adjacency("out"), graph.adjacency("in")), alpha
        self._common = WedgeScorer(*ends, np.ones(self.n), symmetric=self.symmetric)
        self._distances = Distances(*ends)

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        hops = -self._distances.runs(roots, bounds, targets)
        common = self._common.pairs(roots[run_numbers(bounds)], targets)
        return self._alpha * common + (1 - self._alpha) * self.n / hops * (hops < self.n)

    def prepare_lists(self) -> None:
        self._common.prepare_lists()

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        counts, targets = merged(
            *(s.best(sources, k, mask) for s in (self._common, self._distances))
        )
        return self.scored(sources, counts, targets)

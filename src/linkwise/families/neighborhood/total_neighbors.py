import numpy as np

from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.neighborhood._base import Neighborhood
from linkwise.families.neighborhood._sorted_targets import SizeScorer
from linkwise.graph import Graph
from linkwise.kernels import wedges
from linkwise.predictor import Scorer, State


class TotalNeighbors(Neighborhood):
    """The number of nodes that neighbour either end.

    k(u) + k(v) - c, with c common neighbours. With weights or a half-life, each neighbour counts
    with the greater of its two links.
    """

    name = "total-neighbors"
    tags = Neighborhood.tags | {"bipartite"}

    def scorer(self, graph: Graph, state: State) -> Scorer:
        ends = self.ends(graph, faded=True)
        combine = wedges.ONE if ends.sources.values is None else wedges.LESSER
        overlap = WedgeScorer(*ends, np.ones(graph.n_nodes), combine=combine)
        return SizeScorer(np.add, (ends.sources.strength(), ends.targets.strength()), overlap)

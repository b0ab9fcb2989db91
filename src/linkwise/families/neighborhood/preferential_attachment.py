import numpy as np

from linkwise.families.neighborhood._base import Neighborhood
from linkwise.families.neighborhood._sorted_targets import SizeScorer
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State


class PreferentialAttachment(Neighborhood):
    """The product of the two degrees.

    k(u) k(v) (Barabási and others 2002). With weights or a half-life, strengths replace degrees.
    """

    name = "preferential-attachment"
    tags = Neighborhood.tags | {"bipartite"}

    def scorer(self, graph: Graph, state: State) -> Scorer:
        sources, targets = self.ends(graph, faded=True)
        return SizeScorer(np.multiply, (sources.strength(), targets.strength()))

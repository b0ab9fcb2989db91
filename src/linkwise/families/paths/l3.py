import numpy as np

from linkwise.families._arcs import inverse
from linkwise.families._path_sums import PathSum
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State


class L3(PathSum):
    """Paths of three links, normalised by degree: for proteins and two-sided networks.

    The sum over paths u - a - b - v of 1 / sqrt(k(a) k(b)) (Kovács et al. 2019). When weighted,
    a path counts with the product of its weights and strengths replace degrees. In a directed
    graph paths follow arcs, and a degree counts arcs both in and out.
    """

    name = "l3"

    def scorer(self, graph: Graph, state: State) -> Scorer:
        size = self.arcs(graph).strength()
        if graph.directed:
            size += self.arcs(graph, "in").strength()
        return self.path_sums(graph, (0, 0, 1), np.sqrt(inverse(size)))

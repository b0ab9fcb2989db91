from linkwise.families._arcs import AlongArcs
from linkwise.families.paths._distances import Distances
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State


class ShortestPath(AlongArcs):
    """Minus the length of the shortest path.

    When weighted, a link's length is one over its weight. A pair without a path scores minus the
    number of nodes times the longest link.
    """

    name = "shortest-path"

    def scorer(self, graph: Graph, state: State) -> Scorer:
        arcs = self.arcs(graph)
        if arcs.values is not None:
            arcs = arcs.with_values(1 / arcs.values)
        return Distances(arcs, arcs.transpose() if graph.directed else arcs)

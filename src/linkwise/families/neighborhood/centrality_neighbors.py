from typing import Literal

import numpy as np

from linkwise.arrays import Floats
from linkwise.families.neighborhood._base import NeighborSum
from linkwise.families.neighborhood._centrality import betweenness, closeness
from linkwise.graph import Graph
from linkwise.predictor import State, option
from linkwise.streams import generator

_STEPS = 5e8
_FEWEST_ROOTS = 64


class CentralityNeighbors(NeighborSum):
    """Common neighbours, each counted by a power of its centrality.

    The sum over common neighbours z of c(z) ** power, where c is degree, closeness or
    betweenness, scaled to [0, 1] and measured without direction or weights. Under a negative
    power a centrality of 0 counts as the least positive one. Searches from r sampled roots give
    closeness and betweenness with an error that falls as 1 / sqrt(r).
    """

    name = "centrality-neighbors"

    centrality: Literal["degree", "closeness", "betweenness"] = option(
        default="degree", help="What makes a common neighbour central."
    )
    power: float = option(
        default=1.0, help="Below 0 favours obscure common neighbours.", at_least=-4, at_most=4
    )
    roots: int | None = option(
        default=None,
        help="Roots of the searches. By default as many as 5e8 steps allow, and at least 64.",
        at_least=2,
    )

    def learn(self, graph: Graph) -> State:
        lists, n = graph.adjacency(), graph.n_nodes
        if self.centrality == "degree":
            return {"centrality": lists.degree / (n - 1)}
        count = self.roots or max(_FEWEST_ROOTS, int(_STEPS / (n + len(lists.indices))))
        roots = np.sort(generator(self.seed, "roots").permutation(n)[:count]).astype(np.int32)
        measure = closeness if self.centrality == "closeness" else betweenness
        return {"centrality": measure(lists, roots)}

    def carry_over(self, graph: Graph, state: State) -> State:
        return self.learn(graph)

    def middle_weights(self, graph: Graph, state: State, size: Floats) -> Floats:
        centrality = state["centrality"]
        if self.power < 0:
            centrality = np.maximum(centrality, centrality.min(where=centrality > 0, initial=1))
        return centrality**self.power

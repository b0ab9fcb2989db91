import numpy as np

from linkwise.families._path_sums import PathSum
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class LocalPath(PathSum):
    """Paths of two links, with paths of three to break their ties.

    The entry of A^2 + epsilon A^3 (Zhou, Lü and Zhang 2009).
    """

    name = "local-path"

    epsilon: float = option(
        default=0.01, help="What a path of three links counts for.", at_least=0, at_most=1e6
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return self.path_sums(graph, (0, 1, self.epsilon), np.ones(graph.n_nodes))

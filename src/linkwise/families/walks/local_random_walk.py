import numpy as np

from linkwise.families._arcs import inverse
from linkwise.families._path_sums import PathSum
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class LocalRandomWalk(PathSum):
    """The chance that a walk of a few steps leads from one node to the other.

    q(u) P(u, v) + q(v) P(v, u), where P is the chance of standing on the other node after
    ``steps`` steps and q is a node's share of all degrees (Liu and Lü 2010). A directed graph
    takes the first term alone, and a walk that meets a dead end starts again from u.
    """

    name = "local-random-walk"

    steps: int = option(default=3, help="The length of the walk.", at_least=2, at_most=100)
    superposed: bool = option(default=False, help="Add up the scores of every length to 'steps'.")

    def scorer(self, graph: Graph, state: State) -> Scorer:
        arcs = self.arcs(graph)
        strength = arcs.strength()
        by_length = np.full((self.steps, graph.n_nodes), float(self.superposed))
        by_length[-1] = 1
        if graph.directed:
            # A walk that is back at its root after t steps goes on as a walk t steps shorter.
            matrix, stuck = arcs.to_scipy(np.float64), [1.0 * (strength == 0)]
            for _ in range(self.steps - 1):
                stuck.append(inverse(strength) * (matrix @ stuck[-1]))
            for length in range(self.steps - 1, 0, -1):
                for delay in range(1, length + 1):
                    by_length[length - delay] += by_length[length] * stuck[delay - 1]
        by_length *= (1 if graph.directed else 2) / strength.sum()
        return self.path_sums(graph, by_length, inverse(strength))

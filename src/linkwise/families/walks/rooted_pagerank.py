from linkwise.families._resolvent import Resolvent
from linkwise.families.walks._restart import RAREST_RESTART, restarting
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class RootedPageRank(Resolvent):
    """The share of its time that a walk spends at one node if it keeps returning to the other.

    p_u(v), where p_u = restart e_u + (1 - restart) p_u Q and a dead end returns to u
    (Liben-Nowell and Kleinberg 2007). An undirected graph takes p_u(v) + p_v(u).
    """

    name = "rooted-pagerank"

    restart: float = option(
        default=0.15, help="The chance of returning at each step.", at_least=RAREST_RESTART, below=1
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return self.solve(restarting(self.arcs(graph), graph.directed, self.restart))

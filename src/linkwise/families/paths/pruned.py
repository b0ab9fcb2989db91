import numpy as np

from linkwise.errors import InputError
from linkwise.families._specs import inner, method_of, nested, spec_of
from linkwise.families.paths._meta import Meta
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option
from linkwise.streams import generator


class Pruned(Meta):
    """Another method's score, after the links that look weakest are deleted.

    Liben-Nowell and Kleinberg (2007) call this clustering. Each link is scored with itself in
    the graph, and ties are broken at random. A deleted link is still never offered.
    """

    name = "pruned"
    tags = frozenset({"directed", "bipartite"})

    drop: float = option(default=0.15, help="The share of links to delete.", at_least=0, below=1)
    judge: str | None = option(
        default=None, help="The method that scores the links. By default the base."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "judge", spec_of(self.judge))
        super().__post_init__()
        method_of(self.judge or self.base, self.seed)

    def learn(self, graph: Graph) -> State:
        judge = method_of(self.judge or self.base, self.seed).fit(graph)
        strength = judge.score_positions(graph.links.source, graph.links.target)
        order = np.lexsort((generator(self.seed, "ties").random(len(strength)), strength))
        dropped = np.zeros(graph.n_edges, np.bool_)
        dropped[order[: int(self.drop * graph.n_edges)]] = True
        base = self.base_method().learn(graph.without_links(dropped))
        return {"dropped": dropped} | nested("base", base)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        dropped = state["dropped"].astype(np.bool_)
        if dropped.shape != (graph.n_edges,) or dropped.all():
            raise InputError("The deleted links of pruned do not match the graph.")
        return self.base_method().scorer(graph.without_links(dropped), inner("base", state))

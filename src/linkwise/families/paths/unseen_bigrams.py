import numpy as np
from scipy import sparse

from linkwise.errors import InputError, UnsupportedError
from linkwise.families._two_way import open_mask
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.paths._meta import Meta
from linkwise.graph import Adjacency, Graph
from linkwise.kernels import wedges
from linkwise.predictor import Scorer, State, option, ranking


class UnseenBigrams(Meta):
    """How many of the nodes most like one end are linked to the other.

    S(u) holds the delta nodes that score highest with u under the base method, linked to it or
    not. The score counts those that link to v, or sums their scores with u (Liben-Nowell and
    Kleinberg 2007). An undirected pair sums both directions.
    """

    name = "unseen-bigrams"
    tags = frozenset({"directed"})

    delta: int = option(default=8, help="How many similar nodes stand in for each.", at_least=1)
    graded: bool = option(
        default=False, help="Count each stand-in by its score: the paper's weighted form."
    )

    def learn(self, graph: Graph) -> State:
        base, nodes = self.base_method().fit(graph).scorer, graph.index.positions("left")
        base.prepare_lists()
        parts = ranking.per_source(base, nodes, self.delta, open_mask(len(nodes)), lambda p: p)
        similar = ranking.Ranked.joined(list(parts))
        if self.graded and (similar.scores <= 0).any():
            raise UnsupportedError(
                f"unseen-bigrams cannot be graded by {self.base}, whose scores are not positive."
            )
        counts = similar.scores if self.graded else np.ones(len(similar.scores))
        return {"nodes": similar.sources, "stand_ins": similar.targets, "counts": counts}

    def scorer(self, graph: Graph, state: State) -> Scorer:
        n = graph.n_nodes
        try:
            similar = Adjacency.from_pairs(
                state["nodes"], state["stand_ins"], (n, n), state["counts"]
            )
        except ValueError:
            raise InputError("The stand-ins of unseen-bigrams do not match the graph.") from None
        ends = [similar.to_scipy(np.float64), graph.adjacency("in").to_scipy(np.float64)]
        if not graph.directed:  # S A + A S' = [S A] [A S]'
            ends = [sparse.hstack(ends), sparse.hstack(ends[::-1])]
        sources, targets = map(Adjacency.from_scipy, ends)
        return WedgeScorer(sources, targets, np.ones(sources.n_columns), combine=wedges.PRODUCT)

import numpy as np
from scipy.special import expit, ndtr, ndtri

from linkwise.families._vector_scorer import VectorScorer
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._base import Hoff
from linkwise.families.latent_space._descent import Objective
from linkwise.families.latent_space._dyads import Dyads, posterior_means
from linkwise.families.latent_space._eigen_chain import EigenChain
from linkwise.families.latent_space._factors import Factors
from linkwise.families.latent_space._listed import PredictorScorer
from linkwise.families.latent_space._spectrum import graph_axes
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option
from linkwise.streams import generator


class Eigenmodel(Hoff):
    """Latent vectors whose axes may attract or repel, so that unlike nodes can link too.

    P_ij = Phi(v' x_ij + u_i' L u_j), with pair attributes x and a diagonal L of any signs
    (Hoff 2008).
    """

    name = "eigenmodel"
    tags = frozenset({"bipartite", "attributes", "probabilities"})

    dim: int = option(default=10, help="The rank of L.", at_least=1, at_most=256)
    penalty: float = option(
        default=3.0, help="The stochastic fit's L2 penalty on vectors.", at_least=0, at_most=1e6
    )

    def estimate(self, graph: Graph, known: Attributes) -> State:
        return (self._sample if self.samples(graph) else self._descend)(graph, known)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        if "chances" in state:
            return self.table_scorer(graph, state, "factors")
        form = self._form(graph, self.side_information(graph, state))
        self.checked(state, factors=(graph.n_nodes, None))
        vectors = state["factors"] * np.sqrt(np.abs(state["core"]))
        products = VectorScorer(graph, *form.sides(state), search=self.search, vectors=vectors)
        return PredictorScorer(products, form.attributes, state, ndtr)

    def _sample(self, graph: Graph, known: Attributes) -> State:
        """``factors`` and ``core`` are the leading axes of the posterior mean of U L U'."""
        values, vectors = graph_axes(graph, self.dim, self.seed)
        dyads = Dyads(graph, known)
        chain = EigenChain(dyads, vectors, values / self.dim, generator(self.seed, "chain"))
        state = posterior_means(chain, self.sweeps)
        values, vectors = np.linalg.eigh(state.pop("structure"))
        kept = np.argsort(-np.abs(values), kind="stable")[: self.dim]
        factors = vectors[:, kept] * np.sqrt(np.abs(values[kept]))
        return state | {"factors": np.ascontiguousarray(factors), "core": np.sign(values[kept])}

    def _descend(self, graph: Graph, known: Attributes) -> State:
        form, objective = self._form(graph, known), Objective(graph, self.negatives, probit=True)
        start = form.start(self.dim, ndtri(expit(objective.base_log_odds)), self.seed)
        return self.descend(form, known, objective, start)

    def _form(self, graph: Graph, known: Attributes) -> Factors:
        return Factors(graph, known, self.penalty, node_terms=False)

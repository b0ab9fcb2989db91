import numpy as np
from scipy.special import expit

from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._base import Hoff
from linkwise.families.latent_space._descent import Objective
from linkwise.families.latent_space._distance_chain import DistanceChain
from linkwise.families.latent_space._dyads import Dyads, posterior_means
from linkwise.families.latent_space._listed import PredictorScorer
from linkwise.families.latent_space._places import Places, PlaceScorer
from linkwise.families.latent_space._spectrum import scaled_path_lengths
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option
from linkwise.streams import generator

_JITTER = 0.1
"""Nodes that start at one place would feel no force to part them."""


class LatentDistance(Hoff):
    """Nodes have hidden places, and near ones are likelier to link.

    logit P_ij = v' x_ij - |z_i - z_j|, with pair attributes x (Hoff, Raftery and Handcock 2002).
    The two directions of a pair differ only in the attributes that a table gives them.
    """

    name = "latent-distance"
    tags = frozenset({"directed", "bipartite", "attributes", "probabilities"})

    dim: int = option(default=16, help="The dimension of the space.", at_least=1, at_most=256)
    rate: float = option(default=0.3, help="The size of the first steps.", above=0, at_most=10)
    penalty: float = option(
        default=0.1, help="The stochastic fit's L2 penalty on places.", at_least=0, at_most=1e6
    )

    def estimate(self, graph: Graph, known: Attributes) -> State:
        state = self._descend(graph, known)
        if not self.samples(graph):
            return state
        rng = generator(self.seed, "chain")
        chain = DistanceChain(Dyads(graph, known), state["places"], state["coefficients"], rng)
        return posterior_means(chain, self.sweeps)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        if "chances" in state:
            return self.table_scorer(graph, state, "places")
        known = self.side_information(graph, state)
        self.checked(state, places=(graph.n_nodes, None))
        return PredictorScorer(PlaceScorer(graph, known, state, self.search), known, state, expit)

    def _descend(self, graph: Graph, known: Attributes) -> State:
        objective = Objective(graph, self.negatives)
        places = scaled_path_lengths(graph, self.dim, self.seed)
        places += _JITTER * generator(self.seed, "start").standard_normal(places.shape)
        coefficients = np.zeros(len(known.names))
        coefficients[0] = objective.base_log_odds + np.sqrt(places.var(axis=0).sum())
        start = {"places": places, "coefficients": coefficients}
        form = Places(known, self.penalty)
        return self.descend(form, known, objective, start)

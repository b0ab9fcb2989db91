from linkwise.families._vector_scorer import VectorScorer
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._base import Fitted
from linkwise.families.latent_space._descent import Loss, Objective
from linkwise.families.latent_space._factors import Factors
from linkwise.families.latent_space._listed import PredictorScorer
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class MatrixFactorization(Fitted):
    """Latent factors, node biases and side information, fitted to the links.

    F_ij = u_i' L u_j + b_i + b_j + x_i' V x_j + v' z_ij, with node measures x and pair attributes
    z (Menon and Elkan 2011). The score is F, which under the pointwise loss is the log-odds.
    """

    name = "matrix-factorization"
    tags = frozenset({"directed", "bipartite", "attributes"})

    dim: int = option(default=32, help="The number of factors.", at_least=1, at_most=1024)
    loss: Loss = option(
        default="ranking",
        help="Logistic on each pair, or on a link's lead over any non-link or its own node's.",
    )
    penalty: float | None = option(
        default=None,
        help="The L2 penalty on factors. By default 0.4, or 1.4 under the pointwise loss.",
        at_least=0,
        at_most=1e6,
    )
    bias_penalty: float = option(
        default=1.0, help="The L2 penalty on biases.", at_least=0, at_most=1e6
    )

    def estimate(self, graph: Graph, known: Attributes) -> State:
        form, objective = self._form(graph, known), Objective(graph, self.negatives, self.loss)
        start = form.start(self.dim, objective.base_log_odds, self.seed)
        state = self.descend(form, known, objective, start)
        form.fill_unlinked(state)
        return state

    def scorer(self, graph: Graph, state: State) -> Scorer:
        form, n = self._form(graph, self.side_information(graph, state)), graph.n_nodes
        self.checked(state, factors=(n, None), biases=(n, None))
        sums = VectorScorer(graph, *form.sides(state), search=self.search, vectors=state["factors"])
        return PredictorScorer(sums, form.attributes, state, lambda predictors: predictors)

    def _form(self, graph: Graph, known: Attributes) -> Factors:
        usual = 1.4 if self.loss == "pointwise" else 0.4
        penalty = usual if self.penalty is None else self.penalty
        return Factors(graph, known, penalty, True, self.bias_penalty)

import numpy as np

from linkwise.errors import OptionError
from linkwise.families._arcs import components
from linkwise.families._resolvent import Resolvent
from linkwise.families._series import Series, row_sums
from linkwise.graph import Adjacency, Graph
from linkwise.predictor import Scorer, State, option

DEFAULT_SHARE = 0.1
_MOST_ROUNDS = 2000


class Katz(Resolvent):
    """Walks of every length, each damped by beta for every step.

    The entry of (I - beta A)^-1 - I (Katz 1953). It exists only if beta is below one over the
    largest eigenvalue of A.
    """

    name = "katz"

    beta: float | None = option(
        default=None,
        help="The damping. By default a tenth of the largest that converges.",
        at_least=1e-100,
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        arcs = self.arcs(graph)
        weights = np.ones(len(arcs.indices)) if arcs.values is None else arcs.values
        radius = spectral_radius(arcs, graph.directed, self.beta)
        # Without a cycle any beta converges, but one arc should still count for less than none.
        beta = self.beta or DEFAULT_SHARE / max(radius, weights.max())
        check_beta(beta, radius)
        ones = np.ones(graph.n_nodes)
        step, share = arcs.with_values(beta * weights), 1 if graph.directed else 0.5
        if graph.directed and row_sums(step, 1e-3)[0].max() > 1e30:
            raise OptionError(f"Katz's sum overflows with beta {beta:g}. Choose a smaller one.")
        return self.solve(Series(step, not graph.directed, beta * radius, ones, share * ones))


def check_beta(beta: float, radius: float) -> None:
    if beta * radius >= 1:
        raise OptionError(
            f"Katz's sum diverges on this graph with beta {beta:g}. "
            f"Choose a beta below {1 / radius:.4g}, one over the largest eigenvalue."
        )


def spectral_radius(arcs: Adjacency, directed: bool, beta: float | None) -> float:
    """An upper bound, by Collatz and Wielandt: within 2%, and closer if ``beta`` needs it."""
    if directed:
        parts = components(arcs)
        arcs = arcs.select(parts[arcs.rows()] == parts[arcs.indices])
        if not len(arcs.indices):
            return 0.0
    matrix, vector = arcs.to_scipy(np.float64), np.ones(arcs.n_rows)
    for _ in range(_MOST_ROUNDS):
        image = matrix @ vector
        ratios = image / vector
        upper = float(ratios.max())
        if directed:
            least = np.full(parts.max() + 1, np.inf)
            np.minimum.at(least, parts, ratios)
            lower = float(least.max())
        else:
            lower = float(vector @ image / (vector @ vector))
        if upper <= lower * (1.02 if (beta or 0) * upper < 0.9 else 1 + 1e-6):
            break
        # The shift keeps a bipartite graph from swinging, and the floor every entry positive.
        vector = image + vector * (upper / 8)
        vector = np.maximum(vector / vector.max(), 1e-150)
    return upper

from typing import Literal

from linkwise.families.geometry._latent import DistanceScorer, Latent
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option


class RadiusNeighbors(Latent):
    """Common neighbours, each counted by how small a region of a hidden space it covers.

    The sum over common neighbours z of k(z) ** (-1 / D) in D dimensions (Sarkar, Chakrabarti and
    Moore 2010): resource allocation at D = 1, and plain common neighbours as D grows. It is the
    first-order form of the maximum-likelihood distance. In a directed graph z is a node that
    both point to, and k its in-degree.
    """

    name = "radius-neighbors"

    estimator: Literal["sum", "likelihood"] = option(
        default="sum", help="The weighted sum, or minus the maximum-likelihood distance."
    )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        if self.estimator == "sum":
            return self.inverse_radii(graph, float(state["dimension"][0]))
        space = self.space(graph, state)
        return DistanceScorer(space, space.likeliest)

import functools
from collections.abc import Callable

from linkwise.families.mixed_membership._pair_model import Start
from linkwise.families.mixed_membership._pairs import Pairs
from linkwise.families.mixed_membership._pruning import PrunedPairs
from linkwise.families.mixed_membership._seeds import community_seeds
from linkwise.families.mixed_membership.ammsb import AMMSB
from linkwise.graph import Graph
from linkwise.predictor import option


class HDPR(AMMSB):
    """Overlapping communities whose number is inferred.

    The assortative hierarchical Dirichlet process relational model of Kim, Gopalan, Blei and
    Sudderth (2013). It starts with ``roles`` communities and prunes. Weights are not used.
    """

    name = "hdpr"
    spare_roles = 2

    stick: float = option(
        default=10.0, help="Concentration of the stick-breaking prior.", at_least=1, at_most=1e4
    )

    def starts(self, graph: Graph) -> list[Start]:
        return [Start(community_seeds(graph.adjacency(), self.n_roles(graph), self.seed), True)]

    def likelihood(self) -> Callable[..., Pairs]:
        return functools.partial(PrunedPairs, stick=self.stick)

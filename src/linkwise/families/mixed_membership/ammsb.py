from linkwise.families.mixed_membership._pair_model import PairMethod
from linkwise.families.mixed_membership._pairs import Blocks, Communities
from linkwise.graph import Graph
from linkwise.predictor import option


class AMMSB(PairMethod):
    """Overlapping communities: a pair links mostly when both ends draw the same one.

    The assortative mixed-membership blockmodel of Gopalan and Blei (2013). Weights are not used.
    """

    name = "ammsb"

    epsilon: float | None = option(
        default=None,
        help="Chance of a link between different communities; by default it is learned.",
        at_least=1e-30,
        below=1,
    )

    def blocks(self, graph: Graph) -> Blocks:
        return Communities(self.epsilon)

from linkwise.families.mixed_membership._pair_model import PairMethod, Start
from linkwise.families.mixed_membership._pairs import Blocks
from linkwise.families.mixed_membership._seeds import spectral_seeds
from linkwise.graph import Graph


class MMSB(PairMethod):
    """Each pair draws two roles, which link with a chance of their own.

    The mixed-membership stochastic blockmodel of Airoldi, Blei, Fienberg and Xing (2008). Its full
    block matrix follows direction, and holds roles that link to other roles. Weights are not used.
    """

    name = "mmsb"
    tags = PairMethod.tags | {"directed"}

    def blocks(self, graph: Graph) -> Blocks:
        return Blocks(graph.directed)

    def starts(self, graph: Graph) -> list[Start]:
        alike = spectral_seeds(graph, self.n_roles(graph), self.seed)
        return [*super().starts(graph), Start(alike, assortative=False)]

from linkwise.families.blocks._base import Partitioned
from linkwise.families.blocks._observed import Observed, observe_flips
from linkwise.graph import Graph


class SBM(Partitioned):
    """The stochastic block model's link reliability, averaged over sampled partitions.

    The mean of (l + a) / (r + a + b), where the blocks of the two ends have l links among r
    observed pairs (Guimerà and Sales-Pardo 2009). The paper's prior has a = b = 1 and makes all
    partitions alike. Weights, repeats, loops and relations are ignored.
    """

    name = "sbm"
    tags = frozenset({"directed", "bipartite", "probabilities"})

    def observe(self, graph: Graph) -> Observed:
        return observe_flips(graph, by_relation=False)

    def partition_prior(self, graph: Graph) -> tuple[float, float]:
        return (1.0, 0.0) if self.prior == "paper" else super().partition_prior(graph)

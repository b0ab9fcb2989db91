import math

from linkwise.arrays import Floats, Offsets
from linkwise.families.blocks._base import Partitioned
from linkwise.families.blocks._observed import Observed, observe_flips
from linkwise.families.blocks._tokens import no_tokens, tokens
from linkwise.graph import Graph
from linkwise.predictor import option


class IRM(Partitioned):
    """The infinite relational model: one partition explains all relations and attributes.

    Blocks come from a Chinese restaurant process, and each relation has a Beta-distributed chance
    for each pair of blocks (Kemp and others 2006). Blocks also emit the nodes' attributes (the
    infinite hidden relational model of Xu and others 2006), which places a node without links.
    Without a relation, a score is the chance of any. Weights, repeats and loops are ignored.
    """

    name = "irm"
    tags = frozenset({"directed", "bipartite", "relations", "attributes", "probabilities"})

    attributes: bool = option(default=True, help="Use the nodes' attributes and features.")

    def observe(self, graph: Graph) -> Observed:
        return observe_flips(graph, by_relation=True)

    def tokens(self, graph: Graph) -> tuple[Offsets, Floats]:
        return tokens(graph) if self.attributes else no_tokens(graph)

    def partition_prior(self, graph: Graph) -> tuple[float, float]:
        return 1.0 if self.prior == "paper" else math.sqrt(graph.n_nodes) / 2, 1.0

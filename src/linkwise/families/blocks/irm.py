import math

import numpy as np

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
    infinite hidden relational model of Xu and others 2006). A node with attributes and no links
    counts as not yet observed, so its attributes alone place it. Without a relation, a score is
    the chance of any. Weights, repeats and loops are ignored.
    """

    name = "irm"
    tags = frozenset({"directed", "bipartite", "relations", "attributes", "probabilities"})

    attributes: bool = option(default=True, help="Use the nodes' attributes and features.")

    def observe(self, graph: Graph) -> Observed:
        described = np.diff(self.tokens(graph)[0]) > 0
        newcomers = np.flatnonzero(described & (graph.adjacency().degree == 0))
        return observe_flips(graph, by_relation=True, newcomers=newcomers)

    def tokens(self, graph: Graph) -> tuple[Offsets, Floats]:
        return tokens(graph) if self.attributes else no_tokens(graph)

    def partition_prior(self, graph: Graph) -> tuple[float, float]:
        return 1.0 if self.prior == "paper" else math.sqrt(graph.n_nodes) / 2, 1.0

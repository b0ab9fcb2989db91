from typing import Literal

import numpy as np

from linkwise.arrays import Floats
from linkwise.errors import UnsupportedError
from linkwise.families.blocks._base import Partitioned
from linkwise.families.blocks._observed import Observed, observe_counts
from linkwise.graph import Graph
from linkwise.predictor import State, option

_MOST_LINKS = 1 << 30


class DCSBM(Partitioned):
    """The degree-corrected block model's reliability: a pair's expected number of links.

    Links, repeats and loops are Poisson with mean theta_i theta_j w_rs (Karrer and Newman 2011),
    and a score is that mean over the posterior, as in Zhang and others (2014). Their formula was
    not available: here theta has a Dirichlet prior in each block and w a Gamma prior, and both
    are integrated out. Unobserved pairs count as unlinked.
    """

    name = "dcsbm"
    tags = frozenset({"directed", "bipartite", "weights"})

    counts: Literal["rows", "weights", "once"] = option(
        default="rows",
        help="How many times a link or loop counts: once for each of its rows, as often as its "
        "weight says, or once.",
    )

    def observe(self, graph: Graph) -> Observed:
        times, loops, records = graph.links.multiplicity, graph.loops, graph.records
        if self.counts == "once":
            times, loops = times.clip(max=1), loops.clip(max=1)
        elif self.counts == "weights" and records.weight is not None:
            weight, looped = records.weight, records.source == records.target
            if (weight < 1).any() or (weight % 1).any() or weight.sum() > _MOST_LINKS:
                raise UnsupportedError(
                    "dcsbm counts weights only if they are whole numbers from 1 up that sum to at "
                    f"most {_MOST_LINKS:,}. Round them, or use counts=rows."
                )
            times = graph.links.weight.astype(np.int64)
            loops = np.bincount(records.source, weight * looped, graph.n_nodes).astype(np.int64)
        return observe_counts(graph, times, loops)

    def partition_prior(self, graph: Graph) -> tuple[float, float]:
        return (1.0, 1.0) if self.prior == "paper" else super().partition_prior(graph)

    def outlook(self, graph: Graph, state: State, scores: Floats, time: float | None) -> str:
        return "The scores of dcsbm are expected numbers of links under its model."

"""How much work ``auto`` does, by the effort asked for and the size of the graph."""

from typing import Literal, NamedTuple

import numpy as np

from linkwise.graph import Graph
from linkwise.sampling.folds import FOLDS, fold_count
from linkwise.sampling.training import FEW_LINKS

Level = Literal["fast", "normal", "best"]


class Effort(NamedTuple):
    folds: int
    negatives: float
    """For each hidden link."""
    budget: int
    """The links that a walk may follow."""
    width: int
    """The nodes that are kept of each walk."""
    candidates: int
    """For the list of a node of mean degree."""
    communities: int
    networks: int
    boosters: int
    tree_share: float
    """The boosters' weight in the mean with the networks."""
    topic_scales: int
    topic_fits: int
    thinned: bool = True
    """Whether most of the non-links that are easy to tell are dropped before training."""
    trees: int = 250
    """The most in one booster."""
    epochs: float = 8
    fewest_steps: int = 500
    decay: float = 0.5

    def for_few_links(self) -> "Effort":
        """Networks overfit so few examples sooner than trees do."""
        networks = max(self.networks - 2, 2)
        effort = self._replace(fewest_steps=300, decay=3, networks=networks, thinned=False)
        if not self.boosters:
            return effort
        return effort._replace(boosters=max(self.boosters, 4), tree_share=0.7)

    def for_forecast(self, n_nodes: int) -> "Effort":
        """Less training. A node's new links come in bursts, so there are about as many independent
        examples as nodes."""
        trees = int(np.clip(n_nodes / 30, 40, self.trees))
        decay = 3 * min(3000 / n_nodes, 1) ** 0.5
        return self._replace(trees=trees, epochs=2, decay=decay, thinned=False)


def effort_for(level: Level, graph: Graph, links: int) -> Effort:
    """``links`` counts those of the kind that is asked for."""
    n, work = graph.n_nodes, {"fast": 0.25, "normal": 1, "best": 4}[level]
    folds, small = fold_count(links, int(20_000 * work)), links < 30_000
    size = links + 8 * n  # A topic takes memory for each link, and more for each node.
    effort = Effort(
        folds * (1 + (level == "best" and links < 5000 and folds == FOLDS)),
        float(np.clip(20_000 / links, 7, 20)) * min(work, 1) ** 0.5,
        int(np.clip(1.2e8 / ((folds + 1) * n), 1000, 20_000) * work),
        int(np.clip(2e7 / n, 32, 128) * work**0.5),
        int(max(np.clip(16 * graph.n_edges, 2e5, 2.5e6) / n, 32) * max(work**0.5, 0.75)),
        *{"fast": (0, 2, 0), "normal": (1, 2 + 2 * small, 2), "best": (2, 5, 5)}[level],
        tree_share=0.5 * (level != "fast"),
        topic_scales=2 * (level != "fast") * ((size < 1e5) + (size < 6e5 * work**0.5)),
        topic_fits=5 if level == "best" else 3,
    )
    return effort.for_few_links() if links < FEW_LINKS else effort

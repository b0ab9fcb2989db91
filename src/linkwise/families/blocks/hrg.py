from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
import polars as pl
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Floats, Nodes
from linkwise.errors import InputError, UnsupportedError
from linkwise.families.blocks._dendrograms import Consensus, Dendrogram, consensus
from linkwise.families.blocks._model import SampledModel
from linkwise.families.blocks._settling import Sampled, sample_at
from linkwise.families.blocks._tree_chain import TreeChain
from linkwise.graph import Graph
from linkwise.graph.records import pair_keys
from linkwise.predictor import Scorer, State, option

MOST_NODES = 3000


class HRG(Sampled):
    """The hierarchical random graph: a link's chance, averaged over sampled dendrograms.

    A pair links with the chance of its lowest common fork (Clauset, Moore and Newman 2008). The
    paper sets that chance to its best value; by default it is integrated over a Beta prior.
    Weights, repeats and loops are ignored, and unobserved pairs count as unlinked.
    """

    name = "hrg"
    tags = frozenset({"probabilities"})

    prior: Literal["sparse", "paper"] = option(
        default="sparse",
        help="'sparse' gives each fork a Beta(1/4, 1/2) prior; 'paper' takes its best chance.",
    )

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if graph.n_nodes > MOST_NODES:
            raise UnsupportedError(
                f"hrg serves up to {MOST_NODES:,} nodes, since its chains need about n² moves to "
                f"mix, and this graph has {graph.n_nodes:,}. Use dcsbm."
            )

    def learn(self, graph: Graph) -> State:
        paper = self.prior == "paper"

        def predict(sample: State, sources: Nodes, targets: Nodes) -> Floats:
            tree = Dendrogram(graph, sample, paper)
            return tree.chances[tree.forks(sources, targets)]

        return self.run_chains(
            graph, lambda rng: TreeChain(graph, paper, rng), predict, 8 * graph.n_nodes
        )

    def scorer(self, graph: Graph, state: State) -> Scorer:
        order, n = state["order"], graph.n_nodes
        shapes = order.shape, state["depth"].shape
        if shapes != ((len(order), n), (len(order), n - 1)) or (np.sort(order) != range(n)).any():
            raise InputError("The model's dendrograms do not fit its graph. Fit it again.")
        samples = (sample_at(state, number) for number in range(len(order)))
        return _TreeScorer(graph, [Dendrogram(graph, s, self.prior == "paper") for s in samples])

    def model(self, graph: Graph, state: State) -> "HierarchyModel":
        return HierarchyModel(self, graph, state)


class HierarchyModel(SampledModel):
    def dendrogram(self) -> pl.DataFrame:
        """The consensus dendrogram: group, parent, size, support.

        It holds the clusters that are in more than half of the samples, ``support`` being their
        share. Group 1 is the root. :meth:`memberships` names each node's smallest group.
        """
        parent, size, support, _ = cast(_TreeScorer, self.scorer).consensus
        columns = {"group": np.arange(len(size)) + 1, "parent": parent + 1}
        frame = pl.DataFrame(columns | {"size": size, "support": support})
        return frame.with_columns(pl.col("parent").replace(0, None))


class _TreeScorer(Scorer):
    floor = 0.0

    def __init__(self, graph: Graph, trees: list[Dendrogram]) -> None:
        self._graph, self._trees = graph, trees
        self._sums = np.zeros((graph.n_nodes, graph.n_nodes))
        for tree in trees:
            threads.checkpoint()
            tree.add_chances(self._sums)

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        sums = self._sums[sources, targets] + self._sums[targets, sources]
        return (sums / len(self._trees)).clip(max=1)

    def as_absent(self, sources: Nodes, targets: Nodes) -> Floats:
        total = weights = np.zeros(self._graph.n_edges)
        for chances, against in map(Dendrogram.without_each_link, self._trees):
            total, weights = total + chances * against, weights + against
        keys = pair_keys(self._graph.links.source, self._graph.links.target)
        return (total / weights)[np.searchsorted(keys, pair_keys(sources, targets))]

    @cached_property
    def consensus(self) -> Consensus:
        return consensus(self._trees)

    def memberships(self) -> Any:
        group = self.consensus.of_node
        return sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))

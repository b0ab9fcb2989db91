from typing import Literal

import numpy as np

from linkwise.arrays import Floats, Nodes, offsets
from linkwise.errors import InputError, did_you_mean
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.neighborhood._sorted_targets import first_offerable
from linkwise.graph import Adjacency, Graph
from linkwise.graph.records import pair_keys
from linkwise.kernels import wedges
from linkwise.kernels.communities import louvain
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Method, Scorer, State, option
from linkwise.streams import generator


class CommunityNeighbors(Method):
    """Common neighbours, favouring those in the community of both ends.

    With W the common neighbours that share a community with both ends, and c all of them:

    - common-neighbors: c + |W| (Soundarajan and Hopcroft 2012)
    - resource-allocation: the sum over z in W of 1 / k(z) (the same)
    - within-inter: |W| / (c - |W| + delta) (Valverde-Rebaza and Lopes 2012)
    - same-community: 1 if the ends share a community, else 0

    Direction and weights are ignored.
    """

    name = "community-neighbors"
    tags = frozenset({"directed", "attributes"})

    index: Literal["common-neighbors", "resource-allocation", "within-inter", "same-community"] = (
        option(default="common-neighbors", help="Which score.")
    )
    community: str | None = option(
        default=None,
        help="The node attribute that names communities. By default the Louvain method finds them.",
    )
    delta: float = option(default=0.001, help="Keeps within-inter finite.", at_least=1e-12)

    def learn(self, graph: Graph) -> State:
        if self.community is None:
            return {"community": louvain(graph.adjacency(), generator(self.seed, "louvain"))}
        names = [] if graph.attributes is None else graph.attributes.columns
        if graph.attributes is None or self.community not in names:
            raise InputError(
                f"The nodes have no attribute {self.community!r}."
                f"{did_you_mean(self.community, names)} Attributes come from the node table."
            )
        # A node without a value is alone in a community of its own.
        given = graph.attributes[self.community].rank("dense").to_numpy()
        numbers = np.where(np.isnan(given), -np.arange(graph.n_nodes), given)
        return {"community": np.unique(numbers, return_inverse=True)[1].astype(np.int32)}

    def carry_over(self, graph: Graph, state: State) -> State:
        return self.learn(graph)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        community, lists, n = state["community"], graph.adjacency(), graph.n_nodes
        if self.index == "same-community":
            return _SameCommunity(community)
        rows = lists.rows()
        inside = community[rows] == community[lists.indices]
        if self.index == "resource-allocation":
            within = lists.select(inside)
            return WedgeScorer(within, within, 1 / np.maximum(lists.degree, 1), symmetric=True)
        if self.index == "common-neighbors":
            # A second copy of each node is a middle for its own community alone.
            middles = np.concatenate([lists.indices, lists.indices[inside] + n])
            ends = Adjacency.from_pairs(np.concatenate([rows, rows[inside]]), middles, (n, 2 * n))
            return WedgeScorer(ends, ends, np.ones(2 * n))
        # A copy of each node is a middle for each community that it touches.
        copies, middles = np.unique(pair_keys(lists.indices, community[rows]), return_inverse=True)
        weights = np.empty(len(copies))
        weights[middles] = np.where(inside, 1, wedges.FRACTION_UNIT)
        ends = Adjacency(lists.indptr, middles.astype(np.int32), len(copies))
        delta = np.full(n, self.delta)
        return WedgeScorer(ends, ends, weights, divisor=wedges.FRACTION, sizes=(delta, delta))


class _SameCommunity(Scorer):
    floor = 0.0
    sources_per_chunk = 1 << 16

    def __init__(self, community: Nodes) -> None:
        self._community = community
        self._members = np.argsort(community, kind="stable").astype(np.int32)

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        return (self._community[sources] == self._community[targets]).astype(np.float64)

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        members = self._members[mask.allowed[self._members]]
        sizes = np.bincount(self._community[members], minlength=len(self._community))
        bounds, own = offsets(sizes).astype(np.int32), self._community[sources]
        targets = first_offerable(sources, members, bounds[own], bounds[own + 1], k, mask)
        found = targets >= 0
        return Lists(found.sum(axis=1), targets[found], np.ones(found.sum()))

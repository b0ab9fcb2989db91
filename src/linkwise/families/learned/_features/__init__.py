"""The features of a pair. Each means the same in every fold, and is the same in any batch."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles
from linkwise.errors import InputError
from linkwise.families.learned._features import links, structure, times, topics
from linkwise.families.learned._features.attributes import attributes, mixing
from linkwise.families.learned._features.blocks import (
    Block,
    Pairs,
    Paths,
    Scratch,
    computed,
    entries,
)
from linkwise.families.learned._features.traits import Traits
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.communities import louvain_levels
from linkwise.sampling.training import Guide, affinities
from linkwise.streams import generator

_PAIRS_PER_BATCH = 1 << 12
_WIDEST_SPACE = 1 << 16
_ALIKE_HINT = 0.1
_OTHER_PULL = 0.05
"""What a link of another kind or direction adds to a node's pull."""
_BARE_PULL = 0.5
"""What every node has besides, so that pairs of a hub and a node without links are drawn."""


class Plan(NamedTuple):
    """Which features there are. It is kept with the model, since an update may change the graph."""

    budget: int
    """The links that a walk may follow."""
    width: int
    """The nodes that are kept of each walk."""
    communities: int
    topic_scales: int
    topic_fits: int
    weights: int
    """0 without weights, and 2 if some are negative."""
    times: int
    absences: int
    forecast: int


class Features:
    """Describes pairs by one graph, for links of any relation or of one."""

    def __init__(
        self,
        graph: Graph,
        plan: Plan,
        traits: Traits,
        kinds: Array,
        relation: int | None,
        seed: int,
    ) -> None:
        few_runs = plan.communities < 10 and 0 < plan.topic_fits < 10
        if not (0 < plan.budget <= 1e6 and 0 < plan.width <= 1e3 and few_runs):
            raise InputError("The model's settings are damaged.")
        n, lists, wanted = graph.n_nodes, graph.adjacency(), graph.of_relation(relation)
        paths = Paths(max(n, _WIDEST_SPACE, times.moment_count(graph) * plan.times))
        self.communities = _communities(wanted.adjacency(), plan, seed)
        blocks = structure.structure(lists, self.communities, plan.budget, plan.width, seed)
        if relation is not None:
            own = wanted.adjacency()
            blocks += structure.structure(own, self.communities, plan.budget, plan.width, seed)
        blocks += _classes(wanted, self.communities)
        blocks += topics.topics(wanted, plan.topic_scales, plan.topic_fits, seed)
        blocks += attributes(wanted, paths, traits, seed)
        if graph.directed:
            blocks += links.direction(wanted, paths, seed)
        if len(kinds) > 1:
            blocks += links.relations(graph, paths, kinds)
        if plan.weights:
            blocks += links.weights(wanted, paths, plan.weights > 1)
        if plan.absences:
            blocks += links.absences(wanted, paths)
        lately = None
        if plan.times:
            timed, lately = times.times(graph, paths)
            blocks += timed

        self.graph, self.plan, self.relation = graph, plan, relation
        self._traits = traits
        self.has_likeness = bool(traits.spaces)
        self.guide = _guide(graph, wanted, traits, lately if plan.forecast else None)
        self._blocks: list[Block] = []
        self.names: list[str] = []
        self.reasons: list[str] = []
        self.add(self._guide_blocks() + blocks)
        self._by_model = [self.names.index(name) for name in _MODEL_FEATURES]
        self._layout_cost = 10.0 * (lists.to_scipy(np.float32) @ lists.degree + plan.width)
        self._uses = Scratch(lambda: np.zeros(n, np.int64))

    def add(self, blocks: list[Block]) -> None:
        self._blocks += blocks
        self.names += [name for block in blocks for name in block.reasons]
        self.reasons += [reason for block in blocks for reason in block.reasons.values()]

    def ways(self) -> Adjacency:
        """Where a walk that looks for candidates may go: along links, and to like nodes."""
        lists = self.graph.adjacency()
        for space in self._traits.spaces:
            lists += Adjacency.from_scipy(space.alike.astype(bool))
        return lists

    def affinities(self, rows: Singles) -> Floats:
        """Those of the simple link models that draw the non-links."""
        return affinities(*(rows[:, column] for column in self._by_model))

    def model_reasons(self) -> list[str]:
        """The reason that each simple link model gives, the uniform one aside."""
        return [self.reasons[column] for column in self._by_model]

    def of(self, sources: Nodes, targets: Nodes) -> Singles:
        """A row of ``names`` for each pair, in chunks."""
        pairs, order = self._arranged(sources, targets)
        table = np.empty((len(order), len(self.names)), np.float32)

        def work(span: slice) -> None:
            table[order[span]] = self._rows(pairs, span)

        threads.run_chunks(work, threads.spans(len(order), _PAIRS_PER_BATCH), "Describing")
        return table

    def batches(self, sources: Nodes, targets: Nodes) -> Iterator[tuple[Offsets, Singles]]:
        """Which of the pairs, and their rows, in batches that stay in the processor's cache."""
        pairs, order = self._arranged(sources, targets)
        for span in threads.spans(len(order), _PAIRS_PER_BATCH):
            threads.checkpoint()
            yield order[span], self._rows(pairs, span)

    def _rows(self, pairs: Pairs, span: slice) -> Singles:
        part, at = Pairs(*(column[span] for column in pairs)), 0
        rows = np.empty((len(part.owner), len(self.names)), np.float32)
        for block in self._blocks:
            block.fill(part, rows, at)
            at += len(block.reasons)
        return rows

    def _arranged(self, sources: Nodes, targets: Nodes) -> tuple[Pairs, Offsets]:
        """The pairs in runs of one owner, which is the end that makes the pair cheaper."""
        graph, degree = self.graph, self.graph.adjacency().degree
        first, second = sources, targets
        if not graph.directed:
            first, second = np.minimum(sources, targets), np.maximum(sources, targets)
        if not graph.directed and not graph.bipartite:
            swap = degree[first] > degree[second]
            first, second = np.where(swap, second, first), np.where(swap, first, second)
        both = np.concatenate([first, second])
        with self._uses.lend() as uses:
            np.add.at(uses, both, 1)
            cost = self._layout_cost[both] / uses[both] - degree[both]
            uses[both] = 0
        owner = np.where(np.less_equal(*np.split(cost, 2)), first, second)
        order = np.argsort(owner, kind="stable")
        return Pairs(first[order], second[order], owner[order]), order

    def _guide_blocks(self) -> list[Block]:
        out_pull, in_pull, hints = self.guide
        pull = computed(structure.ENDS, "pull", lambda u, v: out_pull[u] * in_pull[v])
        if not hints.nnz:
            return [pull, computed(structure.ENDS, "hint", lambda u, v: np.zeros(len(u)))]
        reason = links.DIRECTION if self.graph.directed else "likeness of attributes"
        reason = reason if self.relation is None else links.RELATIONS
        return [pull, computed(reason, "hint", entries(hints))]


_MODEL_FEATURES = "resource allocation", "three-step", "pull", "hint"


def _communities(lists: Adjacency, plan: Plan, seed: int) -> list[Nodes]:
    """Those after Louvain's first round in each run, and then those after its last, which merges
    the small communities of a large graph."""
    runs = [
        louvain_levels(lists, generator(seed, "communities", run))
        for run in range(plan.communities)
    ]
    return [levels[end] for end in (0, -1) for levels in runs]


def _classes(graph: Graph, communities: list[Nodes]) -> list[Block]:
    """Mixing between classes of degree, and between communities."""
    levels = np.rint(2 * np.log2(1 + graph.adjacency().degree))
    blocks = [mixing(structure.ENDS, "degree class", levels, graph)]
    for number, found in enumerate(communities, 1):
        blocks.append(mixing(structure.POSITION, f"community {number}", found, graph))
    return blocks


def _guide(graph: Graph, wanted: Graph, traits: Traits, lately: Floats | None) -> Guide:
    degree = graph.adjacency().strength()
    pulls = [wanted.adjacency(way).strength() for way in ("out", "in")]
    if graph.directed or wanted is not graph:
        pulls = [pull + _OTHER_PULL * degree for pull in pulls]
    if lately is not None:
        pulls = [pull * (0.2 + 0.8 * lately / np.maximum(degree, 1)) for pull in pulls]
    hints: list[Any] = []
    if graph.directed:
        hints.append(links.matrix_of(graph, direction="in"))
    if wanted is not graph:
        hints.append(links.matrix_of(graph, direction="out"))
    if traits.spaces:
        pulls = [np.where(degree > 0, pull, pull.mean()) for pull in pulls]
        hints += [_ALIKE_HINT * space.alike for space in traits.spaces if not graph.bipartite]
    if lately is None:
        pulls = [pull + _BARE_PULL for pull in pulls]
    none = sparse.csr_array((graph.n_nodes, graph.n_nodes), dtype=np.float32)
    return Guide(pulls[0], pulls[1], sum(hints, none).tocoo())

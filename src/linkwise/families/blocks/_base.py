"""The options and the fit that the three partition models share."""

import math
from functools import partial
from typing import Any

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets
from linkwise.errors import InputError, UnsupportedError
from linkwise.families.blocks._chain import LADDER, Chain, Plan
from linkwise.families.blocks._groups import consensus_groups
from linkwise.families.blocks._layout import Prior
from linkwise.families.blocks._model import BlockModel
from linkwise.families.blocks._observed import Observed, network
from linkwise.families.blocks._posterior import Basis, Posterior
from linkwise.families.blocks._scorer import BlockScorer
from linkwise.families.blocks._settling import Diagnostics, Sampled
from linkwise.families.blocks._start import start
from linkwise.families.blocks._tokens import no_tokens
from linkwise.graph import Graph
from linkwise.predictor import State, option
from linkwise.streams import generator

_MOST_BLOCKS = {True: 1000, False: 400}
"""With counts and with coin flips, whose cells take longer."""
_GROUP_CHAINS, _GROUP_SAMPLES, _GROUP_SWEEPS = 4, 8, 4
_GROUP_POWER = 0.75
"""With degree correction, a power of 1 would join the two halves of the karate club."""
_MOST_CELLS, _MOST_PARENT_CELLS = 4_000_000, 62_500
_MOST_CHAIN_ENTRIES = 40_000_000


class Partitioned(Sampled):
    """A model in which each node has one block."""

    prior: Prior = option(
        default="nested",
        help="'sparse' learns the prior of the blocks' densities, 'nested' also lets groups of "
        "blocks share one, and 'paper' is the fixed prior of the literature.",
    )
    concentration: float | None = option(
        default=None,
        help="The prior weight of a new block. More gives more blocks.",
        at_least=1e-6,
        at_most=1e6,
    )
    max_blocks: int | None = option(
        default=None,
        help="The most blocks. By default 8 times the root of the nodes, up to 1,000 with degree "
        "correction and 400 without.",
        at_least=2,
        at_most=4000,
    )

    def observe(self, graph: Graph) -> Observed:
        raise NotImplementedError

    def tokens(self, graph: Graph) -> tuple[Offsets, Floats]:
        return no_tokens(graph)

    def partition_prior(self, graph: Graph) -> tuple[float, float]:
        """The default concentration, and the power of a block's size in its prior weight.

        The root of the size favours many small blocks, whose average predicts best.
        """
        return 1.0, 0.5

    def plan(self, graph: Graph, seen: Observed) -> Plan:
        usual, power = self.partition_prior(graph)
        net = network(seen, self.prior, self.tokens(graph), self.concentration or usual, power)
        views = (seen.n_relations + 1) * seen.ways
        most = min(int(8 * math.sqrt(graph.n_nodes)), math.isqrt(_MOST_CELLS // views))
        most = min(self.max_blocks or max(2, min(most, _MOST_BLOCKS[seen.counted])), graph.n_nodes)
        if most * (views * most + net.tokens[:, 1].max(initial=0)) > _MOST_CHAIN_ENTRIES:
            raise UnsupportedError(
                f"{self.name} cannot hold {most:,} blocks with so many relations or attribute "
                "values. Lower max_blocks, or use auto."
            )
        parents = 1
        if self.prior == "nested":
            parents = min(math.isqrt(4 * most), math.isqrt(_MOST_PARENT_CELLS // views) + 1)
        learns_g = seen.counted and self.prior != "paper"
        return Plan(net, self.prior, seen.means(self.prior), most, parents, learns_g)

    def learn(self, graph: Graph) -> State:
        seen = self.observe(graph)
        plan, basis = self.plan(graph, seen), Basis(seen, self.prior)

        def begin(rng: np.random.Generator) -> Chain:
            return Chain(plan, *start(graph, plan, rng), rng)

        def predict(sample: State, sources: Nodes, targets: Nodes) -> Floats:
            return Posterior(basis, sample).scores(sources, targets)

        return self.run_chains(graph, begin, predict, 6 * plan.most_blocks**2 + 8 * graph.n_nodes)

    def scorer(self, graph: Graph, state: State) -> BlockScorer:
        blocks, parents, rungs = state["blocks"], state["parents"], state["rungs"]
        limits = ((blocks, parents.shape[-1]), (parents, rungs.shape[-1]), (rungs, len(LADDER)))
        if blocks.shape != (len(state["degree_prior"]), graph.n_nodes) or not all(
            values.dtype.kind == "i" and values.min() >= 0 and values.max() < limit
            for values, limit in limits
        ):
            raise InputError("The model's partitions do not fit its graph. Fit it again.")
        basis, groups = Basis(self.observe(graph), self.prior), partial(self._groups, graph, state)
        return BlockScorer(basis, state, groups, by_relation="relations" in self.tags)

    def model(self, graph: Graph, state: State) -> BlockModel:
        return BlockModel(self, graph, state)

    def _groups(self, graph: Graph, state: State) -> Any:
        """The blocks that predict best are finer than the data can prove, and sort nodes by degree.

        So some chains run on under a frugal prior, and the groups are what those agree on.
        """
        seen, kept, n_chains = self.observe(graph), state["blocks"], Diagnostics.of(state).chains
        power = _GROUP_POWER if seen.counted else 1.0
        net = network(seen, "paper", self.tokens(graph), self.concentration or 1.0, power)
        means = seen.means("paper" if seen.counted else "sparse")
        plan = Plan(net, "sparse", means, state["parents"].shape[1], 1, learns_degree_prior=False)
        starts = kept[:: -(len(kept) // n_chains)][:_GROUP_CHAINS]

        def coarsen(number: int) -> list[Array]:
            rng = generator(self.seed, "groups", number)
            chain, samples = Chain(plan, starts[number], np.zeros(1, np.int32), rng), []
            for _ in range(2 * _GROUP_SAMPLES):
                chain.advance(_GROUP_SWEEPS)
                samples.append(chain.sample()["blocks"])
            return samples[_GROUP_SAMPLES:]

        runs = threads.run_chunks(coarsen, range(len(starts)), "Grouping")
        return consensus_groups(np.vstack(runs))

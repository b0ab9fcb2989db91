"""The max-margin latent feature relational model."""

import functools
from typing import Literal, cast

import numpy as np

from linkwise import progress
from linkwise.arrays import Nodes
from linkwise.errors import UnsupportedError
from linkwise.families._vector_scorer import SEARCH_HELP, Search, VectorScorer
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.families.latent_features._base import FEW_PAIRS, LatentFeatures, Layers
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._means import Means
from linkwise.families.latent_features._pairs import training_pairs
from linkwise.families.latent_features._scorer import FeatureScorer
from linkwise.families.latent_features._variational import Posterior
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import State, option
from linkwise.streams import generator

_MOST_BATCH_ENTRIES = 200_000_000
_TOLERANCE = 1e-3
_ALPHA = 3.0
_BATCH_PASSES, _STOCHASTIC_PASSES = 20, 8


class MedLFRM(LatentFeatures):
    """Latent features whose expected score keeps links and non-links a margin apart.

    Variational inference under a stick-breaking prior that is cut off at ``features`` minimises
    KL(q || prior) + the sum of C max(0, margin - y E[omega]) (Zhu 2012; Zhu, Song and Chen 2016).
    """

    name = "medlfrm"

    cost: float = option(default=0.3, help="The cost C of a non-link.", at_least=1e-3, at_most=1000)
    cost_ratio: float = option(
        default=3.0, help="How many times more a link costs.", at_least=0.01, at_most=1000
    )
    margin: float = option(default=4.0, help="The margin of the hinge.", at_least=0.01, at_most=100)
    bayes: bool = option(
        default=False,
        help="BayesMedLFRM: learn the prior of the weights, which takes the place of tuning C.",
    )
    inference: Literal["auto", "batch", "stochastic"] = option(
        default="auto",
        help="Update from all pairs or from samples. 'auto' is batch on a graph of up to "
        f"{FEW_PAIRS:,} pairs.",
    )
    passes: int | None = option(
        default=None,
        help=f"Passes over the nodes. By default {_STOCHASTIC_PASSES} stochastic ones, or up to "
        f"{_BATCH_PASSES} batch ones, which stop once they settle.",
        at_least=1,
    )
    search: Search = option(default="auto", help=SEARCH_HELP)

    def batch(self, graph: Graph) -> bool:
        return self.inference == "batch" or (self.inference == "auto" and self.small(graph))

    def check(self, graph: Graph) -> None:
        super().check(graph)
        size, k = self.n_pairs(graph), self.n_features(graph)
        if self.batch(graph) and size * k > _MOST_BATCH_ENTRIES:
            raise UnsupportedError(
                f"Batch medlfrm cannot hold {k} features for each of {size:,} pairs. "
                "Use inference=stochastic."
            )

    def learn_part(
        self, graph: Graph, links: Layers, attributes: PairAttributes, number: int
    ) -> State:
        rng, batch = generator(self.seed, "medlfrm", number), self.batch(graph)
        loss = Loss(True, self.cost * self.cost_ratio, self.cost, self.margin)
        objective: list[float] = []
        counts = []
        passes = self.passes or (_BATCH_PASSES if batch else _STOCHASTIC_PASSES)
        draw = functools.partial(
            training_pairs, graph, links, self.per_link(graph), attributes, rng
        )
        with progress.track("Fitting", passes) as done:
            k, alpha = self.n_features(graph), self.alpha or _ALPHA
            posterior = Posterior(draw(), k, loss, alpha, self.bayes, self.start == "auto", rng)
            for turn in range(passes):
                if turn and not batch and (posterior.pairs.kept < 1).any():
                    posterior.train_on(draw())  # or the features would learn these non-links
                objective.append(
                    posterior.batch_pass() if batch else posterior.stochastic_pass(turn)
                )
                counts.append(posterior.in_use())
                done(1)
                if batch and turn and abs(objective[-2] / objective[-1] - 1) < _TOLERANCE:
                    break
        trace = {"objective": np.array(objective), "feature_counts": np.array([counts], np.int32)}
        return posterior.state() | trace

    def read_part(self, graph: Graph, part: State, n_attributes: int) -> Means:
        return Means(part, graph.n_nodes, n_attributes)

    def scorer(self, graph: Graph, state: State) -> FeatureScorer:
        scorer = super().scorer(graph, state)
        if len(scorer.asked) > 1 or scorer.attributes.names or graph.bipartite:
            return scorer
        return _ProductScorer(scorer, self.search)


class _ProductScorer(FeatureScorer):
    """With one relation and no attributes, an inner product orders each node's targets."""

    def __init__(self, plain: FeatureScorer, search: Search) -> None:
        super().__init__(plain.graph, plain.fits, plain.attributes)
        self.most_scanned_pairs, self._how = np.inf, search

    def prepare_lists(self) -> None:
        factors = cast(Means, self.fits[0]).factors(0)
        self._search = VectorScorer(self.graph, *factors, search=self._how)
        self._search.prepare_lists()
        self.sources_per_chunk = self._search.sources_per_chunk

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        counts, targets, _ = self._search.candidates(sources, k, mask)
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))

"""Link probabilities from what a fit kept."""

import copy
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from linkwise.arrays import Floats, Nodes, Singles
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.graph import Graph
from linkwise.predictor import Scorer

_SCORES_PER_CHUNK, _MOST_SCORES = 1 << 24, 1e11
"""A pair is scored once for each relation and state."""


class Fit(Protocol):
    """One set of features, with the weights of the relations that share it."""

    n_relations: int
    effort: int
    """The work of one chance, in states of a sampler."""

    def chances(self, sources: Nodes, targets: Nodes, x: Singles, relation: int) -> Floats: ...

    def summary(self) -> tuple[Any, Floats, Floats]:
        """Features, W and the linear weights of one state: columns cannot be averaged."""


class FeatureScorer(Scorer):
    """The chance of a link of one relation or, unless told, of any."""

    def __init__(self, graph: Graph, fits: Sequence[Fit], attributes: PairAttributes) -> None:
        self.graph, self.fits, self.attributes = graph, fits, attributes
        self._ask([(fit, relation) for fit in fits for relation in range(fit.n_relations)])

    def _ask(self, asked: list[tuple[Fit, int]]) -> None:
        self.asked, effort = asked, sum(fit.effort for fit, _ in asked)
        self.most_scanned_pairs = _MOST_SCORES / effort
        self.pairs_per_chunk = 1 + _SCORES_PER_CHUNK // max(effort, 64)
        self.sources_per_chunk = max(1, self.pairs_per_chunk // self.graph.n_nodes)

    def given(self, relation: int | None, time: float | None) -> Self | None:
        if time is not None:
            return None
        scorer = copy.copy(self)
        if relation is not None and len(self.asked) > 1:
            scorer._ask([self.asked[relation]])
        return scorer

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        if self.graph.bipartite:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        sources, targets = (np.require(ends, np.int32, ["C", "W"]) for ends in (sources, targets))
        x, some = self.attributes.of(sources, targets), np.zeros(len(sources))
        for fit, relation in self.asked:
            some += (1 - some) * fit.chances(sources, targets, x, relation)
        return some

    def memberships(self) -> Singles:
        return np.hstack([fit.summary()[0] for fit in self.fits], dtype=np.float32)

    def embedding(self) -> Singles:
        return self.memberships()

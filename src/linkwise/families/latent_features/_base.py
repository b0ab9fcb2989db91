"""The options and the fit that all latent feature models share."""

import math
from typing import Any, ClassVar, Literal

from linkwise.errors import InputError, UnsupportedError
from linkwise.families._pair_table import PairInformed, given_attributes
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.families.latent_features._model import FeatureModel
from linkwise.families.latent_features._pairs import layers
from linkwise.families.latent_features._scorer import FeatureScorer, Fit
from linkwise.graph import Graph
from linkwise.graph.records import Records
from linkwise.predictor import State, option
from linkwise.predictor.method import Tag

Layers = list[list[Records | None]]
"""The links of each relation in each period."""

FEW_PAIRS = 300_000
"""Up to so many pairs in a graph, all of them train, with the exact or batch variant."""
_USUAL_PER_LINK = 10
_MOST_USUAL_FEATURES = 60
_MANY_PAIRS = 30_000_000
_MOST_PAIRS = 200_000_000
_MOST_GAINS = 1_000_000_000
_MOST_WEIGHTS = 4_000_000


class LatentFeatures(PairInformed):
    """A model whose score is omega_ij = z_i' W z_j + beta' x_ij + offset."""

    tags: ClassVar[frozenset[Tag]] = frozenset(
        {"directed", "bipartite", "relations", "attributes", "probabilities"}
    )

    features: int | None = option(
        default=None,
        help="The number of features to start with. By default it grows with the graph.",
        at_least=1,
        at_most=500,
    )
    alpha: float | None = option(
        default=None,
        help="The features that the prior expects of a node. The samplers learn it unless told.",
        at_least=1e-3,
        at_most=100,
    )
    non_links: float | Literal["all"] | None = option(
        default=None,
        help="Non-links to train on for each link. By default all on a small graph, else 10, or "
        "fewer on a very large one.",
        at_least=0.01,
    )
    start: Literal["auto", "clusters"] = option(
        default="auto",
        help="'clusters' starts each feature as one cluster, which is easier to read. 'auto' lets "
        "communities share features if there are too many for one each, which predicts better.",
    )
    relations: Literal["shared", "separate"] = option(
        default="shared", help="Whether relations share their features. Each has its own weights."
    )
    attributes: bool = option(
        default=True, help="Derive pair attributes from the nodes' attributes and features."
    )

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if (size := self.n_pairs(graph)) > _MOST_PAIRS:
            raise UnsupportedError(
                f"{self.name} would train on {size:,} pairs, and can hold {_MOST_PAIRS:,}. "
                "Lower non_links, or use auto."
            )
        k, kinds = self.n_features(graph), n_relations(graph)
        rows = 2 * kinds * graph.n_nodes * self.n_periods(graph)
        if rows * (k + 1) > _MOST_GAINS or kinds * k * k > _MOST_WEIGHTS:
            raise UnsupportedError(
                f"{self.name} cannot hold {k} features for so many nodes, relations or periods. "
                "Lower features, or use auto."
            )

    def learn(self, graph: Graph, pair_attributes: Any = None) -> State:
        state = given_attributes(graph, pair_attributes)
        attributes, links = PairAttributes(graph, self.attributes, state), self.layers(graph)
        parts = [links] if self.relations == "shared" else [[own] for own in links]
        for number, part in enumerate(parts):
            learned = self.learn_part(graph, part, attributes, number)
            state |= {f"{number}/{name}": array for name, array in learned.items()}
        return state

    def learn_part(
        self, graph: Graph, links: Layers, attributes: PairAttributes, number: int
    ) -> State:
        """Fit one set of features."""
        raise NotImplementedError

    def read_part(self, graph: Graph, part: State, n_attributes: int) -> Fit:
        raise NotImplementedError

    def parts(self, graph: Graph, state: State) -> list[State]:
        parts: list[State] = [
            {} for _ in range(1 if self.relations == "shared" else n_relations(graph))
        ]
        for key, array in state.items():
            number, slash, name = key.partition("/")
            if slash:
                parts[int(number)][name] = array
        return parts

    def scorer(self, graph: Graph, state: State) -> FeatureScorer:
        attributes = PairAttributes(graph, self.attributes, state)
        fits = [self.read_part(graph, p, len(attributes.names)) for p in self.parts(graph, state)]
        if sum(fit.n_relations for fit in fits) != n_relations(graph):
            raise InputError("The model's weights do not fit its relations. Fit it again.")
        return FeatureScorer(graph, fits, attributes)

    def model(self, graph: Graph, state: State) -> FeatureModel:
        return FeatureModel(self, graph, state)

    def layers(self, graph: Graph) -> Layers:
        return [[own] for own in layers(graph, graph.records.relation, n_relations(graph))]

    def n_periods(self, graph: Graph) -> int:
        return 1

    def n_links(self, graph: Graph) -> int:
        """At most how many training pairs are links."""
        return graph.n_edges if graph.relations is None else len(graph.records)

    def n_features(self, graph: Graph) -> int:
        sharing = n_relations(graph) if self.relations == "shared" else 1
        usual = math.sqrt(graph.n_nodes) * max(1.6, 1 + math.log10(sharing * self.n_periods(graph)))
        return self.features or min(max(round(usual), 2), _MOST_USUAL_FEATURES)

    def small(self, graph: Graph) -> bool:
        return self._n_cells(graph) <= FEW_PAIRS

    def per_link(self, graph: Graph) -> float:
        if self.non_links == "all" or (not self.non_links and self.small(graph)):
            return math.inf
        return self.non_links or min(_USUAL_PER_LINK, max(1, _MANY_PAIRS / self.n_links(graph) - 1))

    def n_pairs(self, graph: Graph) -> int:
        """About how many pairs train."""
        return int(min(self._n_cells(graph), self.n_links(graph) * (1 + self.per_link(graph))))

    def _n_cells(self, graph: Graph) -> int:
        return (graph.n_pairs - len(graph.unknown)) * n_relations(graph) * self.n_periods(graph)


def n_relations(graph: Graph) -> int:
    return 1 if graph.relations is None else len(graph.relations)

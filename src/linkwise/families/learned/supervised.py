from collections.abc import Iterator
from os import PathLike
from typing import Any, Literal

import numpy as np
import polars as pl

from linkwise import progress
from linkwise.arrays import Flags, Floats, Nodes, Offsets
from linkwise.errors import OptionError, UnsupportedError
from linkwise.families import registry
from linkwise.families._arcs import inverse
from linkwise.families._row_scorer import SourceModel, merged, run_numbers
from linkwise.families._sketch_scorer import ShortlistScorer
from linkwise.families._specs import inner, nested, spec_of
from linkwise.families.learned import _classifiers
from linkwise.families.learned._classifiers import Bag, Classifier
from linkwise.families.learned._method_scores import MethodScores, learn_features, methods_among
from linkwise.families.paths._distances import Distances
from linkwise.families.paths.local_path import LocalPath
from linkwise.graph import Graph, as_graph
from linkwise.kernels.selection import Mask
from linkwise.predictor import Method, Model, Scorer, State, option
from linkwise.sampling import training
from linkwise.sampling.folds import fold_count
from linkwise.streams import generator

_USUAL = (
    "common-neighbors", "resource-allocation", "jaccard", "l3", "rooted-pagerank:solver=push",
    "shortest-path", "degree",
)  # fmt: skip
_HPLP = {
    "features": (
        "common-neighbors", "jaccard", "adamic-adar", "preferential-attachment",
        "propflow:weighted=true", "rooted-pagerank:solver=push", "degree", "strength", "pagerank",
    ),
    "classifier": "forest",
    "imbalance": "undersample",
    "bags": 10,
    "distance": 2,
}  # fmt: skip
_FEWEST_EXAMPLES = 5
_TOO_FAR = -1e6


class Supervised(Method):
    """A classifier of your choice, trained on the scores of methods of your choice.

    It learns from links that are hidden in turn, described by the graph without them. Scores are
    log-odds under the training mix. The preset hplp is the framework of Lichtenwalter, Lussier
    and Chawla (2010).
    """

    name = "supervised"
    tags = frozenset({"directed", "bipartite", "weights", "times"})

    features: tuple[str, ...] | None = option(
        default=None,
        help="Methods, as in katz:beta=0.005, and any of degree, strength and pagerank.",
    )
    classifier: Literal["boosting", "forest", "logistic"] | Classifier | None = option(
        default=None, help="By default boosting. From Python, also any scikit-learn classifier."
    )
    imbalance: Literal["weights", "undersample"] | None = option(
        default=None,
        help="Weigh the sampled non-links to stand for all (the default), or draw few of them.",
    )
    link_share: float = option(
        default=0.25,
        help="The links' share of the examples when undersampling.",
        at_least=0.001,
        below=1,
    )
    bags: int | None = option(
        default=None,
        help="Classifiers to average, each on its own sample. By default 1.",
        at_least=1,
        at_most=100,
    )
    distance: int | None = option(
        default=None, help="Learn and score only pairs within this many hops.", at_least=2
    )
    preset: Literal["hplp"] | None = option(
        default=None, help="Fills in the options above that are not given."
    )

    def __post_init__(self) -> None:
        if self.features is not None:
            listed = self.features if isinstance(self.features, list | tuple) else [self.features]
            specs = tuple(map(spec_of, listed))
            if not specs or not all(isinstance(spec, str) for spec in specs):
                raise OptionError(
                    f"The features are methods or their names, not {self.features!r}."
                )
            object.__setattr__(
                self, "features", tuple(dict.fromkeys(spec.strip() for spec in specs))
            )
        super().__post_init__()
        for name, value in _HPLP.items() if self.preset else ():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        methods_among(self.features or (), self.seed)
        if isinstance(self.classifier, Classifier):
            _classifiers.check_classifier(self.classifier)
            if self.imbalance == "weights" and not _classifiers.takes_weights(self.classifier):
                raise OptionError(
                    "This classifier takes no sample_weight. Use imbalance=undersample."
                )

    def learn(self, graph: Graph) -> State:
        features = learn_features(graph, self.chosen(graph), self.seed)
        parts = [part for *_, part in self._folds(graph)]
        links = sum(int(part.labels.sum()) for part in parts)
        if min(links, sum(len(part.labels) for part in parts) - links) < _FEWEST_EXAMPLES:
            raise UnsupportedError(
                f"supervised needs at least {_FEWEST_EXAMPLES} hidden links and as many non-links "
                "to learn from. Use auto."
            )
        bags = self._bags(Bag(*map(np.concatenate, zip(*parts, strict=True))))
        return features | nested("classifier", _classifiers.train(self.learner, bags, self.seed))

    def carry_over(self, graph: Graph, state: State) -> State:
        kept = nested("classifier", inner("classifier", state))
        return learn_features(graph, self.chosen(graph), self.seed) | kept

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return _Classified(self, graph, state)

    def model(self, graph: Graph, state: State) -> Model:
        return SupervisedModel(self, graph, state)

    @property
    def learner(self) -> str | Classifier:
        return "boosting" if self.classifier is None else self.classifier

    def chosen(self, graph: Graph) -> tuple[str, ...]:
        if self.features:
            return self.features
        return _USUAL[3:] if graph.bipartite else _USUAL

    def training_table(self, graph: Any) -> pl.DataFrame:
        """The examples: source, target, fold, link, weight, and a column per feature.

        Each row is described by the graph without its fold's links. A weight is the number of
        pairs that the row stands for.
        """
        graph = as_graph(graph)
        self.check(graph)
        return pl.concat(
            graph.index.frame(
                *ends, fold=np.full(len(part.labels), fold), link=part.labels, weight=part.weights
            ).hstack(pl.DataFrame(part.rows, names, orient="row"))
            for fold, ends, names, part in self._folds(graph)
        )

    def _folds(self, graph: Graph) -> Iterator[tuple[int, tuple[Nodes, Nodes], list[str], Bag]]:
        features, count = self.chosen(graph), fold_count(graph.n_edges)
        with progress.track("Describing examples", count) as advance:
            for fold in range(count if graph.n_edges > 1 else 0):
                examples = training.training_set(graph, fold, self.seed)
                rest, ends = examples.graph, (examples.sources, examples.targets)
                near = _within(rest, self.distance, *ends)
                ends, labels = (ends[0][near], ends[1][near]), examples.labels[near]
                weights = np.where(labels, 1 / examples.kept, inverse(_draw_rates(examples, *ends)))
                table = MethodScores(
                    rest, features, self.seed, learn_features(rest, features, self.seed)
                )
                yield fold, ends, table.names, Bag(table.rows(*ends), labels, weights)
                advance(1)

    def _bags(self, whole: Bag) -> list[Bag]:
        rng, count = generator(self.seed, "bags"), self.bags or 1
        links, others = np.flatnonzero(whole.labels), np.flatnonzero(~whole.labels)
        if self.imbalance != "undersample" and _classifiers.takes_weights(self.learner):
            weights = whole.weights / whole.weights[links].mean()
            if count == 1:
                return [whole._replace(weights=weights)]
            return [
                whole._replace(weights=weights * rng.exponential(size=len(weights)))
                for _ in range(count)
            ]
        # Drawn by weight, they are a uniform sample of all non-links.
        chances = whole.weights[others] / whole.weights[others].sum()
        size = max(1, round(len(links) * (1 / self.link_share - 1)))
        picks = (np.append(links, rng.choice(others, size, p=chances)) for _ in range(count))
        return [Bag(whole.rows[rows], whole.labels[rows], np.ones(len(rows))) for rows in picks]


def _within(graph: Graph, hops: int | None, sources: Nodes, targets: Nodes) -> Flags:
    """Whether each pair is at most so far apart, whichever way the arcs point."""
    if hops is None:
        return np.ones(len(sources), np.bool_)
    lists = graph.adjacency()
    return -Distances(lists, lists).pairs(sources, targets) <= min(hops, graph.n_nodes - 1)


def _draw_rates(examples: training.TrainingSet, sources: Nodes, targets: Nodes) -> Floats:
    """How many times each pair is expected among the non-links."""
    graph = examples.graph
    degree, plain = (
        graph.adjacency().degree,
        graph.replace(directed=False, records=graph.records.sorted(False)),
    )
    two, three = (
        LocalPath(max_degree=limit)
        .path_sums(plain, by_length, inverse(degree))
        .pairs(sources, targets)
        for by_length, limit in (((0, 1), graph.n_nodes), ((0, 0, 1), training.HUB_DEGREE))
    )
    reverse = graph.adjacency("out").contains(targets, sources)
    return (
        training.affinities(two, three, degree[sources] * degree[targets], reverse) @ examples.scale
    )


class _Classified(ShortlistScorer):
    """On a large graph a node's shortlist is the union of each feature's best targets."""

    floor = _TOO_FAR
    roots_per_chunk, sources_per_chunk, few_targets = 1024, 128, 1000

    def __init__(self, method: Supervised, graph: Graph, state: State) -> None:
        super().__init__(graph.n_nodes, not graph.directed)
        self.table = MethodScores(graph, method.chosen(graph), method.seed, state)
        self._graph, self._distance = graph, method.distance
        self._log_odds = _classifiers.predictor(
            method.learner, inner("classifier", state), len(self.table.names), method.seed
        )

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        sources, scores = roots[run_numbers(bounds)], np.full(len(targets), self.floor)
        near = _within(self._graph, self._distance, sources, targets)
        if near.any():
            scores[near] = self._log_odds(self.table.rows(sources[near], targets[near]))
        return scores

    def prepare_lists(self) -> None:
        models = self.table.models or [registry.create("shortest-path", {}).fit(self._graph)]
        self._guides = [model.listing()[0] for model in models]

    def shortlist(self, sources: Nodes, length: int, mask: Mask) -> tuple[Offsets, Nodes]:
        return merged(*(guide.best(sources, length, mask) for guide in self._guides))


class SupervisedModel(SourceModel):
    method: Supervised
    scorer: _Classified

    def features(self, pairs: Any) -> pl.DataFrame:
        """What the classifier sees of each pair: source, target, and a column per feature."""
        ends, table = self.graph.index.locate_pairs(pairs), self.scorer.table
        return self.graph.index.frame(*ends).hstack(
            pl.DataFrame(table.rows(*ends), table.names, orient="row")
        )

    def save(self, path: str | PathLike[str]) -> None:
        if not isinstance(self.method.learner, str):
            raise UnsupportedError(
                "A model file holds only numbers, so it cannot hold your own classifier. "
                "Pickle the model, or use the classifier boosting, forest or logistic."
            )
        super().save(path)

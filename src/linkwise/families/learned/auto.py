from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Floats
from linkwise.errors import InputError
from linkwise.families.learned import _stack
from linkwise.families.learned._efforts import Effort, Level, effort_for
from linkwise.families.learned._features import Features, Plan
from linkwise.families.learned._features.links import relation_kinds
from linkwise.families.learned._features.traits import Traits, readings, traits
from linkwise.families.learned._learning import FEWEST_LINKS, gather, learn
from linkwise.families.learned._outlook import doubt, expectation
from linkwise.families.learned._ranker import Ranker
from linkwise.graph import Graph
from linkwise.predictor import Method, Model, Scorer, State, option
from linkwise.sampling.folds import FOLDS, Fold, later_fold, periods, random_fold

_USUALLY_MISSING = 0.1


class Auto(Method):
    """Trees and a small neural network over many cheap scores, trained on the graph's own links.

    Some links are hidden at a time, and the model learns to tell them from non-links by common
    neighbours, paths, walks and position, and by any direction, weights, times, relations and
    attributes. The score is the probability that the pair is a real link, if a share ``missing`` of
    the real links is unobserved at random. On a graph with times it is a forecast instead: the
    probability that the pair links before the rows have grown by a quarter.
    """

    name = "auto"
    tags = frozenset(
        {"directed", "bipartite", "weights", "times", "relations", "attributes", "probabilities"}
    )

    missing: float | None = option(
        default=None,
        help="The share of real links that are unobserved; by default 0.1. On a graph with times, "
        "giving it asks for those links in place of a forecast.",
        at_least=1e-6,
        below=1,
    )
    effort: Level = option(
        default="normal", help="More effort takes longer, and finds somewhat more links."
    )

    def learn(self, graph: Graph) -> State:
        how = readings(graph)
        return self._learn(graph, traits(graph, how, self.seed), None) | {"readings": how}

    def scorer(self, graph: Graph, state: State) -> Scorer:
        known = traits(graph, state["readings"], self.seed)

        def ranker(state: State, relation: int | None) -> Ranker:
            features = self._features(graph, state, known, relation)
            return Ranker(features, state, for_relation)

        def for_relation(relation: int) -> Ranker:
            if not graph.of_relation(relation).n_edges:
                raise InputError("That relation has no links between different nodes.")
            with threads.single_blas():
                own = self._learn(graph, known, relation)
                if words := doubt(own):
                    progress.aside(f"For this relation: {words}")
                return ranker(own, relation)

        return ranker(state, None)

    def carry_over(self, graph: Graph, state: State) -> State | None:
        timeless = Plan(*state["plan"]).forecast and not _spans_time(graph)
        if timeless or len(state["kinds"]) != len(graph.relations or ()):
            return None
        return _stack.refitted(graph, state, self.seed)

    def for_audit(self, model: Model) -> Model:
        if not Plan(*model.state["plan"]).forecast:
            return model
        return replace(self, missing=_USUALLY_MISSING).fit(model.graph)

    def outlook(self, graph: Graph, state: State, scores: Floats, time: float | None) -> str:
        expected = expectation(graph, scores, float(state["missing"][0]), time)
        if doubt(state) and len(state["kinds"]) > 1:  # The list may be one relation's.
            return f"{expected} {doubt(state)} That is said of all relations together."
        return doubt(state) or expected

    def _learn(self, graph: Graph, known: Traits, relation: int | None) -> State:
        wanted = graph.of_relation(relation)
        effort = effort_for(self.effort, graph, wanted.n_edges)
        folds = self._later_folds(graph, effort, relation)
        effort = effort.for_forecast(graph.n_nodes) if folds else effort
        missing = 0.0 if folds else self.missing or _USUALLY_MISSING
        weight = wanted.links.weight if graph.weighted else np.ones(1)
        plan = Plan(
            effort.budget,
            effort.width,
            effort.communities,
            effort.topic_scales,
            effort.topic_fits,
            weights=int(weight.min() < weight.max()) * (1 + int(weight.min() < 0)),
            times=int(_spans_time(graph)),
            absences=int(len(graph.unknown) + len(graph.non_links) > 0),
            forecast=int(bool(folds)),
        )
        folds = folds or [
            partial(random_fold, graph, fold, self.seed, relation, chill=bool(known.spaces))
            for fold in range(effort.folds)
        ]
        state = {
            "plan": np.array(plan),
            "kinds": relation_kinds(graph, relation),
            "stack": _stack.chosen(wanted, len(folds)) if self.effort == "best" else _stack.none(),
            "candidates": np.array([effort.candidates]),
        }

        def describe(rest: Graph) -> Features:
            own = _stack.refitted(rest.of_relation(relation), state, self.seed)
            return self._features(rest, own, known, relation)

        examples, weights, start, cold = gather(
            folds, describe, effort.negatives, missing, self.seed
        )
        links = int(examples.labels.sum())
        if min(wanted.n_edges, links, len(start) - links) >= FEWEST_LINKS:
            bare = not graph.adjacency().degree.all()
            state |= learn(examples, start, cold, bare, effort, self.seed)
        # In the whole graph, only the missing links are left to be found.
        shift = np.log1p(-examples.labelled) if missing else 0.0
        state |= {"mixture": weights, "shift": np.array([shift]), "missing": np.array([missing])}
        return _stack.refitted(wanted, state, self.seed)

    def _later_folds(
        self, graph: Graph, effort: Effort, relation: int | None
    ) -> list[Callable[[], Fold]]:
        """Folds that forecast, or none if the graph's past has too few new links to learn from."""
        if self.missing is not None or not graph.timed:
            return []
        spans = periods(graph, min(effort.folds, FOLDS))
        folds = [later_fold(graph, start, end, relation) for start, end in spans]
        folds = [fold for fold in folds if len(fold.hidden) and fold.graph.n_edges]
        enough = sum(len(fold.hidden) for fold in folds) >= FEWEST_LINKS
        return [partial(folds.__getitem__, i) for i in range(len(folds) * enough)]

    def _features(
        self, graph: Graph, state: State, known: Traits, relation: int | None
    ) -> Features:
        plan = Plan(*map(int, state["plan"]))
        features = Features(graph, plan, known, state["kinds"], relation, self.seed)
        features.add(_stack.blocks(graph.of_relation(relation), state, self.seed))
        return features


def _spans_time(graph: Graph) -> bool:
    return graph.records.time is not None and bool(np.ptp(graph.records.time) > 0)

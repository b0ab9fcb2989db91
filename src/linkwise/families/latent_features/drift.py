"""The dynamic relational infinite feature model."""

import copy
import functools
from typing import Any, ClassVar, cast

import numpy as np
import polars as pl

from linkwise import progress
from linkwise.errors import InputError
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.families.latent_features._base import Layers, n_relations
from linkwise.families.latent_features._chain import Chain, WeightStep
from linkwise.families.latent_features._dynamics import DriftChain
from linkwise.families.latent_features._model import FeatureModel
from linkwise.families.latent_features._pairs import Pairs, layers
from linkwise.families.latent_features._periods import Periods
from linkwise.families.latent_features._sampled import Sampled
from linkwise.families.latent_features._samples import Samples, packed, unpacked
from linkwise.families.latent_features._scorer import FeatureScorer
from linkwise.graph import Graph
from linkwise.predictor import State, option
from linkwise.predictor.method import Tag
from linkwise.streams import generator

_FUTURES = 5
"""Drawn from each sample for a forecast."""
_SPARE_FEATURES = 4


class DRIFT(Sampled):
    """Latent features that switch on and off through time, to forecast the next period.

    Each feature of each node is a two-state Markov chain, and each period's links follow LFRM with
    the same weights (Foulds and others 2011). ``time=`` asks about any period, past or future.
    """

    name = "drift"
    tags: ClassVar[frozenset[Tag]] = Sampled.tags | {"times"}

    period: float | str | None = option(
        default=None,
        help="A length in the unit of the times, text such as 30d, or hour, day, week, month, "
        "quarter or year. By default the step between the times if they are few, else a twelfth "
        "of their span.",
        above=0,
    )

    def n_periods(self, graph: Graph) -> int:
        return Periods.of(graph, self.period).size

    def n_links(self, graph: Graph) -> int:
        return min(len(graph.records), super().n_links(graph) * self.n_periods(graph))

    def layers(self, graph: Graph) -> Layers:
        """A period without any record is a gap in the observations."""
        periods, records = Periods.of(graph, self.period), graph.records
        if records.time is None:
            progress.note("The graph has no times, so drift fits one period and forecasts nothing.")
            return super().layers(graph)
        period, count = periods.containing(records.time), periods.size
        labels = period if records.relation is None else records.relation * count + period
        found, seen = layers(graph, labels, n_relations(graph) * count), np.bincount(period)
        return [
            [found[relation * count + t] if seen[t] else None for t in range(count)]
            for relation in range(n_relations(graph))
        ]

    def chain(
        self, graph: Graph, pairs: Pairs, step: WeightStep, rng: np.random.Generator, codes: bool
    ) -> Chain:
        static = super().chain(graph, pairs, step, rng, codes)
        z, weights, k = static.z, static.weights, self.n_features(graph) + _SPARE_FEATURES
        spare = k - z.shape[1]
        z = np.hstack([z, rng.random((len(z), spare)) < 0.1])
        weights.matrix = np.pad(weights.matrix, ((0, 0), (0, spare), (0, spare)))
        return DriftChain(
            pairs, static.loss, z, weights, step, rng, k, self.alpha, static.learn_variances,
            self.n_periods(graph),
        )  # fmt: skip

    def scorer(self, graph: Graph, state: State) -> "DriftScorer":
        return DriftScorer(self, graph, state)

    def model(self, graph: Graph, state: State) -> "DriftModel":
        return DriftModel(self, graph, state)


class DriftScorer(FeatureScorer):
    """Scores the next period unless told, and gives the features of the last."""

    def __init__(self, method: DRIFT, graph: Graph, state: State) -> None:
        self._graph, self._parts, self._seed = graph, method.parts(graph, state), method.seed
        self.periods = Periods.of(graph, method.period)
        if any(p["features"].shape[1] != graph.n_nodes * self.periods.size for p in self._parts):
            raise InputError("The model's features do not fit its periods. Fit it again.")
        self.attributes = PairAttributes(graph, method.attributes, state)
        self.at = functools.lru_cache(4)(self._scorer_at)
        super().__init__(graph, self.at(self.periods.size - 1).fits, self.attributes)

    def given(self, relation: int | None, time: float | None) -> Any:
        if not self._graph.timed:
            return self.at(0).given(relation, time)
        period = self.periods.size if time is None else int(self.periods.containing(np.array(time)))
        if period < 0:
            raise InputError("drift cannot score a time before the period of the first link.")
        return self.at(period).given(relation, None)

    def pairs(self, sources: Any, targets: Any) -> Any:
        return self.given(None, None).pairs(sources, targets)

    def _scorer_at(self, period: int) -> FeatureScorer:
        n, width = self._graph.n_nodes, len(self.attributes.names)
        fits = [Samples(self._state_at(part, period), n, width) for part in self._parts]
        return FeatureScorer(self._graph, fits, self.attributes)

    def _state_at(self, part: State, period: int) -> State:
        count, words = self.periods.size, part["features"]
        owners = unpacked(words[-1], part["weights"].shape[-1]).sum(axis=0, dtype=np.int64)
        words = words.reshape(len(words), -1, count, words.shape[2])[:, :, min(period, count - 1)]
        if period < count:
            return part | {"features": words, "owners": owners}
        rng, futures = generator(self._seed, "forecast", period), []
        for last, (begin, stay) in zip(words, part["switching"].transpose(0, 2, 1), strict=True):
            memory = (stay - begin) ** (period - count + 1)
            usual = begin / np.maximum(1 - stay + begin, 1e-300)
            chances = usual + (unpacked(last, len(begin)) - usual) * memory
            futures += [packed(rng.random(chances.shape) < chances) for _ in range(_FUTURES)]
        repeated = {name: part[name].repeat(_FUTURES, axis=0) for name in ("weights", "linear")}
        return part | repeated | {"features": np.array(futures)}


class DriftModel(FeatureModel):
    def history(self) -> pl.DataFrame:
        """:meth:`memberships` in every period, with the column ``period``, which counts from 1."""
        scorer, then, tables = cast(DriftScorer, self.scorer), copy.copy(self), []
        for period in range(scorer.periods.size):
            then.scorer = scorer.at(period)
            tables.append(then.memberships().with_columns(period=period + 1))
        return pl.concat(tables)

"""A fitted ``auto``: it retrieves candidates by a walk, and ranks them by what it learned."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import final

import numpy as np
from scipy.special import expit

from linkwise.arrays import Floats, Nodes, Singles
from linkwise.errors import InputError, OptionError
from linkwise.families.learned._balance import Balance
from linkwise.families.learned._checking import STRAIGHT, bent
from linkwise.families.learned._features import Features
from linkwise.families.learned._features.links import ABSENT
from linkwise.families.learned._network import Network
from linkwise.families.learned._retrieval import Retriever
from linkwise.families.learned._trees import Trees
from linkwise.graph.records import among_keys, pair_keys
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer, State
from linkwise.sampling.folds import horizon
from linkwise.sampling.training import MODELS

_UNIFORM = MODELS.index("uniform")
_RULED_OUT = -800.0
"""Log-odds whose chance rounds to 0."""


@final
class Ranker(Scorer):
    pairs_per_chunk = 1 << 15

    def __init__(
        self, features: Features, state: State, for_relation: Callable[[int], "Ranker"]
    ) -> None:
        self._features, self._for_relation = features, for_relation
        self._by_relation: dict[int, Ranker] = {}
        self._mixture, self._shift = state["mixture"], float(state["shift"][0])
        missing = float(state["missing"][0])
        self._learners: list[tuple[float, Network | Trees]] = []
        self._bend = state.get("bend", STRAIGHT)
        if "shares" in state:
            width, shares = len(features.names), state["shares"]
            self._learners = [(shares[0], Network(state, width)), (shares[1], Trees(state, width))]
        self._candidates = int(state["candidates"][0])
        if not (self._mixture[_UNIFORM] > 0 and self._candidates > 0 and 0 <= missing < 1):
            raise InputError("The model's settings are damaged.")
        self.sources_per_chunk = 1 + 2 * self.pairs_per_chunk // self._candidates
        self._horizons = 1.0
        graph = features.graph
        self._unknown, self._absent = (
            pair_keys(pairs.source, pairs.target) for pairs in (graph.unknown, graph.non_links)
        )
        self._unobserved = -np.log(missing or 1)  # Of a pair never observed, every link is missing.
        self._balance = Balance(features, lambda rows: self._log_odds(self._learned(rows)), missing)
        self._shift += self._balance.level

    def prepare_lists(self) -> None:
        _ = self._retriever

    @cached_property
    def _retriever(self) -> Retriever:
        return Retriever(self._features, self._mixture, self._candidates, self.pairs)

    def given(self, relation: int | None, time: float | None) -> "Ranker | None":
        ranker: Ranker = self
        if relation is not None:
            if relation not in self._by_relation:
                self._by_relation[relation] = self._for_relation(relation)
            ranker = self._by_relation[relation]
        if time is None:
            return ranker
        if not ranker._features.plan.forecast:
            return None
        now, length = horizon(self._features.graph)
        if time <= now:
            raise OptionError("auto forecasts from the latest link on. Ask about a later time.")
        ranker.prepare_lists()
        ranker = copy.copy(ranker)
        ranker._horizons = (time - now) / length
        return ranker

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        log_odds = self._known(sources, targets)
        for which, rows in self._features.batches(sources, targets):
            parts = self._balance.parts(sources[which], targets[which], rows)
            log_odds[which] += sum((own for _, own in parts), self._log_odds(self._learned(rows)))
        return expit(log_odds)

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        counts, targets, _ = self._retriever.retrieve(sources, k, mask)
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))

    def reasons(self, sources: Nodes, targets: Nodes) -> dict[str, Floats]:
        features, floor = self._features, self._mixture[_UNIFORM]
        rows = features.of(sources, targets)
        base = np.full(len(rows), np.log(floor))
        parts = {reason: np.zeros(len(rows)) for reason in [*features.reasons, ABSENT]}
        for share, learner in self._learners:
            resting, moved = learner.contributions(rows)
            base += share * resting
            for reason, own in zip(features.reasons, moved.T, strict=True):
                parts[reason] += share * own
        # The simple models share the blend's rise above the uniform one by their own odds.
        odds = np.delete(features.affinities(rows) * self._mixture, _UNIFORM, axis=1)
        total = odds.sum(axis=1)
        rise = np.log1p(total / floor) / np.where(total > 0, total, 1)
        for reason, own in zip(features.model_reasons(), odds.T, strict=True):
            parts[reason] += own * rise
        # Calibration stretches all the parts of a pair alike.
        rise = sum(parts.values())
        stretch = (self._log_odds(base + rise) - self._log_odds(base)) / np.where(rise, rise, 1)
        parts = {reason: own * stretch for reason, own in parts.items()}
        for reason, own in self._balance.parts(sources, targets, rows):
            parts[reason] += own
        parts[ABSENT] += self._known(sources, targets)
        return {"base": self._log_odds(base)} | parts

    def _learned(self, rows: Singles) -> Floats:
        start = np.log((self._features.affinities(rows) * self._mixture).sum(axis=1))
        return start + sum(share * learner.predict(rows) for share, learner in self._learners)

    def _known(self, sources: Nodes, targets: Nodes) -> Floats:
        """What it adds to the log-odds that a pair was never observed, or is known to be absent."""
        if not self._features.graph.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        keys = pair_keys(sources, targets)
        unknown, absent = among_keys(keys, self._unknown), among_keys(keys, self._absent)
        return self._unobserved * unknown + _RULED_OUT * absent

    def _log_odds(self, learned: Floats) -> Floats:
        """Calibrated, and for the length of time asked, over which links come at a steady rate."""
        log_odds = bent(learned, self._bend) + self._shift
        if self._horizons == 1:
            return log_odds
        expected = np.maximum(np.logaddexp(0, log_odds) * self._horizons, 1e-300)
        return expected + np.log(-np.expm1(-expected))

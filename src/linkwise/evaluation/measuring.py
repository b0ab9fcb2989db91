"""One entrant on one split: every metric, as the values whose mean it is."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats
from linkwise.errors import LinkwiseError, OptionError, did_you_mean
from linkwise.evaluation.all_non_links import Ranking, rank_all
from linkwise.evaluation.entrants import Entrant
from linkwise.evaluation.exchange import fitted_for
from linkwise.evaluation.protocol import Protocol, Trial
from linkwise.metrics import Standing, calibration_curve
from linkwise.metrics.calibration import Calibration
from linkwise.sampling.splits import Split, joined


class Yardstick(NamedTuple):
    """How the answers are measured."""

    k: int
    lists: bool
    """Whether to rank all non-links for the list metrics even when negatives are sampled."""
    exact: bool

    def metrics(self) -> list[str]:
        k = self.k
        of_lists = [f"ndcg@{k}", f"recall@{k}", f"precision@{k}", "precision@n", "lift"]
        return [*of_lists, "average_precision", "auc", "mrr", f"hits@{k}", "calibration_error"]

    def named(self, metric: str) -> str:
        """A metric by which methods can be ranked; the ``@k`` may be left off."""
        known = self.metrics()[:-1]
        for name in (metric, f"{metric}@{self.k}"):
            if (plain := name.lower().replace("-", "_").replace("@k", f"@{self.k}")) in known:
                return plain
        raise OptionError(
            f"Cannot rank by {metric!r}.{did_you_mean(metric, known)} "
            f"Choose from: {', '.join(known)}."
        )


@dataclass(frozen=True, eq=False)
class Run:
    entrant: Entrant
    """With the options that a search chose."""
    values: dict[str, Floats]
    """By metric, a value for each link or list. They line up between the runs of one split."""
    overall: Standing
    """The test links among the negatives."""
    ranking: Ranking | None
    calibration: Calibration | None
    scores: Floats | None
    """Of the test links and then the negatives, if those were drawn or given."""
    seconds: float

    def units(self, metric: str) -> Floats:
        """A value per link or list, with the metric as their mean and its error in their spread.

        A link's precision rests on the links and the drawn negatives above it, so the spread of
        precisions says too little. These are the jackknife's values, with the negatives dealt out
        among the links.
        """
        values, overall = self.values[metric], self.overall
        pulls = {"average_precision": overall.precision_pulls, "auc": overall.auc_pulls}.get(metric)
        if pulls is None:
            return values
        n = len(values)
        units, others = pulls(np.empty(0) if self.scores is None else self.scores[n:])
        if len(others):
            units = units + np.bincount(np.arange(len(others)) % n, others - others.mean(), n)
        return units - units.mean() + values.mean()


def run(entrant: Entrant, trial: Trial, protocol: Protocol, yardstick: Yardstick) -> Run:
    started = time.perf_counter()
    split, negatives, _ = trial
    if entrant.grid:
        entrant = _searched(entrant, split, protocol.inner(), yardstick)
    fitted, k = fitted_for(entrant, trial, yardstick.lists, yardstick.exact), yardstick.k

    scores = ranking = None
    if negatives is None:
        positives = fitted.score(split.test)
        ranking = rank_all(fitted, split, positives, k, yardstick.exact)
        overall, per_link = ranking.overall, ranking.by_node
    else:
        scores = fitted.score(joined(split.test, negatives.pairs))
        positives, others = np.split(scores, [len(split.test)])
        overall = per_link = Standing.of(positives, others)
        if negatives.owners is not None:
            per_link = Standing.of(positives, others, (np.arange(len(positives)), negatives.owners))
        if yardstick.lists and fitted.any_pair and len(split.non_links):
            ranking = rank_all(fitted, split, positives, k, yardstick.exact)

    values = {
        "average_precision": overall.precision(),
        "auc": overall.auc(),
        "mrr": per_link.reciprocal_rank(),
        f"hits@{k}": per_link.hits(k),
    }
    calibration = None
    if ranking is not None:
        values |= _list_metrics(ranking, k)
        if fitted.model is not None and "probabilities" in fitted.model.method.tags:
            calibration = _calibration(ranking)
            gaps = np.abs(calibration.predicted - calibration.observed)
            values["calibration_error"] = np.average(gaps, weights=calibration.pairs, keepdims=True)
    seconds = time.perf_counter() - started
    return Run(entrant, values, overall, ranking, calibration, scores, seconds)


def _list_metrics(ranking: Ranking, k: int) -> dict[str, Floats]:
    overall, by_node = ranking.overall, ranking.by_node
    n = len(overall.scores)
    among_best = overall.recall(n)
    return {
        f"ndcg@{k}": by_node.ndcg(k),
        f"recall@{k}": by_node.recall(k),
        f"precision@{k}": by_node.precision_at(k),
        "precision@n": among_best,
        "lift": among_best * (n + overall.negatives) / n,
    }


def _calibration(ranking: Ranking) -> Calibration:
    """Of the n best pairs. Over all pairs, the countless near-zeros would hide any error."""
    overall, others = ranking.overall, ranking.best_non_links
    n = len(overall.scores)
    links = overall.recall(n)
    weights = np.r_[links, np.clip(n - links.sum() - np.arange(len(others)), 0, 1)]
    labels, scores = np.arange(len(weights)) < n, np.r_[overall.scores, others].clip(0, 1)
    return calibration_curve(labels, scores, weights=weights)


def _searched(entrant: Entrant, outer: Split, inner: Protocol, yardstick: Yardstick) -> Entrant:
    """The variant that makes the best lists on a split of the training graph."""
    trial, quality, refusals = inner.trials(outer.train)[0], {}, []
    for variant in entrant.variants():
        try:
            values = run(variant, trial, inner, yardstick).values
            quality[variant] = values[f"ndcg@{yardstick.k}"].mean()
        except LinkwiseError as error:
            refusals.append(error)
    if not quality:
        raise refusals[0]
    return max(quality, key=quality.__getitem__)

"""What an evaluation found."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError, UnsupportedError, did_you_mean
from linkwise.evaluation import breakdowns, exchange, wording
from linkwise.evaluation.measuring import Run, Yardstick
from linkwise.evaluation.protocol import Protocol, Trial
from linkwise.graph import Graph
from linkwise.metrics.uncertainty import CONFIDENCE, Estimate, estimate
from linkwise.predictor import Method, Model
from linkwise.sampling.splits import joined

_BOUNDS = {"low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of ``evaluate``. Its tables are Polars frames, best method first."""

    graph: Graph
    protocol: Protocol
    yardstick: Yardstick
    trials: list[Trial]
    runs: dict[str, list[Run]]
    """By method, one for each trial."""
    failures: dict[str, str]
    """By method, why it has no figures."""
    asked_metric: str | None = None

    @cached_property
    def metric(self) -> str:
        """The column that ranks the methods: one of list quality, if every method has it."""
        negatives = self.trials[0].negatives
        per_link = negatives is not None and negatives.owners is not None
        usual = "precision@n" if self.protocol.split == "core" else f"ndcg@{self.yardstick.k}"
        choices = [self.asked_metric, "mrr" if per_link else usual, "average_precision"]
        return next(
            name
            for name in choices
            if name and all(name in runs[0].values for runs in self.runs.values())
        )

    @cached_property
    def methods(self) -> list[str]:
        """The methods that ran, best first."""
        return sorted(self.runs, key=lambda name: -self._means(name, self.metric).mean())

    @property
    def winner(self) -> str | None:
        return self.methods[0] if self.methods else None

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per method and a column per metric: the mean over the splits."""
        rows: list[dict[str, Any]] = [
            {"method": name, "seconds": np.median([run.seconds for run in self.runs[name]])}
            | {metric: self._means(name, metric).mean() for metric in self.runs[name][0].values}
            | {"note": wording.note(self, name)}
            for name in self.methods
        ]
        rows += [{"method": name, "note": why} for name, why in self.failures.items()]
        numbers = dict.fromkeys([*self.yardstick.metrics(), "seconds"], pl.Float64)
        return pl.DataFrame(rows, {"method": pl.String, **numbers, "note": pl.String})

    @cached_property
    def by_split(self) -> pl.DataFrame:
        """Like :attr:`table`, with a row for each method and split."""
        rows = [
            {"method": name, "split": number, "seconds": run.seconds}
            | {metric: values.mean() for metric, values in run.values.items()}
            for name in self.methods
            for number, run in enumerate(self.runs[name])
        ]
        numbers = dict.fromkeys([*self.yardstick.metrics(), "seconds"], pl.Float64)
        return pl.DataFrame(rows, {"method": pl.String, "split": pl.Int64, **numbers})

    @cached_property
    def intervals(self) -> pl.DataFrame:
        """95% intervals: method, metric, mean, low, high.

        They come from the spread between splits or, with one split, between its links or lists.
        """
        rows = []
        for name in self.methods:
            for metric in filter(self.runs[name][0].values.__contains__, self.yardstick.metrics()):
                mean, low, high, _ = self._estimate(self._units(name, metric))
                most = np.inf if metric == "lift" else 1.0
                rows.append((name, metric, mean, low and max(low, 0.0), high and min(high, most)))
        schema = {"method": pl.String, "metric": pl.String, "mean": pl.Float64, **_BOUNDS}
        return pl.DataFrame(rows, schema, orient="row")

    @cached_property
    def comparison(self) -> pl.DataFrame:
        """The winner's paired lead over each other method: lead, low, high, p_value, real."""
        rows = []
        for name in self.methods[1:]:
            best, other = (self._units(each, self.metric) for each in (self.methods[0], name))
            lead = self._estimate(best - other)
            rows.append((name, *lead, lead.p_value is not None and lead.p_value < 1 - CONFIDENCE))
        schema = {"method": pl.String, "lead": pl.Float64, **_BOUNDS, "p_value": pl.Float64}
        return pl.DataFrame(rows, schema | {"real": pl.Boolean}, orient="row")

    @cached_property
    def by_degree(self) -> pl.DataFrame:
        """The share of test links found, by the training degree of their node."""
        return breakdowns.by_degree(self)

    @cached_property
    def by_distance(self) -> pl.DataFrame:
        """The share of test links found, by the distance between their ends in training."""
        return breakdowns.by_distance(self)

    def summary(self) -> str:
        """The answer, in plain words."""
        return " ".join(wording.verdict(self))

    def describe(self) -> dict[str, str]:
        """The exact protocol."""
        return wording.protocol(self)

    def scored(self, method: str | None = None, split: int = 0) -> pl.DataFrame:
        """A split's test links and negatives: source, target, label, score.

        All non-links are never stored, so for those the method is fitted and asked again.
        """
        run = self._run(method, split)
        trial = self.trials[split]
        pairs, scores = joined(trial.split.test, exchange.non_links(trial)), run.scores
        if scores is None:
            scores = exchange.fitted_for(run.entrant, trial, True, True).score(pairs)
        labels = (np.arange(len(pairs)) < len(trial.split.test)).astype(np.int8)
        return trial.split.frame(pairs).with_columns(label=labels, score=scores)

    def arrays(self, method: str | None = None, split: int = 0) -> tuple[Array, Floats]:
        """The labels and the scores of :meth:`scored`."""
        frame = self.scored(method, split)
        return frame["label"].to_numpy(), frame["score"].to_numpy()

    def fit(self, method: str | None = None) -> Model:
        """A method, by default the winner, fitted to the whole graph with the options it won by."""
        entrant = self._run(method, 0).entrant
        if not isinstance(entrant.scorer, Method):
            raise UnsupportedError("Only a built-in method gives a model. Name one.")
        return entrant.model(self.graph, entrant.scorer)

    def plot(self, kind: str = "leaderboard") -> Any:
        """A Matplotlib figure.

        The kinds are leaderboard, roc, precision-recall, calibration, degree and distance.
        """
        from linkwise.report.plots import plot

        return plot(self, kind)

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write the report: one file that needs no network."""
        from linkwise.report.page import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=200):
            return f"{self.summary()}\n{self.table}"

    def _repr_html_(self) -> str:
        from linkwise.report.page import notebook_view

        return notebook_view(self)

    def _run(self, method: str | None, split: int) -> Run:
        name = method or self.winner or next(iter(self.failures))
        if name in self.failures:
            raise UnsupportedError(f"{name} has no results: {self.failures[name]}")
        if name not in self.runs:
            raise OptionError(f"{name!r} was not evaluated.{did_you_mean(name, self.runs)}")
        if split not in range(len(self.trials)):
            raise OptionError(f"The splits are numbered 0 to {len(self.trials) - 1}, not {split}.")
        return self.runs[name][split]

    def _means(self, method: str, metric: str) -> Floats:
        return np.array([run.values[metric].mean() for run in self.runs[method]])

    def _units(self, method: str, metric: str) -> Floats:
        runs = self.runs[method]
        return self._means(method, metric) if len(runs) > 1 else runs[0].units(metric)

    def _estimate(self, units: Floats) -> Estimate:
        split = self.trials[0].split
        return estimate(units, len(split.test) / split.train.n_edges * (len(self.trials) > 1))

"""Where methods succeed: by the degree of a link's node, and by the distance that it spans."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from linkwise.arrays import Array, Offsets
from linkwise.evaluation.protocol import Trial
from linkwise.families import registry
from linkwise.graph.records import Records

if TYPE_CHECKING:
    from linkwise.evaluation.result import Evaluation

_FAR = 5


def found_metric(result: "Evaluation") -> str:
    """What it means for a link to be found: to be in the top k of a list that every method has."""
    recall = f"recall@{result.yardstick.k}"
    listed = all(recall in runs[0].values for runs in result.runs.values())
    return recall if listed else f"hits@{result.yardstick.k}"


def by_degree(result: "Evaluation") -> pl.DataFrame:
    def doublings(trial: Trial) -> Offsets:
        split = trial.split
        return np.frexp(split.train.adjacency().degree[split.non_links.listers(split.test)])[1]

    def name(group: int) -> str:
        return str(group) if group < 2 else f"{2 ** (group - 1)}-{2**group - 1}"

    return _grouped(result, "degree", doublings, name)


def by_distance(result: "Evaluation") -> pl.DataFrame:
    def steps(trial: Trial) -> Offsets:
        train, test = trial.split.train, trial.split.test
        links = Records(train.links.source, train.links.target).sorted(False)
        plain = train.replace(directed=False, records=links, relations=None)
        model = registry.create("shortest-path", {}).fit(plain)
        distance = -model.score_positions(test.source, test.target)
        reached = -distance > model.scorer.floor
        return np.where(reached, np.minimum(distance, _FAR), _FAR + 1).astype(np.int64)

    def name(group: int) -> str:
        return {_FAR: f"{_FAR}+", _FAR + 1: "no path"}.get(group, str(group))

    return _grouped(result, "distance", steps, name)


def _grouped(
    result: "Evaluation",
    column: str,
    groups_of: Callable[[Trial], Array],
    name: Callable[[int], str],
) -> pl.DataFrame:
    """Pools the splits. A link on the lists of both its ends counts half on each."""
    metric, trials = found_metric(result), result.trials
    ends = 1 + trials[0].split.non_links.two_way
    sizes = [ends * len(trial.split.test) for trial in trials]
    groups = np.concatenate(list(map(np.resize, map(groups_of, trials), sizes)))
    counts = np.bincount(groups)
    rows = []
    for method in result.methods:
        values = (run.values[metric] for run in result.runs[method])
        found = np.bincount(groups, np.concatenate(list(map(np.resize, values, sizes))))
        rows += [
            (method, name(group), counts[group] / ends, found[group] / counts[group])
            for group in np.flatnonzero(counts).tolist()
        ]
    schema = {"method": pl.String, column: pl.String, "links": pl.Float64, metric: pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")

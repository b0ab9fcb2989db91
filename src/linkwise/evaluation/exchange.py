"""A split's pairs on their way to a user's function or another program, and the scores back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from linkwise.arrays import Floats, run_starts
from linkwise.errors import InputError, UnsupportedError
from linkwise.evaluation.entrants import Entrant, Fitted
from linkwise.evaluation.pair_tables import RIVAL_OF, find_pairs, located, pair_table
from linkwise.evaluation.protocol import Trial
from linkwise.graph import Graph
from linkwise.graph.labels import MISSING
from linkwise.graph.records import Records
from linkwise.predictor import Method
from linkwise.sampling.splits import joined
from linkwise.text import count

TABLES = ("train", "test", "negatives", "pairs", "nodes")
_MOST_LISTED = 20_000_000
_MOST_FOR_FUNCTIONS = 4_000_000


def tables(trial: Trial) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each of ``TABLES``. ``pairs`` holds the test links and the negatives, mixed."""
    split, negatives, _ = trial
    train, others = split.train, non_links(trial)
    yield "train", train.to_frame()
    yield "test", split.frame()
    rows = split.frame(others)
    if negatives is not None and negatives.owners is not None:
        owners = split.frame(split.test.take(negatives.owners))
        rows = rows.hstack(owners.rename(dict(zip(owners.columns, RIVAL_OF, strict=True))))
    yield "negatives", rows
    yield "pairs", split.frame(_asked(trial))
    yield "nodes", _node_table(train)


def non_links(trial: Trial) -> Records:
    """Every pair that the test links are ranked against."""
    split, negatives, _ = trial
    if negatives is not None:
        return negatives.pairs
    if split.n_non_links > _MOST_LISTED:
        raise UnsupportedError(
            f"The {split.n_non_links:,} non-links are too many to list. Choose sampled negatives."
        )
    return split.pool or split.non_links.take(np.arange(split.n_non_links))


def fitted_for(entrant: Entrant, trial: Trial, lists: bool, exact: bool) -> Fitted:
    """A user's scorer is asked once, about all the pairs in the order of their ends.

    So it may train or rescale within the call, and a pair's place cannot give its answer away.
    """
    split, negatives, _ = trial
    if isinstance(entrant.scorer, Method | Fitted):
        return entrant.fit(split.train, trial.hidden)
    whole = (lists or negatives is None) and (exact or split.n_non_links <= _MOST_FOR_FUNCTIONS)
    if negatives is None and not whole:
        raise UnsupportedError(
            f"It would have to score {split.n_non_links:,} pairs. Choose sampled negatives."
        )
    asked = _asked(trial, Trial(split, None)) if whole and negatives else _asked(trial)
    return _looking_up(split.train, asked, entrant.fit(split.train).score(asked), whole)


def outside_scores(data: Any, trial: Trial) -> Fitted:
    """Scores from a file or frame of source, target and score, which must cover the trial."""
    graph, asked = trial.split.train, _asked(trial)
    where = str(data) if isinstance(data, str | Path) else "The table of scores"
    table = pair_table(data, graph, scored=True)
    listed, scores = located(graph, table), table["score"].to_numpy()
    if asked.relation is not None and graph.relations is not None:
        kinds = graph.relations.find(table["relation"]) if "relation" in table else None
        if kinds is None or (kinds == MISSING).any():
            raise InputError(f"{where} needs the column 'relation', as in the pairs to score.")
        listed = Records(listed.source, listed.target, kinds)

    if len(absent := np.flatnonzero(find_pairs(graph, listed, asked) == MISSING)):
        raise InputError(
            f"{where} has no score for {count(len(absent), 'pair')} of {len(asked):,}, such as "
            f"{trial.split.frame(asked.take(absent[:1])).row(0)!r}. Score every row of pairs.csv, "
            "and evaluate with the folder or the options that 'linkwise split' was given."
        )
    # A pair that comes twice, perhaps once in each direction, gets its mean in any row order.
    first = find_pairs(graph, listed, listed)
    means = np.bincount(first, scores) / np.maximum(np.bincount(first), 1)
    return _looking_up(graph, listed, means, trial.negatives is None)


def _looking_up(graph: Graph, listed: Records, scores: Floats, whole: bool) -> Fitted:
    return Fitted(lambda pairs: scores[find_pairs(graph, listed, pairs)], None, whole)


def _asked(*trials: Trial) -> Records:
    """The distinct test links and negatives of trials that share a split, sorted."""
    split = trials[0].split
    pairs = joined(split.test, *map(non_links, trials)).sorted(split.train.directed)
    return pairs.take(run_starts(*pairs.columns().values()))


def _node_table(graph: Graph) -> pl.DataFrame:
    index = graph.index
    nodes = index.left.series.rename("node").to_frame()
    if index.right is not None:
        sides = {"left": index.left.series, "right": index.right.series}
        parts = [pl.DataFrame({"node": sides[side], "side": side}) for side in sides]
        nodes = pl.concat(parts, how="vertical_relaxed")
    if graph.attributes is None:
        return nodes
    return nodes.hstack(graph.attributes.drop(nodes.columns, strict=False))

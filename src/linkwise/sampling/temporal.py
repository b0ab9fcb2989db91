"""Splits by time, with the Core of Liben-Nowell and Kleinberg (2007)."""

import dataclasses
import datetime
from typing import Any

import numpy as np

from linkwise.arrays import Floats
from linkwise.errors import InputError
from linkwise.graph import Graph
from linkwise.graph.labels import Labels
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Records
from linkwise.graph.times import moment
from linkwise.sampling.splits import Split, checked_share
from linkwise.text import count

_EPOCH = datetime.datetime(1970, 1, 1)


def temporal_split(
    graph: Graph,
    share: float = 0.2,
    *,
    cut: Any = None,
    start: Any = None,
    end: Any = None,
    k_train: int = 1,
    k_test: int = 0,
    distant: bool = False,
) -> Split:
    """Learn from the rows before ``cut``, and find the links that are new from then on.

    Args:
        share: Without a ``cut``, the share of the rows that come after it.
        start, end: Rows before ``start``, or at or after ``end``, are left out. Times are numbers,
            dates, or ISO 8601 text.
        k_train, k_test: Only pairs of nodes with at least this many neighbours in the training
            and in the test period are ranked: the Core.
        distant: Leave out the pairs that have a common neighbour in the training period.
    """
    times = graph.records.time
    if times is None:
        raise InputError(
            "A temporal split needs times, and the graph has none. Name their column with "
            "'time', or use a random split."
        )
    first = -np.inf if start is None else moment(graph, start, "start")
    last = np.inf if end is None else moment(graph, end, "end")
    within = (times >= first) & (times < last)
    if not within.any():
        raise InputError(f"No link lies between the start and the end. {_span(graph, times)}")
    at = _cut_at_share(times[within], share) if cut is None else moment(graph, cut, "cut")
    before, after = within & (times < at), within & (times >= at)
    if not before.any() or not after.any():
        raise InputError(
            f"No link comes {'at or after' if before.any() else 'before'} the cut at "
            f"{written(graph, at)}. {_span(graph, times[within])}"
        )

    train, later = graph.keep_records(before), graph.keep_records(after)
    core = (train.adjacency().degree >= k_train) & (later.adjacency().degree >= k_test)
    links = Records(later.links.source, later.links.target)
    new = links.take(~train.adjacency("out").contains(links.source, links.target))
    test = new.take(core[new.source] & core[new.target])
    words = (
        f"Training on {count(train.n_edges, 'link')} before {written(graph, at)}; "
        f"{count(len(new), 'link')} new from then on, {len(test):,} of them among the "
        f"{count(int(core.sum()), 'node')} with at least {count(k_train, 'neighbour')} before"
        f"{f' and {k_test} after' if k_test else ''}."
    )
    near = None
    if distant:
        nodes = np.flatnonzero(core).astype(np.int32)
        rows = train.adjacency().to_scipy()[nodes]
        near = Records(*(nodes[ends] for ends in (rows @ rows.T).nonzero()))
        test = test.take(
            ~train.pair_lists(near.source, near.target).contains(test.source, test.target)
        )
        words += f" Pairs with a common neighbour are left out, which leaves {len(test):,}."
    return Split(train, test, words, eligible=core, excluded=near)


def without_later_nodes(split: Split) -> Split:
    """The split renumbered without the nodes that only the test period knows, unless it ranks them.

    The training graph is then just what a user would have had at the cut.
    """
    train, eligible = split.train, split.non_links.eligible
    kept = eligible | (train.adjacency().degree + train.loops > 0)
    if kept.all():
        return split
    numbers = (np.cumsum(kept) - 1).astype(np.int32)

    def moved(rows: Records) -> Records:
        rows = rows.take(kept[rows.source] & kept[rows.target])
        return dataclasses.replace(rows, source=numbers[rows.source], target=numbers[rows.target])

    sides = zip((train.index.left, train.index.right), np.split(kept, [train.n_left]), strict=True)
    left, *right = (Labels(side.take(np.flatnonzero(keep))) for side, keep in sides if side)
    train = train.replace(
        index=NodeIndex(left, *right),
        attributes=None if train.attributes is None else train.attributes.filter(kept),
        features=None if train.features is None else train.features[kept],
        **{name: moved(getattr(train, name)) for name in ("records", "unknown", "non_links")},
    )
    excluded = None if split.excluded is None else moved(split.excluded)
    return Split(train, moved(split.test), split.description, eligible[kept], excluded)


def _cut_at_share(times: Floats, share: float) -> float:
    """Rows of one moment stay together, on the side that comes closer to the share."""
    moments, earlier = np.unique(np.sort(times), return_index=True)
    gaps = np.abs(earlier - (1 - checked_share(share)) * len(times))
    return float(moments[1 + gaps[1:].argmin() if len(moments) > 1 else 0])


def written(graph: Graph, time: float) -> str:
    """A time as the user would write it."""
    if graph.dated and -6e10 < time < 2.5e11:  # the years that Python can write
        return str(_EPOCH + datetime.timedelta(seconds=time)).removesuffix(" 00:00:00")
    return f"{time:.15g}"


def _span(graph: Graph, times: Floats) -> str:
    first, last = written(graph, times.min()), written(graph, times.max())
    if first == last:
        return f"Every link has the time {first}, so use a random split."
    return f"The times run from {first} to {last}: choose one in between."

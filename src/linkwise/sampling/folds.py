"""Hiding links from a learner's own graph, so that it has something to find."""

from dataclasses import dataclass

import numpy as np

from linkwise.arrays import Floats
from linkwise.graph import Adjacency, Graph
from linkwise.graph.records import Records
from linkwise.streams import generator

FOLDS = 10
HORIZON = 0.25
"""A forecast is for the time in which the rows grow by this share."""

_ENOUGH_LINKS = 20_000
_CUTS = (0.8, 0.9, 0.7, 0.85, 0.75, 0.95, 0.65, 0.6, 0.55, 0.5)
"""Shares of the rows to forecast from, the most telling first."""
_CHILLED = 0.01
_ENOUGH_LEAVES = 0.05


@dataclass(frozen=True)
class Fold:
    graph: Graph
    """What features may be computed from. It holds none of the hidden links."""
    hidden: Records
    taken: Adjacency
    """The pairs that are no examples of a non-link: links, and pairs never observed."""
    share: float
    """The share of the links that were hidden at random."""
    exposure: Floats
    """A factor per node. Their product says how many times more of a pair's kind of link are
    hidden than ``share`` or ``HORIZON`` would have it. A node with 0 takes no part."""


def fold_count(links: int, enough: int = _ENOUGH_LINKS) -> int:
    """How many of the folds hide enough links to learn from: all on a small graph."""
    return int(np.clip(round(FOLDS * enough / links), 1, min(FOLDS, links)))


def random_fold(
    graph: Graph, fold: int, seed: int, relation: int | None = None, chill: bool = False
) -> Fold:
    """Hide a tenth of the links, or of one relation's. Ten folds in a row hide each once.

    With ``chill`` a few nodes lose all their links, unless many do so by chance. They show what
    links a node that has none is likely to lack.
    """
    wanted, rounds = graph.of_relation(relation), divmod(fold, FOLDS)
    links, degree = Records(wanted.links.source, wanted.links.target), wanted.adjacency().degree
    hide = np.zeros(len(links) + 1, np.bool_)  # the last entry serves loops
    hide[generator(seed, "folds", rounds[0]).permutation(len(links))[rounds[1] :: FOLDS]] = True
    share, exposure = hide.sum() / len(links), np.ones(graph.n_nodes)
    if chill and np.mean(degree == 1) < _ENOUGH_LEAVES:
        chilled = (generator(seed, "chill", fold).random(graph.n_nodes) < _CHILLED) & (degree > 0)
        hide[:-1] |= chilled[links.source] | chilled[links.target]
        exposure[chilled] = degree[degree > 0].mean()
    keep = np.ones(len(graph.records), np.bool_)
    keep[graph.records.in_relation(relation)] = ~hide[wanted.links.of_records()]
    return Fold(graph.keep_records(keep), links.take(hide[:-1]), _taken(wanted), share, exposure)


def whole_fold(graph: Graph, relation: int | None = None) -> Fold:
    """Hide nothing. What is left to draw are the observed pairs that may yet be links."""
    absent, none = graph.non_links, np.empty(0, np.int32)
    taken = _taken(graph.of_relation(relation))
    taken += graph.pair_lists(absent.source, absent.target)
    return Fold(graph, Records(none, none), taken, 0.0, np.ones(graph.n_nodes))


def periods(graph: Graph, most: int) -> list[tuple[float, float]]:
    """Up to ``most`` spans of time, each about a horizon long, or as long as the rows go."""
    assert graph.records.time is not None
    times = np.sort(graph.records.time)
    moments, before = np.unique(times, return_index=True)
    moments, before = np.append(moments, np.inf), np.append(before, len(times))
    spans = {}
    for share in _CUTS if len(moments) > 2 else ():
        first = 1 + np.abs(before[1:-1] - share * len(times)).argmin()
        last = first + 1 + np.abs(before[first + 1 :] - (1 + HORIZON) * before[first]).argmin()
        spans[float(moments[first])] = float(moments[last])
    return list(spans.items())[:most]


def horizon(graph: Graph) -> tuple[float, float]:
    """The latest time, and how long the rows take to grow by ``HORIZON`` at the latest pace."""
    assert graph.records.time is not None
    moments, counts = np.unique(graph.records.time, return_counts=True)
    shares = np.cumsum(counts) / counts.sum()
    first = np.abs(shares[:-1] - (1 - HORIZON)).argmin()
    return moments[-1], (moments[-1] - moments[first]) * HORIZON / (1 - shares[first])


def later_fold(graph: Graph, start: float, end: float, relation: int | None = None) -> Fold:
    """Hide all from ``start`` on, and ask for the links that are new before ``end``."""
    times, rows = graph.records.time, graph.records.in_relation(relation)
    assert times is not None
    past, through = graph.keep_records(times < start), graph.keep_records(rows & (times < end))
    links = Records(through.links.source, through.links.target)
    new = ~past.of_relation(relation).adjacency("out").contains(links.source, links.target)
    growth = np.count_nonzero(times < end) / len(past.records) - 1
    # Nodes that are yet to come take part only if the graph itself lists some such.
    present = (past.adjacency().degree > 0) | (graph.adjacency().degree + graph.loops == 0).any()
    hidden = links.take(new & present[links.source] & present[links.target])
    return Fold(past, hidden, _taken(through), 0.0, present * np.sqrt(growth / HORIZON))


def _taken(graph: Graph) -> Adjacency:
    known, unknown = graph.adjacency("out"), graph.unknown
    return known + graph.pair_lists(unknown.source, unknown.target) if len(unknown) else known

"""What a supervised random walk knows about each arc."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes
from linkwise.families._arcs import inverse
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.graph import Graph

_MOST_RELATIONS = 16
_RECENT = 0.05
"""Activity fades over this share of the graph's span of time."""
_JUST_NOW = 1e-3


def arc_features(graph: Graph) -> Iterator[tuple[str, Array]]:
    """Named columns with a row per entry of ``graph.adjacency("out")``, from tail to head.

    The names depend only on which kinds of information the graph has.
    """
    arcs = graph.adjacency("out", np.arange(1, graph.n_edges + 1))
    assert arcs.values is not None
    tail, head, link = arcs.rows(), arcs.indices, arcs.values - 1
    lists, links = graph.adjacency(), graph.links
    common = WedgeScorer(lists, lists, np.ones(graph.n_nodes)).pairs(links.source, links.target)
    yield "degree of tail", np.log(lists.degree[tail])
    yield "degree of head", np.log(lists.degree[head])
    yield "common neighbours", np.log1p(common)[link]
    yield "repeats", np.log(links.multiplicity)[link]
    if graph.directed:
        yield "returned", arcs.contains(head, tail)
    if graph.weighted:
        yield "weight", np.arcsinh(links.weight)[link]
    if graph.records.time is not None:
        yield from _from_times(graph, graph.records.time, head, link)
    if graph.relations is not None and len(graph.relations) <= _MOST_RELATIONS:
        for number, name in enumerate(graph.relations.series):
            has = links.reduce(np.maximum, np.asarray(graph.records.relation == number))
            yield f"relation {name}", has[link]
    for column in [] if graph.attributes is None else graph.attributes:
        if column.dtype.is_numeric():
            values = column.cast(float).to_numpy()
            known = np.isfinite(values)
            values = np.where(known, values, np.median(values[known]) if known.any() else 0)
            yield f"{column.name} of head (attribute)", values[head]
            yield f"gap in {column.name}", np.abs(values[head] - values[tail])
        elif not column.dtype.is_nested():
            same = column.gather(head) == column.gather(tail)
            yield f"same {column.name}", same.fill_null(False).to_numpy()
    if graph.features is not None:
        yield "cosine of features", _cosines(graph.features, links.source, links.target)[link]


def _from_times(
    graph: Graph, times: Floats, head: Nodes, link: Array
) -> Iterator[tuple[str, Array]]:
    ages = (times.max() - times) / (np.ptp(times) or 1)
    logs, records, n = np.log(ages + _JUST_NOW), graph.records, graph.n_nodes
    yield "age", graph.links.reduce(np.maximum, logs)[link]
    yield "time since last use", graph.links.reduce(np.minimum, logs)[link]
    ends, idle = np.append(records.source, records.target), np.ones(n)
    np.minimum.at(idle, ends, np.tile(logs, 2))
    yield "idle time of head", idle[head]
    activity = np.bincount(ends, np.tile(np.exp(-ages / _RECENT), 2), n)
    yield "recent activity of head", np.log1p(activity)[head]


def _cosines(features: Array, sources: Nodes, targets: Nodes) -> Floats:
    rows = sparse.csr_array(features) if sparse.issparse(features) else features
    scale = np.sqrt(inverse((rows * rows).sum(axis=1)))
    spans = threads.spans(len(sources), 4096)
    dots = np.concatenate([(rows[sources[s]] * rows[targets[s]]).sum(axis=1) for s in spans])
    return np.nan_to_num(dots * scale[sources] * scale[targets], posinf=0, neginf=0)

"""How the graph connects two nodes, whatever the direction of its links."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from linkwise import threads
from linkwise.arrays import Nodes
from linkwise.graph import Graph
from linkwise.text import count

NO_PATH = "no path between them"

_NAMED = 3
_PAIRS_PER_CHUNK = 512


class Connection(NamedTuple):
    """The shortest paths between two positions, other than a link between them."""

    distance: int | None
    n_paths: int
    paths: list[list[int]]
    """A few, through the nodes with the fewest links first: those say the most."""


def connection(graph: Graph, a: int, b: int, most_paths: int) -> Connection:
    from scipy.sparse.csgraph import dijkstra

    lists = graph.adjacency()
    if common := common_neighbors(graph, a, b):
        return Connection(2, len(common), [[a, z, b] for z in common[:most_paths]])
    if b in lists.row(a):
        lists = lists.select(~(np.isin(lists.rows(), (a, b)) & np.isin(lists.indices, (a, b))))
    from_a, from_b = dijkstra(lists.to_scipy(), indices=[a, b], unweighted=True)
    if np.isinf(from_a[b]):
        return Connection(None, 0, [])

    between = np.flatnonzero(from_a + from_b == from_a[b])
    onward: dict[int, list[int]] = {}
    ways = {b: 1}
    for node in between[np.argsort(from_b[between])][1:].tolist():
        row = lists.row(node)
        onward[node] = _quiet_first(graph, row[from_b[row] < from_b[node]])
        ways[node] = sum(ways[step] for step in onward[node])
    return Connection(int(from_a[b]), ways[a], list(islice(_paths(onward, a, b), most_paths)))


def common_neighbors(graph: Graph, a: int, b: int) -> list[int]:
    lists = graph.adjacency()
    return _quiet_first(graph, np.intersect1d(lists.row(a), lists.row(b)))


def _quiet_first(graph: Graph, nodes: Nodes) -> list[int]:
    return nodes[np.argsort(graph.adjacency().degree[nodes], kind="stable")].tolist()


def _paths(onward: dict[int, list[int]], a: int, b: int) -> Iterator[list[int]]:
    path: list[int] = []
    pending = [(0, a)]
    while pending:
        depth, node = pending.pop()
        path[depth:] = [node]
        if node == b:
            yield list(path)
        else:
            pending += [(depth + 1, step) for step in reversed(onward[node])]


def in_brief(graph: Graph, sources: Nodes, targets: Nodes) -> list[str]:
    """A few words on what connects each of many pairs that a list offers."""
    from scipy.sparse.csgraph import connected_components

    matrix, labels = graph.adjacency().to_scipy(np.float64), graph.labels
    component = connected_components(matrix, directed=False)[1]

    def work(span: slice) -> list[str]:
        near, far = matrix[sources[span]], matrix[targets[span]]
        shared = near.multiply(far).tocsr().sorted_indices()
        apart = np.diff(shared.indptr) == 0
        longer = np.zeros(len(apart), np.int64)
        longer[apart] = (near[apart] @ matrix).multiply(far[apart]).sum(axis=1)
        joined = component[sources[span]] == component[targets[span]]
        linked = graph.adjacency().contains(sources[span], targets[span])
        forward = graph.adjacency("out").contains(sources[span], targets[span])
        words = []
        for row, nodes in enumerate(np.split(shared.indices, shared.indptr[1:-1])[: len(apart)]):
            if len(nodes):
                names = [labels[node] for node in _quiet_first(graph, nodes)[:_NAMED]]
                words.append(named_neighbors(names, len(nodes)))
            elif linked[row]:
                words.append(
                    "linked in another relation" if forward[row] else "linked the other way"
                )
            elif longer[row]:
                words.append(f"{count(longer[row], 'path')} of 3 steps")
            else:
                words.append("4 or more steps apart" if joined[row] else NO_PATH)
        return words

    chunks = threads.map_chunks(work, threads.spans(len(sources), _PAIRS_PER_CHUNK), "Explaining")
    return [words for chunk in chunks for words in chunk]


def named_neighbors(names: list[Any], total: int) -> str:
    more = ", ..." * (total > len(names))
    return f"{count(total, 'common neighbour')} ({', '.join(map(str, names))}{more})"

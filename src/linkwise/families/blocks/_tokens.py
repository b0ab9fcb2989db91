"""Node attributes as tokens: values that a node's block emits, each from one attribute's list."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Floats, Offsets, offsets, run_starts
from linkwise.families._node_columns import codes, is_category, is_number, numbers
from linkwise.families.blocks._layout import VALUE_PRIOR
from linkwise.graph import Graph

_MOST_EXACT_NUMBERS = 12
_QUANTILES = (0.2, 0.4, 0.6, 0.8)


def no_tokens(graph: Graph) -> tuple[Offsets, Floats]:
    return np.zeros(graph.n_nodes + 1, np.int64), np.empty((0, 3))


def tokens(graph: Graph) -> tuple[Offsets, Floats]:
    """The ``token_bounds`` and ``tokens`` of a network."""
    parts: list[list[Array]] = []
    n_values = 0
    for nodes, values in _attributes(graph):
        kinds, kind = np.unique(values, return_inverse=True)
        # One value tells nothing, and neither does a name that hardly any two nodes share.
        if len(kinds) < 2 or len(kinds) > 0.8 * len(nodes):
            continue
        starts = run_starts(nodes)
        earlier = np.arange(len(nodes)) - np.repeat(starts, np.diff(starts, append=len(nodes)))
        which = np.full(len(nodes), len(parts))
        parts.append([nodes, n_values + kind, which, len(kinds) * VALUE_PRIOR + earlier])
        n_values += len(kinds)
    if not parts:
        return no_tokens(graph)
    table = np.hstack(parts).T + np.array([0.0, 0, n_values, 0])
    owners = table[:, 0].astype(np.int64)
    bounds = offsets(np.bincount(owners, minlength=graph.n_nodes))
    return bounds, np.ascontiguousarray(table[np.argsort(owners, kind="stable"), 1:])


def _attributes(graph: Graph) -> Iterator[tuple[Array, Array]]:
    """For each attribute, the nodes that have a value, in order, and their values."""
    for column in () if graph.attributes is None else graph.attributes.iter_columns():
        if is_number(column):
            yield _binned(numbers(column))
        elif is_category(column) and not (graph.bipartite and column.name == "side"):
            yield np.flatnonzero(column.is_not_null()), codes(column.drop_nulls())
    features = graph.features
    if features is None:
        return
    if sparse.issparse(features) or (features == 0).mean() > 0.5:
        nodes, columns = sparse.csr_array(features > 0).nonzero()
        yield nodes, columns
    else:
        yield from map(_binned, features.T)


def _binned(values: Array) -> tuple[Array, Array]:
    known = np.flatnonzero(np.isfinite(values))
    values = values[known]
    if len(np.unique(values)) > _MOST_EXACT_NUMBERS:
        values = np.searchsorted(np.quantile(values, _QUANTILES), values)
    return known, values

"""Attributes that the user gives for pairs of nodes, as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes
from linkwise.errors import InputError
from linkwise.graph import Adjacency, Graph, as_graph
from linkwise.graph.columns import as_columns
from linkwise.graph.records import pair_keys
from linkwise.graph.roles import as_before, assign_roles
from linkwise.predictor import Method, Model, State


class PairInformed(Method):
    """A method whose fit also takes a table of pair attributes. The state keeps the table."""

    def fit(self, graph: Any, pair_attributes: Any = None) -> Model:
        """Fit to a graph.

        Args:
            pair_attributes: A frame of two columns of nodes and then columns of numbers. A pair
                that it does not list has zeros.
        """
        graph = as_graph(graph)
        self.check(graph)
        with threads.single_blas():
            return self.model(graph, self.learn(graph, pair_attributes))

    def learn(self, graph: Graph, pair_attributes: Any = None) -> State:
        raise NotImplementedError


class PairTable:
    """Reads the table from a state, in which :func:`given_attributes` put it."""

    def __init__(self, graph: Graph, state: State) -> None:
        self._graph, self._keys = graph, state.get("given_pairs", np.empty(0, np.int64))
        self.values: Floats = state.get("given_values", np.empty((0, 0)))
        """A row per listed pair, in the user's units."""
        self.names = bytes(state.get("given_names", b"")).decode().split("\0")[:-1]
        if self.values.shape != (len(self._keys), len(self.names)) or not all(
            ((end >= 0) & (end < graph.n_nodes)).all() for end in self.ends()
        ):
            raise InputError("The model's pair attributes do not match its graph.")

    def ends(self) -> tuple[Nodes, Nodes]:
        return (self._keys >> 32).astype(np.int32), self._keys.astype(np.int32)

    def frame(self) -> pl.DataFrame | None:
        """The table as a fit takes it, if there is one."""
        columns = dict(zip(self.names, self.values.T, strict=True))
        return (
            self._graph.index.frame(*self.ends()).with_columns(**columns)
            if len(self._keys)
            else None
        )

    def lists(self) -> Adjacency:
        """For each source, the targets with which it is listed."""
        return self._graph.pair_lists(*self.ends())

    def of(self, sources: Array, targets: Array) -> Floats:
        """A row per pair and a column per attribute."""
        if not len(self._keys):
            return np.zeros((len(sources), len(self.names)))
        keys = _keys(sources, targets, self._graph.directed)
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return self.values[at] * (self._keys[at] == keys)[:, None]


def given_attributes(graph: Graph, table: Any) -> State:
    """The part of a state that holds a table of two labels and then numbers, if there is one."""
    if table is None:
        return {}
    columns = as_columns(pl.DataFrame(table) if isinstance(table, Mapping) else table)
    ends: list[Any] = []
    if len(columns) > 2:
        roles = assign_roles(list(columns), as_before(list(columns), graph.index.columns))
        ends = [columns.pop(roles[end]) for end in ("source", "target")]
    if not ends or not len(ends[0]):
        raise InputError("pair_attributes needs two columns of nodes, then columns of numbers.")
    values = np.column_stack([_numbers(name, column) for name, column in columns.items()])
    sources, targets = graph.index.locate(ends[0], "left"), graph.index.locate(ends[1], "right")
    sources, targets, values = (each[sources != targets] for each in (sources, targets, values))
    listed = _keys(sources, targets, graph.directed)
    keys, first, back = np.unique(listed, return_index=True, return_inverse=True)
    if len(clash := np.flatnonzero((values != values[first][back]).any(axis=1))[:1]):
        pair = graph.index.frame(sources[clash], targets[clash]).row(0)
        raise InputError(f"pair_attributes gives the pair {pair!r} twice, with other values.")
    text = np.frombuffer("".join(f"{name}\0" for name in columns).encode(), np.uint8)
    return {"given_pairs": keys, "given_values": values[first], "given_names": text}


def _numbers(name: str, column: Any) -> Floats:
    series = pl.Series(column, strict=False)
    if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        raise InputError(f"pair_attributes needs columns of numbers, which {name!r} is not.")
    values = series.cast(pl.Float64).to_numpy()
    if not np.isfinite(values).all():
        raise InputError(f"{name!r} in pair_attributes holds a missing or infinite number.")
    return values


def _keys(sources: Array, targets: Array, directed: bool) -> Array:
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return pair_keys(sources, targets)

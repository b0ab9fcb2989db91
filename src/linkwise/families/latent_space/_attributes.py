"""Side information: measures of each node, and the attributes of pairs that follow from them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Floats, Offsets, Singles
from linkwise.errors import UnsupportedError
from linkwise.families._arcs import inverse
from linkwise.families._axes import leading_axes
from linkwise.families._node_columns import codes, is_category, is_number, standardised
from linkwise.families._pair_table import PairTable
from linkwise.graph import Graph
from linkwise.predictor import State

_MOST_LEVELS = _FEATURE_AXES = 32
_MOST_COLUMNS = 512
_FARTHEST = 5.0
"""In standard deviations."""


class Attributes(NamedTuple):
    """Attribute ``c`` of (i, j) is ``left[i] . right[j]`` over the columns with ``owner == c``.

    In that form it joins the inner product by which lists are made. The first is always 1, and
    those of the user's table come last.
    """

    names: list[str]
    left: Singles
    right: Singles
    owner: Offsets
    measures: Singles
    """A row per node: standardised numbers, indicators of categories, and axes of the features."""
    table: PairTable
    centres: Floats
    spreads: Floats
    """A fit sees each column of the table less its centre, over its spread."""
    kept: State
    """What a model must keep, since another machine might find other axes."""

    @classmethod
    def of(cls, graph: Graph, wanted: bool = True, state: State | None = None) -> "Attributes":
        """``state`` holds the table, if there is one, and after a fit ``kept``."""
        state, kept = state or {}, {}
        if wanted and graph.features is not None and graph.features.shape[1]:
            axes = state.get("feature_axes")
            axes = _feature_axes(graph.features) if axes is None else axes
            kept["feature_axes"] = axes.astype(np.float32)
        ones = np.ones((graph.n_nodes, 1), np.float32)
        parts, width = [("intercept", ones, ones, ones[:, :0])], 0
        for part in _parts(graph, kept) if wanted else ():
            parts.append(part)
            if (width := width + part[1].shape[1]) > _MOST_COLUMNS:
                raise UnsupportedError(
                    f"The nodes' attributes make more than {_MOST_COLUMNS} columns. Give fewer, "
                    "give them as features, or set attributes=false."
                )
        left, right, measures = (
            np.hstack([part[i] for part in parts], dtype=np.float32) for i in (1, 2, 3)
        )
        owner = np.repeat(np.arange(len(parts)), [part[1].shape[1] for part in parts])
        table = PairTable(graph, state)
        names = [part[0] for part in parts] + table.names
        scales = _scales(table.values, graph.n_pairs)
        return cls(names, left, right, owner, measures, table, *scales, kept)

    @property
    def listed(self) -> slice:
        """Where the table's attributes are."""
        return slice(self.owner[-1] + 1, None)

    def given(self, sources: Array, targets: Array) -> Floats:
        """The table's attributes as a fit sees them."""
        return (self.table.of(sources, targets) - self.centres) / self.spreads

    def in_given_units(self, coefficients: Floats) -> Floats:
        """A fit's coefficients, for the table as it was given."""
        if not self.table.names:
            return coefficients
        coefficients = coefficients.astype(float)
        coefficients[self.listed] /= self.spreads
        coefficients[0] -= coefficients[self.listed] @ self.centres
        return coefficients

    def values(self, sources: Array, targets: Array) -> Floats:
        """A row per pair and a column per attribute."""
        table = np.zeros((len(self.names), len(sources)))
        table[self.listed] = self.given(sources, targets).T
        for left, right, owner in zip(self.left.T, self.right.T, self.owner, strict=True):
            table[owner] += left[sources].astype(float) * right[targets]
        return table.T


def _parts(graph: Graph, kept: State) -> Iterator[tuple[str, Any, Any, Any]]:
    for column in [] if graph.attributes is None else graph.attributes:
        if is_number(column):
            x = standardised(column)
            x, known = np.nan_to_num(x).clip(-_FARTHEST, _FARTHEST), ~np.isnan(x)
            if x.any():  # (x_i - x_j)^2 / 2 - 1, which is 0 on average and where either is unknown
                square = (x * x - known) / 2
                left, right = (
                    np.column_stack([square, known, x]),
                    np.column_stack([known, square, -x]),
                )
                yield f"squared gap in {column.name}", left, right, x[:, None]
        elif is_category(column):
            found = codes(column)
            sizes = np.bincount(found[found >= 0])
            levels = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
            levels = levels[(sizes[levels] > 1) & (sizes[levels] < len(found))]
            if len(levels):
                member = found[:, None] == levels
                yield f"same {column.name}", member, member, member
    for axes in kept.values():
        yield "cosine of features", axes, axes, axes


def _scales(values: Floats, n_pairs: int) -> tuple[Floats, Floats]:
    """The mean over all pairs, and the root mean square gap from it of those that are not 0.

    Over all pairs a rare attribute has a tiny spread, which would make its steps huge.
    """
    centres, used = values.sum(axis=0) / n_pairs, values != 0
    spreads = np.sqrt((used * (values - centres) ** 2).sum(axis=0) / used.sum(axis=0).clip(1))
    return centres, np.where(spreads > 1e-9 * np.abs(centres), spreads, np.inf)


def _feature_axes(features: Any) -> Floats:
    """Rows of length 1, within the leading singular vectors if there are many features."""
    rows = features.astype(np.float64)
    np.nan_to_num(rows.data if sparse.issparse(rows) else rows, copy=False, posinf=0, neginf=0)
    rows = sparse.diags_array(np.sqrt(inverse((rows * rows).sum(axis=1)))) @ rows
    if rows.shape[1] > _FEATURE_AXES:
        _, axes = leading_axes(lambda x: rows.T @ (rows @ x), rows.shape[1], _FEATURE_AXES, 0)
        rows = rows @ axes
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return rows * np.sqrt(inverse((rows * rows).sum(axis=1)))[:, None]

"""The two forms that every source of links is brought to, still under the user's labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from linkwise import progress
from linkwise.arrays import Array, Flags
from linkwise.errors import InputError, OptionError
from linkwise.graph.labels import as_series, as_text
from linkwise.graph.roles import EXTRA_ROLES, Asked, named_roles
from linkwise.graph.values import UNKNOWN, RowError, Spelling, first_row, parsed

MOST_UNMENTIONED = 10_000_000
"""How many nodes a source may declare by a mere count, beyond two for each of its rows."""

_SIDE_MARKS = {"side": ("left", "right"), "bipartite": ("0", "1"), "type": ("false", "true")}


@dataclass
class EdgeTable:
    """Links as columns of labels."""

    columns: dict[str, pl.Series]
    """By role: source and target, and any of weight, time and relation."""
    nodes: pl.DataFrame | None = None
    """Labels in the first column, and attributes in the others."""
    directed: bool = False
    bipartite: bool = False
    """What the source declares, if it declares anything."""
    mutual: Flags | None = None
    """The rows that stand for two arcs, should the graph be directed."""
    numbered: bool = False
    """Whether the labels are the row numbers of any feature matrix."""
    names: dict[str, str] = field(default_factory=dict)
    """What the source calls each role."""
    unnamed: int = 0
    """How many columns of plain rows were given no role."""


def role_column(values: Any, role: str, spelling: Spelling = UNKNOWN) -> pl.Series:
    if role in ("weight", "time"):
        return parsed(as_values(values), role, spelling)
    return as_series(values)


def as_values(column: Any) -> pl.Series:
    """Numbers, flags, dates or text, with nulls where values are missing. Objects become text."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        column = pl.Series(column.astype("M8[us]") if column.dtype.kind == "M" else column)
    elif not isinstance(column, pl.Series):
        items = [item.item() if isinstance(item, np.generic) else item for item in column]
        items = [None if isinstance(item, float) and item != item else item for item in items]
        kinds = set(map(type, items)) - {type(None)}
        if kinds == {int, float} or kinds == {bool, int, float}:
            column = pl.Series(items, dtype=pl.Float64, strict=False)
        elif len(kinds) == 1 and not issubclass(kinds.pop(), (list, tuple, dict, np.ndarray)):
            column = pl.Series(items, strict=False)
        else:
            column = pl.Series(
                [None if item is None else str(item) for item in items], dtype=pl.String
            )
    if column.dtype.is_float() or column.dtype == pl.Decimal:
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Duration):
        return column
    return column.cast(str) if column.dtype in (pl.Categorical, pl.Enum) else as_text(column)


def check_declared(nodes: int, rows: int) -> None:
    if nodes > MOST_UNMENTIONED + 2 * rows:
        raise InputError(
            f"{nodes:,} nodes are declared, and the limit is {MOST_UNMENTIONED:,} beyond those "
            "that are listed. Correct the count, or give the links as an edge list."
        )


@dataclass
class Network:
    """A list of nodes, and links between places in that list."""

    labels: pl.Series
    sources: Array
    targets: Array
    directed: bool = False
    attributes: dict[str, pl.Series] = field(default_factory=dict)
    """Of the nodes."""
    values: dict[str, pl.Series] = field(default_factory=dict)
    """Of the links. A missing weight is 1."""
    mutual: Flags | None = None
    on_right: Flags | None = None

    @classmethod
    def from_matrix(
        cls, matrix: Any, bipartite: bool, labels: Iterable[pl.Series] = (), first: int = 0
    ) -> Self:
        """``labels`` names the rows and the columns, which otherwise count from ``first``."""
        if matrix.ndim != 2 or (matrix.shape[0] != matrix.shape[1] and not bipartite):
            raise InputError(
                f"An adjacency matrix is square, but its shape is {matrix.shape}. "
                "If rows and columns are two kinds of node, pass bipartite=True."
            )
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"An adjacency matrix holds real numbers, not {matrix.dtype}.")
        height, width = matrix.shape
        check_declared(height + width * bipartite, matrix.size)
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if not np.isfinite(matrix.data).all():
            raise InputError("The matrix holds NaN or infinity. Write 0 where there is no link.")
        symmetric = not bipartite and (matrix != matrix.T).nnz == 0
        entries = (sparse.triu(matrix) if symmetric else matrix).tocoo()
        rows, columns = labels or (pl.int_range(first, first + n, eager=True) for n in matrix.shape)
        network = cls(rows, entries.row, entries.col, not symmetric)
        if (entries.data != 1).any():
            network.values["weight"] = pl.Series(entries.data)
        if symmetric:
            network.mutual = np.ones(entries.nnz, np.bool_)
        if bipartite:
            alike = rows.dtype == columns.dtype
            network.labels = pl.concat([rows, columns]) if alike else as_series([*rows, *columns])
            network.targets = entries.col + height
            network.on_right = np.arange(height + width) >= height
        return network

    def edge_table(self, asked: Asked, bipartite: bool, spelling: Spelling = UNKNOWN) -> EdgeTable:
        if asked.get("source") is not None or asked.get("target") is not None:
            raise OptionError("This is not a table of links, so drop 'source' and 'target'.")
        sources, targets, attributes = self.sources, self.targets, dict(self.attributes)
        on_right = self.on_right
        if on_right is None and bipartite:
            on_right = _marked_sides(attributes)
        if on_right is not None:
            if len(within := np.flatnonzero(on_right[sources] == on_right[targets])):
                raise RowError(int(within[0]), "this link joins two nodes of the same side.")
            backward = on_right[sources]
            sources, targets = np.where(backward, [targets, sources], [sources, targets])
            attributes["side"] = pl.Series(["left", "right"]).gather(on_right.astype(np.uint8))
        columns = {"source": self.labels.gather(sources), "target": self.labels.gather(targets)}
        names = {}
        for role, name in named_roles(list(self.values), asked).items():
            values = self.values[name]
            if role not in EXTRA_ROLES:
                continue
            if role == "weight":
                values = values.fill_null("1" if values.dtype == pl.String else 1)
            elif (row := first_row(values.is_null())) is not None:
                if asked.get(role) is not None:
                    raise RowError(row, f"this link has no {name!r}.")
                progress.note(f"Some links have no {name!r}, so it is not used.")
                continue
            columns[role], names[role] = role_column(values, role, spelling), name
        nodes = pl.DataFrame({unused_name("node", attributes): self.labels} | attributes)
        two_sides = on_right is not None
        return EdgeTable(columns, nodes, self.directed, two_sides, self.mutual, names=names)


def _marked_sides(attributes: dict[str, pl.Series]) -> Flags | None:
    """Takes out the attribute by which we, networkx or igraph mark the sides, if there is one."""
    for name, marks in _SIDE_MARKS.items():
        if name in attributes:
            texts = attributes[name].cast(pl.String).str.to_lowercase()
            if texts.is_in(marks).fill_null(False).all():
                del attributes[name]
                return (texts == marks[1]).to_numpy()
    return None


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name

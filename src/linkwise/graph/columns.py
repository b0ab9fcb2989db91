"""From pairs, arrays and frames to named columns."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
import polars as pl

from linkwise.errors import InputError
from linkwise.graph.roles import as_before, assign_roles, recognised
from linkwise.text import shortened


def as_columns(data: Any) -> dict[str, Any]:
    """The columns of a frame, a two-dimensional array or a sequence of rows."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return data.to_dict()
    if is_pandas(data):
        if data.columns.has_duplicates:
            raise InputError(f"The frame repeats a column name: {shortened(list(data.columns))}.")
        return {str(name): from_pandas(column) for name, column in data.items()}
    if is_frame(data):
        return pl.DataFrame(data).to_dict()
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {name: data[name] for name in data.dtype.names}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {str(number): column for number, column in enumerate(np.asarray(data).T, 1)}
    if isinstance(data, Mapping) and "source" in recognised([str(name) for name in data]):
        if len({len(column) for column in data.values()}) > 1:
            raise InputError("The columns differ in length.")
        return {str(name): column for name, column in data.items()}
    keyed = isinstance(data, Mapping) and not isinstance(data, Set)  # networkx's edges are both
    if keyed or isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError(
            f"Expected pairs, an array of two columns or a data frame, not {type(data).__name__}."
            + " Open a file with linkwise.read." * isinstance(data, str | os.PathLike)
        )
    rows = list(data)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return {str(name): column for name, column in by_key(rows).items()}
    for number, row in enumerate(rows, 1):
        if type(row) is not tuple and (isinstance(row, str | bytes) or not hasattr(row, "__len__")):
            raise InputError(f"Row {number} is {row!r}, not a pair. Pass a list of pairs.")
        if len(row) != len(rows[0]):
            raise InputError(f"Row {number} is {row!r}, but row 1 has {len(rows[0])} entries.")
    columns = list(zip(*rows, strict=True)) if rows else [(), ()]
    if len(columns) == 3 and all(isinstance(cell, Mapping) for cell in columns[2]):
        values = {str(name): column for name, column in by_key(columns[2]).items()}
        return values | {"source": columns[0], "target": columns[1]}  # as from edges(data=True)
    return {str(number): column for number, column in enumerate(columns, 1)}


def under_header(data: Any) -> Any:
    """Plain rows, keyed by the names in the first. A frame stays as it is."""
    if is_frame(data):
        return data
    columns = as_columns(data)
    if "1" not in columns or not len(columns["1"]):
        raise InputError("header=True is for rows whose first holds the names. Drop it.")
    names = [str(column[0]) for column in columns.values()]
    if len(set(names)) < len(names):
        raise InputError(f"The header repeats a column name: {shortened(names)}.")
    rows = zip(*(column[1:] for column in columns.values()), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def by_key(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """Columns from one mapping per row, with ``None`` where a row lacks a key."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def is_frame(data: Any) -> bool:
    if isinstance(data, pl.LazyFrame) or is_pandas(data):
        return True
    return hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")


def from_pandas(column: Any) -> Any:
    """A pandas column or index as a NumPy array or a Polars series."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    if getattr(column.dtype, "storage", None) == "pyarrow" and "pyarrow" in sys.modules:
        return pl.from_pandas(column)
    return np.where(column.isna(), None, column.to_numpy(dtype=object))


def pair_columns(pairs: Any, before: Mapping[str, str]) -> tuple[Any, Any]:
    """The two columns of labels in anything that holds pairs. See :func:`as_before`."""
    if isinstance(pairs, np.ndarray) and pairs.ndim == 2 and pairs.shape[1] != 2:
        raise InputError(f"An array of pairs has two columns, but its shape is {pairs.shape}.")
    columns = as_columns(pairs)
    roles = assign_roles(list(columns), as_before(list(columns), before))
    return columns[roles["source"]], columns[roles["target"]]

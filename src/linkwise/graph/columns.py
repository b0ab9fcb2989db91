"""From pairs, arrays and frames to named columns, and which column plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from linkwise.errors import InputError, did_you_mean

Column = str | int
"""A column's name, or its number counted from 1."""

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sourceid", "targetid"),
    ("fromnodeid", "tonodeid"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
    ("protein1", "protein2"),
    ("gene1", "gene2"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("user", "item"),
    ("userid", "itemid"),
    ("left", "right"),
    ("head", "tail"),
]
_ROLE_NAMES = {
    "weight": ("weight", "weights", "strength"),
    "time": ("time", "timestamp", "date", "datetime"),
    "relation": ("relation",),
}
_NODE_NAMES = ("id", "node", "nodeid", "name", "label")


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def recognised(names: Sequence[str]) -> dict[str, str]:
    """The roles that columns claim by their names alone."""
    by_plain = {_plain(name): name for name in reversed(names)}
    roles = {}
    for source, target in _END_NAMES:
        if source in by_plain and target in by_plain:
            roles = {"source": by_plain[source], "target": by_plain[target]}
            break
    for role, usual in _ROLE_NAMES.items():
        if found := [by_plain[name] for name in usual if name in by_plain]:
            roles[role] = found[0]
    return roles


def assign_roles(names: Sequence[str], asked: Mapping[str, Column | None]) -> dict[str, str]:
    """The column for each role: as asked, else by its name, else the first free ones as ends."""
    roles = {role: _named(column, names) for role, column in asked.items() if column is not None}
    if len(set(roles.values())) < len(roles):
        raise InputError(f"One column cannot play two roles: {roles}.")
    for role, name in recognised(names).items():
        if role not in roles and name not in roles.values():
            roles[role] = name
    free = (name for name in names if name not in roles.values())
    for end in ("source", "target"):
        name = roles.get(end) or next(free, "")
        if name not in names:
            raise InputError(
                f"A link needs a source and a target column, but the columns are {list(names)}. "
                "Name them with source and target."
            )
        roles[end] = name
    return roles


def node_column(names: Sequence[str]) -> str:
    """The column of a node table that holds the labels."""
    by_plain = {_plain(name): name for name in reversed(names)}
    return next((by_plain[name] for name in _NODE_NAMES if name in by_plain), names[0])


def _named(column: Column, names: Sequence[str]) -> str:
    if column in names:
        return str(column)
    for name in names:
        if _plain(name) == _plain(str(column)):
            return name
    if str(column).isdecimal() and 1 <= int(column) <= len(names):
        return names[int(column) - 1]
    raise InputError(
        f"There is no column {column!r}; the columns are {list(names)}."
        f"{did_you_mean(column, names)}"
    )


def as_columns(data: Any) -> dict[str, Any]:
    """The columns of a frame, a two-dimensional array or a sequence of rows."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return data.to_dict()
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return {str(name): data[name].to_numpy() for name in data.columns}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return {str(number): column for number, column in enumerate(data.T, 1)}
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise InputError(
            f"Expected pairs, an array of two columns or a data frame, not {type(data).__name__}."
        )
    rows = list(data)
    for number, row in enumerate(rows, 1):
        if type(row) is not tuple and (isinstance(row, str | bytes) or not hasattr(row, "__len__")):
            raise InputError(f"Row {number} is {row!r}, not a pair. Pass a list of pairs.")
        if len(row) != len(rows[0]):
            raise InputError(f"Row {number} is {row!r}, but row 1 has {len(rows[0])} entries.")
    columns = list(zip(*rows, strict=True)) if rows else [(), ()]
    return {str(number): column for number, column in enumerate(columns, 1)}


def pair_columns(pairs: Any) -> tuple[Any, Any]:
    """The two columns of labels in anything that holds pairs."""
    if isinstance(pairs, np.ndarray) and pairs.ndim == 2 and pairs.shape[1] != 2:
        raise InputError(f"An array of pairs has two columns, but its shape is {pairs.shape}.")
    columns = as_columns(pairs)
    roles = assign_roles(list(columns), {})
    return columns[roles["source"]], columns[roles["target"]]

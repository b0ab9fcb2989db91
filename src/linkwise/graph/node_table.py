"""From a list or a frame of nodes to a table that starts with their labels."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from linkwise import progress
from linkwise.errors import InputError
from linkwise.graph import columns as frames
from linkwise.graph.edge_table import EdgeTable, as_values, unused_name
from linkwise.graph.labels import as_series, as_text

SAMPLE = 2000
_MOST_CANDIDATES = 50


def label_column(
    names: Sequence[str], last: Sequence[str], rows: int, matches: Callable[[str], int]
) -> tuple[str, int]:
    """The column that holds the graph's labels, and how many of them its first rows match.

    Among the columns that do, the usual names go first, and those in ``last`` go last.
    """
    others = [name for name in names[:_MOST_CANDIDATES] if name not in last]
    found = {}
    for name in dict.fromkeys([*frames.node_columns(names), *others, *last]):
        found[name] = matches(name)
        if 2 * found[name] > min(rows, SAMPLE):
            break
    return next((name, n) for name, n in found.items() if 2 * n >= max(found.values()))


def node_table(nodes: Any, links: EdgeTable) -> pl.DataFrame:
    if isinstance(nodes, str) or (not hasattr(nodes, "__iter__") and not frames.is_frame(nodes)):
        raise InputError(
            f"nodes= takes labels or a data frame, not {type(nodes).__name__}. "
            "Open files with linkwise.read."
        )
    if not frames.is_frame(nodes):
        return as_series(nodes).rename("node").to_frame()
    columns, last = frames.as_columns(nodes), []
    if frames.is_pandas(nodes):
        usual = frames.node_columns([name for name in columns if name != "label"])
        name = str(nodes.index.name)
        if not frames.node_columns([name]):
            plain_numbers = not nodes.index.name and nodes.index.dtype.kind in "iu"
            name = "index" if usual or plain_numbers else "node"
            last = [unused_name(name, columns)] * (name == "index")
        index = unused_name(name, columns)
        columns = {index: frames.from_pandas(nodes.index)} | columns
    if not columns:
        raise InputError("The node table has no columns.")
    name, matches = _matching(columns, last, links)
    labels = as_series(columns.pop(name))
    if frames.is_pandas(nodes):
        columns.pop(index, None)
    if len(labels) and not matches:
        progress.note(f"The first rows of nodes=, such as {labels[0]!r}, are in none of the links.")
    return pl.DataFrame({name: labels} | {k: as_values(column) for k, column in columns.items()})


def _matching(columns: dict[str, Any], last: list[str], links: EdgeTable) -> tuple[str, int]:
    ends = [links.columns["source"], links.columns["target"]]
    ends = ends if links.nodes is None else [links.nodes.to_series(0)]

    def matches(name: str) -> int:
        texts = as_text(as_values(columns[name][:SAMPLE])).drop_nulls().unique()
        found: set[str] = set()
        for end in ends:
            end = end if end.dtype == pl.Int64 else as_text(end)
            wanted = texts.str.strip_suffix(".0") if end.dtype == pl.Int64 else texts
            among = end.is_in(wanted.cast(end.dtype, strict=False).implode())
            found.update(end.filter(among).unique().cast(pl.String))
        return len(found)

    return label_column(list(columns), last, len(next(iter(columns.values()))), matches)

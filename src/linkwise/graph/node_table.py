"""From a list or a frame of nodes to a table that starts with their labels."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from linkwise import progress
from linkwise.errors import InputError
from linkwise.graph import columns as frames
from linkwise.graph.edge_table import EdgeTable, as_values, unused_name
from linkwise.graph.labels import as_series, as_text
from linkwise.graph.roles import node_columns, plain

SAMPLE = 2000
_MOST_CANDIDATES = 50
_BEYOND_CHANCE = 30


def label_column(
    names: Sequence[str],
    last: Sequence[str],
    sample: Callable[[str], pl.Series],
    count_known: Callable[[pl.Series], int],
) -> tuple[str, int]:
    """The column that holds the graph's labels, and how many of them its ``sample`` of text has.

    Among the columns that do, the usual names go first, and those in ``last`` go last.
    """
    usual = node_columns(names)
    others = [name for name in names[:_MOST_CANDIDATES] if name not in last]
    found, keyed = {}, False
    for name in dict.fromkeys([*usual, *others, *last]):
        texts = sample(name)
        numbers = texts.drop_nulls().cast(pl.Int64, strict=False)
        whole = len(numbers) > 0 and not numbers.null_count()
        matches = count_known(texts.drop_nulls().unique())
        # Beside the ids of new nodes, ages or counts can match the graph's ids by chance.
        if keyed and whole and (matches < _BEYOND_CHANCE or numbers.is_duplicated().any()):
            continue
        found[name] = matches
        if 2 * matches > len(texts):
            break
        if whole and name in usual:
            keyed |= numbers[0] > 1 or not (numbers.diff() == 1).all()  # not just row numbers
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
        usual = node_columns([name for name in columns if name != "label"])
        name = str(nodes.index.name)
        if not node_columns([name]):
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


def with_side(nodes: pl.DataFrame, links: EdgeTable, bipartite: bool) -> pl.DataFrame:
    """Labels under the name of one end of two-sided links are the nodes of that side."""
    left, right = (
        plain(links.names.get(end, "")) == plain(nodes.columns[0]) for end in ("source", "target")
    )
    if not bipartite or left == right or "side" in nodes.columns or nodes.columns[0] == "id":
        return nodes
    return nodes.with_columns(side=pl.lit("left" if left else "right"))


def _matching(columns: dict[str, Any], last: list[str], links: EdgeTable) -> tuple[str, int]:
    ends = [links.columns["source"], links.columns["target"]]
    ends = ends if links.nodes is None else [links.nodes.to_series(0)]

    def sample(name: str) -> pl.Series:
        values = as_values(columns[name][:SAMPLE])
        return as_text(values).str.strip_suffix(".0" if values.dtype.is_float() else "")

    def count_known(texts: pl.Series) -> int:
        found: set[str] = set()
        for end in ends:
            end = end if end.dtype == pl.Int64 else as_text(end)
            among = end.is_in(texts.cast(end.dtype, strict=False).implode())
            found.update(end.filter(among).unique().cast(pl.String))
        return len(found)

    return label_column(list(columns), last, sample, count_known)

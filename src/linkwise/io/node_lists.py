"""A table whose rows are nodes."""

import polars as pl

from linkwise.graph.columns import node_columns
from linkwise.graph.edge_table import as_values
from linkwise.graph.labels import as_text
from linkwise.graph.values import first_row
from linkwise.io.cells import as_attribute, doubt_about
from linkwise.io.layout import Expected
from linkwise.io.tables import Table

_SAMPLE = 2000
_MOST_CANDIDATES = 50


def label_column(table: Table, expected: Expected) -> str:
    """The column that holds the graph's labels. Among those that do, the usual names go first."""
    frame = table.frame
    unnamed = [
        name for name, given in zip(frame.columns, table.header or (), strict=False) if not given
    ]
    others = [name for name in frame.columns[:_MOST_CANDIDATES] if name not in unnamed]
    names = list(dict.fromkeys([*node_columns(frame.columns), *others, *unnamed]))
    matches = {}
    for name in names:
        labels = frame[name].head(_SAMPLE).drop_nulls().unique()
        matches[name] = (
            0 if labels.dtype.is_nested() else expected.count_known(as_text(labels).to_list())
        )
        if 2 * matches[name] > min(frame.height, _SAMPLE):
            break
    return next(name for name in matches if 2 * matches[name] >= max(matches.values()))


def node_frame(table: Table, expected: Expected) -> pl.DataFrame:
    """The labels, then the attributes as numbers, flags, dates or text."""
    source, name = table.source, label_column(table, expected)
    if table.column(name, "node").is_duplicated().any():
        same = table.frame.select(~pl.struct(pl.all()).is_first_distinct()).to_series()
        table = table.without(same, "repeated row")
        key = table.frame.select(name, *{"side"} & set(table.frame.columns) - {name})
        row = first_row(key.select(~pl.struct(pl.all()).is_first_distinct()).to_series())
        if row is not None:
            raise table.error(row, f"{key[row, 0]!r} is listed twice. Keep one row per node.")
    columns = [table.column(name, "node")]
    if len(columns[0]) and not expected.count_known(as_text(columns[0][:_SAMPLE]).to_list()):
        source.note(f"its first nodes, such as {columns[0][0]!r}, are in none of the links.")
    for column in table.frame.drop(name):
        if source.container == "parquet":
            columns.append(as_values(column))
        elif column.null_count() < len(column):
            values, doubt = as_attribute(column, table.spelling)
            columns.append(values.alias(column.name))
            if alike := doubt_about(values.drop_nulls().unique(maintain_order=True)):
                source.note(f"in the column {column.name!r}, {alike} They stay apart.")
            if doubt is not None:
                row, problem = doubt.args
                source.note(f"{column.name!r} stays text. On line {table.lines[row]}, {problem}")
    return pl.DataFrame(columns)

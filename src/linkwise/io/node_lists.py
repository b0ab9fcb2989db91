"""A table whose rows are nodes."""

import dataclasses

import polars as pl

from linkwise.graph import node_table
from linkwise.graph.edge_table import as_values
from linkwise.graph.labels import as_text
from linkwise.graph.values import first_row, looks_like_value
from linkwise.io.cells import as_attribute, doubt_about
from linkwise.io.layout import Expected
from linkwise.io.tables import Table


def label_column(table: Table, expected: Expected) -> str:
    """The column that holds the graph's labels."""
    frame = table.frame
    unnamed = [
        name for name, given in zip(frame.columns, table.header or (), strict=False) if not given
    ]

    def sample(name: str) -> pl.Series:
        cells = frame[name].head(node_table.SAMPLE)
        return pl.Series(dtype=pl.String) if cells.dtype.is_nested() else as_text(cells)

    def count_known(texts: pl.Series) -> int:
        return expected.count_known(texts.to_list())

    return node_table.label_column(frame.columns, unnamed, sample, count_known)[0]


def one_a_row(table: Table, expected: Expected) -> Table:
    """A list of nodes that was typed along one line, as a column. Along several it is in doubt."""
    if table.header is not None or table.frame.width == 1 or table.frame.is_empty():
        return table
    cells = [cell for cell in table.frame.row(0) if cell]
    if len(cells) < 2 or not expected.count_known(cells[:1]) or not expected.count_known(cells[1:]):
        return table
    if table.frame.height == 1:
        lines = table.lines.gather([0] * len(cells))
        return dataclasses.replace(table, frame=pl.DataFrame({"1": cells}), lines=lines)
    if expected.count_known([cell for cell in cells[1:] if not looks_like_value(cell)]):
        raise table.error(0, "it names several nodes. List one a line, or add a header with 'id'.")
    return table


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
    if len(columns[0]) and not expected.count_known(
        as_text(columns[0][: node_table.SAMPLE]).to_list()
    ):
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

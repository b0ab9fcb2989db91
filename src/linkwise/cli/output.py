"""Results on standard output: a table on a terminal, CSV in a pipe."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from linkwise import progress
from linkwise.graph import Graph
from linkwise.graph.nodes import Side
from linkwise.io.writing import write, write_text
from linkwise.text import count, printable

if TYPE_CHECKING:
    from linkwise.predictor.streaming import Stream, Totals

_MOST_ROWS_SHOWN = 2000


def emit(
    frame: pl.DataFrame, output: Path | None = None, graph: Graph | None = None, side: Side = "left"
) -> None:
    """Give a result. ``graph`` and ``side`` serve a GraphML file, as in :func:`write`."""
    if output is not None:
        write(frame, output, graph, side)
        progress.note(f"Wrote {count(frame.height, 'row')} to {output}.")
    elif sys.stdout.isatty():
        _show(frame, frame.height)
    else:
        write_text(frame, sys.stdout.buffer)
        sys.stdout.flush()


def emit_stream(stream: "Stream", output: Path | str | None) -> "Totals":
    """:func:`emit` for lists that are still to be made."""
    from linkwise.io.streamed import print_stream
    from linkwise.predictor.streaming import Totals

    if output is not None:
        totals = stream.write(output)
        progress.note(f"Wrote {count(totals.rows, 'row')} to {output}.")
        return totals
    if not sys.stdout.isatty():
        return print_stream(stream, sys.stdout.buffer)
    totals, first = Totals(), []
    for frame in stream:
        if totals.rows < _MOST_ROWS_SHOWN:
            first.append(frame)
        totals = totals.plus(Totals.of(frame))
    _show(pl.concat(first), totals.rows)
    return totals


def _show(frame: pl.DataFrame, rows: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, dtype in frame.schema.items():
        justify: Any = "right" if dtype.is_numeric() else "left"
        table.add_column(Text(printable(name)), justify=justify, overflow="fold")
    for row in frame.head(_MOST_ROWS_SHOWN).iter_rows():
        table.add_row(*(Text(_cell(value)) for value in row))
    Console().print(table)
    if rows > _MOST_ROWS_SHOWN:
        print(f"... and {count(rows - _MOST_ROWS_SHOWN, 'more row')}; use -o or a pipe.")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if 0.01 <= abs(value) < 1e9 else f"{value:.3g}"
    return "" if value is None else printable(value)

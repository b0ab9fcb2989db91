"""A table that is an adjacency or biadjacency matrix."""

import dataclasses
import re

import numpy as np
import polars as pl

from linkwise.graph.edge_table import Network
from linkwise.graph.labels import Labels
from linkwise.graph.roles import recognised
from linkwise.graph.values import RowError, first_row, looks_like_value, parse_numbers
from linkwise.io.cells import MISSING_WORDS, as_labels
from linkwise.io.tables import Table
from linkwise.text import shortened

_SAMPLE = 50
_WIDEST_EDGE_LIST = 4
_TICKS = {"x": "1", "true": "1", "yes": "1", "false": "0", "no": "0", "-": "0"}


def _parts(table: Table) -> tuple[list[str], Table]:
    """The first row, and the table below it."""
    if table.header is not None:
        return table.header, table
    return [cell or "" for cell in table.frame.row(0)], table.keep(lambda part: part[1:])


def as_matrix(table: Table, bipartite: bool) -> Table | None:
    """The table with any labels of rows in its first column, if it is a matrix."""
    if table.frame.width < 3 or not table.frame.height:
        return None
    if _is_bare(table) or _is_labelled(table, bipartite):
        return table
    names, body = _parts(table)
    square = body.frame.height in (len(names), len(names) - 1)
    if table.header is None and square and not any(map(looks_like_value, names)):
        last = table.frame.columns[-1]
        if set(body.frame[last]) == set(names[:-1]):
            moved = dataclasses.replace(table, frame=table.frame.select(last, pl.exclude(last)))
            return moved if _is_labelled(moved, bipartite) else None
        if (
            all(names) and not recognised(names) and _is_bare(body)
        ):  # The header names the rows too.
            frame = table.frame.select(pl.Series("0", [None, *names]), pl.all())
            return dataclasses.replace(table, frame=frame)
    return None


def _is_bare(table: Table) -> bool:
    """Whether it is a square of numbers without labels, which no list of links would be."""
    frame = table.frame
    if table.header is not None or frame.height != frame.width or frame.width < 3:
        return False
    cells = pl.concat(frame).cast(pl.Float64, strict=False).to_numpy().reshape(frame.shape)
    if np.isnan(cells).any():
        return False
    even = (cells.diagonal() == cells[0, 0]).all() and (frame.width > _WIDEST_EDGE_LIST)
    hollow = not cells.diagonal().any()
    return bool(np.isin(cells, (0, 1)).all() or even or hollow)


def _is_labelled(table: Table, bipartite: bool) -> bool:
    """Whether the first row and the first column are labels around numbers."""
    (corner, *names), body = _parts(table)
    if (
        not all(names)
        or "source" in recognised(names)
        or any(dtype.is_nested() for dtype in body.frame.dtypes)
    ):
        return False
    rows = body.frame.head(_SAMPLE).cast(pl.String, strict=False).rows()
    cells = [(cell or "").lower() for row in rows for cell in row[1:]]
    odd = [c for c in cells if c and not (looks_like_value(c) or c in _TICKS or c in MISSING_WORDS)]
    starts = body.frame.to_series(0).cast(pl.String)
    if not rows or len(odd) * 2 > len(cells) or len(set(names)) < len(names):
        return False
    if len(starts) == len(names) and set(starts) == set(names):
        return not looks_like_value(corner)
    if not any(map(looks_like_value, names)) and _overlap(names, starts):
        return True
    if (corner and odd) or recognised([corner, *names]) or starts[:_SAMPLE].is_duplicated().any():
        return False
    cells = [re.sub(r"[.,]0*$", "", _TICKS.get(cell, cell)) or "0" for cell in cells]
    zeros, binary = [cell == "0" for cell in cells], set(cells) <= {"0", "1"}
    sparse = 4 * sum(zeros) > len(cells)
    # A data frame's row numbers also stand under an empty corner.
    counted = all(start is not None and start.isdecimal() for start in starts[:_SAMPLE])
    if not corner:
        wide = len(names) > _WIDEST_EDGE_LIST and sparse
        return binary or (not counted and len(odd) * 5 < len(cells)) or wide
    if any(map(looks_like_value, names)):
        return bipartite and binary and len(names) > 2 and not looks_like_value(corner)
    # A second column of targets would hardly be 0 again and again.
    hollow = len(names) > 2 and sparse and 4 * sum(zeros[:: len(names)]) > len(rows)
    return (binary and any(zeros)) or (hollow and not counted)


def _overlap(names: list[str], starts: pl.Series) -> bool:
    """Whether most labels of columns and of rows are the same, whatever their case."""
    shared = starts.str.to_lowercase().is_in([name.lower() for name in names]).sum()
    return 2 * shared > max(len(names), len(starts)) and not starts.is_duplicated().any()


def read_matrix(table: Table, bipartite: bool) -> Network:
    if _is_bare(table):
        table.source.facts["format"] = "adjacency matrix without labels"
        table.source.note("read as an adjacency matrix. If it lists links, give --format table.")
        return Network.from_matrix(_numbers(table, 0), bipartite)
    if not table.frame.height:
        raise table.source.error("it has no rows.")
    (_, *names), body = _parts(table)
    if not all(names) or not names or len(set(names)) < len(names):
        raise table.source.error("each column of a matrix needs a label of its own.")
    starts = body.column(body.frame.columns[0], "node").cast(pl.String)
    if (row := first_row(~starts.is_first_distinct())) is not None:
        raise body.error(row, f"the matrix has two rows called {starts[row]!r}. Merge them.")
    square = set(names) == set(starts)
    if not square and not bipartite and _overlap(names, starts):
        odd = shortened(sorted(set(names) ^ set(starts)))
        raise table.source.error(
            f"the rows and columns of the matrix differ in {odd}. Make them agree, or give "
            "--bipartite if they are two kinds of node."
        )
    matrix, bipartite = _numbers(body, 1), bipartite or not square
    if not bipartite:
        matrix, starts = matrix[Labels(starts).find(pl.Series(names))], pl.Series(names)
    table.source.facts["format"] = f"{'bi' * bipartite}adjacency matrix"
    if not square and table.source.options.format is None:
        table.source.note("read as a biadjacency matrix. If it lists links, give --format table.")
    return Network.from_matrix(matrix, bipartite, as_labels(starts, pl.Series(names)))


def _numbers(table: Table, first: int) -> np.ndarray:
    """The cells from column ``first`` on. An empty cell is no link, and so is NA on a diagonal."""
    height, width = table.frame.height, table.frame.width - first
    texts = pl.concat([column.cast(pl.String) for column in table.frame][first:]).fill_null("0")
    try:
        numbers = parse_numbers(texts.str.to_lowercase().replace(_TICKS), table.spelling)
    except RowError as error:
        raise table.error(error.args[0] % height, error.args[1]) from None
    matrix = numbers.to_numpy(writable=True).reshape(width, height).T
    if height == width:
        blank = texts.gather_every(height + 1).str.to_lowercase().is_in(MISSING_WORDS)
        matrix[(blank.arg_true().to_numpy(),) * 2] = 0
    if len(bad := np.argwhere(~np.isfinite(matrix))):
        row, column = map(int, bad[0])
        cell = texts[column * height + row]
        raise table.error(row, f"{cell!r} is not a number. Write 0 where there is no link.")
    return matrix

"""Where a table starts, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

from linkwise.arrays import Flags
from linkwise.graph.roles import Asked, node_columns, plain, recognised
from linkwise.graph.values import looks_like_value
from linkwise.io.cells import MISSING_WORDS
from linkwise.io.splitting import Row

_MOST_TITLE_ROWS = 30
_SAMPLE = 200
_DIGITS = re.compile(r"\d")
_SERIAL = re.compile(r"\d+|(?<=[a-z_ ])[A-Z]$|(?<=_)[a-z]$")


@dataclass(frozen=True)
class Expected:
    """What a table should hold."""

    nodes: bool = False
    """One node a row, not one pair."""
    asked: Asked = field(default_factory=dict)
    known: Callable[[pl.Series], Flags] | None = None
    """Which texts are labels of the graph, if there is a graph already."""
    adds_nodes: bool = False
    """Whether labels that are not in the graph are welcome."""
    positional: bool = False
    """The format defines the columns: there is no header, and rows may lack the last ones."""

    def is_header(self, cells: list[str]) -> bool:
        """Whether the cells hold the names that are asked for, or the usual ones."""
        cells = [cell.strip() for cell in cells]
        if self.nodes:
            return bool(node_columns(cells))
        return self.names_asked(cells) or "source" in recognised(cells)

    def names_asked(self, cells: list[str]) -> bool:
        names = {plain(v) for v in self.asked.values() if isinstance(v, str) and not v.isdecimal()}
        return bool((names - {"none"}) & set(map(plain, cells)))

    def count_known(self, cells: list[str]) -> int:
        return int(self.known(pl.Series(cells, dtype=pl.String)).sum()) if self.known else 0


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def first_table_row(rows: list[Row], expected: Expected, spaced: bool) -> int:
    """How many of the first rows that are not empty are titles above the table.

    A row is never a title if a word of it is a node.
    """
    cells = [filled(row) for row in rows]
    width = Counter(map(len, reversed(cells))).most_common(1)[0][0]
    numbers_below = all(map(looks_like_value, cells[-1][:2]))

    def is_header(at: int) -> bool:
        others = (cell for row in cells if row != cells[at] for cell in row[:2])
        return expected.is_header(rows[at].cells) and not _alike(cells[at][:2], others)

    start = 0
    for at, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        if at == 0 and is_header(at):
            break
        above_header, odd = is_header(at + 1), len(cells[at]) != width
        names = {cell for cell in cells[at] if not looks_like_value(cell)} or set(cells[at])
        recurs = not names.isdisjoint(cell for below in cells[at + 1 :] for cell in below[:2])
        if expected.count_known(cells[at]) or (recurs and not (above_header and odd)):
            break
        apart = rows[at + 1].line > row.line + 1
        thinner = len(cells[at]) < len(cells[at + 1])
        if start == at and (
            len(cells[at]) < min(2, width)
            or cells[at][0].endswith(":")
            or (apart and odd and not over_values(rows[at:]))
            or (thinner and over_values(rows[at + 1 :]))
            or (spaced and odd and (numbers_below or apart))
        ):
            start = at + 1
        if above_header:
            plainly = apart or thinner or odd or width == 1 or _is_firm(cells[at + 1])
            return at + 1 if plainly and not expected.count_known(cells[at + 1]) else start
    return start


def over_values(rows: list[Row]) -> bool:
    return differs_in_type([[cell.strip() for cell in row.cells] for row in rows]) is True


def differs_in_type(rows: list[list[str]]) -> bool | None:
    """Whether the first row has words where the others have values; ``None`` if none have."""
    first, verdicts = rows[0], set()
    for at, name in enumerate(first):
        column = [row[at] for row in rows[1:] if row != first and at < len(row)]
        column = [cell for cell in column if cell and cell.lower() not in MISSING_WORDS]
        named = name and name.lower() not in MISSING_WORDS
        if named and column and sum(map(looks_like_value, column)) >= 0.8 * len(column):
            verdicts.add(not looks_like_value(name))
    return all(verdicts) if verdicts else None


def has_header(frame: pl.DataFrame, expected: Expected) -> bool | None:
    """Whether the first row names the columns, or ``None`` if nothing tells."""
    rows = [[cell or "" for cell in row] for row in frame.head(_SAMPLE).rows()]
    first, ends = rows[0], _end_columns(rows[0], expected)
    names = [first[at] for at in ends]
    below = [row[at] for row in rows[1:] if row != first for at in ends]
    differs, known = differs_in_type(rows), expected.count_known(names)
    if expected.names_asked(first) or _named_by_pandas(first, below):
        return True
    if expected.is_header(first):
        # Nodes may well be called node1 and node2, or 'name'.
        if differs or _is_firm(first):
            return True
        if expected.nodes:
            return not known
        return not (known == 2 or _alike(names, below) or _recurs(frame, ends, repeats=False))
    if known:
        return False
    if differs:
        return True
    if all(map(looks_like_value, names)) or _alike(names, below) or _recurs(frame, ends):
        return False
    if recognised(first[2:]):
        return True
    if len(rows) == 1 or (differs is False and not expected.nodes):
        return False
    codes = len(below) > 2 * len(ends) and all(map(_DIGITS.search, below))
    return True if codes and not any(map(_DIGITS.search, names)) else None


def _end_columns(first: list[str], expected: Expected) -> list[int]:
    numbers = [str(expected.asked.get(end)) for end in ("source", "target")]
    if all(number.isdecimal() and 0 < int(number) <= len(first) for number in numbers):
        return [int(number) - 1 for number in numbers]
    return [at for at, name in enumerate(first) if name][: 1 if expected.nodes else 2]


def _named_by_pandas(first: list[str], below: list[str]) -> bool:
    """Columns without names are written as 0, 1 and so on, after a blank for any index."""
    names = first if first[0] else first[1:]
    if len(names) < 2 or names != [str(number) for number in range(len(names))]:
        return False
    return not first[0] or (bool(below) and not any(map(looks_like_value, below)))


def _is_firm(names: list[str]) -> bool:
    """Whether these are the commonest names of all, which are never taken for nodes."""
    return plain(recognised(names).get("source", "")) in ("source", "from", "src")


def _alike(names: list[str], cells: Iterable[str]) -> bool:
    """Whether a name belongs to one series with a cell, as n1 and n27 or geneA and geneC do."""
    shapes = {shape for name in names if (shape := _SERIAL.sub("\0", name)) != name}
    return any(_SERIAL.sub("\0", cell) in shapes for cell in cells)


def _recurs(frame: pl.DataFrame, ends: list[int], *, repeats: bool = True) -> bool:
    """Whether a name in the first row is a node below; ``repeats`` counts the same row again."""
    columns = [frame.to_series(at) for at in ends]
    names = [column[0] for column in columns]
    found = pl.any_horizontal(pl.lit(column[1:]).is_in(names) for column in columns)
    same = pl.all_horizontal(pl.lit(column[1:]) == column[0] for column in columns)
    return pl.select((found if repeats else found & ~same).any()).item()

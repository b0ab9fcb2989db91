"""Delimited text, a worksheet or a Parquet file as one kind of table."""

import dataclasses
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from linkwise.errors import InputError, OptionError
from linkwise.graph.edge_table import as_values, unused_name
from linkwise.graph.labels import as_series
from linkwise.graph.roles import plain, recognised
from linkwise.graph.values import (
    RowError,
    Spelling,
    first_row,
    looks_like_value,
    parse_numbers,
    parsed,
)
from linkwise.io import layout, workbooks
from linkwise.io.cells import tidied
from linkwise.io.layout import Expected
from linkwise.io.recognising import find_format
from linkwise.io.separators import find_separator
from linkwise.io.source import STANDARD_INPUT, FileOptions, FilePath, Source
from linkwise.io.splitting import (
    COMMENT,
    NONE,
    SEPARATORS,
    SPACES,
    OpenQuoteError,
    Row,
    Splitter,
)
from linkwise.text import shortened

_SAMPLE = 200
_SAMPLE_BYTES = 1 << 19
_LABELS = ("source", "target", "relation", "node")
_PREAMBLE = re.compile(rf'(?m)(?:(?:{COMMENT}|[ \t]*|##.*|%%.*|"?sep=."?[,;\t]*)\n)*+'.encode())
_MOVIELENS = re.compile(rb"\d+::\d+(::[\d.]+)+\n")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";", "pipe": "|"}
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_BYTES_PER_CELL = 4


@dataclass(frozen=True)
class Table:
    source: Source
    frame: pl.DataFrame
    """Cells, null where empty. Without a header, columns are named by number from 1."""
    lines: pl.Series
    """The line that each row came from."""
    separator: str | None = None
    """``None`` unless the file is text."""
    header: list[str] | None = None
    """The names as written, once they are known."""

    @property
    def spelling(self) -> Spelling:
        options = self.source.options
        return Spelling(options.decimal, options.day_first, self.separator == ";")

    def error(self, row: int, problem: str) -> InputError:
        """The error for a fault of one row, with its file, line and text."""
        cells = ",".join("" if cell is None else str(cell) for cell in self.frame.row(row))
        return self.source.error(problem, self.lines[row], None if self.separator else cells)

    def column(self, name: str, role: str) -> pl.Series:
        """A column that must be filled, as labels, as times, or else as numbers."""
        column = self.frame[name]
        if role not in _LABELS:
            try:
                return parsed(as_values(column), role, self.spelling)
            except RowError as error:
                raise self.error(*error.args) from None
        missing = column.fill_nan(None) if column.dtype.is_float() else column
        if (row := first_row(missing.is_null())) is not None:
            problem = f"the {role} (column {name!r}) is empty. Fill it in or remove the row."
            raise self.error(row, problem)
        return as_series(column)

    def without(self, rows: pl.Series, what: str, *, say: bool = True) -> Self:
        """The table without the flagged rows, which are counted."""
        self.source.skip(int(rows.sum()), what, say=say)
        return self.keep(lambda part: part.filter(~rows)) if rows.any() else self

    def keep(self, select: Callable[[Any], Any]) -> Self:
        return dataclasses.replace(self, frame=select(self.frame), lines=select(self.lines))


def read_table(path: FilePath | Source, expected: Expected | None = None) -> Table:
    """A file that must be a table."""
    expected = expected or Expected()
    holds = "nodes" if expected.nodes else "links"
    source = path if isinstance(path, Source) else Source(path, FileOptions(), holds)
    if find_format(source) not in (None, "konect"):
        raise source.error(f"expected a table of {'nodes' if expected.nodes else 'pairs'}.")
    return with_names(read_cells(source, expected), expected)


def read_cells(source: Source, expected: Expected) -> Table:
    """The table below any title, its header still among the rows unless the format sets it off."""
    if source.container == "parquet":
        return _parquet(source)
    table = _worksheet(source, expected) if source.container else _delimited(source, expected)
    if all(column.null_count() for column in table.frame):
        empty = table.frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
        table = table.without(empty, "empty row", say=False)
    used = [at for at, column in enumerate(table.frame) if column.null_count() < len(column)]
    if table.header is None and used:
        frame = table.frame[:, used[0] : used[-1] + 1]
        frame.columns = [str(number) for number in range(1, frame.width + 1)]
        table = dataclasses.replace(table, frame=frame)
    return table


def with_names(table: Table, expected: Expected) -> Table:
    """The table under its header, if it has one, and without rows that only decorate it."""
    source = table.source
    if table.header is None and table.frame.height and _first_row_is_header(table, expected):
        header = [name or "" for name in table.frame.row(0)]
        table = dataclasses.replace(table.keep(lambda part: part[1:]), header=header)
    source.facts["header"] = "no" if table.header is None else "yes"
    if source.container == "parquet":
        return table
    if table.header is not None:
        table = _under(table, table.header)
    if table.frame.height > 1 and _ends_in_total(table, expected):
        table = table.without(table.lines == table.lines[-1], "row of totals")
    return table


def _first_row_is_header(table: Table, expected: Expected) -> bool:
    source = table.source
    if source.options.header is not None or expected.positional:
        return bool(source.options.header)
    header = layout.has_header(table.frame, expected)
    if header is None:
        piped_csv = source.path == STANDARD_INPUT and table.separator in (",", ";")
        header = source.suffix in (".csv", ".tsv") or table.separator is None or piped_csv
        # With a graph at hand, names that are not in it can only be a header.
        header = header or (expected.known is not None and not expected.adds_nodes)
        first = shortened([cell for cell in table.frame.row(0) if cell])
        taken, cure = ("column names", "--no-header") if header else ("data", "--header")
        names = "id" if expected.nodes else "source,target"
        cure = f"start with a row like {names!r}" if expected.known else f"give {cure}"
        source.note(f"took the first row, {first}, as {taken}. If that is wrong, {cure}.")
    return header


def _under(table: Table, header: list[str]) -> Table:
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        name = f"{name} {number}" if name in names else name or str(number)
        pattern = re.fullmatch(r"(?s)\^.*\$|\*", name)  # which Polars would expand
        names[unused_name(f"{name}_" if pattern else name, names)] = None
    for name in recognised(header).values():
        if [plain(other) for other in header].count(plain(name)) > 1:
            raise table.source.error(f"two columns are called {name!r}. Rename one of them.")
    frame = table.frame.rename(dict(zip(table.frame.columns, names, strict=True)))
    table = dataclasses.replace(table, frame=frame)
    named = [(column, name) for column, name in zip(frame, header, strict=True) if name]
    if len(named) > 1 and (named[0][0] == named[0][1]).any():
        again = pl.all_horizontal(pl.lit(column).eq_missing(name) for column, name in named)
        table = table.without(pl.select(again).to_series(), "repeated header")
    if table.frame.height > 1 and _are_units(*table.frame.head(2).rows()):
        table = table.without(table.lines == table.lines[0], "row of units")
    return table


def _are_units(cells: Sequence[str | None], below: Sequence[str | None]) -> bool:
    """Whether a row starts with a blank and has nothing but words above values."""
    return (
        not cells[0]
        and bool(below[0])
        and all(
            not looks_like_value(cell) and looks_like_value(under or "")
            for cell, under in zip(cells, below, strict=True)
            if cell
        )
    )


def _ends_in_total(table: Table, expected: Expected) -> bool:
    """A node may be called Total, so the row must also hold a column's sum."""
    last = table.frame.row(-1)
    words = [cell for cell in last if cell and not looks_like_value(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]) or expected.count_known(words):
        return False
    for column, cell in zip(table.frame, last, strict=True):
        for decimal in ".," if cell and cell != words[0] else "":
            numbers = parse_numbers(column, Spelling(decimal))
            if numbers[-1] is not None and abs(numbers.sum() - 2 * numbers[-1]) < 0.01:
                return True
    return False


def _parquet(source: Source) -> Table:
    source.facts["format"] = "Parquet"
    try:
        scan = pl.scan_parquet(io.BytesIO(source.data))
        cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        source.check_unpacked(cells * _BYTES_PER_CELL)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(f"it is not a whole Parquet file ({error}).") from None
    return Table(source, frame, pl.int_range(1, frame.height + 1, eager=True), None, frame.columns)


def _worksheet(source: Source, expected: Expected) -> Table:
    frame = tidied(workbooks.read_sheet(source, expected))
    table = Table(source, frame, pl.int_range(1, frame.height + 1, eager=True))
    rows = workbooks.head(frame)
    if not rows:
        raise _empty(source)
    remarks = next((at for at, row in enumerate(rows) if not re.match(COMMENT, row.text)), 0)
    start = remarks + _titles(source, rows[remarks:], expected, spaced=False)
    source.skip(remarks, "comment line", say=False)
    return table.keep(lambda part: part[rows[start].line - 1 :])


def _titles(source: Source, rows: list[Row], expected: Expected, spaced: bool) -> int:
    if source.options.header is False or expected.positional:
        return 0
    titles = layout.first_table_row(rows, expected, spaced)
    source.skip(titles, "title row")
    return titles


def _empty(source: Source) -> Exception:
    example = "node a line" if source.holds == "nodes" else "pair a line, such as a,b"
    return source.error(f"it has no rows. It should list one {example}.")


def _delimited(source: Source, expected: Expected) -> Table:
    text = source.text()
    if source.options.separator in (None, "::") and _MOVIELENS.match(text):
        text = source.data = text.replace(b"::", b"\t")
        source.options = dataclasses.replace(source.options, separator="\t")
    preamble = text[: _PREAMBLE.match(text).end()].decode()  # type: ignore[union-attr]
    stream = io.BytesIO(text)
    stream.seek(len(preamble.encode()))
    head = [line.decode().rstrip("\n") for line in stream.readlines(_SAMPLE_BYTES)[:_SAMPLE]]
    lines = [line for line in head if line.strip(" \t,;|\x1a") and not re.match(COMMENT, line)]
    if not lines:
        raise _empty(source)
    unmarked = [line for line in lines if line.lstrip()[:1] not in "#%"] or lines
    splitter = Splitter(_separator(source, expected, preamble, unmarked))
    starts = [splitter.cells(line)[0].strip() for line in unmarked]
    numeric = sum(start.isdecimal() for start in starts) * 2 > len(starts)
    width = layout.usual_width([Row(0, splitter.cells(line), line) for line in unmarked])
    splitter = Splitter(splitter.separator, width, numeric, expected.positional)

    first_line = preamble.count("\n") + 1
    sample = _sample(splitter, head, first_line)
    rows = [row for row in sample if layout.filled(row)]
    if not rows:
        raise _empty(source)
    header = _names_beside_row_names(rows, splitter)
    start = 1 if header else _titles(source, rows, expected, splitter.separator == SPACES)
    rows = rows[start:]
    above = [row for row in sample if row.line < rows[0].line and not row.cells]
    comments = [line for line in preamble.split("\n") if line.strip()] + [row.text for row in above]
    source.skip(len(comments), "comment line", say=False)

    width = max(len(row.cells) for row in rows) if expected.positional else len(rows[0].cells)
    splitter = dataclasses.replace(splitter, width=width)
    if not header and not expected.positional and not expected.is_header(rows[0].cells):
        _check_first_row(source, rows, splitter)
        if source.options.header is not False and not layout.over_values(rows):
            header = _commented_header(comments, splitter, expected)
    skipped = "".join(line + "\n" for line in head[: rows[0].line - first_line])
    frame, numbers = splitter.frame(source, len((preamble + skipped).encode()), rows[0].line)
    name = SEPARATORS.get(splitter.separator, repr(splitter.separator))
    source.facts["format"] = "list" if splitter.separator == NONE else f"table separated by {name}"
    return Table(source, frame, numbers, splitter.separator, header)


def _sample(splitter: Splitter, lines: list[str], first_line: int) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(splitter.rows("\n".join(lines) + "\n", first_line))
    except OpenQuoteError as error:  # It may close further on; if not, the full read says so.
        line = lines[error.args[0] - first_line]
        rows.append(Row(error.args[0], (splitter.cells(line) + [""] * splitter.width), line))
        del rows[-1].cells[splitter.width :]
    return rows


def _separator(source: Source, expected: Expected, preamble: str, lines: list[str]) -> str:
    if (given := source.options.separator) is not None:
        given = _SPELLED.get(given, given)
        if len(given) != 1 or given in '"\r\n' or given.isdigit():
            raise OptionError(f"The separator is one character, 'tab' or 'space', not {given!r}.")
        return given
    if declared := re.search(r'(?m)^"?sep=([^"\d\n])', preamble):
        return declared[1]
    if expected.positional:
        return "," if "," in lines[0] else SPACES
    separator = find_separator(lines, expected.is_header)
    if expected.nodes:
        # A list has one name a line, and a name may hold spaces or a comma.
        cells = [cell.strip() for line in lines for cell in Splitter(separator).cells(line)[:1]]
        whole = expected.count_known([Splitter(NONE).cells(line)[0].strip() for line in lines])
        first = Splitter(separator).cells(lines[0])
        named = len(first) > 1 and expected.is_header(first) and not expected.is_header(lines[:1])
        if (whole or (separator == SPACES and not named)) and whole >= expected.count_known(cells):
            return NONE
    return separator


def _names_beside_row_names(rows: list[Row], splitter: Splitter) -> list[str] | None:
    """R and typed matrices leave out the header's cell above the names of the rows."""
    names, body = [cell.strip() for cell in rows[0].cells], rows[1:]
    if not body or len(names) < 2 or {len(row.cells) for row in body} != {len(names) + 1}:
        return None
    starts = [row.cells[0].strip() for row in body]
    quoted = splitter.separator in " \t" and all(row.text.startswith('"') for row in rows)
    numbers = len(names) > 2 and all(looks_like_value(c) for row in body for c in row.cells[1:])
    matrix = starts == names[: len(starts)] or (numbers and not looks_like_value(starts[0]))
    return ["", *names] if len(set(starts)) == len(starts) and (quoted or matrix) else None


def _check_first_row(source: Source, rows: list[Row], splitter: Splitter) -> None:
    """The first row sets the width, so it must not be the odd one out."""
    usual = layout.usual_width(rows)
    others = [row for row in rows[1:] if len(row.cells) == usual]
    odd = len(layout.filled(rows[0])) > usual or splitter.width < usual
    if odd and len(others) == len(rows) - 1 > 1 and not layout.over_values(rows):
        problem = dataclasses.replace(splitter, width=usual).misfit(splitter.width)
        raise source.error(problem, rows[0].line)


def _commented_header(
    comments: list[str], splitter: Splitter, expected: Expected
) -> list[str] | None:
    for comment in reversed(comments[-_SAMPLE:]):
        bare = comment.lstrip("#%/ \t")
        for cells in (splitter.cells(bare), splitter.cells(comment), bare.split()):
            names = [cell.strip() for cell in cells]
            usual = expected.is_header(names) or recognised(names[2:])
            if len(names) == splitter.width and usual and not names[0].endswith(":"):
                return names
    return None

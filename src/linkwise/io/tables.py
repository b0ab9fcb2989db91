"""A delimited text file as a frame of text."""

import gzip
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from linkwise.errors import InputError
from linkwise.graph.columns import recognised

STANDARD_INPUT = "-"

_SAMPLE = 1000
_SEPARATORS = {"\t": "tabs", ",": "commas", " ": "spaces"}
_COMMENT = r"^\s*[#%]"
_SPACED_COMMENT = r"^\s*[#%]+(\s|$)"


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Text columns, named by the header or else by number from 1."""
    lines: pl.Series
    """The line number of each row."""
    description: str


def read_table(path: str | Path, header: bool | None = None) -> Table:
    lines = pl.Series("text", [_text(path)]).str.split("\n").explode().str.strip_chars_end("\r")
    text = pl.col("text")
    # Below the first row only '# ' starts a comment, since a name may start with '#'.
    in_preamble = (text.str.contains(_COMMENT) | (text.str.strip_chars() == "")).cum_min()
    skipped = in_preamble | text.str.contains(_SPACED_COMMENT) | (text.str.strip_chars() == "")
    rows = lines.to_frame().with_row_index("line", 1).filter(~skipped)
    if rows.is_empty():
        raise InputError(f"{path} has no rows. It should list one link per line, such as a,b.")

    separator = next((mark for mark in _SEPARATORS if mark in rows["text"][0]), " ")
    frame = _split(path, rows, separator)
    if header is None:
        header = _has_header(frame, ".csv" in Path(path).suffixes)
    if header:
        names = [name or str(number) for number, name in enumerate(frame.row(0), 1)]
        if len(set(names)) < len(names):
            raise InputError(f"{path}: the header repeats a name: {names}.")
        frame, rows = frame.slice(1).rename(dict(zip(frame.columns, names, strict=True))), rows[1:]
    layout = f"separated by {_SEPARATORS[separator]}, {'with a' if header else 'no'} header"
    return Table(frame, rows["line"], layout)


def _text(path: str | Path) -> str:
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
        return (gzip.decompress(data) if str(path).endswith(".gz") else data).decode("utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def _split(path: str | Path, rows: pl.DataFrame, separator: str) -> pl.DataFrame:
    quoted = r'"(?:[^"]|"")*"'
    if separator == " ":
        fields = rows["text"].str.extract_all(rf"{quoted}|\S+")
    else:
        fields = (rows["text"] + separator).str.extract_all(
            f"(?: *{quoted} *|[^{separator}]*){separator}"
        )
    widths = fields.list.len()
    if (ragged := rows.filter(widths != widths[0])).height:
        line, text = ragged.row(0)
        raise InputError(f"{path}, line {line}: expected {widths[0]} fields, but found {text!r}.")
    columns = {}
    for number in range(widths[0]):
        cell = pl.lit(fields).list.get(number).str.strip_suffix(separator).str.strip_chars()
        unquoted = cell.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
        columns[str(number + 1)] = (
            pl.when(cell.str.contains(f"^{quoted}$")).then(unquoted).otherwise(cell)
        )
    return pl.select(**columns)


def _has_header(frame: pl.DataFrame, customary: bool) -> bool:
    first, below = frame.row(0), frame.slice(1)
    if "source" in recognised(first):
        return True
    for name, column in zip(first, below.head(_SAMPLE), strict=True):
        numeric = (
            pl.concat([pl.Series([name]), column]).cast(pl.Float64, strict=False).is_not_null()
        )
        if len(column) and numeric[1:].all():
            return not numeric[0]
    return customary and not any(column.is_in(first[:2]).any() for column in below[:, :2])

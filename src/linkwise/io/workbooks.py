"""The cells of an Excel workbook's sheet, as text."""

import io
import re
import zipfile
from typing import Any

import polars as pl

from linkwise.io.layout import Expected, filled
from linkwise.io.source import DAMAGE, Source
from linkwise.io.splitting import Row
from linkwise.text import shortened

MOST_CELLS = 30_000_000
"""In the rectangle around a sheet's filled cells, which the library holds in full."""

_SAMPLE = 200
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Za-z]+\d+["'](?:[^>]*[^/>])?>"""


def read_sheet(source: Source, expected: Expected) -> pl.DataFrame:
    """The sheet that is asked for or aptly named, else the first that looks most like a table."""
    import fastexcel

    try:
        _check_extent(source)
        book = fastexcel.read_excel(source.data)
        if not book.sheet_names:
            raise source.error("it has no sheets.")
        name = source.choose(book.sheet_names, "sheet")
        if name is None:
            name = max(book.sheet_names, key=lambda name: _promise(book, name, expected))
            source.note(f"read the sheet {name!r} of {shortened(book.sheet_names)}; see --sheet.")
        texts, numbers = (_load(book, name, kind).to_polars() for kind in ("string", "float"))
    except (fastexcel.FastExcelError, pl.exceptions.ComputeError, *DAMAGE) as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"it is not a whole workbook ({reason}). Save it again.") from None
    source.facts |= {"format": "workbook", "part": name}
    columns = map(_in_full, texts, numbers)
    return pl.DataFrame({str(at): column for at, column in enumerate(columns, 1)})


def head(frame: pl.DataFrame) -> list[Row]:
    """The first rows that are not empty."""
    if not frame.width:
        return []
    lines = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()[:_SAMPLE]
    cells = ([cell or "" for cell in row] for row in frame[lines].rows())
    return [Row(at + 1, row, " ".join(row)) for at, row in zip(lines, cells, strict=True)]


def _load(book: Any, name: str, kind: str, rows: int | None = None) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)


def _promise(book: Any, name: str, expected: Expected) -> tuple[bool, bool, bool]:
    sheet = _load(book, name, "string", _SAMPLE)
    rows = head(sheet.to_polars())
    links = Expected(asked=expected.asked)
    named = any(
        expected.is_header(row.cells) and links.is_header(row.cells) != expected.nodes
        for row in rows[:30]
    )
    wide = sum(len(filled(row)) > 1 - expected.nodes for row in rows) > 1
    return sheet.visible == "visible", named, wide


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text has only nine decimals."""
    rounded = (numbers - texts.cast(pl.Float64, strict=False)).abs().is_between(0, 1e-9, "right")
    return numbers.cast(pl.String).zip_with(rounded.fill_null(False), texts)


def _check_extent(source: Source) -> None:
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    for name in archive.namelist():
        if not name.lower().endswith(".xml"):
            continue
        content = archive.read(name)
        if b"<!ENTITY" in content:
            raise source.error("it defines XML entities, which are not read.")
        if not re.search(rb"<(\w+:)?sheetData", content):
            continue
        cells = pl.Series([content]).cast(pl.String).str.extract_all(_FILLED_CELL).explode()
        places = cells.str.extract_groups(r"""\sr=["']([A-Za-z]+)(\d+)""").struct.unnest()
        letters = places[:, 0].drop_nulls().str.to_uppercase().unique()
        width = max((_column_number(column[:8]) for column in letters), default=0)
        height: Any = places[:, 1].cast(pl.Float64).max() or 0
        if width * height > MOST_CELLS:
            raise source.error(
                f"a sheet spans {height:,.0f} rows and {width:,} columns, and the limit is "
                f"{MOST_CELLS:,} cells. Delete stray cells, or save the sheet as CSV."
            )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))

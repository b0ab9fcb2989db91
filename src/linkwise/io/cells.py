"""The text of a cell, on its way in and out."""

import polars as pl

from linkwise.graph.labels import tidy
from linkwise.graph.values import (
    RowError,
    Spelling,
    is_date,
    is_number,
    looks_like_value,
    parse_dates,
    parse_numbers,
)

MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n", "#div/0!", "#value!")

_STARTS_LIKE_FORMULA = r"^'*[\s\x00]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_HARMLESS = r"^'*(?:[+-](?:[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)?|@[\w.]*)$"
_TRUTH = {"true": True, "false": False}
_SAMPLE = 200
_MOST_NAMES_COMPARED = 100_000


def _formula(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(_STARTS_LIKE_FORMULA) & ~cell.str.contains(_HARMLESS)


def guarded(cell: pl.Expr) -> pl.Expr:
    """With an apostrophe before what a spreadsheet would run, or take for guarded already."""
    return pl.when(_formula(cell)).then("'" + cell).otherwise(cell).name.keep()


def unguarded(cell: pl.Expr) -> pl.Expr:
    marked = cell.str.starts_with("'") & _formula(cell)
    return pl.when(marked).then(cell.str.slice(1)).otherwise(cell).name.keep()


def tidied(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells without padding, and nulls for the empty ones."""
    return frame.select(tidy(pl.all())).select(pl.when(pl.all() != "").then(pl.all()).name.keep())


def as_labels(*columns: pl.Series) -> list[pl.Series]:
    """The columns as integers if every label in them reads back as typed; else as they are."""
    for rows in (_SAMPLE, None):
        parts = [column[:rows] for column in columns]
        integers = [part.cast(pl.Int64, strict=False) for part in parts]
        for part, numbers in zip(parts, integers, strict=True):
            if part.dtype != pl.String or not numbers.cast(pl.String).eq_missing(part).all():
                return list(columns)
    return integers


def without_points(*ends: pl.Series) -> list[pl.Series]:
    """pandas writes 7 as 7.0 all down a column that once had a gap, and as 7 in the one beside."""
    pointed = [end.dtype == pl.String and end[:_SAMPLE].str.ends_with(".0").all() for end in ends]
    if sum(pointed) == 1 and ends[at := pointed.index(True)].str.ends_with(".0").all():
        bare = [*ends[:at], ends[at].str.strip_suffix(".0"), *ends[at + 1 :]]
        if as_labels(*bare)[0].dtype == pl.Int64:
            return bare
    return list(ends)


def doubt_about(names: pl.Series) -> str:
    """A sentence about distinct names that were probably meant as one, if there are any."""
    if names.dtype != pl.String or len(names) > _MOST_NAMES_COMPARED:
        return ""
    keys = names.str.normalize("NFKC").str.to_lowercase()
    keys = keys.str.replace_many(list("\u2018\u2019\u2013\u2014"), list("''--"))
    keys = keys.str.replace_all(r"\s+", " ").str.replace(r"\.0*$", "")
    # A spreadsheet writes some whole numbers as 1E+05.
    whole = keys.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).cast(pl.String)
    keys = whole.zip_with(keys.str.contains(r"^\d(\.\d+)?e\+\d+$") & whole.is_not_null(), keys)
    if not (twins := keys.is_duplicated()).any():
        return ""
    a, b = names.filter(keys == keys.filter(twins)[0])[:2]
    return f"{twins.sum():,} names differ from another only in form, such as {a!r} and {b!r}."


def as_attribute(texts: pl.Series, spelling: Spelling) -> tuple[pl.Series, RowError | None]:
    """Integers, floats, flags or dates if all cells that are not missing are; else the text.

    Also what kept a column from being numbers or dates, if it nearly is.
    """
    lower = texts.str.to_lowercase()
    filled = texts.clone().scatter(lower.is_in(MISSING_WORDS).fill_null(False).arg_true(), None)
    sample = filled.drop_nulls().head(_SAMPLE)
    if sample.is_empty() or sample.str.contains(r"^0\d+$").any():  # codes such as 007
        return texts, None
    if (integers := as_labels(filled)[0]).dtype == pl.Int64:
        return integers, None
    if (lower.is_in(list(_TRUTH)) | filled.is_null()).all():
        return lower.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean), None
    if not any(map(looks_like_value, sample)):
        return texts, None
    try:
        if is_number(sample).sum() * 2 > len(sample):
            values, kind = parse_numbers(filled, spelling).fill_nan(None), "number"
        elif is_date(sample).sum() * 2 > len(sample):
            values, kind = parse_dates(filled, spelling.day_first), "date"
        else:
            return texts, None
    except RowError as doubt:
        return texts, doubt
    usable = values.is_finite().fill_null(False) if kind == "number" else values.is_not_null()
    if len(odd := (filled.is_not_null() & ~usable).arg_true()):
        return texts, RowError(odd[0], f"{texts[odd[0]]!r} is not a {kind}.")
    return values, None

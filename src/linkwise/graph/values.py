"""Numbers and dates as people write them. What could be read in two ways is an error."""

import re
from typing import NamedTuple

import polars as pl

from linkwise.errors import InputError

_SAMPLE = 100
_NUMBER = r"^[+-]?([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d*)(\{decimal}\d*)?([eE][+-]?\d+)?$"
_ISO = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {name[:n]: str(at) for at, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, 9)}
_DAY = (
    r"^(?<a>\d{1,4}|[a-z]{3,9})(?<mark>[-/., 年]+)(?<b>\d{1,4}|[a-z]{3,9})"
    r"(?:[-/., 月]+(?<c>\d{1,4})日?)?$"
)
_CLOCK = (
    r"^(?:[t, ]+(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?)?)$"
)
_VALUE = re.compile(
    r"[+-]?[.,]?\d[\d.,' ]*(e[+-]?\d+)?|\d{1,4}[-/]\d\d?[-/]\d.*"
    r"|(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -][\d, :]+",
    re.IGNORECASE,
)
_CTIME = r"^(\w{3} \w{3} +\d+) (\d+:.*) (\d{4})$"


class RowError(InputError):
    """``RowError(row, problem)``, with rows counted from 0. A file's reader adds the line."""

    def __str__(self) -> str:
        return f"Row {self.args[0] + 1}: {self.args[1]}"


class Spelling(NamedTuple):
    """What is known about how values are written; the values themselves settle the rest."""

    decimal: str | None = None
    day_first: bool | None = None
    points_may_group: bool = False
    """Whether 1.234 could be a whole number, as in a file separated by semicolons."""


UNKNOWN = Spelling()


def looks_like_value(cell: str) -> bool:
    """Whether a cell is written like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def first_row(flags: pl.Series) -> int | None:
    return flags.arg_true()[0] if flags.any() else None


def parse_numbers(texts: pl.Series, spelling: Spelling = UNKNOWN) -> pl.Series:
    """Floats, with nulls for what is no number."""
    if spelling.decimal != "," and not spelling.points_may_group:
        plain = texts.cast(pl.Float64, strict=False)
        if plain.null_count() == texts.null_count():
            return plain
    texts = texts.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-")
    texts = texts.str.replace_all("[ '\u2019](\\d{3})\\b", "$1")
    fits = {
        decimal: texts.str.contains(_NUMBER.format(decimal=decimal, group=group))
        for decimal, group in (".,", ",.")
    }
    decimal = spelling.decimal or _decimal_mark(texts, fits, spelling.points_may_group)
    digits = texts.str.replace_all("," if decimal == "." else ".", "", literal=True)
    numbers = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.select(pl.when(fits[decimal]).then(numbers)).to_series()


def _decimal_mark(texts: pl.Series, fits: dict[str, pl.Series], points_may_group: bool) -> str:
    lead = int(fits["."].sum()) - int(fits[","].sum())
    if (fits["."] != fits[","]).any():
        return "." if lead >= 0 else ","
    doubt = points_may_group and texts.str.contains(r"^[+-]?\d+$").any()
    row = first_row(fits["."] & texts.str.contains("[,.]" if doubt else ","))
    if row is not None:
        raise RowError(
            row,
            f"{texts[row]!r} could be a fraction or a number over a thousand. "
            "Say which with --decimal , or --decimal .",
        )
    return "."


def parse_times(texts: pl.Series, spelling: Spelling = UNKNOWN) -> pl.Series:
    """Numbers, or dates if that is what most are, with nulls for the rest."""
    sample = texts.drop_nulls().head(_SAMPLE)
    if is_number(sample).sum() >= is_date(sample).sum():
        return parse_numbers(texts, spelling)
    return parse_dates(texts, spelling.day_first)


def is_number(texts: pl.Series) -> pl.Series:
    return (
        parse_numbers(texts, Spelling(".")).is_finite()
        | parse_numbers(texts, Spelling(",")).is_finite()
    ).fill_null(False)


def is_date(texts: pl.Series) -> pl.Series:
    return parse_dates(texts, True).is_not_null() | parse_dates(texts, False).is_not_null()


def parse_dates(texts: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Moments in UTC, with nulls for what is no date. A time without a zone counts as UTC."""
    for layout in _ISO if texts.head(_SAMPLE).str.contains(r"^\d{4}-").all() else ():
        if not texts.head(1).str.to_datetime(layout, strict=False).null_count():
            dates = texts.str.to_datetime(layout, time_unit="us", strict=False)
            if dates.null_count() == texts.null_count():
                return dates.dt.replace_time_zone(None)
    if texts.head(_SAMPLE).str.contains(_CTIME).any():
        texts = texts.str.replace(_CTIME, "$1 $3 $2")
    # Days and clock times each repeat far more often than whole moments do.
    days = texts.str.replace(r"[Tt, ]+\d\d?:.*", "")
    clocks = texts.str.slice(days.str.len_chars())
    distinct = days.unique(maintain_order=True)
    parts = _day_parts(distinct)
    if day_first is not None:
        dates = _midnights(parts, day_first)
    else:
        by_day, by_month = _midnights(parts, True), _midnights(parts, False)
        dates = by_day if by_day.null_count() <= by_month.null_count() else by_month
        # Nobody writes the month first with points between.
        row = first_row((by_day != by_month) & ~parts["mark"].str.starts_with("."))
        if row is not None and by_day.null_count() == by_month.null_count():
            raise RowError(
                days.index_of(distinct[row]),
                f"{distinct[row]!r} could start with the day or with the month. "
                "Say which with --day-first or --month-first.",
            )
    moments = days.replace_strict(distinct, dates, return_dtype=pl.Int64)
    distinct = clocks.unique()
    moments += clocks.replace_strict(distinct, _since_midnight(distinct), return_dtype=pl.Int64)
    return moments.cast(pl.Datetime("us"))


def _plainly(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end()


def _since_midnight(clocks: pl.Series) -> pl.Series:
    """Microseconds, in UTC."""

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64, strict=False)

    parts = _plainly(clocks).str.extract_groups(_CLOCK).struct.unnest()
    hour = (number("hour") % 12 + 12 * (pl.col("half") == "pm")).fill_null(number("hour"))
    ahead = number("hours").fill_null(0) * 60 + number("minutes").fill_null(0)
    minutes = hour * 60 + number("minute") - ahead * (1 - 2 * pl.col("sign").eq_missing("-"))
    since = ((minutes * 60 + number("second").fill_null(0)) * 1e6).round().cast(pl.Int64)
    return parts.select(pl.when(clocks == "").then(0).otherwise(since)).to_series()


def _day_parts(days: pl.Series) -> pl.DataFrame:
    days = _plainly(days).str.replace(r"^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?", "")
    days = days.str.replace(r"(\d)(st|nd|rd|th)\b( of)?", "$1")
    return days.str.extract_groups(_DAY).struct.unnest()


def _midnights(parts: pl.DataFrame, day_first: bool) -> pl.Series:
    """Microseconds since 1970."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")

    def day(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        month = month.replace(_MONTHS)
        century = (
            pl.when(year.str.len_chars() == 4)
            .then(pl.lit(""))
            .when(year.str.len_chars() == 2)
            .then(pl.when(year < "70").then(pl.lit("20")).otherwise(pl.lit("19")))
        )
        return century + year + "-" + month + "-" + day

    written = (
        pl.when(a.str.contains(r"^\d{4}$"))
        .then(day(a, b, c.fill_null("1")))
        .when(c.is_null() & (b.str.len_chars() == 4) & (pl.col("mark") != "."))
        .then(day(b, a, pl.lit("1")))
        .when(a.is_in(list(_MONTHS)))
        .then(day(c, a, b))
        .when(b.is_in(list(_MONTHS)))
        .then(day(c, b, a))
        .when((c.str.len_chars() == 4) | (pl.col("mark") != "-"))  # 24-01-31 may start with a year
        .then(day(c, b, a) if day_first else day(c, a, b))
    )
    return parts.select(written.str.to_date("%Y-%m-%d", strict=False).dt.epoch("us")).to_series()


def parsed(column: pl.Series, role: str, spelling: Spelling = UNKNOWN) -> pl.Series:
    """Finite floats, or for the role ``time`` also dates. Anything else is an error."""
    values = column
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        values = (parse_times if role == "time" else parse_numbers)(column.cast(str), spelling)
    if role == "time" and values.dtype in (pl.Date, pl.Datetime):
        bad = values.is_null()
    else:
        usable = values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Duration)
        values = (
            values.cast(pl.Float64) if usable else pl.Series([None] * len(values), dtype=pl.Float64)
        )
        bad = ~values.is_finite().fill_null(False)
    if (row := first_row(bad)) is not None:
        kind = "a number or a date" if role == "time" else "a finite number"
        fault = "is missing" if column[row] is None else f"{column[row]!r} is not {kind}"
        way_out = f", or leave the column out with --{role} none" * (role in ("weight", "time"))
        raise RowError(row, f"the {role} {fault}. Correct it{way_out}.")
    return values

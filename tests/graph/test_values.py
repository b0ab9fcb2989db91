import datetime as dt

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkwise.graph.values import RowError, Spelling, parse_dates, parse_numbers, parse_times

MOMENTS = st.lists(st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2068, 1, 1)), min_size=1)


@pytest.mark.parametrize(
    ("layout", "day_first"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f", None),
        ("%Y/%m/%d %H:%M", None),
        ("%d.%m.%Y %H:%M:%S", None),
        ("%d/%m/%y", True),
        ("%m/%d/%Y %I:%M %p", False),
        ("%d-%b-%y", None),
        ("%A, %B %d, %Y", None),
        ("%a %b %d %H:%M:%S +0000 %Y", None),
        ("%Y年%m月%d日", None),
        ("%Y-%m", None),
    ],
)
@given(MOMENTS)
def test_dates_agree_with_strptime(layout, day_first, moments):
    texts = [moment.strftime(layout) for moment in moments]
    expected = [dt.datetime.strptime(text, layout) for text in texts]
    assert parse_times(pl.Series(texts), Spelling(day_first=day_first)).to_list() == expected


def test_zones_become_utc():
    texts = ["2024-01-01T12:00Z", "2024-01-01 17:30:00+05:30", "Mon, 1 Jan 2024 07:00:00 -0500"]
    assert set(parse_dates(pl.Series(texts))) == {dt.datetime(2024, 1, 1, 12)}


def test_day_and_month_are_settled_by_the_column_or_refused():
    assert parse_dates(pl.Series(["01/02/2024", "13/02/2024"]))[0] == dt.datetime(2024, 2, 1)
    assert parse_dates(pl.Series(["01/02/2024", "02/13/2024"]))[0] == dt.datetime(2024, 1, 2)
    assert parse_dates(pl.Series(["13/02/2024", "02/13/2024", "24-01-31"])).null_count() == 2
    with pytest.raises(RowError, match="Row 2: '01/02/2024' could start"):
        parse_dates(pl.Series(["03/03/2024", "01/02/2024"]))


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
)
def test_numbers_in_any_convention(cents, marks):
    texts = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert parse_numbers(pl.Series(texts)).to_list() == [n / 100 for n in cents]


def test_one_mark_before_three_digits_needs_the_column():
    assert parse_numbers(pl.Series(["1,234", "0,5"])).to_list() == [1.234, 0.5]
    assert parse_numbers(pl.Series(["1,234", "0.5"])).to_list() == [1234, 0.5]
    with pytest.raises(RowError, match="--decimal"):
        parse_numbers(pl.Series(["1,234", "5"]))

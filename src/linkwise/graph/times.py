"""One moment, as a user names it."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from linkwise.errors import OptionError
from linkwise.graph.core import Graph
from linkwise.graph.values import parse_dates

_LEAST_UNIX_TIME = 1e8


def moment(graph: Graph, value: Any, name: str) -> float:
    """A time as the graph counts it. Dates without a zone are in UTC, as the graph's are."""
    # Beside dates, 2020 is a year and 20200131 a day; beside numbers they are numbers.
    for read in [_iso, float, _spelled] if graph.dated else [float, _iso, _spelled]:
        with suppress(ValueError):
            if np.isfinite(found := read(str(value).strip())):
                break
    else:
        raise OptionError(
            f"The {name} {value!r} is neither a number nor a date such as 2024-01-31."
        )
    times = graph.records.time
    foreign = read is not float and not graph.dated
    if foreign and times is not None and (latest := times.max(initial=0)) < _LEAST_UNIX_TIME:
        raise OptionError(
            f"The graph's times are numbers such as {latest:g}. Give the {name} as one."
        )
    return found


def _iso(text: str) -> float:
    date = datetime.datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    return date.replace(tzinfo=date.tzinfo or datetime.UTC).timestamp()


def _spelled(text: str) -> float:
    return float(parse_dates(pl.Series([text])).dt.epoch("us").to_numpy()[0]) / 1e6

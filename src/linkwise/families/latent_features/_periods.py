"""Cutting a graph's times into periods."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError, UnsupportedError
from linkwise.families._weights import duration
from linkwise.graph import Graph

_USUAL, _MOST = 12, 2000
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_WORDS = {"hour": "1h", "day": "1d", "week": "1w"}


class Periods(NamedTuple):
    """Periods of one length from the first record on, or calendar months."""

    origin: float
    length: float
    calendar: bool
    size: int

    @classmethod
    def of(cls, graph: Graph, period: float | str | None) -> "Periods":
        times = graph.records.time
        if times is None:
            if period is None:
                return cls(0.0, 1.0, False, 1)
            raise UnsupportedError("drift needs times for a period. Name their column.")
        first, last = float(times.min()), float(times.max())
        if isinstance(period, str) and period in _MONTHS:
            if not graph.dated:
                raise OptionError(
                    f"A calendar {period} needs dates, but the times are numbers. Give a length "
                    "in their unit, or one such as 30d if they are seconds."
                )
            length = _MONTHS[period]
            periods = cls(float(_months(np.array(first))) // length * length, length, True, 0)
        elif period is None:
            periods = cls(first, _usual_length(times), False, 0)
        else:
            periods = cls(first, duration(_WORDS.get(str(period), period)), False, 0)
        count = int(periods.containing(np.array(last))) + 1
        if count > _MOST:
            raise UnsupportedError(
                f"drift serves up to {_MOST:,} periods, and these times span more. "
                "Give a longer period."
            )
        return periods._replace(size=count)

    def containing(self, times: Floats) -> Array:
        """The period of each time, counted from 0."""
        steps = ((_months(times) if self.calendar else times) - self.origin) / self.length
        return np.floor(np.clip(steps + 1e-9, -1, 1e9)).astype(np.int64)


def _months(seconds: Floats) -> Array:
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def _usual_length(times: Floats) -> float:
    """Times that are a few steps on a grid are periods already; others are cut into twelve."""
    span = float(np.ptp(times))
    step = float(np.diff(np.unique(times)).min()) if span else 1.0
    return step if span <= 2 * _USUAL * step else span / _USUAL * (1 + 1e-6)

"""A column of node attributes, read as numbers or as categories."""

import numpy as np
import polars as pl

from linkwise.arrays import Floats, Nodes


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal()


def is_category(column: pl.Series) -> bool:
    kind = column.dtype
    return not (is_number(column) or kind.is_nested() or kind in (pl.Object, pl.Binary))


def numbers(column: pl.Series) -> Floats:
    """NaN where unknown or infinite."""
    plain = column.to_physical() if column.dtype.is_temporal() else column
    values = plain.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def standardised(column: pl.Series) -> Floats:
    """:func:`numbers`, in standard deviations from their mean."""
    values = numbers(column)
    known = values[~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return 0 * values
    size = np.abs(known).max()  # or the squares might overflow
    return (values / size - (known / size).mean()) / (known / size).std()


def codes(column: pl.Series) -> Nodes:
    """The categories, counted from 0; -1 where unknown."""
    return (column.cast(pl.String).rank("dense").cast(pl.Int32).fill_null(0) - 1).to_numpy()

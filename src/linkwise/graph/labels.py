"""The user's names for things, and the positions that stand for them inside."""

import bisect
import numbers
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Array, Nodes
from linkwise.errors import InputError, did_you_mean

Texts = TypeVar("Texts", pl.Series, pl.Expr)

MISSING = -1
PADDING = " \t\n\x00\x1a\xa0\u200b\u3000\ufeff"
_FEW = 1000
_MANY = 1 << 18
_MATCH_CANDIDATES = 2000
_TABLE_SLACK = 8
"""Integer labels get a look-up table while their range is at most this many times their number."""


class Labels:
    """Distinct labels in sorted order, so that the order of the input never matters."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series.rechunk() if series.n_chunks() > 1 else series

    def __reduce__(self) -> tuple[Any, ...]:
        if self.series.dtype == pl.Object:  # which Polars cannot pickle
            return _of_objects, (self.series.to_list(),)
        return Labels, (self.series,)

    @classmethod
    def factorize(cls, columns: Sequence[pl.Series]) -> tuple[Self, list[Nodes]]:
        """The labels that occur in the columns, and each column as positions."""
        if max(map(len, columns)) > _MANY and all(c.dtype == pl.String for c in columns):
            return cls._factorize_many(columns)
        filled = [column for column in columns if len(column)] or [pl.Series(dtype=pl.Int64)]
        if all(column.dtype == filled[0].dtype != pl.Object for column in filled):
            labels = cls(pl.concat(filled).unique().sort())
        else:
            try:
                distinct = {label for column in filled for label in column.to_list()}
            except TypeError as error:
                raise InputError(f"A label must be hashable: {error}.") from None
            labels = cls(as_series(sorted(distinct, key=_mixed_order)))
        return labels, [labels.find(column) for column in columns]

    @classmethod
    def _factorize_many(cls, columns: Sequence[pl.Series]) -> tuple[Self, list[Nodes]]:
        parts = threads.run_chunks(_without_repeats, columns, "Numbering the nodes")
        texts, rows = _without_repeats(pl.concat([fewer for fewer, _ in parts]))
        labels = cls(texts.unique().sort())
        ends = np.cumsum([len(fewer) for fewer, _ in parts[:-1]], dtype=np.int64)
        tables = np.split(labels.find(texts).take(rows), ends)
        return labels, [table.take(codes) for table, (_, codes) in zip(tables, parts, strict=True)]

    def __len__(self) -> int:
        return len(self.series)

    def take(self, positions: Array) -> pl.Series:
        if self._integers is None:
            return self.series[np.asarray(positions, np.uint32)]
        if self._is_range:
            return pl.Series(np.add(positions, self._integers[0], dtype=np.int64))
        return pl.Series(self._integers.take(positions))

    def find(self, labels: pl.Series) -> Nodes:
        """The position of each label, or ``MISSING``."""
        if not len(labels) or not len(self):
            return np.full(len(labels), MISSING, np.int32)
        if labels.dtype == self.series.dtype != pl.Object:
            if self._integers is not None and (self._is_range or self._table is not None):
                return self._find_integers(labels.to_numpy(), self._integers)
            if len(labels) > _FEW and not threads.forked():
                known = self.series.rename("label").to_frame().with_row_index("position")
                found = labels.rename("label").to_frame()
                found = found.join(known, on="label", how="left", maintain_order="left")
                positions = found["position"].cast(pl.Int32).fill_null(MISSING)
                return positions.to_numpy().copy()  # SciPy cannot index by Polars' own memory
        return np.array([self._positions.get(label, MISSING) for label in labels], np.int32)

    def from_text(self, texts: pl.Series) -> Nodes:
        """The positions of labels that were typed, as on a command line or in a second file."""
        written = self._written or self
        found = written.find(texts)
        if len(missed := np.flatnonzero(found == MISSING)) and written._tidied:
            found[missed] = written._tidied.find(tidy(texts.gather(missed)))
        return found

    def hint(self, label: object) -> str:
        """A sentence that offers the label closest to an unknown one."""
        if len(self) <= _MATCH_CANDIDATES or self.series.dtype == pl.Object:
            return did_you_mean(label, self.series.head(50 * _MATCH_CANDIDATES).to_list())
        if threads.forked():
            place = bisect.bisect(self.series, str(label), key=str)
            start = max(0, place - _MATCH_CANDIDATES // 2)
            return did_you_mean(label, self.series.slice(start, _MATCH_CANDIDATES).to_list())
        # A typing slip leaves either the start or the end of a label intact.
        near: list[Any] = []
        texts, wanted = self.series.cast(pl.String).str.to_lowercase(), str(label).lower()
        for column, key in ((texts, wanted), (texts.str.reverse(), wanted[::-1])):
            start = max(0, int((column < key).sum()) - _MATCH_CANDIDATES // 2)
            near += self.series.gather(column.arg_sort().slice(start, _MATCH_CANDIDATES)).to_list()
        return did_you_mean(label, near)

    def _find_integers(self, labels: Array, known: Array) -> Nodes:
        low, high = known[0], known[-1]
        if labels.min() < low or labels.max() > high:
            inside = self._find_integers(labels.clip(low, high), known)
            return np.where((labels < low) | (labels > high), np.int32(MISSING), inside)
        shifted = labels - low if low else labels
        return shifted.astype(np.int32) if self._table is None else self._table.take(shifted)

    @cached_property
    def _written(self) -> "Labels | None":
        return None if self.series.dtype == pl.String else Labels(as_text(self.series))

    @cached_property
    def _tidied(self) -> "Labels | None":
        """The labels as a file's reader gives them, if that keeps them apart."""
        texts = tidy(as_text(self.series))
        return Labels(texts) if texts.n_unique() == len(texts) else None

    @cached_property
    def _integers(self) -> Array | None:
        return self.series.to_numpy() if self.series.dtype == pl.Int64 and len(self) else None

    @cached_property
    def _is_range(self) -> bool:
        return self._span == len(self)

    @cached_property
    def _span(self) -> int:
        return int(self.series[-1]) - int(self.series[0]) + 1

    @cached_property
    def _table(self) -> Nodes | None:
        if self._integers is None or self._is_range or self._span > _TABLE_SLACK * len(self):
            return None
        table = np.full(self._span, MISSING, np.int32)
        table[self._integers - self._integers[0]] = np.arange(len(self))
        return table

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.series.to_list())}


def _of_objects(labels: list[Any]) -> Labels:
    return Labels(pl.Series(labels, dtype=pl.Object))


def _without_repeats(column: pl.Series, seed: int = 0) -> tuple[pl.Series, Nodes]:
    """A column with few repeats left, and the row of it that each original row equals.

    Each slot of a table keeps one of the rows that hash to it, and rows that differ from their
    slot's go round again. Done in bulk, this is several times as fast as a join.
    """
    if len(column) <= _MANY:
        return column, np.arange(len(column), dtype=np.int32)
    table = np.full(1 << (len(column).bit_length() - 2), MISSING, np.int32)
    slots = column.hash(seed).to_numpy().view(np.int64) & (len(table) - 1)
    table[slots] = np.arange(len(column), dtype=np.int32)
    used = table != MISSING
    kept = column.gather(table[used]).rechunk()
    codes = (np.cumsum(used, dtype=np.int32) - 1).take(slots)
    del slots
    spans = threads.spans(len(column), _MANY)
    differ = pl.concat([kept.gather(codes[span]) != column[span] for span in spans])
    others, rows = _without_repeats(column.filter(differ), seed + 1)
    codes[differ.to_numpy()] = len(kept) + rows
    return pl.concat([kept, others]), codes


def as_text(labels: pl.Series) -> pl.Series:
    """Labels as they are written in a file or typed on a command line."""
    if labels.dtype == pl.String or labels.dtype.is_integer():
        return labels.cast(pl.String)
    texts = [None if label is None else str(label) for label in labels.to_list()]
    return pl.Series(labels.name, texts, pl.String)


def tidy(texts: Texts) -> Texts:
    """Text without the differences that nobody can see: padding, and how accents are stored."""
    return texts.str.normalize("NFC").str.replace_all("\xa0", " ").str.strip_chars(PADDING)


def as_series(values: Any) -> pl.Series:
    """Labels from any sequence, as 64-bit integers, text, or else the objects themselves."""
    if isinstance(values, pl.Series):
        series = values
    elif isinstance(values, np.ndarray) and values.dtype.kind in "iufU":
        series = pl.Series(values)
    else:
        series = _from_objects(values)
    if series.dtype.is_nested():
        series = _from_objects([_hashable(label) for label in series.to_list()])
    floats = series.to_numpy() if series.dtype.is_float() else np.empty(0)
    if series.null_count() or np.isnan(floats).any():
        row = (np.isnan(floats) if len(floats) else series.is_null().to_numpy()).argmax()
        raise InputError(f"Row {row + 1} has a missing label. Fill it in or drop the row.")
    if isinstance(series.dtype, pl.Categorical | pl.Enum):
        return series.cast(pl.String)
    # An array that also holds weights can only give its ids as floats.
    whole = series.dtype.is_float() and (floats == np.floor(floats)).all()
    if (series.dtype.is_integer() and series.dtype != pl.Int64) or whole:
        narrowed = series.cast(pl.Int64, strict=False)
        return series if narrowed.null_count() else narrowed
    return series


def _from_objects(values: Iterable[Any]) -> pl.Series:
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, items))
    if any(issubclass(kind, np.generic) for kind in kinds):
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        kinds = set(map(type, items))
    if kinds <= {int} and all(-(2**63) <= end(items, default=0) < 2**63 for end in (min, max)):
        return pl.Series(items, dtype=pl.Int64)
    if kinds == {str}:
        return pl.Series(items, dtype=pl.String)
    if float in kinds:
        items = [None if item != item else item for item in items]
    return pl.Series(items, dtype=pl.Float64 if kinds == {float} else pl.Object)


def _hashable(label: Any) -> Any:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label


def _mixed_order(label: Any) -> tuple[int, Any]:
    if isinstance(label, numbers.Real):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple):
        return 2, tuple(map(_mixed_order, label))
    if isinstance(label, frozenset):
        return 3, sorted(map(_mixed_order, label))
    return 4, repr(label)

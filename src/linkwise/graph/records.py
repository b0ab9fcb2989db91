"""The rows of an edge list as positions, and the distinct links among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from linkwise.arrays import Array, Flags, Floats, Nodes, Offsets, run_starts

_SORTED_IN_PARALLEL = 1 << 21


@dataclass(frozen=True, eq=False)
class Records:
    """Every row of an edge list, repeats and loops included."""

    source: Nodes
    target: Nodes
    relation: Nodes | None = None
    time: Floats | None = None
    """As given, or in seconds since 1970 if the times are dates."""
    weight: Floats | None = None

    def __len__(self) -> int:
        return len(self.source)

    def columns(self) -> dict[str, Array]:
        return {name: column for name, column in vars(self).items() if column is not None}

    def take(self, rows: Array) -> Self:
        """The rows that are flagged or listed."""
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def in_relation(self, relation: int | None) -> Flags:
        """Whether each row is of this relation. Every row is of ``None``."""
        if relation is None:
            return np.ones(len(self), np.bool_)
        return np.asarray(self.relation == relation)

    def __add__(self, other: Self) -> Self:
        """The rows of both, which must have the same columns."""
        joined = {k: np.concatenate([v, vars(other)[k]]) for k, v in self.columns().items()}
        return type(self)(**joined)

    def with_reversed(self, rows: Flags) -> Self:
        """These rows, and the flagged ones once more with their ends swapped."""
        again = self.take(rows & (self.source != self.target))
        return self + replace(again, source=again.target, target=again.source)

    def sorted(self, directed: bool) -> Self:
        """The rows sorted by every column; without direction, the lower position comes first."""
        source, target = self.source, self.target
        if not directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        pair = pair_keys(source, target)
        rest = {k: column for k, column in self.columns().items() if k not in ("source", "target")}
        if rest:
            table = pl.DataFrame({"pair": pair} | rest).sort(["pair", *rest])
            pair = table["pair"].to_numpy()
            rest = {name: table[name].to_numpy(writable=True) for name in rest}
        elif len(pair) > _SORTED_IN_PARALLEL:
            pair = pl.Series(pair).sort().to_numpy()
        else:
            pair.sort()
        return type(self)((pair >> 32).astype(np.int32), pair.astype(np.int32), **rest)

    def one_way(self) -> Self:
        """Each row once, if every row is also listed backwards; otherwise the rows as they are.

        Many files list an undirected link both ways. Counting both would double each weight.
        """
        backward = self.source > self.target
        forward = self.source < self.target
        if backward.sum() != forward.sum():
            return self
        halves = (self.take(half).sorted(False).columns().values() for half in (forward, backward))
        return self.take(~backward) if all(map(np.array_equal, *halves)) else self


class Links:
    """The distinct pairs among sorted records, without loops, in the order of their ends."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._starts = run_starts(records.source, records.target)
        source, target = records.source[self._starts], records.target[self._starts]
        self._proper = source != target
        self.source: Nodes = source[self._proper]
        self.target: Nodes = target[self._proper]

    def __len__(self) -> int:
        return len(self.source)

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """One value per link from one per record, as in ``reduce(np.maximum, records.time)``."""
        return operation.reduceat(values, self._starts)[self._proper]

    @cached_property
    def multiplicity(self) -> Offsets:
        """How many records each link has."""
        return np.diff(self._starts, append=len(self._records))[self._proper]

    @cached_property
    def weight(self) -> Floats:
        """The summed weight of each link's records. A record without a weight counts 1."""
        if self._records.weight is None:
            return self.multiplicity.astype(np.float64)
        return self.reduce(np.add, self._records.weight)

    def of_records(self) -> Offsets:
        """The link to which each record belongs, or -1 for a loop."""
        numbers = np.where(self._proper, np.cumsum(self._proper) - 1, -1)
        return np.repeat(numbers, np.diff(self._starts, append=len(self._records)))


def pair_keys(sources: Array, targets: Array) -> Offsets:
    """One integer per pair of positions, which sorts as the pairs do."""
    return (sources.astype(np.int64) << 32) | targets


def among_keys(keys: Offsets, known: Offsets) -> Flags:
    """Whether each key occurs in ``known``, which is sorted."""
    if not len(known):
        return np.zeros(len(keys), np.bool_)
    return known[np.searchsorted(known, keys).clip(max=len(known) - 1)] == keys

"""The nodes of a graph: their labels, their sides, and the door where labels become positions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from linkwise.arrays import Array, Nodes
from linkwise.errors import OptionError, UnknownNodeError
from linkwise.graph.columns import as_columns, is_frame, pair_columns
from linkwise.graph.labels import MISSING, Labels, as_series

Side = Literal["left", "right"]


@dataclass(frozen=True, eq=False)
class NodeIndex:
    """Positions count through the left side and then the right, each in the order of its labels.

    A graph with one kind of node has them all on the left, and either side names them.
    """

    left: Labels
    right: Labels | None = None
    columns: dict[str, str] = field(default_factory=dict, kw_only=True)
    """By role, the names of the user's columns, so that a later table is read alike."""

    def __len__(self) -> int:
        return len(self.left) + len(self.right or ())

    def side(self, side: Side) -> tuple[Labels, int]:
        """The labels of a side, and the position of its first node."""
        if side not in ("left", "right"):
            raise OptionError(f"The side is 'left' or 'right', not {side!r}.")
        if side == "right" and self.right is not None:
            return self.right, len(self.left)
        return self.left, 0

    def check_side(self, side: Side) -> None:
        """Refuse a side to serve that the graph does not have."""
        self.side(side)
        if side != "left" and self.right is None:
            raise OptionError("Only a bipartite graph has sides. Drop 'side' or add 'bipartite'.")

    def positions(self, side: Side) -> Nodes:
        labels, first = self.side(side)
        return np.arange(first, first + len(labels), dtype=np.int32)

    def take(self, positions: Array, side: Side = "left") -> pl.Series:
        """The labels of nodes that are all on one side."""
        labels, first = self.side(side)
        return labels.take(positions - first if first else positions)

    def to_list(self) -> list[Any]:
        return self.left.series.to_list() + (self.right.series.to_list() if self.right else [])

    def frame(self, sources: Array, targets: Array, **columns: Array) -> pl.DataFrame:
        """Pairs of positions, left end first, as a frame of labels with further columns."""
        ends = {"source": self.take(sources, "left"), "target": self.take(targets, "right")}
        return pl.DataFrame(ends | columns)

    def locate(self, labels: Any, side: Side = "left") -> Nodes:
        """The positions of several labels, or of one. An unknown label is an error."""
        if is_frame(labels):
            labels = next(iter(as_columns(labels).values()), [])
        elif isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            labels = [labels]
        return self._checked(as_series(labels), Labels.find, side)

    def locate_pairs(self, pairs: Any) -> tuple[Nodes, Nodes]:
        sources, targets = pair_columns(pairs, self.columns)
        return self.locate(sources, "left"), self.locate(targets, "right")

    def from_text(self, texts: Iterable[str], side: Side = "left") -> pl.Series:
        """Typed labels, in the type that the graph gives them."""
        series = pl.Series(texts, dtype=pl.String)
        return self.take(self._checked(series, Labels.from_text, side), side)

    def _checked(
        self, asked: pl.Series, find: Callable[[Labels, pl.Series], Nodes], side: Side
    ) -> Nodes:
        labels, first = self.side(side)
        found = find(labels, asked)
        if len(found) and found.min() == MISSING:
            label = asked[row := int(found.argmin())]
            where = "in the graph" if self.right is None else f"on the {side} side of the graph"
            others = self.side(opposite(side))[0]
            if others is not labels and find(others, asked[row : row + 1])[0] != MISSING:
                hint = (
                    f" It is on the {opposite(side)}: a pair is (left, right), and lists serve the "
                    "left unless --side right."
                )
            else:
                hint = labels.hint(label)
            raise UnknownNodeError(f"There is no node {label!r} {where}.{hint}")
        return found + np.int32(first) if first else found


def opposite(side: Side) -> Side:
    return "left" if side == "right" else "right"

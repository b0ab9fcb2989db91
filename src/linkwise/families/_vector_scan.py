"""Each source's best targets, from blocks of products in single precision."""

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Nodes, Offsets, Singles
from linkwise.kernels.products import offer_block
from linkwise.kernels.selection import Lists, Mask

_BLOCK = 1024
_ROWS = 1 << 14
_SLACK = 1e-5
"""More than single precision loses of a product, relative to the two lengths."""


class Scan:
    """Reads the targets in ``order``, and drops a source once no later one could enter its list.

    Args:
        right: The targets' rows, in that order.
        ceilings: For each place in it, a bound on what :meth:`screen` gives from there on.
    """

    def __init__(self, left: Array, right: Singles, order: Nodes, ceilings: Array) -> None:
        self._left, self.right, self.order, self._ceilings = left, right, order, ceilings

    def queries(self, sources: Nodes) -> tuple[Singles, Singles]:
        """The sources' rows, and for each the least that :meth:`screen` must give."""
        return self._left[sources].astype(np.float32), np.full(len(sources), -np.inf, np.float32)

    def screen(self, left: Singles, right: Singles) -> Singles:
        """For some rows of each side, numbers that order each source's targets as scores do."""
        return left @ right.T

    def search(self, sources: Nodes, k: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """The counts and targets of each source's best ``k`` outside the mask, in any order."""
        return self.counted(sources, k, mask)[:2]

    def counted(self, sources: Nodes, k: int, mask: Mask) -> tuple[Offsets, Nodes, int]:
        """:meth:`search`, and the number of products that it took."""
        out, (left, bars) = Lists.room(len(sources), k), self.queries(sources)
        places = None if mask.allowed.all() else np.flatnonzero(mask.allowed[self.order])
        active, products = np.arange(len(sources)), 0
        for span in threads.spans(len(self.order if places is None else places), _BLOCK):
            threads.checkpoint()
            block = span if places is None else places[span]
            hopeful = bars[active] <= self._ceilings[block][0]
            if not hopeful.any():
                break
            if not hopeful.all():
                active, left = active[hopeful], left[hopeful]
            scores = self.screen(left, self.right[block])
            offer_block(sources, active, self.order[block], scores, mask, k, bars, out)
            products += scores.size
        return out.counts, out.targets[(np.arange(k) < out.counts[:, None]).ravel()], products


class ProductScan(Scan):
    """For plain products above ``floor``. Targets are read by falling length.

    What all targets share changes no source's order, so lengths count from their median. Sources
    are scaled to a length of 1, and targets to at most that.
    """

    def __init__(self, left: Array, right: Array, floor: float) -> None:
        self._floor, self._centre = floor, np.median(right[:: 1 + len(right) // _ROWS], axis=0)
        self._varies = right.min(axis=0) < right.max(axis=0)
        spans = threads.spans(len(right), _ROWS)
        lengths = np.concatenate([_lengths(right[span] - self._centre) for span in spans])
        order, self._scale = np.argsort(-lengths, kind="stable"), lengths.max() or 1.0
        rows = np.empty((len(right), self._varies.sum()), np.float32)
        for span in spans:
            rows[span] = (right[order[span]] - self._centre)[:, self._varies] / self._scale
        ceilings = lengths[order] * ((1 + _SLACK) / self._scale)
        super().__init__(left, rows, order.astype(np.int32), ceilings)

    def queries(self, sources: Nodes) -> tuple[Singles, Singles]:
        left = self._left[sources].astype(np.float64)
        wanted = self._floor - left @ self._centre
        left = left[:, self._varies]
        lengths = _lengths(left)
        some = np.where(lengths > 0, lengths, 1)
        bars = np.clip(wanted / some / self._scale, -2, 2)
        bars = np.where((lengths == 0) & (wanted >= 0), 2, bars - _SLACK * np.abs(bars))
        return (left / some[:, None]).astype(np.float32), bars.astype(np.float32)


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))

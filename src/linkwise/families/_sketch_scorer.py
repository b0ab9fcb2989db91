"""The scorer of methods that meet in the middle: a score comes from a short vector at each end."""

from typing import NamedTuple

import numpy as np

from linkwise import threads
from linkwise.arrays import Nodes, Offsets, Singles, offsets
from linkwise.families._row_scorer import SourceScorer
from linkwise.kernels.selection import Lists, Mask

_NODES_PER_CALL = 2048


class Sketches(NamedTuple):
    """Node u's entries are the ``sizes[u]`` from ``starts[u]`` on."""

    starts: Offsets
    sizes: Offsets
    keys: Nodes
    values: Singles


class Store:
    """Sketches that are drawn when first needed. Only those take memory.

    Two threads may draw one sketch at once; they write the same bytes.
    """

    def __init__(self, room: Offsets) -> None:
        starts = offsets(room)
        keys, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        self._sketches = Sketches(starts, np.zeros(len(room), np.int64), keys, values)
        self._drawn, self.room = np.zeros(len(room), np.bool_), room

    def draw(self, nodes: Nodes, sketches: Sketches) -> None:
        raise NotImplementedError

    def of(self, nodes: Nodes) -> Sketches:
        """The table, with these nodes' sketches in it."""
        nodes = np.unique(nodes[~self._drawn[nodes]])
        for span in threads.spans(len(nodes), _NODES_PER_CALL):
            threads.checkpoint()
            if len(missing := nodes[span][~self._drawn[nodes[span]]]):
                self.draw(missing, self._sketches)
                self._drawn[missing] = True
        return self._sketches


class ShortlistScorer(SourceScorer):
    """Lists score a shortlist that a cheaper estimate picks, and so can miss a pair."""

    few_targets = 256
    """With no more allowed targets than this, all are scored."""

    def shortlist(self, sources: Nodes, length: int, mask: Mask) -> tuple[Offsets, Nodes]:
        """How many targets each source has, and those targets."""
        raise NotImplementedError

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if np.count_nonzero(mask.allowed) <= self.few_targets:
            return super().candidates(sources, k, mask)
        return self.scored(sources, *self.shortlist(sources, min(2 * k + 12, self.n), mask))

"""Where each true link stands among the non-links of its list, and the metrics that follow.

Two counts per link, of the non-links above it and level with it, settle every ranking metric. So
non-links can stream past in any number and order, and memory follows the links alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from linkwise.arrays import Array, Floats, Offsets, run_starts


@dataclass(frozen=True, eq=False)
class Standing:
    """One entry per true link. A metric gives a value per link or per list; take their mean.

    The links may share one list, have a list for each node, or each have a list of their own.
    Unless it says otherwise, a metric is the expectation when ties are broken at random.

    >>> standing = Standing.of([1.0], [1.0, 1.0, 1.0])
    >>> standing.auc().item(), standing.reciprocal_rank().item(), standing.hits(1).item()
    (0.5, 0.4, 0.25)
    """

    lists: Offsets
    """The number of the list that the link is on."""
    scores: Floats
    above: Floats
    tied: Floats
    negatives: Floats
    """The non-links of the link's list: those with a higher score, an equal one, and all."""

    @classmethod
    def of(cls, positives: Any, negatives: Any, lists: tuple[Any, Any] | None = None) -> Self:
        """From the scores of links and of non-links, and the list number of each if they differ."""
        positives, negatives = np.asarray(positives, float), np.asarray(negatives, float)
        own, others = (None, None) if lists is None else map(np.asarray, lists)
        tally = Tally(positives, own)
        return cls(tally.lists, positives, *tally.totals(tally.count(negatives, others)))

    def auc(self) -> Floats:
        """The share of non-links that each link beats, a tie counting half."""
        beaten = self.negatives - self.above - self.tied / 2
        alone = self.negatives == 0
        return np.where(alone, 0.5, beaten / np.where(alone, 1, self.negatives))

    def reciprocal_rank(self) -> Floats:
        """One over each link's middle rank among the non-links; other links do not count."""
        return 1 / (1 + self.above + self.tied / 2)

    def hits(self, k: int) -> Floats:
        """The chance that fewer than ``k`` non-links come before each link."""
        return np.clip((k - self.above) / (self.tied + 1), 0, 1)

    def precision(self) -> Floats:
        """The precision down to each link, a tie being one step. Its mean is average precision."""
        found = self._links_above + self._links_tied
        return found / (found + self.above + self.tied)

    def recall(self, k: int) -> Floats:
        """The chance that each link is among the first ``k`` entries of its list."""
        before, level = self._places
        return np.clip((k - before) / level, 0, 1)

    def precision_at(self, k: int) -> Floats:
        """For each list, the share of its first ``k`` places that links take."""
        return np.bincount(self._list_numbers, self.recall(k)) / k

    def ndcg(self, k: int) -> Floats:
        """For each list, the discounted gain of its first ``k`` places over the best possible."""
        before, level = self._places
        k = min(k, int((before + level).max()) + 1)
        places = np.arange(k + 1)
        gain = np.concatenate([[0], np.cumsum(1 / np.log2(places[1:] + 1))])
        shared = (np.interp(before + level, places, gain) - np.interp(before, places, gain)) / level
        best = gain[np.minimum(np.bincount(self._list_numbers), k)]
        return np.bincount(self._list_numbers, shared) / best

    def precision_pulls(self, negatives: Floats) -> tuple[Floats, Floats]:
        """By how much each link, and each of these non-links, raises the sum of :meth:`precision`.

        Both are what leaving it out of a single list would undo.
        """
        found = self._links_above + self._links_tied
        passed = found + self.above + self.tied
        step = 1 / (passed * np.maximum(passed - 1, 1))
        gain = (passed - found) * step
        links = self.precision() + self._sums_up_to(self.scores, gain) - gain
        return links, -self._sums_up_to(negatives, found * step)

    def auc_pulls(self, negatives: Floats) -> tuple[Floats, Floats]:
        """:meth:`precision_pulls` for :meth:`auc`, each up to a constant."""
        ones = np.ones(len(self.scores))
        halves = self._sums_up_to(negatives, ones)
        halves += self._sums_up_to(np.nextafter(negatives, -np.inf), ones)
        return self.auc(), -halves / (2 * max(len(negatives), 1))

    def steps(self) -> tuple[Floats, Floats]:
        """The links and the non-links passed, before and after each score that a link has.

        These are the corners of the ROC curve of a single list.
        """
        firsts = np.unique(-self.scores, return_index=True)[1]
        links, others = self._links_above[firsts], self.above[firsts]
        found = np.column_stack([links, links + self._links_tied[firsts]]).ravel()
        passed = np.column_stack([others, others + self.tied[firsts]]).ravel()
        return np.r_[0.0, found, len(self.scores)], np.r_[0.0, passed, self.negatives[0]]

    def _sums_up_to(self, scores: Floats, values: Floats) -> Floats:
        """For each score, the sum of the values of the links that score no higher."""
        order = np.argsort(self.scores)
        places = np.searchsorted(self.scores[order], scores, side="right")
        return np.r_[0.0, np.cumsum(values[order])][places]

    @property
    def _places(self) -> tuple[Floats, Floats]:
        """How many entries come before each link's tie, and how many are in it."""
        return self.above + self._links_above, self.tied + self._links_tied

    @property
    def _links_above(self) -> Offsets:
        return self._among_links[0]

    @property
    def _links_tied(self) -> Offsets:
        return self._among_links[1]

    @cached_property
    def _among_links(self) -> Offsets:
        order = np.lexsort((-self.scores, self.lists))
        starts = run_starts(self.lists[order], self.scores[order])
        sizes = np.diff(starts, append=len(order))
        above = starts - np.searchsorted(self.lists[order], self.lists[order[starts]])
        counts = np.empty((2, len(order)), np.int64)
        counts[:, order] = np.repeat([above, sizes], sizes, axis=1)
        return counts

    @cached_property
    def _list_numbers(self) -> Offsets:
        return np.unique(self.lists, return_inverse=True)[1]


class Tally:
    """Sorts non-links into the slots on and between the scores of the links of each list.

    The results of :meth:`count` add up, and :meth:`totals` reads their sum.
    """

    def __init__(self, scores: Floats, lists: Array | None = None) -> None:
        self.lists = np.zeros(len(scores), np.int64) if lists is None else lists.astype(np.int64)
        self._levels = np.unique(scores)
        # A key orders by list and then by score. Each list has a mark at both of its ends.
        self._width = 2 * len(self._levels) + 3
        first = self.lists * self._width
        keys = np.array([first, self._keys(scores, self.lists), first + self._width - 1])
        self._marks = np.unique(keys)
        self._first, self._own, self._last = _slots(self._marks, keys)

    def count(self, scores: Floats, lists: Array | None = None) -> Floats:
        """How many of these non-links fall in each slot."""
        keys = self._keys(np.sort(scores), 0) if lists is None else self._keys(scores, lists)
        slots = _slots(self._marks, keys)
        return np.bincount(slots, minlength=2 * len(self._marks) + 1).astype(np.float64)

    def totals(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """For each link, the non-links of its list that are above it, level with it, and all."""
        from_top = np.cumsum(counts[::-1])[::-1]
        beyond = from_top[self._last]
        return from_top[self._own + 1] - beyond, counts[self._own], from_top[self._first] - beyond

    def _keys(self, scores: Floats, lists: Any) -> Offsets:
        return np.multiply(lists, self._width, dtype=np.int64) + 1 + _slots(self._levels, scores)


def _slots(marks: Array, values: Array) -> Offsets:
    """2i + 1 for a value equal to mark i, and 2i for one between marks i - 1 and i."""
    places = np.searchsorted(marks, values)
    return 2 * places + (marks.take(places, mode="clip") == values)

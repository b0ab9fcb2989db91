"""The scorer of methods that give each node a vector as a source and one as a target."""

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64
from linkwise.compiling import kernel
from linkwise.kernels.selection import Lists, Mask, offer, offerable, sort_list, worst_slot
from linkwise.kernels.tally import round_scores, rounded
from linkwise.predictor import Scorer

_BLOCK = 512
_NOISE = 1e-12


class BilinearScorer(Scorer):
    """score(u, v) = left[u] . right[v]. Only positive scores are listed.

    Lists are exact. They read targets by falling length, until no later one could enter.
    """

    sources_per_chunk = 256

    def __init__(self, left: Floats, right: Floats) -> None:
        self._left, self._right = left, right
        self._lengths = np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1)
        self.floor = _NOISE * self._lengths[0].max() * self._lengths[1].max()
        self.pairs_per_chunk = 1 + (1 << 19) // left.shape[1]

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores: Floats = np.einsum("ij,ij->i", self._left[sources], self._right[targets])
        scores[np.abs(scores) <= self.floor] = 0.0
        round_scores(scores, -np.inf)
        return scores

    def prepare_lists(self) -> None:
        self._order = np.argsort(-self._lengths[1], kind="stable").astype(np.int32)

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        out, bars = Lists.room(len(sources), k), np.full(len(sources), self.floor)
        order, active = self._order[mask.allowed[self._order]], np.arange(len(sources))
        for start in range(0, len(order), _BLOCK):
            targets = order[start : start + _BLOCK]
            ceilings = self._lengths[0][sources[active]] * self._lengths[1][targets[0]]
            active = active[ceilings * (1 + 1e-9) >= bars[active]]
            if not len(active):
                break
            scores = self._left[sources[active]] @ self._right[targets].T
            _offer_block(sources, active, targets, scores, mask, k, bars, out)
        _sort_lists(out, k)
        used = (np.arange(k) < out.counts[:, None]).ravel()
        return Lists(out.counts, out.targets[used], out.scores[used])


@kernel
def _offer_block(
    sources: Nodes, active: Offsets, targets: Nodes, scores: Floats, mask: Mask, k: int,
    bars: Floats, out: Lists,
) -> None:  # fmt: skip
    for row, i in enumerate(active):
        bar = bars[i]
        for j in range(len(targets)):
            score = rounded(scores[row, j])
            if score >= bar and offerable(mask, i64(sources[i]), i64(targets[j])):
                out.counts[i] = offer(out, i * k, out.counts[i], k, i64(targets[j]), score)
                if out.counts[i] == k:
                    bar = bars[i] = out.scores[worst_slot(i * k, k)]


@kernel
def _sort_lists(out: Lists, k: int) -> None:
    for i, size in enumerate(out.counts):
        sort_list(out, i * k, size, k)

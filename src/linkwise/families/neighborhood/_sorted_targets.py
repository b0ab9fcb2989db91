"""The scorer of preferential attachment and total neighbours, which favour the largest targets."""

import numpy as np

from linkwise.arrays import Floats, Nodes
from linkwise.compiling import kernel
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.kernels.selection import Lists, Mask, offerable
from linkwise.predictor import Scorer

_PAIRS_AT_ONCE = 1 << 20


class SizeScorer(Scorer):
    """score(u, v) = operation(size of u, size of v) - overlap(u, v)."""

    floor = 0.0
    sources_per_chunk = 1 << 14

    def __init__(
        self, operation: np.ufunc, sizes: tuple[Floats, Floats], overlap: WedgeScorer | None = None
    ) -> None:
        self._operation, self._sizes, self._overlap = operation, sizes, overlap
        self._largest_first = np.argsort(-sizes[1], kind="stable").astype(np.int32)

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = self._ceiling(sources, targets)
        return scores - self._overlap.pairs(sources, targets) if self._overlap else scores

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        """Score each source's largest targets, and more of them while another could still win."""
        order = self._largest_first[mask.allowed[self._largest_first]]
        best, scores = np.zeros((len(sources), k), np.int32), np.zeros((len(sources), k))
        rows, depth = np.arange(len(sources)), k + 1
        while len(rows):
            parts = np.array_split(rows, min(len(rows), 1 + len(rows) * depth // _PAIRS_AT_ONCE))
            open_rows = []
            for part in parts:
                best[part], scores[part], unread = self._best_of(
                    sources[part], order, depth, k, mask
                )
                open_rows.append(part[unread > scores[part, -1]])
            rows, depth = np.concatenate(open_rows), 2 * depth
        listed = scores > 0
        return Lists(listed.sum(axis=1), best[listed], scores[listed])

    def _best_of(
        self, sources: Nodes, order: Nodes, depth: int, k: int, mask: Mask
    ) -> tuple[Nodes, Floats, Floats]:
        """The best of the ``depth`` largest targets, and the most that any other could score."""
        targets = first_offerable(
            sources, order, 0 * sources, 0 * sources + len(order), depth, mask
        )
        found = targets >= 0
        scores = np.zeros(targets.shape)
        scores[found] = self.pairs(np.repeat(sources, found.sum(axis=1)), targets[found])
        unread = self._ceiling(sources, targets[:, -1]) * found[:, -1]
        ranking = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        return (
            np.take_along_axis(targets, ranking, 1),
            np.take_along_axis(scores, ranking, 1),
            unread,
        )

    def _ceiling(self, sources: Nodes, targets: Nodes) -> Floats:
        return self._operation(self._sizes[0][sources], self._sizes[1][targets])


def first_offerable(
    sources: Nodes, order: Nodes, starts: Nodes, stops: Nodes, depth: int, mask: Mask
) -> Nodes:
    """For each source, the first ``depth`` targets it may be offered in its stretch of ``order``.

    Rows are padded with -1.
    """
    targets = np.full((len(sources), depth), -1, np.int32)
    _first_offerable(sources, order, starts, stops, mask, targets)
    return targets


@kernel
def _first_offerable(
    sources: Nodes, order: Nodes, starts: Nodes, stops: Nodes, mask: Mask, out: Nodes
) -> None:
    for i in range(len(sources)):
        found = 0
        for target in order[starts[i] : stops[i]]:
            if found == out.shape[1]:
                break
            if offerable(mask, sources[i], target):
                out[i, found] = target
                found += 1

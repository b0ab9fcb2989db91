"""Repair: the changes that are expected to bring a network closer to the truth.

It needs only ranks, so it serves every method that can audit. A false link is taken to score like
a random non-link, and a missing link like an observed one that is scored as if it were absent.
"""

import numpy as np

from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError
from linkwise.graph.records import Records
from linkwise.predictor import Model
from linkwise.predictor.auditing import scores_as_absent
from linkwise.predictor.repairing import Repair, changed, spare_links
from linkwise.sampling.pair_space import PairSpace
from linkwise.streams import generator

_NULL_PAIRS = 50_000
_NULL_QUANTILES = (0.3, 0.5, 0.7)
_CHANCE_TO_ADD = 2 / 3
"""Above a half, because the scores bound the missing share only loosely."""


def repair(model: Model, *, spurious: float = 0.1, missing: float = 0.1) -> Repair:
    """Remove the links that are likelier false than true, and add the likeliest missing ones.

    Args:
        spurious: At most this share of the observed links is false.
        missing: At most this share of the real links is unobserved.

    Each share is lowered to what the scores leave room for. Every node keeps its best link, and a
    graph with relations gains no links.
    """
    for name, share in (("spurious", spurious), ("missing", missing)):
        if not 0 <= share < 1:
            raise OptionError(f"The {name} share must be at least 0 and below 1, not {share}.")
    model, graph = model.method.for_audit(model), model.graph
    space = PairSpace(graph, [Records(graph.links.source, graph.links.target)])
    null = space.sample(min(len(space), _NULL_PAIRS), generator(model.method.seed, "repair"))
    scores, null_scores = scores_as_absent(model, null.source, null.target)
    order = np.argsort(scores, kind="stable")
    rising, spare = scores[order], spare_links(graph, order)
    n_removed = _how_many_to_remove(scores[spare], np.sort(null_scores), spurious * len(scores))
    removed = spare[:n_removed]

    best = model.top(1 + int(2 * graph.n_edges * missing / (1 - missing)))
    n_added = _how_many_to_add(rising, best["score"].to_numpy(), missing)
    return changed(graph, removed, scores[removed], best.head(n_added * (graph.relations is None)))


def _how_many_to_remove(links: Floats, null: Floats, most: float) -> int:
    """Of links with rising scores. The false ones are bounded as in Storey (2002)."""
    if not len(null) or not len(links):
        return 0
    false_below = np.searchsorted(null, links, "right") / len(null)
    cuts = np.quantile(null, _NULL_QUANTILES, method="lower")
    room = np.searchsorted(links, cuts, "right") / np.searchsorted(null, cuts, "right") * len(null)
    n_false = min(most, room.mean())
    return _best_cut(n_false * false_below, np.searchsorted(links, links, "right"), 1 / 2)


def _how_many_to_add(links: Floats, best: Floats, most: float) -> int:
    """Of non-links with falling scores. No more can be missing than are unlinked at the top."""
    if not len(best):
        return 0
    listed = np.searchsorted(-best, -best, "right")
    observed = len(links) - np.searchsorted(links, best)
    room = (listed + np.sqrt(listed) + 1) / np.maximum(observed, 1e-9)
    return _best_cut(min(most / (1 - most), room.min()) * observed, listed, _CHANCE_TO_ADD)


def _best_cut(right: Array, made: Array, least_chance: float) -> int:
    """How many changes to make, given how many of the first ``made`` are expected to be right.

    The best of many noisy gains is too high, so it must exceed one standard error.
    """
    gain = np.minimum(right, made) - least_chance * made
    best = gain.argmax()
    return int(made[best]) if gain[best] > np.sqrt(made[best]) / 2 else 0

"""Corrects the odds so that each kind of pair is expected to hold as many links as it lacks.

A fold lacks more links than the graph, which changes the odds of some kinds of pair more than of
others. But if links go missing at random, a missing link looks just as an observed one does when
it alone is taken out. For a few counts, such as its ends' degrees, that look is known exactly.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.families.learned._features import Features
from linkwise.families.learned._features.structure import ENDS, NEIGHBORS, PATHS
from linkwise.sampling.folds import whole_fold
from linkwise.sampling.training import HUB_DEGREE, draw
from linkwise.streams import generator

_DRAWS_PER_LINK, _DRAWS = 40, (2000, 20_000)
_MOST_LINKS = 10_000
_MOST_EVIDENCE = 4000
"""The draws are too few to be matched more closely than to this many links."""
_FIRMNESS, _FIRMNESS_PER_LINK, _LEVEL_FIRMNESS = 15.0, 1 / 30, 2.0
"""The links that it takes to move the odds of one kind of pair, and of all pairs."""
_MOST_SHIFT, _NEWTON_STEPS = 3.0, 10
_LARGEST_COUNT = 1000


def _tents(*knots: int) -> Floats:
    """For each count, its share in each knot. Between knots it is linear in the logarithm."""
    counts, at = np.log1p(np.arange(_LARGEST_COUNT + 1)), np.log1p(knots)
    return np.column_stack([np.interp(counts, at, unit) for unit in np.eye(len(knots))])


_OF_DEGREES, _OF_PATHS = _tents(0, 1, 2, 3, 4, 7, 16, 64, 1000), _tents(0, 1, 2, 4, 16, 200)
_TENTS = _OF_DEGREES, _OF_DEGREES, _OF_PATHS, _OF_PATHS
_REASONS = ENDS, ENDS, NEIGHBORS, PATHS

Odds = Callable[[Singles], Floats]


class Balance:
    """``level`` is added to the log-odds of every pair, and :meth:`parts` to each one's own."""

    def __init__(self, features: Features, log_odds: Odds, missing: float) -> None:
        graph, self._features = features.graph, features
        self._wanted = wanted = graph.of_relation(features.relation)
        self._out, self._in = (wanted.adjacency(way).degree for way in ("out", "in"))
        self._columns = [features.names.index(own) for own in ("common neighbors", "three-paths")]
        # Otherwise a pair may stay adjacent without the link, and its paths are not worked out.
        self._plain = not graph.directed and features.relation is None
        self.level, self._tables = 0.0, np.zeros((len(_TENTS), _LARGEST_COUNT + 1))
        if missing:
            self._fit(log_odds, missing / (1 - missing))

    def parts(self, sources: Nodes, targets: Nodes, rows: Singles) -> list[tuple[str, Floats]]:
        """What each count adds to the log-odds of these pairs, with its reason."""
        counts = zip(_REASONS, self._tables, self._counts(sources, targets, rows), strict=True)
        return [(reason, table.take(own, mode="clip")) for reason, table, own in counts]

    def _counts(self, sources: Nodes, targets: Nodes, rows: Singles) -> list[Array]:
        first, second = self._out[sources], self._in[targets]
        if not self._wanted.directed:
            swap = sources > targets if self._wanted.bipartite else first > second
            first, second = np.where(swap, second, first), np.where(swap, first, second)
        common, paths = rows[:, self._columns].T.astype(np.int64)
        return [first, second, common, paths * self._plain]

    def _counts_if_missing(self, sources: Nodes, targets: Nodes) -> list[Array]:
        """Those of links, each as if it alone were taken out."""
        rows, lists = self._features.of(sources, targets), self._wanted.adjacency()
        first, second, common, paths = self._counts(sources, targets, rows)
        counted = (lists.degree <= HUB_DEGREE).astype(np.int64)
        detours = counted * (lists.to_scipy(np.int64) @ counted)
        paths -= detours[sources] + detours[targets] - counted[sources] * counted[targets]
        return [first - 1, second - 1, common, np.maximum(paths, 0)]

    def _fit(self, log_odds: Odds, lacking: float) -> None:
        """``lacking`` is the number of missing links for each observed one."""
        features, links, rng = self._features, self._wanted.links, generator(0, "totals")
        size = np.clip(_DRAWS_PER_LINK * len(links), *_DRAWS)
        drawn = draw(whole_fold(features.graph, features.relation), features.guide, size, rng)
        rows = features.of(drawn.sources, drawn.targets)
        stands_for = 1 / (features.affinities(rows) @ drawn.scale)
        some = np.sort(rng.choice(len(links), min(len(links), _MOST_LINKS), replace=False))
        seen = self._counts_if_missing(links.source[some], links.target[some])
        unseen = self._counts(drawn.sources, drawn.targets, rows)
        # A node with attributes alone is new, and is owed links beyond those that went missing.
        fewest = int(features.has_likeness)
        owed = _terms(seen)[np.minimum(*seen[:2]) >= fewest].sum(axis=0)
        stands_for *= np.minimum(*unseen[:2]) >= fewest
        evidence = min(len(links), _MOST_EVIDENCE)
        weights = _matched(
            _terms(unseen),
            log_odds(rows),
            stands_for * evidence / (lacking * len(links)),
            owed * evidence / len(some),
        )
        own = np.split(weights[1:], np.cumsum([tents.shape[1] for tents in _TENTS[:-1]]))
        self.level = float(weights[0])
        self._tables[:] = [tents @ part for tents, part in zip(_TENTS, own, strict=True)]


def _terms(counts: list[Array]) -> Floats:
    shares = (tents.take(own, 0, mode="clip") for tents, own in zip(_TENTS, counts, strict=True))
    return np.column_stack([np.ones(len(counts[0])), *shares])


def _matched(terms: Floats, log_odds: Floats, stands_for: Floats, totals: Floats) -> Floats:
    """Weights of terms that add to the log-odds, with which each term's expected sum is near its
    total. They are the mode under a normal prior, by Newton's method."""
    weights, firmness = (
        np.zeros(len(totals)),
        np.full(len(totals), _FIRMNESS + _FIRMNESS_PER_LINK * totals[0]),
    )
    firmness[0] = _LEVEL_FIRMNESS
    for _ in range(_NEWTON_STEPS):
        chance = expit(log_odds + terms @ weights)
        expected = stands_for * chance
        curvature = (terms.T * (expected * (1 - chance))) @ terms + np.diag(firmness)
        step = np.linalg.solve(curvature, terms.T @ expected - totals + firmness * weights)
        weights = np.clip(weights - step / max(np.abs(step).max(), 1), -_MOST_SHIFT, _MOST_SHIFT)
        if np.abs(step).max() < 0.01:
            break
    return weights

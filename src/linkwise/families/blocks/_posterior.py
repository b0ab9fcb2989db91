"""What one sampled partition says about the links: the posterior of every cell's rate."""

import numpy as np
from scipy.special import betaln, gammaln

from linkwise.arrays import Array, Floats, Nodes
from linkwise.families.blocks._chain import cell_priors
from linkwise.families.blocks._layout import BETWEEN, INSIDE, Prior
from linkwise.families.blocks._observed import Observed
from linkwise.predictor import State


class Basis:
    """What the posteriors of one fit share."""

    def __init__(self, seen: Observed, prior: Prior) -> None:
        self.seen = seen
        self.roles, self.masses, self.degrees = seen.roles(), seen.masses(prior), seen.degrees()


class Posterior:
    """Its methods take blocks ``r`` and ``s`` as arrays that broadcast, and give a leading axis
    of relations where they say "by relation"."""

    def __init__(self, basis: Basis, sample: State) -> None:
        self.basis, self.seen = basis, basis.seen
        self.block = sample["blocks"].astype(np.int64)
        self.n_blocks = int(self.block.max()) + 1
        self.parent, self.g = sample["parents"], float(sample["degree_prior"])
        self._shape, self._rate, self._inside_rate = cell_priors(sample["hyper"], sample["rungs"])
        self.links = self._cell_counts(self.seen)
        self.mass = self._block_sums(basis.masses)
        self.weight = self._block_sums(basis.degrees + self.g * basis.roles)
        """The sum over a block of k + g."""

    def scores(self, sources: Nodes, targets: Nodes) -> Floats:
        """The chance of a link of any relation, or the expected number of links."""
        scores = self.between(self.block[sources], self.block[targets])
        if not self.seen.counted:
            return scores
        one_way = self.seen.ways == 1
        loop = (sources == targets) & one_way
        sent, received = self.basis.degrees[0, sources], self.basis.degrees[-1, targets]
        return scores * (sent + self.g) * (received + self.g + loop) / (1 + loop)

    def between(self, r: Array, s: Array, relation: int | None = None) -> Floats:
        """The part of a score that depends on the blocks alone."""
        links, pairs, a, b = self.cells(r, s)
        if self.seen.counted:
            return (links[0] + a[0]) / (pairs + b[0]) * self._per_weight(r, s, 0)
        chances = (links + a) / (pairs + a + b)
        return _any(chances) if relation is None else chances[relation]

    def without(self, links: Array) -> tuple[Floats, Floats]:
        """For the observed rows ``links``, which are sorted: each distinct pair's score if it had
        no link, and the log weight that makes this partition a sample from that graph's posterior.
        """
        source, target, relation, times = (column[links] for column in self.seen[:4])
        first = np.append(True, (source[1:] != source[:-1]) | (target[1:] != target[:-1]))
        source, target = source[first], target[first]
        own = np.zeros((self.seen.n_relations, len(source)))
        own[relation, np.cumsum(first) - 1] = times
        r, s = self.block[source], self.block[target]
        counts, pairs, a, b = self.cells(r, s)
        others = counts - own
        if not self.seen.counted:
            odds = (others + a) / (pairs - counts + b)
            return _any((others + a) / (pairs + a + b)), -(own * np.log(odds)).sum(axis=0)
        sent, received = self.basis.degrees[0, source], self.basis.degrees[-1, target]
        scores = (others[0] + a[0]) / (pairs + b[0]) * self._per_weight(r, s, own[0])
        scores *= (sent - own[0] + self.g) * (received - own[0] + self.g)
        return scores, -np.log(scores)

    def cells(self, r: Array, s: Array) -> tuple[Floats, Floats, Floats, Floats]:
        """The links by relation, the observed pairs, and the prior's a and b by relation."""
        seen, inside = self.seen, r == s
        flat = r * self.n_blocks + s
        links = self.links.take(flat, axis=1)
        pairs = self.mass[0, r] * self.mass[-1, s]
        if not (seen.counted or seen.bipartite):
            pairs -= inside * self.mass[0, r]
        if seen.ways == 1:
            pairs /= 1 + inside
        if not seen.counted:
            links, pairs = links[:-1], pairs - links[-1]
        each = (slice(None), *[None] * inside.ndim)
        a = np.where(inside, self._shape[:, INSIDE][each], self._shape[:, BETWEEN][each])
        b = np.where(inside, self._inside_rate[each], self._rate[:, self.parent[r], self.parent[s]])
        return links, pairs, a, b

    def log_chance(self, other: Observed) -> float:
        """log p(another measurement of the same nodes | this one, the partition)."""
        r, s = np.nonzero(np.tri(self.n_blocks, dtype=np.bool_) | (self.seen.ways == 2))
        links, pairs, a, b = self.cells(r, s)
        new = self._cell_counts(other)[: len(links), r * self.n_blocks + s]
        if not self.seen.counted:
            after = betaln(links + new + a, 2 * pairs - links - new + b)
            return float((after - betaln(links + a, pairs - links + b)).sum())
        total = (gammaln(links + new + a) - gammaln(links + a)).sum()
        total += ((links + a) * np.log(pairs + b) - (links + new + a) * np.log(2 * pairs + b)).sum()
        degrees, known = other.degrees(), self.basis.degrees + self.g
        total += (gammaln(known + degrees) - gammaln(known)).sum()
        used = self.mass > 0
        sums, weight = self._block_sums(degrees)[used], self.weight[used]
        total += (sums * np.log(self.mass[used]) + gammaln(weight) - gammaln(weight + sums)).sum()
        loops = other.times[other.source == other.target].sum() * (self.seen.ways == 1)
        return float(total - gammaln(other.times + 1).sum() - loops * np.log(2))

    def _per_weight(self, r: Array, s: Array, less: Floats | int) -> Floats:
        """Turns a cell's rate into links per product of k + g, with ``less`` links taken away."""
        twice = (r == s) & (self.seen.ways == 1)
        weights = (self.weight[0, r] - less * (1 + twice)) * (
            self.weight[-1, s] - less * (1 + twice) + twice
        )
        return self.mass[0, r] * self.mass[-1, s] / np.where(weights > 0, weights, 1)

    def _block_sums(self, values: Floats) -> Floats:
        return np.array([np.bincount(self.block, way, self.n_blocks) for way in values])

    def _cell_counts(self, seen: Observed) -> Array:
        """By relation, the flattened matrix of the links between blocks."""
        k, layers = self.n_blocks, seen.n_relations + (not seen.counted)
        r, s, layer = self.block[seen.source], self.block[seen.target], seen.relation * (k * k)
        cells, times = layer + r * k + s, seen.times
        if seen.ways == 1:
            cells, times = np.append(cells, layer + s * k + r), np.append(times, times * (r != s))
        return np.bincount(cells, times, layers * k * k).reshape(layers, -1)


def _any(chances: Floats) -> Floats:
    return chances[0] if len(chances) == 1 else 1 - np.prod(1 - chances, axis=0)

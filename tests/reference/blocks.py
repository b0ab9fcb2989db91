"""Block models and dendrograms by enumeration, pair by pair, with no code of the package."""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaln, gammaln, logsumexp, xlogy


def partitions(n, n_left=None):
    """Each partition as a tuple of blocks numbered by first appearance; none mixes the sides."""
    found = [()]
    for _ in range(n):
        found = [(*z, block) for z in found for block in range(max(z, default=-1) + 2)]
    return [z for z in found if n_left is None or not set(z[:n_left]) & set(z[n_left:])]


def canonical(blocks):
    names = {}
    return tuple(names.setdefault(block, len(names)) for block in blocks)


def normalised(logs):
    return np.exp(logs - logsumexp(logs))


@dataclass
class Data:
    """Rows are (source, target) or (source, target, relation) of the nodes 0 to n - 1."""

    n: int
    rows: list
    counted: bool = False
    directed: bool = False
    n_left: int | None = None
    unknown: list = field(default_factory=list)
    attribute: list | None = None
    by_degree: bool = False
    """Whether a node's mass is its degree + 2 rather than 1."""

    def __post_init__(self):
        self.two_ways = self.directed or self.n_left is not None
        self.times = Counter((*self.ordered(*row[:2]), (*row, 0)[2]) for row in self.rows)
        self.relations = sorted({relation for _, _, relation in self.times})
        self.degree = np.zeros((2, self.n))
        for u, v, *_ in self.rows:
            self.degree[0, u] += 1
            self.degree[int(self.two_ways), v] += 1
        if not self.two_ways:
            self.degree[1] = self.degree[0]
        left = range(self.n_left or self.n)
        self.ends = [left, range(self.n_left or 0, self.n)]
        self.mass = self.degree + 2 if self.by_degree else np.ones((2, self.n))
        self.pairs = [
            pair
            for pair in itertools.product(*self.ends)
            if pair == self.ordered(*pair) and (self.counted or pair[0] != pair[1])
        ]

    def ordered(self, u, v):
        return (u, v) if self.two_ways else (min(u, v), max(u, v))

    def cells(self, z):
        """The links and the pairs of each (block, block, relation)."""
        cells = defaultdict(lambda: np.zeros(2))
        for (u, v), relation in itertools.product(self.pairs, self.relations):
            pairs = self.mass[0, u] * self.mass[1, v] / (2 if u == v and not self.two_ways else 1)
            observed = (u, v) not in self.unknown
            cells[*self.ordered(z[u], z[v]), relation] += (
                self.times[u, v, relation],
                pairs * observed,
            )
        return cells

    def cell_evidence(self, links, pairs, a, b):
        if self.counted:
            return a * np.log(b) - gammaln(a) + gammaln(links + a) - (links + a) * np.log(pairs + b)
        return betaln(links + a, pairs - links + b) - betaln(a, b)

    def node_evidence(self, z, g=1.0):
        """From the degrees within blocks, and from the attribute."""
        total = 0.0
        for block, way in itertools.product(set(z), range(self.counted * (1 + self.two_ways))):
            if nodes := [u for u in self.ends[way] if z[u] == block]:
                degree, weight = self.degree[way, nodes], len(nodes) * g
                total += degree.sum() * math.log(self.mass[way, nodes].sum())
                total += gammaln(weight) - gammaln(weight + degree.sum())
                total += sum(gammaln(k + g) - gammaln(g) for k in degree)
        for block in set(z) if self.attribute else ():
            values = [x for u, x in enumerate(self.attribute) if z[u] == block and x is not None]
            weight = 0.5 * len(set(self.attribute) - {None})
            total += sum(gammaln(c + 0.5) - gammaln(0.5) for c in Counter(values).values())
            total += gammaln(weight) - gammaln(weight + len(values))
        return total

    def evidence(self, z, b):
        cells = self.cells(z).values()
        return self.node_evidence(z) + sum(self.cell_evidence(*cell, 1, b) for cell in cells)

    def score(self, z, b, u, v, relation=0):
        """Under a = g = 1 and masses of 1."""
        links, pairs = self.cells(z)[*self.ordered(z[u], z[v]), relation]
        if not self.counted:
            return (links + 1) / (pairs + 1 + b)
        score, shared = (links + 1) / (pairs + b), z[u] == z[v] and not self.two_ways
        loop = u == v and not self.two_ways
        for way, node in enumerate((u, v)):
            mates = [w for w in self.ends[way] if z[w] == z[node]]
            total = self.degree[way, mates].sum() + len(mates) + way * shared
            score *= len(mates) * (self.degree[way, node] + 1 + way * loop) / total
        return score / (1 + loop)

    def posterior(self, b, concentration=1.0, power=1.0):
        every = partitions(self.n, self.n_left)
        logs = [self.evidence(z, b) + partition_prior(z, concentration, power) for z in every]
        return dict(zip(every, normalised(np.array(logs)), strict=True))


def partition_prior(z, concentration, power):
    return sum(math.log(concentration) + power * gammaln(size) for size in Counter(z).values())


def nested_evidence(data, z, b, n_parents, ladder):
    """Summed over the blocks' parents and the parents' rungs, all rungs being alike."""
    cells, k, logs = data.cells(z), max(z) + 1, []
    inside = sum(data.cell_evidence(*cell, 1, b) for (r, s, _), cell in cells.items() if r == s)
    by_rung = {key: data.cell_evidence(*cell, 1, b / ladder) for key, cell in cells.items()}
    for parent in itertools.product(range(n_parents), repeat=k):
        shared = defaultdict(float)
        for (r, s, relation), evidence in by_rung.items():
            if r != s:
                shared[*data.ordered(parent[r], parent[s]), relation] += evidence
        prior = sum(
            gammaln(m + 1 / n_parents) - gammaln(1 / n_parents) for m in Counter(parent).values()
        )
        mixed = sum(np.logaddexp.reduce(each) - math.log(len(ladder)) for each in shared.values())
        logs.append(prior - gammaln(k + 1) + mixed)
    return data.node_evidence(z) + inside + logsumexp(logs)


def sparse_evidence(data, z, mean, spread):
    """With the log-normal shapes, means and g integrated by quadrature."""
    x = np.linspace(-4.5, 4.5, 41)
    weights, values = np.log(normalised(-(x**2) / 2)), np.exp(spread * x)
    a, b = values[:, None], values[:, None] / (mean * values)
    sums = np.zeros((2, len(x), len(x))) + weights[:, None] + weights
    for (r, s, _), cell in data.cells(z).items():
        sums[int(r == s)] += data.cell_evidence(*cell, a, b)
    return logsumexp(sums, axis=(1, 2)).sum() + logsumexp(data.node_evidence(z, values) + weights)


def trees(leaves):
    """Each binary tree as a list of forks, a fork being its two sides' leaves."""
    if len(leaves) == 1:
        yield []
    for size in range(len(leaves) - 1):
        for others in itertools.combinations(leaves[1:], size):
            left = (leaves[0], *others)
            right = tuple(leaf for leaf in leaves if leaf not in left)
            for below in itertools.product(trees(left), trees(right)):
                yield [(left, right), *below[0], *below[1]]


def hierarchy_posterior(n, links, prior):
    """The mean chance of each pair, and of each cluster; ``prior`` is (a, b) or None."""
    links, (a, b) = set(map(frozenset, links)), prior or (0, 0)
    every, logs, chances = list(trees(tuple(range(n)))), [], []
    for tree in every:
        total, chance = 0.0, np.zeros((n, n))
        for left, right in tree:
            ones = sum(frozenset(pair) in links for pair in itertools.product(left, right))
            pairs = len(left) * len(right)
            p = chance[np.ix_(left, right)] = (ones + a) / (pairs + a + b)
            best = xlogy(ones, p) + xlogy(pairs - ones, 1 - p)
            total += betaln(ones + a, pairs - ones + b) - betaln(a, b) if prior else best
        logs.append(total)
        chances.append(chance + chance.T)
    weights, clusters = normalised(np.array(logs)), Counter()
    for tree, weight in zip(every, weights, strict=True):
        clusters.update({frozenset(left + right): weight for left, right in tree})
    return np.tensordot(weights, chances, 1), clusters

"""A Markov chain over binary trees whose leaves are the nodes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Offsets, i64
from linkwise.compiling import inline, kernel
from linkwise.families.blocks._cells import cell_evidence, log_ratio
from linkwise.graph import Graph
from linkwise.predictor import State
from linkwise.streams import uniform

LINKS_PRIOR, GAPS_PRIOR = 0.25, 0.5
"""The Beta prior of each fork's chance, unless the paper's likelihood is asked for."""


class Tree(NamedTuple):
    """Leaves come first in every array but ``fork``; the others are forks."""

    children: Offsets
    parent: Offsets
    leaves: Offsets
    across: Offsets
    """The links between a fork's two sides."""
    indptr: Offsets
    link: Offsets
    """The links of each node."""
    fork: Offsets
    """For each link, the lowest fork above both its ends."""
    stack: Offsets
    paper: bool


class TreeChain:
    def __init__(self, graph: Graph, paper: bool, rng: np.random.Generator) -> None:
        n, self._rng = graph.n_nodes, rng
        lists = graph.adjacency(values=np.arange(1, graph.n_edges + 1))
        merges = _similar_first(graph, rng)
        children = np.vstack([np.zeros((n, 2)), merges[:, :2]]).astype(np.int64)
        parent = np.full(2 * n - 1, -1)
        parent[children[n:]] = np.arange(n, 2 * n - 1)[:, None]
        leaves = np.append(np.ones(n), merges[:, 3]).astype(np.int64)
        # A fork's number exceeds its children's, so the lower of two ends is the one to climb.
        low, high = graph.links.source.astype(np.int64), graph.links.target.astype(np.int64)
        while (low != high).any():
            low = np.where(low != high, parent[low], low)
            low, high = np.minimum(low, high), np.maximum(low, high)
        across, link = np.bincount(low, minlength=2 * n - 1), np.asarray(lists.values) - 1
        stack = np.empty(2 * n + 2 * graph.n_edges, np.int64)
        self.tree = Tree(children, parent, leaves, across, lists.indptr, link, low, stack, paper)
        self._moves = n * max(8, n // 64)

    def advance(self, sweeps: int) -> None:
        """Mixing takes about n² moves, so a sweep is n² / 64 of them."""
        for span in threads.spans(sweeps * self._moves, 1 << 18):
            threads.checkpoint()
            _rearrange(self.tree, span.stop - span.start, int(self._rng.integers(1 << 63)))

    def sample(self) -> State:
        """The leaves from left to right, and the depth of the fork between each two."""
        n = len(self.tree.indptr) - 1
        order, depth = np.empty(n, np.int32), np.empty(n - 1, np.int32)
        evidence = _flatten(self.tree, order, depth)
        return {"order": order, "depth": depth, "log_evidence": np.array(evidence)}


def _similar_first(graph: Graph, rng: np.random.Generator) -> Floats:
    """A start: average linkage on the cosine of neighbourhoods, with noise."""
    near = graph.adjacency().to_scipy(np.float32).toarray()
    np.fill_diagonal(near, 1)
    near /= np.sqrt(near.sum(axis=1, keepdims=True))
    cosine = squareform(near @ near.T, checks=False)
    noise = rng.random(len(cosine), np.float32)
    return hierarchy.linkage(2 - cosine * (0.5 + noise) - 1e-4 * noise, "average")


@inline
def _evidence(tree: Tree, links: int, pairs: int) -> float:
    if not tree.paper:
        return cell_evidence(False, links, pairs, LINKS_PRIOR, GAPS_PRIOR)
    if links in (0, pairs):
        return 0.0
    return links * log_ratio(links, pairs) + (pairs - links) * log_ratio(pairs - links, pairs)


@kernel
def _rearrange(tree: Tree, moves: int, key: int) -> None:
    """Offer to turn ((small, big), other) into ((small, other), big) or ((big, other), small).

    Only the links of ``small`` are read. The links between ``big`` and ``other`` keep their fork's
    number, because that number goes to whichever new fork they end up at.
    """
    n, leaves, across = len(tree.indptr) - 1, tree.leaves, tree.across
    for move in range(moves):
        low = n + int(uniform(key, 3 * move) * (n - 1))
        high = tree.parent[low]
        if high < 0:
            continue
        small, big = tree.children[low, 0], tree.children[low, 1]
        if leaves[small] > leaves[big]:
            small, big = big, small
        other = tree.children[high, 0] + tree.children[high, 1] - low
        found = _links_at(tree, small, low, high)
        inside, outside = across[low], found - across[low]
        if uniform(key, 3 * move + 1) < 0.5:
            stays, goes, inner, outer, paired = small, big, low, high, outside
        else:
            stays, goes, inner, outer, paired = big, small, high, low, across[high] - outside
        rest, joined = inside + across[high] - paired, leaves[stays] + leaves[other]
        odds = _evidence(tree, paired, leaves[stays] * leaves[other])
        odds += _evidence(tree, rest, joined * leaves[goes])
        odds -= _evidence(tree, inside, leaves[small] * leaves[big])
        odds -= _evidence(tree, across[high], leaves[low] * leaves[other])
        if odds < 0 and math.log(uniform(key, 3 * move + 2)) >= odds:
            continue
        for link in tree.stack[2 * n : 2 * n + found]:
            tree.fork[link] = low if tree.fork[link] == high else outer
        above = tree.parent[high]
        if above >= 0:
            tree.children[above, int(tree.children[above, 1] == high)] = outer
        tree.parent[outer] = above
        _join(tree, inner, stays, other, paired)
        _join(tree, outer, inner, goes, rest)


@inline
def _join(tree: Tree, fork: int, one: int, other: int, links: int) -> None:
    tree.children[fork, 0], tree.children[fork, 1] = one, other
    tree.parent[one] = tree.parent[other] = fork
    tree.leaves[fork], tree.across[fork] = tree.leaves[one] + tree.leaves[other], links


@inline
def _links_at(tree: Tree, top: int, low: int, high: int) -> int:
    """List the links of the leaves under ``top`` whose fork is ``low`` or ``high``."""
    n, found, height = len(tree.indptr) - 1, 0, 1
    tree.stack[0] = top
    while height:
        height -= 1
        at = tree.stack[height]
        if at >= n:
            tree.stack[height], tree.stack[height + 1] = tree.children[at, 0], tree.children[at, 1]
            height += 2
            continue
        for link in tree.link[tree.indptr[at] : tree.indptr[at + 1]]:
            tree.stack[2 * n + found] = link
            found += (tree.fork[link] == low) | (tree.fork[link] == high)
    return found


@kernel
def _flatten(tree: Tree, order: Nodes, depth: Nodes) -> float:
    """Fill ``order`` and ``depth``, and give the log evidence."""
    n, at, level, height, total = len(order), i64(0), 0, 0, 0.0
    while tree.parent[at] >= 0:
        at = tree.parent[at]
    for place in range(n):
        while at >= n:
            tree.stack[height], tree.stack[n + height] = at, level
            at, level, height = tree.children[at, 0], level + 1, height + 1
        order[place] = at
        if height:
            height -= 1
            fork, depth[place] = tree.stack[height], tree.stack[n + height]
            left, at, level = tree.children[fork, 0], tree.children[fork, 1], depth[place] + 1
            total += _evidence(tree, tree.across[fork], tree.leaves[left] * tree.leaves[at])
    return total

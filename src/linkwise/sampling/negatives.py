"""Non-links to rank the test links against. None is a link, in training or in the test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from linkwise.arrays import Nodes, Offsets
from linkwise.errors import InputError
from linkwise.graph import Adjacency
from linkwise.graph.records import Records
from linkwise.kernels.selection import Mask
from linkwise.predictor import Scorer, ranking
from linkwise.sampling.splits import Split, joined
from linkwise.streams import generator
from linkwise.text import count

_WIDENINGS = 60


@dataclass(frozen=True, eq=False)
class Negatives:
    pairs: Records
    description: str
    owners: Offsets | None = None
    """The test link that each pair competes with, if not with all of them."""


def uniform_negatives(split: Split, size: int, seed: int = 0, repeat: int = 0) -> Negatives:
    """Distinct non-links, each as likely as any other."""
    _check_supply(split, size)
    pairs = split.non_links.sample(size, generator(seed, "negatives", repeat))
    return Negatives(pairs, f"{count(size, 'non-link')} drawn uniformly.")


def degree_matched_negatives(split: Split, size: int, seed: int = 0, repeat: int = 0) -> Negatives:
    """Distinct non-links whose ends have the training degrees of a test link's ends.

    Degree alone then tells nothing. Where no such pair is free, the nearest degrees serve.
    """
    _check_supply(split, size)
    rng, space, train = generator(seed, "negatives", repeat), split.non_links, split.train
    models = split.test.take(np.resize(rng.permutation(len(split.test)), size))

    def alike(ends: Nodes, nodes: Nodes, degree: Offsets, slack: int) -> Nodes:
        nodes = nodes[np.argsort(degree[nodes] + rng.random(len(nodes)) / 2)]
        low = np.searchsorted(degree[nodes], degree[ends], "left") - slack
        high = np.searchsorted(degree[nodes], degree[ends], "right") + slack
        return nodes[rng.integers(low.clip(min=0), high.clip(max=len(nodes)))]

    found = np.empty(0, np.int64)
    for attempt in range(_WIDENINGS):
        slack = int(1.3 ** (attempt - 3))
        numbers = space.numbers(
            alike(models.source, space.sources, train.adjacency("out").degree, slack),
            alike(models.target, space.targets, train.adjacency("in").degree, slack),
        )
        fresh = np.zeros(len(numbers), np.bool_)
        fresh[np.unique(numbers, return_index=True)[1]] = True
        fresh &= (numbers >= 0) & ~np.isin(numbers, found)
        found, models = np.concatenate([found, numbers[fresh]]), models.take(~fresh)
        if not len(models):
            break
    else:  # Nearly every non-link is wanted, so the last few are hard to hit.
        spare = rng.choice(len(space), size, replace=False)
        found = np.concatenate([found, spare[~np.isin(spare, found)][: len(models)]])
    words = f"{count(size, 'non-link')} whose ends match the test links' in training degree."
    return Negatives(space.take(np.sort(found)), words)


def hard_negatives(split: Split, guides: Sequence[Scorer], per_link: int) -> Negatives:
    """For each test link, non-links that keep one of its ends and look likely, as in HeaRT.

    Half keep the source and half the target (Li and others 2023). A node's rivals are ordered by
    the best rank that any guide gives them.

    Args:
        guides: Symmetric scorers that are ready to list. The last should be a random one: it only
            fills up the lists for which the others have too little evidence.
    """
    _check_supply(split, 1)
    space, test, n = split.non_links, split.test, split.train.n_nodes
    taken = joined(*split.barred, test)
    barred = split.train.pair_lists(taken.source, taken.target)
    halves = []
    for kept, lists, others, size in (
        (test.source, barred, space.targets, (per_link + 1) // 2),
        (test.target, barred.transpose(), space.sources, per_link // 2),
    ):
        rivals = _rivals(guides, np.unique(kept), _mask(lists, others, n), size)
        links = pl.DataFrame({"node": kept}).with_row_index("owner")
        halves.append(links.join(rivals, on="node", maintain_order="left_right"))
    halves[1] = halves[1].rename({"node": "rival", "rival": "node"})
    rows = pl.concat(halves, how="diagonal").sort("owner", maintain_order=True)
    pairs = Records(*(rows[end].to_numpy(writable=True) for end in ("node", "rival")))
    words = f"Up to {count(per_link, 'hard non-link')} for each test link, sharing an end with it."
    return Negatives(pairs, words, rows["owner"].cast(pl.Int64).to_numpy())


def _mask(lists: Adjacency, targets: Nodes, n: int) -> Mask:
    return Mask(lists.indptr, lists.indices, np.bincount(targets, minlength=n) > 0)


def _rivals(guides: Sequence[Scorer], nodes: Nodes, mask: Mask, size: int) -> pl.DataFrame:
    def frame(part: ranking.Ranked) -> pl.DataFrame:
        return pl.DataFrame({"node": part.sources, "rival": part.targets, "rank": part.ranks})

    lists = [pl.concat(ranking.per_source(guide, nodes, size, mask, frame)) for guide in guides]
    lists[-1] = lists[-1].with_columns(pl.col("rank") + size)
    merged = pl.concat(lists).sort("node", "rank", maintain_order=True).drop("rank")
    merged = merged.unique(keep="first", maintain_order=True)
    return merged.filter(pl.int_range(pl.len()).over("node") < size)


def _check_supply(split: Split, size: int) -> None:
    if size > len(split.non_links):
        raise InputError(
            f"Cannot draw {count(size, 'negative')}: the graph has only "
            f"{count(len(split.non_links), 'non-link')}. Ask for fewer, or rank all non-links."
        )

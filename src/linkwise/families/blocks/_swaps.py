"""The search of Guimerà and Sales-Pardo for a more reliable network with as many links."""

from collections.abc import Iterable

import numpy as np
from scipy.special import logsumexp

from linkwise.arrays import Flags, Nodes
from linkwise.families.blocks._posterior import Posterior

_MOST_REFUSALS = 5


def accepted_swaps(
    posteriors: Iterable[Posterior], old: tuple[Nodes, Nodes], new: tuple[Nodes, Nodes]
) -> Flags:
    """Whether to swap each old link for the new one beside it, until five in a row are refused.

    One set of partitions serves all candidates, so a swap changes two factors of each.
    """
    sources, targets = np.append(old[0], new[0]), np.append(old[1], new[1])
    cells, ones, zeros, chances, used = [], [], [], [], 0
    for posterior in posteriors:
        r, s = posterior.block[sources], posterior.block[targets]
        if posterior.seen.ways == 1:
            r, s = np.minimum(r, s), np.maximum(r, s)
        keys, cell = np.unique(r * posterior.n_blocks + s, return_inverse=True)
        links, pairs, a, b = posterior.cells(*np.divmod(keys, posterior.n_blocks))
        # The observed network and the candidate, which starts as its copy, count together.
        ones.append(2 * links[0] + a[0])
        zeros.append(2 * (pairs - links[0]) + b[0])
        cells.append((cell + used).astype(np.int32))
        used += len(keys)
        chances.append(posterior.log_chance(posterior.seen))
    linked, unlinked, chance = np.concatenate(ones), np.concatenate(zeros), np.array(chances)
    made, refusals = np.zeros(len(old[0]), np.bool_), 0
    for j, (lose, win) in enumerate(zip(*np.split(np.transpose(cells), 2), strict=True)):
        odds = unlinked[lose] / (linked[lose] - 1) * linked[win] / (unlinked[win] - 1)
        offered = chance + np.log(np.where(lose == win, 1, odds))
        made[j] = logsumexp(offered) > logsumexp(chance) + 1e-9
        refusals = 0 if made[j] else refusals + 1
        if refusals == _MOST_REFUSALS:
            break
        if made[j]:
            chance = offered
            for cell, change in ((lose, -1), (win, 1)):
                linked[cell] += change
                unlinked[cell] -= change
    return made

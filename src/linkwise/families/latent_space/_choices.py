"""Weighted random choices in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64
from linkwise.compiling import inline, kernel
from linkwise.graph import Adjacency


class Choices(NamedTuple):
    """Lists of nodes to draw from. The last three arrays are empty if all entries are alike."""

    indptr: Offsets
    indices: Nodes
    chance: Floats
    """Of each entry, within its list."""
    keep: Floats
    """A draw picks an entry uniformly, and keeps it with this chance or else takes its alias."""
    alias: Nodes

    @classmethod
    def of(cls, lists: Adjacency) -> "Choices":
        if lists.values is None:
            return cls(lists.indptr, lists.indices, np.empty(0), np.empty(0), np.empty(0, np.int32))
        chance = lists.values / np.repeat(lists.strength(), lists.degree)
        keep = chance * np.repeat(lists.degree, lists.degree)
        made = cls(lists.indptr, lists.indices, chance, keep, lists.indices.copy())
        _pair_up(made, np.empty(lists.degree.max(), np.int64))
        return made


@kernel
def _pair_up(choices: Choices, stack: Offsets) -> None:
    """Fill each light entry from a heavy one. They are stacked from the two ends of ``stack``."""
    keep = choices.keep
    for row in range(len(choices.indptr) - 1):
        light, heavy = 0, len(stack)
        for entry in range(choices.indptr[row], choices.indptr[row + 1]):
            if keep[entry] < 1:
                stack[light], light = entry, light + 1
            else:
                stack[heavy - 1], heavy = entry, heavy - 1
        while light and heavy < len(stack):
            taker, giver = stack[light - 1], stack[heavy]
            choices.alias[taker] = choices.indices[giver]
            keep[giver] -= 1 - keep[taker]
            if keep[giver] < 1:
                stack[light - 1], heavy = giver, heavy + 1
            else:
                light -= 1


@inline
def choose(choices: Choices, row: int, uniform: float) -> int:
    """The node that a uniform number picks from a list, which must not be empty."""
    start = choices.indptr[row]
    place = uniform * (choices.indptr[row + 1] - start)
    entry = start + i64(place)
    if len(choices.keep) and place - i64(place) >= choices.keep[entry]:
        return i64(choices.alias[entry])
    return i64(choices.indices[entry])

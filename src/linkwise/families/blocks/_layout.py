"""The arrays that the sampler's kernels share.

A *view* is one relation seen from one end: ``relation * ways + way``, where way 0 follows arcs and
way 1 goes against them. An undirected graph has one way. Unobserved pairs are one relation more.
A bipartite graph is a directed one whose left nodes only send and whose right nodes only receive.
"""

from typing import Literal, NamedTuple

from linkwise.arrays import Array, Floats, Nodes, Offsets

Prior = Literal["nested", "sparse", "paper"]

SIZE, MASS, DEGREE, N_TOTALS = 0, 1, 3, 5
"""What a block sums over its nodes. Mass and degree take one place for each way. A cell holds
as many pairs as the product of its blocks' masses."""

DRAWS, SLOTS, BLOCKS, TOUCHED = range(4)
"""The counters of a partition: random numbers used, slots up to the last block, blocks, and
entries in the tally."""

BETWEEN, INSIDE = 0, 1
"""The two kinds of cell: of two blocks, and of a block with itself."""

VALUE_PRIOR = 0.5
"""The Dirichlet weight of each value of an attribute."""


class Network(NamedTuple):
    """What was observed, and the fixed part of the prior."""

    bounds: Offsets
    """Node i has links from ``bounds[2i]``, and unobserved pairs from ``bounds[2i + 1]``."""
    entries: Nodes
    """Rows of the other node, the view and the multiplicity."""
    loops: Offsets
    shares: Floats
    """What each node adds to its block's totals."""
    token_bounds: Offsets
    tokens: Floats
    """Rows of an attribute value's column, its attribute's column, and the prior's denominator."""
    n_left: int
    n_relations: int
    ways: int
    counted: bool
    """Whether links are Poisson counts with degree correction, rather than coin flips."""
    no_self_pairs: bool
    degree_prior: float
    """g: the Dirichlet weight of each node in its block's degree."""
    concentration: float
    size_power: float
    """A node joins a block with the prior weight size ** power, and a new one with the weight
    ``concentration``. Power 1 is the Chinese restaurant; 0 makes all partitions alike."""


class Partition(NamedTuple):
    """The state of one chain. Blocks sit in slots, some of which are empty."""

    block: Nodes
    """The slot of each node, or -1 while it is taken out."""
    totals: Floats
    links: Nodes
    """By view, block and block. A link inside a block counts once."""
    row_sums: Offsets
    values: Nodes
    """For each block, how many of its nodes' tokens have each value and each attribute."""
    parent: Nodes
    """The group of blocks that each block belongs to."""
    children: Offsets
    shape: Floats
    """The prior's a, by relation and kind of cell."""
    rate: Floats
    """The prior's b between blocks, by view, parent and parent."""
    inside_rate: Floats
    tally: Nodes
    """By view and block, the links of the node in hand."""
    touched: Array
    """The views and blocks at which the tally is not zero."""
    counters: Offsets
    key: int

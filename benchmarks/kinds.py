"""Generated networks of each kind and of any size. No default was chosen on them."""

import numpy as np

KINDS = {
    "sparse": {},
    "dense": {},
    "hubs": {},
    "directed": {"directed": True},
    "bipartite": {"bipartite": True},
}
"""With the keywords by which each is read."""


def links(kind, m, seed=0):
    """About ``m`` links. Degrees follow a power law, and 70% of the links stay in a community.

    A dense graph holds a tenth of all pairs, and the others have 4 links per node. The exponent
    is 2.1 for ``hubs``, and 3 otherwise.
    """
    rng = np.random.default_rng(seed)
    n = int(np.sqrt(20 * m)) if kind == "dense" else m // 4
    size = n // 4 if kind == "dense" else 50
    weights = rng.permutation(np.arange(5.0, n + 5) ** (-1 / (1.1 if kind == "hubs" else 2)))
    bounds = np.r_[0, np.cumsum(weights)]
    sources = np.searchsorted(bounds, rng.uniform(0, bounds[-1], m), "right") - 1
    first, inside = sources // size * size, rng.random(m) < 0.7
    low = np.where(inside, bounds[first], 0)
    high = np.where(inside, bounds[np.minimum(first + size, n)], bounds[-1])
    targets = np.searchsorted(bounds, rng.uniform(low, high), "right").clip(max=n) - 1
    if kind == "hubs":  # or a hub would spend its links on its own few neighbours
        sources = np.where(inside, first + rng.integers(size, size=m), sources).clip(max=n - 1)
    ids = rng.permutation(n)
    return np.column_stack([ids[sources], ids[targets // 2 if kind == "bipartite" else targets]])

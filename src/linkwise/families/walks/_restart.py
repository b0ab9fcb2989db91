"""The walk that returns to its root."""

import numpy as np

from linkwise.arrays import Floats
from linkwise.families._arcs import inverse, scaled
from linkwise.families._series import Series, row_sums
from linkwise.graph import Adjacency

RAREST_RESTART = 0.001


def restarting(arcs: Adjacency, directed: bool, restart: float) -> Series:
    """The series whose terms are p_u(v): the share of its time that u's walk spends at v."""
    strength = arcs.strength()
    if directed:
        step = scaled(arcs, (1 - restart) * inverse(strength))
        visits: Floats = row_sums(step)[0]  # between two returns to the root
        return Series(step, False, 1 - restart, 1 / visits, np.ones(arcs.n_rows), mixes=True)
    # The walk is reversible, so this scaling makes its matrix symmetric.
    root = np.sqrt(np.where(strength > 0, strength, strength.max()))
    step = scaled(arcs, (1 - restart) / root, 1 / root)
    return Series(step, True, 1 - restart, restart / root, root, mixes=True)

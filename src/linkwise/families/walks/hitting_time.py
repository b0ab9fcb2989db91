from typing import Any

import numpy as np

from linkwise.arrays import Floats
from linkwise.families.walks._passage import Passage


class HittingTime(Passage):
    """Minus the mean number of steps that a walk takes from one node to the other.

    -H(u, v), or -H(u, v) pi(v) when normed (Liben-Nowell and Kleinberg 2007). An undirected pair
    takes its better direction; their sum is commute-time.
    """

    name = "hitting-time"

    def combine(self, there: Floats, back: Any, directed: bool) -> Floats:
        return there if directed else np.minimum(there, back())

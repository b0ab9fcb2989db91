from typing import Any

from linkwise.arrays import Floats
from linkwise.families.walks._passage import Passage


class CommuteTime(Passage):
    """Minus the mean number of steps that a walk takes to the other node and back.

    -(H(u, v) + H(v, u)), or -(H(u, v) pi(v) + H(v, u) pi(u)) when normed (Liben-Nowell and
    Kleinberg 2007).
    """

    name = "commute-time"

    def combine(self, there: Floats, back: Any, directed: bool) -> Floats:
        return there + back()

from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class LeichtHolmeNewman(Overlap):
    """Common neighbours over the number that the degrees lead one to expect.

    c / (k(u) k(v)), with c common neighbours and degrees k: the local index of Leicht, Holme and
    Newman (2006).
    """

    name = "leicht-holme-newman"
    divisor = wedges.BOTH

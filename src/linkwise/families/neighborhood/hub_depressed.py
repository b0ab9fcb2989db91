from linkwise.families.neighborhood._base import Overlap
from linkwise.kernels import wedges


class HubDepressed(Overlap):
    """Common neighbours over the larger degree, which holds back links to hubs.

    c / max(k(u), k(v)), with c common neighbours and degrees k (Zhou, Lü and Zhang 2009).
    """

    name = "hub-depressed"
    divisor = wedges.LARGER
